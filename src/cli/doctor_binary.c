#include "cli/doctor.h"

#include "base/number.h"
#include "base/toolkit.h"
#include "cli/binary.h"
#include "cli/compile.h"
#include "cli/trouble.h"
#include "image/fatbin.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FATBIN_ALIGNMENT = 8 };

typedef struct Tally {
    ImageDevice device;
    unsigned with_ptx, without_lines, without_debug, unchecked, unrunnable, damaged;
    ImageChoice lack; /* of the first module that would not be checked */
} Tally;

/* nvcc adds a module with no kernels to each program. One that was linked is judged by its parts.
 */
static bool stands_for_nothing(const Image *image, unsigned *linked_left) {
    ImageEntry entry;
    for (size_t cursor = 0; image_next_entry(image, &cursor, &entry);)
        if (entry.kind != IMAGE_CUBIN)
            return false;
    if (*linked_left) {
        --*linked_left;
        return true;
    }
    Text storage = {0};
    ImageCubin cubin;
    bool is_empty = image_next_entry(image, &(size_t){0}, &entry) &&
                    image_cubin_open(&entry, &storage, &cubin, &(Error){0}) &&
                    !memmem(storage.bytes ?: (const char *)entry.payload, cubin.size, ".text.",
                            strlen(".text."));
    text_free(&storage);
    return is_empty;
}

static void count_module(Tally *tally, const Image *image) {
    ImageChoice choice = image_choose_ptx(image, tally->device);
    if (choice.verdict == IMAGE_FOUND) {
        tally->with_ptx++;
        tally->without_lines += !choice.options.line_info && !choice.options.debug &&
                                !choice.ptx.names_source && choice.ptx.kind == IMAGE_PTX;
        tally->without_debug += !choice.options.debug && !choice.ptx.debug;
        return;
    }
    if (!tally->unchecked && !tally->unrunnable)
        tally->lack = choice;
    ++*(choice.has_cubin && !tally->device.ptx_only ? &tally->unchecked : &tally->unrunnable);
}

static void count_modules(Tally *tally, ImageSpan row, unsigned linked_left) {
    for (size_t at = 0; at + FATBIN_ALIGNMENT <= row.size;) {
        Image image = {.size = FATBIN_ALIGNMENT};
        const uint8_t *start = row.bytes + at;
        if (memcmp(start, IMAGE_MAGIC_FATBIN, strlen(IMAGE_MAGIC_FATBIN)) == 0) {
            if (!image_open(&image, start, row.size - at, &(Error){0})) {
                tally->damaged++;
                return;
            }
            if (!image_is_device_runtime(start, image.size) &&
                !stands_for_nothing(&image, &linked_left))
                count_module(tally, &image);
        }
        at += round_up(image.size, FATBIN_ALIGNMENT);
    }
}

static void say_modules(const char *topic, unsigned count, const char *rest) {
    if (count)
        cli_doctor_say(topic, "%u module%s %s", count, count == 1 ? "" : "s", rest);
}

static void say_kernels(const CliBinary *binary, ImageDevice device) {
    Tally tally = {.device = device};
    count_modules(&tally, binary->fatbins,
                  binary->relocatable_fatbins.size ? binary->linked_count : 0);
    count_modules(&tally, binary->relocatable_fatbins, 0);
    say_modules("checked", tally.with_ptx, "with PTX for this device");
    say_modules("NOT CHECKED", tally.unchecked, "with no PTX to check, unless you pass --deep");
    say_modules("CANNOT RUN", tally.unrunnable, "with no code for this device");
    say_modules("NOT CHECKED", tally.damaged, "that cannot be read, and all that follows");
    if (tally.unchecked || tally.unrunnable)
        cli_doctor_say("remedy", "%s; %s", tally.lack.reason, tally.lack.remedy);
    if (!tally.with_ptx && !tally.unchecked && !tally.unrunnable && !tally.damaged)
        cli_doctor_say("kernels", "none in this file; name the libraries that hold them too");
    say_modules("lines", tally.without_lines, "with no source lines; add -lineinfo to nvcc");
    if (tally.with_ptx && !binary->has_host_lines)
        cli_doctor_say("lines", "the host code has none; add -g to nvcc");
    if (tally.without_debug)
        cli_doctor_say("more", "-G gives local arrays exact bounds, and allows --fields");
}

static const char *find_library(const CliBinary *binary, const char *start) {
    for (size_t index = 0; index < binary->libraries.count; index++)
        if (!strncmp(binary->libraries.items[index], start, strlen(start)))
            return binary->libraries.items[index];
    return NULL;
}

static void say_libraries(const CliBinary *binary, bool is_cpu) {
    const char *runtime = find_library(binary, "libcudart.so");
    if (!binary->is_dynamic)
        cli_doctor_say("NOT CHECKED", "all of it, since it is linked with -static");
    if (binary->is_set_id)
        cli_doctor_say("NOT CHECKED", "all of it, for a user whose ID it changes");
    if (is_cpu && runtime && strcmp(runtime, "libcudart.so.13") != 0)
        cli_doctor_say("CANNOT RUN", "it needs %s, and the CPU device is CUDA 13", runtime);
    if (is_cpu && !runtime && binary->fatbins.size)
        cli_doctor_say("CANNOT RUN", "the CPU device needs the shared runtime; add -cudart shared");
    for (size_t index = 0; index < binary->libraries.count; index++)
        if (toolkit_has_own_kernels(binary->libraries.items[index]))
            cli_doctor_say(is_cpu ? "CANNOT RUN" : "NOT CHECKED", "the kernels of %s%s",
                           binary->libraries.items[index],
                           is_cpu ? "" : " that have no PTX, unless you pass --deep");
}

void cli_doctor_examine(const char *path, ImageDevice device, bool is_cpu) {
    bool is_bare = !strchr(path, '/') && access(path, F_OK) != 0;
    char *found = (is_bare ? cli_find_in_path(path) : NULL) ?: cli_format("%s", path);
    CliBinary binary;
    if (cli_binary_open(&binary, found)) {
        putchar('\n');
        cli_doctor_say("file", "%s", found);
        if (binary.is_elf) {
            say_libraries(&binary, is_cpu);
            say_kernels(&binary, device);
        } else {
            cli_doctor_say("kernels", "not known, as this is no 64-bit program or library; a run's "
                                      "summary tells what was checked");
        }
        cli_binary_close(&binary);
    }
    free(found);
}
