/* Points a twin at the original module's variables. Declaring them again would make copies. A
 * function's address is bound in the same way: see abi/pointers.h. */
#include "instrument/twin.h"

#include <string.h>

/* Where the twin's state has a variable's address. */
typedef struct Binding {
    int64_t offset;
} Binding;

/* Two underscores are not enough, since programs use them too. */
static const char *const compilers_prefixes[] = {
    "$",        "_$",           "__cudart_",           "__unnamed_", "__const_$", "__conststring",
    "__func__", "__FUNCTION__", "__PRETTY_FUNCTION__",
};

/* Tables and strings that the compiler made. Nothing writes them and the driver may not know their
 * names, so the twin has its own. */
static bool is_compilers_constant(const PtxSymbol *variable) {
    const char *name = variable->name;
    bool is_compilers = false;
    for (size_t i = 0; i < COUNT_OF(compilers_prefixes); i++)
        is_compilers |= !strncmp(name, compilers_prefixes[i], strlen(compilers_prefixes[i]));
    if (!is_compilers)
        return false;
    VEC_EACH (value, variable->initialiser)
        if (value->kind != PTX_OPERAND_INTEGER && value->kind != PTX_OPERAND_FLOAT32 &&
            value->kind != PTX_OPERAND_FLOAT64)
            return false;
    return variable->initialiser.count || name[0] == '$';
}

static void bind_variable(Twin *twin, Map *bindings, PtxSymbol *variable) {
    TwinInfo *info = twin->info;
    bool is_constant = variable->space == PTX_SPACE_CONST;
    bool is_mirrored = is_constant && twin->options.mirror_constants;
    if (variable->space != PTX_SPACE_GLOBAL && !is_constant && !variable->function) {
        VEC_PUSH(twin->arena, twin->module->symbols, variable);
        return;
    }
    if (is_compilers_constant(variable)) {
        if (twin->constants_by_address)
            variable->space = PTX_SPACE_GLOBAL;
        VEC_PUSH(twin->arena, twin->module->symbols, variable);
        return;
    }
    Binding binding = {(int64_t)twin->state->length};
    twin->state->length += sizeof(uint64_t);
    TwinVariable entry = {.name = sites_string(twin, variable->name),
                          .mirrored = is_mirrored,
                          .is_constant = is_constant,
                          .size = ptx_symbol_size(variable)};
    VEC_PUSH(twin->arena, info->variables, entry);
    if (is_mirrored) {
        variable->initialiser.count = 0;
        variable->linkage = PTX_LINK_VISIBLE;
        VEC_PUSH(twin->arena, twin->module->symbols, variable);
    } else {
        *map_slot_for(twin->arena, bindings, variable) =
            arena_copy(twin->arena, &binding, 1, sizeof binding);
    }
}

static void bind_operand(Twin *twin, const Map *bindings, const PtxBuilder *builder,
                         PtxOperand *operand) {
    if (ptx_operand_has_items(operand)) {
        PtxOperand *items = ptx_operand_own_items(twin->arena, operand);
        for (uint32_t i = 0; i < operand->count; i++)
            bind_operand(twin, bindings, builder, &items[i]);
    }
    const Binding *binding =
        operand->kind == PTX_OPERAND_SYMBOL ? map_get_for(bindings, operand->symbol) : NULL;
    if (!binding)
        return;
    PtxOperand address =
        PTX_COMPUTE(builder, PTX_B64, "ld.const.u64",
                    ptx_address(builder, ptx_symbol(twin->state), binding->offset));
    *operand = operand->value
                   ? PTX_COMPUTE(builder, PTX_B64, "add.s64", address, ptx_integer(operand->value))
                   : address;
}

/* One module cannot reach another's constant bank, but the same bytes have a global address. */
static void leave_constant_space(Twin *twin, const PtxBuilder *builder, PtxStatement *statement) {
    if (statement->form->opcode == PTX_ISSPACEP) {
        if (statement->line)
            twin_refuse(twin, "it asks whether an address is constant");
        return; /* our own question, for the report */
    }
    const char *text = statement->form->text, *space = strstr(text, ".const");
    bool is_load = statement->form->opcode == PTX_LD;
    if (!is_load || ptx_addressed_symbol(&statement->operands[1]) != twin->state)
        statement->form = ptx_form(builder, "%.*s.global%s%s", (int)(space - text), text,
                                   is_load ? ".nc" : "", space + strlen(".const"));
}

/* Compiling a whole program, ptxas places shared arrays itself and joins neighbouring loads where
 * that aligns them. The driver's linker places them later, so ptxas has to be promised as much. */
static void align_shared_arrays(const Twin *twin) {
    enum { WIDEST_LOAD = 16 };
    VEC_EACH (array, twin->shared)
        if (ptx_symbol_size(*array) % WIDEST_LOAD == 0 &&
            ptx_symbol_alignment(*array) < WIDEST_LOAD)
            (*array)->alignment = WIDEST_LOAD;
}

static bool has_small_atomics(const Twin *twin) {
    VEC_EACH (routine, twin->routines)
        VEC_EACH (check, (*routine)->checks)
            if ((*check)->is_around_small)
                return true;
    return false;
}

/* The word around a small atomic must not start before its array, or it would name another. */
static void align_for_small_atomics(const Twin *twin) {
    enum { WORD = 4 };
    if (!has_small_atomics(twin))
        return;
    VEC_EACH (array, twin->shared)
        if (ptx_symbol_alignment(*array) < WORD)
            (*array)->alignment = WORD;
}

void variables_bind(Twin *twin) {
    align_for_small_atomics(twin);
    align_shared_arrays(twin);
    VEC_EACH (variable, twin->variables)
        twin->info->has_constants |=
            (*variable)->space == PTX_SPACE_CONST && !is_compilers_constant(*variable);
    twin->constants_by_address = twin->info->has_constants && !twin->options.mirror_constants;
    Map bindings = {0};
    VEC_EACH (variable, twin->variables)
        bind_variable(twin, &bindings, *variable);
    if (!bindings.count)
        return;
    VEC_EACH (routine, twin->routines) {
        PTX_EACH_STATEMENT (statement, (*routine)->function) {
            PtxBuilder builder = routine_builder(*routine, statement);
            if (statement->form && statement->form->space == PTX_SPACE_CONST &&
                twin->constants_by_address)
                leave_constant_space(twin, &builder, statement);
            for (uint32_t i = 0; i < statement->operand_count; i++)
                bind_operand(twin, &bindings, &builder, &statement->operands[i]);
        }
    }
}
