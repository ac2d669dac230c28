/* An instruction with touches stays where it is, under a guard: a warp may have to run it together.
 * Whoever waits for what it would have done must not wait forever. */
#include "instrument/emit/skips.h"

#include "instrument/emit/tests.h"
#include "instrument/touches/accesses.h"
#include "instrument/touches/tiles.h"

enum { MAX_CLUSTER_BLOCKS = 16 };

/* Whether each part of an instruction is good. An absent one is. */
typedef struct Verdicts {
    PtxOperand reads, writes, barrier;
    PtxOperand length; /* of a tensor's tile */
} Verdicts;

/* A copy whose source is bad gives zeros, as a load does. */
static void fill_with_zeros(const PtxBuilder *builder, const PtxStatement *copy, uint32_t size,
                            PtxOperand when) {
    const PtxOperand zeros[] = {ptx_integer(0), ptx_integer(0), ptx_integer(0), ptx_integer(0)};
    uint32_t words = size / sizeof(uint32_t);
    const PtxForm *form = words > 1 ? ptx_form(builder, "st.shared.v%u.b32", words)
                                    : ptx_form(builder, "st.shared.b32");
    PtxOperand value = words > 1 ? ptx_group(builder, PTX_OPERAND_VECTOR, zeros, words) : zeros[0];
    ptx_emit(builder, form, PTX_OPERANDS(copy->operands[0], value))->guard = when;
}

static void complete(const PtxBuilder *builder, PtxSpace space, PtxOperand barrier,
                     PtxOperand bytes, PtxOperand when) {
    const PtxForm *form = ptx_form(builder, "mbarrier.complete_tx.relaxed.cluster%s.b64",
                                   space ? ".shared::cluster" : "");
    ptx_emit(builder, form, PTX_OPERANDS(barrier, bytes))->guard = when;
}

static void complete_in_each_block(const PtxBuilder *builder, const PtxOperand *barrier,
                                   PtxOperand ranks, PtxOperand bytes, PtxOperand when) {
    PtxOperand own = tests_resize(builder, accesses_base(builder, barrier, PTX_SPACE_CLUSTER), 32);
    for (int rank = 0; rank < MAX_CLUSTER_BLOCKS; rank++) {
        PtxOperand bit = PTX_COMPUTE(builder, PTX_B16, "and.b16", ranks, ptx_integer(1 << rank));
        PtxOperand theirs =
            PTX_COMPUTE(builder, PTX_B32, "mapa.shared::cluster.u32", own, ptx_integer(rank));
        complete(builder, PTX_SPACE_CLUSTER, ptx_address(builder, theirs, barrier->value), bytes,
                 PTX_COMPUTE(builder, PTX_PRED, "setp.ne.and.u16", bit, ptx_integer(0), when));
    }
}

/* Tells a barrier of the bytes that it expects and will not get. */
static void signal_anyway(const PtxBuilder *builder, const PtxStatement *skipped, PtxOperand bytes,
                          PtxOperand when) {
    const PtxForm *form = skipped->form;
    uint32_t index = form->opcode == PTX_CP && !ptx_form_has(form, "tensor") ? 3 : 2;
    const PtxOperand *barrier = &skipped->operands[index];
    if (form->opcode != PTX_CP)
        bytes = ptx_integer(ptx_form_bytes(form));
    else if (index == 3)
        bytes = skipped->operands[2];
    if (ptx_form_has(form, "multicast::cluster") && index + 1 < skipped->operand_count)
        complete_in_each_block(builder, barrier, barrier[1], bytes, when);
    else
        complete(builder, form->space, *barrier, bytes, when);
}

static void give_results(const PtxBuilder *builder, const PtxStatement *skipped, PtxOperand when) {
    if (ptx_form_has(skipped->form, "test_wait") || ptx_form_has(skipped->form, "try_wait"))
        PTX_EMIT(builder, "mov.pred", skipped->operands[0], ptx_integer(1))->guard = when;
    else if (ptx_has_result(skipped))
        ptx_emit_clear(builder, &skipped->operands[0], when);
}

static void obey(const Routine *routine, PtxStatement *instruction, Verdicts verdicts) {
    const PtxForm *form = instruction->form;
    PtxBuilder builder = routine_builder(routine, instruction);
    bool signals = ptx_form_has(form, "mbarrier::complete_tx::bytes");
    PtxOperand data = ptx_both(&builder, verdicts.reads, verdicts.writes);
    /* A copy has to run if only the hardware knows how much it owes its barrier. */
    if (signals && data.kind && ptx_form_has(form, "tensor"))
        data = tiles_can_measure(form)
                   ? PTX_COMPUTE(&builder, PTX_PRED, "setp.eq.or.u32", verdicts.length,
                                 ptx_integer(TILE_UNKNOWN_BYTES), data)
                   : (PtxOperand){0};
    PtxOperand all = ptx_both(&builder, data, verdicts.barrier);
    if (!all.kind)
        return;
    if (ptx_form_has(form, "aligned"))
        PTX_EMIT(&builder, "vote.sync.all.pred", all, all, ptx_integer(UINT32_MAX))->guard =
            instruction->guard;
    if (signals && data.kind)
        signal_anyway(&builder, instruction, verdicts.length,
                      ptx_both(&builder, ptx_negated(data), verdicts.barrier));
    if (form->opcode == PTX_CP && !ptx_form_has(form, "bulk") && verdicts.reads.kind)
        fill_with_zeros(&builder, instruction, (uint32_t)instruction->operands[2].value,
                        ptx_both(&builder, ptx_negated(verdicts.reads), verdicts.writes));
    instruction->guard = ptx_both(&builder, instruction->guard, all);
    builder.before = instruction->next;
    give_results(&builder, instruction, ptx_negated(all));
}

static bool has_touches(const Routine *routine) {
    VEC_EACH (check, routine->checks)
        if ((*check)->marker && (*check)->touch)
            return true;
    return false;
}

/* A loop may have been copied, so an instruction is known by its form. */
void skips_prepare(Routine *routine) {
    if (!has_touches(routine))
        return;
    Check **by_id = checks_by_id(routine, ssa_build(routine->twin->arena, routine->function));
    const PtxForm *awaited = NULL;
    Verdicts verdicts = {0};
    PTX_EACH_STATEMENT (statement, routine->function) {
        Check *check = check_is_marker(statement) ? by_id[statement->id] : NULL;
        if (check && check->touch) {
            PtxBuilder before = routine_builder(routine, statement);
            PtxBuilder after = routine_builder(routine, statement->next);
            PtxOperand *part = check->touch->role == TOUCH_BARRIER ? &verdicts.barrier
                               : check->touch->access == TWIN_READ ? &verdicts.reads
                                                                   : &verdicts.writes;
            check->verdict = PTX_COMPUTE(&before, PTX_PRED, "mov.pred", ptx_integer(1));
            if (check->touch->role != TOUCH_MAP) /* there is no way round that */
                *part = ptx_both(&after, *part, check->verdict);
            if (check->site.has_length)
                verdicts.length = statement->operands[MARKER_LENGTH];
            awaited = check->touch->instruction->form;
        } else if (awaited && statement->form == awaited) {
            obey(routine, statement, verdicts);
            awaited = NULL;
            verdicts = (Verdicts){0};
        }
    }
}
