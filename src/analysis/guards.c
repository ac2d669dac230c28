#include "analysis/guards.h"

enum { MAX_BLOCKS = 64 }; /* to look back over */

static void add_edge(Guards *guards, const Ssa *ssa, const Block *from, const Block *to) {
    static const struct {
        const char *name;
        uint32_t lesser, gap;
    } orders[] = {{"lt", 1, 1}, {"le", 1, 0}, {"gt", 2, 1}, {"ge", 2, 0}};
    const PtxStatement *branch = from->last;
    if (!ptx_is(branch, PTX_BRA) || from->successors.count != 2 ||
        from->successors.items[0] == from->successors.items[1])
        return;
    const PtxStatement *test = ssa_definition(ssa_guard(ssa, branch));
    if (!ptx_is(test, PTX_SETP) || test->operand_count != 3 ||
        (test->form->types[0] != PTX_S32 && test->form->types[0] != PTX_U32))
        return;
    bool holds = (to == from->following) == (branch->guard.prefix != '\0');
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (ptx_form_has(test->form, orders[i].name) && guards->count < GUARDS_MOST)
            guards->items[guards->count++] =
                holds ? (Guard){test, orders[i].lesser, orders[i].gap}
                      : (Guard){test, 3 - orders[i].lesser, 1 - orders[i].gap};
}

Guards guards_find(const Ssa *ssa, const Block *block, const Block *next) {
    Guards guards = {0};
    if (next)
        add_edge(&guards, ssa, block, next);
    for (int i = 0; block && i < MAX_BLOCKS; i++, block = block->dominator)
        if (block->predecessors.count == 1)
            add_edge(&guards, ssa, block->predecessors.items[0], block);
    return guards;
}
