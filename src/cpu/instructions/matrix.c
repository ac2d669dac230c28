/* Matrices spread over a warp: mma, and the instructions that move its fragments.
 *
 * Lane 4 * g + t holds, in each register, a run of elements from row g of an 8-row tile; t says
 * which quarter of the row. */
#include "cpu/instructions/families.h"
#include "cpu/instructions/formats.h"

#include <math.h>
#include <stdio.h>

enum { TILE = 8, MAX_ROWS = 16, MAX_DEPTH = 64 };

typedef struct Fragment {
    PtxType type;
    uint32_t count;
    CpuValue registers[CPU_MAX_ITEMS];
} Fragment;

typedef struct Product {
    uint32_t rows, depth;
    bool saturates;
    Fragment d, a, b, c;
} Product;

typedef struct TileMove {
    CpuAddress address;
    bool transposes;
    Fragment to, from; /* the one that is memory has no registers */
} TileMove;

static uint32_t per_register(PtxType type) {
    return ptx_type_bits(type) < 32 ? 32 / ptx_type_bits(type) : 1;
}

static double element(const CpuFrame *frame, const Fragment *fragment, unsigned lane,
                      uint32_t index) {
    PtxType type = fragment->type;
    uint32_t run = per_register(type);
    uint64_t bits = cpu_lane_get(frame, fragment->registers[index / run], lane) >>
                    index % run * ptx_type_bits(type);
    return ptx_type_is_integer(type) ? (double)(int64_t)cpu_extend_bits(bits, type)
                                     : cpu_format_value(bits, type, 0);
}

/* B is laid out as A is, with its columns for rows. */
static void collect(const CpuFrame *frame, const Fragment *fragment, uint32_t rows,
                    double matrix[][MAX_DEPTH]) {
    uint32_t run = per_register(fragment->type), tiles = rows / TILE;
    for (unsigned lane = 0; lane < CPU_LANES; lane++)
        for (uint32_t i = 0; i < fragment->count * run; i++)
            matrix[i / run % tiles * TILE + lane / 4][(i / run / tiles * 4 + lane % 4) * run +
                                                      i % run] = element(frame, fragment, lane, i);
}

static uint64_t result_bits(const Product *product, double sum) {
    if (product->d.type != PTX_S32)
        return cpu_format_round(sum, product->d.type, 0);
    return (uint32_t)(int64_t)(product->saturates ? fmin(fmax(sum, INT32_MIN), INT32_MAX) : sum);
}

static bool check_whole_warp(CpuWarp *warp, const CpuOp *op, uint32_t lanes) {
    return lanes == UINT32_MAX ||
           cpu_fault(warp, op, cpu_first_lane(lanes), CPU_ILLEGAL_INSTRUCTION,
                     "%s by part of a warp", op->statement->form->text);
}

/* PTX leaves the order of the sum open. Here it is in double, and is rounded once. */
static bool run_product(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const Product *product = op->detail;
    if (!check_whole_warp(warp, op, lanes))
        return false;
    double a[MAX_ROWS][MAX_DEPTH], b[TILE][MAX_DEPTH];
    collect(frame, &product->a, product->rows, a);
    collect(frame, &product->b, TILE, b);
    uint32_t run = per_register(product->d.type);
    for (unsigned lane = 0; lane < CPU_LANES; lane++) {
        uint64_t results[4] = {0};
        for (uint32_t i = 0; i < product->rows / 4; i++) {
            const double *row = a[i / 2 * TILE + lane / 4], *column = b[lane % 4 * 2 + i % 2];
            double sum = element(frame, &product->c, lane, i);
            for (uint32_t k = 0; k < product->depth; k++)
                sum = product->a.type == PTX_F64 ? fma(row[k], column[k], sum)
                                                 : sum + row[k] * column[k];
            results[i / run] |= result_bits(product, sum) << i % run * 16;
        }
        for (uint32_t i = 0; i < product->d.count; i++)
            cpu_lane_set(frame, product->d.registers[i], lane, results[i]);
    }
    return true;
}

static Fragment decode_fragment(CpuDecoder *decoder, uint32_t index, PtxType type, bool written) {
    PtxOperand items[CPU_MAX_ITEMS];
    Fragment fragment = {type, .count = cpu_items(decoder, cpu_operand(decoder, index), items)};
    PtxType held = type == PTX_F64 || type == PTX_F32 ? type : PTX_B32;
    for (uint32_t i = 0; i < fragment.count; i++)
        fragment.registers[i] =
            written ? cpu_target(decoder, &items[i], held) : cpu_read(decoder, &items[i], held);
    return fragment;
}

static bool holds(const Fragment *fragment, uint32_t elements) {
    PtxType type = fragment->type;
    bool integer = ptx_type_is_integer(type) && ptx_type_bits(type) >= 4;
    return (integer || (cpu_is_known_format(type) && cpu_element_type(type) == type)) &&
           fragment->count * per_register(type) * CPU_LANES == elements;
}

static void take_shape(CpuDecoder *decoder, Product *product) {
    for (uint32_t rows = TILE; rows <= MAX_ROWS; rows *= 2) {
        for (uint32_t depth = 4; depth <= MAX_DEPTH; depth *= 2) {
            char name[32];
            snprintf(name, sizeof name, "m%un8k%u", rows, depth);
            if (cpu_take(decoder, name)) {
                product->rows = rows;
                product->depth = depth;
            }
        }
    }
}

static bool decode_product(CpuDecoder *decoder) {
    const PtxType *types = decoder->form->types;
    Product *product = ARENA_NEW(decoder->arena, Product);
    take_shape(decoder, product);
    if (types[3] == PTX_NO_TYPE || !strstr(decoder->form->text, ".row.col"))
        return false;
    cpu_take_any(decoder, "row col rn");
    product->saturates = cpu_take(decoder, "satfinite");
    product->d = decode_fragment(decoder, 0, types[0], true);
    product->a = decode_fragment(decoder, 1, types[1], false);
    product->b = decode_fragment(decoder, 2, types[2], false);
    product->c = decode_fragment(decoder, 3, types[3], false);
    cpu_emit_collective(decoder, run_product, CPU_NO_VALUE, CPU_NO_VALUE)->detail = product;
    return holds(&product->a, product->rows * product->depth) &&
           holds(&product->b, TILE * product->depth) && holds(&product->c, product->rows * TILE) &&
           holds(&product->d, product->rows * TILE);
}

/* The 16-bit element that a lane holds in one half of its register. */
static uint16_t *in_tile(uint8_t *const *rows, unsigned lane, unsigned half, bool transposed) {
    unsigned row = lane / 4, column = lane % 4 * 2 + half;
    return transposed ? (uint16_t *)rows[column] + row : (uint16_t *)rows[row] + column;
}

/* Lane 8 * i + r names row r of tile i. Between registers, the tile passes through a buffer. */
static bool run_tile_move(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const TileMove *move = op->detail;
    if (!check_whole_warp(warp, op, lanes))
        return false;
    uint16_t buffer[TILE][TILE];
    uint8_t *rows[CPU_LANES];
    for (int row = 0; row < TILE; row++)
        rows[row] = (uint8_t *)buffer[row];
    uint32_t tiles = move->to.count | move->from.count;
    if (move->address.base.slot &&
        !cpu_locate(warp, op, frame, UINT32_MAX >> (CPU_LANES - TILE * tiles), &move->address,
                    sizeof buffer[0], move->to.count ? CPU_READ : CPU_WRITE, rows))
        return false;
    for (size_t i = 0; i < move->from.count; i++) {
        const uint16_t *halves = cpu_slot(frame, move->from.registers[i].slot);
        for (unsigned k = 0; k < 2 * CPU_LANES; k++)
            *in_tile(rows + TILE * i, k / 2, k % 2, move->transposes && !move->to.count) =
                halves[k];
    }
    for (size_t i = 0; i < move->to.count; i++) {
        uint16_t *halves = cpu_slot(frame, move->to.registers[i].slot);
        for (unsigned k = 0; k < 2 * CPU_LANES; k++)
            halves[k] = *in_tile(rows + TILE * i, k / 2, k % 2, move->transposes);
    }
    return true;
}

static bool decode_tile_move(CpuDecoder *decoder, PtxOpcode opcode) {
    TileMove *move = ARENA_NEW(decoder->arena, TileMove);
    move->transposes = cpu_take(decoder, "trans");
    cpu_take_one(decoder, "x1 x2 x4");
    if (opcode != PTX_MOVMATRIX)
        move->address = cpu_address(decoder, cpu_operand(decoder, opcode == PTX_LDMATRIX),
                                    cpu_take_space(decoder));
    if (opcode != PTX_LDMATRIX)
        move->from = decode_fragment(decoder, 1, PTX_B16, false);
    if (opcode != PTX_STMATRIX)
        move->to = decode_fragment(decoder, 0, PTX_B16, true);
    cpu_emit_collective(decoder, run_tile_move, CPU_NO_VALUE, CPU_NO_VALUE)->detail = move;
    return cpu_take(decoder, "m8n8") && decoder->form->types[0] == PTX_B16 &&
           (move->to.count | move->from.count) <= (opcode == PTX_MOVMATRIX ? 1 : 4);
}

bool cpu_decode_matrix(CpuDecoder *decoder) {
    PtxOpcode opcode = decoder->form->opcode;
    if (opcode != PTX_MMA && opcode != PTX_LDMATRIX && opcode != PTX_STMATRIX &&
        opcode != PTX_MOVMATRIX)
        return false;
    cpu_take_any(decoder, "sync aligned");
    return opcode == PTX_MMA ? decode_product(decoder) : decode_tile_move(decoder, opcode);
}
