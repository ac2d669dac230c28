#include "check/host/ir/program.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char unit_attribute[] = "warpsan-unit", stub_prefix[] = "__device_stub__";

/* Without a handler, LLVM exits on an error. */
static void keep_complaint(LLVMDiagnosticInfoRef info, void *context) {
    Program *program = context;
    if (LLVMGetDiagInfoSeverity(info) != LLVMDSError || program->complaint[0])
        return;
    char *text = LLVMGetDiagInfoDescription(info);
    snprintf(program->complaint, sizeof program->complaint, "%s", text);
    LLVMDisposeMessage(text);
}

static void mark_unit(Program *program, LLVMModuleRef module, uint32_t unit) {
    char number[16];
    int length = snprintf(number, sizeof number, "%u", unit);
    LLVMAttributeRef mark = LLVMCreateStringAttribute(
        program->context, unit_attribute, sizeof unit_attribute - 1, number, (unsigned)length);
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f))
            LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, mark);
}

static bool add_unit(Program *program, const char *path, uint32_t unit, Error *error) {
    LLVMMemoryBufferRef bytes;
    LLVMModuleRef module;
    char *message;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &bytes, &message)) {
        error_set(error, "cannot read %s: %s", path, message);
        LLVMDisposeMessage(message);
        return false;
    }
    bool failed = LLVMParseBitcodeInContext2(program->context, bytes, &module);
    LLVMDisposeMemoryBuffer(bytes);
    if (failed)
        return error_set(error, "cannot read %s: %s", path, program->complaint);
    mark_unit(program, module, unit);
    if (!program->module)
        program->module = module;
    else if (LLVMLinkModules2(program->module, module))
        return error_set(error, "the files are not one program: %s", program->complaint);
    return true;
}

typedef enum Trait { USES_DEVICE, LAUNCHES, CALLS_POINTERS } Trait;

static void spread(Program *program, LLVMValueRef function, Trait trait) {
    Routine *routine = program_routine(program, function);
    bool *has[] = {&routine->uses_device, &routine->launches, &routine->calls_pointers};
    if (*has[trait])
        return;
    *has[trait] = true;
    routine->uses_device |= trait == LAUNCHES;
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAInstruction(user))
            spread(program, LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)), trait);
        else if (LLVMIsAGlobalAlias(user)) /* as one constructor is of another */
            spread(program, user, trait);
    }
}

static bool calls_a_pointer(LLVMValueRef function) {
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
        for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i))
            if ((LLVMIsACallInst(i) || LLVMIsAInvokeInst(i)) &&
                LLVMIsAInstruction(LLVMGetCalledValue(i)))
                return true;
    return false;
}

static void find_device_work(Program *program) {
    static const char *const memory_calls[] = {"cudaMalloc",          "cudaFree",      "cudaMemcpy",
                                               "cudaMemset",          "cudaHostAlloc", "cudaGraph",
                                               "cudaStreamEndCapture"};
    for (LLVMValueRef f = LLVMGetFirstFunction(program->module); f; f = LLVMGetNextFunction(f)) {
        const Routine *routine = program_routine(program, f);
        if (routine->is_stub || strstr(routine->name, "cudaLaunch") == routine->name ||
            strcmp(routine->name, "cudaGraphAddKernelNode") == 0 ||
            strstr(routine->name, "cuLaunch") == routine->name ||
            strcmp(routine->name, "__cudaPushCallConfiguration") == 0)
            spread(program, f, LAUNCHES);
        if (calls_a_pointer(f))
            spread(program, f, CALLS_POINTERS);
        for (size_t i = 0; i < COUNT_OF(memory_calls); i++)
            if (strstr(routine->name, memory_calls[i]) == routine->name)
                spread(program, f, USES_DEVICE);
    }
}

bool program_open(Program *program, Arena *arena, const HostProgram *input, Error *error) {
    *program = (Program){.arena = arena, .context = LLVMContextCreate()};
    LLVMContextSetDiagnosticHandler(program->context, keep_complaint, program);
    for (uint32_t i = 0; i < input->unit_count; i++)
        if (!add_unit(program, input->units[i], i, error))
            return false;
    if (!program->module)
        return error_set(error, "there is no file to check");
    program->layout = LLVMGetModuleDataLayout(program->module);
    find_device_work(program);
    return true;
}

void program_close(Program *program) {
    if (program->context)
        LLVMContextDispose(program->context); /* which owns the module */
}

const char *program_name_of(Program *program, LLVMValueRef global) {
    size_t length;
    const char *name = LLVMGetValueName2(global, &length);
    const char *dot = memchr(name, '.', length);
    if (dot && isdigit((unsigned char)dot[1]))
        length = (size_t)(dot - name);
    return arena_string(program->arena, name, length);
}

Routine *program_routine(Program *program, LLVMValueRef function) {
    void **slot = map_slot_for(program->arena, &program->routines, function);
    if (!*slot) {
        Routine *routine = ARENA_NEW(program->arena, Routine);
        routine->function = function;
        routine->name = program_name_of(program, function);
        routine->is_stub = strstr(routine->name, stub_prefix);
        *slot = routine;
    }
    return *slot;
}

/* The digits before the prefix end with the identifier's length, but may begin with the end of a
 * namespace's name. */
const char *program_kernel_name(Program *program, const Routine *stub) {
    const char *name = stub->name, *prefix = strstr(name, stub_prefix), *digits = prefix;
    size_t extra = sizeof stub_prefix - 1;
    while (digits > name && isdigit((unsigned char)digits[-1]) &&
           strtoul(digits, NULL, 10) <= extra)
        digits--;
    if (digits == prefix)
        return prefix + extra;
    return arena_format(program->arena, "%.*s%zu%s", (int)(digits - name), name,
                        (size_t)strtoul(digits, NULL, 10) - extra, prefix + extra);
}

uint32_t program_unit(const Routine *routine) {
    LLVMAttributeRef mark = LLVMGetStringAttributeAtIndex(
        routine->function, LLVMAttributeFunctionIndex, unit_attribute, sizeof unit_attribute - 1);
    unsigned length;
    return mark ? (uint32_t)strtoul(LLVMGetStringAttributeValue(mark, &length), NULL, 10) : 0;
}

const Block *program_block(const Program *program, LLVMBasicBlockRef code) {
    return map_get_for(&program->blocks, code);
}

uint32_t program_register(const Program *program, LLVMValueRef value) {
    return (uint32_t)(uintptr_t)map_get_for(&program->registers, value);
}

const Mention *program_mention(const Program *program, LLVMValueRef freeze) {
    return map_get_for(&program->mentions, freeze);
}

bool program_loop_has(const Loop *loop, const Block *block) {
    const Loop *inner = block->loop;
    while (inner && inner != loop)
        inner = inner->parent;
    return inner == loop;
}
