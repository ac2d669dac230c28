#include "check/host/algebra/guard.h"
#include "check/host/algebra/symbol.h"
#include "check/host/state/contents.h"

enum { OBJECT_SPACING = 40 }; /* in bits */

void store_start(Store *store, Algebra *algebra) {
    *store = (Store){.algebra = algebra, .arena = algebra->arena};
    Object *none = store_add(store, OBJECT_NONE, NULL, NULL);
    none->unknown = "a pointer made from an integer";
    none->is_constant = true;
}

Object *store_add(Store *store, ObjectKind kind, Expr size, Contents *initial) {
    Object *object = ARENA_NEW(store->arena, Object);
    *object = (Object){.id = store->objects.count, .kind = kind, .size = size};
    object->initial = initial ? initial : contents_of(store, fill_unset(store));
    VEC_PUSH(store->arena, store->objects, object);
    return object;
}

Expr store_answer(Store *store, const void *const key[3], CheckSymbolKind kind, uint32_t width,
                  const char *origin) {
    const void *whole[] = {key[0], key[1], key[2], (void *)(uintptr_t)width};
    void **slot = map_slot(store->arena, &store->answers, (const void *)whole, sizeof whole);
    if (!*slot)
        *slot = symbol_new(store->algebra, kind, width, origin);
    return *slot;
}

Value value_number(Expr bits) {
    return (Value){.bits = bits};
}

Value value_pointer(Store *store, const Object *object) {
    return (Value){.bits = expr_number(store->algebra, 64, 0),
                   .which = expr_number(store->algebra, 32, object->id)};
}

Value value_unknown_pointer(Store *store, CheckSymbolKind contents, const char *reason) {
    Object *object = store_add(store, OBJECT_UNKNOWN, NULL,
                               contents_of(store, fill_unknown(store, contents, reason)));
    object->unknown = reason;
    return value_pointer(store, object);
}

Value value_new_text(Store *store, const char *origin) {
    Contents *characters = contents_of(store, fill_unknown(store, CHECK_INPUT, origin));
    return value_pointer(store, store_add(store, OBJECT_OPAQUE, NULL, characters));
}

Value value_moved(Store *store, Value pointer, uint64_t bytes) {
    pointer.bits =
        expr_add(store->algebra, pointer.bits, expr_like(store->algebra, pointer.bits, bytes));
    return pointer;
}

bool value_same(Value x, Value y) {
    return x.bits == y.bits && x.which == y.which && x.members == y.members;
}

/* The C++ library writes `n > 0 ? p + n : p`, which is just `p + n`. */
static Expr choose_offset(Algebra *a, Expr condition, Expr x, Expr y) {
    const ExprNote *test = expr_note(a, condition);
    if (test->op == Z3_OP_NOT)
        return choose_offset(a, test->args[0], y, x);
    bool is_positive = test->op == Z3_OP_ULT && expr_is(a, test->args[0], 0);
    bool is_zero = test->op == Z3_OP_EQ && expr_is(a, test->args[1], 0);
    if (x != y && (is_positive || is_zero)) {
        Expr count = test->args[is_positive], general = is_positive ? x : y;
        Substitution at_zero = {0};
        /* For `n - 1`, it is n that the offset mentions. */
        const ExprNote *sum = expr_note(a, count);
        if (sum->op == Z3_OP_BADD && expr_is_number(a, sum->args[1], NULL))
            substitution_set(a, &at_zero, sum->args[0],
                             expr_sub(a, expr_like(a, count, 0), sum->args[1]));
        substitution_set(a, &at_zero, count, expr_like(a, count, 0));
        if (substitution_apply(a, &at_zero, general) ==
            substitution_apply(a, &at_zero, is_positive ? y : x))
            return general;
    }
    return expr_ite(a, condition, x, y);
}

Value value_choose(Store *store, Expr condition, Value x, Value y) {
    Algebra *a = store->algebra;
    if (x.members && y.members && x.members != y.members) {
        Value *members = ARENA_ARRAY(store->arena, Value, x.high);
        for (uint32_t i = 0; i < x.high; i++)
            members[i] = value_choose(store, condition, x.members[i], y.members[i]);
        return (Value){.members = members, .high = x.high};
    }
    if (condition == a->yes || !x.bits || !y.bits)
        return x;
    if (condition == a->no || symbol_is_unset(a, x.bits))
        return y;
    if (symbol_is_unset(a, y.bits))
        return x;
    Value result = {
        .bits = (x.which || y.which ? choose_offset : expr_ite)(a, condition, x.bits, y.bits),
        .part = x.part == y.part ? x.part : NULL};
    if (x.low == y.low && x.high == y.high) {
        result.low = x.low;
        result.high = x.high;
    }
    if (x.which || y.which) {
        Expr none = expr_number(a, 32, 0);
        result.which = expr_ite(a, condition, x.which ? x.which : none, y.which ? y.which : none);
    }
    return result;
}

static bool collect(Store *store, Expr which, Referents *found) {
    Algebra *a = store->algebra;
    ExprNote *note = expr_note(a, which);
    if (note->visit == a->visit)
        return true;
    note->visit = a->visit;
    if (!note->is_number)
        return collect(store, note->args[1], found) && collect(store, note->args[2], found);
    if (found->count == MOST_REFERENTS)
        return false;
    found->items[found->count++].object = store->objects.items[note->number];
    return true;
}

Referents value_referents(Store *store, Guard path, Value pointer) {
    Algebra *a = store->algebra;
    Referents all = {.count = 1, .items = {{store->objects.items[0], a->yes}}};
    if (!pointer.which)
        return all;
    all.count = 0;
    a->visit++;
    if (!collect(store, pointer.which, &all))
        return value_referents(
            store, path,
            value_unknown_pointer(store, CHECK_APPROXIMATE, "a pointer with too many targets"));
    uint32_t kept = 0;
    for (uint32_t i = 0; all.count > 1 && i < all.count; i++) {
        Referent *referent = &all.items[i];
        referent->when = expr_equal(a, pointer.which, expr_number(a, 32, referent->object->id));
        if (guard_allows(a, path, referent->when))
            all.items[kept++] = *referent;
    }
    all.count = kept ? kept : 1;
    if (all.count == 1)
        all.items[0].when = a->yes;
    return all;
}

Object *value_only_object(Store *store, Guard path, Value pointer) {
    Referents all = value_referents(store, path, pointer);
    return all.count == 1 ? all.items[0].object : NULL;
}

Expr value_address(Store *store, Value value) {
    Algebra *a = store->algebra;
    if (!value.which)
        return value.bits;
    Expr base = expr_mul(a, expr_resize(a, value.which, 64, false),
                         expr_number(a, 64, UINT64_C(1) << OBJECT_SPACING));
    return expr_add(a, value.bits, base);
}
