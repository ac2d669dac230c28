/* A file of its own, since the headers of instrument/ have another type named Term. */
#include "check/device/locations.h"

#include "instrument/places.h"

const PtxLocation **locations_find(Arena *arena, Debug *debug, const Flow *flow) {
    Places places = {arena, .calls = debug_inlined(debug, flow->function)};
    const PtxLocation **locations = ARENA_ARRAY(arena, const PtxLocation *, flow->id_limit);
    PTX_EACH_STATEMENT (statement, flow->function)
        locations[statement->id] = places_next(&places, statement);
    return locations;
}
