/* Arenas, vectors, maps and text. */
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

/* After the headers that it needs. */
#include <cmocka.h>

static void hands_out_zeroed_aligned_pieces(void **state) {
    (void)state;
    Arena arena = {0};
    for (size_t size = 0; size < 1 << 20; size += size / 3 + 1) {
        char *piece = arena_alloc(&arena, size, 1);
        assert_int_equal((uintptr_t)piece % 16, 0);
        assert_null(memchr(piece, 'x', size));
        memset(piece, 'x', size);
    }
    assert_null(arena_alloc(&arena, SIZE_MAX / 2, 4));
    arena_free(&arena);
}

static void ask_too_much(void *arena) {
    arena_alloc(arena, SIZE_MAX, 1);
    fail();
}

static void survive_inner_failure(void *arena) {
    assert_false(arena_try(arena, ask_too_much, arena));
    assert_string_equal(arena_format(arena, "%s %d", "still", 1), "still 1");
}

static void abandons_only_the_innermost_work(void **state) {
    (void)state;
    Arena arena = {0};
    assert_true(arena_try(&arena, survive_inner_failure, &arena));
    assert_null(arena.on_failure);
    arena_free(&arena);
}

static void keeps_items_while_growing(void **state) {
    (void)state;
    enum { COUNT = 5000 };
    static char targets[COUNT];
    Arena arena = {0};
    Map map = {0};
    VEC(uint32_t) keys = {0};
    for (uint32_t key = 0; key < COUNT; key++) {
        assert_null(map_get(&map, &key, sizeof key));
        *map_slot(&arena, &map, &key, sizeof key) = &targets[key];
        VEC_PUSH(&arena, keys, key);
    }
    *map_slot(&arena, &map, "", 0) = &map;
    assert_int_equal(keys.count, COUNT);
    VEC_EACH (key, keys)
        assert_ptr_equal(map_get(&map, key, sizeof *key), &targets[key - keys.items]);
    assert_ptr_equal(map_get(&map, "", 0), &map);
    arena_free(&arena);
}

static void formats_text_of_any_length(void **state) {
    (void)state;
    Text text = {0};
    for (int width = 1; width < 300; width++) {
        size_t before = text.length;
        text_format(&text, "%*d", width, 7);
        assert_int_equal(text.length, before + (size_t)width);
        assert_string_equal(text.bytes + text.length - 1, "7");
    }
    text_add_bytes(&text, "", SIZE_MAX / 2);
    assert_true(text.failed);
    text_free(&text);
}

static void says_why_a_file_cannot_be_read(void **state) {
    (void)state;
    Text text = {0};
    assert_true(text_read_file(&text, "/dev/null", 0));
    assert_string_equal(text.bytes, "");
    assert_false(text_read_file(&text, "/dev/zero", 100));
    assert_int_equal(errno, EFBIG);
    assert_false(text_read_file(&text, "/", SIZE_MAX));
    assert_int_equal(errno, EISDIR);
    text_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hands_out_zeroed_aligned_pieces),
        cmocka_unit_test(abandons_only_the_innermost_work),
        cmocka_unit_test(keeps_items_while_growing),
        cmocka_unit_test(formats_text_of_any_length),
        cmocka_unit_test(says_why_a_file_cannot_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
