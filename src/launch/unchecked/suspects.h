/* A context's unchecked launches, and the reports that name them. The context list's lock guards
 * all of it. Zero-initialise to get an empty record. */
#ifndef WARPSAN_LAUNCH_UNCHECKED_SUSPECTS_H
#define WARPSAN_LAUNCH_UNCHECKED_SUSPECTS_H

#include "launch/unchecked/unchecked.h"
#include "memory/objects.h"

enum { SUSPECT_SETS = 256, SUSPECT_WAYS = 4, SUSPECT_COUNT = SUSPECT_SETS * SUSPECT_WAYS };

/* Orders launches, the news of their ends, and looks at redzones. Never 0. */
typedef uint64_t Tick;

/* Launches with the same kernel, stack, stream and buffers are one, so that a loop does not push
 * the others out. */
typedef struct Suspect {
    uint64_t key;
    const void *stream;
    Tick started, ended; /* the latest launch's; the second is 0 while it may be running */
} Suspect;

typedef struct Suspects {
    Tick changed;   /* the latest start or end */
    Tick forgotten; /* the latest end among those pushed out, or the largest Tick if unknown */
    uint32_t running_count;
    Suspect *running[SUSPECT_COUNT];
    Suspect all[SUSPECT_COUNT];
    UncheckedLaunch launches[SUSPECT_COUNT]; /* apart, so that a search reads little memory */
} Suspects;

void suspects_add(Suspects *suspects, const UncheckedLaunch *launch, const void *stream, Tick now);

/* Those that had started by `known` have ended, in one stream or, if that is NULL, in all. */
void suspects_end(Suspects *suspects, const void *stream, Tick known, Tick now);

/* Whether one that may have run after `since` was given the object. */
bool suspects_were_given(const Suspects *suspects, uint64_t serial, Tick since);

/* Reports a write near an object, made after `since`. `error` has the access and a note. */
void suspects_report_write(const Suspects *suspects, ReportError error, const Object *object,
                           Tick since);

/* Reports a fault of one that is still running. `beside_twins` if checked kernels ran too. */
void suspects_report_fault(const Suspects *suspects, ReportKind kind, bool beside_twins);

#endif
