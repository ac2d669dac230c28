#include "ptx/form.h"

#include "base/vec.h"

#include <string.h>

const PtxOpInfo ptx_op_info[PTX_OPCODE_COUNT] = {
#define OPCODE(id, mnemonic, operands, effects) [PTX_##id] = {mnemonic, operands, effects},
#include "ptx/opcodes.def"
#undef OPCODE
};

const PtxTypeInfo ptx_type_info[PTX_TYPE_COUNT] = {
#define TYPE(id, name, class, bits) [PTX_##id] = {name, PTX_CLASS_##class, bits},
#include "ptx/types.def"
#undef TYPE
};

const char *const ptx_space_names[PTX_SPACE_COUNT] = {
    [PTX_SPACE_GENERIC] = "",
    [PTX_SPACE_GLOBAL] = "global",
    [PTX_SPACE_SHARED] = "shared",
    [PTX_SPACE_LOCAL] = "local",
    [PTX_SPACE_CONST] = "const",
    [PTX_SPACE_PARAM] = "param",
    [PTX_SPACE_CLUSTER] = "shared::cluster",
    [PTX_SPACE_REG] = "reg",
    [PTX_SPACE_TEX] = "tex",
};

/* A modifier that changes what its opcode does. PTX_OPCODE_COUNT stands for any opcode. */
static const struct {
    PtxOpcode opcode;
    const char *modifier;
    uint32_t added, removed;
} refinements[] = {
    {PTX_OPCODE_COUNT, "cc", FX_STATE, 0},
    {PTX_OPCODE_COUNT, "volatile", FX_ORDER, 0},
    {PTX_OPCODE_COUNT, "mmio", FX_ORDER, 0},
    {PTX_OPCODE_COUNT, "relaxed", FX_ORDER, 0},
    {PTX_OPCODE_COUNT, "acquire", FX_ORDER, 0},
    {PTX_OPCODE_COUNT, "release", FX_ORDER, 0},
    {PTX_OPCODE_COUNT, "acq_rel", FX_ORDER, 0},
    {PTX_BAR, "red", 0, FX_NO_RESULT},
    {PTX_BARRIER, "red", 0, FX_NO_RESULT},
    {PTX_WMMA, "mma", 0, FX_READ | FX_WRITE},
    {PTX_CP, "commit_group", 0, FX_READ | FX_WRITE},
    {PTX_CP, "wait_group", 0, FX_READ | FX_WRITE},
    {PTX_CP, "wait_all", 0, FX_READ | FX_WRITE},
    {PTX_CP, "prefetch", 0, FX_READ | FX_WRITE},
    {PTX_WGMMA, "fence", 0, FX_READ | FX_WRITE},
    {PTX_WGMMA, "commit_group", 0, FX_READ | FX_WRITE},
    {PTX_WGMMA, "wait_group", 0, FX_READ | FX_WRITE},
};

static bool same_name(const char *known, const char *name, size_t length) {
    return !strncmp(known, name, length) && !known[length];
}

PtxType ptx_type_named(const char *name, size_t length) {
    for (int type = PTX_NO_TYPE + 1; type < PTX_TYPE_COUNT; type++)
        if (same_name(ptx_type_info[type].name, name, length))
            return type;
    return PTX_NO_TYPE;
}

PtxSpace ptx_space_named(const char *name, size_t length) {
    for (int space = PTX_SPACE_GENERIC + 1; space < PTX_SPACE_COUNT; space++)
        if (same_name(ptx_space_names[space], name, length))
            return space;
    if (same_name("shared::cta", name, length))
        return PTX_SPACE_SHARED;
    if (same_name("param::entry", name, length) || same_name("param::func", name, length))
        return PTX_SPACE_PARAM;
    return PTX_SPACE_GENERIC;
}

bool ptx_form_has(const PtxForm *form, const char *modifier) {
    for (const char *dot = strchr(form->text, '.'); dot; dot = strchr(dot + 1, '.'))
        if (same_name(modifier, dot + 1, strcspn(dot + 1, ".")))
            return true;
    return false;
}

static void decode_modifiers(PtxForm *form) {
    size_t types = 0;
    for (const char *dot = strchr(form->text, '.'); dot; dot = strchr(dot + 1, '.')) {
        const char *name = dot + 1;
        size_t length = strcspn(name, ".");
        PtxType type = ptx_type_named(name, length);
        if (type != PTX_NO_TYPE && types < COUNT_OF(form->types))
            form->types[types++] = type;
        if (form->space == PTX_SPACE_GENERIC)
            form->space = ptx_space_named(name, length);
        if (length == 2 && name[0] == 'v' && strchr("248", name[1]))
            form->lanes = (uint32_t)(name[1] - '0');
    }
}

static void decode(PtxForm *form) {
    size_t length = strcspn(form->text, ".");
    for (int opcode = PTX_UNKNOWN + 1; opcode < PTX_OPCODE_COUNT; opcode++)
        if (same_name(ptx_op_info[opcode].mnemonic, form->text, length))
            form->opcode = opcode;
    form->effects = ptx_op_info[form->opcode].effects;
    for (size_t i = 0; i < COUNT_OF(refinements); i++) {
        PtxOpcode opcode = refinements[i].opcode;
        if ((opcode == form->opcode || opcode == PTX_OPCODE_COUNT) &&
            ptx_form_has(form, refinements[i].modifier))
            form->effects = (form->effects | refinements[i].added) & ~refinements[i].removed;
    }
    decode_modifiers(form);
}

const PtxForm *ptx_form_intern(Arena *arena, Map *forms, const char *text, size_t length) {
    void **slot = map_slot(arena, forms, text, length);
    if (!*slot) {
        PtxForm *form = ARENA_NEW(arena, PtxForm);
        *form = (PtxForm){.text = arena_string(arena, text, length), .lanes = 1};
        decode(form);
        *slot = form;
    }
    return *slot;
}
