#include "cpu/machine/locate.h"

#include "cpu/machine/lanes.h"

static bool has_short_addresses(PtxSpace space) {
    return space != PTX_SPACE_GENERIC && space != PTX_SPACE_GLOBAL;
}

static PtxSpace space_of(uint64_t generic) {
    if (generic - CPU_SHARED_WINDOW <= UINT32_MAX)
        return PTX_SPACE_CLUSTER;
    switch (generic & -(uint64_t)CPU_WINDOW_BYTES) {
    case CPU_LOCAL_WINDOW:
        return PTX_SPACE_LOCAL;
    case CPU_PARAMETER_WINDOW:
        return PTX_SPACE_PARAM;
    default:
        return PTX_SPACE_GLOBAL;
    }
}

uint64_t cpu_lane_address(const CpuFrame *frame, const CpuAddress *address, unsigned lane) {
    uint64_t value = cpu_lane_get(frame, address->base, lane) + (uint64_t)address->offset;
    return has_short_addresses(address->space) ? (uint32_t)value : value;
}

uint8_t *cpu_locate_range(const CpuWarp *warp, unsigned lane, PtxSpace space, uint64_t address,
                          uint64_t size, unsigned access) {
    const CpuBlock *block = warp->block;
    if (space == PTX_SPACE_GENERIC && (space = space_of(address)) != PTX_SPACE_GLOBAL)
        address = (uint32_t)address;
    switch (space) {
    case PTX_SPACE_CLUSTER:
        if (address >> CPU_RANK_SHIFT >= block->worker->grid->cluster_blocks)
            return NULL;
        block = block->cluster[address >> CPU_RANK_SHIFT];
        __attribute__((fallthrough));
    case PTX_SPACE_SHARED:
        /* A variable that an instruction names comes with no rank. */
        if (address >> CPU_RANK_SHIFT == block->rank)
            address %= CPU_WINDOW_BYTES;
        return address + size <= block->shared_bytes ? block->shared + address : NULL;
    case PTX_SPACE_LOCAL:
        if (address + size > CPU_WINDOW_BYTES || address < CPU_WINDOW_BYTES - warp->stack_bytes)
            return NULL;
        return cpu_local(warp, lane, (uint32_t)address);
    case PTX_SPACE_PARAM:
        if (access != CPU_READ ||
            address + size > round_up(block->launch->kernel->parameter_bytes, 16))
            return NULL;
        return (uint8_t *)block->launch->parameters + address;
    case PTX_SPACE_CONST:
        address += block->worker->grid->constant_base;
        break;
    default:
        break;
    }
    return cpu_pages_allow(address, size, access) ? (uint8_t *)address : NULL;
}

static bool fault(const CpuWarp *warp, const CpuOp *op, unsigned lane, CpuOutcome outcome,
                  PtxSpace space, uint64_t address, uint64_t size, unsigned access) {
    return cpu_fault(warp, op, lane, outcome, "%s %s of %lu byte%s at the %s address %#lx",
                     outcome == CPU_MISALIGNED ? "misaligned" : "illegal",
                     access == CPU_READ ? "read" : "write", size, size == 1 ? "" : "s",
                     space == PTX_SPACE_GENERIC ? "generic" : ptx_space_names[space], address);
}

uint8_t *cpu_reach(const CpuWarp *warp, const CpuOp *op, unsigned lane, PtxSpace space,
                   uint64_t address, uint64_t size, unsigned access) {
    uint8_t *bytes = cpu_locate_range(warp, lane, space, address, size, access);
    if (!bytes)
        fault(warp, op, lane, CPU_ILLEGAL_ADDRESS, space, address, size, access);
    return bytes;
}

static bool locate_each(CpuWarp *warp, const CpuOp *op, const CpuFrame *frame, uint32_t lanes,
                        const CpuAddress *address, uint32_t size, unsigned access,
                        uint8_t **pointers) {
    CPU_EACH_LANE (lane, lanes) {
        uint64_t at = cpu_lane_address(frame, address, lane);
        if (at & (size - 1))
            return fault(warp, op, lane, CPU_MISALIGNED, address->space, at, size, access);
        if (!(pointers[lane] = cpu_reach(warp, op, lane, address->space, at, size, access)))
            return false;
    }
    CPU_EACH_LANE (lane, ~lanes)
        pointers[lane] = pointers[cpu_first_lane(lanes)];
    return true;
}

/* The usual case: all lanes are in one space and none faults. */
CPU_HOT static bool locate_all(const CpuWarp *warp, const CpuFrame *frame, uint32_t lanes,
                               const CpuAddress *address, uint32_t size, unsigned access,
                               uint64_t *restrict at) {
    PtxSpace space = address->space;
    const void *base = cpu_slot(frame, address->base.slot);
    uint64_t offset = (uint64_t)address->offset;
    uint64_t keep = has_short_addresses(space) ? UINT32_MAX : UINT64_MAX;
    if (address->base.wide)
        for (int lane = 0; lane < CPU_LANES; lane++)
            at[lane] = (((const uint64_t *)base)[lane] + offset) & keep;
    else
        for (int lane = 0; lane < CPU_LANES; lane++)
            at[lane] = (((const uint32_t *)base)[lane] + offset) & keep;
    uint64_t first = at[cpu_first_lane(lanes)], differing = 0;
    if (lanes != UINT32_MAX)
        for (int lane = 0; lane < CPU_LANES; lane++)
            at[lane] ^= (at[lane] ^ first) & -(uint64_t) !(lanes & cpu_lane_bits[lane]);
    for (int lane = 0; lane < CPU_LANES; lane++)
        differing |= at[lane] ^ first;
    if ((first | differing) & (size - 1))
        return false;

    if (space == PTX_SPACE_GENERIC)
        space = space_of(first);
    if (space == PTX_SPACE_GLOBAL) {
        unsigned allowed = access & cpu_page_access(first);
        if (differing >= CPU_PAGE_BYTES)
            for (int lane = 0; lane < CPU_LANES; lane++)
                allowed &= cpu_page_access(at[lane]);
        return allowed == access;
    }

    /* The other spaces are each one range, so their extremes decide. */
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (int lane = 0; lane < CPU_LANES; lane++) {
        lowest = (uint32_t)at[lane] < lowest ? (uint32_t)at[lane] : lowest;
        highest = (uint32_t)at[lane] > highest ? (uint32_t)at[lane] : highest;
    }
    if (differing >= CPU_WINDOW_BYTES)
        return false;
    uint8_t *start = cpu_locate_range(warp, 0, space, lowest, highest - lowest + size, access);
    uint64_t stride = space == PTX_SPACE_LOCAL ? warp->stack_bytes : 0;
    for (int lane = 0; lane < CPU_LANES; lane++)
        at[lane] = (uint64_t)start + ((uint32_t)at[lane] - lowest) + (uint64_t)lane * stride;
    return start;
}

bool cpu_locate(CpuWarp *warp, const CpuOp *op, const CpuFrame *frame, uint32_t lanes,
                const CpuAddress *address, uint32_t size, unsigned access,
                uint8_t *pointers[CPU_LANES]) {
    return locate_all(warp, frame, lanes, address, size, access, (uint64_t *)pointers) ||
           locate_each(warp, op, frame, lanes, address, size, access, pointers);
}
