#include "report/escape.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { LONG_NAME = 160 };

/* The length of the UTF-8 character at `at`, or 0 if it is not valid. */
static size_t decode(const char *at, uint32_t *character) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)at;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    *character &= 0x7fU >> length;
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[index] & 0x3fU);
    }
    bool is_surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character >= lowest[length] && *character <= 0x10ffff && !is_surrogate ? length : 0;
}

/* The last two ranges break lines or reorder the text around them. */
static bool is_control(uint32_t character) {
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* Returns the start of the next character. */
static const char *add_character(Text *text, const char *at) {
    uint32_t character;
    size_t length = decode(at, &character);
    if (length && !is_control(character)) {
        text_add_bytes(text, at, length);
        return at + length;
    }
    if (*at == '\t')
        text_add(text, " ");
    else
        text_format(text, "\\x%02x", (uint8_t)*at);
    return at + 1;
}

void report_add_printable(Text *text, const char *string) {
    while (*string)
        string = add_character(text, string);
}

void report_add_lines(Text *text, const char *lines) {
    while (*lines) {
        while (*lines && *lines != '\n')
            lines = add_character(text, lines);
        text_add(text, "\n");
        lines += *lines != '\0';
    }
}

/* nvcc puts a file's static functions into a namespace of its own making. */
static const char *skip_internal_scope(const char *name) {
    static const char letters[] = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (strncmp(name, "_INTERNAL_", strlen("_INTERNAL_")) != 0)
        return name;
    const char *end = name + strspn(name, letters);
    return strncmp(end, "::", 2) ? name : end + 2;
}

void report_add_name(Text *text, const char *name) {
    bool is_long = strlen(name) > LONG_NAME && !strstr(name, "operator<");
    for (size_t depth = 0; *(name = skip_internal_scope(name));) {
        if (is_long && *name == '<' && depth++ == 0)
            text_add(text, "<...>");
        if (depth)
            depth -= *name++ == '>';
        else
            name = add_character(text, name);
    }
}

void report_add_utf8(Text *text, const char *string) {
    while (*string) {
        uint32_t character;
        size_t length = decode(string, &character);
        if (length)
            text_add_bytes(text, string, length);
        else
            text_add(text, "\xef\xbf\xbd");
        string += length ? length : 1;
    }
}

const char *report_path_from_here(const char *path) {
    char here[PATH_MAX];
    size_t length = getcwd(here, sizeof here) ? strlen(here) : 0;
    bool is_below = length > 1 && !strncmp(path, here, length) && path[length] == '/';
    return is_below ? path + length + 1 : path;
}

void report_add_path(Text *text, const char *path) {
    report_add_printable(text, report_path_from_here(path));
}
