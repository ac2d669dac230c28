#include "memory/slack.h"

#include "memory/state.h"

#include <string.h>

static _Atomic int users;

static bool is_live(const Object *object) {
    const Slot *slot = classes_slot(object->base);
    return slot->state == SLOT_LIVE && slot->serial == object->serial;
}

static Slack around_placed(uint64_t base, uint64_t size) {
    unsigned size_class = class_of(base);
    /* The gap that ends each small slot is parted between its object and the next slot's. */
    if (size_class < HEAP_PAGE_SHIFT)
        return (Slack){base % HEAP_PAGE ? HEAP_GAP / 2 : 0,
                       (UINT64_C(1) << size_class) - HEAP_GAP / 2 - size};
    const Unit *unit = classes_unit(base);
    if (unit->shared)
        return (Slack){SLACK_SPARSE, round_up(size, HEAP_ALIGNMENT) - size + SLACK_SPARSE};
    return (Slack){0, unit->bytes - size};
}

Slack slack_around(const Object *object) {
    Slack slack = {0};
    if (object->freed || object->imported)
        return slack;
    if (object->kind == OBJECT_MANAGED || object->kind == OBJECT_PINNED)
        slack.after = object->redzone;
    if (object->kind == OBJECT_PLACED) {
        thread_lock(&heap.lock);
        if (is_live(object))
            slack = around_placed(object->base, object->size);
        thread_unlock(&heap.lock);
    }
    return slack;
}

static bool copy_foreign(const Object *object, uint64_t to, uint64_t from, size_t bytes,
                         CUstream stream) {
    Object now;
    if (!objects_find(object->base, &now) || now.serial != object->serial || now.freed)
        return false;
    if (object->kind == OBJECT_MANAGED)
        return DRIVER_CALL(cuMemcpyAsync, to, from, bytes, stream) == CUDA_SUCCESS;
    /* The driver would wait for the stream before it copied from host to host. */
    memcpy((void *)(uintptr_t)to, (const void *)(uintptr_t)from, bytes);
    return true;
}

/* Under the lock, the copy is in its stream before a free begins to wait for the context. */
bool slack_copy(const Object *object, uint64_t to, uint64_t from, size_t bytes, CUstream stream) {
    if (object->kind != OBJECT_PLACED)
        return copy_foreign(object, to, from, bytes, stream);
    thread_lock(&heap.lock);
    bool copied =
        is_live(object) && DRIVER_CALL(cuMemcpyAsync, to, from, bytes, stream) == CUDA_SUCCESS;
    thread_unlock(&heap.lock);
    return copied;
}

void slack_begin_use(void) {
    users++;
}

void slack_end_use(void) {
    users--;
}

bool slack_is_in_use(void) {
    return users > 0;
}

uint64_t slack_generation(void) {
    return heap.generation;
}
