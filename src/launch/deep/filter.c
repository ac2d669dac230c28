#include "launch/deep/filter.h"

#include "launch/choice.h"
#include "report/demangle.h"
#include "report/pattern.h"
#include "report/settings.h"

#include <stdlib.h>

bool filter_wants(const char *mangled_name) {
    const char *pattern = report_settings()->deep_kernels;
    if (!choice_wants_name(mangled_name))
        return false;
    if (!pattern || report_pattern_occurs(pattern, mangled_name))
        return true;
    Arena arena = {0};
    const char *plain_name = report_demangle(&arena, mangled_name);
    bool is_wanted = plain_name && report_pattern_occurs(pattern, plain_name);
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
