#include "launch/arguments.h"

#include "base/number.h"
#include "launch/graph/gone.h"
#include "launch/part_bounds.h"
#include "launch/window.h"
#include "memory/heap.h"
#include "memory/shadow.h"
#include "memory/store.h"

#include <string.h>

typedef struct Word {
    uint64_t value;
    HeapRange range;
    bool names; /* a root with this value is meant for that range */
    bool in_pool, on_seam;
    ForeignKind foreign;
} Word;

typedef struct Words {
    Word items[TWIN_MAX_WORDS];
    uint64_t known; /* a bit for each that points into an object or foreign memory */
    uint64_t in_pools;
} Words;

ForeignKind arguments_foreign_kind(uint64_t address) {
    if (address < LOWEST_FOREIGN || address >= ADDRESS_LIMIT || heap_owns(address) ||
        store_owns(address))
        return FOREIGN_NONE;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0, managed = 0;
    void *values[] = {&type, &managed};
    if (DRIVER_ASK(cuPointerGetAttributes, 2, attributes, values, address) != CUDA_SUCCESS || !type)
        return FOREIGN_NONE;
    return managed ? FOREIGN_MANAGED : type == CU_MEMORYTYPE_HOST ? FOREIGN_PINNED : FOREIGN_DEVICE;
}

static bool find_foreign(Viewer viewer, uint64_t address, ShadowRecord *record) {
    Object object;
    if (viewer.view && viewer.view->find(viewer.view, address, &object)) {
        *record =
            (ShadowRecord){.base = object.base,
                           .size = object.size,
                           .flags = SHADOW_NAMED | SHADOW_SEAM | (object.freed ? SHADOW_GONE : 0)};
        return true;
    }
    if (!shadow_find(address, record))
        return false;
    if (viewer.in_graph && !viewer.view && record->flags & SHADOW_OF_GRAPH)
        record->flags &= ~SHADOW_DYING;
    return true;
}

/* A pointer to where two objects touch may be meant for either. */
static void cross_seam(Viewer viewer, Word *word) {
    ShadowRecord below;
    if (!find_foreign(viewer, word->value - 1, &below) || below.base + below.size != word->value ||
        shadow_is_freed(&below))
        return;
    word->names = !word->range.freed && below.flags & SHADOW_NAMED;
    word->range.base = below.base;
    word->range.size += below.size;
}

/* Memory that the driver knows and we do not is one wide object. */
static bool read_unbounded(Word *word, ForeignKind kind) {
    word->foreign = kind;
    word->range = heap_foreign_stretch(word->value);
    word->names = true;
    return kind != FOREIGN_NONE;
}

/* Objects that lie close together are named only by their start. A pointer into the middle of one
 * may well be another's, moved by the host. */
static bool read_word(Viewer viewer, Word *word) {
    uint64_t value = word->value;
    ShadowRecord record;
    word->foreign = FOREIGN_NONE;
    if (heap_owns(value)) {
        word->names = value >> HEAP_CLASS_SHIFT >= HEAP_PAGE_SHIFT;
        bool found = heap_find(value, &word->range);
        word->names |= found && value == word->range.base;
        return found;
    }
    if (value < ADDRESS_LOWEST)
        return false;
    if (!find_foreign(viewer, value, &record) && !find_foreign(viewer, value - 1, &record))
        return read_unbounded(word, arguments_foreign_kind(value));
    if (record.flags & SHADOW_UNBOUNDED)
        return read_unbounded(word, FOREIGN_PINNED);
    word->range = (HeapRange){record.base, record.size, shadow_is_freed(&record)};
    word->names = value == record.base && record.flags & SHADOW_NAMED;
    if (word->names && record.flags & SHADOW_SEAM)
        cross_seam(viewer, word);
    return value - record.base <= record.size;
}

/* A pointer to where two parts touch may be the end of the lower. Nothing at the launch tells,
 * since `end[-1]` and `start[-1]` are the same code with the same arguments. */
static void narrow_to_part(Viewer viewer, const TwinInfo *info, Word *word) {
    PartBounds part;
    word->in_pool = part_bounds_find(viewer, word->value, word->range, &part);
    if (!word->in_pool)
        return;
    word->foreign = FOREIGN_NONE;
    word->range = part.range;
    word->names = part.names;
    word->on_seam = part.size_below && part_bounds_may_take_ends(info);
    if (word->on_seam)
        word->range =
            (HeapRange){.base = word->value - part.size_below,
                        .size = part.size_below + (part.range.freed ? 0 : part.range.size)};
}

uint64_t arguments_word(const TwinWord *word, void *const *arguments) {
    uint64_t value;
    memcpy(&value, (const char *)arguments[word->param] + word->offset, sizeof value);
    return value;
}

static void read_words(Viewer viewer, const TwinInfo *info, void *const *arguments, Words *words) {
    words->known = words->in_pools = 0;
    for (uint32_t i = 0; i < info->words.count; i++) {
        Word *word = &words->items[i];
        word->value = arguments_word(&info->words.items[i], arguments);
        bool is_known = read_word(viewer, word);
        words->known |= (uint64_t)is_known << i;
        word->in_pool = word->on_seam = false;
        if (is_known && !word->range.freed)
            narrow_to_part(viewer, info, word);
        words->in_pools |= (uint64_t)word->in_pool << i;
    }
}

static const Word *first_word(const Words *words, uint64_t mask) {
    return &words->items[__builtin_ctzll(mask)];
}

static bool has_one_bit(uint64_t mask) {
    return mask && !(mask & (mask - 1));
}

/* The candidate that names the root, or NULL. */
static const Word *name_root(const TwinRoot *root, const Words *words) {
    uint64_t known = root->candidates & words->known, suspects = root->suspects & words->known;
    if (!has_one_bit(known))
        return NULL;
    const Word *word = first_word(words, known);
    for (; suspects; suspects &= suspects - 1)
        if (first_word(words, suspects)->range.base != word->range.base)
            return NULL;
    return word->names ? word : NULL;
}

static bool is_allowed_null(const TwinRoot *root, const Words *words) {
    return root->may_be_null && has_one_bit(root->candidates) &&
           first_word(words, root->candidates)->value == 0 && !(root->suspects & words->known);
}

static bool is_aligned(const TwinRoot *root, const Word *word) {
    return root->alignment == 0 || (word->value & (root->alignment - 1)) == 0;
}

/* Of a root that is not named, any candidate may be the pointer. */
static bool all_are_aligned(const TwinRoot *root, const Words *words) {
    for (uint64_t mask = root->candidates; mask; mask &= mask - 1)
        if (!is_aligned(root, first_word(words, mask)))
            return false;
    return true;
}

/* A pointer into the middle of an object, or at its end, most likely is that one's. A pointer into
 * a redzone is more likely the next one's, as with arrays that count from 1. */
static bool guess_foreign(Viewer viewer, uint64_t value, HeapRange *range) {
    enum { REACH = 512 };
    ShadowRecord record;
    bool found = find_foreign(viewer, value, &record);
    if (found && value - record.base > record.size)
        found = find_foreign(viewer, shadow_end(&record), &record);
    else if (!found)
        found = find_foreign(viewer, value - 1, &record) ||
                find_foreign(viewer, round_up(value, REACH), &record);
    if (found)
        *range = (HeapRange){record.base, record.size, shadow_is_freed(&record)};
    return found;
}

bool arguments_find_object(Viewer viewer, uint64_t value, HeapRange *object) {
    PartBounds part;
    bool found = heap_owns(value) ? heap_find_near(value, object)
                                  : value >= ADDRESS_LOWEST && guess_foreign(viewer, value, object);
    if (value < ADDRESS_LOWEST || (found ? object->freed : heap_owns(value)) ||
        !part_bounds_find(viewer, value, found ? *object : heap_foreign_stretch(value), &part))
        return found;
    *object = part.range;
    return true;
}

static TwinRange guess_object(Viewer viewer, const TwinRoot *root, const Words *words) {
    HeapRange range;
    for (uint64_t mask = root->candidates; mask; mask &= mask - 1) {
        if (arguments_find_object(viewer, first_word(words, mask)->value, &range) && !range.freed)
            return (TwinRange){range.base, range.size};
    }
    return (TwinRange){0};
}

/* Given the value of a root that names nothing, the slow path puts it in its report. */
static TwinRange unnamed_range(const TwinRoot *root, const Words *words) {
    if (!has_one_bit(root->candidates) || !(root->candidates & words->known))
        return (TwinRange){0};
    const Word *word = first_word(words, root->candidates);
    bool is_inside = !word->foreign && !word->in_pool && !heap_owns(word->value) &&
                     word->value > word->range.base &&
                     word->value - word->range.base < word->range.size;
    return (TwinRange){is_inside ? word->value : 0, 0};
}

static TwinRange named_range(const Word *word) {
    if (word->range.freed && word->in_pool)
        return gone_range(word->range.base);
    return (TwinRange){word->range.base, word->range.freed ? 0 : word->range.size};
}

Resolution arguments_resolve(Viewer viewer, const TwinInfo *info, void *const *arguments,
                             TwinLaunch *block, uint8_t word_of_root[TWIN_MAX_ROOTS]) {
    Words words;
    TwinRange behind_windows[TWIN_MAX_ROOTS];
    Resolution resolution = {0};
    read_words(viewer, info, arguments, &words);

    for (uint32_t i = 0; i < info->roots.count; i++) {
        const TwinRoot *root = &info->roots.items[i];
        const Word *word = name_root(root, &words);
        if (word) {
            word_of_root[i] = (uint8_t)(word - words.items);
            block->ranges[i] = named_range(word);
            behind_windows[i] =
                (TwinRange){word->range.base, word->range.freed ? 0 : word->range.size};
            resolution.roots_on_seams |= (uint64_t)word->on_seam << i;
            resolution.needs_general |= !is_aligned(root, word);
            if (word->foreign)
                resolution.foreign = word->foreign;
        } else {
            word_of_root[i] = HISTORY_NO_WORD;
            block->ranges[i] = unnamed_range(root, &words);
            behind_windows[i] = guess_object(viewer, root, &words);
            resolution.needs_parts |= root->candidates & words.in_pools;
            resolution.needs_general |= (root->must_be_named && !is_allowed_null(root, &words)) ||
                                        !all_are_aligned(root, &words);
        }
    }

    TwinRange *range = &block->ranges[info->roots.count];
    VEC_EACH (window, info->windows) {
        const Word *word = first_word(&words, info->roots.items[window->root].candidates);
        *range++ = window_resolve(window, behind_windows[window->root], word->value);
    }
    return resolution;
}

bool arguments_find_buffer(void *const *extra, char **buffer, size_t *size) {
    *buffer = NULL;
    for (*size = 0; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            *buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            *size = extra[1] ? *(const size_t *)extra[1] : 0;
        else
            return false;
    }
    return true;
}

bool arguments_unpack(const TwinInfo *info, void *const *extra, void **arguments) {
    char *buffer;
    size_t size;
    if (!arguments_find_buffer(extra, &buffer, &size))
        return false;
    VEC_EACH (param, info->params) {
        if (!buffer || (size_t)param->offset + param->size > size)
            return false;
        *arguments++ = buffer + param->offset;
    }
    return true;
}
