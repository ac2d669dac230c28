#ifndef WARPSAN_BASE_NUMBER_H
#define WARPSAN_BASE_NUMBER_H

#include <stdint.h>

/* The caller sees to it that the result fits. */
static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) / unit * unit;
}

#endif
