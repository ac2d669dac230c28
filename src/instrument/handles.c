#include "instrument/handles.h"

#include "instrument/twin.h"

/* Stands for the suspect until the routine has a context to load it from. */
static const char suspect_name[] = "%warpsan_suspect";

/* The register that holds the object which an instruction reads or writes, or NULL. */
static const PtxOperand *handle_of(const PtxFunction *function, const PtxStatement *statement) {
    bool loads =
        ptx_is(statement, PTX_TEX) || ptx_is(statement, PTX_TLD4) || ptx_is(statement, PTX_SULD);
    if (!loads && !ptx_is(statement, PTX_SUST) && !ptx_is(statement, PTX_SURED))
        return NULL;
    const PtxOperand *address = &statement->operands[loads];
    if (address->kind != PTX_OPERAND_ADDRESS || address->items[0].kind != PTX_OPERAND_REGISTER)
        return NULL;
    PtxType type = function->registers.items[address->items[0].index].type;
    return ptx_type_bits(type) == 64 && ptx_type_is_integer(type) ? &address->items[0] : NULL;
}

static void skip_if(const PtxBuilder *builder, PtxStatement *use, PtxOperand is_bad) {
    if (ptx_has_result(use))
        ptx_emit_clear(builder, &use->operands[0], is_bad);
    use->guard = ptx_both(builder, ptx_negated(is_bad), use->guard);
}

static void add_test(const Routine *routine, PtxStatement *use, PtxOperand handle,
                     PtxOperand suspect) {
    PtxBuilder builder = routine_builder(routine, use);
    PtxOperand number = PTX_COMPUTE(&builder, PTX_B32, "cvt.u32.u64", handle);
    PtxOperand is_bad = PTX_COMPUTE(&builder, PTX_PRED, "setp.eq.u32", number, suspect);
    is_bad = ptx_both(&builder, is_bad, use->guard);
    PtxOperand low =
        PTX_COMPUTE(&builder, PTX_B32, "and.b32", suspect, ptx_integer(HANDLES_ADDRESS_MASK));
    PtxOperand address = PTX_COMPUTE(&builder, PTX_B64, "cvt.u64.u32", low);
    PtxStatement *load = PTX_EMIT(&builder, "ld.global.u8", ptx_new_register(&builder, PTX_B32),
                                  ptx_address(&builder, address, 0));
    load->guard = is_bad;
    load->line = use->line;
    load->location = use->location;
    if (routine->twin->options.keep_going)
        skip_if(&builder, use, is_bad);
}

void handles_prepare(Routine *routine) {
    PtxOperand suspect = {0};
    PTX_EACH_STATEMENT (statement, routine->function) {
        routine->twin->info->edits_tensor_maps |= ptx_is(statement, PTX_TENSORMAP);
        const PtxOperand *handle = handle_of(routine->function, statement);
        if (!handle || !routine->twin->options.general)
            continue;
        if (!suspect.kind) {
            PtxBuilder entry = routine_builder(routine, routine->function->first->next);
            suspect = PTX_COMPUTE(&entry, PTX_B32, "mov.u32", ptx_special(suspect_name));
            suspect =
                PTX_COMPUTE(&entry, PTX_B32, "xor.b32", suspect, ptx_integer(handles_encode(0)));
        }
        add_test(routine, statement, *handle, suspect);
    }
}

static PtxOperand suspect_in(const PtxBuilder *builder, const PtxSymbol *context) {
    return ptx_address(builder, ptx_symbol(context), offsetof(TwinLaunch, suspect));
}

static void load_suspect(const Routine *routine, PtxStatement *statement) {
    if (!ptx_is(statement, PTX_MOV) || statement->operands[1].kind != PTX_OPERAND_SPECIAL ||
        statement->operands[1].text != suspect_name)
        return;
    PtxBuilder builder = routine_builder(routine, statement);
    statement->form = ptx_form(&builder, "ld.param.u32");
    statement->operands[1] = suspect_in(&builder, routine->context);
}

/* A function's context starts as the launch block does. */
static void pass_suspect(const CallSite *site) {
    PtxBuilder builder = routine_builder(site->caller, site->call);
    PtxOperand suspect =
        PTX_COMPUTE(&builder, PTX_B32, "ld.param.u32", suspect_in(&builder, site->caller->context));
    PTX_EMIT(&builder, "st.param.b32", suspect_in(&builder, site->context), suspect);
}

/* The argument word that the handle is, or TWIN_NONE. */
static uint32_t trace(const Routine *routine, const PtxStatement *use, const PtxOperand *handle) {
    int64_t offset = 0;
    const Ssa *ssa = routine->origins->ssa;
    const Value *value = ssa_peel(ssa, ssa_use(ssa, use, handle), &offset);
    const Source *source = value && !offset ? routine->origins->by_value[value->id] : NULL;
    return source && source->kind == SOURCE_ARGUMENT ? (uint32_t)__builtin_ctzll(source->words)
                                                     : TWIN_NONE;
}

static void list_use(const Routine *routine, const PtxStatement *use, const PtxOperand *handle) {
    Twin *twin = routine->twin;
    TwinAccess access = ptx_is(use, PTX_SURED)  ? TWIN_ATOMIC
                        : ptx_is(use, PTX_SUST) ? TWIN_WRITE
                                                : TWIN_READ;
    TwinHandle found = {trace(routine, use, handle), sites_add_instruction(routine, use, access)};
    VEC_PUSH(twin->arena, twin->info->handles, found);
}

void handles_list(Routine *kernel) {
    Twin *twin = kernel->twin;
    VEC_EACH (routine, twin->routines) {
        PTX_EACH_STATEMENT (statement, (*routine)->function) {
            const PtxOperand *handle = handle_of((*routine)->function, statement);
            if (handle)
                list_use(*routine, statement, handle);
            load_suspect(*routine, statement);
        }
    }
    if (!twin->info->handles.count || !twin->options.general)
        return;
    VEC_EACH (routine, twin->routines)
        VEC_EACH (site, (*routine)->callers)
            pass_suspect(site);
}
