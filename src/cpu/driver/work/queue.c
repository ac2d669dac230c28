/* The order of work across streams.
 *
 * The call that submits work normally waits for it, which makes runs repeatable. But a kernel that
 * polls, or a host function, may be waiting for what the program does after that call. So these run
 * on threads of their own, and the call leaves one behind if it lingers. Only then does work queue
 * up, and do the calls that synchronise have something to wait for. */
#include "cpu/driver/work/work.h"

#include "base/clock.h"
#include "cpu/common/stop.h"
#include "cpu/machine/threads.h"

#include <stdlib.h>

enum { LINGER_MS = 20 };

typedef struct Job {
    struct Job *next;
    CpuRun run;
    CpuWork work;
    uint64_t number, stream, after; /* `after` is another job's number, or 0 */
    bool blocking;                  /* is ordered with the legacy stream, whose id is 0 */
    bool started, done;
    bool left; /* by its submitter, so whoever runs it frees it */
    CUresult result;
} Job;

/* Unfinished jobs, oldest first. */
static Job *jobs, **jobs_end = &jobs;
static uint64_t last_number;
static unsigned left_jobs, idle_runners;
static pthread_cond_t offered = PTHREAD_COND_INITIALIZER;

static Job next_job(CUstream stream) {
    return (Job){.run.context = cpu_stream_context(stream),
                 .work.type = CU_GRAPH_NODE_TYPE_EMPTY,
                 .number = last_number + 1,
                 .stream = stream->object.id,
                 .blocking = !(stream->flags & CU_STREAM_NON_BLOCKING)};
}

static bool must_follow(const Job *job, const Job *earlier) {
    if (job->after == earlier->number)
        return true;
    return job->run.context == earlier->run.context &&
           (job->stream == earlier->stream || job->stream == CPU_EVERY_STREAM ||
            (job->blocking && earlier->blocking && (!job->stream || !earlier->stream)));
}

static bool is_ready(const Job *job) {
    for (const Job *other = jobs; other && other->number < job->number; other = other->next)
        if (must_follow(job, other))
            return false;
    return true;
}

static Job *find_ready(void) {
    Job *job = jobs;
    while (job && (job->started || !is_ready(job)))
        job = job->next;
    return job;
}

static void run_job(Job *job) {
    CUcontext context = job->run.context;
    /* A call that is still waiting hears of a failure that kept its work from being done. */
    job->result = context->failure;
    if (!job->result || job->work.type == CU_GRAPH_NODE_TYPE_HOST)
        job->result = cpu_work_run(&job->run, &job->work);
    cpu_work_free(&job->work);
    job->done = true;
    Job **place = &jobs;
    while (*place != job)
        place = &(*place)->next;
    if (!(*place = job->next))
        jobs_end = place;
    if (job->left) {
        context->failure = context->failure ?: job->result;
        left_jobs--;
        free(job);
    }
    cpu_count_work(-1);
}

static void offer_ready_work(void);

static void *serve(void *unused) {
    cpu_lock();
    for (;;) {
        Job *job = find_ready();
        if (job) {
            job->started = true;
            offer_ready_work();
            run_job(job);
        } else {
            idle_runners++;
            cpu_wait_on(&offered);
            idle_runners--;
        }
    }
    return unused;
}

static void forget_runners(void) {
    offered = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    idle_runners = 0;
    cpu_unlock(NULL);
}

static void before_fork(void) {
    cpu_lock();
}

static void after_fork(void) {
    cpu_unlock(NULL);
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(before_fork, after_fork, forget_runners);
}

/* One runner is enough to wake, since each offers the rest before it starts on its own job. */
static void offer_ready_work(void) {
    if (!find_ready())
        return;
    if (idle_runners)
        pthread_cond_signal(&offered);
    else if (!cpu_threads_start(serve))
        cpu_stop("the CPU device could not start a thread");
}

static Job *append(CUstream stream) {
    Job *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    *job = next_job(stream);
    last_number = job->number;
    *jobs_end = job;
    jobs_end = &job->next;
    cpu_count_work(1);
    return job;
}

static CUresult leave(Job *job) {
    job->left = true;
    left_jobs++;
    cpu_count_work(0); /* those who wait behind it may leave too */
    return CUDA_SUCCESS;
}

static bool may_wait_for_program(const CpuWork *work) {
    return work->type == CU_GRAPH_NODE_TYPE_KERNEL || work->type == CU_GRAPH_NODE_TYPE_HOST ||
           work->type == CU_GRAPH_NODE_TYPE_GRAPH;
}

CUresult cpu_queue_add(CUstream stream, CpuWork *work, bool must_finish) {
    Job *job = append(stream);
    CPU_REQUIRE(job, OUT_OF_MEMORY);
    job->work = *work;
    work->type = CU_GRAPH_NODE_TYPE_EMPTY;
    if (!may_wait_for_program(&job->work) && is_ready(job)) {
        job->started = true;
        run_job(job);
    }
    offer_ready_work();
    for (int64_t patient_until = clock_ns() + LINGER_MS * INT64_C(1000000); !job->done;) {
        bool lingers = job->run.waiting && clock_ns() >= patient_until;
        if (!must_finish && (lingers || (left_jobs && !is_ready(job))))
            return leave(job);
        cpu_wait_for_work(LINGER_MS);
    }
    CUresult result = job->result;
    free(job);
    return result;
}

CUresult cpu_queue_hold(CUstream stream, uint64_t number) {
    if (cpu_queue_has_finished(number))
        return CUDA_SUCCESS;
    Job *job = append(stream);
    CPU_REQUIRE(job, OUT_OF_MEMORY);
    job->after = number;
    return leave(job);
}

uint64_t cpu_queue_next_number(void) {
    return last_number + 1;
}

bool cpu_queue_has_finished(uint64_t number) {
    const Job *job = jobs;
    while (job && job->number < number)
        job = job->next;
    return !job || job->number != number;
}

bool cpu_queue_is_drained(CUstream stream) {
    Job next = next_job(stream);
    return is_ready(&next);
}

CUresult cpu_queue_drain(CUstream stream) {
    Job next = next_job(stream);
    while (!is_ready(&next))
        cpu_wait_for_work(0);
    CPU_REQUIRE(cpu_object_is(next.run.context, CPU_CONTEXT), CONTEXT_IS_DESTROYED);
    return next.run.context->failure;
}
