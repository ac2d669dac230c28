/* cp.async.bulk.tensor in tiled mode. What lies outside the tensor is read as 0, and not written.
 */
#include "cpu/instructions/families.h"
#include "cpu/machine/tensor_map.h"

enum { MAP_ALIGNMENT = 64, TILE_ALIGNMENT = 128 };

typedef struct TensorCopy {
    CpuAddress map, tile;
    CpuValue corner[CPU_TENSOR_RANK];
    uint32_t rank;
    bool stores;
    CpuSignal signal;
} TensorCopy;

/* One lane's copy. */
typedef struct Box {
    CpuTensorMap map;
    int32_t corner[CPU_TENSOR_RANK];
    uint32_t counts[CPU_TENSOR_RANK], steps[CPU_TENSOR_RANK];
    uint64_t elements;
} Box;

static void measure(Box *box, const TensorCopy *copy, const CpuFrame *frame, unsigned lane) {
    box->elements = 1;
    for (uint32_t axis = 0; axis < copy->rank; axis++) {
        uint32_t last_step = box->map.last_steps >> axis * CPU_TENSOR_STEP_BITS & 7;
        box->corner[axis] = (int32_t)cpu_lane_get(frame, copy->corner[axis], lane);
        box->steps[axis] = axis ? last_step + 1 : 1;
        box->counts[axis] = box->map.last_in_box[axis] / box->steps[axis] + 1;
        box->elements *= box->counts[axis];
    }
}

/* False if the box's nth element is outside the tensor. */
static bool find_element(const Box *box, uint64_t n, uint64_t *address) {
    const CpuTensorMap *map = &box->map;
    uint64_t stride = cpu_tensor_element_bytes(map);
    *address = map->address;
    for (uint32_t axis = 0; axis <= map->last_axis; axis++) {
        int64_t index = box->corner[axis] + (int64_t)(n % box->counts[axis] * box->steps[axis]);
        if (index < 0 || index > map->last_index[axis])
            return false;
        if (axis)
            stride = (map->strides[axis - 1] | (uint64_t)(map->upper_strides >> 4 * (axis - 1) & 15)
                                                   << 32) *
                     CPU_TENSOR_STRIDE_UNIT;
        *address += (uint64_t)index * stride;
        n /= box->counts[axis];
    }
    return true;
}

/* A swizzle moves each 16 bytes within their row, by the number of their 128-byte line. */
static uint64_t swizzled(uint64_t address, uint32_t swizzle) {
    return address ^ (address >> 7 & ((1U << swizzle) - 1)) << 4;
}

static bool copy_box(CpuWarp *warp, const CpuOp *op, unsigned lane, const Box *box, uint64_t tile) {
    const TensorCopy *copy = op->detail;
    uint32_t size = cpu_tensor_element_bytes(&box->map);
    unsigned near = copy->stores ? CPU_READ : CPU_WRITE, far = CPU_READ_WRITE ^ near;
    for (uint64_t n = 0; n < box->elements; n++) {
        uint64_t place = swizzled(tile + n * size, box->map.swizzle), address;
        uint8_t *shared = cpu_reach(warp, op, lane, copy->tile.space, place, size, near);
        if (!shared)
            return false;
        if (!find_element(box, n, &address)) {
            if (!copy->stores)
                memset(shared, 0, size);
            continue;
        }
        uint8_t *global = cpu_reach(warp, op, lane, PTX_SPACE_GLOBAL, address, size, far);
        if (!global)
            return false;
        memcpy(copy->stores ? global : shared, copy->stores ? shared : global, size);
    }
    return true;
}

static bool run_lane(CpuWarp *warp, const CpuOp *op, const CpuFrame *frame, unsigned lane) {
    const TensorCopy *copy = op->detail;
    uint64_t at = cpu_lane_address(frame, &copy->map, lane);
    uint64_t tile = cpu_lane_address(frame, &copy->tile, lane);
    if (at % MAP_ALIGNMENT || tile % TILE_ALIGNMENT)
        return cpu_fault(warp, op, lane, CPU_MISALIGNED,
                         "misaligned tensor copy with its map at %#lx and its tile at %#lx", at,
                         tile);
    Box box;
    const uint8_t *map = cpu_reach(warp, op, lane, copy->map.space, at, sizeof box.map, CPU_READ);
    if (!map)
        return false;
    memcpy(&box.map, map, sizeof box.map);
    uint32_t size = cpu_tensor_element_bytes(&box.map);
    if (box.map.last_axis + 1U != copy->rank || !size)
        return cpu_fault(warp, op, lane, CPU_ILLEGAL_INSTRUCTION,
                         "no map of a tensor with %u dimensions is at %#lx", copy->rank, at);
    measure(&box, copy, frame, lane);
    CPU_EACH_LANE (rank, cpu_signal_ranks(frame, &copy->signal, lane))
        if (!copy_box(warp, op, lane, &box, cpu_signal_move(&copy->signal, tile, rank)) ||
            !cpu_signal_send(warp, op, frame, lane, &copy->signal, rank,
                             (uint32_t)box.elements * size))
            return false;
    return true;
}

static bool run_copy(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    CPU_EACH_LANE (lane, lanes)
        if (!run_lane(warp, op, frame, lane))
            return false;
    return true;
}

void cpu_decode_tensor_copy(CpuDecoder *decoder) {
    TensorCopy *copy = ARENA_NEW(decoder->arena, TensorCopy);
    PtxSpace to = cpu_take_space(decoder), from = cpu_take_space(decoder);
    copy->rank = cpu_take_one(decoder, "1d 2d 3d 4d 5d");
    copy->stores = to == PTX_SPACE_GLOBAL;
    cpu_take(decoder, "tile");
    PtxOperand map = *cpu_operand(decoder, !copy->stores), corner[CPU_MAX_ITEMS];
    if (map.kind != PTX_OPERAND_ADDRESS || map.count != 2 ||
        cpu_items(decoder, &map.items[1], corner) != copy->rank) {
        cpu_reject(decoder);
        return;
    }
    for (uint32_t axis = 0; axis < copy->rank; axis++)
        copy->corner[axis] = cpu_read(decoder, &corner[axis], PTX_S32);
    map.count = 1;
    copy->map = cpu_address(decoder, &map, PTX_SPACE_GENERIC);
    copy->tile = cpu_address(decoder, cpu_operand(decoder, copy->stores), copy->stores ? from : to);
    copy->signal = cpu_decode_signal(decoder, 2, to);
    if (copy->signal.ranks.slot)
        copy->tile.space = PTX_SPACE_CLUSTER; /* even if it names a variable */
    cpu_emit_action(decoder, run_copy, copy);
}
