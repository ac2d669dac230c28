/* Frames are interned from the outermost on, so stacks share their callers. That takes
 * microseconds, so a cache leads from the hash of the raw frames to the result. */
#include "memory/script_stack.h"

#include "base/map.h"
#include "memory/python_frames.h"
#include "memory/thread.h"
#include "report/report.h"

#include <limits.h>
#include <string.h>

/* Past either limit, new stacks lose their Python frames. */
enum { MAX_PAIRS = 1 << 19, MAX_FRAMES = 1 << 19, MAX_FUNCTION_BYTES = 512 };

/* An entry has a StackId in its low bits, and the hash's bits above them. */
enum { RECENT_COUNT = 1 << 10, CACHE_ROWS = 1 << 14, CACHE_WAYS = 4, ID_MASK = (1 << 20) - 1 };
_Static_assert(STACK_MAX_COUNT + MAX_PAIRS <= ID_MASK, "an id fits an entry");

typedef struct Pair {
    const ReportScriptFrame *script;
    uintptr_t native; /* as wide, so that a pair has no padding and can be a key */
} Pair;

typedef struct Request {
    const PythonFrames *frames;
    StackId native, id;
    bool is_full;
} Request;

/* The tables' lock guards writes. Pairs and frames never change once their id is handed out. */
static _Atomic uint64_t cache[CACHE_ROWS][CACHE_WAYS];
static _Atomic uint64_t recent[RECENT_COUNT]; /* small enough to stay in the processor's cache */
static Pair pairs[MAX_PAIRS];
static uint32_t pair_count, evictions;
static Arena arena;
static Map strings, known_frames, ids;

static const char *intern_string(const char *string) {
    size_t length = strlen(string);
    char *kept = map_get(&strings, string, length);
    if (!kept) {
        kept = arena_string(&arena, string, length);
        *map_slot(&arena, &strings, string, length) = kept;
    }
    return kept;
}

static const ReportScriptFrame *intern_frame(const PythonFrame *raw,
                                             const ReportScriptFrame *caller) {
    static char file[PATH_MAX], function[MAX_FUNCTION_BYTES];
    uint32_t line = python_frame_line(raw);
    if (!line)
        return caller;
    python_frame_file(raw, file, sizeof file);
    python_frame_function(raw, function, sizeof function);
    ReportScriptFrame frame = {caller, intern_string(function), intern_string(file), line};
    size_t key_bytes = offsetof(ReportScriptFrame, line) + sizeof frame.line;
    void *kept = map_get(&known_frames, &frame, key_bytes);
    if (!kept) {
        kept = arena_copy(&arena, &frame, 1, sizeof frame);
        *map_slot(&arena, &known_frames, &frame, key_bytes) = kept;
    }
    return kept;
}

static void intern(void *context) {
    Request *request = context;
    request->is_full = pair_count == MAX_PAIRS || known_frames.count >= MAX_FRAMES;
    if (request->is_full)
        return;
    Pair pair = {.native = request->native};
    for (uint32_t index = request->frames->count; index--;)
        pair.script = intern_frame(&request->frames->items[index], pair.script);
    void **slot = map_slot(&arena, &ids, &pair, sizeof pair);
    if (!*slot) {
        pairs[pair_count] = pair;
        *slot = (void *)(uintptr_t)(STACK_MAX_COUNT + pair_count++);
    }
    request->id = (StackId)(uintptr_t)*slot;
}

__attribute__((noinline, cold)) static StackId add(const PythonFrames *frames, StackId native,
                                                   uint64_t hash) {
    static atomic_bool has_said_full;
    Request request = {.frames = frames, .native = native, .id = native};
    thread_lock_tables();
    arena_try(&arena, intern, &request);
    _Atomic uint64_t *row = cache[hash % CACHE_ROWS];
    uint32_t way = 0;
    while (way < CACHE_WAYS && row[way])
        way++;
    row[way < CACHE_WAYS ? way : evictions++ % CACHE_WAYS] =
        (hash & ~(uint64_t)ID_MASK) | request.id;
    thread_unlock_tables();
    if (request.is_full && !atomic_exchange(&has_said_full, true))
        report_note("a process had over %d Python stacks, so later reports lack theirs", MAX_PAIRS);
    return request.id;
}

static bool is_for(uint64_t entry, uint64_t hash) {
    return (entry ^ hash) <= ID_MASK;
}

static StackId find(const PythonFrames *frames, StackId native) {
    uint64_t hash = (frames->hash + native) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
    uint64_t entry = atomic_load_explicit(&recent[hash % RECENT_COUNT], memory_order_acquire);
    if (is_for(entry, hash))
        return entry & ID_MASK;
    for (uint32_t way = 0; way < CACHE_WAYS; way++) {
        entry = atomic_load_explicit(&cache[hash % CACHE_ROWS][way], memory_order_acquire);
        if (is_for(entry, hash)) {
            atomic_store_explicit(&recent[hash % RECENT_COUNT], entry, memory_order_release);
            return entry & ID_MASK;
        }
    }
    return add(frames, native, hash);
}

StackId script_stack_join(StackId native) {
    PythonFrames frames;
    if (!python_frames_begin(&frames))
        return native;
    StackId id = find(&frames, native);
    python_frames_end();
    return id;
}

StackId stack_capture_script(void) {
    return script_stack_join(STACK_NONE);
}

static const Pair *pair_of(StackId id) {
    return id - STACK_MAX_COUNT < MAX_PAIRS ? &pairs[id - STACK_MAX_COUNT] : NULL;
}

StackId script_stack_native(StackId id) {
    return pair_of(id) ? (StackId)pair_of(id)->native : id;
}

const ReportScriptFrame *stack_script(StackId id) {
    return pair_of(id) ? pair_of(id)->script : NULL;
}
