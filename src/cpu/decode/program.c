#include "cpu/decode/program.h"

#include "cpu/machine/lanes.h"
#include "ptx/read.h"

typedef struct Loader {
    CpuProgram *program;
    VEC(const PtxModule *) modules;
    Error *error;
    CpuLoadStatus status;
} Loader;

static CpuDefinition *resolve(const CpuProgram *program, const PtxSymbol *symbol) {
    if (symbol->function)
        symbol = symbol->function->symbol;
    CpuDefinition *own = map_get_for(&program->by_symbol, symbol);
    if (own || symbol->linkage == PTX_LINK_INTERNAL)
        return own;
    return map_get(&program->exported, symbol->name, strlen(symbol->name));
}

const CpuDefinition *cpu_program_resolve(const CpuProgram *program, const PtxSymbol *symbol) {
    return resolve(program, symbol);
}

const CpuKernel *cpu_program_child(const CpuProgram *program, uint64_t address) {
    VEC_EACH (child, program->children)
        if ((*child)->address == address)
            return (*child)->decoded;
    return NULL;
}

uint64_t cpu_definition_value(const CpuDefinition *definition) {
    bool constant = definition->pool == CPU_POOL_CONSTANT;
    return definition->address - (constant ? cpu_pool_base(CPU_POOL_CONSTANT) : 0);
}

uint64_t cpu_literal_bits(const PtxOperand *literal, PtxType type) {
    uint64_t bits = (uint64_t)literal->value;
    if (type == PTX_PRED)
        return bits ? UINT32_MAX : 0;
    if ((type != PTX_F32 || literal->kind == PTX_OPERAND_FLOAT32) &&
        (type != PTX_F64 || literal->kind == PTX_OPERAND_FLOAT64))
        return bits;
    double value = literal->kind == PTX_OPERAND_INTEGER   ? (double)literal->value
                   : literal->kind == PTX_OPERAND_FLOAT32 ? cpu_float(bits)
                                                          : cpu_double(bits);
    return type == PTX_F32 ? cpu_float_bits((float)value) : cpu_double_bits(value);
}

static void place_variable(Loader *loader, CpuDefinition *variable) {
    CpuProgram *program = loader->program;
    const PtxSymbol *symbol = variable->symbol;
    if (symbol->space == PTX_SPACE_CONST) {
        variable->pool = CPU_POOL_CONSTANT;
        program->constant_bytes += ptx_symbol_size(symbol);
    } else if (symbol->attributes && strstr(symbol->attributes, ".managed")) {
        variable->pool = CPU_POOL_HOST;
    }
    VEC_PUSH(&program->arena, program->variables, variable);
    variable->address =
        cpu_pool_take(variable->pool, ptx_symbol_size(symbol), ptx_symbol_alignment(symbol));
    if (variable->address)
        memset((void *)variable->address, 0, ptx_symbol_size(symbol));
    else
        loader->status = CPU_LOAD_OUT_OF_MEMORY;
}

/* Of several definitions of one exported name, the first stands for all. */
static void define(Loader *loader, const PtxModule *module, const PtxSymbol *symbol) {
    CpuProgram *program = loader->program;
    const PtxFunction *function = symbol->function;
    if (function ? !function->has_body || function->symbol != symbol
                 : symbol->linkage == PTX_LINK_EXTERN)
        return;
    void **place =
        symbol->linkage == PTX_LINK_INTERNAL
            ? map_slot_for(&program->arena, &program->by_symbol, symbol)
            : map_slot(&program->arena, &program->exported, symbol->name, strlen(symbol->name));
    if (*place)
        return;
    CpuDefinition *definition = *place = ARENA_NEW(&program->arena, CpuDefinition);
    *definition = (CpuDefinition){.symbol = symbol, .module = module};
    if (function && function->is_kernel)
        VEC_PUSH(&program->arena, program->kernels, definition);
    if (!function && (symbol->space == PTX_SPACE_GLOBAL || symbol->space == PTX_SPACE_CONST))
        place_variable(loader, definition);
}

static void note_function_pointer(CpuProgram *program, const PtxOperand *operand) {
    if (operand->kind == PTX_OPERAND_MASKED)
        operand = &operand->items[0];
    if ((operand->kind != PTX_OPERAND_SYMBOL && operand->kind != PTX_OPERAND_GENERIC) ||
        !operand->symbol->function)
        return;
    CpuDefinition *function = resolve(program, operand->symbol);
    if (!function || function->address)
        return;
    if (function->symbol->function->is_kernel) {
        VEC_PUSH(&program->arena, program->children, function);
        function->address = (uintptr_t)function;
        return;
    }
    VEC_PUSH(&program->arena, program->pointed_at, function);
    function->address = (uint64_t)program->pointed_at.count * CPU_POINTER_STEP;
}

static void link_symbol(Loader *loader, const PtxSymbol *symbol) {
    CpuProgram *program = loader->program;
    if (!symbol->function) {
        VEC_EACH (item, symbol->initialiser)
            note_function_pointer(program, item);
        bool stored = symbol->space == PTX_SPACE_GLOBAL || symbol->space == PTX_SPACE_CONST;
        if (stored && !resolve(program, symbol)) {
            error_set(loader->error, "undefined reference to '%s'", symbol->name);
            loader->status = CPU_LOAD_INVALID;
        }
        return;
    }
    VEC_EACH (variable, symbol->function->variables)
        if ((*variable)->space == PTX_SPACE_PARAM &&
            program->largest_argument < ptx_symbol_size(*variable))
            program->largest_argument = ptx_symbol_size(*variable);
    PTX_EACH_STATEMENT (statement, symbol->function) {
        if (statement->kind != PTX_INSTRUCTION || statement->form->opcode == PTX_CALL)
            continue;
        for (uint32_t i = 0; i < statement->operand_count; i++)
            note_function_pointer(program, &statement->operands[i]);
    }
}

static uint64_t initial_bits(const CpuProgram *program, const PtxOperand *item, PtxType type) {
    if (item->kind == PTX_OPERAND_MASKED) {
        uint64_t mask = (uint64_t)item->value;
        uint64_t whole = initial_bits(program, &item->items[0], PTX_U64);
        return mask ? (whole & mask) >> __builtin_ctzll(mask) : 0;
    }
    if (item->kind != PTX_OPERAND_SYMBOL && item->kind != PTX_OPERAND_GENERIC)
        return cpu_literal_bits(item, type);
    const CpuDefinition *target = resolve(program, item->symbol);
    if (!target)
        return 0;
    return (uint64_t)item->value +
           (item->kind == PTX_OPERAND_GENERIC ? target->address : cpu_definition_value(target));
}

static void initialise(const CpuProgram *program, const CpuDefinition *variable) {
    const PtxSymbol *symbol = variable->symbol;
    uint64_t step = ptx_type_bits(symbol->type) / 8, offset = 0;
    VEC_EACH (item, symbol->initialiser) {
        if (offset + step > ptx_symbol_size(symbol))
            break;
        uint64_t bits = initial_bits(program, item, symbol->type);
        memcpy((char *)variable->address + offset, &bits, step < sizeof bits ? step : sizeof bits);
        offset += step;
    }
}

static void link_modules(void *context) {
    Loader *loader = context;
    /* Weak definitions go last, so that a strong one wins. */
    for (int weak = 0; weak < 2; weak++)
        VEC_EACH (module, loader->modules)
            VEC_EACH (symbol, (*module)->symbols)
                if (((*symbol)->linkage >= PTX_LINK_WEAK) == weak)
                    define(loader, *module, *symbol);
    VEC_EACH (module, loader->modules)
        VEC_EACH (symbol, (*module)->symbols)
            link_symbol(loader, *symbol);
    if (loader->status == CPU_LOADED)
        VEC_EACH (variable, loader->program->variables)
            initialise(loader->program, *variable);
}

CpuLoadStatus cpu_program_load(CpuProgram *program, const char *texts, Error *error) {
    *program = (CpuProgram){0};
    Loader loader = {.program = program, .error = error};
    uint32_t count = 0;
    for (const char *text = texts; *text; text += strlen(text) + 1)
        count++;
    if (!(loader.modules.items = ARENA_ARRAY(&program->arena, const PtxModule *, count + 1)))
        loader.status = CPU_LOAD_OUT_OF_MEMORY;
    for (const char *text = texts; *text && !loader.status; text += strlen(text) + 1) {
        const PtxModule *module = ptx_read(&program->arena, text, strlen(text), error);
        if (!module)
            return CPU_LOAD_INVALID;
        loader.modules.items[loader.modules.count++] = module;
    }
    if (!loader.status && !arena_try(&program->arena, link_modules, &loader))
        loader.status = CPU_LOAD_OUT_OF_MEMORY;
    if (loader.status == CPU_LOAD_OUT_OF_MEMORY)
        error_set(error, "out of memory");
    return loader.status;
}

void cpu_program_free(CpuProgram *program) {
    VEC_EACH (item, program->variables)
        if ((*item)->address)
            cpu_pool_give((*item)->pool, (*item)->address, ptx_symbol_size((*item)->symbol));
    arena_free(&program->arena);
}
