#include "check/host/events/journal.h"

#include "check/host/algebra/guard.h"
#include "check/host/algebra/symbol.h"

#include <stdlib.h>
#include <string.h>

#define MOST_BYTES (UINT64_C(1) << 38) /* more than any device has */
enum { MOST_FILL_BYTES = 4096, MOST_SIZES = 64 };

static void sign(Event *event, uint64_t number) {
    event->signature = (event->signature ^ number) * UINT64_C(0x9e3779b97f4a7c15);
    event->signature ^= event->signature >> 29;
}

Event journal_begin(Journal *journal, const State *state, CheckStack stack) {
    Event event = {.time = ++journal->store->algebra->clock, .path = state->path, .signature = 1};
    sign(&event, state->path);
    VEC_EACH (place, stack)
        sign(&event, (uint64_t)place->line << 32 | place->column);
    return event;
}

void journal_use(Journal *journal, Event *event, Expr term) {
    VEC_PUSH(journal->store->arena, event->used, term);
    sign(event, (uintptr_t)term);
}

static CheckAllocation *allocation_of(Store *store, Object *object) {
    bool is_hosts = object->kind == OBJECT_LOCAL || object->kind == OBJECT_HEAP ||
                    object->kind == OBJECT_GLOBAL;
    if (!object->allocation && is_hosts && object->size) {
        object->allocation = ARENA_NEW(store->arena, CheckAllocation);
        *object->allocation = (CheckAllocation){.memory = CHECK_PAGEABLE, .size = object->size};
    }
    return object->allocation;
}

CheckTarget journal_target(Journal *journal, Event *event, const State *state, Referent referent,
                           Expr offset) {
    Store *store = journal->store;
    Algebra *a = store->algebra;
    Object *object = referent.object;
    CheckTarget target = {
        .when = referent.when, .allocation = allocation_of(store, object), .offset = offset};
    journal_use(journal, event, referent.when);
    journal_use(journal, event, offset);
    if (!target.allocation) {
        bool is_null =
            object->kind == OBJECT_NONE && (referent.when != a->yes || expr_is(a, offset, 0));
        if (!is_null)
            target.unknown = object->unknown ? object->unknown : "a pointer to no allocation";
        return target;
    }
    journal_use(journal, event, object->size);
    sign(event, (uintptr_t)object->source);
    for (uint32_t i = 0; i < object->frees.count; i++) {
        Expr status = state_status(store, state, object);
        Expr when = expr_equal(a, status, expr_like(a, status, i + 1));
        if (!guard_allows(a, state->path, expr_and(a, when, referent.when)))
            continue;
        VEC_PUSH(store->arena, target.frees, (CheckFree){when, object->frees.items[i]});
        journal_use(journal, event, when);
    }
    return target;
}

static void add_targets(Journal *journal, Event *event, const State *state, Value pointer,
                        const void *site, CheckField *field) {
    Store *store = journal->store;
    Referents all = value_referents(store, state->path, pointer);
    for (uint32_t i = 0; i < all.count; i++)
        VEC_PUSH(store->arena, field->targets,
                 journal_target(journal, event, state, all.items[i], pointer.bits));
    for (uint32_t i = 0; i < all.count; i++) {
        Object *object = all.items[i].object;
        if (object->kind != OBJECT_CUDA)
            continue;
        VEC_PUSH(store->arena, event->pointers,
                 (Handed){&field->targets.items[i], object, pointer.part, site});
        parts_note_offset(journal, site, object, pointer.bits);
    }
}

CheckFields journal_fields(Journal *journal, Event *event, const State *state, const Object *object,
                           int64_t offset, int64_t size, const void *site) {
    Store *store = journal->store;
    const Contents *contents = state_contents(state, object);
    CheckFields fields = {0};
    for (int64_t at = offset, end = offset + size, stop; at < end; at = stop) {
        const Cell *cell = contents_find(contents, at);
        stop = cell->end < end ? cell->end : end;
        if (cell->fill && (cell->fill->kind == FILL_UNSET || stop - at > MOST_FILL_BYTES))
            continue;
        if (cell->fill && stop > at / 4 * 4 + 4)
            stop = at / 4 * 4 + 4;
        if (stop > at + 8)
            stop = at + 8;
        CheckField field = {.offset = (uint32_t)(at - offset), .size = (uint32_t)(stop - at)};
        Value value = contents_read(store, contents, at, field.size, false);
        if (value.which) {
            add_targets(journal, event, state, value, (const char *)site + field.offset, &field);
        } else {
            field.value = value.bits;
            journal_use(journal, event, value.bits);
        }
        VEC_PUSH(store->arena, fields, field);
    }
    return fields;
}

void journal_add(Journal *journal, Event *event) {
    Arena *arena = journal->store->arena;
    if (event->launch)
        for (const char *c = event->launch->kernel; *c; c++)
            sign(event, (uint64_t)*c);
    VEC_EACH (old, journal->events)
        if (old->signature == event->signature)
            return;
    CheckConditions *conditions =
        event->launch ? &event->launch->conditions : &event->hazard->conditions;
    assume_apply(&journal->assumptions, &conditions->path);
    VEC_EACH (size, journal->sizes)
        VEC_PUSH(arena, event->used, *size);
    VEC_PUSH(arena, journal->events, *event);
}

void journal_allocation(Journal *journal, Guard path, Expr size) {
    Algebra *a = journal->store->algebra;
    fact_add(a, size, FACT_NO_WRAP, path,
             expr_at_most(a, false, size, expr_like(a, size, MOST_BYTES)), a->clock);
    if (expr_note(a, size)->kinds != KIND_BIT(CHECK_INPUT) || journal->sizes.count == MOST_SIZES)
        return;
    VEC_EACH (old, journal->sizes)
        if (*old == size)
            return;
    VEC_PUSH(a->arena, journal->sizes, size);
}

void journal_gap(Journal *journal, CheckPlace place, const char *reason) {
    check_add_gap(journal->store->arena, &journal->model->gaps, place, reason);
}

static int by_age(const void *x, const void *y) {
    uint32_t first = (*(Symbol *const *)x)->serial, second = (*(Symbol *const *)y)->serial;
    return (first > second) - (first < second);
}

void journal_finish(Journal *journal) {
    Algebra *a = journal->store->algebra;
    CheckModel *model = journal->model;
    Symbols symbols = {0};
    parts_assign(journal);
    VEC_EACH (event, journal->events) {
        CheckConditions *conditions =
            event->launch ? &event->launch->conditions : &event->hazard->conditions;
        facts_gather(a, event->path, event->time, event->used, conditions, &symbols);
        if (event->launch)
            VEC_PUSH(a->arena, model->launches, *event->launch);
        else
            VEC_PUSH(a->arena, model->hazards, *event->hazard);
    }
    if (symbols.count)
        qsort((void *)symbols.items, symbols.count, sizeof(Symbol *), by_age);
    VEC_EACH (item, symbols) {
        CheckSymbol *about = &(*item)->about;
        /* As after `n = 1024 * atoi(argv[1])`, where no variable holds the input. */
        if (about->kind == CHECK_INPUT && !about->name && about->argument && !(*item)->is_hidden) {
            about->name = about->origin;
            about->shown = about->term;
        }
        VEC_PUSH(a->arena, model->symbols, about);
    }
}
