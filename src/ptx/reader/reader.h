/* The state and the parts of the PTX reader. A part that meets bad input does not return: it goes
 * back to ptx_read, which is safe because everything it made lives in the arena. */
#ifndef WARPSAN_PTX_READER_READER_H
#define WARPSAN_PTX_READER_READER_H

#include "ptx/read.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD,      /* a name, with any dotted parts: ld.global.f32, %tid.x */
    TOKEN_DIRECTIVE, /* a dot and one name */
    TOKEN_NUMBER,
    TOKEN_STRING, /* with its quotes */
    TOKEN_PUNCTUATION,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *text; /* into the input */
    size_t length;
    uint32_t line;
} Token;

typedef struct Binding Binding;

/* A use of a name that should turn out to be a label. */
typedef struct LabelUse {
    Token name;
    uint32_t label;
} LabelUse;

/* What is known only while one function is read. */
typedef struct Scopes {
    Map bindings, range_members, label_names;
    VEC(Binding *) declared;
    VEC(LabelUse) label_uses;
    VEC(uint32_t) open_uses; /* of label_uses, those not yet resolved */
    uint32_t depth, serial, scopes_seen;
} Scopes;

typedef struct Reader {
    Arena *arena;
    PtxModule *module;
    Error *error;
    jmp_buf on_error;

    const char *start, *next, *end;
    const char *previous_end; /* of the token before this one */
    uint32_t line, nesting;
    Token token;

    PtxFunction *function; /* NULL at module scope */
    Scopes scopes;
    Map locations; /* file, line and column to the latest .loc with them */
    const PtxLocation *location;
    uint32_t used_bytes;
    uint64_t padding; /* zeros added to initialisers, which the size of the text does not limit */
    bool in_call;     /* where parentheses hold a list, not an expression */
    bool in_access;   /* where `array[1]` is the element, not its address */
    VEC(PtxOperand) operand_stack;
} Reader;

/* tokens.c */
_Noreturn void reader_fail_at(Reader *reader, const Token *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void reader_expected(Reader *reader, const char *what);
Token reader_advance(Reader *reader); /* returns the token that it leaves */
bool reader_at(const Reader *reader, const char *text);
bool reader_accept(Reader *reader, const char *text);
void reader_expect(Reader *reader, const char *text);
Token reader_take(Reader *reader, TokenKind kind, const char *what);
const char *reader_copy(Reader *reader, const Token *token);
const char *reader_text_since(Reader *reader, const char *start);
void reader_enter(Reader *reader); /* a level of nesting */
void reader_leave(Reader *reader);

/* constants.c */
PtxOperand reader_constant(Reader *reader);
int64_t reader_integer(Reader *reader);
uint32_t reader_literal_count(Reader *reader, const char *what);

/* scopes.c */
typedef struct ScopeMark {
    uint32_t declared, open_uses, serial;
} ScopeMark;
ScopeMark reader_open_scope(Reader *reader);
void reader_close_scope(Reader *reader, ScopeMark mark);
uint32_t reader_declare_register(Reader *reader, const Token *name, PtxType type, uint32_t lanes);
void reader_declare_range(Reader *reader, const Token *name, uint32_t count, PtxType type,
                          uint32_t lanes);
void reader_declare_symbol(Reader *reader, const Token *name, PtxSymbol *symbol);
uint32_t reader_declare_label(Reader *reader, const Token *name);
PtxOperand reader_resolve(Reader *reader, const Token *name);
void reader_patch_labels(Reader *reader);

/* operands.c */
PtxOperand *reader_operands(Reader *reader, uint32_t *count);

/* variables.c */
const char *reader_attribute(Reader *reader);
PtxSymbol *reader_parameter(Reader *reader);
void reader_variables(Reader *reader, PtxLinkage linkage);
PtxSymbol *reader_module_symbol(Reader *reader, const Token *name);
void reader_note_address(Reader *reader, const PtxOperand *operand);
bool reader_at_variable(const Reader *reader);

/* functions.c */
void reader_function(Reader *reader, PtxLinkage linkage);
const char *reader_pragma(Reader *reader);

/* debug.c */
void reader_file(Reader *reader);
void reader_section(Reader *reader);
const PtxLocation *reader_location(Reader *reader);

#endif
