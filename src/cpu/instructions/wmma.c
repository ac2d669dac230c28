/* wmma. PTX leaves open which lane holds which element. Here they are dealt out in order, A and C
 * by rows and B by columns, starting again if the registers have room for more. */
#include "cpu/instructions/fragment.h"

enum { MAX_ELEMENTS = 512 };

typedef struct Shape {
    uint32_t rows, columns, depth;
} Shape;

static const char shape_names[] = "m16n16k16 m32n8k16 m8n32k16 m16n16k8 m8n8k4";
static const Shape shapes[] = {{0}, {16, 16, 16}, {32, 8, 16}, {8, 32, 16}, {16, 16, 8}, {8, 8, 4}};

typedef struct Product {
    Shape shape;
    bool saturates;
    CpuFragment d, a, b, c;
} Product;

typedef struct Transfer {
    CpuAddress address;
    CpuValue stride;
    CpuFragment fragment;
    uint32_t lines, line_length; /* in the order in which elements are dealt */
    bool across;                 /* memory has the other order */
    unsigned access;
} Transfer;

static void collect(const CpuFrame *frame, const CpuFragment *fragment, uint32_t total,
                    double *matrix) {
    uint32_t length = cpu_fragment_length(fragment);
    for (uint32_t i = 0; i < total; i++)
        matrix[i] = cpu_fragment_value(frame, fragment, i / length, i % length);
}

static bool run_product(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const Product *product = op->detail;
    Shape shape = product->shape;
    if (!cpu_check_whole_warp(warp, op, lanes))
        return false;
    double a[MAX_ELEMENTS], b[MAX_ELEMENTS], c[MAX_ELEMENTS] = {0};
    collect(frame, &product->a, shape.rows * shape.depth, a);
    collect(frame, &product->b, shape.columns * shape.depth, b);
    collect(frame, &product->c, shape.rows * shape.columns, c);
    uint32_t length = cpu_fragment_length(&product->d);
    for (size_t i = 0; i < (size_t)shape.rows * shape.columns; i++)
        cpu_fragment_set(frame, &product->d, i / length, i % length,
                         cpu_fragment_product(a + i / shape.columns * shape.depth,
                                              b + i % shape.columns * shape.depth, shape.depth,
                                              c[i], product->d.type, product->saturates));
    return true;
}

static bool run_transfer(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const Transfer *transfer = op->detail;
    const CpuFragment *fragment = &transfer->fragment;
    if (!cpu_check_whole_warp(warp, op, lanes))
        return false;
    uint32_t length = cpu_fragment_length(fragment), size = ptx_type_bits(fragment->type) / 8;
    uint64_t start = cpu_lane_address(frame, &transfer->address, 0);
    uint64_t stride = cpu_lane_get(frame, transfer->stride, 0);
    PtxSpace space = transfer->address.space;
    for (uint32_t i = 0; i < length * CPU_LANES; i++) {
        uint32_t line = i / transfer->line_length % transfer->lines,
                 place = i % transfer->line_length;
        uint64_t address =
            start + size * (transfer->across ? place * stride + line : line * stride + place);
        uint8_t *bytes = cpu_reach(warp, op, i / length, space, address, size, transfer->access);
        if (!bytes)
            return false;
        uint64_t bits = cpu_fragment_bits(frame, fragment, i / length, i % length);
        if (transfer->access == CPU_WRITE) {
            memcpy(bytes, &bits, size);
        } else {
            memcpy(&bits, bytes, size);
            cpu_fragment_set(frame, fragment, i / length, i % length, bits);
        }
    }
    return true;
}

static bool has_room(const CpuFragment *fragment, uint32_t elements) {
    return cpu_fragment_length(fragment) * CPU_LANES >= elements;
}

/* With only two types, those of D and C, A and B are halves. */
static bool decode_product(CpuDecoder *decoder, Shape shape) {
    const PtxType *types = decoder->form->types;
    bool halves = types[2] == PTX_NO_TYPE;
    cpu_take_any(decoder, "row col rn");
    Product *product = ARENA_NEW(decoder->arena, Product);
    product->shape = shape;
    product->saturates = cpu_take(decoder, "satfinite");
    product->d = cpu_fragment_decode(decoder, 0, types[0], true);
    product->a = cpu_fragment_decode(decoder, 1, halves ? PTX_F16 : types[1], false);
    product->b = cpu_fragment_decode(decoder, 2, halves ? PTX_F16 : types[2], false);
    product->c = cpu_fragment_decode(decoder, 3, types[halves ? 1 : 3], false);
    cpu_emit_collective(decoder, run_product, CPU_NO_VALUE, CPU_NO_VALUE)->detail = product;
    return has_room(&product->a, shape.rows * shape.depth) &&
           has_room(&product->b, shape.columns * shape.depth) &&
           has_room(&product->c, shape.rows * shape.columns) &&
           has_room(&product->d, shape.rows * shape.columns);
}

static bool decode_transfer(CpuDecoder *decoder, Shape shape, bool stores) {
    enum { A = 1, B };
    unsigned matrix = cpu_take_one(decoder, "a b c d");
    Transfer *transfer = ARENA_NEW(decoder->arena, Transfer);
    transfer->access = stores ? CPU_WRITE : CPU_READ;
    transfer->lines = matrix == B ? shape.columns : shape.rows;
    transfer->line_length = matrix <= B ? shape.depth : shape.columns;
    transfer->across = (cpu_take_one(decoder, "row col") == 2) != (matrix == B);
    transfer->address =
        cpu_address(decoder, cpu_operand(decoder, !stores), cpu_take_space(decoder));
    transfer->stride =
        decoder->statement->operand_count > 2
            ? cpu_source(decoder, 2, PTX_U32)
            : cpu_constant(decoder, transfer->across ? transfer->lines : transfer->line_length,
                           false);
    transfer->fragment = cpu_fragment_decode(decoder, stores, decoder->form->types[0], !stores);
    cpu_emit_collective(decoder, run_transfer, CPU_NO_VALUE, CPU_NO_VALUE)->detail = transfer;
    return matrix && ptx_type_bits(transfer->fragment.type) >= 8 &&
           has_room(&transfer->fragment, transfer->lines * transfer->line_length);
}

bool cpu_decode_wmma(CpuDecoder *decoder) {
    if (decoder->form->opcode != PTX_WMMA)
        return false;
    cpu_take_any(decoder, "sync aligned");
    Shape shape = shapes[cpu_take_one(decoder, shape_names)];
    enum { LOAD = 1, STORE, MULTIPLY };
    unsigned step = cpu_take_one(decoder, "load store mma");
    if (!shape.rows || !step)
        return false;
    return step == MULTIPLY ? decode_product(decoder, shape)
                            : decode_transfer(decoder, shape, step == STORE);
}
