/* rewrite FILE                      the module as it was read
 * rewrite FILE KERNEL [OPTION...]   the kernel's twin, as the runtime builds it
 *
 * Options: general, mirror, keep-going, block=N, registers=N. */
#include "instrument/instrument.h"
#include "ptx/read.h"
#include "ptx/write.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_REFUSED = 3 };

static bool set_option(TwinOptions *options, const char *word) {
    if (!strcmp(word, "general"))
        return options->general = true;
    if (!strcmp(word, "mirror"))
        return options->mirror_constants = true;
    if (!strcmp(word, "keep-going"))
        return options->keep_going = true;
    if (!strncmp(word, "registers=", 10))
        return (options->max_registers = (uint32_t)strtoul(word + 10, NULL, 10));
    options->block[1] = options->block[2] = 1;
    return !strncmp(word, "block=", 6) &&
           (options->block[0] = (uint32_t)strtoul(word + 6, NULL, 10));
}

int main(int argc, char **argv) {
    Text source = {0}, out = {0};
    TwinOptions options = {0};
    bool is_understood = argc > 1 && text_read_file(&source, argv[1], PTX_MAX_BYTES);
    for (int i = 3; i < argc; i++)
        is_understood &= set_option(&options, argv[i]);
    if (!is_understood) {
        fputs("usage: rewrite FILE [KERNEL [OPTION...]]\n", stderr);
        return EXIT_FAILURE;
    }
    Arena arena = {0};
    Error error = {0};
    TwinInfo info;
    int status = EXIT_SUCCESS;
    const PtxModule *module = ptx_read(&arena, source.bytes, source.length, &error);
    if (!module)
        status = EXIT_FAILURE;
    else if (argc == 2)
        ptx_write(&out, module);
    else if (!instrument_kernel(&arena, module, argv[2], &options, &out, &info, &error))
        status = EXIT_REFUSED;
    if (status == EXIT_SUCCESS)
        fputs(out.bytes, stdout);
    else
        fprintf(stderr, "%s:%u:%u: %s\n", argv[1], error.line, error.column, error.message);
    arena_free(&arena);
    text_free(&source);
    text_free(&out);
    return status;
}
