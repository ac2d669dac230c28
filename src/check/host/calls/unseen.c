/* Calls with no model of their own: to libraries, to files that were not given, and to code that
 * took too long to follow. */
#include "check/host/calls/models.h"
#include "report/demangle.h"

#include <string.h>

uint64_t models_referenced_size(Call *call, uint32_t i) {
    LLVMAttributeRef result = LLVMGetCallSiteEnumAttribute(
        call->instruction, i + 1, LLVMGetEnumAttributeKindForName("sret", 4));
    LLVMAttributeRef reference = LLVMGetCallSiteEnumAttribute(
        call->instruction, i + 1, LLVMGetEnumAttributeKindForName("dereferenceable", 15));
    if (result)
        return LLVMABISizeOfType(call->machine->program->layout, LLVMGetTypeAttributeValue(result));
    return reference ? LLVMGetEnumAttributeValue(reference) : 0;
}

bool models_returns_in_memory(Call *call, uint32_t i) {
    return LLVMGetCallSiteEnumAttribute(call->instruction, i + 1,
                                        LLVMGetEnumAttributeKindForName("sret", 4));
}

/* The C++ library's strings, streams and tree nodes are data to us. A member function changes its
 * object, unless that is const, and the functions on nodes change all that they are given. */
void models_call_cpp_library(Call *call) {
    Machine *m = call->machine;
    const char *name = call->routine->name,
               *origin = "a string, stream or container of the C++ library";
    bool changes_all = strstr(name, "_Rb_tree_insert") || strstr(name, "_Rb_tree_rebalance") ||
                       strstr(name, "_List_node");
    bool changes_own = strncmp(name, "_ZN", 3) == 0 && name[3] != 'K';
    uint32_t own = call->count && models_returns_in_memory(call, 0);
    for (uint32_t i = 0; i < call->count; i++) {
        uint64_t size = models_referenced_size(call, i);
        if (size && (i < own || changes_all || (changes_own && i == own)))
            state_fill(m->store, call->state, call->args[i], expr_number(m->algebra, 64, size),
                       fill_unknown(m->store, CHECK_DATA, origin));
    }
    call->result = machine_unknown(m, LLVMTypeOf(call->instruction), CHECK_DATA, origin);
}

static void write_to_stream(Call *call) {
    call->result = call->args[0];
}

/* It succeeds, and may write a handle or a number to each variable whose address it gets. */
static void call_gpu_library(Call *call) {
    Machine *m = call->machine;
    const char *origin = arena_format(m->arena, "a result of %s", call->routine->name);
    for (uint32_t i = 0; i < call->count; i++) {
        const Object *object = value_only_object(m->store, call->state->path, call->args[i]);
        uint64_t offset;
        m->may_call_back |= object && object->kind == OBJECT_FUNCTION &&
                            !program_routine(m->program, object->source)->is_stub;
        if (!object || object->kind == OBJECT_CUDA ||
            !expr_is_number(m->algebra, call->args[i].bits, &offset) || offset >= CONTENTS_END)
            continue;
        uint64_t room =
            (uint64_t)contents_find(state_contents(call->state, object), (int64_t)offset)->end -
            offset;
        uint64_t size = models_returns_in_memory(call, i) ? models_referenced_size(call, i)
                        : room < 8                        ? room
                                                          : 8;
        state_fill(m->store, call->state, call->args[i], expr_number(m->algebra, 64, size),
                   fill_unknown(m->store, CHECK_APPROXIMATE, origin));
    }
    if (LLVMGetTypeKind(LLVMTypeOf(call->instruction)) == LLVMPointerTypeKind)
        call->result = value_unknown_pointer(m->store, CHECK_DATA, origin);
}

static bool gets_gpu_memory(Call *call) {
    for (uint32_t i = 0; i < call->count; i++) {
        if (!call->args[i].which)
            continue;
        Referents all = value_referents(call->machine->store, call->state->path, call->args[i]);
        for (uint32_t j = 0; j < all.count; j++)
            if (all.items[j].object->kind == OBJECT_CUDA)
                return true;
    }
    return false;
}

/* It reads or writes buffers out of our sight. The variant says that it does so even if none is
 * among its arguments, as they may be in a struct. */
static void call_gpu_worker(Call *call) {
    Machine *m = call->machine;
    if (call->variant || gets_gpu_memory(call))
        machine_gap(m, arena_format(m->arena, "what %s reads and writes is not known",
                                    call->routine->name));
    call_gpu_library(call);
}

static void note_missed_work(Call *call, const char *name) {
    Machine *m = call->machine;
    if (call->routine && call->routine->is_stub)
        machine_gap(m,
                    arena_format(m->arena, "the kernel %s is defined in a file that was not given",
                                 program_kernel_name(m->program, call->routine)));
    if (call->routine && !LLVMIsDeclaration(call->routine->function)) {
        m->may_call_back |= call->routine->calls_pointers;
        return;
    }
    for (uint32_t i = 0; i < call->count && !(call->routine && call->routine->is_stub); i++) {
        const Object *object = value_only_object(m->store, call->state->path, call->args[i]);
        if (object && object_is_on_device(object))
            machine_gap(m, arena_format(m->arena,
                                        "%s gets device memory, and its code was not given", name));
        m->may_call_back |= call->args[i].which != NULL;
    }
}

/* The answer may be the same as at the other place, as for `size_of(graph)`, or the next one. */
static bool is_asked_again(Call *call) {
    Machine *m = call->machine;
    VEC(const void *) key = {0};
    VEC_PUSH(m->arena, key, call->routine);
    for (uint32_t i = 0; i < call->count; i++) {
        VEC_PUSH(m->arena, key, call->args[i].bits);
        VEC_PUSH(m->arena, key, call->args[i].which);
    }
    uintptr_t site = (uintptr_t)call->instruction;
    for (const Frame *frame = m->frame->caller; frame; frame = frame->caller)
        site = 31 * site + (uintptr_t)frame->at;
    void **first =
        map_slot(m->arena, &m->asked, (const void *)key.items, key.count * sizeof(void *));
    *first = *first ? *first : (void *)site;
    return *first != (void *)site;
}

/* Its result is an input only if nothing that we know could fix it. */
void models_call_unseen(Call *call) {
    Machine *m = call->machine;
    if (!call->instruction)
        return;
    bool is_outside = call->routine && LLVMIsDeclaration(call->routine->function) &&
                      strncmp(call->routine->name, "llvm.", 5) != 0;
    const char *name =
        call->routine ? report_demangle(m->arena, call->routine->name) : "a call through a pointer";
    CheckSymbolKind kind = is_outside ? CHECK_INPUT : CHECK_APPROXIMATE;
    bool has_pointers = false;
    for (uint32_t i = 0; i < call->count; i++) {
        Value value = call->args[i];
        const Object *object = value_only_object(m->store, call->state->path, value);
        has_pointers |= value.which != NULL;
        if (!value.which && value.bits && value.bits != m->argc &&
            !expr_is_number(m->algebra, value.bits, NULL))
            kind = CHECK_APPROXIMATE;
        if (value.which && (!object || object->kind == OBJECT_HEAP || object->kind == OBJECT_CUDA))
            kind = CHECK_APPROXIMATE;
    }
    bool is_repeated = is_asked_again(call);
    if ((call->count && !has_pointers) || is_repeated)
        kind = CHECK_APPROXIMATE;
    const char *origin =
        kind == CHECK_INPUT
            ? name
            : arena_format(m->arena, "a result of %s, which was not followed", name);
    note_missed_work(call, name);
    if (!call->routine || !call->routine->is_stub)
        models_forget_effects(call, kind, origin);
    /* Most likely a status. As data it may go either way in a test, but is no size to stand behind.
     */
    if (is_outside && has_pointers && kind == CHECK_APPROXIMATE)
        kind = CHECK_DATA;
    call->result = machine_unknown(m, LLVMTypeOf(call->instruction), kind, origin);
}

#define GPU_LIBRARY(name)                                                                          \
    { name, call_gpu_library, 0, 0 }
#define GPU_WORKER(name, always)                                                                   \
    { name, call_gpu_worker, 0, always }

const CallModel models_of_libraries[] = {
    {"_ZNSolsE*", write_to_stream, 1, 0},
    {"_ZStls*", write_to_stream, 1, 0},
    {"_ZSt*", models_call_cpp_library, 0, 0},
    {"_ZNS*", models_call_cpp_library, 0, 0},
    {"_ZNKS*", models_call_cpp_library, 0, 0},
    {"__cxa_*", models_call_cpp_library, 0, 0},
    GPU_WORKER("cudaMemcpy*", true),
    GPU_WORKER("cudaMemset*", true),
    GPU_WORKER("cuMemcpy*", true),
    GPU_WORKER("cuMemset*", true),
    GPU_LIBRARY("cuda*"),
    GPU_WORKER("cublas*", false),
    GPU_WORKER("cudnn*", false),
    GPU_WORKER("cufft*", false),
    GPU_WORKER("curand*", false),
    GPU_WORKER("cusolver*", false),
    GPU_WORKER("cusparse*", false),
    GPU_LIBRARY("cuCtx*"),
    GPU_LIBRARY("cuDevice*"),
    GPU_LIBRARY("cuInit"),
    GPU_LIBRARY("cuMem*"),
    GPU_LIBRARY("cuModule*"),
    GPU_LIBRARY("cuStream*"),
    GPU_WORKER("nccl*", false),
    GPU_LIBRARY("nvrtc*"),
    GPU_LIBRARY("MPI_*"),
    {0},
};
