#include "memory/python_frames.h"

#include "base/python.h"
#include "base/vec.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* Offsets in 64-bit CPython's structures, from its headers. 0 stands for "none" where noted. */
typedef struct Layout {
    int minor;
    /* From the thread's state to its innermost frame, through a C frame if there is one. */
    uint8_t c_frame, innermost;
    /* In a frame. The instruction is an index where `bytecode` is 0, and else a pointer. */
    uint8_t previous, code, instruction;
    /* In a code object. Each has a `serial` of its own, unless that is 0. */
    uint8_t bytecode, serial, first_line, line_table, file, function;
    /* Where a compact string's characters start. */
    uint8_t ascii, wide;
} Layout;

/* clang-format off */
static const Layout layouts[] = {
    /*   thread   frame        code                          string */
    {10,  0, 24,  24, 32, 96,    0,  0, 40, 120, 104, 112,   48, 72},
    {11, 56,  8,  48, 32, 56,  184,  0, 72, 136, 112, 128,   48, 72},
    {12, 56,  0,   8,  0, 56,  192, 92, 68, 136, 112, 128,   40, 56},
    {13,  0, 72,   8,  0, 56,  200, 92, 68, 136, 112, 128,   40, 56},
    {14,  0, 72,   8,  0, 56,  208, 92, 68, 136, 112, 128,   40, 56},
    {15,  0, 72,   8,  0, 56,  208, 92, 68, 136, 112, 128,   40, 56},
};
/* clang-format on */

/* What all of them share. A reference from a frame may have tags in its low bits. */
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, BYTES_DATA = 32, STRING_STATE = 32, TAG_BITS = 3 };
enum { STRING_IS_COMPACT = 1 << 5, STRING_IS_ASCII = 1 << 6, INSTRUCTION_BYTES = 2 };

static Layout layout;
static atomic_bool is_running;
static atomic_uint readers;

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

typedef struct String {
    const uint8_t *characters;
    size_t length, width;
} String;

/* Empty for an instance of a subclass of str, whose characters lie elsewhere. */
static String string_in(const void *code, size_t field) {
    const uint8_t *object = FIELD(const uint8_t *, code, field);
    uint8_t state = object[STRING_STATE];
    return (String){object + (state & STRING_IS_ASCII ? layout.ascii : layout.wide),
                    state & STRING_IS_COMPACT ? FIELD(size_t, object, OBJECT_LENGTH) : 0,
                    state >> 2 & 7};
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* A new code object often gets a dead one's address, and so do its strings. Without a serial, tell
 * them apart by their lines and the end of the file's name, where a notebook counts its cells. */
static uint64_t identify(const void *code) {
    if (layout.serial)
        return FIELD(uint32_t, code, layout.serial);
    String file = string_in(code, layout.file);
    const void *table = FIELD(const void *, code, layout.line_table);
    size_t file_bytes = file.length * file.width, table_bytes = FIELD(size_t, table, OBJECT_LENGTH);
    /* Where these are short, the words take in the end of the object's header. */
    uint64_t words[3];
    memcpy(words, file.characters + file_bytes - 2 * sizeof *words, 2 * sizeof *words);
    memcpy(words + 2, (const char *)table + BYTES_DATA + table_bytes - sizeof *words,
           sizeof *words);
    return mix(words[0], FIELD(uint32_t, code, layout.first_line)) +
           mix(words[1], FIELD(uintptr_t, code, layout.function)) * 3 +
           mix(words[2], table_bytes) * 5;
}

static void read_frames(PythonFrames *frames) {
    const void *state = PyGILState_GetThisThreadState();
    if (state && layout.c_frame)
        state = FIELD(const void *, state, layout.c_frame);
    const void *frame = state ? FIELD(const void *, state, layout.innermost) : NULL;
    /* The test costs a cache miss. Before 3.13, it can fail only if the layout is wrong. */
    bool tests_types = layout.minor >= 13 || !is_running;
    uint64_t hash = 0;
    uint32_t count = 0;
    for (; frame && count < PYTHON_MAX_FRAMES;
         frame = FIELD(const void *, frame, layout.previous)) {
        uintptr_t code = FIELD(uintptr_t, frame, layout.code) & ~(uintptr_t)TAG_BITS;
        if (!code || (tests_types && FIELD(const void *, code, OBJECT_TYPE) != PyCode_Type))
            continue;
        int64_t offset =
            layout.bytecode
                ? (int64_t)(FIELD(uintptr_t, frame, layout.instruction) - code - layout.bytecode)
                : (int64_t)FIELD(int32_t, frame, layout.instruction) * INSTRUCTION_BYTES;
        frames->items[count++] = (PythonFrame){(const void *)code, offset};
        hash = mix(hash, mix(code + ((uint64_t)offset << 44), 0) + identify((const void *)code));
    }
    frames->count = count;
    frames->hash = hash;
}

bool python_frames_begin(PythonFrames *frames) {
    if (!atomic_load_explicit(&is_running, memory_order_relaxed))
        return false;
    /* In this order, either we see the stop or it sees us. A program can drop the handler that
     * calls python_frames_stop, hence the second test. */
    readers++;
    frames->count = 0;
    if (is_running && Py_IsInitialized())
        read_frames(frames);
    if (!frames->count)
        python_frames_end();
    return frames->count != 0;
}

void python_frames_end(void) {
    readers--;
}

bool python_frames_start(int minor, uint32_t line) {
    for (size_t index = 0; index < COUNT_OF(layouts); index++) {
        if (layouts[index].minor != minor || sizeof(void *) != 8)
            continue;
        layout = layouts[index];
        PythonFrames frames;
        read_frames(&frames);
        is_running = frames.count && python_frame_line(frames.items) == line;
    }
    return is_running;
}

/* Not for ever: after a fork, the count may include a thread that is not in this process. */
void python_frames_stop(void) {
    is_running = false;
    for (int waited = 0; readers && waited < 2000; waited++)
        usleep(1000);
}

/* 3.10: pairs of a length in bytes and a change of line. */
static int64_t line_from_pairs(const uint8_t *at, const uint8_t *end, int64_t line,
                               int64_t offset) {
    enum { NO_LINE = -128 };
    for (; end - at >= 2; at += 2) {
        int change = at[1] < 128 ? at[1] : at[1] - 256;
        line += change == NO_LINE ? 0 : change;
        offset -= at[0];
        if (offset < 0)
            return change == NO_LINE ? 0 : line;
    }
    return 0;
}

/* Groups of six bits, the lowest first, with the sign in the lowest bit. */
static int64_t signed_number(const uint8_t *at, const uint8_t *end) {
    uint64_t value = 0;
    for (int shift = 0; at < end && shift < 36; shift += 6) {
        value |= (uint64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11: only an entry's first byte has the top bit. It holds a form and a length. */
static int64_t line_from_entries(const uint8_t *at, const uint8_t *end, int64_t line,
                                 int64_t offset) {
    enum { SAME_LINE = 10, ANY_LINE = 13, NO_LINE = 15 };
    for (; at < end; at++) {
        if (!(*at & 128))
            continue;
        int form = *at >> 3 & 15;
        if (form >= ANY_LINE && form != NO_LINE)
            line += signed_number(at + 1, end);
        else if (form > SAME_LINE && form != NO_LINE)
            line += form - SAME_LINE;
        offset -= (int64_t)((*at & 7) + 1) * INSTRUCTION_BYTES;
        if (offset < 0)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

/* PyCode_Addr2Line reads the debugger's tables, which another thread may be changing. */
uint32_t python_frame_line(const PythonFrame *frame) {
    const uint8_t *table = FIELD(const uint8_t *, frame->code, layout.line_table);
    const uint8_t *at = table + BYTES_DATA, *end = at + FIELD(size_t, table, OBJECT_LENGTH);
    int64_t line = FIELD(int32_t, frame->code, layout.first_line);
    if (frame->offset >= 0)
        line =
            (layout.bytecode ? line_from_entries : line_from_pairs)(at, end, line, frame->offset);
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static size_t encode(char *to, uint32_t character) {
    /* Python keeps a path's undecodable bytes as these surrogates. */
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *to = (char)character;
        return 1;
    }
    size_t length = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t index = length - 1; index; index--, character >>= 6)
        to[index] = (char)(0x80 | (character & 63));
    *to = (char)(0xff00U >> length | character);
    return length;
}

static void copy_string(String string, char *to, size_t size) {
    enum { LONGEST_CHARACTER = 4 };
    size_t used = 0;
    for (size_t index = 0; index < string.length && used + LONGEST_CHARACTER < size; index++) {
        const uint8_t *at = string.characters + index * string.width;
        used += encode(to + used, string.width == 1   ? *at
                                  : string.width == 2 ? FIELD(uint16_t, at, 0)
                                                      : FIELD(uint32_t, at, 0));
    }
    to[used] = '\0';
}

void python_frame_file(const PythonFrame *frame, char *to, size_t size) {
    copy_string(string_in(frame->code, layout.file), to, size);
}

void python_frame_function(const PythonFrame *frame, char *to, size_t size) {
    copy_string(string_in(frame->code, layout.function), to, size);
}
