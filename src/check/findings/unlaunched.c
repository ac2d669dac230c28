#include "check/findings/unlaunched.h"

#include "base/toolkit.h"
#include "check/device/trace.h"
#include "report/demangle.h"
#include "report/json.h"

#include <string.h>

typedef VEC(const char *) Names;

static Names launched_names(Arena *arena, const CheckModel *model) {
    Names names = {0};
    Map seen = {0};
    VEC_EACH (launch, model->launches) {
        void **slot = map_slot(arena, &seen, launch->kernel, strlen(launch->kernel));
        if (!*slot)
            VEC_PUSH(arena, names, launch->kernel);
        *slot = &seen;
    }
    return names;
}

static bool is_among(Arena *arena, Names launched, const char *kernel) {
    VEC_EACH (name, launched)
        if (!strcmp(*name, kernel) || unit_is_same_name(arena, *name, kernel))
            return true;
    return false;
}

static const PtxLocation *first_location(const PtxFunction *function) {
    PTX_EACH_STATEMENT (statement, function)
        if (statement->location && statement->location->line)
            return statement->location;
    return NULL;
}

void unlaunched_list(Arena *arena, const CheckModel *model, PtxModule *const *modules,
                     uint32_t module_count, json_t *list) {
    Names launched = launched_names(arena, model);
    for (uint32_t unit = 0; unit < module_count; unit++) {
        PtxSymbols symbols = modules[unit] ? modules[unit]->symbols : (PtxSymbols){0};
        VEC_EACH (symbol, symbols) {
            const PtxFunction *function = (*symbol)->function;
            const PtxLocation *place =
                function && function->is_kernel ? first_location(function) : NULL;
            const char *file = place ? ptx_location_file(modules[unit], place) : NULL;
            if (!file || toolkit_owns_file(file) || is_among(arena, launched, (*symbol)->name))
                continue;
            json_array_append_new(
                list, json_pack("{so so si}", "kernel",
                                report_json_string(report_demangle(arena, (*symbol)->name)), "file",
                                report_json_string(file), "line", place->line));
        }
    }
}
