#include "launch/explain.h"

#include "base/toolkit.h"
#include "instrument/account.h"
#include "launch/faults/diagnose_object.h"
#include "memory/thread.h"
#include "report/explanation.h"
#include "report/settings.h"

#include <string.h>

/* The lock guards the two. It is taken before a module's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena lasting;
static Map counters; /* by Question.key */

typedef struct Question {
    const Instance *instance;
    const Twin *twin; /* NULL for a proved launch, as are the next two */
    const TwinOptions *options;
    const char *obstacle;
    SourcePtx *source;
    Text key;
    Arena scratch;
    ReportCounter *answer;
} Question;

static ReportFrame frame_of(const TwinInfo *info, const TwinFrame *frame) {
    return (ReportFrame){.file = info->strings.items + frame->file, .line = frame->line};
}

/* As a report does, it passes over the toolkit's frames, unless there are no others. */
static void place_access(ReportUnproved *access, const TwinInfo *info, uint32_t index) {
    ReportFrame innermost = {0};
    const TwinFrame *next;
    for (uint64_t callers = 0; (next = instrument_next_frame(info, &index, &callers));) {
        ReportFrame frame = frame_of(info, next);
        if (!frame.line || !*frame.file)
            continue;
        innermost = innermost.line ? innermost : frame;
        if (!toolkit_owns_file(frame.file))
            *(access->place.line ? &access->inlined_into : &access->place) = frame;
    }
    if (!access->place.line)
        access->place = innermost;
}

static ReportUnproved describe(const Question *question, const TwinInfo *info,
                               const OpenAccess *open) {
    ReportUnproved access = {
        .access = diagnose_access_kind(open->access),
        .is_hoisted = open->is_hoisted,
        .reason = open->cause ?: question->obstacle ?: open->hint ?: "the proof could not bound it",
        .ptx_line = open->ptx_line,
        .ptx_text = open->ptx_text};
    place_access(&access, info, open->frame);
    return access;
}

static void answer_checked(void *context) {
    Question *question = context;
    Arena *arena = &question->scratch;
    const char *kernel = question->twin->name;
    Account account;
    TwinInfo info;
    Error error;
    if (!instrument_account(arena, question->source->parsed, kernel, question->options, &account,
                            &info, &error))
        return;
    ReportUnproved *unproved = ARENA_ARRAY(arena, ReportUnproved, account.open.count);
    for (uint32_t i = 0; i < account.open.count; i++)
        unproved[i] = describe(question, &info, &account.open.items[i]);
    question->answer = report_explained_counter(REPORT_CHECKED, kernel, account.access_count,
                                                unproved, account.open.count);
}

static void answer_proved(void *context) {
    Question *question = context;
    const char *kernel = question->instance->kernel->name;
    const TwinOptions options = {.keep_going = report_settings()->keep_going,
                                 .fields = report_settings()->fields};
    Account account;
    if (instrument_account_proved(&question->scratch, question->source->parsed, kernel, &options,
                                  &account, &(Error){0}))
        question->answer =
            report_explained_counter(REPORT_PROVED, kernel, account.access_count, NULL, 0);
}

static void remember(void *context) {
    const Question *question = context;
    *map_slot(&lasting, &counters, question->key.bytes, question->key.length) =
        (void *)question->answer;
}

static void find_answer(Question *question) {
    const char *kernel = question->instance->kernel->name;
    text_add_bytes(&question->key, question->source->hash, sizeof question->source->hash);
    text_format(&question->key, "%u %s %s", question->twin ? question->twin->number : 0, kernel,
                question->obstacle ?: "");
    if (question->key.failed)
        return;
    question->answer = map_get(&counters, question->key.bytes, question->key.length);
    if (question->answer || !source_parse(question->source, &(Refusal){0}))
        return;
    arena_try(&question->scratch, question->twin ? answer_checked : answer_proved, question);
    if (question->answer)
        arena_try(&lasting, remember, question);
}

/* A launch that cannot be explained is still counted, and the command says that it is missing. */
static ReportCounter *ask(Question *question) {
    const Instance *instance = question->instance;
    Module *module = instance->kernel->module;
    thread_lock(&lock);
    thread_lock(&module->lock);
    question->source = source_choose(&module->source, instance->context->capability, &(Refusal){0});
    if (question->source)
        find_answer(question);
    thread_unlock(&module->lock);
    thread_unlock(&lock);
    text_free(&question->key);
    arena_free(&question->scratch);
    return question->answer
               ?: report_counter(question->twin ? REPORT_CHECKED : REPORT_PROVED,
                                 instance->kernel->name, NULL, NULL);
}

ReportCounter *explain_proved(const Instance *instance) {
    return ask(&(Question){.instance = instance});
}

ReportCounter *explain_checked(const Twin *twin, const TwinOptions *options, const char *obstacle) {
    return ask(
        &(Question){.instance = twin->instance,
                    .twin = twin,
                    .options = options,
                    .obstacle = report_settings()->no_proof ? "--no-proof was given" : obstacle});
}
