/* Literals and constant expressions, which have C's operators and 64 bits. */
#include "ptx/reader/reader.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

typedef struct Constant {
    PtxOperandKind kind;
    uint64_t bits;
    bool is_unsigned;
} Constant;

/* From the loosest binding to the tightest. */
static const char *const binary_operators[][4] = {
    {"||"},       {"&&"},     {"|"},           {"^"}, {"&"}, {"==", "!="}, {"<", ">", "<=", ">="},
    {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"},
};

static Constant expression(Reader *reader);

static Constant integer(uint64_t bits, bool is_unsigned) {
    return (Constant){PTX_OPERAND_INTEGER, bits, is_unsigned};
}

/* The program that we are loaded into may have chosen a locale with a decimal comma. */
static Constant decimal_float(const char *text, char **end) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double value = plain ? strtod_l(text, end, plain) : strtod(text, end);
    if (plain)
        freelocale(plain);
    Constant constant = {.kind = PTX_OPERAND_FLOAT64};
    memcpy(&constant.bits, &value, sizeof value);
    return constant;
}

static Constant literal(Reader *reader) {
    Token token = reader_take(reader, TOKEN_NUMBER, "a number");
    char text[128], *end = text;
    if (token.length >= sizeof text)
        reader_fail_at(reader, &token, "this number is too long");
    memcpy(text, token.text, token.length);
    text[token.length] = '\0';

    int radix_letter = text[0] == '0' ? text[1] | 0x20 : 0;
    Constant constant = integer(0, false);
    errno = 0;
    if (radix_letter == 'f' || radix_letter == 'd') {
        constant.kind = radix_letter == 'f' ? PTX_OPERAND_FLOAT32 : PTX_OPERAND_FLOAT64;
        if (token.length == (radix_letter == 'f' ? 10U : 18U))
            constant.bits = strtoull(text + 2, &end, 16);
    } else if (radix_letter != 'x' && strpbrk(text, ".eE")) {
        constant = decimal_float(text, &end);
        errno = 0;
    } else {
        constant.bits = radix_letter == 'b' ? strtoull(text + 2, &end, 2) : strtoull(text, &end, 0);
        constant.is_unsigned = *end == 'U' || constant.bits > INT64_MAX;
        end += *end == 'U';
    }
    if (*end || errno)
        reader_fail_at(reader, &token, "'%s' is not a 64-bit number", text);
    return constant;
}

static void need_integer(Reader *reader, const Token *place, Constant constant) {
    if (constant.kind != PTX_OPERAND_INTEGER)
        reader_fail_at(reader, place, "an integer is needed here");
}

static Constant unary(Reader *reader);

static Constant parenthesised(Reader *reader) {
    bool to_unsigned = reader_accept(reader, ".u64");
    if (to_unsigned || reader_accept(reader, ".s64")) {
        reader_expect(reader, ")");
        return integer(unary(reader).bits, to_unsigned);
    }
    Constant constant = expression(reader);
    reader_expect(reader, ")");
    return constant;
}

static Constant prefixed(Reader *reader, const Token *prefix) {
    Constant constant = unary(reader);
    char sign = prefix->text[0];
    if (sign == '-' && constant.kind != PTX_OPERAND_INTEGER) {
        constant.bits ^= 1ULL << (constant.kind == PTX_OPERAND_FLOAT32 ? 31 : 63);
    } else if (sign == '-') {
        constant.bits = -constant.bits;
    } else if (sign != '+') {
        need_integer(reader, prefix, constant);
        constant = sign == '!' ? integer(!constant.bits, false) : integer(~constant.bits, true);
    }
    return constant;
}

static Constant unary(Reader *reader) {
    if (reader_accept(reader, "WARP_SZ"))
        return integer(32, false);
    Token first = reader->token;
    if (first.kind != TOKEN_PUNCTUATION || first.length != 1 || !strchr("(+-!~", first.text[0]))
        return literal(reader);
    reader_enter(reader);
    reader_advance(reader);
    Constant constant = first.text[0] == '(' ? parenthesised(reader) : prefixed(reader, &first);
    reader_leave(reader);
    return constant;
}

static Constant compare(const char *name, Constant left, Constant right) {
    bool is_less = left.is_unsigned || right.is_unsigned ? left.bits < right.bits
                                                         : (int64_t)left.bits < (int64_t)right.bits;
    if (left.bits == right.bits)
        return integer(name[0] != '!' && name[1] == '=', false);
    return integer(name[0] == '!' || name[0] == (is_less ? '<' : '>'), false);
}

static Constant apply(const char *name, Constant left, Constant right) {
    uint64_t a = left.bits, b = right.bits;
    bool is_unsigned = left.is_unsigned || right.is_unsigned, is_double = name[1] == name[0];
    switch (name[0]) {
    case '+':
        return integer(a + b, is_unsigned);
    case '-':
        return integer(a - b, is_unsigned);
    case '*':
        return integer(a * b, is_unsigned);
    case '%':
        return integer(a % b, false);
    case '/':
        if (is_unsigned)
            return integer(a / b, true);
        return integer(b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b), false);
    case '^':
        return integer(a ^ b, true);
    case '&':
        return is_double ? integer(a && b, false) : integer(a & b, true);
    case '|':
        return is_double ? integer(a || b, false) : integer(a | b, true);
    case '<':
        return is_double ? integer(a << (b & 63), left.is_unsigned) : compare(name, left, right);
    default:
        if (name[0] != '>' || !is_double)
            return compare(name, left, right);
        return left.is_unsigned ? integer(a >> (b & 63), true)
                                : integer((uint64_t)((int64_t)a >> (b & 63)), false);
    }
}

/* The operator at the cursor, if it binds at least as tightly as `*level`, which becomes its own.
 */
static const char *binary_operator(const Reader *reader, size_t *level) {
    if (reader->token.kind != TOKEN_PUNCTUATION || strchr(",;]})", reader->token.text[0]))
        return NULL;
    for (; *level < COUNT_OF(binary_operators); ++*level)
        for (size_t i = 0; i < COUNT_OF(binary_operators[0]); i++)
            if (binary_operators[*level][i] && reader_at(reader, binary_operators[*level][i]))
                return binary_operators[*level][i];
    return NULL;
}

static Constant binary(Reader *reader, size_t loosest) {
    Constant left = unary(reader);
    for (;;) {
        size_t level = loosest;
        const char *name = binary_operator(reader, &level);
        if (!name)
            return left;
        Token place = reader_advance(reader);
        Constant right = binary(reader, level + 1);
        need_integer(reader, &place, left);
        need_integer(reader, &place, right);
        if (!right.bits && strchr("/%", name[0]))
            reader_fail_at(reader, &place, "division by zero");
        left = apply(name, left, right);
    }
}

static Constant expression(Reader *reader) {
    Constant condition = binary(reader, 0);
    if (!reader_accept(reader, "?"))
        return condition;
    reader_enter(reader);
    Constant if_true = expression(reader);
    reader_expect(reader, ":");
    Constant if_false = expression(reader);
    reader_leave(reader);
    return condition.bits ? if_true : if_false;
}

PtxOperand reader_constant(Reader *reader) {
    Constant constant = expression(reader);
    return (PtxOperand){.kind = constant.kind, .value = (int64_t)constant.bits};
}

int64_t reader_integer(Reader *reader) {
    Token place = reader->token;
    Constant constant = expression(reader);
    need_integer(reader, &place, constant);
    return (int64_t)constant.bits;
}

uint32_t reader_literal_count(Reader *reader, const char *what) {
    Token place = reader->token;
    Constant constant = literal(reader);
    if (constant.kind != PTX_OPERAND_INTEGER || constant.bits > UINT32_MAX)
        reader_fail_at(reader, &place, "%s must be a whole number below 2^32", what);
    return (uint32_t)constant.bits;
}
