/* The little that we need to know of a cubin, which is an ELF file. */
#ifndef WARPSAN_IMAGE_CUBIN_H
#define WARPSAN_IMAGE_CUBIN_H

#include "image/image.h"

typedef struct ImageCubin {
    size_t size;
    ImageTarget target;           /* a cubin does not record the suffix `f` */
    uint32_t source_architecture; /* of the PTX that it was compiled from; 0 if not recorded */
    bool debug, relocatable;
} ImageCubin;

/* Reads no byte from `limit` on. */
bool image_cubin_read(const uint8_t *bytes, size_t limit, ImageCubin *cubin, Error *error);

#endif
