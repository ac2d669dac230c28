/* What the files of the heap share. heap.lock guards all of it, unless a comment says otherwise. */
#ifndef WARPSAN_MEMORY_STATE_H
#define WARPSAN_MEMORY_STATE_H

#include "abi/shadow.h"
#include "base/arena.h"
#include "base/number.h"
#include "memory/heap.h"
#include "memory/store.h"
#include "memory/thread.h"

#include <pthread.h>
#include <stdatomic.h>

#define NO_INDEX UINT32_MAX
#define ENTRY_FREED (UINT64_C(1) << ENTRY_FREED_BIT)

enum { KEPT_PAGES = 2, MAX_DEVICES = 64 };

typedef CUmemGenericAllocationHandle Backing;
typedef struct SharedPage SharedPage;
typedef struct SizeTable SizeTable;

typedef enum SlotState {
    SLOT_FRESH, /* not handed out since its page was mapped */
    SLOT_LIVE,
    SLOT_RETIRING, /* freed by the program, while the device may still use it */
    SLOT_FREED,
} SlotState;

typedef struct Slot {
    uint64_t serial;
    StackId allocated_at, freed_at;
    uint32_t previous, next; /* in its Pool */
    uint8_t state;           /* a SlotState */
    bool exported;
} Slot;

/* What is mapped at once: a page of small slots, or one large slot. */
typedef struct Unit {
    HeapContext *owner; /* NULL while it is not mapped */
    Backing backing;
    uint64_t bytes;
    SharedPage *shared; /* set if that owns the backing */
    uint32_t users;     /* live slots, in a page of small ones */
    uint32_t next;      /* in the class's queue */
    bool was_used, imported, exportable;
} Unit;

typedef struct SizeClass {
    Slot *slots;
    Unit *units;
    uint32_t slot_count, unit_count;
    uint32_t first_idle, last_idle, idle_count; /* unmapped units: unused first, then oldest */
} SizeClass;

/* A context's available slots of one small class: fresh ones first, then the oldest freed. */
typedef struct Pool {
    uint32_t first, last, freed;
} Pool;

/* Freed objects that the driver placed, oldest first. */
typedef struct Inmate Inmate;
typedef struct Ward {
    Inmate *first, *last;
    uint64_t bytes, count; /* of those that are held back */
} Ward;

typedef struct Quarantine {
    Ward waited;          /* their free waited for the device */
    Ward waiting, passed; /* before and after their streams have come to the free */
    _Atomic bool has_waiting;
} Quarantine;

struct HeapContext {
    HeapContext *next;
    CUcontext handle; /* NULL if only its objects are left */
    CUdevice device;
    const char *obstacle;
    CUmemAllocationProp properties;
    uint64_t devices; /* a bit for each that may access its objects */
    Pool pools[HEAP_PAGE_SHIFT];
    uint64_t kept[KEPT_PAGES]; /* empty pages that are still mapped, newest first; or 0 */
    SharedPage *shared_pages;
    uint32_t sparse_objects;
    Quarantine quarantine;
    Store store;      /* has its own lock */
    SizeTable *table; /* set once, under the heap's lock */
};

typedef struct Heap {
    pthread_mutex_t lock;
    /* The master size table, in ordinary memory, for readers with no lock. Arrays stay for good. */
    _Atomic uint64_t directory[TABLE_SHADOW + 1];
    Arena arrays;
    SizeClass classes[HEAP_LAST_CLASS + 1];
    HeapContext *contexts;
    uint64_t random;
    _Atomic uint64_t serial, epoch; /* of all objects, placed or not; they need no lock */
    _Atomic uint64_t generation;    /* counts the placed ones alone */
} Heap;

extern Heap heap;

static inline unsigned class_of(uint64_t address) {
    uint64_t size_class = address >> HEAP_CLASS_SHIFT;
    return size_class < TABLE_CLASSES ? (unsigned)size_class : TABLE_CLASSES - 1;
}

static inline uint64_t class_base(unsigned size_class) {
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it overlooks the cast */
    return (uint64_t)size_class << HEAP_CLASS_SHIFT;
}

static inline uint64_t slot_index(uint64_t address) {
    return (address - class_base(class_of(address))) >> class_of(address);
}

static inline uint64_t slot_address(unsigned size_class, uint64_t index) {
    return class_base(size_class) + (index << size_class);
}

static inline uint64_t directory_word(uint64_t array, uint64_t count) {
    return array | (uint64_t)__builtin_ctzll(count) << TABLE_COUNT_SHIFT;
}

static inline _Atomic uint64_t *directory_array(uint64_t word) {
    return (_Atomic uint64_t *)(word & ((UINT64_C(1) << TABLE_COUNT_SHIFT) - 1));
}

/* classes.c: addresses. A Slot or Unit moves when its class grows. */
bool classes_reserve(void);
unsigned classes_fitting(uint64_t bytes);
Slot *classes_slot(uint64_t address);
Unit *classes_unit(uint64_t address);
uint64_t classes_unit_address(unsigned size_class, uint64_t index);
uint64_t classes_take(unsigned size_class); /* an unmapped unit, or 0 */
uint64_t classes_take_large(uint64_t bytes);
void classes_give_back(uint64_t address);
void classes_shuffle(uint32_t *items, uint32_t count);
void classes_set_entry(uint64_t address, uint64_t size, bool freed);

/* pages.c: physical memory. */
const char *pages_prepare(HeapContext *context); /* returns the obstacle, if there is one */
CUresult pages_create(HeapContext *context, uint64_t bytes, Backing *backing);
/* Maps a backing at a unit that was just taken. On failure the unit is given back. */
CUresult pages_map(HeapContext *context, uint64_t unit, uint64_t bytes, Backing backing);
CUresult pages_create_at(HeapContext *context, uint64_t unit, uint64_t bytes);
CUresult pages_allow(uint64_t unit, uint64_t devices);
void pages_unmap(uint64_t unit);

/* dense.c: small objects, side by side. */
CUresult dense_allocate(HeapContext *context, unsigned size_class, uint64_t *address);
void dense_release(uint64_t address);
void dense_trim(HeapContext *context);

/* sparse.c: small objects, each in a large slot. */
CUresult sparse_allocate(HeapContext *context, uint64_t size, uint64_t *address);
void sparse_release(uint64_t address);
void sparse_trim(HeapContext *context);

/* table.c: each context's copies of the size table. TABLE_SHADOW counts as a class. */
bool table_grow(unsigned size_class, uint32_t count);
void table_copy(unsigned size_class, uint32_t first, uint32_t count); /* from the master */
void table_destroy(SizeTable *table);

/* heap.c */
void heap_create_object(uint64_t address, uint64_t size, StackId stack);
void heap_destroy_object(uint64_t address);

/* free.c */
void heap_forget_frees(CUcontext destroyed);
CUresult heap_mark_stream(CUcontext context, CUstream stream, CUevent *event); /* needs no lock */

/* foreign.c and quarantine.c */
void foreign_drop_context(const HeapContext *context, bool objects_survive, StackId stack);
void quarantine_collect(HeapContext *context);
void quarantine_drop_context(HeapContext *context);

#endif
