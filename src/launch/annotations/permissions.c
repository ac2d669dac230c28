#include "launch/annotations/permissions.h"

#include "launch/graph/pins.h"
#include "launch/index.h"
#include "memory/thread.h"

#include <stdlib.h>

enum {
    IS_LISTED = PERMISSIONS_ALL + 1,
    FIRST_CREATED = PERMISSIONS_OF_DEVICE + PERMISSIONS_DEVICES
};

typedef struct Table {
    Index objects; /* from a serial number to IS_LISTED and what is allowed */
    unsigned excluded;
} Table;

typedef struct Binding {
    PermissionsId id;
    unsigned excluded;
} Binding;

/* The tables' lock guards these. */
static Table fixed[FIRST_CREATED];
static Index created;
static PermissionsId next_id = FIRST_CREATED;
static _Atomic uint64_t epoch;
static _Atomic bool is_in_use;
static _Thread_local Binding bindings[SCOPE_COUNT];

static Table *table_of(PermissionsId id) {
    return !id ? NULL : id < FIRST_CREATED ? &fixed[id] : index_get(&created, id);
}

PermissionsId permissions_create(unsigned excluded) {
    Table *table = calloc(1, sizeof *table);
    thread_lock_tables();
    PermissionsId id = next_id++;
    if (table && index_put(&created, id, table))
        table->excluded = excluded;
    else
        free(table);
    thread_unlock_tables();
    return id;
}

static void empty(PermissionsId id, bool destroys) {
    thread_lock_tables();
    Table *table = table_of(id);
    if (table) {
        free(table->objects.entries);
        table->objects = (Index){0};
    }
    if (table && destroys && id >= FIRST_CREATED) {
        index_remove(&created, id, table);
        free(table);
    }
    epoch++;
    thread_unlock_tables();
}

void permissions_destroy(PermissionsId id) {
    empty(id, true);
}

void permissions_reset(PermissionsId id) {
    empty(id, false);
}

static void set(PermissionsId id, uint64_t serial, uintptr_t entry) {
    thread_lock_tables();
    Table *table = table_of(id);
    if (table && entry)
        index_put(&table->objects, serial, (void *)entry);
    else if (table)
        index_remove(&table->objects, serial, index_get(&table->objects, serial));
    is_in_use = true;
    epoch++;
    thread_unlock_tables();
}

void permissions_assign(PermissionsId id, uint64_t serial, unsigned allowed) {
    set(id, serial, IS_LISTED | (allowed & PERMISSIONS_ALL));
}

void permissions_unassign(PermissionsId id, uint64_t serial) {
    set(id, serial, 0);
}

void permissions_bind(PermissionsScope scope, PermissionsId id, unsigned excluded) {
    bindings[scope] = (Binding){id, excluded};
    is_in_use = true;
    epoch++;
}

bool permissions_are_in_use(void) {
    return is_in_use;
}

uint64_t permissions_epoch(void) {
    return epoch;
}

/* A part has its block's permissions, unless a table lists it too. */
static unsigned decide(CUdevice device, uint64_t part, uint64_t block) {
    bool has_table = device >= 0 && device < PERMISSIONS_DEVICES;
    const Binding scopes[] = {bindings[SCOPE_STREAM],
                              bindings[SCOPE_THREAD],
                              {.id = has_table ? PERMISSIONS_OF_DEVICE + (unsigned)device : 0},
                              {.id = PERMISSIONS_OF_PROCESS}};
    unsigned denied = 0;
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        const Table *table = table_of(scopes[i].id);
        if (!table)
            continue;
        void *entry = part ? index_get(&table->objects, part) : NULL;
        entry = entry ?: index_get(&table->objects, block);
        if (entry)
            return denied | (~(uintptr_t)entry & PERMISSIONS_ALL);
        denied |= table->excluded | scopes[i].excluded;
    }
    return denied & PERMISSIONS_ALL;
}

unsigned permissions_denied(Viewer viewer, CUdevice device, uint64_t pointer) {
    Object block;
    PartsAround around = {0};
    if (!objects_find(pointer, &block) || block.freed)
        return 0;
    if (viewer.pins)
        pins_around(viewer.pins, pointer, &around);
    else
        parts_around(pointer, &around);
    thread_lock_tables();
    unsigned denied = decide(device, around.here.serial, block.serial);
    thread_unlock_tables();
    return denied;
}
