#include "report/run.h"

#include "report/channel.h"
#include "report/suppress.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 30 };

/* It holds what lies outside the arena, so that this is freed even if the work is abandoned. */
typedef struct Collector {
    ReportRun *run;
    const char *folder;
    Error *error;
    bool failed;
    Text file;
    json_t *event;
    DIR *listing;
} Collector;

static bool create_file(const char *folder, const char *name, const void *bytes, size_t size,
                        Error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool created = file >= 0 && write(file, bytes, size) == (ssize_t)size;
    if (!created)
        error_set(error, "cannot write in %s: %s", folder, strerror(errno));
    if (file >= 0)
        close(file);
    return created;
}

bool report_run_prepare(const char *folder, Error *error) {
    static const ReportStatus empty;
    return create_file(folder, REPORT_STATUS_FILE, &empty, sizeof empty, error) &&
           create_file(folder, REPORT_EVENTS_FILE, "", 0, error);
}

bool report_run_set_rules(const char *folder, const Text *rules, Error *error) {
    return !rules->length ||
           create_file(folder, REPORT_RULES_FILE, rules->bytes, rules->length, error);
}

static bool read_file(Collector *collector, const char *name) {
    const char *path = arena_format(&collector->run->arena, "%s/%s", collector->folder, name);
    text_free(&collector->file);
    if (text_read_file(&collector->file, path, MAX_FILE_BYTES))
        return true;
    collector->failed = true;
    return error_set(collector->error, "cannot read %s: %s", path, strerror(errno));
}

static void add_event(Collector *collector, const char *own_stream) {
    ReportRun *run = collector->run;
    const char *text, *stream, *id;
    json_t *error, *explanation;
    int is_expected;
    if (!json_unpack(collector->event, "{ss}", "note", &text)) {
        report_run_add_note(run, text);
    } else if (!json_unpack(collector->event, "{so ss}", "explanation", &explanation, "name",
                            &text)) {
        json_object_set(run->explanations, text, explanation);
    } else if (!json_unpack(collector->event, "{so ss ss}", "error", &error, "id", &id,
                            "printed_to", &stream)) {
        json_array_append(run->errors, error);
        if (strcmp(stream, own_stream) != 0 && strcmp(stream, REPORT_LOG_STREAM) != 0)
            json_object_set(run->unseen, id, error);
    } else if (!json_unpack(collector->event, "{ss sb}", "shown", &id, "expected", &is_expected)) {
        run->expected_count += json_object_del(run->unseen, id) == 0 && is_expected;
    }
}

/* A line that was cut short is passed over. If it was an error, the status still counts it. */
static void read_events(Collector *collector) {
    char own_stream[REPORT_STREAM_NAME_BYTES];
    report_channel_name_stderr(own_stream);
    if (!read_file(collector, REPORT_EVENTS_FILE))
        return;
    const char *end = collector->file.bytes + collector->file.length;
    for (const char *line = collector->file.bytes; line < end;) {
        size_t length = strcspn(line, "\n");
        json_decref(collector->event);
        collector->event = json_loadb(line, length, 0, NULL);
        if (collector->event)
            add_event(collector, own_stream);
        line += length + 1;
    }
}

static void read_status(Collector *collector) {
    ReportRun *run = collector->run;
    uint64_t stored = run->error_count = json_array_size(run->errors);
    if (!read_file(collector, REPORT_STATUS_FILE) || collector->file.length < sizeof(ReportStatus))
        return;
    const ReportStatus *status = (const ReportStatus *)collector->file.bytes;
    run->attached = status->attached;
    run->suppressed_count = status->suppressed;
    run->counts_lost |= status->lost_counters != 0;
    if (status->awaiting)
        report_run_add_note(run, "a process ended abruptly without waiting for its last kernels, "
                                 "so errors may have been missed");
    if (status->errors > stored) {
        run->error_count = status->errors;
        report_run_add_note(run, arena_format(&run->arena, "%" PRIu64 REPORT_UNSTORED_NOTE,
                                              run->error_count - stored));
    }
}

/* The file was mapped in a program with memory bugs, so nothing in it is trusted. */
static bool read_record(Collector *collector, const ReportCountRecord *record, size_t room) {
    size_t size = record->size;
    if (size <= sizeof *record || size > room || size % 8 || record->tally >= REPORT_TALLY_COUNT)
        return false;
    const char *strings[3], *at = record->strings, *end = (const char *)record + size;
    for (size_t index = 0; index < COUNT_OF(strings); index++) {
        strings[index] = at;
        at = memchr(at, '\0', (size_t)(end - at));
        if (!at++)
            return false;
    }
    if (record->count)
        report_run_add_count(collector->run, report_run_kernel(collector->run, strings[0], NULL),
                             (ReportCount){record->tally, strings[1], strings[2], record->count});
    return true;
}

static void read_counts(Collector *collector, const char *name) {
    if (!read_file(collector, name))
        return;
    for (size_t at = 0; at + sizeof(ReportCountRecord) <= collector->file.length;) {
        const ReportCountRecord *record = (const ReportCountRecord *)(collector->file.bytes + at);
        if (!record->size)
            return;
        if (!read_record(collector, record, collector->file.length - at)) {
            collector->run->counts_lost = true;
            return;
        }
        at += record->size;
    }
}

static void collect(void *context) {
    Collector *collector = context;
    ReportRun *run = collector->run;
    read_events(collector);
    read_status(collector);
    for (struct dirent *entry; (entry = readdir(collector->listing));)
        if (!strncmp(entry->d_name, REPORT_COUNTS_PREFIX, strlen(REPORT_COUNTS_PREFIX)))
            read_counts(collector, entry->d_name);
    if (run->counts_lost)
        report_run_add_note(run, REPORT_COUNTS_LOST_NOTE);
    report_run_sort(run);
}

bool report_run_collect(ReportRun *run, const char *folder, Error *error) {
    Collector collector = {.run = run, .folder = folder, .error = error};
    collector.listing = opendir(folder);
    if (!collector.listing)
        return error_set(error, "cannot read %s: %s", folder, strerror(errno));
    run->errors = json_array();
    run->explanations = json_object();
    run->unseen = json_object();
    bool had_memory = run->errors && run->unseen && run->explanations &&
                      arena_try(&run->arena, collect, &collector);
    closedir(collector.listing);
    json_decref(collector.event);
    text_free(&collector.file);
    return had_memory ? !collector.failed : error_set(error, "out of memory");
}

bool report_run_is_fully_checked(const ReportRun *run) {
    return (run->totals[REPORT_CHECKED] || run->totals[REPORT_PROVED]) &&
           !run->totals[REPORT_UNCHECKED] && !run->counts_lost;
}

void report_run_free(ReportRun *run) {
    json_decref(run->errors);
    json_decref(run->explanations);
    json_decref(run->saved);
    json_decref(run->unseen);
    arena_free(&run->arena);
    *run = (ReportRun){0};
}
