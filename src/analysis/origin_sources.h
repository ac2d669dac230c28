/* Shared by the parts of the origin analysis. */
#ifndef WARPSAN_ANALYSIS_ORIGIN_SOURCES_H
#define WARPSAN_ANALYSIS_ORIGIN_SOURCES_H

#include "analysis/origin.h"

/* The key of Origins.by_place. */
typedef struct OriginPlace {
    const PtxSymbol *symbol;
    int64_t offset;
} OriginPlace;

enum { ORIGIN_WHOLE_SYMBOL = -1 }; /* the offset for a symbol's own address */

void origin_find_sources(Arena *arena, Origins *origins);
Source *origin_new_source(Arena *arena, Origins *origins, Source model);

#endif
