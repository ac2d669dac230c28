#include "image/image.h"

#include <inttypes.h>
#include <limits.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

/* `out` has room for the size that the entry states. */
static bool decompress(const ImageEntry *entry, char *out, size_t *length, Error *error) {
    if (entry->compression == IMAGE_ZSTD) {
        *length = ZSTD_decompress(out, entry->size, entry->payload, entry->payload_size);
        if (ZSTD_isError(*length))
            return error_set(error, "byte %zu: the entry's zstd data is damaged (%s)",
                             entry->offset, ZSTD_getErrorName(*length));
    } else {
        int result = entry->payload_size > INT_MAX
                         ? -1
                         : LZ4_decompress_safe((const char *)entry->payload, out,
                                               (int)entry->payload_size, (int)entry->size);
        if (result < 0)
            return error_set(error, "byte %zu: the entry's LZ4 data is damaged", entry->offset);
        *length = (size_t)result;
    }
    if (*length != entry->size)
        return error_set(error, "byte %zu: the entry holds %zu bytes, not the stated %" PRIu64,
                         entry->offset, *length, entry->size);
    return true;
}

static bool out_of_memory(const ImageEntry *entry, Error *error) {
    return error_set(error, "byte %zu: no memory for an entry of %" PRIu64 " bytes", entry->offset,
                     entry->size);
}

static bool append(const ImageEntry *entry, const char *bytes, size_t length, Text *text,
                   Error *error) {
    text_add_bytes(text, bytes, entry->kind == IMAGE_PTX ? strnlen(bytes, length) : length);
    return !text->failed || out_of_memory(entry, error);
}

bool image_read_entry(const ImageEntry *entry, Text *text, Error *error) {
    if (entry->size > IMAGE_MAX_ENTRY_BYTES)
        return error_set(error, "byte %zu: an entry of %" PRIu64 " bytes is over the limit of %d",
                         entry->offset, entry->size, IMAGE_MAX_ENTRY_BYTES);
    if (entry->compression == IMAGE_PLAIN)
        return append(entry, (const char *)entry->payload, entry->payload_size, text, error);
    char *bytes = malloc(entry->size + 1);
    if (!bytes)
        return out_of_memory(entry, error);
    size_t length = 0;
    bool done =
        decompress(entry, bytes, &length, error) && append(entry, bytes, length, text, error);
    free(bytes);
    return done;
}
