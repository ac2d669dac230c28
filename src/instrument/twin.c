/* The steps that make a twin, in order. */
#include "instrument/twin.h"

#include "instrument/calls/children.h"
#include "instrument/calls/heap_calls.h"
#include "instrument/calls/indirect.h"
#include "instrument/fields/fields.h"
#include "instrument/frames/frames.h"
#include "instrument/handles.h"
#include "instrument/touches/accesses.h"

#include <stdarg.h>
#include <stdio.h>

void twin_refuse(Twin *twin, const char *format, ...) {
    *twin->error = (Error){0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(twin->error->message, sizeof twin->error->message, format, arguments);
    va_end(arguments);
    longjmp(twin->on_refusal, 1);
}

static void drop_proved(Routine *kernel, const uint64_t *proved) {
    for (uint32_t i = 0; i < kernel->checks.count; i++)
        if (kernel->checks.items[i]->marker && proved[i / 64] >> i % 64 & 1)
            check_drop(kernel, kernel->checks.items[i]);
}

static void list_checks(Routine *routine) {
    Twin *twin = routine->twin;
    accesses_prepare(routine);
    handles_prepare(routine);
    routine->origins = origins_build(twin->arena, ssa_build(twin->arena, routine->function));
    routine->shadows = ARENA_ARRAY(twin->arena, Bounds, routine->origins->sources.count);
    checks_collect(routine);
    if (twin_pass_enabled(twin, PASS_RANGE))
        pass_range(routine);
    if (twin->survey)
        return;
    if (twin->options.proved && routine == twin->routines.items[0])
        drop_proved(routine, twin->options.proved);
    if (twin->account)
        account_add(twin->account, routine);
    if (twin_pass_enabled(twin, PASS_RECURRING))
        pass_recurring(routine);
    fusion_protect(routine);
}

static void limit_registers(Twin *twin, PtxFunction *kernel) {
    const PtxDirective *own = ptx_find_directive(kernel, ".maxnreg");
    if (!twin->options.max_registers || own)
        return;
    PtxDirective limit = {".maxnreg", arena_format(twin->arena, "%u", twin->options.max_registers)};
    VEC_PUSH(twin->arena, kernel->directives, limit);
}

static bool has_checks(const Routine *routine) {
    bool has_any = false;
    VEC_EACH (check, routine->checks)
        has_any |= (*check)->marker != NULL;
    return has_any;
}

static bool calls_through_pointer(const Routine *routine) {
    bool does = false;
    PTX_EACH_STATEMENT (statement, routine->original)
        does |= ptx_is(statement, PTX_CALL) && !ptx_callee(statement);
    return does;
}

/* Tags change the kernel's arithmetic, and the general twin has more checks for its textures. */
const char *twin_proof_obstacle(const Twin *twin) {
    if (twin->features & TWIN_TAGS)
        return "a pointer to one of the kernel's local or shared arrays escapes";
    return twin->info->handles.count ? "the kernel uses a texture or surface object" : NULL;
}

static void fill_survey(const Twin *twin, KernelSurvey *survey) {
    const TwinInfo *info = twin->info;
    const Routine *kernel = twin->routines.items[0];
    bool can_prove = !twin_proof_obstacle(twin);
    *survey =
        (KernelSurvey){.ssa = kernel->origins->ssa,
                       .checks = {kernel->checks.items, can_prove ? kernel->checks.count : 0, 0},
                       .needs_twin = !can_prove || info->uses_heap || info->calls_runtime};
    VEC_EACH (routine, twin->routines) {
        survey->access_count += (*routine)->checks.count;
        survey->needs_twin |=
            (*routine != kernel && has_checks(*routine)) || calls_through_pointer(*routine);
    }
}

/* A proved kernel may store the address of one for a later kernel, so the host must know them. */
static void list_global_variables(Twin *twin) {
    VEC_EACH (each, twin->variables) {
        const PtxSymbol *symbol = *each;
        if (symbol->space != PTX_SPACE_GLOBAL || symbol->name[0] == '$')
            continue;
        TwinVariable variable = {sites_string(twin, symbol->name), .size = ptx_symbol_size(symbol)};
        VEC_PUSH(twin->arena, twin->info->variables, variable);
    }
}

static void build(Twin *twin, const PtxFunction *kernel) {
    if (twin->source->address_bits != 64)
        twin_refuse(twin, "it uses 32-bit addresses");
    twin->info->unoptimised = twin->source->debug;
    /* The launch of a kernel with `__block_size__` names a block of one thread. */
    if (twin->options.block[0])
        ptx_directive_shape(kernel, ".reqntid", twin->options.block);
    sites_string(twin, "");
    helpers_read(twin);
    twin->debug = debug_read(twin->arena, twin->source);
    clone_kernel(twin, kernel);
    features_choose(twin);
    if (twin->options.fields)
        fields_narrow_all(twin);
    VEC_EACH (routine, twin->routines)
        arrays_split(*routine);
    tags_plan(twin);
    VEC_EACH (routine, twin->routines)
        list_checks(*routine);

    launch_block_begin(twin->routines.items[0]);
    calls_extend(twin);
    handles_list(twin->routines.items[0]);
    if (twin->survey) {
        list_global_variables(twin);
        fill_survey(twin, twin->survey);
        return;
    }
    twin->info->recurses = calls_recurse(twin);
    VEC_EACH (routine, twin->routines)
        records_open(*routine);
    VEC_EACH (routine, twin->routines)
        bounds_attach(*routine);
    bounds_meet_demands(twin);
    VEC_EACH (routine, twin->routines) {
        derived_finish(*routine);
        heap_calls_wrap(*routine);
        indirect_report(*routine);
        children_pass_context(*routine);
    }

    VEC_EACH (routine, twin->routines) {
        if (twin_pass_enabled(twin, PASS_LOOP))
            pass_loop(*routine);
        regions_emit(*routine);
        tags_emit(*routine);
        records_pass_on(*routine);
        arrays_join(*routine);
    }
    if (twin->account)
        account_finish(twin->account, twin->routines.items[0]);
    launch_block_finish(twin);
    slow_path_finish(twin);
    if (!twin->suffix)
        variables_bind(twin);
    limit_registers(twin, twin->routines.items[0]->function);
}

bool twin_build(Twin *twin, const PtxFunction *kernel) {
    if (setjmp(twin->on_refusal))
        return false;
    build(twin, kernel);
    return true;
}
