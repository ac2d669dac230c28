/* What became of every access of every program, for the summary and the JSON report. */
#ifndef WARPSAN_CHECK_FINDINGS_TALLY_H
#define WARPSAN_CHECK_FINDINGS_TALLY_H

#include "base/text.h"
#include "check/findings/accesses.h"

#include <jansson.h>

/* Make one with tally_start. It borrows nothing from a program's arena. */
typedef struct Tally {
    json_t *accesses, *gaps, *possible, *unlaunched; /* arrays, as the JSON report has them */
    uint32_t counts[ACCESS_VERDICT_COUNT];
    uint32_t launches;
    uint32_t needing_data; /* of the possible accesses */
} Tally;

Tally tally_start(void);

/* Also counts the launches of each kernel in the run. Use only inside arena_try. */
void tally_add(Arena *arena, Tally *tally, const CheckModel *model, const CheckResults *results,
               Accesses accesses);

/* The report's `check`. A new reference, or NULL without memory. */
json_t *tally_write_json(const Tally *tally);

/* The closing summary, from after the count of errors. */
void tally_write_summary(Text *text, const Tally *tally, bool shows_possible);

#endif
