#include "cli/deep.h"

#include "base/text.h"
#include "base/vec.h"
#include "cli/trouble.h"
#include "launch/deep/sanitizer.h"
#include "report/pattern.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY "libsanitizer-public.so"
#define CHOSEN "WARPSAN_SANITIZER_LIBRARY"

/* The limits of other patterns refuse some harmless ones, such as a long list in a group. So a
 * child tries those. It answers through a pipe, since SIGCHLD may be ignored. */
static bool survives_compiling(const char *pattern) {
    enum { CPU_SECONDS = 2, MEMORY_BYTES = 1 << 29 };
    int answer[2];
    if (pipe(answer) != 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS});
        setrlimit(RLIMIT_AS, &(struct rlimit){MEMORY_BYTES, MEMORY_BYTES});
        regex_t compiled;
        _exit(!report_pattern_compile(&compiled, pattern) || write(answer[1], "", 1) != 1);
    }
    close(answer[1]);
    char byte;
    bool has_survived = read(answer[0], &byte, 1) == 1;
    close(answer[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return has_survived;
}

/* `pattern` may have wildcards, and `folder` is taken as it is. */
static char *find_under(const char *folder, const char *pattern) {
    Text text = {0};
    for (const char *letter = folder; *letter; letter++)
        text_format(&text, "%s%c", strchr("*?[\\", *letter) ? "\\" : "", *letter);
    text_format(&text, "/%s/" LIBRARY, pattern);
    glob_t found;
    char *path =
        glob(cli_need(text.bytes), 0, NULL, &found) == 0 ? realpath(found.gl_pathv[0], NULL) : NULL;
    globfree(&found);
    text_free(&text);
    return path;
}

/* A toolkit, a conda environment or a Python environment. */
static char *find_in_prefix(const char *prefix) {
    static const char *const places[] = {"compute-sanitizer", "lib",
                                         "lib/nvidia-cuda-toolkit/compute-sanitizer",
                                         "lib/python3*/*-packages/nvidia/cu13/lib"};
    char *path = NULL;
    for (size_t index = 0; prefix && *prefix && !path && index < COUNT_OF(places); index++)
        path = find_under(prefix, places[index]);
    return path;
}

static char *find_around_folder(const char *folder) {
    char *prefix = cli_format("%s/..", folder);
    char *path = find_under(folder, ".") ?: find_in_prefix(prefix);
    free(prefix);
    return path;
}

/* The command may be a link into its toolkit, and a Python's environment is around the link. */
static char *find_around_file(const char *file) {
    char *paths[] = {cli_format("%s", file), realpath(file, NULL)}, *path = NULL;
    for (size_t index = 0; index < COUNT_OF(paths); index++) {
        if (!path && paths[index] && access(paths[index], X_OK) == 0) {
            *strrchr(paths[index], '/') = '\0';
            path = find_around_folder(paths[index]);
        }
        free(paths[index]);
    }
    return path;
}

/* The library runs inside the program, so none is taken from a relative entry of PATH. */
static char *find_around_command(const char *command) {
    if (strchr(command, '/'))
        return find_around_file(command);
    char *folders = cli_format("%s", getenv("PATH") ?: ""), *rest = folders, *path = NULL;
    for (const char *folder; !path && (folder = strsep(&rest, ":"));) {
        char *file = cli_format("%s/%s", folder, command);
        path = *folder == '/' ? find_around_file(file) : NULL;
        free(file);
    }
    free(folders);
    return path;
}

static char *find_library(const char *program, const char *libraries) {
    const char *prefixes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("VIRTUAL_ENV"),
                              getenv("CONDA_PREFIX"), "/usr/local/cuda"};
    char *path = find_around_command("compute-sanitizer") ?: find_around_command(program);
    for (size_t index = 0; !path && index < COUNT_OF(prefixes); index++)
        path = find_in_prefix(prefixes[index]);
    /* warpsan's own wheel may lie beside NVIDIA's. */
    static const char *const beside[] = {"../python3*/*-packages/nvidia/cu13/lib",
                                         "../../nvidia/cu13/lib"};
    for (size_t index = 0; !path && index < COUNT_OF(beside); index++)
        path = find_under(libraries, beside[index]);
    return path;
}

/* Loading the library would start the driver in this process, so its names are only looked for. */
static bool is_usable(const char *path) {
    enum { MAX_BYTES = 1 << 28 };
#define NAME_OF(name, ...) #name,
    static const char *const names[] = {API_FUNCTIONS(NAME_OF)};
#undef NAME_OF
    Text file = {0};
    bool is_whole = text_read_file(&file, path, MAX_BYTES) ||
                    cli_fail("--deep cannot read %s: %s", path, strerror(errno));
    for (size_t index = 0; is_whole && index < COUNT_OF(names); index++)
        is_whole =
            (file.bytes && memmem(file.bytes, file.length, names[index], strlen(names[index]))) ||
            cli_fail("--deep cannot use %s, which lacks %s", path, names[index]);
    text_free(&file);
    return is_whole;
}

static char *take_chosen(const char *chosen) {
    char *path = realpath(chosen, NULL);
    if (!path)
        cli_fail(CHOSEN " names %s: %s", chosen, strerror(errno));
    return path;
}

char *cli_find_deep(const char *program, const char *libraries) {
    const char *chosen = getenv(CHOSEN);
    return chosen && *chosen ? realpath(chosen, NULL) : find_library(program, libraries);
}

char *cli_prepare_deep(const CliConfig *config, CliDevice device, const char *libraries) {
    const char *pattern = config->settings.deep_kernels, *chosen = getenv(CHOSEN);
    if (pattern && !report_pattern_is_valid(pattern) && !survives_compiling(pattern)) {
        cli_fail("--deep-kernels takes a regular expression, and %s is none, or too complex",
                 pattern);
        return NULL;
    }
    if (device == CLI_DEVICE_CPU) {
        cli_fail("--deep needs a GPU: it checks machine code, which the CPU device cannot run");
        return NULL;
    }
    char *path = chosen && *chosen ? take_chosen(chosen)
                                   : find_library(config->operands.items[0], libraries);
    if (!path && !(chosen && *chosen))
        cli_fail(
            "--deep needs " LIBRARY ", which comes with compute-sanitizer; put that in PATH, "
            "or run `pip install 'nvidia-cuda-sanitizer-api==13.*'`, or name the file in " CHOSEN);
    if (path && !is_usable(path)) {
        free(path);
        return NULL;
    }
    return path;
}

void cli_judge_deep(const ReportRun *run) {
    if (run->totals[REPORT_DEEP])
        return;
    VEC_EACH (kernel, run->kernels) {
        VEC_EACH (count, kernel->counts) {
            if (strncmp(count->reason, REPORT_DEEP_FAILURE, strlen(REPORT_DEEP_FAILURE)) == 0) {
                cli_fail("%s", count->reason);
                return;
            }
        }
    }
}
