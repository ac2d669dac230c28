/* What can go wrong with an access, and whether it does. */
#include "check/solve/study.h"

enum { MAX_PREMISE_ROUNDS = 8 };

static bool bears_on(const Query *query, const TermPremise *premise) {
    for (uint32_t i = 0; premise->number && i < premise->number->count; i++)
        if (!query_has(query, premise->number->addends[i].factor))
            return false;
    return !premise->number || (premise->number->count && premise->holds->id <= query->time);
}

/* Most premises never matter, so each is added only once a solution has broken it. */
Answer question_search(Study *study, Query *query, Term *also) {
    Terms *terms = &study->terms;
    const TermPoint before = query->point;
    Answer answer = query_check(query, also);
    for (int round = 0; answer == ANSWER_YES; round++) {
        uint32_t count = query->conditions.count;
        VEC_EACH (premise, terms->premises) {
            if (!bears_on(query, premise) || query_value(query, premise->holds) ||
                !query_value(query, premise->where))
                continue;
            query_add(query, term_implies(terms, premise->where, premise->holds));
        }
        if (query->conditions.count == count)
            return ANSWER_YES;
        answer = round < MAX_PREMISE_ROUNDS ? query_check(query, also) : ANSWER_UNKNOWN;
    }
    query->point = before;
    return answer;
}

Answer question_can_hold(Study *study, Term *condition, uint32_t time) {
    if (term_is_false(condition))
        return ANSWER_NO;
    Query query = query_begin(&study->solver, time);
    query_add(&query, condition);
    Answer answer = question_search(study, &query, NULL);
    query_end(&query);
    return answer;
}

/* No one asks for a size of 0: not if it leaves the object empty, and not of a program that never
 * thought of it. */
static Term *is_asked_for(Study *study, Term *size) {
    Terms *terms = &study->terms;
    TermList symbols = {0};
    Term *is_void = term_truth(terms, false);
    if (size && !terms->wraps)
        term_symbols(terms, size, &symbols);
    VEC_EACH (symbol, symbols) {
        Term *shown = assume_shown(study, *symbol);
        Term *is_zero = term_is_zero(terms, shown ? shown : *symbol);
        if (!term_listed(&study->unbounded, *symbol))
            is_zero = term_both(terms, is_zero, term_is_zero(terms, size));
        is_void = term_either(terms, is_void, is_zero);
    }
    return term_not(terms, is_void);
}

Outcome question_answer(Study *study, const Question *question) {
    Term *fault = question->fault;
    if (term_is_false(fault) || map_get(&study->proved, &fault->id, sizeof fault->id))
        return (Outcome){CHECK_PROVED, NULL, NULL};
    Query query = query_begin(&study->solver, question->time);
    query_add(&query, fault);
    if (question->kind == REPORT_OUT_OF_BOUNDS)
        query_add(&query, is_asked_for(study, question->object_size));
    Answer answer = question_search(study, &query, NULL);
    Outcome outcome = {answer == ANSWER_NO ? CHECK_PROVED : CHECK_UNKNOWN, NULL, NULL};
    if (answer == ANSWER_YES)
        outcome = witness_make(study, &query, question);
    query_end(&query);
    if (outcome.verdict == CHECK_PROVED)
        *map_slot(study->terms.arena, &study->proved, &fault->id, sizeof fault->id) = fault;
    if (outcome.verdict == CHECK_UNKNOWN && !outcome.reason)
        outcome.reason =
            solver_clock() >= study->solver.deadline ? "the time for the whole check ran out"
            : study->terms.wraps
                ? "it is safe unless a number wraps, where the solver reached its limit"
                : "the solver reached its limit";
    if (outcome.witness)
        advice_give(study, question, outcome.witness);
    return outcome;
}

static Term *is_freed(Study *study, const CheckTarget *target) {
    Term *freed = term_truth(&study->terms, false);
    for (uint32_t i = 0; target && i < target->frees.count; i++)
        freed = term_either(&study->terms, freed,
                            import_term(&study->import, target->frees.items[i].when));
    return freed;
}

Outcome question_about_access(Study *study, const Access *access) {
    Terms *terms = &study->terms;
    const Object *object = access->object;
    Question question = {REPORT_WILD_POINTER,
                         access->where,
                         access->time,
                         access,
                         .offset = access->offset,
                         .size = term_constant(terms, access->size)};
    if (access->unknown)
        return question_can_hold(study, access->where, access->time) == ANSWER_NO
                   ? (Outcome){CHECK_PROVED, NULL, NULL}
                   : (Outcome){CHECK_UNKNOWN, arena_format(study->kept, "%s", access->unknown),
                               NULL};
    if (!object)
        return question_answer(study, &question);
    question.target = access->pointer && access->pointer->argument
                          ? access->pointer->argument->target
                          : object->target;
    question.object_size = object->size;
    question.kind = REPORT_USE_AFTER_FREE;
    question.fault = term_both(terms, access->where, is_freed(study, question.target));
    Outcome lifetime = question_answer(study, &question);
    if (lifetime.witness && !lifetime.witness->doubts)
        return lifetime;
    Term *is_inside = term_both(
        terms, term_not_negative(terms, access->offset),
        term_at_most(terms, term_plus(terms, access->offset, access->size), object->size));
    question.kind = REPORT_OUT_OF_BOUNDS;
    question.fault = term_both(terms, access->where, term_not(terms, is_inside));
    Outcome bounds = question_answer(study, &question);
    if (bounds.verdict == CHECK_PROVED && !terms->wraps)
        bounds = parts_check(study, access);
    return check_severity(bounds.verdict, bounds.witness) >=
                   check_severity(lifetime.verdict, lifetime.witness)
               ? bounds
               : lifetime;
}

Outcome question_about_hazard(Study *study, const CheckHazard *hazard) {
    Import *import = &study->import;
    const CheckTarget *target = &hazard->target;
    Term *zero = term_constant(&study->terms, 0);
    const Question question = {
        hazard->kind,
        import_term(import, hazard->fault),
        UINT32_MAX,
        .target = target,
        .offset = target->offset ? import_number(import, target->offset, true) : zero,
        .size = hazard->size ? import_number(import, hazard->size, false) : zero,
        .object_size =
            target->allocation ? import_number(import, target->allocation->size, false) : NULL};
    return question_answer(study, &question);
}
