/* What the host code does with the device, as terms over the program's inputs. host/ makes it.
 * All of it lives in one arena and one Z3 context (from Z3_mk_context, so nothing is counted).
 * Numbers are bit-vector terms and conditions are Bool terms, with no quantifiers or arrays. */
#ifndef WARPSAN_CHECK_MODEL_H
#define WARPSAN_CHECK_MODEL_H

#include "base/vec.h"
#include "report/record.h"

#include <string.h>
#include <z3.h>

typedef VEC(Z3_ast) CheckTerms;

typedef struct CheckPlace {
    const char *function, *file; /* as the source spells them; NULL when unknown */
    uint32_t line, column;
} CheckPlace;

/* Innermost first. */
typedef VEC(CheckPlace) CheckStack;

typedef enum CheckSymbolKind {
    CHECK_INPUT,       /* from arguments, files or unseen calls: a witness may choose it */
    CHECK_ITERATION,   /* rounds that a host loop has made: a witness may choose it */
    CHECK_DATA,        /* the contents of an array, or a result copied back from the device */
    CHECK_APPROXIMATE, /* the program fixes it, but we lost track: a finding must hold for any */
} CheckSymbolKind;

/* Every free constant in the model's terms is one of these. */
typedef struct CheckSymbol {
    CheckSymbolKind kind;
    Z3_ast term;
    /* What a witness prints, and makes small: `name = shown`. After `n = argc > 1 ? atoi(argv[1])
     * : 64` the term is atoi's result, and `shown` is n. Both are NULL for what is not worth
     * printing, such as argc, or whether an option was given. */
    const char *name;
    Z3_ast shown;
    bool is_signed;
    const char *origin; /* an input's source ("argv[1]", "fscanf"), or why a value is not known */
    int argument;       /* the index in argv that it was parsed from, or 0 */
    CheckPlace place;
} CheckSymbol;

/* When something happens: each list is a conjunction. */
typedef struct CheckConditions {
    CheckTerms path;    /* branches, asserts, loop bounds and --assume */
    CheckTerms no_wrap; /* no host arithmetic wrapped and each allocation was possible */
} CheckConditions;

typedef enum CheckMemory {
    CHECK_DEVICE,
    CHECK_MANAGED,
    CHECK_PINNED,
    CHECK_VARIABLE, /* a __device__ or __constant__ variable, by cudaGetSymbolAddress */
    CHECK_PAGEABLE, /* the host's own heap, stack or globals */
} CheckMemory;

typedef struct CheckAllocation {
    CheckMemory memory;
    const char *name; /* the variable that first held it, or NULL */
    Z3_ast size;      /* 64 bits, in bytes */
    CheckStack allocated;
} CheckAllocation;

typedef struct CheckFree {
    Z3_ast when;
    CheckStack stack;
} CheckFree;

/* Where the host started a part of an allocation. */
typedef struct CheckCut {
    const char *name; /* or NULL */
    Z3_ast offset;
} CheckCut;

/* One thing that a pointer may point to. A pointer's targets exclude each other and cover all. */
typedef struct CheckTarget {
    Z3_ast when;
    const CheckAllocation *allocation; /* NULL for a null pointer, and for an unknown one */
    const char *unknown;               /* why the allocation is not known, or NULL */
    Z3_ast offset;                     /* 64 bits, from the allocation's start */
    VEC(CheckFree) frees;              /* it is live unless one of these holds */
    /* The pointer's part, as offsets in the allocation. NULL if the host did not cut it. */
    Z3_ast part_start, part_end;
    const char *part_name; /* or NULL */
    VEC(CheckCut) cuts;    /* the other parts, to name the one that an access lands in */
} CheckTarget;

/* Some bytes of an argument or a variable: a number (floats as their bits), or a pointer. */
typedef struct CheckField {
    uint32_t offset, size;
    Z3_ast value;             /* 8 * size bits; NULL for a pointer. A plain null is the number 0. */
    VEC(CheckTarget) targets; /* empty for a number */
} CheckField;

/* In order of offset. Bytes that no field covers are unknown. Fields need not line up with the
 * kernel's loads, and may run past the parameter's end. */
typedef VEC(CheckField) CheckFields;

/* What the host last copied to a __constant__ or __device__ variable. Kernels may since have
 * written to the latter. */
typedef struct CheckVariable {
    const char *name; /* mangled */
    CheckFields fields;
} CheckVariable;

/* The largest launch that CUDA accepts. */
enum {
    CHECK_MAX_THREADS = 1024,
    CHECK_MAX_BLOCK_DEPTH = 64,
    CHECK_MAX_GRID_SIDE = 65535,
    CHECK_MAX_SHARED = 227 << 10,
};

typedef struct CheckLaunch {
    const char *kernel; /* mangled, as clang does it */
    uint32_t unit;      /* the index of the file that defines the kernel */
    CheckStack stack;
    CheckConditions conditions; /* they do not say that the shape is one that CUDA accepts */
    Z3_ast grid[3], block[3];   /* 32 bits */
    Z3_ast cluster[3];          /* 32 bits; NULL if the launch has no attributes */
    Z3_ast shared_size;         /* 64 bits */
    VEC(CheckFields) arguments;
    VEC(CheckVariable) variables;
} CheckLaunch;

/* A call on the host that is an error if `conditions` and `fault` can hold together. */
typedef struct CheckHazard {
    /* A double or invalid free, or a copy or memset that is out of bounds or after a free. */
    ReportKind kind;
    const char *call; /* "cudaMemcpy" */
    CheckStack stack;
    CheckConditions conditions;
    Z3_ast fault;
    CheckTarget target;
    Z3_ast size; /* 64 bits; NULL for a free */
    bool is_write;
} CheckHazard;

/* Code that could not be modelled. A program with a gap is not clean. */
typedef struct CheckGap {
    CheckPlace place;
    const char *reason;
} CheckGap;

typedef VEC(CheckGap) CheckGaps;

/* Each reason is kept once for a line, as a copy. */
static inline void check_add_gap(Arena *arena, CheckGaps *gaps, CheckPlace place,
                                 const char *reason) {
    VEC_EACH (gap, *gaps)
        if (gap->place.line == place.line && !strcmp(gap->place.file ?: "", place.file ?: "") &&
            !strcmp(gap->reason, reason))
            return;
    VEC_PUSH(arena, *gaps, (CheckGap){place, arena_format(arena, "%s", reason)});
}

typedef struct CheckModel {
    Z3_context z3;
    VEC(CheckSymbol *) symbols; /* those that the launches and hazards mention, oldest first */
    VEC(CheckLaunch) launches;
    VEC(CheckHazard) hazards;
    CheckGaps gaps;
} CheckModel;

#endif
