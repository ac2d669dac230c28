/* Puts a function in SSA form, orders its blocks and finds its loops. */
#include "check/host/ir/debug.h"
#include "check/host/ir/program.h"

#include <llvm-c/Transforms/PassBuilder.h>

#include <string.h>

/* Nothing here moves or combines arithmetic, so each operation keeps its place and its flags.
 * Exceptions are dropped: a throw ends the path, as a failed assert does. */
static bool simplify(LLVMValueRef function) {
    static const char passes[] = "lower-invoke,unreachableblockelim,mem2reg,lower-switch,fix-"
                                 "irreducible,loop-simplify,lcssa";
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                   LLVMGetEnumAttributeKindForName("optnone", 7));
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPassesOnFunction(function, passes, NULL, options);
    LLVMDisposePassBuilderOptions(options);
    if (error)
        LLVMConsumeError(error);
    return !error;
}

static Block *successor(Program *program, const Block *block, unsigned i) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block->code);
    if (i >= LLVMGetNumSuccessors(last))
        return NULL;
    LLVMBasicBlockRef code = LLVMGetSuccessor(last, i);
    return map_get_for(&program->blocks, code);
}

/* Of two branches, the one that stands first in the source ends up first. */
static void add_postorder(Program *program, Routine *routine, Block *block) {
    if (block->index == UINT32_MAX)
        return;
    block->index = UINT32_MAX;
    for (Block *latest = block; latest;) {
        Block *next;
        latest = NULL;
        for (unsigned i = 0; (next = successor(program, block, i)); i++)
            if (next->index != UINT32_MAX && (!latest || next->index > latest->index))
                latest = next;
        if (latest)
            add_postorder(program, routine, latest);
    }
    VEC_PUSH(program->arena, routine->blocks, block);
}

static void order_blocks(Program *program, Routine *routine) {
    Block *all = ARENA_ARRAY(program->arena, Block, LLVMCountBasicBlocks(routine->function)),
          *block = all;
    for (LLVMBasicBlockRef code = LLVMGetFirstBasicBlock(routine->function); code;
         code = LLVMGetNextBasicBlock(code), block++) {
        *block = (Block){.code = code, .index = (uint32_t)(block - all)};
        *map_slot_for(program->arena, &program->blocks, code) = block;
    }
    add_postorder(program, routine, all);
    Block **blocks = routine->blocks.items;
    uint32_t count = routine->blocks.count;
    for (uint32_t i = 0; i < count / 2; i++) {
        Block *first = blocks[i];
        blocks[i] = blocks[count - 1 - i];
        blocks[count - 1 - i] = first;
    }
    for (uint32_t i = 0; i < count; i++)
        blocks[i]->index = i;
}

/* A call through a pointer is taken to. With `perhaps`, so is one that leads to such a call. */
static bool uses_device(Program *program, const Block *block, bool perhaps) {
    for (LLVMValueRef i = LLVMGetFirstInstruction(block->code); i; i = LLVMGetNextInstruction(i)) {
        if (LLVMIsACallInst(i) && !LLVMIsAConstant(LLVMGetCalledValue(i)))
            return true;
        for (unsigned j = 0; j < (unsigned)LLVMGetNumOperands(i); j++) {
            LLVMValueRef operand = LLVMGetOperand(i, j);
            if (LLVMIsAGlobalAlias(operand))
                operand = LLVMAliasGetAliasee(operand);
            const Routine *routine =
                LLVMIsAFunction(operand) ? program_routine(program, operand) : NULL;
            if (routine && (routine->uses_device || (perhaps && routine->calls_pointers)))
                return true;
        }
    }
    return false;
}

typedef VEC(Block *) Blocks;

static void add_to_loop(Program *program, Loop *loop, Block *block, const Blocks *predecessors) {
    if (block->loop == loop)
        return;
    block->loop = loop;
    loop->last = block->index > loop->last ? block->index : loop->last;
    loop->uses_device |= uses_device(program, block, false);
    if (block != loop->header)
        VEC_EACH (before, predecessors[block->index])
            add_to_loop(program, loop, *before, predecessors);
}

/* An outer header comes before an inner one, so each block ends up with its innermost loop. */
static void find_loops(Program *program, Routine *routine) {
    Blocks *predecessors = ARENA_ARRAY(program->arena, Blocks, routine->blocks.count);
    const Block *next;
    VEC_EACH (block, routine->blocks)
        for (unsigned i = 0; (next = successor(program, *block, i)); i++)
            VEC_PUSH(program->arena, predecessors[next->index], *block);
    VEC_EACH (block, routine->blocks) {
        Block *header = *block;
        Loop *loop = NULL;
        VEC_EACH (latch, predecessors[header->index]) {
            if ((*latch)->index < header->index)
                continue;
            if (!loop) {
                loop = ARENA_NEW(program->arena, Loop);
                *loop = (Loop){.header = header, .parent = header->loop};
            }
            add_to_loop(program, loop, *latch, predecessors);
        }
    }
}

static void find_doomed(Program *program, Routine *routine) {
    for (uint32_t i = routine->blocks.count; i-- > 0;) {
        Block *block = routine->blocks.items[i];
        const Block *next;
        block->is_doomed = strcmp(routine->name, "main") == 0 ||
                           !LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block->code));
        for (unsigned j = 0; (next = successor(program, block, j)); j++)
            block->is_doomed &= next->is_doomed;
        block->is_doomed = block->is_doomed && !uses_device(program, block, true);
    }
}

static void add_register(Program *program, Routine *routine, LLVMValueRef value) {
    *map_slot_for(program->arena, &program->registers, value) =
        (void *)(uintptr_t)routine->register_count++;
}

static void number_registers(Program *program, Routine *routine) {
    routine->register_count = 1;
    for (LLVMValueRef p = LLVMGetFirstParam(routine->function); p; p = LLVMGetNextParam(p))
        add_register(program, routine, p);
    VEC_EACH (block, routine->blocks)
        for (LLVMValueRef i = LLVMGetFirstInstruction((*block)->code); i;
             i = LLVMGetNextInstruction(i)) {
            add_register(program, routine, i);
            (*block)->phi_count += LLVMIsAPHINode(i) != NULL;
        }
}

typedef VEC(LLVMBasicBlockRef) Codes;

/* Adds the blocks that `start` leads to without an exception, and that were not `seen`. */
static void add_reachable(Program *program, LLVMBasicBlockRef start, Map *seen, Codes *found) {
    Codes waiting = {0};
    VEC_PUSH(program->arena, waiting, start);
    while (waiting.count) {
        LLVMBasicBlockRef code = waiting.items[--waiting.count];
        void **slot = map_slot_for(program->arena, seen, code);
        if (*slot)
            continue;
        *slot = code;
        VEC_PUSH(program->arena, *found, code);
        LLVMValueRef last = LLVMGetBasicBlockTerminator(code);
        unsigned count = LLVMIsAInvokeInst(last) ? 1 : LLVMGetNumSuccessors(last);
        for (unsigned i = 0; i < count; i++)
            VEC_PUSH(program->arena, waiting, LLVMGetSuccessor(last, i));
    }
}

static const Routine *callee_of(Program *program, LLVMValueRef instruction) {
    if (!LLVMIsACallInst(instruction) && !LLVMIsAInvokeInst(instruction))
        return NULL;
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    return LLVMIsAFunction(callee) ? program_routine(program, callee) : NULL;
}

static bool begins_catch(Program *program, LLVMBasicBlockRef code) {
    for (LLVMValueRef i = LLVMGetFirstInstruction(code); i; i = LLVMGetNextInstruction(i)) {
        const Routine *callee = callee_of(program, i);
        if (callee && strcmp(callee->name, "__cxa_begin_catch") == 0)
            return true;
    }
    return false;
}

static void find_caught_launches(Program *program, Routine *routine) {
    Map seen = {0};
    Codes usual = {0}, caught = {0};
    LLVMBasicBlockRef first = LLVMGetFirstBasicBlock(routine->function);
    add_reachable(program, first, &seen, &usual);
    for (LLVMBasicBlockRef code = first; code; code = LLVMGetNextBasicBlock(code))
        if (begins_catch(program, code))
            add_reachable(program, code, &seen, &caught);
    VEC_EACH (code, caught)
        for (LLVMValueRef i = LLVMGetFirstInstruction(*code); i; i = LLVMGetNextInstruction(i)) {
            const Routine *callee = callee_of(program, i);
            if (!callee || !callee->launches)
                continue;
            CheckPlace place = debug_place(program, i);
            if (debug_is_users(&place))
                VEC_PUSH(program->arena, routine->caught_launches, place);
        }
}

bool program_prepare(Program *program, Routine *routine) {
    if (routine->blocks.count)
        return true;
    if (LLVMIsDeclaration(routine->function))
        return false;
    if (!routine->is_stub)
        debug_mark_mentions(program, routine->function);
    if (routine->launches)
        find_caught_launches(program, routine);
    if (!simplify(routine->function))
        return false;
    order_blocks(program, routine);
    find_loops(program, routine);
    find_doomed(program, routine);
    number_registers(program, routine);
    return true;
}
