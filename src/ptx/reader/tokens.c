/* Splits the text into tokens, and reports errors at them. */
#include "ptx/reader/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_LENGTH = 40 };

void reader_fail_at(Reader *reader, const Token *place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->error->message, sizeof reader->error->message, format, arguments);
    va_end(arguments);
    const char *line_start = place->text;
    while (line_start > reader->start && line_start[-1] != '\n')
        line_start--;
    reader->error->line = place->line;
    reader->error->column = (uint32_t)(place->text - line_start) + 1;
    longjmp(reader->on_error, 1);
}

void reader_expected(Reader *reader, const char *what) {
    const Token *token = &reader->token;
    if (token->kind == TOKEN_END)
        reader_fail_at(reader, token, "expected %s, but the text ends", what);
    if (token->kind == TOKEN_STRING)
        reader_fail_at(reader, token, "expected %s, not a string", what);
    int length = token->length < SHOWN_LENGTH ? (int)token->length : SHOWN_LENGTH;
    reader_fail_at(reader, token, "expected %s, not '%.*s'", what, length, token->text);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

static char peek(const Reader *reader, size_t ahead) {
    return (char)(ahead < (size_t)(reader->end - reader->next) ? reader->next[ahead] : '\0');
}

static Token here(const Reader *reader) {
    return (Token){.text = reader->next, .line = reader->line};
}

static void skip_block_comment(Reader *reader) {
    Token start = here(reader);
    for (reader->next += 2; peek(reader, 0) != '*' || peek(reader, 1) != '/'; reader->next++) {
        if (reader->next == reader->end)
            reader_fail_at(reader, &start, "this comment never ends");
        reader->line += *reader->next == '\n';
    }
    reader->next += 2;
}

static void skip_blanks(Reader *reader) {
    for (;;) {
        char c = peek(reader, 0);
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            reader->line += c == '\n';
            reader->next++;
        } else if (c == '/' && peek(reader, 1) == '/') {
            const char *newline = memchr(reader->next, '\n', (size_t)(reader->end - reader->next));
            reader->next = newline ? newline : reader->end;
        } else if (c == '/' && peek(reader, 1) == '*') {
            skip_block_comment(reader);
        } else {
            return;
        }
    }
}

/* Only modifiers hold "::". After any other name a colon makes a label. */
static void scan_name(Reader *reader, bool is_modifier) {
    for (reader->next++;; reader->next++) {
        if (is_modifier && peek(reader, 0) == ':' && peek(reader, 1) == ':')
            reader->next++;
        else if (!is_name_part(peek(reader, 0)))
            return;
    }
}

static void scan_number(Reader *reader) {
    bool is_decimal = !is_name_part(peek(reader, 1)) || is_digit(peek(reader, 1)) ||
                      (peek(reader, 1) | 0x20) == 'e';
    for (reader->next++;; reader->next++) {
        char c = peek(reader, 0);
        bool is_exponent_sign =
            is_decimal && (c == '+' || c == '-') && (reader->next[-1] | 0x20) == 'e';
        if (!is_name_part(c) && c != '.' && !is_exponent_sign)
            return;
    }
}

static void scan_string(Reader *reader) {
    Token start = here(reader);
    for (reader->next++; peek(reader, 0) != '"'; reader->next++) {
        if (peek(reader, 0) == '\\')
            reader->next++;
        if (peek(reader, 0) == '\n' || peek(reader, 0) == '\0')
            reader_fail_at(reader, &start, "this string never ends");
    }
    reader->next++;
}

static void scan_punctuation(Reader *reader) {
    char c = peek(reader, 0), following = peek(reader, 1);
    if (!strchr(",;:()[]{}<>=+-*/%&|^~!?@", c)) {
        Token place = here(reader);
        reader_fail_at(reader, &place, "the byte 0x%02x has no meaning in PTX", (unsigned char)c);
    }
    bool is_double = following == c && strchr("<>=&|", c);
    reader->next += is_double || (following == '=' && strchr("<>!", c)) ? 2 : 1;
}

static TokenKind scan(Reader *reader) {
    char c = peek(reader, 0);
    if (c == '\0')
        return TOKEN_END;
    if (is_digit(c) || (c == '.' && is_digit(peek(reader, 1)))) {
        scan_number(reader);
        return TOKEN_NUMBER;
    }
    if (is_name_part(c) || (c == '%' && is_name_part(peek(reader, 1)))) {
        scan_name(reader, false);
        while (peek(reader, 0) == '.' && is_name_part(peek(reader, 1)))
            scan_name(reader, true);
        return TOKEN_WORD;
    }
    if (c == '.' && is_name_part(peek(reader, 1))) {
        scan_name(reader, true);
        return TOKEN_DIRECTIVE;
    }
    if (c == '"') {
        scan_string(reader);
        return TOKEN_STRING;
    }
    scan_punctuation(reader);
    return TOKEN_PUNCTUATION;
}

Token reader_advance(Reader *reader) {
    Token left = reader->token;
    reader->previous_end = reader->next;
    skip_blanks(reader);
    Token token = here(reader);
    token.kind = scan(reader);
    token.length = (size_t)(reader->next - token.text);
    reader->token = token;
    return left;
}

bool reader_at(const Reader *reader, const char *text) {
    const Token *token = &reader->token;
    return token->length && token->text[0] == text[0] && strlen(text) == token->length &&
           !memcmp(text, token->text, token->length);
}

bool reader_accept(Reader *reader, const char *text) {
    if (!reader_at(reader, text))
        return false;
    reader_advance(reader);
    return true;
}

void reader_expect(Reader *reader, const char *text) {
    if (!reader_accept(reader, text))
        reader_expected(reader, arena_format(reader->arena, "'%s'", text));
}

Token reader_take(Reader *reader, TokenKind kind, const char *what) {
    if (reader->token.kind != kind)
        reader_expected(reader, what);
    return reader_advance(reader);
}

const char *reader_copy(Reader *reader, const Token *token) {
    return arena_string(reader->arena, token->text, token->length);
}

const char *reader_text_since(Reader *reader, const char *start) {
    const char *end = reader->previous_end;
    return arena_string(reader->arena, start, end > start ? (size_t)(end - start) : 0);
}

void reader_enter(Reader *reader) {
    if (++reader->nesting > PTX_MAX_NESTING)
        reader_fail_at(reader, &reader->token, "nested more than %d deep", PTX_MAX_NESTING);
}

void reader_leave(Reader *reader) {
    reader->nesting--;
}
