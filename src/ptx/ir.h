/* PTX in memory. A module and all that it points to live in one arena.
 *
 * The reader resolves every name and removes nested scopes: what they declare is renamed and moved
 * to the function, so that statements can be moved and copied freely. */
#ifndef WARPSAN_PTX_IR_H
#define WARPSAN_PTX_IR_H

#include "base/map.h"
#include "base/vec.h"
#include "ptx/form.h"

typedef struct PtxFunction PtxFunction;
typedef struct PtxStatement PtxStatement;
typedef struct PtxSymbol PtxSymbol;

typedef enum PtxOperandKind {
    PTX_OPERAND_NONE,
    PTX_OPERAND_REGISTER, /* `index`; `text` is a selector such as ".x" or ".b0", or NULL */
    PTX_OPERAND_INTEGER,  /* `value` */
    PTX_OPERAND_FLOAT32,  /* `value` holds the bits */
    PTX_OPERAND_FLOAT64,  /* likewise; decimal literals are these */
    PTX_OPERAND_SYMBOL,   /* the address of `symbol`, plus `value` */
    PTX_OPERAND_LABEL,    /* `index` */
    PTX_OPERAND_SPECIAL,  /* `text`, such as "%tid.x" */
    PTX_OPERAND_SINK,     /* _ */
    PTX_OPERAND_ADDRESS,  /* [items[0] + value]; a texture access has more items */
    PTX_OPERAND_VECTOR,   /* {items} */
    PTX_OPERAND_LIST,     /* (items) */
    PTX_OPERAND_PAIR,     /* items[0]|items[1] */
    PTX_OPERAND_GENERIC,  /* in an initialiser: generic(symbol) + value */
    PTX_OPERAND_MASKED, /* in an initialiser: the byte of items[0] that the mask `value` selects */
} PtxOperandKind;

/* Items are never changed once built, so copies of an operand may share them. */
typedef struct PtxOperand {
    uint8_t kind; /* a PtxOperandKind */
    char prefix;  /* '!' or '-' before a register, or 0 */
    union {
        uint32_t index; /* into the function's registers or labels */
        uint32_t count; /* of items */
    };
    int64_t value; /* also the N of a `register+N` outside brackets */
    union {
        const struct PtxOperand *items;
        const PtxSymbol *symbol;
        const char *text;
    };
} PtxOperand;

typedef enum PtxLinkage {
    PTX_LINK_INTERNAL,
    PTX_LINK_VISIBLE,
    PTX_LINK_EXTERN,
    PTX_LINK_WEAK,
    PTX_LINK_COMMON,
    PTX_LINK_COUNT
} PtxLinkage;

extern const char *const ptx_linkage_names[PTX_LINK_COUNT]; /* with their dots */

/* A variable, a parameter, or the name of a function. */
struct PtxSymbol {
    const char *name;
    PtxFunction *function; /* set when it names a function; an alias shares its target's */
    PtxLinkage linkage;
    PtxSpace space; /* PTX_SPACE_REG for a parameter that is the register `register_index` */
    PtxType type;
    uint32_t lanes;     /* 1, or the N of .vN */
    uint32_t alignment; /* as declared; 0 if it was not */
    uint32_t register_index;
    bool is_pointee;
    bool is_nested;              /* declared in an inner scope, as the variables of one call are */
    bool is_array;               /* several dimensions are folded into one */
    uint64_t length;             /* elements; 0 for `name[]` with no initialiser */
    const char *attributes;      /* ".attribute(.managed)", or ".ptr .global .align 8"; or NULL */
    VEC(PtxOperand) initialiser; /* flat, one for each scalar; the rest is zero */
};

typedef struct PtxRegister {
    const char *name;
    PtxType type;
    uint32_t lanes;
} PtxRegister;

/* A .loc directive. */
typedef struct PtxLocation {
    uint32_t file, line, column;          /* file 0, line 0: the place is not known */
    const char *function_label;           /* as written: a label in .debug_str; or NULL */
    uint32_t function_offset;             /* added to that label */
    const char *function;                 /* in place of those two, where no .loc names it */
    const struct PtxLocation *inlined_at; /* or NULL */
} PtxLocation;

typedef enum PtxStatementKind {
    PTX_INSTRUCTION,
    PTX_LABEL,     /* `label`: */
    PTX_LOCATION,  /* .loc `location` */
    PTX_PRAGMA,    /* .pragma `text`, with its quotes */
    PTX_PROTOTYPE, /* `label`: .callprototype `text` */
    PTX_TARGETS,   /* `label`: `text` (.branchtargets or .calltargets) `operands` */
} PtxStatementKind;

struct PtxStatement {
    PtxStatement *previous, *next;
    PtxStatementKind kind;
    uint32_t line; /* in the PTX text; 0 for a statement that was built */
    const PtxForm *form;
    PtxOperand guard; /* the register of @p or @!p, or PTX_OPERAND_NONE */
    PtxOperand *operands;
    uint32_t operand_count;
    uint32_t label;
    uint32_t used_bytes;         /* a load's used_bytes_mask pragma; 0 if it has none */
    uint32_t id;                 /* free for the owner of the function to number */
    const PtxLocation *location; /* the .loc in force, or NULL */
    const char *text;
};

/* What stands between a function's parameters and its body, such as `.maxntid 256, 1, 1`. */
typedef struct PtxDirective {
    const char *name;
    const char *arguments; /* as written; may be empty */
} PtxDirective;

typedef VEC(PtxSymbol *) PtxSymbols;

struct PtxFunction {
    PtxSymbol *symbol;
    bool is_kernel, has_body;
    bool is_child;       /* a kernel that other kernels launch, and the host does not */
    bool is_optimised;   /* its unit is not a debug build */
    bool declared_ahead; /* the text has a declaration with no body */
    uint32_t unit;       /* which of the linked texts it came from; 0 if there was only one */
    PtxSymbols results, params;
    PtxSymbols variables; /* .local, .shared, and the .param variables of calls */
    VEC(PtxDirective) directives;
    VEC(PtxRegister) registers; /* only those that are used */
    VEC(const char *) labels;
    PtxStatement *first, *last;
};

typedef struct PtxFile {
    uint32_t number;
    const char *path;    /* with escapes undone */
    const char *written; /* all that follows the number */
} PtxFile;

typedef struct PtxSection {
    const char *name;
    const char *body; /* as written, between the braces */
    uint32_t unit;    /* as in PtxFunction; offsets and labels mean something only within one */
    uint32_t files_before; /* what linking has added to the unit's file numbers */
} PtxSection;

/* A function, not a kernel, whose address is taken; and the unit that does so, by which name. */
typedef struct PtxPointee {
    const PtxSymbol *function;
    const char *name;
    uint32_t unit;
} PtxPointee;

typedef struct PtxModule {
    Arena *arena;
    uint32_t version;           /* 87 for .version 8.7 */
    const char *target;         /* such as "sm_90a" */
    const char *target_options; /* the others, each after ", ", apart from debug */
    bool debug;
    uint32_t address_bits;
    PtxSymbols symbols; /* variables and functions, in order of first declaration */
    Map symbols_by_name;
    VEC(PtxPointee) pointees;
    bool is_relocatable; /* compiled for linking, where function pointers are plain addresses */
    bool is_partial;     /* linked with code that has no PTX, which may have pointees of its own */
    VEC(PtxLocation *) locations;
    VEC(PtxFile) files;
    VEC(PtxSection) sections;
    VEC(const char *) pragmas;
    Map debug_strings; /* label in .debug_str to the bytes there, ended by a NUL */
    Map forms;
} PtxModule;

#define PTX_EACH_STATEMENT(statement, function)                                                    \
    for (PtxStatement * (statement) = (function)->first; (statement);                              \
         (statement) = (statement)->next)

const PtxSymbol *ptx_find_symbol(const PtxModule *module, const char *name);
bool ptx_is_parameter(const PtxFunction *function, const PtxSymbol *symbol);
const PtxDirective *ptx_find_directive(const PtxFunction *function, const char *name);

/* Reads a directive's dimensions and returns their product. Without such a directive it returns 0
 * and leaves `shape` alone. */
uint64_t ptx_directive_shape(const PtxFunction *function, const char *name, uint32_t shape[3]);

uint64_t ptx_symbol_size(const PtxSymbol *symbol);
uint32_t ptx_symbol_alignment(const PtxSymbol *symbol);
void ptx_symbol_resize(PtxSymbol *symbol, uint64_t size); /* into bytes, aligned as before */
bool ptx_operand_has_items(const PtxOperand *operand);

/* Gives an operand that has items a copy of them, which the caller may change. */
PtxOperand *ptx_operand_own_items(Arena *arena, PtxOperand *operand);

/* Whether an instruction writes the registers in its first operand. */
bool ptx_has_result(const PtxStatement *instruction);

/* False for NULL. */
static inline bool ptx_is(const PtxStatement *statement, PtxOpcode opcode) {
    return statement && statement->kind == PTX_INSTRUCTION && statement->form->opcode == opcode;
}

static inline bool ptx_ends_block(const PtxStatement *statement) {
    return statement->kind == PTX_INSTRUCTION && statement->form->effects & FX_CONTROL;
}

/* The symbol in an operand of the form [symbol + constant], or NULL. */
static inline const PtxSymbol *ptx_addressed_symbol(const PtxOperand *operand) {
    bool has_symbol =
        operand->kind == PTX_OPERAND_ADDRESS && operand->items[0].kind == PTX_OPERAND_SYMBOL;
    return has_symbol ? operand->items[0].symbol : NULL;
}

/* Whether `address` is of that form, and `variable` is its symbol. */
static inline bool ptx_addresses(const PtxOperand *address, const PtxOperand *variable) {
    return variable->kind == PTX_OPERAND_SYMBOL &&
           ptx_addressed_symbol(address) == variable->symbol;
}

/* The parts of a call. `results` and `arguments` are lists, and empty when the call has none. */
typedef struct PtxCall {
    PtxOperand results, callee, arguments;
} PtxCall;
PtxCall ptx_call_parts(const PtxStatement *call);
/* What a statement calls by name. NULL for a call through a pointer, and for any other. */
const PtxSymbol *ptx_callee(const PtxStatement *statement);

/* Whether a call's arguments leave out only the array that ends a variadic function's. */
bool ptx_omits_variadic(const PtxOperand *arguments, const PtxSymbols *params);

/* A location's file, and the mangled name of the inlined function it is in; NULL if unknown. */
const char *ptx_location_file(const PtxModule *module, const PtxLocation *location);
const char *ptx_location_function(const PtxModule *module, const PtxLocation *location);

#endif
