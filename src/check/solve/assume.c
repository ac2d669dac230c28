/* What may be assumed at a launch: the host's path to it, and a shape that CUDA accepts. */
#include "check/solve/study.h"
#include "check/terms/machine.h"

enum { MAX_CLUSTER = 16, ROUNDS = 3 };

/* The factor that a condition compares with a constant, or NULL. */
static Term *bounded_by(const Term *condition) {
    const Term *plain = condition->op == TERM_NOT ? condition->inputs[0] : condition;
    const Term *sum = plain->inputs[0];
    return plain->op >= TERM_NOT_NEGATIVE && sum->count == 1 && sum->addends->times == 1
               ? sum->addends->factor
               : NULL;
}

/* A bound on one factor becomes its range, which simplifies all that is made of it afterwards. */
static void narrow(Term *condition) {
    Term *plain = condition->op == TERM_NOT ? condition->inputs[0] : condition;
    Term *factor = bounded_by(condition);
    if (!factor)
        return;
    Wide bound = -plain->inputs[0]->constant, low = factor->low, high = factor->high;
    if (plain == condition)
        low = wide_max(low, bound);
    if (plain == condition ? plain->op == TERM_IS_ZERO : plain->op == TERM_NOT_NEGATIVE)
        high = wide_min(high, bound - (plain != condition));
    if (low <= high) {
        factor->low = low;
        factor->high = high;
    }
}

static void assume(Study *study, Term *condition) {
    uint32_t first = study->assumed.count;
    term_conjuncts(&study->terms, condition, &study->assumed);
    for (uint32_t i = first; i < study->assumed.count; i++)
        narrow(study->assumed.items[i]);
}

Term *assume_shown(Study *study, const Term *symbol) {
    const CheckSymbol *input = symbol->owner;
    if (!term_listed(&study->import.imported, symbol) || input->kind != CHECK_INPUT ||
        !input->name || !input->shown)
        return NULL;
    return import_number(&study->import, input->shown, input->is_signed || !study->terms.wraps);
}

/* An input is a size or a count, unless the program says how far below 0 it may be. */
static void assume_natural_inputs(Study *study) {
    for (uint32_t i = 0; i < study->import.imported.count; i++) {
        Term *symbol = study->import.imported.items[i];
        Term *shown = assume_shown(study, symbol);
        uint32_t bits =
            shown ? import_bits(&study->import, ((const CheckSymbol *)symbol->owner)->shown) : 0;
        if (bits < 32 || bits > 64 || shown->low > -WIDE_BIT(bits - 1) || shown->high < 0)
            continue;
        assume(study, term_between(&study->terms, shown, 0, WIDE_BIT(bits - 1) - 1));
        VEC_PUSH(study->terms.arena, study->unbounded, symbol);
    }
}

static Term *within(Study *study, Term *number, Wide low, Wide high) {
    assume(study, term_between(&study->terms, number, low, high));
    return number;
}

static Term *given(Study *study, Z3_ast ast) {
    return import_number(&study->import, ast, true);
}

/* The launch of a kernel with `__block_size__` may count clusters. Any other grid must be made of
 * whole ones. */
static void assume_grid(Study *study, const CheckLaunch *launch) {
    Terms *terms = &study->terms;
    Trace *trace = &study->trace;
    uint32_t required[3] = {1, 1, 1};
    bool is_fixed = ptx_directive_shape(trace->kernel, ".reqnctapercluster", required);
    bool counts_clusters = ptx_find_directive(trace->kernel, ".blocksareclusters");
    for (int axis = 0; axis < 3; axis++) {
        Term *cluster = is_fixed || !launch->cluster[axis]
                            ? term_constant(terms, required[axis])
                            : within(study, given(study, launch->cluster[axis]), 1, MAX_CLUSTER);
        Term *grid = given(study, launch->grid[axis]);
        if (counts_clusters)
            grid = term_multiply(terms, grid, cluster);
        trace->cluster[axis] = cluster;
        trace->grid[axis] = within(study, grid, 1, axis ? CHECK_MAX_GRID_SIDE : INT32_MAX);
        if (!counts_clusters && cluster->high > 1)
            within(study, term_remainder(terms, grid, cluster, false), 0, 0);
    }
}

/* `__block_size__` takes the place of the launch's block, and `__launch_bounds__` limits it. */
static void assume_shape(Study *study, const CheckLaunch *launch) {
    Terms *terms = &study->terms;
    Trace *trace = &study->trace;
    uint32_t shape[3];
    uint64_t most = ptx_directive_shape(trace->kernel, ".maxntid", shape);
    bool is_fixed = ptx_directive_shape(trace->kernel, ".reqntid", shape);
    Term *threads = term_constant(terms, 1);
    assume_grid(study, launch);
    for (int axis = 0; axis < 3; axis++) {
        Term *side =
            is_fixed ? term_constant(terms, shape[axis]) : given(study, launch->block[axis]);
        trace->block[axis] =
            within(study, side, 1, axis < 2 ? CHECK_MAX_THREADS : CHECK_MAX_BLOCK_DEPTH);
        threads = term_multiply(terms, threads, side);
    }
    within(study, threads, 1, most && most < CHECK_MAX_THREADS ? most : CHECK_MAX_THREADS);
    trace->shared_size = within(study, given(study, launch->shared_size), 0, CHECK_MAX_SHARED);
}

/* Makes their symbols known before the inputs are gone through. */
static void import_fields(Study *study, const CheckFields *fields) {
    VEC_EACH (field, *fields) {
        if (field->value)
            import_term(&study->import, field->value);
        VEC_EACH (target, field->targets) {
            if (!target->allocation)
                continue;
            import_term(&study->import, target->offset);
            import_term(&study->import, target->allocation->size);
        }
    }
}

/* A query then gets just those that bear on its symbols. */
static void attach_to_symbols(Study *study) {
    Terms *terms = &study->terms;
    VEC_EACH (condition, study->assumed) {
        TermList symbols = {0};
        term_symbols(terms, *condition, &symbols);
        VEC_EACH (symbol, symbols)
            (*symbol)->fact =
                (*symbol)->fact ? term_both(terms, (*symbol)->fact, *condition) : *condition;
    }
}

static bool can_hold(Study *study, const TermList *conditions) {
    Query query = query_begin(&study->solver, 0);
    VEC_EACH (condition, *conditions)
        query_add(&query, *condition);
    Answer answer = conditions->count ? query_check(&query, NULL) : ANSWER_YES;
    query_end(&query);
    return answer != ANSWER_NO;
}

/* A program that wraps with every input would have anything proved. */
static void presume_no_wrap(Study *study) {
    Terms *terms = &study->terms;
    Term *always = term_truth(terms, true), *all = always;
    VEC_EACH (condition, study->conditions->no_wrap) {
        Term *holds = import_term(&study->import, *condition);
        if (holds != always)
            VEC_PUSH(terms->arena, terms->premises, (TermPremise){NULL, holds, always});
    }
    VEC_EACH (condition, study->assumed)
        all = term_both(terms, all, *condition);
    if (terms->premises.count && question_can_hold(study, all, 0) == ANSWER_NO)
        terms->premises.count = 0;
}

/* Each round says the same as the last in simpler terms, but for what has become a range. */
static void keep_ranges(Study *study, const TermList *earlier, uint32_t since) {
    VEC_EACH (condition, *earlier) {
        const Term *factor = bounded_by(*condition);
        if (factor && (factor->op == TERM_SYMBOL || factor->last_made >= since))
            term_conjuncts(&study->terms, *condition, &study->assumed);
    }
}

Reach assume_conditions(Study *study, const CheckLaunch *launch, bool sizes_are_natural) {
    Terms *terms = &study->terms;
    for (int round = 0; round < ROUNDS; round++) {
        const TermList earlier = study->assumed;
        uint32_t since = ++terms->count;
        study->assumed = (TermList){0};
        study->import.done = (Map){0};
        VEC_EACH (condition, study->conditions->path)
            assume(study, import_term(&study->import, *condition));
        if (!round && term_listed(&study->assumed, term_truth(terms, false)))
            return REACH_NONE;
        if (launch) {
            assume_shape(study, launch);
            VEC_EACH (fields, launch->arguments)
                import_fields(study, fields);
            VEC_EACH (variable, launch->variables)
                import_fields(study, &variable->fields);
        }
        if (!round && term_listed(&study->assumed, term_truth(terms, false)))
            return REACH_REFUSED;
        if (sizes_are_natural)
            assume_natural_inputs(study);
        keep_ranges(study, &earlier, since);
    }
    if (!can_hold(study, &study->assumed))
        return REACH_NONE;
    attach_to_symbols(study);
    for (uint32_t i = 0; i < study->import.imported.count; i++) {
        Term *shown = assume_shown(study, study->import.imported.items[i]);
        if (shown && shown->op != TERM_SUM && !term_listed(&study->solver.inputs, shown))
            VEC_PUSH(terms->arena, study->solver.inputs, shown);
    }
    if (!terms->wraps)
        presume_no_wrap(study);
    return REACH_SOME;
}
