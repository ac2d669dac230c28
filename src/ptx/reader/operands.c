/* The operands of instructions. */
#include "ptx/build.h"
#include "ptx/reader/reader.h"

static PtxOperand with_items(Reader *reader, PtxOperandKind kind, const PtxOperand *items,
                             uint32_t count) {
    return (PtxOperand){.kind = kind,
                        .count = count,
                        .items = arena_copy(reader->arena, items, count, sizeof *items)};
}

static PtxOperand named(Reader *reader);

/* `array[register+N]` becomes arithmetic before the instruction. ptxas takes the index for an
 * unsigned 32-bit number, whatever its register. */
static PtxOperand indexed(Reader *reader, const PtxSymbol *array, uint64_t element) {
    Token place = reader->token;
    reader_enter(reader);
    PtxOperand index = named(reader);
    reader_leave(reader);
    if (index.kind != PTX_OPERAND_REGISTER || !reader->function->last->form)
        reader_fail_at(reader, &place, "an index must be a register or a number");
    PtxBuilder at = {reader->module, reader->function, reader->function->last};
    const PtxForm *form = at.before->form;
    PtxOperand offset = ptx_integer((int32_t)index.value);
    index.value = 0;
    uint32_t bits = ptx_type_bits(reader->function->registers.items[index.index].type);
    if (bits != 32)
        index = ptx_compute(&at, PTX_B32, ptx_form(&at, "cvt.u32.u%u", bits), &index, 1);
    index = PTX_COMPUTE(&at, PTX_B32, "add.s32", index, offset);
    PtxOperand start = ptx_symbol(array);
    start = ptx_compute(&at, PTX_B64,
                        reader->in_access && form->space == PTX_SPACE_GENERIC
                            ? ptx_form(&at, "cvta.%s.u64", ptx_space_names[array->space])
                            : ptx_form(&at, "mov.u64"),
                        &start, 1);
    PtxOperand distance =
        PTX_COMPUTE(&at, PTX_B64, "mul.wide.u32", index, ptx_integer((int64_t)element));
    PtxOperand address = PTX_COMPUTE(&at, PTX_B64, "add.s64", start, distance);
    return !reader->in_access && ptx_type_bits(form->types[0]) == 32
               ? PTX_COMPUTE(&at, PTX_B32, "cvt.u32.u64", address)
               : address;
}

static PtxOperand named(Reader *reader) {
    if (reader_accept(reader, "_"))
        return (PtxOperand){.kind = PTX_OPERAND_SINK};
    Token name = reader_take(reader, TOKEN_WORD, "a name");
    PtxOperand operand = reader_resolve(reader, &name);
    if (operand.kind == PTX_OPERAND_SYMBOL && reader_accept(reader, "[")) {
        const PtxSymbol *array = operand.symbol;
        uint64_t element = ptx_type_bits(array->type) / 8ULL * array->lanes;
        if (reader->token.kind == TOKEN_WORD && !reader_at(reader, "WARP_SZ"))
            operand = indexed(reader, array, element);
        else
            operand.value = (int64_t)((uint64_t)reader_integer(reader) * element);
        reader_expect(reader, "]");
        if (reader->in_access) {
            int64_t offset = operand.value;
            operand.value = 0;
            operand = with_items(reader, PTX_OPERAND_ADDRESS, &operand, 1);
            operand.value = offset;
        }
    } else if (reader_at(reader, "+") || reader_at(reader, "-")) {
        operand.value = reader_integer(reader);
    }
    return operand;
}

static void refuse_label(Reader *reader, const PtxOperand *operand) {
    if (operand->kind != PTX_OPERAND_LABEL)
        return;
    const Token *name = &reader->scopes.label_uses.items[operand->index].name;
    reader_fail_at(reader, name, "'%.*s' is not a declared register or variable", (int)name->length,
                   name->text);
}

static PtxOperand bracketed(Reader *reader, PtxOperandKind kind, const char *closing) {
    PtxOperand operand = {.kind = kind};
    reader_enter(reader);
    reader_advance(reader);
    if (kind != PTX_OPERAND_LIST || !reader_at(reader, closing)) {
        PtxOperand *items = reader_operands(reader, &operand.count);
        for (uint32_t i = 0; i < operand.count; i++)
            refuse_label(reader, &items[i]);
        if (kind == PTX_OPERAND_ADDRESS && items[0].kind != PTX_OPERAND_INTEGER) {
            operand.value = items[0].value;
            items[0].value = 0;
        }
        operand.items = items;
    }
    reader_expect(reader, closing);
    reader_leave(reader);
    return operand;
}

/* The first character after the current token, which tells `-r` from `-1`. */
static char following(const Reader *reader) {
    const char *next = reader->next;
    while (next < reader->end && (*next == ' ' || *next == '\t'))
        next++;
    return (char)(next < reader->end ? *next : '\0');
}

static PtxOperand single(Reader *reader) {
    if (reader->token.kind == TOKEN_WORD && !reader_at(reader, "WARP_SZ"))
        return named(reader);
    if (reader_at(reader, "["))
        return bracketed(reader, PTX_OPERAND_ADDRESS, "]");
    if (reader_at(reader, "{"))
        return bracketed(reader, PTX_OPERAND_VECTOR, "}");
    char next = following(reader);
    bool name_follows =
        next == '%' || next == '$' || next == '_' || ((next | 0x20) >= 'a' && (next | 0x20) <= 'z');
    if ((reader_at(reader, "!") || reader_at(reader, "-")) && name_follows) {
        char prefix = reader_advance(reader).text[0];
        PtxOperand operand = named(reader);
        operand.prefix = prefix;
        return operand;
    }
    if (reader_at(reader, "(") && reader->in_call)
        return bracketed(reader, PTX_OPERAND_LIST, ")");
    if (reader->token.kind == TOKEN_END || reader_at(reader, ";") || reader_at(reader, ","))
        reader_expected(reader, "an operand");
    return reader_constant(reader);
}

static PtxOperand single_or_pair(Reader *reader) {
    PtxOperand pair[2] = {single(reader)};
    if (!reader_accept(reader, "|"))
        return pair[0];
    pair[1] = named(reader);
    refuse_label(reader, &pair[0]);
    refuse_label(reader, &pair[1]);
    return with_items(reader, PTX_OPERAND_PAIR, pair, 2);
}

PtxOperand *reader_operands(Reader *reader, uint32_t *count) {
    uint32_t bottom = reader->operand_stack.count;
    do {
        PtxOperand operand = single_or_pair(reader);
        VEC_PUSH(reader->arena, reader->operand_stack, operand);
    } while (reader_accept(reader, ","));
    *count = reader->operand_stack.count - bottom;
    reader->operand_stack.count = bottom;
    return arena_copy(reader->arena, reader->operand_stack.items + bottom, *count,
                      sizeof(PtxOperand));
}
