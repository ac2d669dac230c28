#include "cpu/instructions/printing.h"

#include "cpu/machine/lanes.h"
#include "cpu/machine/locate.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_FIELD = 1 << 16 };

typedef struct Arguments {
    const CpuPrinter *printer;
    uint64_t next;
    int count;
    bool faulted;
} Arguments;

static bool read_bytes(const CpuPrinter *printer, uint64_t address, void *to, size_t size) {
    const uint8_t *bytes = cpu_reach(printer->warp, printer->op, printer->lane, PTX_SPACE_GENERIC,
                                     address, size, CPU_READ);
    if (!bytes)
        return false;
    memcpy(to, bytes, size);
    return true;
}

bool cpu_print_string(const CpuPrinter *printer, uint64_t address, size_t limit) {
    if (!address) {
        text_add(printer->out, "(null)");
        return true;
    }
    for (size_t i = 0; i < limit; i++) {
        char byte = 0;
        if (!read_bytes(printer, address + i, &byte, 1))
            return false;
        if (!byte)
            break;
        text_add_bytes(printer->out, &byte, 1);
    }
    return true;
}

static uint64_t next_argument(Arguments *arguments, size_t size) {
    uint64_t address = round_up(arguments->next, size), bits = 0;
    arguments->faulted |= !read_bytes(arguments->printer, address, &bits, size);
    arguments->next = address + size;
    arguments->count++;
    return bits;
}

static int read_field(Arguments *arguments, const char **cursor) {
    long value = 0;
    if (**cursor == '*') {
        value = (int32_t)next_argument(arguments, 4);
        ++*cursor;
    } else {
        for (; **cursor >= '0' && **cursor <= '9'; ++*cursor)
            value = value < MAX_FIELD ? 10 * value + (**cursor - '0') : value;
    }
    return value > MAX_FIELD ? MAX_FIELD : value < -MAX_FIELD ? -MAX_FIELD : (int)value;
}

static void print_string_field(Arguments *arguments, int width, int precision) {
    Text string = {0};
    CpuPrinter printer = *arguments->printer;
    printer.out = &string;
    arguments->faulted |= !cpu_print_string(&printer, next_argument(arguments, 8),
                                            precision < 0 ? SIZE_MAX : (size_t)precision);
    text_format(arguments->printer->out, "%*s", width, string.bytes ? string.bytes : "");
    text_free(&string);
}

static uint64_t next_integer(Arguments *arguments, const char *length, bool sign) {
    if (strchr("ljzt", length[0]))
        return next_argument(arguments, 8);
    PtxType type = length[0] != 'h'   ? (sign ? PTX_S32 : PTX_U32)
                   : length[1] != 'h' ? (sign ? PTX_S16 : PTX_U16)
                                      : (sign ? PTX_S8 : PTX_U8);
    return cpu_extend_bits(next_argument(arguments, 4), type);
}

/* The host's printf sees only a specification that is built here. Returns what follows. */
static const char *print_conversion(Arguments *arguments, const char *percent) {
    Text *out = arguments->printer->out;
    const char *flags = percent + 1, *cursor = flags + strspn(flags, "-+ #0");
    int flag_count = cursor - flags < 8 ? (int)(cursor - flags) : 8;
    int width = read_field(arguments, &cursor), precision = -1;
    if (*cursor == '.') {
        cursor++;
        precision = read_field(arguments, &cursor);
    }
    if (memchr(flags, '-', (size_t)flag_count))
        width = -abs(width);
    const char *length = cursor;
    cursor += strspn(cursor, "hljztL");
    char kind = *cursor, specification[24];
    if (!kind) {
        text_add(out, percent);
        return cursor;
    }
    bool integer = strchr("diouxX", kind);
    snprintf(specification, sizeof specification, "%%%.*s*.*%s%c", flag_count, flags,
             integer ? "l" : "", kind);
    if (integer)
        text_format(out, specification, width, precision,
                    next_integer(arguments, length, kind == 'd' || kind == 'i'));
    else if (strchr("aAeEfFgG", kind))
        text_format(out, specification, width, precision, cpu_double(next_argument(arguments, 8)));
    else if (kind == 'c')
        text_format(out, "%*c", width, (int)next_argument(arguments, 4));
    else if (kind == 'p')
        text_format(out, "%*p", width, (void *)next_argument(arguments, 8));
    else if (kind == 's')
        print_string_field(arguments, width, precision);
    else
        text_add_bytes(out, percent, kind == '%' ? 1 : (size_t)(cursor + 1 - percent));
    return cursor + 1;
}

bool cpu_print_formatted(const CpuPrinter *printer, uint64_t format, uint64_t arguments,
                         int *count) {
    if (!format) {
        *count = -1;
        return true;
    }
    Text text = {0};
    CpuPrinter reader = *printer;
    reader.out = &text;
    Arguments rest = {.printer = printer, .next = arguments};
    rest.faulted = !cpu_print_string(&reader, format, SIZE_MAX);
    for (const char *cursor = text.bytes; cursor && *cursor && !rest.faulted;) {
        size_t plain = strcspn(cursor, "%");
        text_add_bytes(printer->out, cursor, plain);
        cursor = cursor[plain] ? print_conversion(&rest, cursor + plain) : NULL;
    }
    text_free(&text);
    *count = rest.count;
    return !rest.faulted;
}
