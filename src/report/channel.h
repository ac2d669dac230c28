/* The files in a run's folder, which checked processes write and the command reads, and the
 * writer's side of them. No descriptor is kept, since programs close those they do not know. */
#ifndef WARPSAN_REPORT_CHANNEL_H
#define WARPSAN_REPORT_CHANNEL_H

#include "base/text.h"
#include "report/report.h"

#include <jansson.h>
#include <stddef.h>

/* One ReportStatus. The command makes it, so that it still works when the disk has filled up. */
#define REPORT_STATUS_FILE "status"
/* Lines of JSON, appended by all processes: {"note"}, {"error", "id", "owner", "printed_to"} or
 * {"explanation", "name"}. An error's owner adds {"shown": its id, "expected"}; the pytest plugin
 * knows this file. */
#define REPORT_EVENTS_FILE "events"
/* Any number of files of ReportCountRecords, each file filled by one process. */
#define REPORT_COUNTS_PREFIX "counts-"

typedef struct ReportStatus {
    ReportCounter attached;      /* times the library was loaded */
    ReportCounter errors;        /* stored or not */
    ReportCounter lost_counters; /* that could not be given a place in a file */
    ReportCounter suppressed;
    ReportCounter awaiting; /* processes that have launched since they last waited */
} ReportStatus;

typedef struct ReportCountRecord {
    ReportCounter count;
    _Atomic uint32_t
        size; /* of the whole record, a multiple of 8; written last, 0 after the last */
    uint32_t tally;
    char strings[]; /* the kernel, the reason and the remedy, each with its NUL */
} ReportCountRecord;

/* The run's status, or a private one when there is no run. */
ReportStatus *report_channel_status(void);

/* Appends the event, which it takes. */
bool report_channel_store(json_t *event);

/* Maps a new, zeroed file of counts. NULL on failure. */
void *report_channel_map_counts(size_t size);

/* Writes to standard error. */
bool report_channel_print(const char *text, size_t length);

/* Appends to the log, or else writes to standard error. */
void report_channel_log(const char *text, size_t length);

/* Reads the suppressions. It leaves `rules` empty if there are none. */
void report_channel_read_rules(Text *rules);

/* The "printed_to" of an error that went to the log. */
#define REPORT_LOG_STREAM "log"

/* Names the file behind standard error, so that two processes can tell whether they share it. */
enum { REPORT_STREAM_NAME_BYTES = 40 };
void report_channel_name_stderr(char name[REPORT_STREAM_NAME_BYTES]);

#endif
