/* Keeps floating-point results the same to the bit.
 *
 * ptxas may fuse a product and a sum into one instruction with one rounding. What it does, as its
 * output shows (tests/ptx/test_fusion.py):
 *  - It sees through neg and mov, and fuses only if all uses of the product are sums in the same
 *    basic block. A guarded access or a long division ends a block too.
 *  - A product with a constant or an argument may be fused in other blocks.
 *  - Products with one use go first. Then, sum by sum, the product with fewer uses wins, or else
 *    the first. One that loses is not fused in any later sum.
 *
 * A check ends a block. So where one parts a product from a use, we make the same choices: a winner
 * is computed again just before its sum, and any other is given a rounding of its own. */
#include "instrument/twin.h"

typedef struct Product Product;

typedef struct Addend {
    Product *product;
    bool is_negated, is_fused;
} Addend;

/* What is known of a statement. */
typedef struct Place {
    uint32_t block, last_check; /* the block as ptxas sees it */
    Addend addends[2];          /* of a sum */
} Place;

struct Product {
    PtxStatement *statement;
    VEC(PtxStatement *) sums;
    bool can_fuse, is_parted, meets_sum, is_disturbed;
    PtxOperand factors[2]; /* copies that keep their value */
};

typedef struct Fusion {
    Routine *routine;
    const Ssa *ssa;
    Place *places; /* by id */
    VEC(Product *) disturbed;
} Fusion;

static bool is_float(const PtxForm *form) {
    return ptx_type_info[form->types[0]].class == PTX_CLASS_FLOAT;
}

/* A fast division is a product with the reciprocal. */
bool fusion_may_contract(const PtxStatement *instruction) {
    const PtxForm *form = instruction->form;
    return (form->opcode == PTX_MUL || form->opcode == PTX_DIV || form->opcode == PTX_ADD ||
            form->opcode == PTX_SUB) &&
           is_float(form) && !ptx_form_has(form, "rn") && !ptx_form_has(form, "rz") &&
           !ptx_form_has(form, "rm") && !ptx_form_has(form, "rp");
}

static bool is_sum(const PtxStatement *instruction) {
    return instruction->form->opcode == PTX_ADD || instruction->form->opcode == PTX_SUB;
}

static bool expands_to_branches(const PtxStatement *instruction) {
    const PtxForm *form = instruction->form;
    if (instruction->guard.kind && form->effects != FX_NONE)
        return true;
    if (form->opcode == PTX_DIV || form->opcode == PTX_REM)
        return is_float(form) ? !fusion_may_contract(instruction)
                              : ptx_type_bits(form->types[0]) == 64;
    return (form->opcode == PTX_SQRT || form->opcode == PTX_RCP) && !ptx_form_has(form, "approx");
}

static void find_places(const Fusion *work) {
    uint32_t count = 0;
    VEC_EACH (each, work->ssa->flow->blocks) {
        const Block *block = *each;
        const Block *before = block->predecessors.count == 1 ? block->predecessors.items[0] : NULL;
        Place place = before && before->successors.count == 1 ? work->places[before->last->id]
                                                              : (Place){.block = ++count};
        FLOW_EACH_STATEMENT (statement, block) {
            if (check_is_marker(statement))
                place.last_check = ++count;
            else if (statement->id && statement->form && expands_to_branches(statement))
                place.block = ++count;
            work->places[statement->id] = place;
        }
    }
}

/* A literal, or something at a fixed place in a constant bank. */
static bool is_constant(const Ssa *ssa, const PtxStatement *product, const PtxOperand *factor) {
    const PtxStatement *source = ssa_definition(ssa_use(ssa, product, factor));
    if (ptx_is(source, PTX_LD)) {
        PtxSpace space = source->form->space;
        return ptx_addressed_symbol(&source->operands[1]) &&
               (space == PTX_SPACE_CONST ||
                (space == PTX_SPACE_PARAM && ssa->flow->function->is_kernel));
    }
    if (ptx_is(source, PTX_MOV))
        factor = &source->operands[1];
    return factor->kind == PTX_OPERAND_FLOAT32 || factor->kind == PTX_OPERAND_FLOAT64;
}

static bool has_constant(const Ssa *ssa, const PtxStatement *product) {
    return product->form->opcode == PTX_MUL && (is_constant(ssa, product, &product->operands[1]) ||
                                                is_constant(ssa, product, &product->operands[2]));
}

static bool can_absorb(const Fusion *work, const PtxStatement *sum, const PtxStatement *product) {
    return is_sum(sum) && fusion_may_contract(sum) &&
           sum->form->types[0] == product->form->types[0] &&
           ptx_form_has(sum->form, "ftz") == ptx_form_has(product->form, "ftz") &&
           (work->places[sum->id].block == work->places[product->id].block ||
            has_constant(work->ssa, product));
}

static void follow(Fusion *work, Product *product, const Value *value, bool is_negated, int depth) {
    enum { MAX_COPIES = 16 };
    const Ssa *ssa = work->ssa;
    product->can_fuse &= !value->feeds_phi;
    VEC_EACH (each, value->users) {
        PtxStatement *user = *each;
        const Values *results = &ssa->statements[user->id].results;
        bool negates = user->form->opcode == PTX_NEG && is_float(user->form);
        if ((negates || user->form->opcode == PTX_MOV) && results->count == 1 &&
            ssa_definition(results->items[0]) && ssa_use(ssa, user, &user->operands[1]) &&
            depth < MAX_COPIES) {
            follow(work, product, results->items[0], is_negated != negates, depth + 1);
            continue;
        }
        product->is_parted |=
            work->places[user->id].last_check != work->places[product->statement->id].last_check;
        product->meets_sum |= is_sum(user) && fusion_may_contract(user);
        /* A guarded sum may also keep the product as its result, and p + p is not fused. */
        bool is_absorbed = can_absorb(work, user, product->statement);
        Addend *addends = work->places[user->id].addends;
        int side = is_absorbed && ssa_use(ssa, user, &user->operands[2]) == value;
        if (!is_absorbed || ssa_use(ssa, user, &user->operands[1 + side]) != value ||
            addends[0].product == product || addends[1].product == product) {
            product->can_fuse = false;
            continue;
        }
        addends[side] = (Addend){product, is_negated, false};
        VEC_PUSH(work->routine->twin->arena, product->sums, user);
    }
}

static void disturb(Fusion *work, Product *product) {
    if (product && !product->is_disturbed) {
        product->is_disturbed = true;
        VEC_PUSH(work->routine->twin->arena, work->disturbed, product);
    }
}

static void find_products(Fusion *work) {
    VEC_EACH (value, work->ssa->values) {
        const PtxStatement *definition = ssa_definition(*value);
        if (!definition || !fusion_may_contract(definition) || is_sum(definition) ||
            ptx_form_has(definition->form, "sat"))
            continue;
        Product *product = ARENA_NEW(work->routine->twin->arena, Product);
        *product = (Product){.statement = (*value)->statement, .can_fuse = true};
        follow(work, product, *value, false, 0);
        if (product->is_parted && product->meets_sum)
            disturb(work, product);
    }
    /* Products that meet in a sum decide each other's fate. */
    for (uint32_t i = 0; i < work->disturbed.count; i++)
        VEC_EACH (sum, work->disturbed.items[i]->sums)
            for (int side = 0; side < 2; side++)
                disturb(work, work->places[(*sum)->id].addends[side].product);
}

static uint32_t rank(const Addend *addend) {
    return addend->product && addend->product->can_fuse ? addend->product->sums.count : UINT32_MAX;
}

static void choose_winners(const Fusion *work, uint32_t most_uses) {
    for (uint32_t id = 1; id < work->ssa->flow->id_limit; id++) {
        Addend *addends = work->places[id].addends;
        int side = rank(&addends[1]) < rank(&addends[0]);
        if (addends[0].is_fused || addends[1].is_fused || rank(&addends[side]) > most_uses)
            continue;
        addends[side].is_fused = true;
        if (addends[!side].product)
            addends[!side].product->can_fuse = false;
    }
}

static PtxOperand snapshot(const PtxBuilder *builder, PtxOperand operand) {
    if (operand.kind != PTX_OPERAND_REGISTER)
        return operand;
    PtxOperand copy =
        ptx_new_register(builder, builder->function->registers.items[operand.index].type);
    ptx_emit_move(builder, copy, operand);
    return copy;
}

static void compute_again(const Fusion *work, const Addend *addend, PtxStatement *sum, int side) {
    Product *product = addend->product;
    const PtxForm *form = product->statement->form;
    PtxBuilder there = routine_builder(work->routine, product->statement);
    for (int i = 0; i < 2; i++)
        if (!product->factors[i].kind)
            product->factors[i] = snapshot(&there, product->statement->operands[1 + i]);
    PtxBuilder here = routine_builder(work->routine, sum);
    PtxOperand *operand = &sum->operands[1 + side];
    PtxType type = here.function->registers.items[operand->index].type;
    *operand = ptx_compute(&here, type, form, product->factors, 2);
    if (addend->is_negated)
        *operand = ptx_compute(&here, type,
                               ptx_form(&here, "neg%s.%s", ptx_form_has(form, "ftz") ? ".ftz" : "",
                                        ptx_type_info[form->types[0]].name),
                               operand, 1);
}

static void restore(const Fusion *work, Product *product) {
    VEC_EACH (sum, product->sums) {
        const Addend *addends = work->places[(*sum)->id].addends;
        int side = addends[1].product == product;
        if (addends[side].is_fused)
            compute_again(work, &addends[side], *sum, side);
    }
    const PtxForm *form = product->statement->form;
    PtxBuilder builder = routine_builder(work->routine, NULL);
    if (form->opcode == PTX_MUL && !product->can_fuse)
        product->statement->form = ptx_form(&builder, "mul.rn%s", form->text + sizeof "mul" - 1);
}

void fusion_protect(Routine *routine) {
    const Ssa *ssa = routine->origins->ssa;
    Fusion work = {routine, ssa,
                   .places = ARENA_ARRAY(routine->twin->arena, Place, ssa->flow->id_limit)};
    find_places(&work);
    find_products(&work);
    choose_winners(&work, 1);
    choose_winners(&work, UINT32_MAX - 1);
    VEC_EACH (product, work.disturbed)
        restore(&work, *product);
}
