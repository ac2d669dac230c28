#include "report/report.h"

#include "base/map.h"
#include "report/channel.h"
#include "report/counters.h"
#include "report/demangle.h"
#include "report/escape.h"
#include "report/finding.h"
#include "report/guard.h"
#include "report/json.h"
#include "report/present.h"
#include "report/settings.h"
#include "report/suppress.h"
#include "report/symbols.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_NOTES = 100, MAX_NOTE_BYTES = 4096 };

/* The lock guards these and the symboliser, and keeps reports from mixing. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena arena;
static Map seen_records, seen_sites, seen_suppressed, seen_notes;
static Text rules;
static bool has_read_rules;
static _Atomic uint32_t owner;

static void lock_for_fork(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

static void unlock_in_child(void) {
    seen_records = seen_sites = seen_suppressed = (Map){0};
    pthread_mutex_unlock(&lock);
}

static void attach(void) {
    int old_errno = errno;
    owner = report_settings()->owner;
    report_channel_status();
    report_counters_watch_forks();
    pthread_atfork(lock_for_fork, unlock_in_parent, unlock_in_child);
    errno = old_errno;
}

void report_attach(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach);
}

typedef struct Sighting {
    Map *seen;
    const Text *key;
} Sighting;

static void remember(void *context) {
    Sighting *sighting = context;
    *map_slot(&arena, sighting->seen, sighting->key->bytes, sighting->key->length) = sighting->seen;
}

/* Frees the key. Without memory everything is new: a repeat is better than a loss. */
static bool is_new(Map *seen, Text *key) {
    bool is_known = !key->failed && map_get(seen, key->bytes, key->length);
    if (!key->failed && !is_known)
        arena_try(&arena, remember, &(Sighting){seen, key});
    text_free(key);
    return !is_known;
}

static Text start_key(const ReportError *error) {
    Text key = {0};
    text_format(&key, "%d %d %s\n", error->kind, error->access, error->kernel ? error->kernel : "");
    return key;
}

/* Holds all that the site depends on, so that a repeat is dropped before any symbolising. */
static bool is_new_record(const ReportError *error) {
    Text key = start_key(error);
    text_format(&key, "%u", error->ptx_line);
    if (error->kind == REPORT_LEAK)
        text_format(&key, " %d %s:%u", error->space, error->allocated_in.file ?: "",
                    error->allocated_in.line);
    for (uint32_t index = 0; index < error->frame_count; index++) {
        const ReportFrame *frame = &error->frames[index];
        text_format(&key, "\n%s:%u", frame->file ? frame->file : "", frame->line);
    }
    ReportStack stack = error->stacks[report_own_event(error)];
    text_format(&key, "\n%p\n", (const void *)stack.script);
    text_add_bytes(&key, stack.addresses, stack.count * sizeof *stack.addresses);
    return is_new(&seen_records, &key);
}

static bool is_new_site(Map *seen, const ReportFinding *finding) {
    const ReportPlace *place = finding->place;
    /* A wrapper makes every allocation on one line, so leaks differ by their whole stacks. */
    if (finding->error.kind == REPORT_LEAK)
        return true;
    Text key = start_key(&finding->error);
    if (place && place->file) {
        text_format(&key, "%s:%u", place->file, place->line);
    } else if (finding->error.kernel && !finding->error.suspect_count &&
               !finding->error.in_machine_code) {
        text_format(&key, "%u", finding->error.ptx_line);
    } else if (place && place->function) {
        text_format(&key, "%s+%" PRIx64, place->function, place->offset);
    } else {
        /* In a stripped program the innermost frames are the static runtime's, and the same for
         * every call. Only the whole stack tells sites apart, and that is new. */
        text_free(&key);
        return true;
    }
    return is_new(seen, &key);
}

static void print_without_memory(const ReportError *error) {
    char line[128];
    snprintf(line, sizeof line, "warpsan: %s at 0x%" PRIx64 " (no memory for a full report)\n",
             report_kind_name(error->kind), error->address);
    report_channel_print(line, strlen(line));
}

/* NULL when memory runs out. */
static json_t *describe_error(const ReportFinding *finding) {
    Text text = {0};
    report_write_text(&text, finding);
    json_t *json = report_json_set(report_write_json(finding), "text",
                                   text.failed ? NULL : report_json_string(text.bytes));
    text_free(&text);
    return report_json_set(json, "report", json_null());
}

static void print(const json_t *json, const ReportError *error) {
    const ReportSettings *settings = report_settings();
    Text text = {0};
    report_present(&text, json, &settings->style, settings->log_file ? -1 : STDERR_FILENO);
    if (text.failed)
        print_without_memory(error);
    else
        report_channel_log(text.bytes, text.length);
    text_free(&text);
}

/* Stored before it is printed, since printing may block until the program is killed. */
static void deliver(json_t *json, const ReportError *error) {
    const ReportSettings *settings = report_settings();
    uint64_t number = report_channel_status()->errors++;
    if (!json) {
        print_without_memory(error);
        return;
    }
    bool is_left = owner || settings->defers_printing;
    char stream[REPORT_STREAM_NAME_BYTES] = REPORT_LOG_STREAM;
    if (!settings->log_file)
        report_channel_name_stderr(stream);
    bool is_stored = report_channel_store(
        json_pack("{sO so sI ss}", "error", json, "id", json_sprintf("%" PRIu64, number), "owner",
                  (json_int_t)owner, "printed_to", is_left ? "" : stream));
    if (!is_stored || (!is_left && report_is_printed(number, &settings->style)))
        print(json, error);
}

static bool is_suppressed(const json_t *json) {
    if (!has_read_rules)
        report_channel_read_rules(&rules);
    has_read_rules = true;
    return json && report_rules_match(&rules, json);
}

/* A site that was suppressed for its stack must still be reported for another. */
static bool judge(const ReportError *error, const ReportFinding *finding) {
    json_t *json = finding ? describe_error(finding) : NULL;
    bool is_passed_over = is_suppressed(json);
    bool is_first = !finding || error->witness ||
                    is_new_site(is_passed_over ? &seen_suppressed : &seen_sites, finding);
    if (is_first && is_passed_over)
        report_count(&report_channel_status()->suppressed);
    else if (is_first)
        deliver(json, error);
    json_decref(json);
    return is_first;
}

bool report_error(const ReportError *error) {
    report_attach();
    ReportGuard guard = report_guard_enter(&lock);
    bool is_first = error->witness || is_new_record(error);
    if (is_first) {
        Arena scratch = {0};
        is_first = judge(error, report_resolve(&scratch, error));
        arena_free(&scratch);
    }
    report_guard_leave(guard);
    return is_first;
}

void report_set_owner(uint32_t process) {
    report_attach();
    owner = process;
}

void report_forget_errors(void) {
    ReportGuard guard = report_guard_enter(&lock);
    seen_records = seen_sites = seen_suppressed = (Map){0};
    report_guard_leave(guard);
}

static void print_line(const char *words) {
    Text line = {0};
    text_add(&line, "warpsan: ");
    report_add_printable(&line, words);
    text_add(&line, "\n");
    report_channel_print(line.bytes, line.length);
    text_free(&line);
}

static void deliver_note(const char *note) {
    if (!report_channel_store(json_pack("{so}", "note", report_json_string(note))))
        print_line(note);
}

void report_note(const char *format, ...) {
    report_attach();
    ReportGuard guard = report_guard_enter(&lock);
    char note[MAX_NOTE_BYTES] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    if (seen_notes.count < MAX_NOTES) {
        Text key = {0};
        text_add(&key, note);
        if (is_new(&seen_notes, &key))
            deliver_note(note);
        if (seen_notes.count == MAX_NOTES)
            deliver_note("a process had more notes, which are left out");
    }
    report_guard_leave(guard);
}

void report_set_awaiting(bool is_awaiting) {
    report_channel_status()->awaiting += is_awaiting ? 1 : -1;
}

void report_progress(const char *format, ...) {
    int old_errno = errno;
    char line[MAX_NOTE_BYTES] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (isatty(STDERR_FILENO))
        print_line(line);
    errno = old_errno;
}

typedef struct Description {
    Arena arena;
    Text text;
    ReportStack stack;
    const char *name;
} Description;

static void write_description(void *context) {
    Description *self = context;
    if (self->name)
        report_add_name(&self->text, report_demangle(&self->arena, self->name));
    else
        report_write_places(&self->text, report_symbolise(&self->arena, self->stack, NULL));
}

static void describe(char *to, size_t size, Description *self, const char *unknown) {
    report_attach();
    ReportGuard guard = report_guard_enter(&lock);
    bool is_known = arena_try(&self->arena, write_description, self) && self->text.length;
    snprintf(to, size, "%s", is_known && !self->text.failed ? self->text.bytes : unknown);
    text_free(&self->text);
    arena_free(&self->arena);
    report_guard_leave(guard);
}

void report_describe_stack(char *to, size_t size, ReportStack stack) {
    describe(to, size, &(Description){.stack = stack}, "an unknown place");
}

void report_describe_name(char *to, size_t size, const char *mangled) {
    describe(to, size, &(Description){.name = mangled}, "an unknown kernel");
}
