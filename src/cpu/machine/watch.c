/* Watches a long launch: shows its progress, and notices when all of its threads only spin.
 *
 * A warp that spins on memory that never changes comes back to the same registers. One that counts
 * or reads the clock does not, and is left to run. */
#include "base/clock.h"
#include "cpu/machine/state.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LOOK_EVERY_MS = 100, PROGRESS_AFTER_MS = 2000, PROGRESS_EVERY_MS = 500, MILLION = 1000000 };

static uint64_t hash_registers(const CpuWarp *warp) {
    uint64_t hash = warp->live;
    for (const CpuPath *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        for (const CpuFrame *frame = path->frame; frame; frame = frame->parent) {
            const uint64_t *word = cpu_slot(frame, -(CpuSlot)frame->code->register_bytes);
            uint64_t part = 0;
            for (; word < (const uint64_t *)frame; word++)
                part = (part ^ *word ^ part >> 29) * UINT64_C(0x9e3779b97f4a7c15);
            hash += part;
        }
    }
    return hash;
}

static bool is_in_new_state(CpuWarp *warp) {
    uint64_t hash = hash_registers(warp), *seen = warp->seen_states;
    for (int i = 0; i < CPU_WATCHED_STATES; i++)
        if (seen[i] == hash)
            return false;
    memmove(seen + 1, seen, (CPU_WATCHED_STATES - 1) * sizeof *seen);
    seen[0] = hash;
    return true;
}

static void become_active(CpuWorker *worker) {
    if (worker->still)
        atomic_fetch_add(&worker->grid->moving_workers, 1);
    worker->still = false;
    worker->still_ms = 0;
}

void cpu_watch_moved(CpuWorker *worker) {
    atomic_fetch_add_explicit(&worker->grid->changes, 1, memory_order_relaxed);
    become_active(worker);
}

static void show_progress(CpuGrid *grid, uint64_t now) {
    uint_fast64_t shown = grid->progress_shown_ns;
    if (now < grid->started_ns + (uint64_t)PROGRESS_AFTER_MS * MILLION ||
        now < shown + (uint64_t)PROGRESS_EVERY_MS * MILLION || !isatty(STDERR_FILENO) ||
        !atomic_compare_exchange_strong(&grid->progress_shown_ns, &shown, now))
        return;
    fprintf(stderr, "\rwarpsan: %.40s: %lu of %lu blocks, %lu s\033[K", grid->launch->kernel->name,
            (uint64_t)grid->finished_blocks, grid->block_count,
            (now - grid->started_ns) / MILLION / 1000);
}

void cpu_watch_end(CpuGrid *grid) {
    if (grid->progress_shown_ns)
        fputs("\r\033[K", stderr);
}

static void report_spinning(const CpuBlock *block) {
    for (const CpuWarp *warp = block->warps; warp < block->warps + block->warp_count; warp++)
        for (const CpuPath *path = warp->paths; path < warp->paths + warp->path_count; path++)
            if (!warp->blocked && path->state == CPU_PATH_READY)
                cpu_fault(warp, path->op, cpu_first_lane(path->lanes), CPU_DEADLOCKED,
                          "deadlock: every thread waits for a change that none of them makes");
}

void cpu_watch_blocks(CpuWorker *worker, CpuBlock *const *blocks, uint32_t count) {
    CpuGrid *grid = worker->grid;
    uint64_t now = clock_ns();
    if (now - worker->looked_ns < (uint64_t)LOOK_EVERY_MS * MILLION)
        return;
    worker->looked_ns = now;
    show_progress(grid, now);

    bool moved = !count;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < blocks[i]->warp_count; k++)
            moved |= is_in_new_state(&blocks[i]->warps[k]);
    if (moved)
        cpu_watch_moved(worker);
    uint64_t changes = grid->changes;
    if (changes != worker->seen_changes) {
        worker->seen_changes = changes;
        become_active(worker);
        return;
    }
    /* Looks are counted, not time, so a stopped or starved process is not accused. */
    worker->still_ms += LOOK_EVERY_MS;
    if (worker->still_ms < grid->launch->patience_ms)
        return;
    if (!worker->still)
        atomic_fetch_sub(&grid->moving_workers, 1);
    worker->still = true;
    if (grid->moving_workers == 0)
        report_spinning(blocks[0]);
}
