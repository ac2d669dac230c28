#include "launch/deep/filter.h"

#include "launch/choice.h"
#include "report/demangle.h"
#include "report/pattern.h"
#include "report/settings.h"

#include <pthread.h>
#include <stdlib.h>

static regex_t pattern;
static bool has_pattern;

/* Once, since a module may have thousands of names. The command has seen that it compiles. */
static void compile(void) {
    const char *text = report_settings()->deep_kernels;
    has_pattern = text && report_pattern_compile(&pattern, text);
}

static bool matches(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile);
    return !has_pattern || (name && regexec(&pattern, name, 0, NULL, 0) == 0);
}

bool filter_wants(const char *mangled_name) {
    if (!choice_wants_name(mangled_name))
        return false;
    if (matches(mangled_name))
        return true;
    Arena arena = {0};
    bool is_wanted = matches(report_demangle(&arena, mangled_name));
    arena_free(&arena);
    return is_wanted;
}

bool filter_wants_module(CUmodule module) {
    unsigned count = 0;
    if (DRIVER_CALL(cuModuleGetFunctionCount, &count, module) != CUDA_SUCCESS)
        return true;
    CUfunction *functions = calloc(count + 1, sizeof(CUfunction));
    bool is_wanted = !functions || DRIVER_CALL(cuModuleEnumerateFunctions, functions, count,
                                               module) != CUDA_SUCCESS;
    for (unsigned i = 0; i < count && !is_wanted; i++) {
        const char *name = NULL;
        is_wanted = DRIVER_CALL(cuFuncGetName, &name, functions[i]) != CUDA_SUCCESS || !name ||
                    filter_wants(name);
    }
    free((void *)functions);
    return is_wanted;
}
