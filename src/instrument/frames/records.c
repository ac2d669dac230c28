/* The records of running functions, laid out in abi/layout.h. Each call is told the innermost one,
 * so a return has nothing to undo. */
#include "instrument/frames/frames.h"

#include <string.h>

enum { SLOT_BYTES = 8 };

static PtxOperand field(const Routine *routine, const PtxBuilder *builder, int64_t offset) {
    return ptx_address(builder, ptx_symbol(routine->frame->record), offset);
}

static PtxOperand local_address(const PtxBuilder *builder, const PtxSymbol *symbol) {
    return PTX_COMPUTE(builder, PTX_B32, "cvt.u32.u64",
                       PTX_COMPUTE(builder, PTX_B64, "mov.u64", ptx_symbol(symbol)));
}

static void store(const Routine *routine, const PtxBuilder *builder, int64_t offset,
                  PtxOperand word) {
    PTX_EMIT(builder, "st.local.u32", field(routine, builder, offset), word);
}

static uint32_t record_bytes(const Frame *frame) {
    return RECORD_ARRAYS + SLOT_BYTES * frame->tagged.count;
}

/* The kernel keeps the thread's counter behind its record. */
void records_declare(const Routine *routine) {
    Frame *frame = routine->frame;
    if (!routine->function->is_kernel && !frame->tagged.count)
        return;
    frame->record = ARENA_NEW(routine->twin->arena, PtxSymbol);
    *frame->record = (PtxSymbol){.name = "__warpsan_record",
                                 .space = PTX_SPACE_LOCAL,
                                 .type = PTX_B8,
                                 .lanes = 1,
                                 .alignment = SLOT_BYTES,
                                 .is_array = true,
                                 .length = record_bytes(frame) +
                                           (routine->function->is_kernel ? SLOT_BYTES : 0)};
    VEC_PUSH(routine->twin->arena, routine->function->variables, frame->record);
}

static void fill_record(const Routine *routine) {
    Frame *frame = routine->frame;
    PtxBuilder entry = routine_builder(routine, routine->function->first->next);
    PtxOperand outer = calls_outer_record(routine, &entry), counter;
    if (routine->function->is_kernel) {
        counter = PTX_COMPUTE(&entry, PTX_B32, "add.u32", local_address(&entry, frame->record),
                              ptx_integer(record_bytes(frame)));
        frame->first_number =
            PTX_COMPUTE(&entry, PTX_B32, "mul.lo.u32", calls_context(routine, &entry).launch,
                        ptx_integer(TAG_SEED_FACTOR));
    } else {
        counter = PTX_COMPUTE(&entry, PTX_B32, "ld.local.u32",
                              ptx_address(&entry, outer, RECORD_COUNTER));
        frame->first_number =
            PTX_COMPUTE(&entry, PTX_B32, "ld.local.u32", ptx_address(&entry, counter, 0));
    }
    PtxOperand count = ptx_integer(frame->tagged.count);
    PtxOperand next = PTX_COMPUTE(&entry, PTX_B32, "add.u32", frame->first_number, count);
    PTX_EMIT(&entry, "st.local.u32", ptx_address(&entry, counter, 0), next);
    store(routine, &entry, RECORD_CALLER, outer);
    store(routine, &entry, RECORD_COUNTER, counter);
    store(routine, &entry, RECORD_FIRST, frame->first_number);
    store(routine, &entry, RECORD_COUNT, count);
    for (uint32_t slot = 0; slot < frame->tagged.count; slot++) {
        const LocalArray *array = frame->tagged.items[slot];
        int64_t place = RECORD_ARRAYS + SLOT_BYTES * (int64_t)slot;
        store(routine, &entry, place,
              array ? local_address(&entry, &array->symbol) : ptx_integer(0));
        store(routine, &entry, place + 4, ptx_integer(array ? (int64_t)array->symbol.length : 0));
    }
}

/* An alloca in a loop has one slot, which spans all that it has given. */
static void record_alloca(const Routine *routine, const Alloca *alloca) {
    PtxBuilder builder = routine_builder(routine, alloca->tagging);
    int64_t place = RECORD_ARRAYS + SLOT_BYTES * alloca->tagging->operands[2].value;
    PtxOperand start = PTX_COMPUTE(&builder, PTX_B32, "cvt.u32.u64", alloca->tagging->operands[1]);
    PtxOperand end = PTX_COMPUTE(&builder, PTX_B32, "add.u32", start,
                                 PTX_COMPUTE(&builder, PTX_B32, "cvt.u32.u64", alloca->size));
    PtxOperand old_start =
        PTX_COMPUTE(&builder, PTX_B32, "ld.local.u32", field(routine, &builder, place));
    PtxOperand old_size =
        PTX_COMPUTE(&builder, PTX_B32, "ld.local.u32", field(routine, &builder, place + 4));
    PtxOperand is_first = PTX_COMPUTE(&builder, PTX_PRED, "setp.eq.u32", old_size, ptx_integer(0));
    old_start = PTX_COMPUTE(&builder, PTX_B32, "selp.b32", start, old_start, is_first);
    end = PTX_COMPUTE(&builder, PTX_B32, "max.u32", end,
                      PTX_COMPUTE(&builder, PTX_B32, "add.u32", old_start, old_size));
    start = PTX_COMPUTE(&builder, PTX_B32, "min.u32", start, old_start);
    store(routine, &builder, place, start);
    store(routine, &builder, place + 4, PTX_COMPUTE(&builder, PTX_B32, "sub.u32", end, start));
}

static void untag_arguments(const Routine *routine, const Print *print) {
    PtxBuilder builder = routine_builder(routine, print->start);
    PtxOperand place = local_address(&builder, &print->buffer->symbol);
    PtxOperand bytes =
        ptx_integer((int64_t)(print->buffer->symbol.length / SLOT_BYTES * SLOT_BYTES));
    PtxOperand launch = calls_context(routine, &builder).launch;
    PTX_EMIT(&builder, "call", helpers_function(routine->twin, "__warpsan_untag_all"),
             ptx_group(&builder, PTX_OPERAND_LIST,
                       PTX_OPERANDS(place, bytes, launch, records_innermost(routine, &builder))));
}

void records_open(Routine *routine) {
    const Frame *frame = routine->frame;
    if (frame->record)
        fill_record(routine);
    VEC_EACH (alloca, frame->allocas)
        record_alloca(routine, alloca);
    VEC_EACH (print, frame->prints)
        untag_arguments(routine, print);
}

PtxOperand records_innermost(const Routine *routine, const PtxBuilder *builder) {
    if (!(routine->twin->features & TWIN_TAGS))
        return ptx_integer(RECORD_NONE);
    return routine->frame->record ? local_address(builder, routine->frame->record)
                                  : calls_outer_record(routine, builder);
}

Bounds records_end_scope(const Routine *routine, const PtxBuilder *builder, PtxOperand pointer,
                         Bounds bounds) {
    const Frame *frame = routine->frame;
    if (!frame->record)
        return bounds;
    const PtxOperand arguments[] = {pointer, frame->first_number, ptx_integer(frame->tagged.count)};
    PtxOperand is_own = helpers_inline(routine->twin, builder, "__warpsan_is_among", arguments)[0];
    return bounds_choose(builder, (Bounds){pointer, ptx_integer(0)}, bounds, is_own);
}

/* Gives the slow path its last argument. */
void records_pass_on(Routine *routine) {
    if (!(routine->twin->features & TWIN_TAGS))
        return;
    PTX_EACH_STATEMENT (statement, routine->function) {
        const PtxSymbol *callee = ptx_callee(statement);
        if (!callee || strncmp(callee->name, HELPER_SETTLE, strlen(HELPER_SETTLE)) != 0)
            continue;
        PtxBuilder builder = routine_builder(routine, statement);
        calls_add_argument(routine->twin, statement, records_innermost(routine, &builder));
    }
}
