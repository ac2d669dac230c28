/* The driver's lock, and the set of live handles. */
#include "cpu/driver/driver.h"

#include <search.h>
#include <stdlib.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_changed = PTHREAD_COND_INITIALIZER;
static int unfinished_work;
static void *live_objects;
static uint64_t last_id;

int cpu_lock(void) {
    return pthread_mutex_lock(&lock);
}

void cpu_unlock(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

void cpu_count_work(int change) {
    unfinished_work += change;
    pthread_cond_broadcast(&work_changed);
}

void cpu_wait_on(pthread_cond_t *condition) {
    pthread_cond_wait(condition, &lock);
}

void cpu_wait_for_work(unsigned milliseconds) {
    if (!milliseconds) {
        cpu_wait_on(&work_changed);
        return;
    }
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    long nanoseconds = end.tv_nsec + milliseconds * 1000000L;
    end = (struct timespec){end.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_cond_clockwait(&work_changed, &lock, CLOCK_MONOTONIC, &end);
}

void cpu_wait_until_idle(void) {
    while (unfinished_work)
        cpu_wait_for_work(0);
}

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void *cpu_object_new(size_t size, CpuKind kind, void *owner, void (*finish)(void *)) {
    CpuObject *object = calloc(1, size);
    if (!object || !tsearch(object, &live_objects, compare_addresses)) {
        free(object);
        return NULL;
    }
    *object = (CpuObject){.kind = kind, .id = ++last_id, .owner = owner, .finish = finish};
    if (owner) {
        if ((object->next = object->owner->first_owned))
            object->next->previous = object;
        object->owner->first_owned = object;
    }
    return object;
}

void cpu_object_destroy_owned(CpuObject *owner) {
    while (owner->first_owned)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): each unlinks itself from its owner */
        cpu_object_destroy(owner->first_owned);
}

void cpu_object_destroy(void *handle) {
    CpuObject *object = handle;
    cpu_object_destroy_owned(object);
    if (object->finish)
        object->finish(object);
    if (object->next)
        object->next->previous = object->previous;
    if (object->owner)
        *(object->previous ? &object->previous->next : &object->owner->first_owned) = object->next;
    tdelete(object, &live_objects, compare_addresses);
    free(object);
}

bool cpu_object_is(const void *handle, CpuKind kind) {
    return tfind(handle, &live_objects, compare_addresses) &&
           ((const CpuObject *)handle)->kind == kind;
}
