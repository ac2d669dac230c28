/* A running kernel. A worker thread owns its blocks, their warps and their frames; only the grid
 * is shared, through its atomic fields. */
#ifndef WARPSAN_CPU_MACHINE_STATE_H
#define WARPSAN_CPU_MACHINE_STATE_H

#include "cpu/machine/launch.h"

#include <stdatomic.h>

/* Generic addresses of the spaces that are not global memory. No host address is this high. */
#define CPU_SHARED_WINDOW UINT64_C(0x800100000000)
#define CPU_LOCAL_WINDOW UINT64_C(0x800200000000)
#define CPU_PARAMETER_WINDOW UINT64_C(0x800300000000)
enum { CPU_WINDOW_BYTES = 1 << 24 };

/* As on a GPU, the top byte of a 32-bit shared address is the rank of a block in its cluster. */
enum { CPU_RANK_SHIFT = 24 };

/* Stacks grow down from here, as a GPU's do. */
enum { CPU_STACK_TOP = CPU_WINDOW_BYTES - 512 };

enum { CPU_BARRIERS = 16, CPU_CLUSTER_BARRIER = CPU_BARRIERS, CPU_WATCHED_STATES = 4 };

/* One call, shared by the lanes that made it from the same place. Its registers lie below it. */
struct CpuFrame {
    const CpuCode *code;
    const CpuOp *call;
    CpuFrame *parent, *children, *sibling;
    uint32_t lanes; /* those inside it or its callees */
    uint32_t depth;
    /* Local addresses, downwards: its caller's end, its variables, and what alloca gave last. */
    uint32_t top, base, end;
};

typedef enum CpuPathState {
    CPU_PATH_READY,
    CPU_PATH_DEFERRED, /* has had its turn, and may be spinning on another path */
    CPU_PATH_WAITING,  /* at a collective op, for other lanes */
} CpuPathState;

/* Lanes that are at the same op of the same frame. */
typedef struct CpuPath {
    const CpuOp *op;
    CpuFrame *frame;
    uint32_t lanes;
    CpuPathState state;
} CpuPath;

typedef struct CpuBlock CpuBlock;

struct CpuWarp {
    CpuBlock *block;
    uint32_t index;
    uint32_t live; /* lanes that have not exited */
    CpuFrame *root;
    uint32_t path_count; /* the running path is not among them */
    CpuPath paths[CPU_LANES];

    /* What each lane brought to its collective op, and the lanes with which the op is running. */
    uint32_t members[CPU_LANES];
    uint64_t brought[CPU_LANES];
    uint32_t gathered;

    bool blocked; /* at the block's barrier `barrier` */
    uint32_t barrier, barrier_votes, barrier_voters;
    uint32_t at_cluster_barrier; /* the lanes that have arrived there */
    bool polled; /* has looked at memory that another thread may be about to change */

    uint8_t *stack; /* `stack_bytes` for each lane, ending at the local address CPU_WINDOW_BYTES */
    uint32_t stack_bytes;
    uint32_t thread[3][CPU_LANES];
    uint64_t seen_states[CPU_WATCHED_STATES];
};

typedef struct CpuBarrier {
    uint32_t warps, expected_threads; /* 0 threads: the whole block */
    uint32_t votes, voters;
} CpuBarrier;

typedef struct CpuGrid {
    CpuLaunch *launch;
    uint64_t block_count, constant_base, started_ns;
    uint32_t cluster_blocks;
    atomic_uint_fast64_t next_block, finished_blocks;
    _Atomic CpuOutcome outcome;
    atomic_uint_fast64_t changes; /* grows whenever a worker sees that its threads moved */
    atomic_int moving_workers;
    atomic_uint_fast64_t progress_shown_ns;
} CpuGrid;

typedef struct CpuWorker {
    CpuGrid *grid;
    CpuFrame **spare_frames; /* a list for each code, linked by `sibling` */
    uint64_t looked_ns, seen_changes;
    uint32_t still_ms;
    bool still;
} CpuWorker;

struct CpuBlock {
    CpuWorker *worker;
    const CpuLaunch *launch;
    uint64_t number;
    uint32_t position[3];
    uint32_t rank, place_in_cluster[3];
    CpuBlock *cluster[CPU_MAX_CLUSTER_BLOCKS]; /* by rank */
    uint8_t *shared;
    uint32_t shared_bytes;
    CpuBarrier barriers[CPU_BARRIERS];
    bool polled;
    uint32_t warp_count, live_warps;
    CpuWarp warps[];
};

static inline void *cpu_slot(const CpuFrame *frame, CpuSlot slot) {
    return (void *)(slot + ((intptr_t)frame & (slot >> 63)));
}

static inline uint64_t cpu_lane_get(const CpuFrame *frame, CpuValue value, unsigned lane) {
    const void *lanes = cpu_slot(frame, value.slot);
    return value.wide ? ((const uint64_t *)lanes)[lane] : ((const uint32_t *)lanes)[lane];
}

static inline void cpu_lane_set(CpuFrame *frame, CpuValue value, unsigned lane, uint64_t bits) {
    void *lanes = cpu_slot(frame, value.slot);
    if (value.wide)
        ((uint64_t *)lanes)[lane] = bits;
    else
        ((uint32_t *)lanes)[lane] = (uint32_t)bits;
}

static inline uint8_t *cpu_local(const CpuWarp *warp, unsigned lane, uint32_t address) {
    return warp->stack + ((size_t)(lane + 1) * warp->stack_bytes + address - CPU_WINDOW_BYTES);
}

static inline unsigned cpu_first_lane(uint32_t lanes) {
    return (unsigned)__builtin_ctz(lanes);
}

#define CPU_EACH_LANE(lane, lanes)                                                                 \
    for (uint32_t lane##_rest = (lanes), lane = 0;                                                 \
         lane##_rest && (lane = cpu_first_lane(lane##_rest), true);                                \
         lane##_rest &= lane##_rest - 1)

/* warp.c. Runs until each path has waited, exited or had its turn; true if any had its turn. */
bool cpu_warp_run(CpuWarp *warp);

/* paths.c */
void cpu_path_add(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes,
                  CpuPathState state);
/* Removes the path to run next. It should stop at `meeting`, where another one stands. */
bool cpu_path_take(CpuWarp *warp, CpuPath *path, const CpuOp **meeting);
bool cpu_path_end_turn(CpuWarp *warp);
bool cpu_path_gather(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes);
bool cpu_path_release(CpuWarp *warp);

/* frames.c */
bool cpu_frame_start(CpuWarp *warp);
bool cpu_frame_call(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes);
bool cpu_frame_extend(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint64_t size,
                      uint32_t alignment);
void cpu_frame_return(CpuWarp *warp, CpuFrame *frame, uint32_t lanes);
void cpu_frame_exit(CpuWarp *warp, CpuFrame *frame, uint32_t lanes);
void cpu_frame_free_spares(CpuWorker *worker);

/* block.c */
CpuBlock *cpu_block_create(CpuWorker *worker);
void cpu_block_destroy(CpuBlock *block);
bool cpu_block_start(CpuBlock *block);
/* Runs for a while. False if no warp could. The block has finished when it has no live warps. */
bool cpu_block_run(CpuBlock *block);
void cpu_block_report_deadlock(const CpuBlock *block);
void cpu_block_arrive(CpuWarp *warp, uint32_t barrier, uint32_t threads, uint32_t votes, bool wait);

/* cluster.c. `blocks` are the cluster's, by rank. */
typedef enum CpuClusterState {
    CPU_CLUSTER_BUSY,
    CPU_CLUSTER_POLLING,
    CPU_CLUSTER_FINISHED,
} CpuClusterState;
bool cpu_cluster_start(CpuBlock *const *blocks, uint64_t first_number);
CpuClusterState cpu_cluster_run(CpuBlock *const *blocks);

/* watch.c */
void cpu_watch_moved(CpuWorker *worker);
void cpu_watch_blocks(CpuWorker *worker, CpuBlock *const *blocks, uint32_t count);
void cpu_watch_end(CpuGrid *grid);

/* fault.c. The first fault stops the grid. These return false. */
bool cpu_fault(const CpuWarp *warp, const CpuOp *op, unsigned lane, CpuOutcome outcome,
               const char *format, ...) __attribute__((format(printf, 5, 6)));
bool cpu_fault_out_of_memory(CpuGrid *grid);

static inline bool cpu_grid_stopped(CpuGrid *grid) {
    return atomic_load_explicit(&grid->outcome, memory_order_relaxed) != CPU_FINISHED;
}

#endif
