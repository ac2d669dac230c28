#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool reserve(Text *text, size_t more) {
    if (text->failed || more > SIZE_MAX / 4 - text->length) {
        text->failed = true;
        return false;
    }
    if (text->length + more < text->capacity)
        return true;
    size_t capacity = 2 * (text->length + more) + 64;
    char *bytes = realloc(text->bytes, capacity);
    if (!bytes) {
        text->failed = true;
        return false;
    }
    text->bytes = bytes;
    text->capacity = capacity;
    return true;
}

void text_add_bytes(Text *text, const void *bytes, size_t length) {
    if (!reserve(text, length))
        return;
    if (length)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_format(Text *text, const char *format, ...) {
    for (size_t room = 64; reserve(text, room);) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(text->bytes + text->length, room + 1, format, arguments);
        va_end(arguments);
        if (length < 0) {
            text->failed = true;
        } else if ((size_t)length <= room) {
            text->length += (size_t)length;
            return;
        }
        text->bytes[text->length] = '\0';
        room = (size_t)length;
    }
}

void text_free(Text *text) {
    free(text->bytes);
    *text = (Text){0};
}

/* Returns an errno value. */
static int read_all(Text *text, int file, size_t limit) {
    enum { STEP = 1 << 16 };
    struct stat status;
    if (fstat(file, &status) == 0 && (uintmax_t)status.st_size > limit)
        return EFBIG;
    for (size_t start = text->length; text->length - start <= limit;) {
        if (!reserve(text, STEP))
            return ENOMEM;
        ssize_t got = read(file, text->bytes + text->length, STEP);
        if (got > 0)
            text->length += (size_t)got;
        text->bytes[text->length] = '\0';
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return errno;
    }
    return EFBIG;
}

bool text_read_file(Text *text, const char *path, size_t limit) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    int cause = read_all(text, file, limit);
    close(file);
    errno = cause;
    return cause == 0;
}
