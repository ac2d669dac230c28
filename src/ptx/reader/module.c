/* The top level of a PTX file. */
#include "ptx/reader/reader.h"

#include <string.h>

static void header(Reader *reader) {
    PtxModule *module = reader->module;
    reader_expect(reader, ".version");
    Token version = reader_take(reader, TOKEN_NUMBER, "a version such as 8.0");
    for (size_t i = 0; i < version.length; i++) {
        char c = version.text[i];
        if (version.length < 3 || version.length > 4 ||
            (i == version.length - 2 ? c != '.' : c < '0' || c > '9'))
            reader_fail_at(reader, &version, "expected a version such as 8.0");
        if (c != '.')
            module->version = 10 * module->version + (uint32_t)(c - '0');
    }

    reader_expect(reader, ".target");
    Token target = reader_take(reader, TOKEN_WORD, "a target such as sm_90");
    module->target = reader_copy(reader, &target);
    VEC(char) options = {0};
    while (reader_accept(reader, ",")) {
        if (reader_accept(reader, "debug")) {
            module->debug = true;
            continue;
        }
        Token option = reader_take(reader, TOKEN_WORD, "a target option");
        for (size_t i = 0; i < option.length + 2; i++)
            VEC_PUSH(reader->arena, options, i < 2 ? ", "[i] : option.text[i - 2]);
    }
    module->target_options = arena_string(reader->arena, options.items, options.count);
    module->address_bits =
        reader_accept(reader, ".address_size") ? reader_literal_count(reader, "the size") : 32;
}

static PtxSymbol *function_named(Reader *reader) {
    Token name = reader_take(reader, TOKEN_WORD, "a function's name");
    PtxSymbol *symbol = map_get(&reader->module->symbols_by_name, name.text, name.length);
    if (!symbol || !symbol->function)
        reader_fail_at(reader, &name, "'%.*s' is not a function", (int)name.length, name.text);
    return symbol;
}

static void alias(Reader *reader) {
    Token place = reader->token;
    PtxSymbol *symbol = function_named(reader);
    if (symbol->function->has_body)
        reader_fail_at(reader, &place, "'%s' is defined twice", symbol->name);
    reader_expect(reader, ",");
    symbol->function = function_named(reader)->function;
    reader_expect(reader, ";");
}

static void declaration(Reader *reader) {
    PtxLinkage linkage = PTX_LINK_INTERNAL;
    for (int candidate = PTX_LINK_INTERNAL + 1; candidate < PTX_LINK_COUNT; candidate++)
        if (reader_accept(reader, ptx_linkage_names[candidate]))
            linkage = candidate;
    if (reader_at(reader, ".entry") || reader_at(reader, ".func"))
        reader_function(reader, linkage);
    else if (reader_at_variable(reader))
        reader_variables(reader, linkage);
    else
        reader_expected(reader, "a declaration");
}

static void read_module(void *context) {
    Reader *reader = context;
    if (setjmp(reader->on_error)) {
        reader->module = NULL;
        return;
    }
    reader->module = ARENA_NEW(reader->arena, PtxModule);
    reader->module->arena = reader->arena;
    reader_advance(reader);
    header(reader);
    while (reader->token.kind != TOKEN_END) {
        if (reader_accept(reader, ".file")) {
            reader_file(reader);
        } else if (reader_accept(reader, ".section")) {
            reader_section(reader);
        } else if (reader_accept(reader, ".alias")) {
            alias(reader);
        } else if (reader_accept(reader, ".pragma")) {
            const char *pragma = reader_pragma(reader);
            VEC_PUSH(reader->arena, reader->module->pragmas, pragma);
        } else if (!reader_accept(reader, ";")) {
            declaration(reader);
        }
    }
}

PtxModule *ptx_read(Arena *arena, const char *text, size_t length, Error *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (length >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2))) {
        error_set(error, "the text is UTF-16; save it as UTF-8");
        return NULL;
    }
    length = strnlen(text, length);
    if (length > PTX_MAX_BYTES) {
        error_set(error, "the PTX is larger than the limit of %d MiB", PTX_MAX_BYTES >> 20);
        return NULL;
    }
    const char *start = length >= 3 && !memcmp(text, byte_order_mark, 3) ? text + 3 : text;
    Reader reader = {.arena = arena,
                     .error = error,
                     .start = start,
                     .next = start,
                     .end = text + length,
                     .line = 1};
    if (arena_try(arena, read_module, &reader))
        return reader.module;
    error_set(error, "out of memory while reading PTX");
    return NULL;
}
