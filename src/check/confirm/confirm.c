#include "check/confirm/confirm.h"

#include "base/clock.h"
#include "base/map.h"
#include "check/compile/flags.h"
#include "check/confirm/plan.h"
#include "ptx/read.h"
#include "ptx/write.h"
#include "report/json.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* A replay stops itself after LAUNCH_SECONDS, so that what it found by then is still reported. */
enum { LAUNCH_SECONDS = 3, JOB_SECONDS = 30, ALL_SECONDS = 60, BATCH = 16 };
enum { MAX_GRID_THREADS = 1 << 22 };

static const char too_long[] = "its launch takes too long on the CPU device";

/* One run, for all the accesses whose witnesses have the same plan. */
typedef struct Replay {
    const char *report;
    VEC(Access *) accesses;
} Replay;

typedef struct Confirmer {
    Arena *arena;
    const Confirmation *given;
    int64_t deadline;
    bool runs_whole_grid;
    Map replays_by_plan, clustered_ptx;
    VEC(Replay *) replays;
    VEC(Job) jobs; /* one for each replay */
} Confirmer;

static bool has_clusters(const CheckWitness *witness) {
    return witness->cluster[0] * witness->cluster[1] * witness->cluster[2] > 1;
}

/* A plan's grid counts blocks and has no attributes, so the kernel itself must name the shape. */
static void require_cluster(Arena *arena, PtxFunction *kernel, const uint32_t shape[3]) {
    uint32_t kept = 0;
    VEC_EACH (directive, kernel->directives)
        if (!strstr(directive->name, "cluster"))
            kernel->directives.items[kept++] = *directive;
    kernel->directives.count = kept;
    VEC_PUSH(arena, kernel->directives,
             (PtxDirective){".reqnctapercluster",
                            arena_format(arena, "%u, %u, %u", shape[0], shape[1], shape[2])});
}

/* A file in which the kernel has the witness's clusters. NULL if it could not be made. */
static const char *write_clustered_ptx(Confirmer *self, const CheckResult *result) {
    Arena *arena = self->arena;
    const char *text = words_read_file(arena, self->given->units.items[result->launch->unit].ptx);
    PtxModule *module = text ? ptx_read(arena, text, strlen(text), &(Error){0}) : NULL;
    const PtxSymbol *kernel = module ? ptx_find_symbol(module, result->kernel) : NULL;
    if (!kernel || !kernel->function)
        return NULL;
    require_cluster(arena, kernel->function, result->witness->cluster);
    const char *path =
        arena_format(arena, "%s/replay-%u.ptx", self->given->scratch, self->jobs.count);
    Text written = {0};
    ptx_write(&written, module);
    bool is_written = !written.failed && words_write_file(path, written.bytes, &(Error){0});
    text_free(&written);
    return is_written ? path : NULL;
}

static const char *ptx_of(Confirmer *self, const CheckResult *result) {
    const uint32_t *shape = result->witness->cluster, unit = result->launch->unit;
    if (!has_clusters(result->witness))
        return self->given->units.items[unit].ptx;
    const char *key = arena_format(self->arena, "%u %u %u %u %s", unit, shape[0], shape[1],
                                   shape[2], result->kernel);
    void **path = map_slot(self->arena, &self->clustered_ptx, key, strlen(key));
    if (!*path)
        *path = (void *)write_clustered_ptx(self, result);
    return *path;
}

/* The kernel's own comes first. */
static json_t *list_ptx(Sources units, uint32_t own, const char *own_ptx) {
    json_t *paths = json_pack("[o]", report_json_string(own_ptx));
    VEC_EACH (unit, units)
        if (unit != &units.items[own] && unit->ptx && flags_are_relocatable(unit->flags) &&
            flags_are_relocatable(units.items[own].flags))
            json_array_append_new(paths, report_json_string(unit->ptx));
    return paths;
}

static const char *write_plan(Confirmer *self, const CheckResult *result) {
    const uint32_t *block = result->witness->block;
    const char *ptx = ptx_of(self, result);
    json_t *plan = plan_write(self->arena, self->given->z3, result);
    json_object_set_new(plan, "ptx", list_ptx(self->given->units, result->launch->unit, ptx));
    json_object_set_new(plan, "only_block",
                        self->runs_whole_grid ? json_null()
                                              : json_pack("[iii]", block[0], block[1], block[2]));
    char *text = json_dumps(plan, JSON_COMPACT);
    const char *copy = arena_format(self->arena, "%s", text ?: "");
    free(text);
    json_decref(plan);
    return copy;
}

static void add_replay(Confirmer *self, Access *access) {
    Arena *arena = self->arena;
    const char *plan = write_plan(self, access->result);
    Replay **replay = (Replay **)map_slot(arena, &self->replays_by_plan, plan, strlen(plan));
    if (!*replay) {
        const char *stem =
            arena_format(arena, "%s/replay-%u", self->given->scratch, self->jobs.count);
        const char *plan_file = arena_format(arena, "%s.plan", stem);
        *replay = ARENA_NEW(arena, Replay);
        (*replay)->report = arena_format(arena, "%s.json", stem);
        Job job = {.log = arena_format(arena, "%s.log", stem), .seconds = JOB_SECONDS};
        words_add(arena, &job.command, self->given->warpsan, "--device=cpu", "--keep-going",
                  "--no-proof", "--report-json", (*replay)->report, self->given->replayer,
                  plan_file, arena_format(arena, "%d", LAUNCH_SECONDS), NULL);
        /* Neither may be left from an earlier round. Without its plan, the replay says so. */
        remove((*replay)->report);
        if (!words_write_file(plan_file, plan, &(Error){0}))
            remove(plan_file);
        VEC_PUSH(arena, self->replays, *replay);
        VEC_PUSH(arena, self->jobs, job);
    }
    VEC_PUSH(arena, (*replay)->accesses, access);
}

static bool has_string(const json_t *object, const char *field, const char *wanted) {
    const char *string = json_string_value(json_object_get(object, field));
    return string && wanted && !strcmp(string, wanted);
}

/* A run reports each line once, at its innermost frame outside the toolkit if it has one. A pointer
 * outside its object, as to an empty one, is wild to a run. */
static bool is_error_of(const json_t *error, const Access *access) {
    const CheckResult *result = access->result;
    const json_t *frames = json_object_get(json_object_get(error, "stacks"), "device");
    bool is_stale = result->witness->kind == REPORT_USE_AFTER_FREE;
    if (!has_string(error, "access", report_access_name(result->access)) ||
        has_string(error, "kind", report_kind_name(REPORT_MISALIGNED)) ||
        has_string(error, "kind", report_kind_name(REPORT_USE_AFTER_FREE)) != is_stale)
        return false;
    const json_t *frame = json_array_get(frames, 0);
    for (size_t index = json_array_size(frames); index-- > 0;)
        if (!json_is_true(json_object_get(json_array_get(frames, index), "in_toolkit")))
            frame = json_array_get(frames, index);
    VEC_EACH (own, result->frames)
        if (own->line == json_integer_value(json_object_get(frame, "line")) &&
            has_string(frame, "file", own->file))
            return true;
    return false;
}

/* NULL if the launch ran to its end under checks. */
static const char *find_obstacle(Arena *arena, const Job *job, const json_t *report) {
    const json_t *program = json_object_get(report, "program");
    const json_t *kernel = json_array_get(json_object_get(report, "kernels"), 0);
    const json_t *status = json_object_get(program, "exit_status");
    if (job->timed_out || json_integer_value(json_object_get(program, "signal")) == SIGPROF)
        return too_long;
    if (json_integer_value(json_object_get(kernel, "unchecked")))
        return "a run cannot check this kernel";
    if (json_is_integer(status) && !json_integer_value(status))
        return NULL;
    char *log = words_read_file(arena, job->log),
         *line = log ? strstr(log, "the CPU device ") : NULL;
    return line && !strstr(line, "the CPU device\n")
               ? arena_string(arena, line, strcspn(line, "\n"))
               : "its launch could not be run on the CPU device";
}

/* Only an exact witness counts as possible if it could not be tried. */
static void leave_untried(Access *access, const char *obstacle) {
    if (access->result->witness->doubts & CHECK_DEVICE_GUESS)
        return;
    access->verdict = ACCESS_POSSIBLE;
    access->reason = obstacle;
}

static void judge(const Confirmer *self, const Replay *replay, const Job *job) {
    json_t *report = json_load_file(replay->report, 0, NULL);
    const json_t *errors = json_object_get(report, "errors");
    const char *obstacle = find_obstacle(self->arena, job, report);
    VEC_EACH (item, replay->accesses) {
        Access *access = *item;
        bool is_seen = false;
        for (size_t index = 0; index < json_array_size(errors); index++)
            is_seen |= is_error_of(json_array_get(errors, index), access);
        if (is_seen) {
            access->verdict = ACCESS_CONFIRMED;
            access->reason = "that launch fails on the CPU device";
            access->awaits_run = false;
        } else if (obstacle) {
            leave_untried(access, obstacle);
            access->awaits_run = obstacle != too_long;
        } else {
            access->verdict = ACCESS_UNKNOWN;
            access->reason =
                access->result->reason ?: "the solver's input did not fail when it was run";
        }
    }
    json_decref(report);
}

static void run_replays(const Confirmer *self) {
    for (uint32_t start = 0; start < self->jobs.count; start += BATCH) {
        uint32_t count = self->jobs.count - start < BATCH ? self->jobs.count - start : BATCH;
        bool has_time = clock_ns() < self->deadline;
        self->given->progress("confirming", start, self->jobs.count);
        if (has_time)
            jobs_run(self->arena, self->jobs.items + start, count, NULL, NULL);
        for (uint32_t index = start; index < start + count; index++) {
            self->jobs.items[index].timed_out |= !has_time;
            judge(self, self->replays.items[index], &self->jobs.items[index]);
        }
    }
}

/* Blocks that wait for each other, or that pass values on, cannot be run alone. */
static bool is_worth_whole_grid(const ReportLaunch *launch) {
    double blocks = (double)launch->grid[0] * launch->grid[1] * launch->grid[2];
    return blocks > 1 &&
           blocks * launch->block[0] * launch->block[1] * launch->block[2] <= MAX_GRID_THREADS;
}

/* Nor can one block of a cluster, so that grid is run whatever its size. */
static bool is_in_round(const Confirmer *self, const CheckWitness *witness) {
    return self->runs_whole_grid ? has_clusters(witness) || is_worth_whole_grid(&witness->launch)
                                 : !has_clusters(witness);
}

void confirm_accesses(Arena *arena, const Confirmation *confirmation, Accesses accesses) {
    int64_t deadline = clock_ns() + ALL_SECONDS * (int64_t)1000000000;
    VEC_EACH (access, accesses) {
        if (access->awaits_run && !plan_is_possible(access->result)) {
            leave_untried(access, "no run can tell the parts of this array apart");
            access->awaits_run = false;
        }
    }
    for (int round = 0; round < 2; round++) {
        Confirmer self = {.arena = arena,
                          .given = confirmation,
                          .deadline = deadline,
                          .runs_whole_grid = round > 0};
        VEC_EACH (access, accesses)
            if (access->awaits_run && is_in_round(&self, access->result->witness))
                add_replay(&self, access);
        run_replays(&self);
    }
}
