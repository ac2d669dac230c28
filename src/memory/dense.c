/* Small objects share the pages of their class. A new page gives new addresses, so it is preferred
 * to a freed slot until a quarter of a page lies freed. A page is unmapped once all of its slots
 * were used and freed. */
#include "memory/state.h"

#include <string.h>

enum {
    LEAST_FREED = 4,
    /* Mapping a page with fewer slots costs more, for each, than the driver's own allocator. Such
     * a page is kept when it falls empty. */
    CHEAP_PAGE_SLOTS = 256,
};

static uint32_t page_slots(unsigned size_class) {
    return (uint32_t)((uint64_t)HEAP_PAGE >> size_class);
}

static uint64_t page_of(uint64_t address) {
    return address & ~(uint64_t)(HEAP_PAGE - 1);
}

static void link_slot(Pool *pool, Slot *slots, uint32_t index, uint32_t previous, uint32_t next) {
    slots[index].previous = previous;
    slots[index].next = next;
    *(previous == NO_INDEX ? &pool->first : &slots[previous].next) = index;
    *(next == NO_INDEX ? &pool->last : &slots[next].previous) = index;
    pool->freed += slots[index].state == SLOT_FREED;
}

static void unlink_slot(Pool *pool, Slot *slots, uint32_t index) {
    const Slot *slot = &slots[index];
    *(slot->previous == NO_INDEX ? &pool->first : &slots[slot->previous].next) = slot->next;
    *(slot->next == NO_INDEX ? &pool->last : &slots[slot->next].previous) = slot->previous;
    pool->freed -= slot->state == SLOT_FREED;
}

static CUresult add_page(HeapContext *context, unsigned size_class) {
    static uint32_t order[HEAP_PAGE >> HEAP_FIRST_CLASS];
    uint64_t page = classes_take(size_class);
    CUresult result = page ? pages_create_at(context, page, HEAP_PAGE) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS)
        return result;
    Pool *pool = &context->pools[size_class];
    Slot *slots = heap.classes[size_class].slots;
    classes_shuffle(order, page_slots(size_class));
    for (uint32_t i = 0; i < page_slots(size_class); i++) {
        uint32_t index = (uint32_t)slot_index(page) + order[i];
        slots[index].state = SLOT_FRESH;
        link_slot(pool, slots, index, NO_INDEX, pool->first);
    }
    return CUDA_SUCCESS;
}

static void stop_keeping(HeapContext *context, uint64_t page) {
    for (unsigned i = 0; i < KEPT_PAGES; i++) {
        if (context->kept[i] != page)
            continue;
        memmove(&context->kept[i], &context->kept[i + 1], (KEPT_PAGES - 1 - i) * sizeof page);
        context->kept[KEPT_PAGES - 1] = 0;
    }
}

static void remove_page(HeapContext *context, uint64_t page) {
    unsigned size_class = class_of(page);
    for (uint32_t i = 0; i < page_slots(size_class); i++)
        unlink_slot(&context->pools[size_class], heap.classes[size_class].slots,
                    (uint32_t)slot_index(page) + i);
    stop_keeping(context, page);
    pages_unmap(page);
}

static void keep(HeapContext *context, uint64_t page) {
    if (context->kept[KEPT_PAGES - 1])
        remove_page(context, context->kept[KEPT_PAGES - 1]);
    memmove(&context->kept[1], &context->kept[0], (KEPT_PAGES - 1) * sizeof page);
    context->kept[0] = page;
}

/* The one page of the pool that still has fresh slots, or 0. */
static uint64_t fresh_page(const HeapContext *context, unsigned size_class) {
    uint32_t first = context->pools[size_class].first;
    if (first == NO_INDEX || heap.classes[size_class].slots[first].state != SLOT_FRESH)
        return 0;
    return page_of(slot_address(size_class, first));
}

CUresult dense_allocate(HeapContext *context, unsigned size_class, uint64_t *address) {
    Pool *pool = &context->pools[size_class];
    bool enough_freed = pool->freed >= LEAST_FREED && pool->freed >= page_slots(size_class) / 4;
    if (!enough_freed && !fresh_page(context, size_class)) {
        CUresult result = add_page(context, size_class);
        if (pool->first == NO_INDEX)
            return result;
    }
    *address = slot_address(size_class, pool->first);
    unlink_slot(pool, heap.classes[size_class].slots, pool->first);
    if (classes_unit(*address)->users++ == 0)
        stop_keeping(context, page_of(*address));
    return CUDA_SUCCESS;
}

void dense_release(uint64_t address) {
    unsigned size_class = class_of(address);
    Unit *unit = classes_unit(address);
    HeapContext *context = unit->owner;
    Pool *pool = &context->pools[size_class];
    link_slot(pool, heap.classes[size_class].slots, (uint32_t)slot_index(address), pool->last,
              NO_INDEX);
    if (--unit->users > 0 || fresh_page(context, size_class) == page_of(address))
        return;
    if (page_slots(size_class) >= CHEAP_PAGE_SLOTS)
        remove_page(context, page_of(address));
    else
        keep(context, page_of(address));
}

void dense_trim(HeapContext *context) {
    while (context->kept[0])
        remove_page(context, context->kept[0]);
    for (unsigned size_class = HEAP_FIRST_CLASS; size_class < HEAP_PAGE_SHIFT; size_class++) {
        uint64_t page = fresh_page(context, size_class);
        if (page && classes_unit(page)->users == 0)
            remove_page(context, page);
    }
}
