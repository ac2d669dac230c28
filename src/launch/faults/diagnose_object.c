#include "launch/faults/diagnose_object.h"

#include "launch/annotations/names.h"
#include "launch/faults/diagnose_part.h"
#include "memory/shadow.h"
#include "report/report.h"

ReportStack diagnose_stack(StackId id) {
    ReportStack stack = {.script = stack_script(id)};
    stack.count = stack_frames(id, &stack.addresses);
    return stack;
}

ReportAccess diagnose_access_kind(TwinAccess access) {
    static const ReportAccess accesses[] = {[TWIN_READ] = REPORT_READ,
                                            [TWIN_WRITE] = REPORT_WRITE,
                                            [TWIN_ATOMIC] = REPORT_ATOMIC,
                                            [TWIN_FREE] = REPORT_FREE};
    return accesses[access];
}

static ReportSpace space_of(ObjectKind kind) {
    switch (kind) {
    case OBJECT_MANAGED:
    case OBJECT_MANAGED_VARIABLE:
        return REPORT_SPACE_MANAGED;
    case OBJECT_PINNED:
    case OBJECT_REGISTERED:
        return REPORT_SPACE_PINNED;
    case OBJECT_CONSTANT_VARIABLE:
        return REPORT_SPACE_CONSTANT;
    default:
        return REPORT_SPACE_GLOBAL;
    }
}

void diagnose_set_object(ReportError *error, const Object *object) {
    error->space = space_of(object->kind == OBJECT_POOL ? object->medium : object->kind);
    error->object = (ReportObject){.known = true,
                                   .base = object->base,
                                   .size = object->size,
                                   .name = names_find(object->serial) ?: object->name,
                                   .noun = object->is_part ? PART_NOUN : NULL};
    error->stacks[REPORT_ALLOCATED] = diagnose_stack(object->allocated_at);
    error->stacks[REPORT_FREED] = diagnose_stack(object->freed ? object->freed_at : STACK_NONE);
}

static ReportObject bounds_only(uint64_t base, uint64_t size) {
    return (ReportObject){.known = true, .base = base, .size = size};
}

static bool holds(const Object *object, uint64_t address) {
    return address - object->base < object->size;
}

/* Some bounds stand for no object: all that is not our heap, or addresses that are only reserved.
 */
static bool has_root(const Fault *fault) {
    HeapRange stretch = heap_foreign_stretch(fault->base);
    ShadowRecord record;
    return fault->base && !(stretch.base == fault->base && stretch.size == fault->size) &&
           !(shadow_find(fault->base, &record) && record.flags & SHADOW_VACANT);
}

/* By now the address may belong to another object, or to none. */
static bool find_root(const Fault *fault, uint64_t address, Object *object) {
    bool found = objects_find(fault->base, object);
    if (heap_owns(fault->base))
        return found || objects_find_near(fault->base, object);
    Object other;
    bool matches = found && object->base == fault->base &&
                   (fault->size ? fault->size == object->size : object->freed);
    if (matches)
        return true;
    /* The bounds of a root on a seam take in both objects. */
    if (found && objects_find(fault->base + object->size, &other) &&
        object->size + other.size == fault->size) {
        if (address >= other.base)
            *object = other;
        return true;
    }
    if ((!found || object->kind != OBJECT_GRAPH) && objects_recall(fault->base, true, &other) &&
        (!fault->size || fault->size == other.size)) {
        *object = other;
        return true;
    }
    if (found && fault->size) {
        object->base = fault->base;
        object->size = fault->size;
    }
    return found;
}

static bool find_near(uint64_t address, Object *object) {
    enum { REACH = 4096 };
    return objects_find_near(address, object) || objects_recall(address, false, object) ||
           objects_find_within(address, REACH, object);
}

void diagnose_global(const Fault *fault, ReportError *error) {
    if (diagnose_part(fault, error))
        return;
    Object object, landed;
    bool is_rooted = has_root(fault);
    if (is_rooted ? find_root(fault, error->address, &object)
                  : find_near(error->address, &object)) {
        /* The object may have been freed only after the kernel ran, or be live again. */
        if (is_rooted)
            object.freed = fault->size == 0;
        else if (object.kind != OBJECT_PLACED)
            object.freed &= holds(&object, error->address);
        diagnose_set_object(error, &object);
        if (object.freed)
            error->kind = REPORT_USE_AFTER_FREE;
    } else if (is_rooted && fault->size) {
        error->object = bounds_only(fault->base, fault->size);
    } else if (is_rooted && objects_recall(fault->base, false, &object)) {
        diagnose_set_object(error, &object);
        error->kind = REPORT_USE_AFTER_FREE;
    } else {
        error->kind = REPORT_WILD_POINTER;
        error->space = REPORT_SPACE_UNKNOWN;
    }
    if (objects_find(error->address, &landed) && holds(&landed, error->address) && !landed.freed &&
        landed.base != error->object.base)
        error->landed_in = bounds_only(landed.base, landed.size);
}

static const char *how_to_free(const Object *object) {
    switch (object->kind) {
    case OBJECT_PINNED:
        return "pinned memory is freed with cudaFreeHost";
    case OBJECT_REGISTERED:
        return "registered memory is released with cudaHostUnregister";
    case OBJECT_MAPPING:
        return "a mapping is released with cuMemUnmap";
    case OBJECT_VARIABLE:
    case OBJECT_MANAGED_VARIABLE:
    case OBJECT_CONSTANT_VARIABLE:
        return "a variable cannot be freed";
    default:
        return object->imported ? "memory opened through IPC is released with cudaIpcCloseMemHandle"
                                : "this memory is freed with cudaFree";
    }
}

void diagnose_free(HeapVerdict verdict, uint64_t address, StackId stack) {
    ReportError error = {.kind = REPORT_INVALID_FREE,
                         .access = REPORT_FREE,
                         .address = address,
                         .stacks[REPORT_CALLED] = diagnose_stack(stack)};
    Object object;
    if (objects_find_near(address, &object) || objects_recall(address, false, &object)) {
        diagnose_set_object(&error, &object);
        if (object.base == address && !object.freed)
            error.note = how_to_free(&object);
        else if (object.base == address && verdict == HEAP_UNKNOWN)
            verdict = HEAP_FREED_BEFORE;
    }
    if (verdict == HEAP_FREED_BEFORE)
        error.kind = REPORT_DOUBLE_FREE;
    report_error(&error);
}
