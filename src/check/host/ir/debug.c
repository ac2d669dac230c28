#include "check/host/ir/debug.h"

#include "base/toolkit.h"

#include <llvm-c/DebugInfo.h>

#include <string.h>

/* The C API has no getters for these, so they are read as operands of the nodes. */
enum {
    VARIABLE_NAME = 1,
    VARIABLE_TYPE = 3,
    SUBPROGRAM_NAME = 2,
    TYPE_BASE = 5,
    TYPE_ELEMENTS = 6
};

enum {
    TAG_ARRAY = 0x01,
    TAG_MEMBER = 0x0d,
    TAG_REFERENCE = 0x10,
    TAG_TYPEDEF = 0x16,
    TAG_CONST = 0x26,
    TAG_VOLATILE = 0x35,
    TAG_RESTRICT = 0x37,
};

typedef VEC(LLVMValueRef) Operands;

static Operands operands_of(Program *program, LLVMMetadataRef node) {
    Operands all = {0};
    if (node) {
        LLVMValueRef value = LLVMMetadataAsValue(program->context, node);
        all.count = LLVMGetMDNodeNumOperands(value);
        all.items = ARENA_ARRAY(program->arena, LLVMValueRef, all.count + 1);
        LLVMGetMDNodeOperands(value, all.items);
    }
    return all;
}

static LLVMMetadataRef operand(Program *program, LLVMMetadataRef node, uint32_t i) {
    Operands all = operands_of(program, node);
    return i < all.count && all.items[i] ? LLVMValueAsMetadata(all.items[i]) : NULL;
}

static const char *text_operand(Program *program, LLVMMetadataRef node, uint32_t i) {
    Operands all = operands_of(program, node);
    unsigned length = 0;
    const char *text =
        i < all.count && all.items[i] ? LLVMGetMDString(all.items[i], &length) : NULL;
    return length ? arena_string(program->arena, text, length) : NULL;
}

static const char *file_of(Program *program, LLVMMetadataRef scope) {
    LLVMMetadataRef file = LLVMDIScopeGetFile(scope);
    unsigned length = 0, folder_length = 0;
    const char *name = file ? LLVMDIFileGetFilename(file, &length) : NULL;
    if (!length)
        return NULL;
    const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
    if (name[0] == '/' || !folder_length)
        return arena_string(program->arena, name, length);
    return arena_format(program->arena, "%.*s/%.*s", (int)folder_length, folder, (int)length, name);
}

CheckPlace debug_place(Program *program, LLVMValueRef value) {
    bool is_function = LLVMIsAFunction(value);
    LLVMValueRef function =
        is_function ? value : LLVMGetBasicBlockParent(LLVMGetInstructionParent(value));
    LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
    if (!subprogram)
        return (CheckPlace){0};
    CheckPlace place = {.function = text_operand(program, subprogram, SUBPROGRAM_NAME)};
    LLVMMetadataRef location = is_function ? NULL : LLVMInstructionGetDebugLoc(value);
    while (location && LLVMDILocationGetInlinedAt(location))
        location = LLVMDILocationGetInlinedAt(location);
    place.file = file_of(program, location ? LLVMDILocationGetScope(location) : subprogram);
    place.line = location ? LLVMDILocationGetLine(location) : LLVMDISubprogramGetLine(subprogram);
    place.column = location ? LLVMDILocationGetColumn(location) : 0;
    return place;
}

bool debug_is_users(const CheckPlace *place) {
    const char *file = place->file;
    return file && !toolkit_owns_file(file) && !strstr(file, "/include/c++/") &&
           !strstr(file, "/lib/clang/") && strstr(file, "/usr/include/") != file;
}

/* What the source calls some memory. */
typedef struct Named {
    const char *name; /* NULL if nothing */
    LLVMMetadataRef type;
    bool is_pointee; /* the name is that of a pointer to it */
} Named;

typedef struct Namer {
    Program *program;
    Map variables; /* by their addresses */
} Namer;

static LLVMMetadataRef bare_type(Program *program, LLVMMetadataRef type) {
    for (; type; type = operand(program, type, TYPE_BASE)) {
        uint16_t tag = LLVMGetDINodeTag(type);
        if (tag != TAG_TYPEDEF && tag != TAG_CONST && tag != TAG_VOLATILE && tag != TAG_RESTRICT)
            break;
    }
    return type;
}

static Named named_variable(Program *program, LLVMMetadataRef variable) {
    return (Named){.name = text_operand(program, variable, VARIABLE_NAME),
                   .type = bare_type(program, operand(program, variable, VARIABLE_TYPE))};
}

static Named named_global(Program *program, LLVMValueRef global) {
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(global, &count);
    LLVMMetadataRef variable = NULL;
    for (unsigned i = 0; i < count; i++) {
        LLVMMetadataRef node = LLVMValueMetadataEntriesGetMetadata(entries, i);
        if (LLVMGetMetadataKind(node) == LLVMDIGlobalVariableExpressionMetadataKind)
            variable = LLVMDIGlobalVariableExpressionGetVariable(node);
    }
    LLVMDisposeValueMetadataEntries(entries);
    return named_variable(program, variable);
}

static Named named_member(Program *program, Named whole, uint64_t offset) {
    Operands members = operands_of(program, operand(program, whole.type, TYPE_ELEMENTS));
    VEC_EACH (item, members) {
        LLVMMetadataRef member = *item ? LLVMValueAsMetadata(*item) : NULL;
        if (!member || LLVMGetMetadataKind(member) != LLVMDIDerivedTypeMetadataKind ||
            LLVMGetDINodeTag(member) != TAG_MEMBER ||
            LLVMDITypeGetOffsetInBits(member) != 8 * offset)
            continue;
        size_t length;
        const char *name = LLVMDITypeGetName(member, &length),
                   *joint = whole.is_pointee ? "->" : ".";
        bool is_own = strcmp(whole.name, "this") == 0;
        return (Named){.name = arena_format(program->arena, "%s%s%.*s", is_own ? "" : whole.name,
                                            is_own ? "" : joint, (int)length, name),
                       .type = bare_type(program, operand(program, member, TYPE_BASE))};
    }
    return (Named){0};
}

static Named named_at(Namer *namer, LLVMValueRef address);

static Named named_element(Namer *namer, LLVMValueRef address) {
    Program *program = namer->program;
    Named whole = named_at(namer, LLVMGetOperand(address, 0));
    LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
    int count = LLVMGetNumOperands(address);
    LLVMValueRef last = LLVMGetOperand(address, (unsigned)count - 1);
    if (!whole.name || !whole.type || count > 3)
        return (Named){0};
    unsigned long long index = LLVMIsAConstantInt(last) ? LLVMConstIntGetZExtValue(last) : 0;
    if (count == 3 && LLVMGetTypeKind(type) == LLVMStructTypeKind)
        return named_member(program, whole,
                            LLVMOffsetOfElement(program->layout, type, (unsigned)index));
    bool is_array = LLVMGetDINodeTag(whole.type) == TAG_ARRAY;
    if (!is_array && !whole.is_pointee) /* a member of a global, folded to an offset in bytes */
        return named_member(program, whole, index);
    bool is_counted = LLVMIsAConstantInt(last) && LLVMIsAInstruction(address);
    return (Named){.name = is_counted ? arena_format(program->arena, "%s[%llu]", whole.name, index)
                                      : arena_format(program->arena, "%s[]", whole.name),
                   .type = is_array ? bare_type(program, operand(program, whole.type, TYPE_BASE))
                                    : whole.type};
}

static Named named_at(Namer *namer, LLVMValueRef address) {
    Program *program = namer->program;
    LLVMMetadataRef variable = map_get_for(&namer->variables, address);
    if (variable)
        return named_variable(program, variable);
    if (LLVMIsAGlobalVariable(address))
        return named_global(program, address);
    if (LLVMIsAFreezeInst(address))
        return named_at(namer, LLVMGetOperand(address, 0));
    if (LLVMIsAGetElementPtrInst(address) ||
        (LLVMIsAConstantExpr(address) && LLVMGetConstOpcode(address) == LLVMGetElementPtr))
        return named_element(namer, address);
    Named pointer =
        LLVMIsALoadInst(address) ? named_at(namer, LLVMGetOperand(address, 0)) : (Named){0};
    if (!pointer.name || !pointer.type)
        return (Named){0};
    return (Named){pointer.name, bare_type(program, operand(program, pointer.type, TYPE_BASE)),
                   LLVMGetDINodeTag(pointer.type) != TAG_REFERENCE};
}

static bool is_signed_type(LLVMMetadataRef type) {
    size_t length = 0;
    const char *name = type ? LLVMDITypeGetName(type, &length) : NULL;
    return !length || !(memmem(name, length, "unsigned", 8) || memmem(name, length, "bool", 4));
}

static void mark(Namer *namer, LLVMBuilderRef builder, LLVMValueRef access) {
    Program *program = namer->program;
    bool is_store = LLVMIsAStoreInst(access);
    LLVMValueRef value = is_store ? LLVMGetOperand(access, 0) : access;
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    if (kind != LLVMIntegerTypeKind && kind != LLVMPointerTypeKind)
        return;
    Named named = named_at(namer, LLVMGetOperand(access, is_store));
    /* A global's first member has the global's own address. */
    if (named.name && !named.is_pointee && named.type &&
        LLVMGetMetadataKind(named.type) == LLVMDICompositeTypeMetadataKind) {
        Named first = named_member(program, named, 0);
        named = first.name ? first : named;
    }
    if (!named.name)
        return;
    Mention *mention = ARENA_NEW(program->arena, Mention);
    *mention = (Mention){.name = named.is_pointee ? arena_format(program->arena, "*%s", named.name)
                                                  : named.name,
                         .is_signed = is_signed_type(named.type),
                         .is_assignment = is_store && !LLVMIsAArgument(value)};
    LLVMPositionBuilderBefore(builder, is_store ? access : LLVMGetNextInstruction(access));
    LLVMValueRef freeze = LLVMBuildFreeze(builder, value, "");
    if (is_store) {
        LLVMSetOperand(access, 0, freeze);
    } else {
        LLVMReplaceAllUsesWith(access, freeze);
        LLVMSetOperand(freeze, 0, access);
    }
    *map_slot_for(program->arena, &program->mentions, freeze) = mention;
}

static void find_variables(Namer *namer, LLVMValueRef instruction) {
    for (LLVMDbgRecordRef r = LLVMGetFirstDbgRecord(instruction); r; r = LLVMGetNextDbgRecord(r)) {
        if (LLVMDbgRecordGetKind(r) != LLVMDbgRecordDeclare)
            continue;
        LLVMValueRef address = LLVMDbgVariableRecordGetValue(r, 0);
        *map_slot_for(namer->program->arena, &namer->variables, address) =
            LLVMDbgVariableRecordGetVariable(r);
    }
}

void debug_mark_mentions(Program *program, LLVMValueRef function) {
    CheckPlace place = debug_place(program, function);
    if (!debug_is_users(&place))
        return;
    Namer namer = {.program = program};
    Operands accesses = {0};
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
        for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i)) {
            find_variables(&namer, i);
            if (LLVMIsALoadInst(i) || LLVMIsAStoreInst(i))
                VEC_PUSH(program->arena, accesses, i);
        }
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(program->context);
    VEC_EACH (access, accesses)
        mark(&namer, builder, *access);
    LLVMDisposeBuilder(builder);
}
