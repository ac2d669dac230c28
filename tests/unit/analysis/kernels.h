/* Reads small kernels from text, and finds their parts by name. */
#ifndef WARPSAN_TESTS_KERNELS_H
#define WARPSAN_TESTS_KERNELS_H

#include "analysis/ssa.h"
#include "ptx/read.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

/* After the headers that it needs. */
#include <cmocka.h>

#define HEADER ".version 8.0 .target sm_90 .address_size 64 "
#define REGISTERS ".reg .b64 a, b, c, x<9>; .reg .b32 n, r<9>; .reg .pred p, q;"

static Arena arena;

static inline int free_arena(void **state) {
    (void)state;
    arena_free(&arena);
    return 0;
}

static inline PtxModule *read_module(const char *text) {
    Error error = {0};
    PtxModule *module = ptx_read(&arena, text, strlen(text), &error);
    if (!module)
        fail_msg("%u:%u: %s", error.line, error.column, error.message);
    return module;
}

/* The kernel `k` has its arguments in a, b, c and n, and p is n < 5. The body starts on line 2. */
static inline PtxModule *read_kernel(const char *declarations, const char *body) {
    return read_module(arena_format(
        &arena,
        HEADER "%s .entry k(.param .u64 A, .param .u64 B, .param .u64 C, .param .u32 N) {" REGISTERS
               "ld.param.u64 a, [A]; ld.param.u64 b, [B]; ld.param.u64 c, [C];"
               "ld.param.u32 n, [N]; setp.lt.u32 p, n, 5;\n%s\nret; }",
        declarations, body));
}

static inline Ssa *analyse(const char *declarations, const char *body) {
    return ssa_build(&arena, ptx_find_symbol(read_kernel(declarations, body), "k")->function);
}

static inline const PtxStatement *last_store(const Ssa *ssa) {
    const PtxStatement *statement = ssa->flow->function->last;
    while (!statement->form || statement->form->opcode != PTX_ST)
        statement = statement->previous;
    return statement;
}

static inline const Value *last_stored_value(const Ssa *ssa) {
    return ssa_use(ssa, last_store(ssa), &last_store(ssa)->operands[1]);
}

#endif
