/* Polynomials, and the table that makes equal terms one. */
#include "check/terms/terms.h"

enum { MAX_ADDENDS = 96, MAX_DEGREE = 8 };

static Wide clip(Wide a) {
    return wide_max(-TERM_ENDLESS, wide_min(a, TERM_ENDLESS));
}

Wide wide_times(Wide a, Wide b) {
    Wide result;
    if (__builtin_mul_overflow(a, b, &result))
        return (a < 0) != (b < 0) ? -TERM_ENDLESS : TERM_ENDLESS;
    return clip(result);
}

static void inherit(Term *term, const Term *input) {
    term->traits |= input->traits;
    term->newest = input->newest > term->newest ? input->newest : term->newest;
}

static Term *create(Terms *terms, Term wanted) {
    Term *term = arena_copy(terms->arena, &wanted, 1, sizeof wanted);
    term->id = term->last_made = ++terms->count;
    for (int i = 0; i < 3 && term->inputs[i]; i++)
        inherit(term, term->inputs[i]);
    for (uint32_t i = 0; i < term->count; i++)
        inherit(term, term->addends[i].factor);
    if (term->op == TERM_SUM) {
        term->addends = arena_copy(terms->arena, term->addends, term->count, sizeof(Addend));
    } else if (!term_is_condition(term)) {
        term->addends = arena_copy(terms->arena, &(Addend){1, term}, 1, sizeof(Addend));
        term->count = 1;
    }
    return term;
}

Term *term_intern(Terms *terms, Term wanted) {
    Wide key[2 + 2 * 2 * MAX_ADDENDS];
    size_t length = 0;
    key[length] = wanted.op;
    for (int i = 0; i < 3 && wanted.inputs[i]; i++)
        key[length] |= (Wide)wanted.inputs[i]->id << 31 * (i + 1);
    key[++length] = wanted.op == TERM_SUM ? wanted.constant : wanted.number;
    for (uint32_t i = 0; i < wanted.count; i++) {
        key[++length] = wanted.addends[i].times;
        key[++length] = wanted.addends[i].factor->id;
    }
    void **slot = map_slot(terms->arena, &terms->known, key, (length + 1) * sizeof(Wide));
    Term *term = *slot;
    if (!term)
        return *slot = create(terms, wanted);
    term->last_made = terms->count;
    /* The ranges of its inputs may have shrunk since. */
    term->low = wide_max(term->low, wanted.low);
    term->high = wide_min(term->high, wanted.high);
    return term;
}

Term *term_symbol(Terms *terms, const char *about, uint32_t traits, Wide low, Wide high) {
    Term *symbol = create(
        terms, (Term){TERM_SYMBOL, .traits = traits, .low = low, .high = high, .about = about});
    symbol->newest = traits & TERM_VARIES ? symbol->id : 0;
    return symbol;
}

static Term *too_large(Terms *terms, uint32_t traits) {
    return term_symbol(terms, "a very large expression",
                       (traits & TERM_DOUBTS) | TERM_DEVICE_GUESS | TERM_VARIES, -TERM_ENDLESS,
                       TERM_ENDLESS);
}

/* The addends are in order of id. */
static Term *term_sum(Terms *terms, Wide constant, const Addend *addends, uint32_t count) {
    if (count == 1 && !constant && addends->times == 1)
        return addends->factor;
    Wide low = constant, high = constant;
    bool has_low = true, has_high = true;
    bool fits = count <= MAX_ADDENDS && wide_abs(constant) < TERM_ENDLESS;
    uint32_t traits = 0;
    for (uint32_t i = 0; i < count; i++) {
        Wide a = wide_times(addends[i].times, addends[i].factor->low);
        Wide b = wide_times(addends[i].times, addends[i].factor->high);
        has_low &= wide_min(a, b) > -TERM_ENDLESS;
        has_high &= wide_max(a, b) < TERM_ENDLESS;
        low += wide_min(a, b);
        high += wide_max(a, b);
        fits &= wide_abs(addends[i].times) < TERM_ENDLESS;
        traits |= addends[i].factor->traits;
    }
    if (!fits)
        return too_large(terms, traits);
    return term_intern(terms, (Term){TERM_SUM, .constant = constant, .addends = addends,
                                     .count = count, .low = has_low ? clip(low) : -TERM_ENDLESS,
                                     .high = has_high ? clip(high) : TERM_ENDLESS});
}

Term *term_constant(Terms *terms, Wide value) {
    return term_sum(terms, value, NULL, 0);
}

Term *term_add_times(Terms *terms, Term *a, Wide times, Term *b) {
    Addend addends[2 * MAX_ADDENDS];
    uint32_t count = 0;
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count;) {
        uint32_t left = i < a->count ? a->addends[i].factor->id : UINT32_MAX;
        uint32_t right = j < b->count ? b->addends[j].factor->id : UINT32_MAX;
        Addend next = {0, left <= right ? a->addends[i].factor : b->addends[j].factor};
        Wide added = right <= left ? wide_times(times, b->addends[j++].times) : 0;
        if (wide_abs(added) == TERM_ENDLESS)
            return too_large(terms, a->traits | b->traits);
        next.times = added + (left <= right ? a->addends[i++].times : 0);
        if (next.times)
            addends[count++] = next;
    }
    Wide added = wide_times(times, b->constant);
    if (wide_abs(added) == TERM_ENDLESS)
        return too_large(terms, a->traits | b->traits);
    return term_sum(terms, a->constant + added, addends, count);
}

Term *term_add(Terms *terms, Term *a, Term *b) {
    return term_add_times(terms, a, 1, b);
}

Term *term_subtract(Terms *terms, Term *a, Term *b) {
    return term_add_times(terms, a, -1, b);
}

Term *term_plus(Terms *terms, Term *a, Wide constant) {
    return constant ? term_sum(terms, a->constant + constant, a->addends, a->count) : a;
}

Term *term_scale(Terms *terms, Term *a, Wide times) {
    return times == 1 ? a : term_add_times(terms, term_constant(terms, 0), times, a);
}

static uint32_t list_factors(Term *product, Term **factors) {
    uint32_t count = 0;
    for (; product->op == TERM_PRODUCT; product = product->inputs[1])
        factors[count++] = product->inputs[0];
    factors[count] = product;
    return count + 1;
}

static Term *pair(Terms *terms, Term *a, Term *b) {
    const Wide ends[] = {wide_times(a->low, b->low), wide_times(a->low, b->high),
                         wide_times(a->high, b->low), wide_times(a->high, b->high)};
    Wide low = wide_min(wide_min(ends[0], ends[1]), wide_min(ends[2], ends[3]));
    Wide high = wide_max(wide_max(ends[0], ends[1]), wide_max(ends[2], ends[3]));
    return term_intern(terms, (Term){TERM_PRODUCT, .inputs = {a, b},
                                     .low = a == b ? wide_max(low, 0) : low, .high = high});
}

static Term *monomial(Terms *terms, Term *a, Term *b) {
    Term *left[MAX_DEGREE], *right[MAX_DEGREE], *result = NULL;
    uint32_t i = list_factors(a, left), j = list_factors(b, right);
    if (i + j > MAX_DEGREE)
        return too_large(terms, a->traits | b->traits);
    while (i || j) {
        Term *next = !j || (i && left[i - 1]->id > right[j - 1]->id) ? left[--i] : right[--j];
        result = result ? pair(terms, next, result) : next;
    }
    return result;
}

Term *term_multiply(Terms *terms, Term *a, Term *b) {
    if (term_is_constant(a) || term_is_constant(b))
        return a->count ? term_scale(terms, a, b->constant) : term_scale(terms, b, a->constant);
    a = term_without(terms, a, TERM_TAG);
    b = term_without(terms, b, TERM_TAG);
    if (a->count * b->count > MAX_ADDENDS)
        return too_large(terms, a->traits | b->traits);
    Term *result = term_scale(terms, b, a->constant);
    result = term_add_times(terms, result, b->constant, term_plus(terms, a, -a->constant));
    for (uint32_t i = 0; i < a->count; i++)
        for (uint32_t j = 0; j < b->count; j++)
            result =
                term_add_times(terms, result, wide_times(a->addends[i].times, b->addends[j].times),
                               monomial(terms, a->addends[i].factor, b->addends[j].factor));
    return result;
}

Term *term_without(Terms *terms, Term *a, uint32_t traits) {
    if (!(a->traits & traits))
        return a;
    Addend kept[MAX_ADDENDS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < a->count; i++)
        if (a->addends[i].factor->op != TERM_SYMBOL || !(a->addends[i].factor->traits & traits))
            kept[count++] = a->addends[i];
    return term_sum(terms, a->constant, kept, count);
}

Term *term_within(Terms *terms, Term *a, Wide low, Wide high) {
    if (a->low >= low && a->high <= high)
        return a;
    return term_intern(terms, (Term){TERM_ALIAS, .inputs = {a}, .low = wide_max(low, a->low),
                                     .high = wide_min(high, a->high)});
}

Wide term_times_of(const Term *sum, const Term *factor) {
    for (uint32_t i = 0; i < sum->count; i++)
        if (sum->addends[i].factor == factor)
            return sum->addends[i].times;
    return 0;
}
