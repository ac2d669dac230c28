#include "launch/graph/pins.h"

#include "launch/index.h"
#include "memory/capture.h"
#include "memory/thread.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { KEPT_KEYS = 65536 };

typedef struct Pin {
    uint64_t address;
    PartsAround around;
} Pin;

struct Pins {
    uint64_t key;
    uint32_t count;
    Pin items[];
};

const Pins pins_none;

/* The lock is held with no other. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Index filed;
static Pins *kept[KEPT_KEYS];
static _Atomic uint64_t kept_count;

/* A part that was freed before the capture began may be an earlier graph's output, which its pool
 * keeps in place for this one. */
bool pins_around_now(uint64_t address, PartsAround *around) {
    return parts_around(address, around) &&
           (around->here.state != PART_FREED ||
            (around->here.capture && around->here.capture == capture_serial()));
}

bool pins_around(const Pins *pins, uint64_t address, PartsAround *around) {
    for (const Pin *pin = pins->items; pin < pins->items + pins->count; pin++) {
        if (pin->address == address) {
            *around = pin->around;
            return true;
        }
    }
    return false;
}

bool pins_find(const Pins *pins, uint64_t address, Part *part) {
    for (const Pin *pin = pins->items; pin < pins->items + pins->count; pin++) {
        *part = part_holds(&pin->around.here, address) ? pin->around.here : pin->around.below;
        if (part_holds(part, address) && part->state != PART_VACANT)
            return true;
    }
    return false;
}

uint64_t pins_key_of_twin(uint32_t launch) {
    return launch;
}

/* Launches that share a key were each proved with their own pins, so either's serve both. */
uint64_t pins_key_of_proof(const Instance *instance, ReportLaunch shape, void *const *arguments) {
    const TwinInfo *info = prover_info(instance->prover);
    uint64_t hash = XXH3_64bits_withSeed(&shape, sizeof shape, instance->serial);
    VEC_EACH (param, info->params)
        hash = XXH3_64bits_withSeed(*arguments++, param->size, hash);
    return hash | UINT64_C(1) << 63;
}

static size_t size_of(uint32_t count) {
    return sizeof(Pins) + count * sizeof(Pin);
}

static Pins *copy_of(const Pins *pins) {
    Pins *copy = pins && pins->count ? malloc(size_of(pins->count)) : NULL;
    return copy ? memcpy(copy, pins, size_of(pins->count)) : NULL;
}

/* Without new pins, the key's old ones must not stand in for them. */
static void keep(uint64_t key, Pins *pins) {
    thread_lock(&lock);
    index_remove(&filed, key, index_get(&filed, key));
    if (pins) {
        Pins **place = &kept[kept_count++ % KEPT_KEYS];
        if (*place)
            index_remove(&filed, (*place)->key, *place);
        free(*place);
        *place = pins;
        pins->key = key;
        index_put(&filed, key, pins);
    }
    thread_unlock(&lock);
}

void pins_file_now(uint64_t key, const TwinInfo *info, void *const *arguments) {
    Pins *pins = malloc(size_of(info->words.count));
    uint32_t count = 0;
    for (uint32_t i = 0; pins && i < info->words.count; i++) {
        Pin *pin = &pins->items[count];
        pin->address = arguments_word(&info->words.items[i], arguments);
        count += pins_around_now(pin->address, &pin->around);
    }
    if (pins)
        pins->count = count;
    pins_file(key, pins);
    free(pins);
}

void pins_file(uint64_t key, const Pins *pins) {
    keep(key, copy_of(pins));
}

Pins *pins_fetch(uint64_t key) {
    thread_lock(&lock);
    Pins *copy = copy_of(index_get(&filed, key));
    thread_unlock(&lock);
    return copy;
}

bool pins_are_in_use(void) {
    return kept_count != 0;
}
