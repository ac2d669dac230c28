/* What the solver concluded about each access. solve/ makes it, in the model's arena and context.
 */
#ifndef WARPSAN_CHECK_RESULTS_H
#define WARPSAN_CHECK_RESULTS_H

#include "check/model.h"

typedef enum CheckVerdict { CHECK_PROVED, CHECK_UNKNOWN, CHECK_REFUTED } CheckVerdict;

/* What a counterexample rests on. One with none of these is exact. */
typedef enum CheckDoubt {
    CHECK_NEEDS_DATA = 1 << 0, /* values in memory, in the address or in a guard */
    CHECK_NEEDS_WRAP = 1 << 1, /* a wrap, a negative size or an impossible allocation */
    CHECK_DEVICE_GUESS =
        1 << 2,                /* a loop's summary or an opaque instruction: a run can settle it */
    CHECK_HOST_GUESS = 1 << 3, /* a value that the host lost track of: a run cannot */
} CheckDoubt;

typedef struct CheckInput {
    const CheckSymbol *symbol; /* it has a name */
    int64_t value;             /* of its `shown`; to be read as unsigned if the symbol is */
} CheckInput;

/* The object that an access belongs to, or its part of that. */
typedef struct CheckObject {
    const CheckTarget *target; /* NULL for a variable of the device code */
    const char *name;          /* of the variable, perhaps mangled; or NULL */
    uint32_t argument;         /* that held the pointer, from 1; or 0 */
    const char *argument_name;
    bool is_dynamic_shared;
    uint64_t size;
    /* Set if the access leaves its part and stays in the object, which a run cannot see unless it
     * makes the part an object of its own. The names may be NULL. */
    bool is_part;
    uint64_t part_start, part_end;
    const char *part_name, *next_part_name;
} CheckObject;

typedef struct CheckWitness {
    ReportKind kind; /* out-of-bounds, use-after-free, or a hazard's; wild-pointer for a null one */
    uint32_t doubts; /* of CheckDoubt */
    Z3_model model;  /* a value for each of the host's symbols, so that any term can be evaluated */
    VEC(CheckInput) inputs; /* those that matter, as small as they can be */
    ReportLaunch launch;
    uint32_t cluster[3]; /* the shape of the launch's clusters */
    uint32_t thread[3], block[3];
    CheckObject object;
    int64_t offset;        /* of the access, from the object's start */
    uint64_t size;         /* of the access */
    const CheckFree *free; /* that came before; or NULL */
    const char *advice;    /* a sentence on what would prevent it; or NULL */
    const char *too_small; /* the size that the advice gives a least value, or NULL */
    int64_t least;
    const char *cause; /* equal for the findings that one change would mend */
} CheckWitness;

/* Of several verdicts on an access, the highest is kept. One that needs data leaves the check
 * complete, so it must not hide an unknown one. */
static inline int check_severity(CheckVerdict verdict, const CheckWitness *witness) {
    enum { PROVED = 0, NEEDS_DATA = 4, UNKNOWN = 8, HOST_GUESS = 12, REFUTED = 16 };
    if (!witness)
        return verdict == CHECK_PROVED ? PROVED : UNKNOWN;
    uint32_t doubts = witness->doubts;
    int rank = doubts & CHECK_NEEDS_DATA   ? NEEDS_DATA
               : doubts & CHECK_HOST_GUESS ? HOST_GUESS
                                           : REFUTED;
    return rank - (doubts & CHECK_DEVICE_GUESS ? 2 : 0) - (doubts & CHECK_NEEDS_WRAP ? 1 : 0);
}

/* One access in one launch, or one hazard. An access that several calls lead to has one for each.
 */
typedef struct CheckResult {
    const CheckLaunch *launch; /* one of these two is NULL */
    const CheckHazard *hazard;
    const char *kernel;      /* as the PTX names it */
    VEC(ReportFrame) frames; /* the access, then each of its callers; with the toolkit's own */
    uint32_t ptx_line;
    ReportSpace space;
    ReportAccess access;
    bool uses_data; /* its address depends on loaded data, or else only such a guard protects it */
    CheckVerdict verdict;
    const char *reason;          /* why it is unknown, or what a guess was about; or NULL */
    const CheckWitness *witness; /* if it is refuted */
} CheckResult;

typedef struct CheckResults {
    VEC(CheckResult) results;
    CheckGaps gaps; /* device code that could not be followed */
} CheckResults;

#endif
