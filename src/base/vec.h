/* Growable arrays in an arena. Push only inside arena_try. Zero-initialise to get an empty one. */
#ifndef WARPSAN_BASE_VEC_H
#define WARPSAN_BASE_VEC_H

#include "base/arena.h"

#include <stdint.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        uint32_t count, capacity;                                                                  \
    }

/* A push may move the items, and the value must not itself push to the same vector. */
#define VEC_PUSH(arena, vec, ...)                                                                  \
    ((vec).items = vec_make_room((arena), (vec).items, (vec).count, &(vec).capacity,               \
                                 sizeof(__typeof__(*(vec).items))),                                \
     (vec).items[(vec).count] = (__VA_ARGS__), (void)(vec).count++)

/* `item` points at each element in turn. */
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__((vec).items + 0)(item) = (vec).items;                                          \
         (item) && (item) < (vec).items + (vec).count; (item)++)

#define VEC_LAST(vec) ((vec).items[(vec).count - 1])
#define COUNT_OF(array) (sizeof(array) / sizeof(__typeof__((array)[0])))

void *vec_make_room(Arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t size);

#endif
