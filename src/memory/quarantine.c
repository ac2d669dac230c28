#include "memory/quarantine.h"

#include "base/vec.h"
#include "memory/capture.h"
#include "memory/foreign.h"
#include "memory/pools.h"
#include "memory/state.h"

#include <stdlib.h>

struct Inmate {
    Inmate *next;
    uint64_t base, serial;
    uint64_t bytes; /* 0 if the driver has it back already */
    ObjectKind kind;
    CUmemoryPool pool;
    CUevent event; /* until its stream has come to the free */
};

/* Frees that went straight to a pool, and that their streams may not have come to. */
static uint64_t bypasses;

bool quarantine_was_bypassed(void) {
    return bypasses > 0;
}

static void push(Ward *ward, Inmate *inmate) {
    inmate->next = NULL;
    *(ward->first ? &ward->last->next : &ward->first) = inmate;
    ward->last = inmate;
    ward->bytes += inmate->bytes;
    ward->count += inmate->bytes > 0;
}

static Inmate *pop(Ward *ward) {
    Inmate *inmate = ward->first;
    if (inmate) {
        ward->first = inmate->next;
        ward->bytes -= inmate->bytes;
        ward->count -= inmate->bytes > 0;
    }
    return inmate;
}

static bool has_room(uint64_t held_bytes, uint64_t held_count, uint64_t bytes) {
    return held_bytes + bytes <= QUARANTINE_BYTES && held_count < QUARANTINE_OBJECTS;
}

/* A device's pool keeps its addresses, and we see it hand them out. So its objects stay listed. */
static void let_go(const Inmate *inmate) {
    Foreign *object = foreign_again(inmate->base, inmate->serial);
    if (object && object->medium == OBJECT_DEVICE && object->owner) {
        object->record.flags &= ~SHADOW_HELD;
        foreign_update(object);
    } else if (object) {
        foreign_release(object, STACK_NONE);
    }
}

static void discharge(Ward *from, Ward *leaving) {
    Inmate *inmate = pop(from);
    let_go(inmate);
    push(leaving, inmate);
}

/* The driver may wait for the device, so no lock is held. Without a stream, none is involved. */
static bool hand_back(Ward *leaving, CUcontext context, const CUstream *stream) {
    if (!leaving->first)
        return false;
    DriverScope scope = driver_enter(context);
    for (Inmate *inmate; (inmate = pop(leaving)); free(inmate)) {
        if (stream)
            DRIVER_CALL(cuMemFreeAsync, inmate->base, *stream);
        else if (inmate->kind == OBJECT_PINNED)
            DRIVER_CALL(cuMemFreeHost, (void *)inmate->base);
        else
            DRIVER_CALL(cuMemFree_v2, inmate->base);
    }
    driver_leave(scope);
    return true;
}

static void mark_gone(const Inmate *inmate) {
    Foreign *object = foreign_again(inmate->base, inmate->serial);
    if (object) {
        object->record.flags |= SHADOW_GONE;
        foreign_update(object);
    }
}

/* No launch can mean an earlier object any more. The list has the newest first. */
static void let_objects_age(void) {
    static uint64_t aged; /* up to this serial number */
    Foreign *object = foreign_first_of(OBJECT_POOL);
    for (; object && object->serial > aged; object = object->next) {
        if (object->record.flags & SHADOW_YOUNG) {
            object->record.flags &= ~SHADOW_YOUNG;
            foreign_update(object);
        }
    }
    aged = heap.serial;
}

/* Only the oldest is asked, so a stream that stands still costs one query. */
void quarantine_collect(HeapContext *context) {
    Quarantine *self = &context->quarantine;
    if (!self->waiting.first)
        return;
    DriverScope scope = driver_enter(context->handle);
    while (self->waiting.first &&
           DRIVER_ASK(cuEventQuery, self->waiting.first->event) == CUDA_SUCCESS) {
        Inmate *inmate = pop(&self->waiting);
        DRIVER_CALL(cuEventDestroy_v2, inmate->event);
        mark_gone(inmate);
        if (inmate->bytes) {
            push(&self->passed, inmate);
        } else {
            if (--bypasses == 0)
                let_objects_age();
            free(inmate);
        }
    }
    driver_leave(scope);
    self->has_waiting = self->waiting.first;
}

/* From here on a second free is noticed, and a new launch may not use the object. */
static HeapVerdict begin_free(uint64_t address, unsigned kinds, StackId stack, uint32_t launch,
                              Inmate *inmate, HeapContext **home) {
    Foreign *object = foreign_at(address);
    if (!object || object->kind == OBJECT_GRAPH || object->kind == OBJECT_MAPPING)
        return HEAP_UNKNOWN;
    if (shadow_is_freed(&object->record))
        return address == object->record.base ? HEAP_FREED_BEFORE : HEAP_NOT_AN_OBJECT;
    if (address != object->record.base || !(kinds >> object->kind & 1) || object->unlisted)
        return HEAP_UNKNOWN;
    object->record.flags |= SHADOW_DYING | SHADOW_HELD;
    object->record.died = launch;
    object->freed_at = stack;
    foreign_update(object);
    *inmate = (Inmate){.base = address,
                       .serial = object->serial,
                       .bytes = object->record.size + object->record.redzone,
                       .kind = object->kind,
                       .pool = object->owner};
    *home = object->home;
    return HEAP_FREED;
}

/* NULL if the free failed, or the object has gone with its context meanwhile. */
static Foreign *end_free(const Inmate *inmate, CUresult result) {
    Foreign *object = foreign_again(inmate->base, inmate->serial);
    if (object && result != CUDA_SUCCESS) {
        object->record.flags &= ~(SHADOW_DYING | SHADOW_HELD);
        object->freed_at = STACK_NONE;
        foreign_update(object);
        return NULL;
    }
    if (object && object->kind == OBJECT_POOL)
        pools_count(inmate->pool, -(int64_t)object->record.size);
    if (object)
        foreign_release_alias(object, object->freed_at);
    return object;
}

static bool may_be_held(const Inmate *inmate) {
    return inmate->bytes <= QUARANTINE_BYTES &&
           (inmate->kind != OBJECT_POOL || pools_allow_quarantine(inmate->pool));
}

/* What still waits for its stream cannot leave. */
static bool make_room_for_stream(Quarantine *self, uint64_t bytes, Ward *leaving) {
    if (!has_room(self->waiting.bytes, self->waiting.count, bytes))
        return false;
    while (!has_room(self->waiting.bytes + self->passed.bytes,
                     self->waiting.count + self->passed.count, bytes))
        discharge(&self->passed, leaving);
    return true;
}

/* Freeing other memory would wait for the device, which freeing a pool's does not. */
static void admit(Quarantine *self, Inmate *inmate, Ward *leaving) {
    Ward *ward = inmate->kind == OBJECT_POOL ? &self->passed : &self->waited;
    bool fits = may_be_held(inmate);
    if (fits && inmate->kind == OBJECT_POOL)
        fits = make_room_for_stream(self, inmate->bytes, leaving);
    else
        while (fits && !has_room(ward->bytes, ward->count, inmate->bytes))
            discharge(ward, leaving);
    if (!fits)
        let_go(inmate);
    push(fits ? ward : leaving, inmate);
}

HeapVerdict quarantine_free(CUdeviceptr address, bool is_host_call, StackId stack, uint32_t launch,
                            CUresult *result) {
    unsigned kinds = is_host_call ? 1 << OBJECT_PINNED
                                  : 1 << OBJECT_DEVICE | 1 << OBJECT_MANAGED | 1 << OBJECT_POOL;
    Inmate *inmate = malloc(sizeof *inmate);
    HeapContext *home = NULL;
    foreign_lock();
    HeapVerdict verdict =
        inmate ? begin_free(address, kinds, stack, launch, inmate, &home) : HEAP_UNKNOWN;
    CUcontext context = home ? home->handle : NULL;
    foreign_unlock();
    if (verdict != HEAP_FREED) {
        free(inmate);
        return verdict;
    }
    *result = inmate->kind == OBJECT_POOL ? CUDA_SUCCESS : capture_wait_like_free(context);
    Ward leaving = {0};
    foreign_lock();
    Foreign *object = end_free(inmate, *result);
    if (object) {
        mark_gone(inmate);
        admit(&object->home->quarantine, inmate, &leaving);
    } else {
        free(inmate);
    }
    foreign_unlock();
    hand_back(&leaving, context, NULL);
    return HEAP_FREED;
}

HeapVerdict quarantine_free_in_stream(HeapContext *context, CUdeviceptr address, CUstream stream,
                                      StackId stack, uint32_t launch, CUresult *result) {
    Quarantine *self = &context->quarantine;
    Inmate *inmate = malloc(sizeof *inmate);
    HeapContext *home;
    foreign_lock();
    HeapVerdict verdict = inmate ? begin_free(address, 1 << OBJECT_DEVICE | 1 << OBJECT_POOL, stack,
                                              launch, inmate, &home)
                                 : HEAP_UNKNOWN;
    foreign_unlock();
    if (verdict != HEAP_FREED) {
        free(inmate);
        return verdict;
    }
    *result = heap_mark_stream(context->handle, stream, &inmate->event);
    Ward leaving = {0};
    bool held = true;
    foreign_lock();
    if (end_free(inmate, *result)) {
        quarantine_collect(context);
        held = may_be_held(inmate) && make_room_for_stream(self, inmate->bytes, &leaving);
        if (!held) {
            let_go(inmate);
            inmate->bytes = 0;
            bypasses++;
        }
        push(&self->waiting, inmate);
        self->has_waiting = true;
    } else {
        free(inmate);
    }
    foreign_unlock();
    if (*result == CUDA_ERROR_OUT_OF_MEMORY)
        return HEAP_UNKNOWN; /* the driver's own free needs no event */
    hand_back(&leaving, context->handle, &stream);
    if (!held)
        *result = DRIVER_CALL(cuMemFreeAsync, address, stream);
    return HEAP_FREED;
}

bool quarantine_give_up(HeapContext *context) {
    Quarantine *self = &context->quarantine;
    Ward leaving = {0};
    foreign_lock();
    quarantine_collect(context);
    while (self->waited.first)
        discharge(&self->waited, &leaving);
    while (self->passed.first)
        discharge(&self->passed, &leaving);
    foreign_unlock();
    return hand_back(&leaving, context->handle, NULL);
}

static void discharge_pool(Ward *ward, CUmemoryPool pool, Ward *leaving) {
    Ward staying = {0};
    while (ward->first) {
        if (ward->first->kind == OBJECT_POOL && (!pool || ward->first->pool == pool))
            discharge(ward, leaving);
        else
            push(&staying, pop(ward));
    }
    *ward = staying;
}

bool quarantine_give_up_pool(CUmemoryPool pool) {
    Ward leaving = {0};
    CUcontext any = NULL;
    foreign_lock();
    for (HeapContext *context = heap.contexts; context; context = context->next) {
        quarantine_collect(context);
        discharge_pool(&context->quarantine.passed, pool, &leaving);
        if (leaving.first && !any)
            any = context->handle;
    }
    foreign_unlock();
    return hand_back(&leaving, any, NULL);
}

bool quarantine_give_up_to_stream(HeapContext *context, CUstream stream) {
    Ward *waiting = &context->quarantine.waiting, leaving = {0};
    foreign_lock();
    for (Inmate *inmate = waiting->first; inmate; inmate = inmate->next) {
        Inmate *copy = inmate->bytes ? malloc(sizeof *copy) : NULL;
        if (!copy || DRIVER_CALL(cuStreamWaitEvent, stream, inmate->event, 0) != CUDA_SUCCESS) {
            free(copy);
            continue;
        }
        let_go(inmate);
        *copy = *inmate;
        push(&leaving, copy);
        waiting->bytes -= inmate->bytes;
        waiting->count--;
        inmate->bytes = 0;
        bypasses++;
    }
    foreign_unlock();
    return hand_back(&leaving, context->handle, &stream);
}

uint64_t quarantine_device_bytes(HeapContext *context) {
    const Ward *wards[] = {&context->quarantine.waited, &context->quarantine.passed};
    uint64_t bytes = 0;
    foreign_lock();
    for (size_t i = 0; i < COUNT_OF(wards); i++)
        for (const Inmate *inmate = wards[i]->first; inmate; inmate = inmate->next)
            bytes += inmate->kind == OBJECT_DEVICE ? inmate->bytes : 0;
    foreign_unlock();
    return bytes;
}

/* The driver has destroyed the events, and all memory but the pools'. */
void quarantine_drop_context(HeapContext *context) {
    Ward *wards[] = {&context->quarantine.waited, &context->quarantine.waiting,
                     &context->quarantine.passed};
    for (size_t i = 0; i < COUNT_OF(wards); i++)
        for (Inmate *inmate; (inmate = pop(wards[i])); free(inmate))
            bypasses -= !inmate->bytes;
    context->quarantine.has_waiting = false;
}
