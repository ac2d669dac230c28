#include "launch/unchecked/redzones.h"

#include "memory/slack.h"
#include "report/report.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BATCH = 32,
    MOST_OTHERS = 256, /* other buffers are painted only while fewer than so many have redzones */
    PATIENCE_MS = 50,
    LAST_PATIENCE_MS = 1000,
};

/* The time that may be spent at once, and the part of all time that may be in the long run. */
typedef struct Allowance {
    int64_t burst_us, one_in;
} Allowance;

static const Allowance PAINTING = {250000, 10}, SWEEPING = {10000, 100}, CHECKING = {20000, 500};

struct Watch {
    Watch *previous, *next;
    Canvas canvas;
    Tick clean; /* when it was last painted or found unchanged */
    bool needs_paint;
};

/* The damage that best explains all that one check has found. */
typedef struct Damage {
    uint32_t buffers, score;
    Canvas canvas;
    Tick since;
    Side side;
    Smear smear;
} Damage;

static bool can_afford(Budget *budget, Allowance allowance, int64_t now_us) {
    int64_t earned = (now_us - budget->counted_at) / allowance.one_in;
    budget->counted_at += earned * allowance.one_in;
    budget->spent_us = budget->spent_us > earned ? budget->spent_us - earned : 0;
    return budget->spent_us < allowance.burst_us;
}

static void charge(Budget *budget, int64_t since_us) {
    budget->spent_us += painter_clock_us() - since_us;
}

static void unlink_watch(Redzones *redzones, const Watch *watch) {
    *(watch->previous ? &watch->previous->next : &redzones->first) = watch->next;
    *(watch->next ? &watch->next->previous : &redzones->last) = watch->previous;
}

static void link_watch(Redzones *redzones, Watch *watch, Watch *previous, Watch *next) {
    watch->previous = previous;
    watch->next = next;
    *(previous ? &previous->next : &redzones->first) = watch;
    *(next ? &next->previous : &redzones->last) = watch;
}

static void move_to_front(Redzones *redzones, Watch *watch) {
    unlink_watch(redzones, watch);
    link_watch(redzones, watch, NULL, redzones->first);
}

static void move_to_back(Redzones *redzones, Watch *watch) {
    unlink_watch(redzones, watch);
    link_watch(redzones, watch, redzones->last, NULL);
}

static void drop(Redzones *redzones, Watch *watch) {
    index_remove(&redzones->by_base, watch->canvas.object.base, watch);
    unlink_watch(redzones, watch);
    free(watch);
}

/* Drops a watch that an earlier object at this address has left. */
static Watch *find(Redzones *redzones, uint64_t base, uint64_t serial) {
    Watch *watch = index_get(&redzones->by_base, base);
    if (!watch || watch->canvas.object.serial == serial)
        return watch;
    drop(redzones, watch);
    return NULL;
}

/* The painter has begun. */
static Watch *add(Redzones *redzones, const Canvas *canvas, Tick now) {
    Watch *watch = malloc(sizeof *watch);
    if (!watch || !painter_paint(&redzones->painter, canvas) ||
        !index_put(&redzones->by_base, canvas->object.base, watch)) {
        free(watch);
        return NULL;
    }
    *watch = (Watch){.canvas = *canvas, .clean = now};
    link_watch(redzones, watch, redzones->last, NULL);
    return watch;
}

bool redzones_paint_given(Redzones *redzones, const UncheckedLaunch *launch, Tick now) {
    Canvas fresh[UNCHECKED_MAX_BUFFERS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < launch->buffer_count; i++) {
        const UncheckedBuffer *buffer = &launch->buffers[i];
        Object object;
        Watch *watch = find(redzones, buffer->base, buffer->serial);
        if (watch)
            move_to_front(redzones, watch);
        else if (objects_find(buffer->base, &object) && object.serial == buffer->serial)
            count += painter_measure(&redzones->painter, &object, &fresh[count]);
    }
    if (count == 0)
        return true;
    int64_t start = painter_clock_us();
    if (!can_afford(&redzones->painting, PAINTING, start) || !painter_begin(&redzones->painter, 0))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        Watch *watch = add(redzones, &fresh[i], now);
        if (watch)
            move_to_front(redzones, watch);
    }
    /* Paint that arrives after the kernel can only hide a write. */
    bool arrived = painter_end(&redzones->painter, PATIENCE_MS);
    charge(&redzones->painting, start);
    return arrived;
}

typedef struct Sweep {
    Redzones *redzones;
    Tick now;
} Sweep;

static void paint_other(const Object *object, void *data) {
    Sweep *sweep = data;
    Redzones *redzones = sweep->redzones;
    Canvas canvas;
    if (object->kind == OBJECT_PLACED && redzones->by_base.count < MOST_OTHERS &&
        !find(redzones, object->base, object->serial) &&
        painter_measure(&redzones->painter, object, &canvas))
        add(redzones, &canvas, sweep->now);
}

void redzones_paint_others(Redzones *redzones, Tick now) {
    uint64_t generation = slack_generation();
    if (generation == redzones->swept || redzones->by_base.count >= MOST_OTHERS)
        return;
    int64_t start = painter_clock_us();
    if (!can_afford(&redzones->sweeping, SWEEPING, start) || !painter_begin(&redzones->painter, 0))
        return;
    redzones->swept = generation;
    objects_each_live(paint_other, &(Sweep){redzones, now});
    painter_end(&redzones->painter, PATIENCE_MS);
    charge(&redzones->sweeping, start);
}

/* A long overflow runs over other buffers' redzones too. It most likely began right at the end of a
 * buffer that a kernel was given, and left that buffer's other side alone. */
static void weigh(const Redzones *redzones, const Watch *watch, const Smear smears[SIDE_COUNT],
                  Damage *damage) {
    Side side = smears[AFTER].count ? AFTER : BEFORE;
    bool given = suspects_were_given(redzones->suspects, watch->canvas.object.serial, watch->clean);
    bool one_sided = !smears[BEFORE].count || !smears[AFTER].count;
    uint32_t score =
        8u * given + 4u * one_sided + 2u * (smears[side].distance == 0) + (side == AFTER);
    if (damage->buffers++ == 0 || score > damage->score)
        *damage = (Damage){damage->buffers, score, watch->canvas, watch->clean, side, smears[side]};
}

static bool is_due(const Redzones *redzones, const Watch *watch) {
    return redzones->suspects->running_count > 0 || redzones->suspects->changed > watch->clean;
}

/* Checks the due ones among at most `most` watches from the front, and moves those to the back.
 * Returns how many it has dealt with. */
static size_t check_batch(Redzones *redzones, size_t most, int patience_ms, Tick now,
                          Damage *damage) {
    Painter *painter = &redzones->painter;
    struct {
        Watch *watch;
        const uint8_t *bytes;
    } reads[BATCH];
    size_t taken = 0, count = 0;
    if (!painter_begin(painter, patience_ms == PATIENCE_MS ? 0 : patience_ms))
        return 0;
    for (; taken < most && taken < BATCH; taken++) {
        Watch *watch = redzones->first;
        if (!watch || !painter_has_room(painter, &watch->canvas))
            break;
        move_to_back(redzones, watch);
        if (watch->clean == now || !is_due(redzones, watch))
            continue;
        reads[count].watch = watch;
        reads[count].bytes = painter_read(painter, &watch->canvas);
        if (reads[count].bytes)
            count++;
        else
            drop(redzones, watch);
    }
    if (!painter_end(painter, patience_ms))
        return 0;
    for (size_t i = 0; i < count; i++) {
        Watch *watch = reads[i].watch;
        Smear smears[SIDE_COUNT];
        watch->needs_paint = painter_compare(painter, &watch->canvas, reads[i].bytes, smears);
        if (watch->needs_paint)
            weigh(redzones, watch, smears, damage);
        watch->clean = now;
    }
    return taken;
}

static void check_every(Redzones *redzones, Tick now, Damage *damage) {
    for (size_t left = redzones->by_base.count, taken = 1; left > 0 && taken > 0; left -= taken)
        taken = check_batch(redzones, left, LAST_PATIENCE_MS, now, damage);
}

/* Damage that stayed would be reported again, against other kernels. */
static void repair(Redzones *redzones) {
    bool began = painter_begin(&redzones->painter, 0);
    for (Watch *watch = redzones->first, *next; watch; watch = next) {
        next = watch->next;
        if (watch->needs_paint && !(began && painter_paint(&redzones->painter, &watch->canvas)))
            drop(redzones, watch);
        else
            watch->needs_paint = false;
    }
    if (began)
        painter_end(&redzones->painter, PATIENCE_MS);
}

static void report(const Redzones *redzones, const Damage *damage) {
    const Object *object = &damage->canvas.object;
    Smear smear = damage->smear;
    char note[256], others[64] = "";
    if (damage->buffers > 1)
        snprintf(others, sizeof others, ", and bytes near %u other buffer%s", damage->buffers - 1,
                 damage->buffers > 2 ? "s" : "");
    snprintf(note, sizeof note, "found afterwards: %u of the %u watched bytes %s it had changed%s",
             smear.count, damage->canvas.sizes[damage->side],
             damage->side == AFTER ? "after" : "before", others);
    ReportError error = {.kind = REPORT_OUT_OF_BOUNDS,
                         .access = REPORT_WRITE,
                         .address = damage->side == AFTER
                                        ? object->base + object->size + smear.distance
                                        : object->base - smear.distance - smear.length,
                         .size = smear.length,
                         .note = note};
    suspects_report_write(redzones->suspects, error, object, damage->since);
}

static void conclude(Redzones *redzones, Tick now, Damage *damage) {
    if (damage->buffers == 0)
        return;
    check_every(redzones, now, damage);
    report(redzones, damage);
    repair(redzones);
}

static void check_front(Redzones *redzones, size_t most, Tick now) {
    Damage damage = {0};
    check_batch(redzones, most, PATIENCE_MS, now, &damage);
    conclude(redzones, now, &damage);
}

void redzones_check_some(Redzones *redzones, bool must, Tick now) {
    if (!redzones->first || redzones->suspects->changed < redzones->first->clean)
        return;
    int64_t start = painter_clock_us();
    if (!must && !can_afford(&redzones->checking, CHECKING, start))
        return;
    check_front(redzones, redzones->by_base.count, now);
    charge(&redzones->checking, start);
}

void redzones_check_all(Redzones *redzones, Tick now) {
    Damage damage = {0};
    check_every(redzones, now, &damage);
    conclude(redzones, now, &damage);
}

bool redzones_are_due(const Redzones *redzones, uint64_t base) {
    const Watch *watch = index_get(&redzones->by_base, base);
    return watch && is_due(redzones, watch);
}

/* There is one such check for each painting, so that budget pays for it. */
void redzones_check_and_drop(Redzones *redzones, uint64_t base, Tick now) {
    Watch *watch = index_get(&redzones->by_base, base);
    if (watch && is_due(redzones, watch)) {
        int64_t start = painter_clock_us();
        move_to_front(redzones, watch);
        check_front(redzones, 1, now);
        charge(&redzones->painting, start);
        watch = index_get(&redzones->by_base, base);
    }
    if (watch)
        drop(redzones, watch);
}

void redzones_free(Redzones *redzones) {
    painter_abandon(&redzones->painter);
    while (redzones->first)
        drop(redzones, redzones->first);
    free(redzones->by_base.entries);
}
