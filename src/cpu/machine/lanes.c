#include "cpu/machine/lanes.h"

#define FOUR_BITS(n) 1u << (n), 2u << (n), 4u << (n), 8u << (n)

const uint32_t cpu_lane_bits[CPU_LANES] = {
    FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
    FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28),
};

CPU_HOT static void merge_32(uint32_t *restrict to, const uint32_t *from, uint32_t lanes) {
    for (int lane = 0; lane < CPU_LANES; lane++)
        to[lane] ^= (to[lane] ^ from[lane]) & -(uint32_t)((lanes & cpu_lane_bits[lane]) != 0);
}

CPU_HOT static void merge_64(uint64_t *restrict to, const uint64_t *from, uint32_t lanes) {
    for (int lane = 0; lane < CPU_LANES; lane++)
        to[lane] ^= (to[lane] ^ from[lane]) & -(uint64_t)((lanes & cpu_lane_bits[lane]) != 0);
}

void cpu_lanes_merge(void *to, const void *from, bool wide, uint32_t lanes) {
    if (wide)
        merge_64(to, from, lanes);
    else
        merge_32(to, from, lanes);
}

void cpu_lanes_fill(void *to, uint64_t bits, bool wide, uint32_t lanes) {
    uint64_t all[CPU_LANES], *filled = lanes == UINT32_MAX ? to : all;
    if (wide)
        for (int i = 0; i < CPU_LANES; i++)
            filled[i] = bits;
    else
        for (int i = 0; i < CPU_LANES / 2; i++)
            filled[i] = bits << 32 | (uint32_t)bits;
    if (filled == all)
        cpu_lanes_merge(to, all, wide, lanes);
}
