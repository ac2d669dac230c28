#include "check/findings/tally.h"

#include "report/demangle.h"
#include "report/json.h"
#include "report/report.h"

Tally tally_start(void) {
    return (Tally){.accesses = json_array(),
                   .gaps = json_array(),
                   .possible = json_array(),
                   .unlaunched = json_array()};
}

static json_t *line_or_null(uint32_t line) {
    return line ? json_integer(line) : json_null();
}

static void add_gap(Tally *tally, const CheckGap *gap) {
    json_array_append_new(tally->gaps,
                          json_pack("{so so so}", "reason", report_json_string(gap->reason), "file",
                                    report_json_string(gap->place.file), "line",
                                    line_or_null(gap->place.line)));
    report_count(report_counter(REPORT_UNCHECKED, NULL, gap->reason, NULL));
}

static void add_access(Arena *arena, Tally *tally, const Access *access) {
    const CheckResult *result = access->result;
    tally->counts[access->verdict]++;
    tally->needing_data += access_needs_data(access);
    /* clang-format off */
    json_array_append_new(tally->accesses, json_pack("{ss so ss ss so so so so sb}",
        "verdict", access_verdict_name(access->verdict),
        "reason", report_json_string(access->reason),
        "access", report_access_name(result->access),
        "space", report_space_name(result->space),
        "kernel", report_json_string(result->launch ? report_demangle(arena, result->kernel) : NULL),
        "file", report_json_string(access->place.file),
        "line", line_or_null(access->place.line),
        "column", line_or_null(access->place.column),
        "uses_data", access->uses_data));
    /* clang-format on */
}

typedef struct LaunchTally {
    const char *kernel, *reason; /* of an unknown access */
    uint32_t counts[CHECK_REFUTED + 1];
} LaunchTally;

/* As in a run, a launch with some accesses in doubt is only partly checked. */
static void count_launch(const LaunchTally *launch) {
    const uint32_t *counts = launch->counts;
    if (counts[CHECK_UNKNOWN] && !counts[CHECK_PROVED] && !counts[CHECK_REFUTED]) {
        report_count(report_counter(REPORT_UNCHECKED, launch->kernel, launch->reason, NULL));
        return;
    }
    bool is_proved = !counts[CHECK_UNKNOWN] && !counts[CHECK_REFUTED];
    report_count(
        report_counter(is_proved ? REPORT_PROVED : REPORT_CHECKED, launch->kernel, NULL, NULL));
    if (counts[CHECK_UNKNOWN])
        report_count(
            report_counter(REPORT_UNCHECKED_INSTRUCTION, launch->kernel, launch->reason, NULL));
}

static void count_launches(Arena *arena, const CheckModel *model, const CheckResults *results) {
    LaunchTally *launches = ARENA_ARRAY(arena, LaunchTally, model->launches.count);
    VEC_EACH (result, results->results) {
        if (!result->launch)
            continue;
        LaunchTally *launch = &launches[result->launch - model->launches.items];
        launch->kernel = result->kernel;
        launch->counts[result->verdict]++;
        if (result->verdict == CHECK_UNKNOWN)
            launch->reason = result->reason;
    }
    for (uint32_t index = 0; index < model->launches.count; index++)
        if (launches[index].kernel)
            count_launch(&launches[index]);
}

void tally_add(Arena *arena, Tally *tally, const CheckModel *model, const CheckResults *results,
               Accesses accesses) {
    tally->launches += model->launches.count;
    count_launches(arena, model, results);
    VEC_EACH (gap, model->gaps)
        add_gap(tally, gap);
    VEC_EACH (gap, results->gaps)
        add_gap(tally, gap);
    VEC_EACH (access, accesses)
        add_access(arena, tally, access);
}

/* Whether there was a launch, and nothing but memory's contents left any access in doubt. */
static bool is_complete(const Tally *tally) {
    return tally->launches && !json_array_size(tally->gaps) && !tally->counts[ACCESS_UNKNOWN] &&
           tally->counts[ACCESS_POSSIBLE] == tally->needing_data;
}

json_t *tally_write_json(const Tally *tally) {
    json_t *counts = json_object();
    for (int verdict = 0; verdict < ACCESS_VERDICT_COUNT; verdict++)
        json_object_set_new(counts, access_verdict_name(verdict),
                            json_integer(tally->counts[verdict]));
    return json_pack("{sb so sO sO sO sO}", "complete", is_complete(tally), "counts", counts,
                     "possible", tally->possible, "gaps", tally->gaps, "unlaunched",
                     tally->unlaunched, "accesses", tally->accesses);
}
