#include "launch/blocks/blocks.h"

#include "abi/ledger.h"
#include "launch/modules/heap_users.h"
#include "launch/twins/instance.h"
#include "memory/store.h"
#include "report/settings.h"

/* The heap grows by GROWTH times its size. One part of that is for the quarantine, and the rest for
 * redzones. */
enum { GROWTH = 3, MOST_SPARE = 768 << 20, AFFORDABLE_PART = 8, CELL_BYTES = sizeof(uint64_t) };

static _Atomic bool any_was_opened;

static bool upload(const Context *context, const uint64_t *words, size_t bytes) {
    return store_upload(heap_store(context->heap), context->scratch + SCRATCH_HEAP, words, bytes) ==
           CUDA_SUCCESS;
}

/* A green context shares its heap with the primary one, and we cannot tell which these are. */
static void close_ledgers(Context *all, const Context *culprit, const char *reason) {
    for (Context *context = all; context; context = context->next) {
        if (context->blocks.state != BLOCKS_OPEN || (culprit && context->device != culprit->device))
            continue;
        upload(context, &(uint64_t){0}, sizeof(uint64_t));
        context->blocks.state = BLOCKS_CLOSED;
        report_note("blocks of the device heap were not checked after %s", reason);
    }
}

static bool make_ledger(const Context *context, size_t limit, size_t spare) {
    uint64_t window = BLOCK_LEAST_EXTENT;
    while (window < limit + spare && window < LEDGER_MAX_WINDOW)
        window *= 2;
    uint64_t cells = window >> LEDGER_FIRST_SHIFT, all_cells = 0;
    for (int level = 0; level < LEDGER_LEVELS; level++)
        all_cells += ((cells - 1) >> level * LEDGER_LEVEL_BITS) + 1;
    Store *store = heap_store(context->heap);
    uint64_t ring = store_device(store, (LEDGER_RING_SLOTS + all_cells) * CELL_BYTES);
    const uint64_t words[LEDGER_WORD(BYTES)] = {
        [LEDGER_WORD(TABLE)] = ring + (uint64_t)LEDGER_RING_SLOTS * CELL_BYTES,
        [LEDGER_WORD(MASK)] = cells - 1,
        [LEDGER_WORD(LOW)] = UINT64_MAX,
        [LEDGER_WORD(RING)] = ring,
        [LEDGER_WORD(MAY_USE)] = limit,
        [LEDGER_WORD(MAY_PAD)] = spare - spare / GROWTH,
        [LEDGER_WORD(MAY_HOLD)] = spare / GROWTH,
        [LEDGER_WORD(TALLIES)] = report_settings()->leak_check
                                     ? store_device(store, (size_t)TALLY_COUNT * TALLY_BYTES)
                                     : 0,
    };
    return ring && upload(context, words, sizeof words);
}

/* The driver takes the heap's memory at the next launch, which must not fail because of us. */
static size_t choose_spare(size_t limit) {
    size_t spare = limit < MOST_SPARE / GROWTH ? GROWTH * limit : MOST_SPARE, available, total;
    if (DRIVER_CALL(cuMemGetInfo_v2, &available, &total) != CUDA_SUCCESS || available < limit)
        return 0;
    size_t affordable = (available - limit) / AFFORDABLE_PART;
    return spare < affordable ? spare : affordable;
}

/* Returns why it could not. The driver refuses a new size once a kernel has used the heap, so
 * success also proves that there is no block which the ledger lacks. */
static const char *open_ledger(Context *context) {
    size_t limit = 0, granted = 0;
    context->blocks.own_limit = 0;
    if (DRIVER_CALL(cuCtxGetLimit, &limit, CU_LIMIT_MALLOC_HEAP_SIZE) != CUDA_SUCCESS)
        return "the driver did not tell its size";
    size_t wanted = limit + choose_spare(limit);
    if (DRIVER_CALL(cuCtxSetLimit, CU_LIMIT_MALLOC_HEAP_SIZE, wanted) == CUDA_ERROR_INVALID_VALUE)
        return "an unchecked kernel had used it";
    DRIVER_CALL(cuCtxGetLimit, &granted, CU_LIMIT_MALLOC_HEAP_SIZE);
    if (granted > limit && make_ledger(context, limit, granted - limit)) {
        context->blocks.own_limit = limit;
        return NULL;
    }
    DRIVER_CALL(cuCtxSetLimit, CU_LIMIT_MALLOC_HEAP_SIZE, limit);
    return "it could not be enlarged for their redzones";
}

static void start(Context *all, Context *context) {
    any_was_opened = true;
    DriverScope scope = driver_enter(context->handle);
    const char *obstacle = open_ledger(context);
    driver_leave(scope);
    if (obstacle) {
        report_note("blocks of the device heap were not checked, since %s", obstacle);
        context->blocks.state = BLOCKS_CLOSED;
        upload(context, &(uint64_t){0}, sizeof(uint64_t));
        close_ledgers(all, context, "another context of the device used the heap");
    } else {
        context->blocks.state = BLOCKS_OPEN;
    }
}

void blocks_before_twin(Instance *instance) {
    Context *context = instance->context;
    if (context->blocks.state != BLOCKS_UNUSED)
        return;
    Context *all = context_lock_all();
    if (context->blocks.state == BLOCKS_UNUSED)
        start(all, context);
    context_unlock_all();
}

void blocks_before_original(Instance *instance) {
    if (!any_was_opened || (instance && !heap_users_include(instance)))
        return;
    close_ledgers(context_lock_all(), instance ? instance->context : NULL,
                  "an unchecked kernel ran that may call malloc or free");
    context_unlock_all();
}

CUresult blocks_set_limit(CUresult (*set)(CUlimit, size_t), CUlimit limit, size_t value) {
    CUresult result = set(limit, value);
    bool matters = result == CUDA_SUCCESS && limit == CU_LIMIT_MALLOC_HEAP_SIZE && any_was_opened;
    Context *context = matters ? context_current() : NULL;
    if (!context)
        return result;
    /* No twin has used the heap yet, but one may wait in a graph. */
    Context *all = context_lock_all();
    if (context->blocks.state != BLOCKS_UNUSED)
        start(all, context);
    context_unlock_all();
    return result;
}

void blocks_correct_limit(size_t *value, CUlimit limit) {
    bool matters = limit == CU_LIMIT_MALLOC_HEAP_SIZE && any_was_opened;
    const Context *context = matters ? context_current() : NULL;
    if (!context)
        return;
    context_lock_all();
    if (context->blocks.own_limit)
        *value = context->blocks.own_limit;
    context_unlock_all();
}
