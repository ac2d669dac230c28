#include "launch/unchecked/painter.h"

#include "base/clock.h"
#include "memory/slack.h"
#include "memory/store.h"

#include <sched.h>
#include <string.h>

enum {
    MAX_REDZONE = 4096,
    /* Redzones start at different places in the pattern, or a kernel that copied one onto another
     * would leave no trace. */
    PATTERN_STARTS = 509,
    PATTERN_BYTES = MAX_REDZONE + PATTERN_STARTS,
    /* In every floating-point format these bytes make small negative numbers. Adding to one changes
     * it, and a kernel that reads one and multiplies it by zero gets no NaN. */
    LOWEST_PAINT = 0xa1,
    PAINT_COLOURS = 23,
};

int64_t painter_clock_us(void) {
    return clock_ns() / 1000;
}

static uint32_t clamp(uint64_t bytes) {
    return bytes < MAX_REDZONE ? (uint32_t)bytes : MAX_REDZONE;
}

bool painter_measure(const Painter *painter, const Object *object, Canvas *canvas) {
    /* A free waits only for its object's context. */
    if (object->kind != OBJECT_PINNED && object->context != painter->context->handle)
        return false;
    /* Without concurrent access, the host may not touch managed memory while the device does. */
    if (object->kind == OBJECT_MANAGED &&
        !driver_device_attribute(painter->context->device,
                                 CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS))
        return false;
    Slack slack = slack_around(object);
    *canvas = (Canvas){*object, {[BEFORE] = clamp(slack.before), [AFTER] = clamp(slack.after)}};
    return slack.before || slack.after;
}

static bool equip(Painter *painter) {
    if (DRIVER_CALL(cuStreamCreate, &painter->stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
        return false;
    painter->room = store_pinned(heap_store(painter->context->heap), PAINTER_ROOM + PATTERN_BYTES);
    if (!painter->room)
        return false;
    painter->pattern = painter->room + PAINTER_ROOM;
    uint32_t random = 1;
    for (uint32_t i = 0; i < PATTERN_BYTES; i++) {
        random = random * 1664525 + 1013904223;
        painter->pattern[i] = (uint8_t)(LOWEST_PAINT + (random >> 16) % PAINT_COLOURS);
    }
    return true;
}

static void rest(Painter *painter) {
    if (painter->is_busy)
        slack_end_use();
    painter->is_busy = false;
}

static bool wait_until_idle(Painter *painter, int patience_ms) {
    int64_t deadline = painter_clock_us() + INT64_C(1000) * patience_ms;
    while (painter->is_busy) {
        CUresult result = DRIVER_ASK(cuStreamQuery, painter->stream);
        if (result != CUDA_ERROR_NOT_READY) {
            painter->is_broken |= result != CUDA_SUCCESS;
            rest(painter);
        } else if (painter_clock_us() >= deadline) {
            return false;
        } else {
            sched_yield();
        }
    }
    return !painter->is_broken;
}

bool painter_begin(Painter *painter, int patience_ms) {
    if (painter->is_broken)
        return false;
    painter->scope = driver_enter(painter->context->handle);
    painter->is_broken = !painter->pattern && !equip(painter);
    if (!wait_until_idle(painter, patience_ms)) {
        driver_leave(painter->scope);
        return false;
    }
    slack_begin_use();
    painter->is_busy = true;
    painter->room_used = 0;
    return true;
}

bool painter_end(Painter *painter, int patience_ms) {
    bool arrived = wait_until_idle(painter, patience_ms);
    driver_leave(painter->scope);
    if (!arrived)
        driver_log("copies of redzones have not arrived in %d ms", patience_ms);
    return arrived;
}

void painter_poll(Painter *painter) {
    if (!painter->is_busy)
        return;
    DriverScope scope = driver_enter(painter->context->handle);
    wait_until_idle(painter, 0);
    driver_leave(scope);
}

void painter_abandon(Painter *painter) {
    rest(painter);
}

static uint64_t zone_of(const Canvas *canvas, Side side) {
    const Object *object = &canvas->object;
    return side == BEFORE ? object->base - canvas->sizes[BEFORE] : object->base + object->size;
}

static const uint8_t *paint_of(const Painter *painter, const Canvas *canvas, Side side) {
    return painter->pattern + (SIDE_COUNT * canvas->object.serial + side) % PATTERN_STARTS;
}

static bool copy(const Painter *painter, const Canvas *canvas, Side side, uint64_t to,
                 uint64_t from) {
    return !canvas->sizes[side] ||
           slack_copy(&canvas->object, to, from, canvas->sizes[side], painter->stream);
}

bool painter_paint(Painter *painter, const Canvas *canvas) {
    for (Side side = BEFORE; side < SIDE_COUNT; side++)
        if (!copy(painter, canvas, side, zone_of(canvas, side),
                  (uintptr_t)paint_of(painter, canvas, side)))
            return false;
    return true;
}

bool painter_has_room(const Painter *painter, const Canvas *canvas) {
    return painter->room_used + canvas->sizes[BEFORE] + canvas->sizes[AFTER] <= PAINTER_ROOM;
}

const uint8_t *painter_read(Painter *painter, const Canvas *canvas) {
    const uint8_t *place = painter->room + painter->room_used;
    for (Side side = BEFORE; side < SIDE_COUNT; side++) {
        if (!copy(painter, canvas, side, (uintptr_t)painter->room + painter->room_used,
                  zone_of(canvas, side)))
            return NULL;
        painter->room_used += canvas->sizes[side];
    }
    return place;
}

static Smear measure_smear(const uint8_t *read, const uint8_t *paint, uint32_t size, Side side) {
    Smear smear = {0};
    for (uint32_t distance = 0; distance < size; distance++) {
        uint32_t at = side == AFTER ? distance : size - 1 - distance;
        if (read[at] == paint[at])
            continue;
        if (smear.count++ == 0)
            smear.distance = distance;
        smear.length += distance == smear.distance + smear.length;
    }
    return smear;
}

bool painter_compare(const Painter *painter, const Canvas *canvas, const uint8_t *read,
                     Smear smears[SIDE_COUNT]) {
    for (Side side = BEFORE; side < SIDE_COUNT; read += canvas->sizes[side++]) {
        const uint8_t *paint = paint_of(painter, canvas, side);
        smears[side] = memcmp(read, paint, canvas->sizes[side]) != 0
                           ? measure_smear(read, paint, canvas->sizes[side], side)
                           : (Smear){0};
    }
    return smears[BEFORE].count || smears[AFTER].count;
}
