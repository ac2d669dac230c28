/* A grid: workers take its clusters in order. A worker runs one at a time, and takes on more
 * only while those it has are polling memory, since they may be waiting for a later one. */
#include "cpu/machine/state.h"

#include "base/clock.h"
#include "cpu/machine/threads.h"
#include "cpu/memory/pool.h"

#include <sched.h>
#include <stdlib.h>
#include <xmmintrin.h>

enum { MAX_RESIDENT = CPU_MULTIPROCESSORS * CPU_BLOCKS_PER_MULTIPROCESSOR };

/* Round to nearest, keep subnormals, mask exceptions: the host program may have set otherwise. */
enum { DEFAULT_FLOAT_CONTROL = 0x1f80 };

/* The first `running` blocks are those of unfinished clusters, one cluster after another. The rest
 * are kept to be used again. */
typedef struct Residents {
    CpuBlock *blocks[MAX_RESIDENT];
    uint32_t running, count;
} Residents;

static bool admit(CpuWorker *worker, Residents *residents) {
    CpuGrid *grid = worker->grid;
    uint32_t first = residents->running, end = first + grid->cluster_blocks;
    if (end > MAX_RESIDENT)
        return false;
    uint64_t number = atomic_fetch_add(&grid->next_block, grid->cluster_blocks);
    if (number >= grid->block_count)
        return false;
    for (; residents->count < end; residents->count++)
        if (!(residents->blocks[residents->count] = cpu_block_create(worker)))
            return cpu_fault_out_of_memory(grid);
    residents->running = end;
    return cpu_cluster_start(residents->blocks + first, number);
}

static void retire(CpuWorker *worker, Residents *residents, uint32_t first) {
    uint32_t size = worker->grid->cluster_blocks;
    residents->running -= size;
    for (uint32_t rank = 0; rank < size; rank++) {
        CpuBlock *block = residents->blocks[first + rank];
        residents->blocks[first + rank] = residents->blocks[residents->running + rank];
        residents->blocks[residents->running + rank] = block;
    }
    atomic_fetch_add(&worker->grid->finished_blocks, size);
    cpu_watch_moved(worker);
}

/* Returns whether every cluster that is left was polling. */
static bool run_each(CpuWorker *worker, Residents *residents) {
    bool all_polled = true;
    for (uint32_t first = residents->running; first && !cpu_grid_stopped(worker->grid);) {
        first -= worker->grid->cluster_blocks;
        CpuClusterState state = cpu_cluster_run(residents->blocks + first);
        if (state == CPU_CLUSTER_FINISHED)
            retire(worker, residents, first);
        all_polled &= state != CPU_CLUSTER_BUSY;
    }
    return all_polled;
}

static void work(void *context) {
    CpuGrid *grid = context;
    CpuWorker worker = {.grid = grid, .looked_ns = clock_ns()};
    worker.spare_frames = calloc(grid->launch->kernel->codes.count, sizeof(CpuFrame *));
    if (!worker.spare_frames) {
        cpu_fault_out_of_memory(grid);
        return;
    }
    unsigned float_control = _mm_getcsr();
    _mm_setcsr(DEFAULT_FLOAT_CONTROL);
    atomic_fetch_add(&grid->moving_workers, 1);

    Residents residents = {0};
    for (bool wants_more = true; !cpu_grid_stopped(grid);) {
        if (wants_more && !admit(&worker, &residents)) {
            if (!residents.running)
                break;
            *grid->launch->polling = true;
            sched_yield();
        }
        wants_more = run_each(&worker, &residents);
        if (!cpu_grid_stopped(grid))
            cpu_watch_blocks(&worker, residents.blocks, residents.running);
    }

    atomic_fetch_sub(&grid->moving_workers, 1);
    _mm_setcsr(float_control);
    for (uint32_t i = 0; i < residents.count; i++)
        cpu_block_destroy(residents.blocks[i]);
    cpu_frame_free_spares(&worker);
    free(worker.spare_frames);
}

CpuOutcome cpu_launch_run(CpuLaunch *launch) {
    CpuGrid grid = {
        .launch = launch,
        .block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2],
        .cluster_blocks = launch->cluster[0] * launch->cluster[1] * launch->cluster[2],
        .constant_base = cpu_pool_base(CPU_POOL_CONSTANT),
        .started_ns = clock_ns(),
    };
    launch->message[0] = '\0';
    cpu_threads_share(work, &grid, grid.block_count / grid.cluster_blocks);
    cpu_watch_end(&grid);
    return grid.outcome;
}
