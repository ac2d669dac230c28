#include "report/source.h"

#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

static bool is_line_end(char character) {
    return character == '\n' || character == '\r';
}

static bool is_blank(char character) {
    return character == ' ' || character == '\t';
}

/* Compilers end a line at LF, CR LF or a lone CR. */
static const char *find_line(const char *at, const char *end, uint32_t line) {
    if (!strncmp(at, "\xef\xbb\xbf", 3))
        at += 3;
    for (; line > 1 && at < end; at++)
        line -= *at == '\n' || (*at == '\r' && at[1] != '\n');
    return at;
}

static size_t copy_line(char *out, const char *start, const char *end) {
    while (start < end && is_blank(*start))
        start++;
    size_t length = 0;
    while (start + length < end && !is_line_end(start[length]))
        length++;
    while (length && is_blank(start[length - 1]))
        length--;
    bool is_cut = length > REPORT_MAX_LINE_BYTES;
    if (is_cut) {
        /* Not in the middle of a UTF-8 character. */
        length = REPORT_MAX_LINE_BYTES;
        for (int step = 0; step < 3 && (start[length] & 0xc0) == 0x80; step++)
            length--;
    }
    /* A NUL means that this is not the text which the compiler saw. */
    if (memchr(start, '\0', length))
        return 0;
    memcpy(out, start, length);
    memcpy(out + length, "...", sizeof "...");
    return is_cut ? length + 3 : length;
}

const char *report_source_line(Arena *arena, const char *path, uint32_t line) {
    /* Reading a pipe or /dev/stdin would block, or take the program's input. */
    struct stat status;
    if (!path || !line || !strncmp(path, "/dev/std", 8) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return NULL;
    char copy[REPORT_MAX_LINE_BYTES + sizeof "..."];
    size_t length = 0;
    Text file = {0};
    if (text_read_file(&file, path, REPORT_MAX_SOURCE_BYTES)) {
        const char *end = file.bytes + file.length;
        length = copy_line(copy, find_line(file.bytes, end, line), end);
    }
    text_free(&file);
    return length ? arena_string(arena, copy, length) : NULL;
}
