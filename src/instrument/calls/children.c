/* The twin holds a checked version of each kernel that it launches, and is linked with a device
 * runtime of its own. No host sees a child's arguments, so they count as loaded pointers. The
 * parent writes the child's context into the parameter buffer, behind them. */
#include "instrument/calls/children.h"

#include "base/number.h"
#include "ptx/link.h"

#include <string.h>

enum { PARAMETER_LIMIT = 4096, CONTEXT_BYTES = 16, CONTEXT_ALIGNMENT = 8 };

#define RUNTIME_PREFIX "__cudaCDP2"

static const char get_buffer[] = RUNTIME_PREFIX "GetParameterBufferV2";

bool children_reach_runtime(Twin *twin, const char *name) {
    if (strncmp(name, RUNTIME_PREFIX, strlen(RUNTIME_PREFIX)) != 0)
        return false;
    name += strlen(RUNTIME_PREFIX);
    if (!strcmp(name, "GetParameterBuffer"))
        twin_refuse(twin, "it sizes a child kernel's parameter buffer itself");
    if (!strncmp(name, "Mem", 3))
        sites_note_gap(twin, "copies and fills that a kernel asks the device runtime for");
    twin->info->calls_runtime = true;
    return true;
}

static uint64_t context_offset(const PtxFunction *kernel) {
    uint64_t end = 0;
    VEC_EACH (param, kernel->params)
        end = round_up(end, ptx_symbol_alignment(*param)) + ptx_symbol_size(*param);
    return round_up(end, CONTEXT_ALIGNMENT);
}

/* A copy is cloned, since the kernel may be the twin's own. */
const PtxSymbol *children_address(Twin *twin, const PtxFunction *kernel) {
    const PtxSymbol *known = map_get_for(&twin->addresses, kernel);
    if (known)
        return known;
    if (!kernel->has_body)
        twin_refuse(twin, "it launches %s, which is defined in another module",
                    kernel->symbol->name);
    if (context_offset(kernel) + CONTEXT_BYTES > PARAMETER_LIMIT)
        twin_refuse(twin, "the parameters of a child kernel leave no room for warpsan's");
    PtxFunction *copy = ptx_copy_function(twin->arena, kernel);
    copy->is_child = true;
    PtxSymbol *child = (PtxSymbol *)clone_reach(twin, copy);
    child->name = arena_format(twin->arena, "%s" CHILD_SUFFIX, child->name);
    child->linkage = PTX_LINK_VISIBLE;
    child->function->declared_ahead = true;
    TwinString name = sites_string(twin, kernel->symbol->name);
    VEC_PUSH(twin->arena, twin->info->children, name);
    *map_slot_for(twin->arena, &twin->addresses, kernel) = child;
    return child;
}

static bool is_kernel_address(const PtxOperand *operand) {
    if (operand->kind == PTX_OPERAND_MASKED)
        operand = &operand->items[0];
    return (operand->kind == PTX_OPERAND_SYMBOL || operand->kind == PTX_OPERAND_GENERIC) &&
           operand->symbol->function && operand->symbol->function->is_kernel;
}

static bool has_table_of_kernels(const PtxModule *module) {
    VEC_EACH (symbol, module->symbols)
        VEC_EACH (item, (*symbol)->initialiser)
            if (is_kernel_address(item))
                return true;
    return false;
}

static bool gets_buffer(const PtxStatement *statement) {
    const PtxSymbol *callee = ptx_callee(statement);
    return callee && !strcmp(callee->name, get_buffer);
}

static bool launches(const Twin *twin) {
    VEC_EACH (routine, twin->routines)
        PTX_EACH_STATEMENT (statement, (*routine)->function)
            if (gets_buffer(statement))
                return true;
    return false;
}

/* A child's block is not known, so it must be able to have the largest. */
static void limit_registers(Twin *twin, PtxFunction *child) {
    if (!ptx_find_directive(child, ".maxnreg") && !ptx_find_directive(child, ".maxntid") &&
        !ptx_find_directive(child, ".reqntid"))
        VEC_PUSH(twin->arena, child->directives,
                 (PtxDirective){".maxnreg", arena_format(twin->arena, "%d", CHILD_REGISTERS)});
}

/* A kernel's address is good only with its own module's runtime. */
void children_finish(Twin *twin) {
    bool has_children = twin->info->children.count;
    if (twin->suffix || (!has_children && !twin->info->calls_runtime))
        return;
    if (has_children != launches(twin) || has_table_of_kernels(twin->source))
        twin_refuse(twin, "it passes the addresses of kernels through memory");
    if (!has_children)
        return;
    memset(twin->options.block, 0, sizeof twin->options.block);
    VEC_EACH (routine, twin->routines)
        if ((*routine)->function->is_child)
            limit_registers(twin, (*routine)->function);
}

bool children_bound_buffer(Routine *routine, const Source *result, Bounds shadow) {
    if (!gets_buffer(result->call))
        return false;
    PtxBuilder after = routine_builder(routine, result->value->statement->next);
    Bounds buffer = {result->value->holder, ptx_integer(PARAMETER_LIMIT)};
    PtxOperand exists = PTX_COMPUTE(&after, PTX_PRED, "setp.ne.u64", buffer.base, ptx_integer(0));
    bounds_assign(&after, shadow, bounds_choose(&after, buffer, bounds_unnamed(), exists));
    return true;
}

static bool is_transfer(const PtxStatement *statement, PtxOpcode opcode, const PtxOperand *param) {
    return ptx_is(statement, opcode) &&
           ptx_addresses(&statement->operands[opcode == PTX_LD], param);
}

static PtxOperand context_of(const Routine *routine, const PtxBuilder *at, PtxOperand kernel,
                             PtxOperand buffer) {
    PtxOperand offset = PTX_COMPUTE(at, PTX_B64, "mov.u64", ptx_integer(-1));
    VEC_EACH (child, routine->twin->routines) {
        if (!(*child)->function->is_child)
            continue;
        PtxOperand address =
            PTX_COMPUTE(at, PTX_B64, "mov.u64", ptx_symbol((*child)->function->symbol));
        PtxOperand is_it = PTX_COMPUTE(at, PTX_PRED, "setp.eq.u64", kernel, address);
        PTX_EMIT(at, "selp.b64", offset, ptx_integer((int64_t)context_offset((*child)->original)),
                 offset, is_it);
    }
    PtxOperand is_known = PTX_COMPUTE(at, PTX_PRED, "setp.ge.s64", offset, ptx_integer(0));
    PtxOperand has_buffer =
        PTX_COMPUTE(at, PTX_PRED, "setp.ne.and.u64", buffer, ptx_integer(0), is_known);
    return PTX_COMPUTE(at, PTX_B64, "selp.b64", PTX_COMPUTE(at, PTX_B64, "add.s64", buffer, offset),
                       ptx_integer(0), has_buffer);
}

static void pass_context(Routine *routine, const PtxStatement *call) {
    PtxCall parts = ptx_call_parts(call);
    PtxStatement *store = NULL, *load = NULL;
    if (parts.arguments.count && parts.results.count) {
        for (store = call->previous; store && !is_transfer(store, PTX_ST, parts.arguments.items);)
            store = store->previous;
        for (load = call->next; load && !is_transfer(load, PTX_LD, parts.results.items);)
            load = load->next;
    }
    if (!store || !load)
        twin_refuse(routine->twin, "the launch on PTX line %u has an unusual form", call->line);
    PtxBuilder before = routine_builder(routine, store), at = routine_builder(routine, load->next);
    PtxOperand kernel = PTX_COMPUTE(&before, PTX_B64, "mov.b64", store->operands[1]);
    PtxOperand context = context_of(routine, &at, kernel, load->operands[0]);
    PtxOperand wanted = PTX_COMPUTE(&at, PTX_PRED, "setp.ne.u64", context, ptx_integer(0));
    PtxStatement *last = at.before->previous;
    calls_store_context(routine, &at, call->location, context);
    for (PtxStatement *added = last->next; added != at.before; added = added->next)
        if (added->form->opcode == PTX_ST)
            added->guard = wanted;
}

void children_pass_context(Routine *routine) {
    if (!routine->twin->info->children.count)
        return;
    PTX_EACH_STATEMENT (statement, routine->function)
        if (gets_buffer(statement))
            pass_context(routine, statement);
}
