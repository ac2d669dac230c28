/* Calls and returns: register frames, and each lane's stack of local memory. */
#include "cpu/machine/state.h"

#include "cpu/memory/pages.h"

#include <stdlib.h>
#include <string.h>

/* Every call uses some stack, so that endless recursion ends. The slack below the last frame lets
 * a small stray access pass, as it would on a GPU. */
enum { LINKAGE_BYTES = 64, STACK_SLACK = 512, CACHE_LINE = 64 };

static bool grow_stack(CpuWarp *warp, uint32_t lowest_address) {
    uint32_t needed = CPU_WINDOW_BYTES - lowest_address + STACK_SLACK;
    if (needed <= warp->stack_bytes)
        return true;
    /* An odd number of lines keeps the lanes in different cache sets. */
    uint32_t bytes = (uint32_t)round_up(needed + warp->stack_bytes, CACHE_LINE) | CACHE_LINE;
    uint8_t *stack = calloc(CPU_LANES, bytes);
    if (!stack)
        return false;
    for (size_t lane = 0; lane < CPU_LANES && warp->stack; lane++)
        memcpy(stack + (lane + 1) * bytes - warp->stack_bytes,
               warp->stack + lane * warp->stack_bytes, warp->stack_bytes);
    free(warp->stack);
    warp->stack = stack;
    warp->stack_bytes = bytes;
    return true;
}

static CpuFrame *allocate_frame(CpuWorker *worker, const CpuCode *code) {
    CpuFrame *frame = worker->spare_frames[code->index];
    if (frame) {
        worker->spare_frames[code->index] = frame->sibling;
        return frame;
    }
    char *registers =
        aligned_alloc(CACHE_LINE, code->register_bytes + round_up(sizeof *frame, CACHE_LINE));
    if (!registers)
        return NULL;
    memset(registers, 0, code->register_bytes);
    return (CpuFrame *)(registers + code->register_bytes);
}

bool cpu_frame_extend(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint64_t size,
                      uint32_t alignment) {
    if (size > CPU_MAX_STACK_BYTES || CPU_STACK_TOP - frame->end + size > CPU_MAX_STACK_BYTES)
        return cpu_fault(warp, op, cpu_first_lane(frame->lanes), CPU_ILLEGAL_ADDRESS,
                         "stack overflow");
    frame->end = (frame->end - (uint32_t)size) & -alignment;
    return grow_stack(warp, frame->end) || cpu_fault_out_of_memory(warp->block->worker->grid);
}

static CpuFrame *open_frame(CpuWarp *warp, const CpuCode *code, CpuFrame *parent, const CpuOp *op,
                            uint32_t lanes) {
    uint32_t top = parent ? parent->end : CPU_STACK_TOP;
    CpuFrame opened = {
        .code = code, .call = op, .parent = parent, .lanes = lanes, .top = top, .end = top};
    if ((parent || code->local_bytes) &&
        !cpu_frame_extend(warp, op, &opened, (uint64_t)LINKAGE_BYTES + code->local_bytes,
                          code->local_alignment))
        return NULL;
    opened.base = opened.end;
    CpuFrame *frame = allocate_frame(warp->block->worker, code);
    if (!frame) {
        cpu_fault_out_of_memory(warp->block->worker->grid);
        return NULL;
    }
    *frame = opened;
    if (parent) {
        frame->depth = parent->depth + 1;
        frame->sibling = parent->children;
        parent->children = frame;
    }
    uint64_t *bases = cpu_slot(frame, CPU_SLOT_FRAME);
    for (int lane = 0; lane < CPU_LANES; lane++)
        bases[lane] = frame->base;
    return frame;
}

static void leave_frame(CpuWarp *warp, CpuFrame *frame, uint32_t lanes) {
    if ((frame->lanes &= ~lanes))
        return;
    CpuFrame **link = frame->parent ? &frame->parent->children : &warp->root;
    while (*link != frame)
        link = &(*link)->sibling;
    *link = frame->sibling;
    CpuFrame **spares = &warp->block->worker->spare_frames[frame->code->index];
    frame->sibling = *spares;
    *spares = frame;
}

static void copy_spans(CpuWarp *warp, uint32_t lanes, const CpuFrame *to, const CpuSpans *to_spans,
                       const CpuFrame *from, const CpuSpans *from_spans) {
    for (uint32_t i = 0; i < to_spans->count && i < from_spans->count; i++) {
        CpuSpan target = to_spans->items[i], source = from_spans->items[i];
        uint32_t size = target.size < source.size ? target.size : source.size;
        CPU_EACH_LANE (lane, lanes)
            memcpy(cpu_local(warp, lane, to->base + target.offset),
                   cpu_local(warp, lane, from->base + source.offset), size);
    }
}

bool cpu_frame_start(CpuWarp *warp) {
    const CpuCode *entry = warp->block->launch->kernel->codes.items[0];
    if (!(warp->root = open_frame(warp, entry, NULL, entry->ops.items, warp->live)))
        return false;
    cpu_path_add(warp, entry->ops.items, warp->root, warp->live, CPU_PATH_READY);
    return true;
}

/* Latecomers join the frame of an earlier call from the same place, so that they can catch up. */
static bool enter(CpuWarp *warp, const CpuOp *op, CpuFrame *caller, const CpuCode *code,
                  uint32_t lanes) {
    CpuFrame *frame = caller->children;
    while (frame && (frame->call != op || frame->code != code || frame->top != caller->end))
        frame = frame->sibling;
    if (!frame && !(frame = open_frame(warp, code, caller, op, lanes)))
        return false;
    frame->lanes |= lanes;
    const CpuCall *call = op->detail;
    copy_spans(warp, lanes, frame, &code->parameters, caller, &call->arguments);
    cpu_path_add(warp, code->ops.items, frame, lanes, CPU_PATH_READY);
    return true;
}

bool cpu_frame_call(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const CpuCall *call = op->detail;
    if (call->callee)
        return enter(warp, op, frame, call->callee, lanes);

    const CpuKernel *kernel = warp->block->launch->kernel;
    const uint64_t *pointers = cpu_slot(frame, op->values[1].slot);
    while (lanes) {
        uint64_t pointer = pointers[cpu_first_lane(lanes)], index = pointer / CPU_POINTER_STEP;
        if (pointer % CPU_POINTER_STEP || index >= kernel->callable_count ||
            !kernel->callable[index])
            return cpu_fault(warp, op, cpu_first_lane(lanes), CPU_INVALID_CALL,
                             "call to %#lx, which is not a function", pointer);
        uint32_t same = 0;
        CPU_EACH_LANE (lane, lanes)
            same |= (uint32_t)(pointers[lane] == pointer) << lane;
        if (!enter(warp, op, frame, kernel->callable[index], same))
            return false;
        lanes &= ~same;
    }
    return true;
}

void cpu_frame_return(CpuWarp *warp, CpuFrame *frame, uint32_t lanes) {
    const CpuCall *call = frame->call->detail;
    copy_spans(warp, lanes, frame->parent, &call->results, frame, &frame->code->results);
    cpu_path_add(warp, frame->call + 1, frame->parent, lanes, CPU_PATH_READY);
    leave_frame(warp, frame, lanes);
}

void cpu_frame_exit(CpuWarp *warp, CpuFrame *frame, uint32_t lanes) {
    warp->live &= ~lanes;
    for (; frame; frame = frame->parent)
        leave_frame(warp, frame, lanes);
}

void cpu_frame_free_spares(CpuWorker *worker) {
    for (uint32_t i = 0; i < worker->grid->launch->kernel->codes.count; i++) {
        for (CpuFrame *frame = worker->spare_frames[i], *next; frame; frame = next) {
            next = frame->sibling;
            free((char *)frame - frame->code->register_bytes);
        }
    }
}
