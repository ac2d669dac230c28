/* From the addresses in an instruction to host pointers. Every access of a kernel comes through
 * here, which is why a stray one is a fault of the kernel and never a crash. */
#ifndef WARPSAN_CPU_MACHINE_LOCATE_H
#define WARPSAN_CPU_MACHINE_LOCATE_H

#include "cpu/machine/state.h"
#include "cpu/memory/pages.h"

/* `size` is a power of two up to 32, and is also the alignment that is required. `access` is
 * CPU_READ, CPU_WRITE or both. A lane that is not in `lanes` gets some readable pointer. Returns
 * false after it has recorded a fault. */
bool cpu_locate(CpuWarp *warp, const CpuOp *op, const CpuFrame *frame, uint32_t lanes,
                const CpuAddress *address, uint32_t size, unsigned access,
                uint8_t *pointers[CPU_LANES]);

/* The address that one lane names. */
uint64_t cpu_lane_address(const CpuFrame *frame, const CpuAddress *address, unsigned lane);

/* One range of any size and alignment. NULL if the lane cannot reach all of it. */
uint8_t *cpu_locate_range(const CpuWarp *warp, unsigned lane, PtxSpace space, uint64_t address,
                          uint64_t size, unsigned access);

/* The same, but NULL also records the fault. */
uint8_t *cpu_reach(const CpuWarp *warp, const CpuOp *op, unsigned lane, PtxSpace space,
                   uint64_t address, uint64_t size, unsigned access);

#endif
