/* A growing string on the heap. Zero-initialise to get an empty one. */
#ifndef WARPSAN_BASE_TEXT_H
#define WARPSAN_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Text {
    char *bytes; /* ends with a NUL; NULL until something is added */
    size_t length, capacity;
    bool failed; /* memory ran out, and all that was added since is lost */
} Text;

void text_add_bytes(Text *text, const void *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_format(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_free(Text *text);

/* Appends a whole file. On failure errno has the cause: EFBIG if it has over `limit` bytes. */
bool text_read_file(Text *text, const char *path, size_t limit);

#endif
