/* Little-endian numbers at any alignment. The caller has checked the bounds. */
#ifndef WARPSAN_IMAGE_BYTES_H
#define WARPSAN_IMAGE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline uint16_t image_u16(const uint8_t *bytes) {
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static inline uint32_t image_u32(const uint8_t *bytes) {
    return image_u16(bytes) | (uint32_t)image_u16(bytes + 2) << 16;
}

static inline uint64_t image_u64(const uint8_t *bytes) {
    return image_u32(bytes) | (uint64_t)image_u32(bytes + 4) << 32;
}

/* Whether `length` bytes from `offset` lie within `limit`, with no overflow. */
static inline bool image_fits(uint64_t offset, uint64_t length, uint64_t limit) {
    return offset <= limit && length <= limit - offset;
}

#endif
