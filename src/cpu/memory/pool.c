#include "cpu/memory/pool.h"

#include "cpu/common/stop.h"
#include "cpu/memory/extents.h"
#include "cpu/memory/pages.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SMALLEST_BLOCK = 512 };

typedef struct Pool {
    uint64_t base, used;
    int file;
    CpuExtents free;
} Pool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Pool pools[CPU_POOL_COUNT];

/* A pool is a file, and one that outgrew `ulimit -f` would kill the program with SIGXFSZ. */
uint64_t cpu_pool_capacity(void) {
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    bytes = round_up(bytes, CPU_GRANULE_BYTES);
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= bytes)
        return bytes;
    if (limit.rlim_cur < CPU_CONSTANT_POOL_BYTES)
        cpu_stop("the CPU device keeps its memory in files, so ulimit -f must allow %d MiB",
                 CPU_CONSTANT_POOL_BYTES >> 20);
    return limit.rlim_cur - limit.rlim_cur % CPU_GRANULE_BYTES;
}

static Pool *open_pool(CpuPoolKind kind) {
    Pool *pool = &pools[kind];
    if (pool->base)
        return pool;
    uint64_t capacity = cpu_pool_capacity();
    uint64_t size = kind == CPU_POOL_CONSTANT ? CPU_CONSTANT_POOL_BYTES : capacity;
    pool->file = memfd_create("cuda-cpu-pool", MFD_CLOEXEC);
    if (pool->file < 0)
        return pool;
    void *base = (void *)cpu_pages_reserve(0, size, CPU_GRANULE_BYTES);
    if (!base || ftruncate(pool->file, (off_t)size) != 0 ||
        mmap(base, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pool->file, 0) != base) {
        if (base)
            munmap(base, size);
        close(pool->file);
        return pool;
    }
    /* A core dump would fill in every hole. */
    madvise(base, size, MADV_DONTDUMP);
    pool->base = (uint64_t)base;
    /* The first granule stays out, so that no constant has the address 0. */
    cpu_extents_give(&pool->free, pool->base + CPU_GRANULE_BYTES, size - CPU_GRANULE_BYTES);
    return pool;
}

static uint64_t granule_of(uint64_t address) {
    return address & -(uint64_t)CPU_GRANULE_BYTES;
}

static bool open_granules(Pool *pool, uint64_t address, uint64_t size) {
    for (uint64_t at = granule_of(address); at < address + size; at += CPU_GRANULE_BYTES) {
        if (cpu_page_access(at))
            continue;
        if (!cpu_pages_set(at, CPU_GRANULE_BYTES, CPU_READ_WRITE))
            return false;
        pool->used += CPU_GRANULE_BYTES;
    }
    return true;
}

uint64_t cpu_pool_take(CpuPoolKind kind, uint64_t size, uint64_t alignment) {
    if (size >> 47)
        return 0;
    size = round_up(size ? size : 1, SMALLEST_BLOCK);
    if (size >= CPU_GRANULE_BYTES && alignment < CPU_GRANULE_BYTES)
        alignment = CPU_GRANULE_BYTES;
    pthread_mutex_lock(&lock);
    Pool *pool = open_pool(kind);
    uint64_t address = cpu_extents_take(&pool->free, size, alignment ? alignment : 1);
    if (address && kind == CPU_POOL_PHYSICAL) {
        pool->used += size;
    } else if (address && !open_granules(pool, address, size)) {
        cpu_extents_give(&pool->free, address, size);
        address = 0;
    }
    pthread_mutex_unlock(&lock);
    return address;
}

void cpu_pool_give(CpuPoolKind kind, uint64_t address, uint64_t size) {
    size = round_up(size ? size : 1, SMALLEST_BLOCK);
    pthread_mutex_lock(&lock);
    Pool *pool = &pools[kind];
    CpuExtent hole = cpu_extents_give(&pool->free, address, size);
    uint64_t start = granule_of(address), end = round_up(address + size, CPU_GRANULE_BYTES);
    if (start < hole.start)
        start += CPU_GRANULE_BYTES;
    if (end > hole.end)
        end -= CPU_GRANULE_BYTES;
    if (start < end) {
        cpu_pages_set(start, end - start, 0);
        madvise((void *)start, end - start, MADV_REMOVE);
        pool->used -= end - start;
    }
    pthread_mutex_unlock(&lock);
}

uint64_t cpu_pool_base(CpuPoolKind kind) {
    pthread_mutex_lock(&lock);
    uint64_t base = open_pool(kind)->base;
    pthread_mutex_unlock(&lock);
    return base;
}

int cpu_pool_file(CpuPoolKind kind) {
    return cpu_pool_base(kind) ? pools[kind].file : -1;
}

uint64_t cpu_pool_used(void) {
    pthread_mutex_lock(&lock);
    uint64_t used =
        pools[CPU_POOL_DEVICE].used + pools[CPU_POOL_ORDERED].used + pools[CPU_POOL_PHYSICAL].used;
    pthread_mutex_unlock(&lock);
    return used;
}
