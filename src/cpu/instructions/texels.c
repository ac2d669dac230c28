#include "cpu/instructions/texels.h"

CpuTexelPlace cpu_decode_texel_place(CpuDecoder *decoder, uint32_t operand, PtxType type) {
    const PtxOperand *address = cpu_operand(decoder, operand);
    uint32_t plain = cpu_take_one(decoder, "1d 2d 3d"), layered = cpu_take_one(decoder, "a1d a2d");
    CpuTexelPlace place = {.dimensions = plain ?: layered};
    PtxOperand items[CPU_MAX_ITEMS];
    if (!place.dimensions || address->kind != PTX_OPERAND_ADDRESS || address->count != 2 ||
        address->items[0].kind != PTX_OPERAND_REGISTER ||
        cpu_items(decoder, &address->items[1], items) < place.dimensions + !plain) {
        cpu_reject(decoder);
        return place;
    }
    place.handle = cpu_read(decoder, &address->items[0], PTX_U64);
    place.layer = plain ? cpu_constant(decoder, 0, false) : cpu_read(decoder, &items[0], PTX_U32);
    for (uint32_t axis = 0; axis < place.dimensions; axis++)
        place.coordinates[axis] = cpu_read(decoder, &items[axis + !plain], type);
    return place;
}

const CpuTexture *cpu_find_texture(CpuWarp *warp, const CpuOp *op, const CpuFrame *frame,
                                   unsigned lane, const CpuTexelPlace *place) {
    uint64_t handle = cpu_lane_get(frame, place->handle, lane);
    const CpuTexture *texture = cpu_texture_find(handle);
    if (!texture)
        cpu_fault(warp, op, lane, CPU_ILLEGAL_ADDRESS, "there is no texture or surface object %#lx",
                  handle);
    return texture;
}

uint8_t *cpu_locate_texel(CpuWarp *warp, const CpuOp *op, unsigned lane, const CpuTexels *texels,
                          const int64_t at[3], uint64_t size, unsigned access) {
    uint64_t row = (uint64_t)at[2] * texels->size[1] + (uint64_t)at[1];
    uint64_t address = texels->start + row * texels->pitch + (uint64_t)at[0];
    return cpu_reach(warp, op, lane, PTX_SPACE_GLOBAL, address, size, access);
}
