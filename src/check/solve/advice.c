/* What would mend a finding, in the source's own names. */
#include "check/solve/study.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_SPELLED = 4 /* names */, MAX_GUARD = 48 /* characters */, MAX_DIVISORS = 3 };

/* How many times all of a variable's addends are in a sum, or 0. */
static Wide times_within(const Term *sum, const Term *variable) {
    if (term_is_condition(variable) || !variable->count)
        return 0;
    Wide times = term_times_of(sum, variable->addends->factor) / variable->addends->times;
    for (uint32_t i = 0; i < variable->count; i++)
        if (term_times_of(sum, variable->addends[i].factor) !=
            wide_times(times, variable->addends[i].times))
            return 0;
    return times;
}

static bool is_better(const Term *sum, const Named *a, const Named *b) {
    if (!b || a->term->count != b->term->count)
        return !b || a->term->count > b->term->count;
    if ((a->term == sum) != (b->term == sum))
        return a->term == sum;
    return wide_abs(times_within(sum, a->term)) < wide_abs(times_within(sum, b->term));
}

static const char *joined(Arena *arena, const char *text, Wide times, const char *name) {
    const char *sign = !*text ? (times < 0 ? "-" : "") : times < 0 ? " - " : " + ";
    if (name && wide_abs(times) == 1)
        return arena_format(arena, "%s%s%s", text, sign, name);
    return arena_format(arena, "%s%s%" PRId64 "%s%s", text, sign, (int64_t)wide_abs(times),
                        name ? " * " : "", name ? name : "");
}

static const char *spell(Study *study, const Named *names, uint32_t count, Term *sum);

static const char *spell_product(Study *study, const Named *names, uint32_t count,
                                 const Term *product) {
    const char *a =
        product->op == TERM_PRODUCT ? spell(study, names, count, product->inputs[0]) : NULL;
    const char *b = a ? spell(study, names, count, product->inputs[1]) : NULL;
    return b && !strpbrk(a, "+-") && !strpbrk(b, "+-")
               ? arena_format(study->terms.arena, "%s * %s", a, b)
               : NULL;
}

/* NULL if the names do not suffice, or the text would be long. */
static const char *spell(Study *study, const Named *names, uint32_t count, Term *sum) {
    Terms *terms = &study->terms;
    const char *text = "";
    for (int used = 0; sum->count; used++) {
        const Named *best = NULL;
        for (uint32_t i = 0; i < count; i++)
            if (times_within(sum, names[i].term) && is_better(sum, &names[i], best))
                best = &names[i];
        Term *piece = best ? best->term : sum->addends->factor;
        const char *name = best ? best->name : spell_product(study, names, count, piece);
        if (!name || used == MAX_SPELLED)
            return NULL;
        Wide times = times_within(sum, piece);
        text = joined(terms->arena, text, times, name);
        sum = term_add_times(terms, sum, -times, piece);
    }
    return sum->constant || !*text ? joined(terms->arena, text, sum->constant, NULL) : text;
}

static const char *in_kernels_names(Study *study, Term *sum) {
    return spell(study, study->trace.names.items, study->trace.names.count, sum);
}

static const char *in_hosts_names(Study *study, Term *sum) {
    VEC(Named) names = {0};
    for (uint32_t i = 0; i < study->import.imported.count; i++) {
        const Term *symbol = study->import.imported.items[i];
        Term *shown = assume_shown(study, symbol);
        if (shown)
            VEC_PUSH(study->terms.arena, names,
                     (Named){((const CheckSymbol *)symbol->owner)->name, shown});
    }
    return spell(study, names.items, names.count, sum);
}

static bool is_whole(Terms *terms, Term *bytes, Term *size) {
    return term_is_zero(terms, term_remainder(terms, bytes, size, false))->op == TERM_TRUE;
}

static bool is_before(const CheckWitness *witness) {
    return witness->offset < (int64_t)witness->object.part_start;
}

/* One guard has to cover all of `a[i] + a[i + 1] + a[i + 2]`. */
static Term *furthest_offset(Study *study, const Access *access, bool is_downwards) {
    Term *furthest = access->offset;
    VEC_EACH (other, study->trace.accesses) {
        if (other->object != access->object || other->pointer != access->pointer ||
            other->where != access->where || other->size != access->size || other->unknown)
            continue;
        const Term *step = term_subtract(&study->terms, other->offset, furthest);
        if (term_is_constant(step) && (step->constant < 0) == is_downwards)
            furthest = other->offset;
    }
    return furthest;
}

static const char *guard(Study *study, const Question *question, const CheckWitness *witness) {
    Terms *terms = &study->terms;
    const Access *access = question->access;
    Term *start = access->pointer ? access->pointer->start : term_constant(terms, 0);
    Term *end = is_before(witness) ? question->part_start : question->part_end;
    if (!end)
        end = is_before(witness) ? term_constant(terms, 0) : question->object_size;
    Term *index = term_subtract(terms, furthest_offset(study, access, is_before(witness)), start),
         *limit = term_subtract(terms, end, start);
    if (!index->count || !is_whole(terms, index, question->size) ||
        !is_whole(terms, limit, question->size))
        return NULL;
    limit = term_quotient(terms, limit, question->size, false);
    const char *left = in_kernels_names(study, term_quotient(terms, index, question->size, false));
    const char *known = in_kernels_names(study, limit),
               *right = known ? known : in_hosts_names(study, limit);
    if (!left || !right || strlen(left) + strlen(right) > MAX_GUARD)
        return NULL;
    return arena_format(study->kept, "%sguard the access with `if (%s %s %s)`",
                        known ? "" : "pass the size to the kernel, and ", left,
                        is_before(witness) ? ">=" : "<", right);
}

static bool rules_out(Study *study, Query *query, Term *condition) {
    query_mention(query, condition);
    query->levels = 0;
    return question_search(study, query, condition) == ANSWER_NO;
}

/* The least value from which on a size is safe, if that is at most `most`; or 0. */
static Wide least_safe(Study *study, Query *query, Term *size, Wide most) {
    Terms *terms = &study->terms;
    if (!rules_out(study, query, term_at_most(terms, term_constant(terms, most), size)))
        return 0;
    for (Wide least = 1; least < most;) {
        Wide middle = (least + most) / 2;
        if (rules_out(study, query, term_at_most(terms, term_constant(terms, middle), size)))
            most = middle;
        else
            least = middle + 1;
    }
    return most;
}

/* The condition, if the fault cannot happen with it. */
static const char *try_multiple(Study *study, Query *query, Term *size, Term *divisor,
                                CheckWitness *witness) {
    Terms *terms = &study->terms;
    const char *name = in_hosts_names(study, size), *by = in_hosts_names(study, divisor);
    if (!name || !by || !size->count || strpbrk(name, "+-") || strchr(by, ' ') || divisor->high < 2)
        return NULL;
    Term *divides =
        term_both(terms, term_is_zero(terms, term_remainder(terms, size, divisor, false)),
                  term_at_most(terms, divisor, size));
    /* It is no remedy if the launch then never happens. */
    if (!rules_out(study, query, divides) || question_can_hold(study, divides, 0) != ANSWER_YES)
        return NULL;
    /* Multiples may be safe just because they are large. */
    Wide least = term_is_constant(divisor) ? least_safe(study, query, size, divisor->constant) : 0;
    if (!least)
        return arena_format(study->kept, "%s %% %s == 0", name, by);
    witness->least = (int64_t)least;
    witness->too_small = arena_format(study->kept, "%s", name);
    return arena_format(study->kept, "%s >= %" PRId64, name, witness->least);
}

/* A grid or a loop that is worked out by a division is often right just for multiples. So is a
 * kernel that takes a whole block for granted. */
static const char *multiple(Study *study, const Question *question, bool has_guard,
                            CheckWitness *witness) {
    Terms *terms = &study->terms;
    Query query = query_begin(&study->solver, question->time);
    query_add(&query, question->fault);
    const char *found = NULL;
    uint32_t count = query.factors.count, tried = 0;
    for (uint32_t i = 0; i < count && !found && tried < MAX_DIVISORS; i++) {
        const Term *factor = query.factors.items[i];
        if (factor->op != TERM_QUOTIENT || factor->newest || factor->traits & TERM_DOUBTS)
            continue;
        Term *divisor = factor->inputs[1];
        Term *size = term_plus(terms, factor->inputs[0], -factor->inputs[0]->constant);
        size =
            term_add_times(terms, size, divisor->count ? -times_within(size, divisor) : 0, divisor);
        found = try_multiple(study, &query, size, divisor, witness);
        tried++;
    }
    for (uint32_t i = 0; i < count && !found && !has_guard && tried < 2 * MAX_DIVISORS; i++) {
        Term *shown = assume_shown(study, query.factors.items[i]);
        found = shown ? try_multiple(study, &query, shown, study->trace.block[0], witness) : NULL;
        tried += shown != NULL;
    }
    query_end(&query);
    return found;
}

void advice_give(Study *study, const Question *question, CheckWitness *witness) {
    Arena *arena = study->kept;
    const Access *access = question->access;
    const char *kernel = access ? study->trace.kernel->symbol->name : "";
    if (witness->free && witness->free->stack.count) {
        const CheckPlace *place = witness->free->stack.items;
        witness->cause =
            arena_format(arena, "free at %s:%u", place->file ? place->file : "", place->line);
        return;
    }
    witness->cause = arena_format(arena, "%s %s %u %s %s", report_kind_name(witness->kind), kernel,
                                  access ? witness->object.argument : study->number,
                                  witness->object.name ? witness->object.name : "",
                                  is_before(witness) ? "before" : "after");
    if (!access || witness->kind != REPORT_OUT_OF_BOUNDS ||
        (witness->doubts & CHECK_NEEDS_DATA && !study->options->shows_data))
        return;
    const char *test = witness->doubts & CHECK_NEEDS_WRAP ? NULL : guard(study, question, witness);
    uint32_t copies = 0; /* A multiple is tried on only one. */
    VEC_EACH (other, study->trace.accesses)
        copies += other->site == access->site;
    const char *condition = witness->doubts || copies > 1
                                ? NULL
                                : multiple(study, question, test && !strstr(test, " * "), witness);
    if (test)
        witness->cause = arena_format(arena, "%s %s", kernel, test);
    if (condition)
        witness->cause = witness->too_small ? witness->too_small : condition;
    witness->advice = test && condition
                          ? arena_format(arena, "%s, or make sure that %s", test, condition)
                      : condition ? arena_format(arena, "make sure that %s", condition)
                                  : test;
}
