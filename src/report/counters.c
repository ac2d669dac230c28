#include "report/counters.h"

#include "base/map.h"
#include "base/number.h"
#include "base/text.h"
#include "report/channel.h"
#include "report/guard.h"

#include <string.h>

/* A cache line for each counter, so that threads which launch different kernels do not collide. */
enum { FILE_BYTES = 64 << 10, RECORD_ALIGNMENT = 64, MAX_RECORD_BYTES = 16 << 20 };

/* The lock guards all of these. It is not the errors' lock, so a slow report delays no launch. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena arena;
static Map known; /* from the tally and the strings to a counter */
static char *free_start;
static size_t free_bytes;

static ReportCounter discarded;

typedef struct Request {
    Text key; /* one byte of tally, then the record's strings */
    ReportCounter *counter;
} Request;

static void lock_for_fork(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

/* The child adds to the counters that it inherited, but the rest of their file is the parent's. */
static void unlock_in_child(void) {
    free_bytes = 0;
    pthread_mutex_unlock(&lock);
}

void report_counters_watch_forks(void) {
    pthread_atfork(lock_for_fork, unlock_in_parent, unlock_in_child);
}

static ReportCounter *add_record(const Text *key) {
    size_t size = round_up(sizeof(ReportCountRecord) + key->length - 1, RECORD_ALIGNMENT);
    if (size > free_bytes) {
        size_t file_bytes = size > FILE_BYTES ? size : FILE_BYTES;
        char *mapping = size <= MAX_RECORD_BYTES ? report_channel_map_counts(file_bytes) : NULL;
        if (!mapping)
            return NULL;
        free_start = mapping;
        free_bytes = file_bytes;
    }
    ReportCountRecord *record = (ReportCountRecord *)free_start;
    free_start += size;
    free_bytes -= size;
    record->tally = (uint8_t)key->bytes[0];
    memcpy(record->strings, key->bytes + 1, key->length - 1);
    atomic_store_explicit(&record->size, (uint32_t)size, memory_order_release);
    return &record->count;
}

static void find_or_add(void *context) {
    Request *request = context;
    void **slot = map_slot(&arena, &known, request->key.bytes, request->key.length);
    if (!*slot)
        *slot = (void *)add_record(&request->key);
    request->counter = *slot;
}

ReportCounter *report_counter(ReportTally tally, const char *kernel, const char *reason,
                              const char *remedy) {
    report_attach();
    ReportGuard guard = report_guard_enter(&lock);
    Request request = {0};
    text_format(&request.key, "%c%s%c%s%c%s%c", tally, kernel ? kernel : "", '\0',
                reason ? reason : "", '\0', remedy ? remedy : "", '\0');
    if (!request.key.failed)
        arena_try(&arena, find_or_add, &request);
    text_free(&request.key);
    if (!request.counter)
        report_count(&report_channel_status()->lost_counters);
    report_guard_leave(guard);
    return request.counter ? request.counter : &discarded;
}
