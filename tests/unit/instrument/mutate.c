/* Damaged PTX is refused with a place, or else it gets through the instrumenter.
 * WARPSAN_TEST_SEEDS multiplies the rounds. */
#include "../analysis/kernels.h"
#include "instrument/instrument.h"

#include <stdlib.h>

__asm__(".pushsection .rodata\n"
        "sample: .incbin \"tests/ptx/sources/by_hand.ptx\"\n"
        ".byte 0\n"
        ".popsection");
extern const char sample[];

enum { ROUNDS = 4000 };

static size_t below(uint64_t *seed, size_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return limit ? (size_t)(*seed >> 33) % limit : 0;
}

typedef struct Piece {
    size_t start, end;
} Piece;

static Piece any_piece(uint64_t *seed, const Text *text, const char *separators) {
    size_t start = below(seed, text->length);
    start += strcspn(text->bytes + start, separators);
    start += strspn(text->bytes + start, separators);
    return (Piece){start, start + strcspn(text->bytes + start, separators)};
}

/* Mostly puts one word, operand or line in the place of another, which gets past the reader. */
static void damage(uint64_t *seed, Text *text) {
    static const char *const separators[] = {"\n", "\n", " ,;\n", " ,;[](){}\n", " .,;\n", ",;"};
    static const char *const oddities[] = {"",    "_",      "0",   "-1",     "0x8000000000000000",
                                           "1.5", "{a, n}", "[a]", "%tid.x", "!p",
                                           "a+4", "()",     "\"",  "\xff",   "{"};
    const char *kind = separators[below(seed, COUNT_OF(separators))];
    Piece old = any_piece(seed, text, kind), other = any_piece(seed, text, kind);
    Text changed = {0};
    text_add_bytes(&changed, text->bytes, old.start);
    if (below(seed, 4))
        text_add_bytes(&changed, text->bytes + other.start, other.end - other.start);
    else
        text_add(&changed, oddities[below(seed, COUNT_OF(oddities))]);
    if (below(seed, 50))
        text_add(&changed, text->bytes + old.end);
    text_free(text);
    *text = changed;
}

static void instrument(uint64_t *seed, const PtxModule *module) {
    TwinOptions options = {.keep_going = below(seed, 2),
                           .general = below(seed, 2),
                           .mirror_constants = below(seed, 2)};
    Text ptx = {0}, notes = {0};
    Error error = {0};
    TwinInfo info;
    const char *kernel = below(seed, 2) ? "operands" : "loops";
    if (below(seed, 2) ? instrument_module(&arena, module, &options, &ptx, &notes, &error)
                       : instrument_kernel(&arena, module, kernel, &options, &ptx, &info, &error))
        assert_null(strstr(ptx.bytes, "\tcheck ")); /* no marker is left */
    else
        assert_true(error.message[0]);
    text_free(&ptx);
    text_free(&notes);
}

static void survives_damage(void **state) {
    const char *seeds = getenv("WARPSAN_TEST_SEEDS");
    uint64_t rounds = ROUNDS * (seeds ? strtoull(seeds, NULL, 10) : 1), read = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        uint64_t seed = round * 0x9e3779b97f4a7c15U;
        Text text = {0};
        text_add(&text, sample);
        for (size_t count = 1 + below(&seed, 3); count; count--)
            damage(&seed, &text);
        /* With no NUL after it, so that a sanitizer sees a read past the end. */
        char *exact = memcpy(malloc(text.length + !text.length), text.bytes, text.length);
        Error error = {0};
        const PtxModule *module = ptx_read(&arena, exact, text.length, &error);
        free(exact);
        if (module)
            instrument(&seed, module);
        else
            assert_true(error.line && error.column && error.message[0]);
        read += module != NULL;
        text_free(&text);
        free_arena(state);
    }
    assert_in_range(read, rounds / 20, rounds - rounds / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(survives_damage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
