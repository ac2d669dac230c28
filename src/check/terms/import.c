#include "check/terms/import.h"

#include "check/terms/machine.h"

uint32_t import_bits(const Import *import, Z3_ast ast) {
    Z3_sort sort = Z3_get_sort(import->z3, ast);
    return Z3_get_sort_kind(import->z3, sort) == Z3_BV_SORT ? Z3_get_bv_sort_size(import->z3, sort)
                                                            : 1;
}

static bool is_bool(const Import *import, Z3_ast ast) {
    return Z3_get_sort_kind(import->z3, Z3_get_sort(import->z3, ast)) == Z3_BOOL_SORT;
}

static Term *leaf(Import *import, Z3_ast ast) {
    static const uint32_t traits[] = {[CHECK_ITERATION] = TERM_COUNTER,
                                      [CHECK_DATA] = TERM_DATA,
                                      [CHECK_APPROXIMATE] = TERM_HOST_GUESS};
    Terms *terms = import->terms;
    uint32_t id = Z3_get_ast_id(import->z3, ast), bits = import_bits(import, ast);
    Term *term = map_get(&import->leaves, &id, sizeof id);
    if (!term) {
        CheckSymbol *symbol = map_get(import->symbols, &id, sizeof id);
        const char *about = symbol ? symbol->origin : "an operation on the host";
        uint32_t trait = symbol ? traits[symbol->kind] : TERM_HOST_GUESS;
        term = bits == 1 ? term_symbol(terms, about, trait, 0, 1)
                         : machine_symbol(terms, about, trait, bits);
        term->owner = symbol;
        if (trait == TERM_COUNTER)
            term->low = 0;
        if (symbol)
            VEC_PUSH(terms->arena, import->imported, term);
        *map_slot(terms->arena, &import->leaves, &id, sizeof id) = term;
    }
    return is_bool(import, ast) ? machine_condition(terms, term) : term;
}

static Term *numeral(Import *import, Z3_ast ast) {
    Wide value = 0;
    for (const char *digit = Z3_get_numeral_string(import->z3, ast); *digit; digit++)
        value = value * 10 + (*digit - '0');
    return term_constant(import->terms, value);
}

Term *import_number(Import *import, Z3_ast ast, bool is_signed) {
    uint32_t bits = import_bits(import, ast);
    Term *term = machine_number(import->terms, import_term(import, ast));
    return bits > MACHINE_MAX_BITS
               ? term
               : machine_read(import->terms, term, (MachineType){bits, is_signed});
}

/* An operation of two inputs. NULL if it is none that host/algebra/expr.c makes. */
static Term *combine(Import *import, Z3_decl_kind kind, Term *a, Term *b, uint32_t bits) {
    Terms *terms = import->terms;
    const MachineType as_signed = {bits, true}, as_unsigned = {bits, false};
    switch (kind) {
    case Z3_OP_AND:
        return term_both(terms, a, b);
    case Z3_OP_OR:
        return term_either(terms, a, b);
    case Z3_OP_EQ:
        return machine_equal(terms, a, b, bits);
    case Z3_OP_BADD:
        return term_add(terms, a, b);
    case Z3_OP_BSUB:
        return term_subtract(terms, a, b);
    case Z3_OP_BMUL:
        return term_multiply(terms, a, b);
    case Z3_OP_BSDIV:
        return machine_divide(terms, a, b, as_signed, false);
    case Z3_OP_BUDIV:
        return machine_divide(terms, a, b, as_unsigned, false);
    case Z3_OP_BSREM:
        return machine_divide(terms, a, b, as_signed, true);
    case Z3_OP_BUREM:
        return machine_divide(terms, a, b, as_unsigned, true);
    case Z3_OP_BAND:
        return machine_number(terms, machine_logic(terms, MACHINE_AND, a, b, bits));
    case Z3_OP_BOR:
        return machine_number(terms, machine_logic(terms, MACHINE_OR, a, b, bits));
    case Z3_OP_BXOR:
        return machine_number(terms, machine_logic(terms, MACHINE_XOR, a, b, bits));
    case Z3_OP_BSHL:
        return machine_shift_left(terms, a, machine_read(terms, b, as_unsigned), bits);
    case Z3_OP_BLSHR:
    case Z3_OP_BASHR:
        return machine_shift_right(terms, a, machine_read(terms, b, as_unsigned),
                                   kind == Z3_OP_BASHR ? as_signed : as_unsigned);
    case Z3_OP_SLT:
    case Z3_OP_ULT:
        return machine_less(terms, a, b, kind == Z3_OP_SLT ? as_signed : as_unsigned);
    default:
        return NULL;
    }
}

static Term *concatenation(Import *import, Z3_app app, uint32_t count) {
    Term *result = term_constant(import->terms, 0);
    for (uint32_t i = 0; i < count; i++) {
        Z3_ast piece = Z3_get_app_arg(import->z3, app, i);
        result = term_add_times(import->terms, import_number(import, piece, false),
                                WIDE_BIT(import_bits(import, piece)), result);
    }
    return result;
}

static Term *application(Import *import, Z3_app app) {
    Terms *terms = import->terms;
    Z3_context z3 = import->z3;
    Z3_func_decl function = Z3_get_app_decl(z3, app);
    Z3_decl_kind kind = Z3_get_decl_kind(z3, function);
    uint32_t count = Z3_get_app_num_args(z3, app);
    if (!count)
        return kind == Z3_OP_TRUE || kind == Z3_OP_FALSE ? term_truth(terms, kind == Z3_OP_TRUE)
                                                         : NULL;
    Z3_ast first = Z3_get_app_arg(z3, app, 0);
    uint32_t bits = import_bits(import, first);
    if (bits > MACHINE_MAX_BITS)
        return NULL;
    Term *result = import_term(import, first);
    switch (kind) {
    case Z3_OP_NOT:
        return term_not(terms, result);
    case Z3_OP_SIGN_EXT:
    case Z3_OP_ZERO_EXT:
        return import_number(import, first, kind == Z3_OP_SIGN_EXT);
    case Z3_OP_EXTRACT:
        return term_quotient(
            terms, result,
            term_constant(terms, WIDE_BIT(Z3_get_decl_int_parameter(z3, function, 1))), false);
    case Z3_OP_CONCAT:
        return concatenation(import, app, count);
    case Z3_OP_ITE:
        return term_select(terms, result, import_term(import, Z3_get_app_arg(z3, app, 1)),
                           import_term(import, Z3_get_app_arg(z3, app, 2)));
    default:
        return count == 2 ? combine(import, kind, result,
                                    import_term(import, Z3_get_app_arg(z3, app, 1)), bits)
                          : NULL;
    }
}

Term *import_term(Import *import, Z3_ast ast) {
    Terms *terms = import->terms;
    uint32_t id = Z3_get_ast_id(import->z3, ast), bits = import_bits(import, ast);
    Term *term = map_get(&import->done, &id, sizeof id);
    if (term)
        return term;
    if (bits <= MACHINE_MAX_BITS && Z3_is_numeral_ast(import->z3, ast) && !is_bool(import, ast))
        term = numeral(import, ast);
    else if (bits <= MACHINE_MAX_BITS && Z3_is_app(import->z3, ast))
        term = application(import, Z3_to_app(import->z3, ast));
    if (!term)
        term = leaf(import, ast);
    else if (!term_is_condition(term) && bits > 1)
        term = machine_reduce(terms, term, bits);
    return *map_slot(terms->arena, &import->done, &id, sizeof id) = term;
}
