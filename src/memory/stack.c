/* Unwinding takes microseconds, so its results are kept in a trie. A node says how far above the
 * stack pointer the next return address lies, and the address found there picks the next node. The
 * frames matched so far fix the size of the next, so each read stays within the stack.
 *
 * A framework empties the processor's caches between two captures. So a node's first child lies
 * right after it, and only the others are looked up in a table. */
#include "memory/stack.h"

#include "base/map.h"
#include "memory/script_stack.h"
#include "memory/thread.h"

#include <stdatomic.h>
#include <unwind.h>

enum { NODE_COUNT = 1 << 18, BRANCH_BITS = 16, BRANCH_COUNT = 1 << BRANCH_BITS };

/* The parent of the nodes whose key is a stack pointer. */
enum { ROOT };

typedef struct Node {
    uintptr_t key;
    uint32_t parent;
    uint32_t offset : 31, is_leaf : 1; /* in a leaf, the offset is the StackId */
} Node;

typedef struct Stack {
    uint32_t count;
    void *frames[];
} Stack;

typedef struct Walk {
    uintptr_t bottom, previous;
    uintptr_t frames[STACK_MAX_FRAMES];
    uint32_t offsets[STACK_MAX_FRAMES];
    uint32_t count;
    bool repeatable;
    StackId id;
} Walk;

/* The tables' lock guards writes. Nodes and stacks never change once published. */
static Node nodes[NODE_COUNT];
static _Atomic uint32_t branches[BRANCH_COUNT]; /* nodes, or 0 */
static uint32_t node_count = ROOT + 1, branch_count, stack_count;
static const Stack *_Atomic stacks[STACK_MAX_COUNT];
static Arena arena;
static Map ids;

/* The place of the branch with this parent and key, or the unused one where it belongs. */
static _Atomic uint32_t *find_branch(uint32_t parent, uintptr_t key, uint32_t *node) {
    uint64_t index = (key ^ (uint64_t)parent << 40) * 0x9e3779b97f4a7c15 >> (64 - BRANCH_BITS);
    for (;; index = (index + 1) % BRANCH_COUNT) {
        *node = atomic_load_explicit(&branches[index], memory_order_acquire);
        if (!*node || (nodes[*node].key == key && nodes[*node].parent == parent))
            return &branches[index];
    }
}

/* 0 if there is none. The parent is no leaf. */
static uint32_t find_child(uint32_t parent, uintptr_t key) {
    uint32_t child = parent + 1;
    if (parent == ROOT || nodes[child].key != key)
        find_branch(parent, key, &child);
    return child;
}

__attribute__((no_sanitize("address", "thread"))) static uintptr_t read_word(uintptr_t address) {
    return *(const uintptr_t *)address;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    Walk *walk = argument;
    uintptr_t address = _Unwind_GetIP(context), top = _Unwind_GetCFA(context);
    if (top <= walk->bottom && walk->count == 0)
        return _URC_NO_REASON;
    if (!address)
        return _URC_END_OF_STACK;

    /* The return address is in the callee's frame, unless a signal has changed stacks. */
    enum { LARGEST_FRAME = 8 << 20 };
    uintptr_t slot = top - sizeof slot;
    walk->repeatable &= top > walk->previous && top - walk->previous < LARGEST_FRAME;
    while (walk->repeatable && read_word(slot) != address) {
        slot -= sizeof slot;
        walk->repeatable = slot >= walk->previous;
    }
    walk->previous = top;
    walk->offsets[walk->count] = (uint32_t)(slot - walk->bottom);
    walk->frames[walk->count++] = address;
    return walk->count < STACK_MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void intern(void *argument) {
    Walk *walk = argument;
    size_t bytes = walk->count * sizeof *walk->frames;
    walk->id = (StackId)(uintptr_t)map_get(&ids, walk->frames, bytes);
    if (walk->id != STACK_NONE || stack_count + 1 == STACK_MAX_COUNT)
        return;
    Stack *stack = arena_alloc(&arena, 1, sizeof *stack + bytes);
    for (; stack->count < walk->count; stack->count++)
        stack->frames[stack->count] = (void *)walk->frames[stack->count];
    void **slot = map_slot(&arena, &ids, walk->frames, bytes);
    walk->id = ++stack_count;
    stacks[walk->id] = stack;
    *slot = (void *)(uintptr_t)walk->id;
}

static Node node_at(const Walk *walk, uint32_t depth, uint32_t parent) {
    bool is_leaf = depth == walk->count;
    return (Node){depth ? walk->frames[depth - 1] : walk->bottom, parent,
                  is_leaf ? walk->id : walk->offsets[depth], is_leaf};
}

/* Adds the rest of the walk, which one store then publishes. */
static void add_branch(const Walk *walk, uint32_t depth, uint32_t parent) {
    uint32_t first = node_count, unused;
    for (; depth <= walk->count; parent = node_count++)
        nodes[node_count] = node_at(walk, depth++, parent);
    atomic_store_explicit(find_branch(nodes[first].parent, nodes[first].key, &unused), first,
                          memory_order_release);
    branch_count++;
}

static void remember(const Walk *walk) {
    if (node_count + walk->count >= NODE_COUNT || branch_count == BRANCH_COUNT / 2)
        return;
    for (uint32_t depth = 0, parent = ROOT; depth <= walk->count; depth++) {
        Node wanted = node_at(walk, depth, parent);
        uint32_t child = find_child(parent, wanted.key);
        if (!child)
            add_branch(walk, depth, parent);
        /* They differ after a frame whose size varies. */
        if (!child || nodes[child].offset != wanted.offset ||
            nodes[child].is_leaf != wanted.is_leaf)
            return;
        parent = child;
    }
}

__attribute__((noinline, cold)) static StackId unwind(uintptr_t bottom) {
    Walk walk = {.bottom = bottom, .previous = bottom, .repeatable = true};
    _Unwind_Backtrace(add_frame, &walk);
    if (walk.count == 0)
        return STACK_NONE;
    thread_lock_tables();
    if (arena_try(&arena, intern, &walk) && walk.repeatable)
        remember(&walk);
    thread_unlock_tables();
    return walk.id;
}

__attribute__((noinline)) StackId stack_capture(void) {
    uintptr_t bottom = (uintptr_t)__builtin_frame_address(0);
    uint32_t node = find_child(ROOT, bottom);
    while (node && !nodes[node].is_leaf)
        node = find_child(node, read_word(bottom + nodes[node].offset));
    return script_stack_join(node ? nodes[node].offset : unwind(bottom));
}

uint32_t stack_frames(StackId id, void *const **frames) {
    id = script_stack_native(id);
    const Stack *stack = id < STACK_MAX_COUNT ? stacks[id] : NULL;
    *frames = stack ? stack->frames : NULL;
    return stack ? stack->count : 0;
}
