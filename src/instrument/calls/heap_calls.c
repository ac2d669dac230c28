/* Sends the program's calls of malloc and free through the wrappers of device/heap.ptx. New and
 * delete are compiled into the same calls. */
#include "instrument/calls/heap_calls.h"

#include "abi/layout.h"

#include <string.h>

typedef struct HeapCall {
    const char *name, *wrapper;
    uint32_t arguments, results;
    bool frees;
} HeapCall;

static const HeapCall heap_calls[] = {
    {"malloc", "__warpsan_malloc", 1, 1, false},
    {"__cuda_syscall_aligned_malloc", "__warpsan_aligned_malloc", 2, 1, false},
    {"free", "__warpsan_free", 1, 0, true},
    {"__cudaCDP2Malloc", "__warpsan_cuda_malloc", 2, 1, false},
    {"__cudaCDP2Free", "__warpsan_cuda_free", 1, 1, true},
};

static const HeapCall *find_heap_call(const char *name) {
    for (size_t i = 0; i < COUNT_OF(heap_calls); i++)
        if (!strcmp(name, heap_calls[i].name))
            return &heap_calls[i];
    return NULL;
}

/* The wrappers declare the driver's functions too, and a module may declare each only once. */
static void share_declarations(Twin *twin) {
    VEC_EACH (each, twin->module->symbols) {
        const PtxSymbol *own = *each;
        const PtxSymbol *ours =
            find_heap_call(own->name) ? ptx_find_symbol(twin->helpers, own->name) : NULL;
        if (!ours)
            continue;
        if (!own->function || own->function->has_body)
            twin_refuse(twin, "it replaces only some of the device heap's functions");
        *clone_symbol(twin, ours) = *own;
    }
}

static void wrap(Routine *routine, PtxStatement *call, const HeapCall *kind) {
    enum { MOST_ARGUMENTS = 5 };
    Twin *twin = routine->twin;
    PtxCall parts = ptx_call_parts(call);
    if (parts.arguments.count != kind->arguments || parts.results.count != kind->results)
        twin_refuse(twin, "the call on PTX line %u does not fit its function", call->line);
    PtxBuilder builder = routine_builder(routine, call);
    CallContext context = calls_context(routine, &builder);
    PtxOperand arguments[MOST_ARGUMENTS];
    uint32_t count = parts.arguments.count;
    memcpy(arguments, parts.arguments.items, count * sizeof *arguments);
    arguments[count++] = context.callers;
    arguments[count++] = context.launch;
    arguments[count++] = ptx_integer(sites_add_instruction(routine, call, TWIN_FREE));
    if (kind->frees)
        arguments[count++] = ptx_integer(twin->options.keep_going ? SHAPE_KEEP_GOING : 0);

    share_declarations(twin);
    call->operands[kind->results] = helpers_function(twin, kind->wrapper);
    call->operands[kind->results + 1] = ptx_group(&builder, PTX_OPERAND_LIST, arguments, count);
}

bool heap_calls_include(const char *name) {
    return find_heap_call(name) != NULL;
}

bool heap_calls_may_meet_blocks(const Twin *twin) {
    for (size_t i = 0; i < COUNT_OF(heap_calls); i++)
        if (ptx_find_symbol(twin->source, heap_calls[i].name))
            return true;
    return twin->options.meets_blocks;
}

void heap_calls_wrap(Routine *routine) {
    PTX_EACH_STATEMENT (statement, routine->function) {
        const PtxSymbol *callee = ptx_callee(statement);
        bool is_external = callee && callee->function && !callee->function->has_body;
        const HeapCall *kind = is_external ? find_heap_call(callee->name) : NULL;
        if (kind)
            wrap(routine, statement, kind);
    }
}
