/* What a twin must provide, and give up, once it has the slow path that returns. */
#include "instrument/frames/frames.h"
#include "instrument/twin.h"

/* The array that starts nearest below the address, or failing that any. */
void slow_path_find_shared(Twin *twin, const PtxBuilder *builder, PtxCall call) {
    twin->has_slow_path = twin->info->reads_table = true;
    Bounds found = {call.results.items[0], call.results.items[1]};
    PtxOperand address = call.arguments.items[0];
    if (twin->uses_reserved_shared) { /* its extent is not published */
        bounds_assign(builder, found, (Bounds){address, ptx_integer(INT32_MAX)});
        return;
    }
    bounds_assign(builder, found, bounds_unnamed());
    PtxOperand nearest = PTX_COMPUTE(builder, PTX_B64, "mov.u64", ptx_integer(-1));
    VEC_EACH (array, twin->shared) {
        Bounds bounds = bounds_of_variable(builder, *array);
        PtxOperand distance = PTX_COMPUTE(builder, PTX_B64, "sub.u64", address, bounds.base);
        PtxOperand is_nearer = PTX_COMPUTE(builder, PTX_PRED, "setp.le.u64", distance, nearest);
        PTX_EMIT(builder, "selp.b64", nearest, distance, nearest, is_nearer);
        PTX_EMIT(builder, "selp.b64", found.base, bounds.base, found.base, is_nearer);
        PTX_EMIT(builder, "selp.b64", found.size, bounds.size, found.size, is_nearer);
    }
}

/* The slow path names every shared array, so none can stay inside a function. */
static void expose_shared_arrays(Twin *twin, PtxFunction *function) {
    uint32_t kept = 0;
    VEC_EACH (variable, function->variables) {
        PtxSymbol *symbol = *variable;
        if (symbol->space != PTX_SPACE_SHARED) {
            function->variables.items[kept++] = symbol;
            continue;
        }
        symbol->name =
            arena_format(twin->arena, "%s$ws%u", symbol->name, twin->module->symbols.count);
        VEC_PUSH(twin->arena, twin->module->symbols, symbol);
    }
    function->variables.count = kept;
}

/* ptxas 13.0 gives up setmaxnreg in a kernel that calls the slow path, and may then crash. Without
 * it every warp keeps the registers that it was launched with, which only costs speed. */
static void keep_registers_fixed(PtxFunction *function) {
    PTX_EACH_STATEMENT (statement, function)
        if (ptx_is(statement, PTX_SETMAXNREG))
            ptx_remove(function, statement);
}

void slow_path_finish(Twin *twin) {
    if (!twin->has_slow_path)
        return;
    gaps_part_shared_arrays(twin);
    VEC_EACH (routine, twin->routines)
        expose_shared_arrays(twin, (*routine)->function);
    VEC_EACH (routine, twin->routines)
        keep_registers_fixed((*routine)->function);
}
