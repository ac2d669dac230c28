/* Turns kernels into checked twins. The source module is only read, so threads may share it. */
#ifndef WARPSAN_INSTRUMENT_INSTRUMENT_H
#define WARPSAN_INSTRUMENT_INSTRUMENT_H

#include "abi/fault.h"
#include "abi/twin.h"
#include "base/error.h"
#include "base/text.h"
#include "ptx/ir.h"

typedef enum InstrumentPass {
#define PASS(id, name, help) PASS_##id,
#include "instrument/passes.def"
#undef PASS
} InstrumentPass;

/* In a twin, each of TwinInfo.children has this after its name. It has few enough registers for a
 * block of any size. */
#define CHILD_SUFFIX "$child"
enum { CHILD_REGISTERS = 64 };

typedef struct TwinOptions {
    uint32_t disabled_passes; /* bit n stands for InstrumentPass n */
    uint32_t max_registers;   /* 0 leaves the kernel's own limit */
    uint32_t block[3];        /* the only block shape that it will run with, or 0 for any */
    bool keep_going;          /* skip a bad access and go on, where the default is to trap */
    bool general;             /* assume nothing of the roots: see TwinRoot */
    bool fields;              /* also bound each field of a struct */
    bool meets_blocks;        /* other modules use the device heap, and may pass it their blocks */
    bool reads_shadow;      /* look loaded pointers up in the shadow map too, not only when slow */
    bool reads_parts;       /* hold loaded and unnamed pointers to the parts of pools' blocks */
    bool guarded;           /* bounds carry permissions: see TWIN_DENIED_SHIFT */
    bool mirror_constants;  /* read copies of constant variables, not the originals by address */
    const uint64_t *proved; /* a bit for each of KernelSurvey.checks that needs no code; or NULL */
} TwinOptions;

/* Appends to `ptx` a module that holds the twin of one kernel. `info` lives in the arena. Its
 * params, words and variables do not depend on the options. Fails, with a reason that a user can
 * read, for a kernel that cannot have a twin. */
bool instrument_kernel(Arena *arena, const PtxModule *module, const char *kernel,
                       const TwinOptions *options, Text *ptx, TwinInfo *info, Error *error);

/* Appends to `ptx` the module with all of its kernels checked, for people and tests to read.
 * `notes` gets a line for each kernel or instruction that stays unchecked. */
bool instrument_module(Arena *arena, const PtxModule *module, const TwinOptions *options, Text *ptx,
                       Text *notes, Error *error);

/* The access behind a fault, and its address. NULL if the fault names no site of this twin. */
const TwinSite *instrument_find_site(const TwinInfo *info, const Fault *fault, uint64_t *address);

/* Walks a fault's stack outwards: the frames inlined at the site, then those of the last few calls
 * that the program's own code made. Start with `frame` as TwinSite.frame and `callers` as
 * Fault.callers. Returns NULL at the end. */
const TwinFrame *instrument_next_frame(const TwinInfo *info, uint32_t *frame, uint64_t *callers);

#endif
