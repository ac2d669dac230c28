#include "check/solve/study.h"
#include "report/demangle.h"

#include <string.h>

enum { QUERY_MS = 2000, PROGRAM_MS = 30000, MAX_FRAMES = 256 };

/* With wraps, many queries have no answer in any time, so each gets only a share of the limit. */
enum { WRAP_SHARE = 4, SLOW_SHARE = 16 };

typedef struct Job {
    Arena *arena;
    const CheckModel *model;
    PtxModule *const *modules;
    uint32_t module_count;
    const SolveOptions *options;
    CheckResults *results;
    Units units;
    Map symbols;
    Map sites; /* from a launch or hazard, and the statements that lead to an access, to its result
                */
    Map slow;  /* the statements that took long */
    bool wraps;
    int64_t deadline;
    Arena scratch;
    Study study;
    const CheckLaunch *launch; /* one of these two is at hand */
    const CheckHazard *hazard;
    bool failed;
} Job;

static void add_gap(Job *job, CheckPlace place, const char *reason) {
    check_add_gap(job->arena, &job->results->gaps, place, reason);
}

static CheckPlace place_of(const CheckLaunch *launch) {
    return launch->stack.count ? launch->stack.items[0] : (CheckPlace){0};
}

static void add_frames(Job *job, CheckResult *result, const Site *site) {
    for (; site; site = site->caller) {
        const PtxModule *module = site->module;
        const PtxLocation *location = site->location;
        for (; location && result->frames.count < MAX_FRAMES; location = location->inlined_at) {
            const ReportFrame frame = {location->inlined_at
                                           ? ptx_location_function(module, location)
                                           : site->function->symbol->name,
                                       ptx_location_file(module, location), location->line,
                                       location->column, !location->inlined_at && site->caller};
            VEC_PUSH(job->arena, result->frames, frame);
        }
    }
}

static CheckResult *result_of(Job *job, const Access *access) {
    VEC(uint32_t) key = {0};
    VEC_PUSH(&job->scratch, key, job->study.number);
    VEC_PUSH(&job->scratch, key, access->kind);
    VEC_PUSH(&job->scratch, key, access->site->statement->line);
    for (const Site *site = access->site->caller; site; site = site->caller)
        VEC_PUSH(&job->scratch, key, site->statement->line);
    void **slot = map_slot(job->arena, &job->sites, key.items, key.count * sizeof(uint32_t));
    if (!*slot) {
        CheckResult result = {job->launch, .kernel = job->study.trace.kernel->symbol->name,
                              .ptx_line = access->site->statement->line, .space = access->space,
                              .access = access->kind};
        add_frames(job, &result, access->site);
        *slot = arena_copy(job->arena, &job->results->results.count, 1, sizeof(uint32_t));
        VEC_PUSH(job->arena, job->results->results, result);
    }
    return &job->results->results.items[*(uint32_t *)*slot];
}

static bool worsen(CheckResult *result, Outcome outcome) {
    if (check_severity(outcome.verdict, outcome.witness) <=
        check_severity(result->verdict, result->witness))
        return false;
    result->verdict = outcome.verdict;
    result->reason = outcome.reason;
    result->witness = outcome.witness;
    return true;
}

/* A wrap is looked for only where nothing else was found, so that what is then found needs it. */
static bool is_settled(const Job *job, const CheckResult *result, bool uses_data) {
    return job->study.terms.wraps ? result->verdict != CHECK_PROVED
                                  : result->witness && (!result->witness->doubts || uses_data);
}

static void report_progress(const Job *job) {
    if (job->options->progress)
        job->options->progress("solving", job->study.number,
                               job->model->launches.count + job->model->hazards.count);
}

static uint32_t query_limit(const Job *job) {
    uint32_t limit = job->options->query_ms ? job->options->query_ms : QUERY_MS;
    return job->wraps ? limit / WRAP_SHARE + 1 : limit;
}

/* An instruction that has used up its time once would do so in every launch, and starve the rest.
 */
static void set_limit(Job *job, const PtxStatement *statement) {
    uint32_t limit =
        map_get_for(&job->slow, statement) ? query_limit(job) / SLOW_SHARE + 1 : query_limit(job);
    if (limit != job->study.solver.query_ms)
        solver_close(&job->study.solver);
    job->study.solver.query_ms = limit;
}

static void note_time(Job *job, const PtxStatement *statement, int64_t nanoseconds) {
    if (nanoseconds / 1000000 >= query_limit(job) / 2)
        *map_slot_for(job->arena, &job->slow, statement) = job;
}

static void study_launch(Job *job) {
    Study *study = &job->study;
    trace_launch(&study->trace, &study->import, job->launch);
    VEC_EACH (gap, study->trace.gaps)
        add_gap(job, gap->place.file ? gap->place : place_of(job->launch), gap->reason);
    VEC_EACH (access, study->trace.accesses) {
        CheckResult *result = result_of(job, access);
        bool uses_data = access->offset->traits & TERM_DATA;
        result->uses_data |= uses_data;
        if (is_settled(job, result, uses_data && !access->unknown))
            continue;
        report_progress(job);
        int64_t start = solver_clock();
        set_limit(job, access->site->statement);
        Outcome outcome = question_about_access(study, access);
        note_time(job, access->site->statement, solver_clock() - start);
        if (!worsen(result, outcome))
            continue;
        result->space = access->space;
        result->uses_data |= result->witness && result->witness->doubts & CHECK_NEEDS_DATA;
    }
}

static void study_hazard(Job *job) {
    CheckResult *result = &job->results->results.items[job->hazard - job->model->hazards.items];
    if (is_settled(job, result, false))
        return;
    worsen(result, question_about_hazard(&job->study, job->hazard));
    result->uses_data = result->witness && result->witness->doubts & CHECK_NEEDS_DATA;
}

static Reach begin_study(Job *job, bool sizes_are_natural) {
    Study *study = &job->study;
    solver_close(&study->solver);
    *study = (Study){job->arena,
                     job->model,
                     job->options,
                     job->launch ? &job->launch->conditions : &job->hazard->conditions,
                     study->number,
                     .terms = {&job->scratch, .wraps = job->wraps},
                     .import = {&study->terms, job->model->z3, .symbols = &job->symbols},
                     .solver = {&study->terms, job->model->z3, .query_ms = query_limit(job),
                                .deadline = job->deadline},
                     .trace = {&job->units, study->trace.unit, .kernel = study->trace.kernel}};
    if (job->hazard)
        import_term(&study->import, job->hazard->fault);
    return assume_conditions(study, job->launch, sizes_are_natural);
}

static void study_one(void *context) {
    Job *job = context;
    Reach reach = begin_study(job, !job->wraps);
    /* Some calls report through a negative number. */
    if (reach == REACH_NONE && !job->wraps)
        reach = begin_study(job, false);
    if (reach == REACH_REFUSED && job->launch)
        add_gap(job, place_of(job->launch),
                "CUDA refuses this launch's grid, block or shared size");
    if (reach == REACH_SOME)
        (job->launch ? study_launch : study_hazard)(job);
}

/* Either arena may run out, and each has to be left through its own arena_try. */
static void study_in_scratch(void *context) {
    Job *job = context;
    job->failed |= !arena_try(&job->scratch, study_one, job);
}

static void study_next(Job *job) {
    report_progress(job);
    job->failed |= !arena_try(job->arena, study_in_scratch, job);
    solver_close(&job->study.solver);
    job->scratch.on_failure = NULL;
    arena_reset(&job->scratch);
}

/* A template's kernel is in each unit that launches it, and perhaps not in the one named. */
static bool find_kernel(Job *job, const CheckLaunch *launch) {
    Trace *trace = &job->study.trace;
    for (uint32_t i = 0; i < job->units.count; i++) {
        trace->unit = &job->units.items[(launch->unit + i) % job->units.count];
        trace->kernel = trace->unit->module ? unit_find_kernel(trace->unit, launch->kernel) : NULL;
        if (trace->kernel)
            return true;
    }
    return false;
}

static CheckResult hazard_result(const CheckHazard *hazard) {
    const CheckAllocation *allocation = hazard->target.allocation;
    return (CheckResult){.hazard = hazard,
                         .space = allocation ? trace_space(allocation) : REPORT_SPACE_UNKNOWN,
                         .access = hazard->size ? REPORT_COPY : REPORT_FREE};
}

static void study_all(Job *job) {
    job->study.number = 0;
    job->hazard = NULL;
    for (uint32_t i = 0; i < job->model->launches.count && !job->failed; i++) {
        job->launch = &job->model->launches.items[i];
        if (solver_clock() > job->deadline)
            add_gap(job, place_of(job->launch),
                    job->wraps ? "the time ran out before wraps were looked for in this launch"
                               : "the time for the whole check ran out before this launch");
        else if (find_kernel(job, job->launch))
            study_next(job);
        else
            add_gap(job, place_of(job->launch),
                    arena_format(job->arena, "there is no device code for the kernel %s",
                                 report_demangle(job->arena, job->launch->kernel)));
        job->study.number++;
    }
    job->launch = NULL;
    for (uint32_t i = 0; i < job->model->hazards.count && !job->failed; i++) {
        job->hazard = &job->model->hazards.items[i];
        if (Z3_get_bool_value(job->model->z3, job->hazard->fault) != Z3_L_FALSE)
            study_next(job);
        job->study.number++;
    }
}

static void solve(void *context) {
    Job *job = context;
    for (uint32_t i = 0; i < job->module_count; i++) {
        PtxModule *module = job->modules[i];
        VEC_PUSH(job->arena, job->units,
                 (Unit){job->arena, module, module ? debug_read(job->arena, module) : NULL, {0}});
    }
    VEC_EACH (symbol, job->model->symbols) {
        uint32_t id = Z3_get_ast_id(job->model->z3, (*symbol)->term);
        *map_slot(job->arena, &job->symbols, &id, sizeof id) = *symbol;
    }
    VEC_EACH (hazard, job->model->hazards)
        VEC_PUSH(job->arena, job->results->results, hazard_result(hazard));
    study_all(job);
    job->wraps = job->options->wraps;
    if (job->wraps)
        study_all(job);
}

bool solve_model(Arena *arena, const CheckModel *model, PtxModule *const *modules,
                 uint32_t module_count, const SolveOptions *options, CheckResults *results,
                 Error *error) {
    int64_t limit = options->program_ms ? options->program_ms : PROGRAM_MS;
    Job job = {arena,
               model,
               modules,
               module_count,
               options,
               results,
               .deadline = solver_clock() + limit * 1000000};
    *results = (CheckResults){0};
    bool is_done = arena_try(arena, solve, &job) && !job.failed;
    arena_free(&job.scratch);
    return is_done || error_set(error, "warpsan ran out of memory");
}
