/* Matrices spread over a warp: mma, and the instructions that move its fragments.
 *
 * Lane 4 * g + t holds, in each register, a run of elements from row g of an 8-row tile; t says
 * which quarter of the row. */
#include "cpu/instructions/fragment.h"

#include <stdio.h>

enum { TILE = 8, MAX_ROWS = 16, MAX_DEPTH = 64 };

typedef struct Product {
    uint32_t rows, depth;
    bool saturates;
    CpuFragment d, a, b, c;
} Product;

typedef struct TileMove {
    CpuAddress address;
    bool transposes;
    CpuFragment to, from; /* the one that is memory has no registers */
} TileMove;

/* B is laid out as A is, with its columns for rows. */
static void collect(const CpuFrame *frame, const CpuFragment *fragment, uint32_t rows,
                    double matrix[][MAX_DEPTH]) {
    uint32_t run = cpu_elements_per_register(fragment->type), tiles = rows / TILE;
    for (unsigned lane = 0; lane < CPU_LANES; lane++)
        for (uint32_t i = 0; i < fragment->count * run; i++)
            matrix[i / run % tiles * TILE + lane / 4]
                  [(i / run / tiles * 4 + lane % 4) * run + i % run] =
                      cpu_fragment_value(frame, fragment, lane, i);
}

static bool run_product(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const Product *product = op->detail;
    if (!cpu_check_whole_warp(warp, op, lanes))
        return false;
    double a[MAX_ROWS][MAX_DEPTH], b[TILE][MAX_DEPTH];
    collect(frame, &product->a, product->rows, a);
    collect(frame, &product->b, TILE, b);
    for (unsigned lane = 0; lane < CPU_LANES; lane++) {
        uint64_t results[MAX_ROWS / 4];
        for (uint32_t i = 0; i < product->rows / 4; i++)
            results[i] = cpu_fragment_product(a[i / 2 * TILE + lane / 4], b[lane % 4 * 2 + i % 2],
                                              product->depth,
                                              cpu_fragment_value(frame, &product->c, lane, i),
                                              product->d.type, product->saturates);
        for (uint32_t i = 0; i < product->rows / 4; i++)
            cpu_fragment_set(frame, &product->d, lane, i, results[i]);
    }
    return true;
}

static bool holds(const CpuFragment *fragment, uint32_t elements) {
    return cpu_fragment_length(fragment) * CPU_LANES == elements;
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
    product->d = cpu_fragment_decode(decoder, 0, types[0], true);
    product->a = cpu_fragment_decode(decoder, 1, types[1], false);
    product->b = cpu_fragment_decode(decoder, 2, types[2], false);
    product->c = cpu_fragment_decode(decoder, 3, types[3], false);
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
    if (!cpu_check_whole_warp(warp, op, lanes))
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
        move->from = cpu_fragment_decode(decoder, 1, PTX_B16, false);
    if (opcode != PTX_STMATRIX)
        move->to = cpu_fragment_decode(decoder, 0, PTX_B16, true);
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
