#include "launch/annotations/names.h"

#include "base/map.h"
#include "launch/index.h"
#include "memory/parts/parts.h"
#include "memory/thread.h"

#include <string.h>

/* A pool may name each of millions of allocations, so the oldest lose their names. */
enum { KEPT_SERIALS = 65536, MOST_TEXT_BYTES = 16 << 20 };

/* The tables' lock guards these. */
static Index names; /* by serial number */
static uint64_t serials[KEPT_SERIALS], serial_count;
static Arena arena;
static Map texts; /* each once, for good, since reports keep the pointers */
static size_t text_bytes;

uint64_t names_serial_at(uint64_t address) {
    Part part;
    Object object;
    if (parts_find(address, &part) && part.state == PART_LIVE && part.base == address)
        return part.serial;
    return objects_find(address, &object) && object.base == address && !object.freed ? object.serial
                                                                                     : 0;
}

static void intern(void *argument) {
    const char **name = argument;
    size_t length = strnlen(*name, NAMES_MAX_BYTES);
    const char *given = *name;
    *name = map_get(&texts, given, length);
    if (*name || text_bytes > MOST_TEXT_BYTES)
        return;
    char *text = arena_string(&arena, given, length);
    *map_slot(&arena, &texts, given, length) = text;
    text_bytes += length + 1;
    *name = text;
}

bool names_give(uint64_t address, const char *name) {
    uint64_t serial = name ? names_serial_at(address) : 0;
    if (!serial)
        return false;
    thread_lock_tables();
    bool is_named = arena_try(&arena, intern, &name) && name;
    if (is_named && !index_get(&names, serial)) {
        uint64_t *oldest = &serials[serial_count++ % KEPT_SERIALS];
        if (*oldest)
            index_remove(&names, *oldest, index_get(&names, *oldest));
        *oldest = serial;
    }
    is_named = is_named && index_put(&names, serial, (void *)name);
    thread_unlock_tables();
    return is_named;
}

const char *names_find(uint64_t serial) {
    thread_lock_tables();
    const char *name = serial ? index_get(&names, serial) : NULL;
    thread_unlock_tables();
    return name;
}
