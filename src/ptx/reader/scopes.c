/* Resolves names within a function, and gives what nested scopes declare a name of its own. */
#include "ptx/reader/reader.h"

#include <string.h>

struct Binding {
    Binding **head; /* the innermost binding of this name */
    Binding *shadowed;
    uint32_t depth, serial;
    PtxOperand operand;
    PtxRegister range; /* for %r<count>, whose registers are made as they are used */
    uint32_t count;
};

/* A name that is a range's prefix is bound apart from the same name on its own. */
typedef struct Bindings {
    Binding *single, *range;
} Bindings;

/* Special registers that end in a digit. Any other such name is a register nobody declared. */
static const char *const numbered_specials[] = {"%envreg", "%pm", "%clock", "%reserved_smem"};

static const char *unique_name(Reader *reader, const Token *name, uint32_t serial) {
    return serial ? arena_format(reader->arena, "%.*s$s%u", (int)name->length, name->text, serial)
                  : reader_copy(reader, name);
}

static Binding *bind(Reader *reader, const Token *name, bool is_range) {
    Scopes *scopes = &reader->scopes;
    void **slot = map_slot(reader->arena, &scopes->bindings, name->text, name->length);
    if (!*slot)
        *slot = ARENA_NEW(reader->arena, Bindings);
    Bindings *bindings = *slot;
    Binding **head = is_range ? &bindings->range : &bindings->single;
    if (*head && (*head)->depth == scopes->depth)
        reader_fail_at(reader, name, "'%.*s' is declared twice", (int)name->length, name->text);
    Binding *binding = ARENA_NEW(reader->arena, Binding);
    *binding = (Binding){head, *head, scopes->depth, scopes->serial, .count = 0};
    *head = binding;
    VEC_PUSH(reader->arena, scopes->declared, binding);
    return binding;
}

static Bindings bindings_of(const Reader *reader, const char *text, size_t length) {
    const Bindings *bindings = map_get(&reader->scopes.bindings, text, length);
    return bindings ? *bindings : (Bindings){0};
}

static PtxOperand add_register(Reader *reader, const char *name, PtxType type, uint32_t lanes) {
    PtxFunction *function = reader->function;
    VEC_PUSH(reader->arena, function->registers, (PtxRegister){name, type, lanes});
    return (PtxOperand){.kind = PTX_OPERAND_REGISTER, .index = function->registers.count - 1};
}

uint32_t reader_declare_register(Reader *reader, const Token *name, PtxType type, uint32_t lanes) {
    Binding *binding = bind(reader, name, false);
    binding->operand =
        add_register(reader, unique_name(reader, name, binding->serial), type, lanes);
    return binding->operand.index;
}

void reader_declare_range(Reader *reader, const Token *name, uint32_t count, PtxType type,
                          uint32_t lanes) {
    Binding *binding = bind(reader, name, true);
    binding->range = (PtxRegister){NULL, type, lanes};
    binding->count = count;
}

void reader_declare_symbol(Reader *reader, const Token *name, PtxSymbol *symbol) {
    Binding *binding = bind(reader, name, false);
    symbol->name = unique_name(reader, name, binding->serial);
    symbol->is_nested = binding->serial != 0;
    binding->operand = (PtxOperand){.kind = PTX_OPERAND_SYMBOL, .symbol = symbol};
}

uint32_t reader_declare_label(Reader *reader, const Token *name) {
    Binding *binding = bind(reader, name, false);
    /* Debug sections name the compiler's labels, wherever they stand. */
    void **seen = map_slot(reader->arena, &reader->scopes.label_names, name->text, name->length);
    bool keeps_name = !*seen && name->length > 4 && !memcmp(name->text, "$L__", 4);
    uint32_t serial = keeps_name ? 0 : binding->serial;
    if (*seen && !serial)
        serial = ++reader->scopes.scopes_seen;
    if (!serial)
        *seen = binding;
    PtxFunction *function = reader->function;
    binding->operand = (PtxOperand){.kind = PTX_OPERAND_LABEL, .index = function->labels.count};
    VEC_PUSH(reader->arena, function->labels, unique_name(reader, name, serial));
    return binding->operand.index;
}

/* The innermost range that holds the name, if it is declared deeper than `best`. */
static const Binding *innermost(const Reader *reader, const Token *name, const Binding *best,
                                uint32_t *number) {
    uint64_t value = 0, weight = 1;
    for (size_t split = name->length; --split > 0 && weight <= UINT32_MAX; weight *= 10) {
        char digit = name->text[split];
        if (digit < '0' || digit > '9')
            break;
        value += weight * (uint64_t)(digit - '0');
        const Binding *range = bindings_of(reader, name->text, split).range;
        while (range && value >= range->count)
            range = range->shadowed;
        if (range && (!best || range->depth > best->depth)) {
            best = range;
            *number = (uint32_t)value;
        }
    }
    return best;
}

static PtxOperand range_member(Reader *reader, const Token *name, const Binding *range,
                               uint32_t number) {
    const uintptr_t key[] = {(uintptr_t)range, number};
    void **slot = map_slot(reader->arena, &reader->scopes.range_members, key, sizeof key);
    if (!*slot) {
        PtxOperand member = add_register(reader, unique_name(reader, name, range->serial),
                                         range->range.type, range->range.lanes);
        *slot = arena_copy(reader->arena, &member, 1, sizeof member);
    }
    return *(const PtxOperand *)*slot;
}

static bool is_special(const Token *name) {
    char last = name->text[name->length - 1];
    for (size_t i = 0; i < COUNT_OF(numbered_specials); i++) {
        size_t length = strlen(numbered_specials[i]);
        if (name->length >= length && !memcmp(name->text, numbered_specials[i], length))
            return true;
    }
    return name->text[0] == '%' && (last < '0' || last > '9');
}

static _Noreturn void undeclared(Reader *reader, const Token *name) {
    reader_fail_at(reader, name, "'%.*s' is not declared", (int)name->length, name->text);
}

/* A label may be declared later in any open scope. Until then the operand numbers this use. */
static PtxOperand use_label(Reader *reader, const Token *name) {
    Scopes *scopes = &reader->scopes;
    uint32_t use = scopes->label_uses.count;
    VEC_PUSH(reader->arena, scopes->label_uses, (LabelUse){*name, 0});
    VEC_PUSH(reader->arena, scopes->open_uses, use);
    return (PtxOperand){.kind = PTX_OPERAND_LABEL, .index = use};
}

PtxOperand reader_resolve(Reader *reader, const Token *name) {
    const char *dot = memchr(name->text, '.', name->length);
    Token stem = *name;
    stem.length = dot ? (size_t)(dot - name->text) : name->length;

    uint32_t number = 0;
    const Binding *binding =
        innermost(reader, &stem, bindings_of(reader, stem.text, stem.length).single, &number);
    if (binding && binding->operand.kind != PTX_OPERAND_LABEL) {
        PtxOperand operand =
            binding->count ? range_member(reader, &stem, binding, number) : binding->operand;
        if (dot && operand.kind != PTX_OPERAND_REGISTER)
            undeclared(reader, name);
        if (dot)
            operand.text = arena_string(reader->arena, dot, name->length - stem.length);
        return operand;
    }
    const PtxSymbol *symbol = map_get(&reader->module->symbols_by_name, name->text, name->length);
    if (symbol && !binding)
        return (PtxOperand){.kind = PTX_OPERAND_SYMBOL, .symbol = symbol};
    if (!reader->function)
        undeclared(reader, name);
    if (is_special(&stem))
        return (PtxOperand){.kind = PTX_OPERAND_SPECIAL, .text = reader_copy(reader, name)};
    return use_label(reader, name);
}

ScopeMark reader_open_scope(Reader *reader) {
    Scopes *scopes = &reader->scopes;
    ScopeMark mark = {scopes->declared.count, scopes->open_uses.count, scopes->serial};
    reader_enter(reader);
    if (scopes->depth++)
        scopes->serial = ++scopes->scopes_seen;
    return mark;
}

void reader_close_scope(Reader *reader, ScopeMark mark) {
    Scopes *scopes = &reader->scopes;
    uint32_t still_open = mark.open_uses;
    for (uint32_t i = mark.open_uses; i < scopes->open_uses.count; i++) {
        LabelUse *use = &scopes->label_uses.items[scopes->open_uses.items[i]];
        const Binding *binding = bindings_of(reader, use->name.text, use->name.length).single;
        if (binding && binding->depth == scopes->depth &&
            binding->operand.kind == PTX_OPERAND_LABEL)
            use->label = binding->operand.index;
        else if (scopes->depth == 1)
            undeclared(reader, &use->name);
        else
            scopes->open_uses.items[still_open++] = scopes->open_uses.items[i];
    }
    scopes->open_uses.count = still_open;
    for (; scopes->declared.count > mark.declared; scopes->declared.count--)
        *VEC_LAST(scopes->declared)->head = VEC_LAST(scopes->declared)->shadowed;
    scopes->serial = mark.serial;
    scopes->depth--;
    reader_leave(reader);
}

void reader_patch_labels(Reader *reader) {
    PTX_EACH_STATEMENT (statement, reader->function) {
        for (uint32_t i = 0; i < statement->operand_count; i++) {
            PtxOperand *operand = &statement->operands[i];
            if (operand->kind == PTX_OPERAND_LABEL)
                operand->index = reader->scopes.label_uses.items[operand->index].label;
        }
    }
}
