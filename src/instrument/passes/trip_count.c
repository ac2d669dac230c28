/* Bounds the number of a loop's iterations. The count is only a guess until the loop's own test
 * has been seen to fail there, so no case of the guess needs to be right. */
#include "instrument/emit/tests.h"
#include "instrument/passes/induction.h"

#include <stdlib.h>

typedef struct Comparison {
    const char *name;
    int direction; /* in which the left side must move to make it false; 0 for either */
    bool is_strict;
} Comparison;

/* Each is followed or preceded by its opposite. */
static const Comparison comparisons[] = {
    {"ne", 0, true},   {"eq", 0, false}, {"lt", 1, true},
    {"ge", -1, false}, {"gt", -1, true}, {"le", 1, false},
};

/* What must hold between the operands of `test` for the loop to go on. */
static const Comparison *continuing(const PtxStatement *test, bool when_false) {
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (ptx_form_has(test->form, comparisons[i].name))
            return &comparisons[i ^ when_false];
    return NULL;
}

/* Whether the loop goes on when the latch's predicate is false. */
static bool goes_on_when_false(const Induction *induction, const PtxStatement *branch) {
    const Block *target = induction->ssa->flow->label_blocks[branch->operands[0].index];
    return (target->loop == induction->loop) == (branch->guard.prefix != '\0');
}

static PtxOperand guess_last(const Induction *induction, Progression counter, PtxOperand limit,
                             int direction, bool is_strict) {
    const PtxBuilder *builder = &induction->builder;
    PtxOperand from = tests_resize(builder, counter.first, 32);
    PtxOperand to = tests_resize(builder, limit, 32);
    PtxOperand stride =
        counter.step.kind == PTX_OPERAND_INTEGER
            ? ptx_integer(labs(counter.step.value))
            : PTX_COMPUTE(builder, PTX_B32, "abs.s32", tests_resize(builder, counter.step, 32));
    PtxOperand distance = direction > 0 ? PTX_COMPUTE(builder, PTX_B32, "sub.s32", to, from)
                                        : PTX_COMPUTE(builder, PTX_B32, "sub.s32", from, to);
    distance = PTX_COMPUTE(builder, PTX_B32, "add.s32", distance, stride);
    distance = PTX_COMPUTE(builder, PTX_B32, "sub.s32", distance, ptx_integer(is_strict));
    distance = PTX_COMPUTE(builder, PTX_B32, "max.s32", distance, ptx_integer(0));
    if (stride.kind == PTX_OPERAND_INTEGER && !(stride.value & (stride.value - 1)))
        return PTX_COMPUTE(builder, PTX_B32, "shr.u32", distance,
                           ptx_integer(__builtin_ctzll((uint64_t)stride.value)));
    PtxOperand last = PTX_COMPUTE(builder, PTX_B32, "div.u32", distance, stride);
    /* Dividing by a step of 0 gives any number. */
    return PTX_COMPUTE(builder, PTX_B32, "and.b32", last, ptx_integer(INT32_MAX));
}

/* The latch's branch, if it is the way out of the loop and on one comparison. */
static const PtxStatement *exit_branch(const Loop *loop, const Block **exit_test) {
    const Block *block = loop->latch;
    const PtxStatement *last = block->last;
    /* The compiler sometimes leaves the jump back in a block of its own. */
    if ((last->kind != PTX_INSTRUCTION || !last->guard.kind) && block->predecessors.count == 1 &&
        block != loop->header)
        block = block->predecessors.items[0];
    last = block->last;
    *exit_test = block;
    bool leaves = block->successors.count == 2 && (block->successors.items[0]->loop != loop) !=
                                                      (block->successors.items[1]->loop != loop);
    return leaves && ptx_is(last, PTX_BRA) ? last : NULL;
}

bool induction_count(Induction *induction) {
    const PtxStatement *branch = exit_branch(induction->loop, &induction->exit_test);
    const PtxStatement *test = branch ? ssa_definition(ssa_guard(induction->ssa, branch)) : NULL;
    if (!ptx_is(test, PTX_SETP) || test->operand_count != 3 || !ssa_is_plain_arithmetic(test) ||
        ptx_type_bits(test->form->types[0]) < 32 ||
        induction->ssa->statements[test->id].block->loop != induction->loop)
        return false;
    bool when_false = goes_on_when_false(induction, branch);
    const Comparison *comparison = continuing(test, when_false);
    PtxOperand sides[] = {induction_invariant(induction, test, test->operands[1]),
                          induction_invariant(induction, test, test->operands[2])};
    int moving = sides[0].kind ? 1 : 0;
    Progression counter = induction_progression(induction, test, test->operands[1 + moving]);
    bool is_constant = counter.step.kind == PTX_OPERAND_INTEGER;
    if (!comparison || !counter.first.kind || !sides[!moving].kind ||
        (is_constant && (!counter.step.value || counter.step.value < -INT32_MAX ||
                         counter.step.value > INT32_MAX)))
        return false;
    int direction = moving ? -comparison->direction : comparison->direction;
    if (is_constant)
        direction = counter.step.value > 0 ? 1 : -1;
    if (!direction)
        return false;

    const PtxBuilder *builder = &induction->builder;
    uint32_t bits = ptx_type_bits(test->form->types[0]);
    induction->last =
        guess_last(induction, counter, sides[!moving], direction, comparison->is_strict);
    sides[moving] = ptx_compute(
        builder, bits == 32 ? PTX_B32 : PTX_B64, ptx_form(builder, "mad.lo.s%u", bits),
        PTX_OPERANDS(tests_resize(builder, induction->last, bits), counter.step, counter.first));
    PtxOperand holds = ptx_compute(builder, PTX_PRED, test->form, sides, COUNT_OF(sides));
    induction->wrong = when_false ? PTX_COMPUTE(builder, PTX_PRED, "not.pred", holds) : holds;
    return true;
}
