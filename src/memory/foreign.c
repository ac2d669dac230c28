#include "memory/foreign.h"

#include "memory/parts/parts.h"
#include "memory/state.h"

#include <stdlib.h>

enum { REMEMBERED = 4096 };

static Foreign *lists[OBJECT_KIND_COUNT];
static Object released[REMEMBERED];
static uint64_t released_count;

void foreign_lock(void) {
    thread_lock(&heap.lock);
}

void foreign_unlock(void) {
    thread_unlock(&heap.lock);
}

Foreign *foreign_first_in(uint64_t start, uint64_t end) {
    return shadow_first_in(start, end);
}

Foreign *foreign_at(uint64_t address) {
    return shadow_first_in(address, address + 1);
}

Foreign *foreign_again(uint64_t base, uint64_t serial) {
    Foreign *object = foreign_at(base);
    return object && object->serial == serial ? object : NULL;
}

Foreign *foreign_first_of(ObjectKind kind) {
    return lists[kind];
}

/* The pieces of a mapping come and go as it grows, so mappings.c sees to their parts. */
static void forget_parts(const Foreign *object) {
    if (object->kind != OBJECT_MAPPING)
        parts_forget(object->record.base, object->record.size);
}

void foreign_update(Foreign *object) {
    if (shadow_is_freed(&object->record))
        forget_parts(object);
    shadow_set_state(object->id, object->record.flags, object->record.died);
    heap.epoch++;
}

/* Host memory is often registered piece by piece, and then used as one. */
static void join(Foreign *below, Foreign *above) {
    if (!below || !above || below->record.redzone)
        return;
    above->record.flags |= SHADOW_SEAM;
    if (below->kind == OBJECT_REGISTERED && above->kind == OBJECT_REGISTERED)
        below->record.flags &= ~SHADOW_NAMED;
    foreign_update(below);
    foreign_update(above);
}

Foreign *foreign_add(const Foreign *model) {
    uint64_t base = model->record.base, end = shadow_end(&model->record);
    if (!base || end <= base || end > ADDRESS_LIMIT)
        return NULL;
    for (Foreign *old; (old = foreign_first_in(base, end));)
        foreign_release(old, STACK_NONE);
    Foreign *object = malloc(sizeof *object);
    ShadowId id = object ? shadow_add(&model->record, object) : 0;
    if (!id) {
        free(object);
        return NULL;
    }
    *object = *model;
    object->id = id;
    forget_parts(object);
    if (!object->serial)
        object->serial = ++heap.serial;
    object->previous = NULL;
    object->next = lists[object->kind];
    if (object->next)
        object->next->previous = object;
    lists[object->kind] = object;
    join(foreign_at(base - 1), object);
    join(object, foreign_at(end));
    heap.epoch++;
    return object;
}

void foreign_remove(Foreign *object) {
    forget_parts(object);
    *(object->previous ? &object->previous->next : &lists[object->kind]) = object->next;
    if (object->next)
        object->next->previous = object->previous;
    shadow_remove(object->id);
    heap.epoch++;
    free(object);
}

void foreign_release(Foreign *object, StackId stack) {
    if (!shadow_is_freed(&object->record))
        object->freed_at = stack;
    object->record.flags |= SHADOW_GONE;
    if (!(object->record.flags & SHADOW_VACANT))
        released[released_count++ % REMEMBERED] = foreign_describe(object);
    foreign_remove(object);
}

void foreign_release_alias(const Foreign *object, StackId stack) {
    Foreign *alias = object->alias ? foreign_at(object->alias) : NULL;
    if (alias && alias->unlisted)
        foreign_release(alias, stack);
}

Object foreign_describe(const Foreign *object) {
    bool freed = shadow_is_freed(&object->record);
    bool outlives_context = object->kind == OBJECT_POOL || object->kind == OBJECT_GRAPH;
    return (Object){.base = object->record.base,
                    .size = object->record.size,
                    .redzone = object->record.redzone,
                    .kind = object->kind,
                    .medium = object->medium,
                    .freed = freed,
                    .allocated_at = object->allocated_at,
                    .freed_at = object->freed_at,
                    .serial = object->serial,
                    .name = object->name,
                    .context =
                        object->home && !freed && !outlives_context ? object->home->handle : NULL};
}

bool foreign_recall(uint64_t address, bool is_base, Object *object) {
    for (uint64_t age = 1; age <= REMEMBERED && age <= released_count; age++) {
        const Object *past = &released[(released_count - age) % REMEMBERED];
        if (is_base ? address == past->base : address - past->base < past->size) {
            *object = *past;
            return true;
        }
    }
    return false;
}

void foreign_drop_context(const HeapContext *context, bool objects_survive, StackId stack) {
    for (ObjectKind kind = 0; kind < OBJECT_KIND_COUNT; kind++) {
        for (Foreign *object = lists[kind], *next; object; object = next) {
            next = object->next;
            if (object->home != context)
                continue;
            /* Nothing would tell us when a survivor goes, so it becomes unknown memory. */
            bool survives = objects_survive || kind == OBJECT_POOL || kind == OBJECT_GRAPH;
            if (survives && !shadow_is_freed(&object->record))
                foreign_remove(object);
            else
                foreign_release(object, stack);
        }
    }
}
