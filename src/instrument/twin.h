/* A twin while it is being built, and the steps that build it. All of it lives in one arena, and a
 * step that meets something it cannot handle does not return: see twin_refuse. */
#ifndef WARPSAN_INSTRUMENT_TWIN_H
#define WARPSAN_INSTRUMENT_TWIN_H

#include "analysis/debug.h"
#include "instrument/account.h"
#include "instrument/survey.h"
#include "ptx/build.h"

typedef struct Twin Twin;
typedef struct Frame Frame;

/* An object's generic address and size, in 64 bits. Both are 0 when no object is named. A size of 0
 * with another base leaves it to the slow path to find the object of that pointer. */
typedef struct Bounds {
    PtxOperand base, size;
} Bounds;

/* What the device helpers are told of an access, in generic addresses. */
typedef struct Evidence {
    PtxOperand address;
    Bounds bounds;
    PtxOperand site;
    PtxOperand length; /* of an access that has one in a register */
} Evidence;

typedef struct CallSite {
    Routine *caller;
    PtxStatement *call;
    PtxSymbol *context; /* the argument that we add */
} CallSite;

/* Where a call goes if its pointer matches no function. */
typedef struct Miss {
    const PtxStatement *call;
    PtxStatement *end;
} Miss;

/* What only some twins need of the device helpers. */
typedef enum TwinFeature {
    TWIN_TAGS = 1,
    TWIN_FIELDS = 2,
    TWIN_CLUSTERS = 4,
    TWIN_PARAMETERS = 8, /* it takes the address of a kernel's parameter */
    TWIN_HEAP = 16,
    TWIN_SHADOW = 64,   /* a lookup guesses bounds from the shadow map */
    TWIN_GUESSES = 128, /* not all bounds that have a size are the host's, and so final */
    TWIN_FINDS_PARTS = 256,
} TwinFeature;

/* The kernel or a function that it calls. */
struct Routine {
    Twin *twin;
    PtxFunction *function;
    const PtxFunction *original;
    Frame *frame;
    VEC(Check *) checks;
    Origins *origins; /* of the code as it was before any was added */
    Bounds *shadows;  /* by source id: registers, made when first needed */

    PtxOperand stop; /* the label of the code that reports `evidence` and ends the kernel */
    Evidence evidence;
    bool matches_by_votes; /* see emit/slow_paths.c */

    PtxSymbol *context; /* the parameter that we add */
    VEC(CallSite) callers;
    VEC(Miss) misses;
    uint32_t open_calls;  /* that it makes, and that are not yet known to end */
    VEC(int64_t) outputs; /* offsets of the pointers in its result whose bounds it returns */
};

typedef struct Demand {
    Routine *routine;
    const Source *source;
} Demand;

struct Twin {
    Arena *arena;
    const PtxModule *source;
    PtxModule *module; /* being built */
    TwinOptions options;
    const char *suffix;   /* for our copies of functions, if they join the source's; else NULL */
    Debug *debug;         /* NULL without -G */
    uint32_t features;    /* of TwinFeature */
    KernelSurvey *survey; /* if set, building stops once this is filled in */
    Account *account;     /* if set, it is filled in on the way */
    TwinInfo *info;
    Text *scratch;
    Error *error;
    jmp_buf on_refusal;

    VEC(Routine *) routines; /* the kernel first */
    Map symbols;             /* the source's to ours */
    Map addresses;        /* a function or kernel whose address is taken, to what stands for that */
    Map routine_of;       /* our function to its Routine */
    PtxSymbols variables; /* of the module, that the code names */
    PtxSymbols shared;    /* all shared arrays that it names */
    bool uses_reserved_shared;
    VEC(Demand) demands;
    Map strings, frames, gaps, own_files;

    const PtxModule *helpers;
    PtxSymbol *state;
    bool has_slow_path, constants_by_address;
};

/* twin.c */
bool twin_build(Twin *twin, const PtxFunction *kernel);
_Noreturn void twin_refuse(Twin *twin, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const char *twin_proof_obstacle(const Twin *twin); /* why no proof could be used, or NULL */

static inline bool twin_pass_enabled(const Twin *twin, InstrumentPass pass) {
    /* The other passes let one access's check stand for another's, which may be of another kind. */
    return !(twin->options.disabled_passes >> pass & 1) &&
           (!twin->options.guarded || pass == PASS_RANGE);
}

static inline PtxBuilder routine_builder(const Routine *routine, PtxStatement *before) {
    return (PtxBuilder){routine->twin->module, routine->function, before};
}

/* clone.c */
void clone_kernel(Twin *twin, const PtxFunction *kernel);
PtxSymbol *clone_symbol(Twin *twin, const PtxSymbol *symbol);
PtxFunction *clone_function(Twin *twin, const PtxFunction *original);
const PtxSymbol *clone_reach(Twin *twin, const PtxFunction *original);  /* its body comes later */
Routine *clone_callee(const Twin *twin, const PtxStatement *statement); /* or NULL */

/* roots.c. Returns what stays unchecked if the access cannot be given a root, or NULL. */
const char *roots_settle(const Twin *twin, Check *check);

/* launch_block.c */
void launch_block_begin(Routine *kernel);
void launch_block_finish(Twin *twin);
uint32_t launch_block_root(Twin *twin, const Root *root);
Bounds launch_block_bounds(const Twin *twin, const PtxBuilder *builder, uint32_t root);
bool launch_block_window(Twin *twin, const PtxBuilder *builder, TwinWindow window, Bounds *range);

/* bounds.c */
void bounds_attach(Routine *routine);
void bounds_meet_demands(Twin *twin);
Bounds bounds_of_variable(const PtxBuilder *builder, const PtxSymbol *variable);
Bounds bounds_of_operand(Routine *routine, const PtxBuilder *builder, const PtxStatement *statement,
                         const PtxOperand *operand);
Bounds bounds_unnamed(void);
Bounds bounds_new(const PtxBuilder *builder);
void bounds_assign(const PtxBuilder *builder, Bounds to, Bounds from);
Bounds bounds_choose(const PtxBuilder *builder, Bounds if_true, Bounds if_false,
                     PtxOperand condition);
Bounds bounds_load(const PtxBuilder *builder, const PtxSymbol *param, uint64_t offset);

/* derived.c */
/* A copy of `pointer` that is held to the `size` bytes there. Use it before SSA is built. */
PtxOperand narrow_pointer(Routine *routine, const PtxBuilder *builder, PtxOperand pointer,
                          uint64_t size, const char *name);
void derived_bounds(Routine *routine, const Source *source, Bounds shadow);
void derived_finish(Routine *routine);

/* calls.c */
typedef struct CallContext {
    PtxOperand launch, callers; /* 32 and 64 bits */
} CallContext;
void calls_extend(Twin *twin);
void calls_add_argument(Twin *twin, PtxStatement *call, PtxOperand argument);
bool calls_recurse(const Twin *twin);
CallContext calls_context(const Routine *routine, const PtxBuilder *builder);
PtxOperand calls_outer_record(const Routine *routine, const PtxBuilder *builder);
/* Fills the context of a child kernel, at a generic address in its parameter buffer. */
void calls_store_context(const Routine *caller, const PtxBuilder *builder,
                         const PtxLocation *location, PtxOperand address);
void calls_pass_bounds(Routine *callee, const Source *parameter, Bounds shadow);
bool calls_return_bounds(Routine *caller, const Source *result, Bounds shadow);

/* sites.c */
TwinString sites_string(Twin *twin, const char *text);
uint32_t sites_frame(const Routine *routine, const PtxLocation *location);
uint32_t sites_add(const Routine *routine, const Check *check, int32_t distance);
uint32_t sites_add_instruction(const Routine *routine, const PtxStatement *instruction,
                               TwinAccess access);
void sites_note_gap(Twin *twin, const char *what);

/* helpers.c */
#define HELPER_SETTLE "__warpsan_settle"
void helpers_read(Twin *twin);
PtxOperand helpers_function(Twin *twin, const char *name);
/* Copies in a helper that has no variables, and returns its results. Within the program's own code
 * it must have no branch either. */
const PtxOperand *helpers_inline(Twin *twin, const PtxBuilder *builder, const char *name,
                                 const PtxOperand *arguments);
/* The FAULT_PARAMETERS of device/helpers.ptx, and one more number. */
PtxOperand helpers_arguments(const Routine *routine, const PtxBuilder *end, Evidence evidence,
                             int64_t last);
Bounds helpers_lookup(const Routine *routine, const PtxBuilder *builder, PtxOperand pointer);

/* features.c */
void features_choose(Twin *twin);
/* Follows a helper's WITH and END_WITH. Returns whether the statement is to be copied. */
bool features_want(const Twin *twin, const PtxStatement *statement, bool *is_skipping);

/* slow_path_needs.c */
void slow_path_find_shared(Twin *twin, const PtxBuilder *builder, PtxCall call);
void slow_path_finish(Twin *twin);

/* variables.c */
void variables_bind(Twin *twin);

/* fusion.c */
bool fusion_may_contract(const PtxStatement *instruction);
void fusion_protect(Routine *routine);

/* passes/ */
void pass_range(Routine *routine);
void pass_recurring(Routine *routine);
void pass_loop(Routine *routine);

/* emit/regions.c */
void regions_emit(Routine *routine);

#endif
