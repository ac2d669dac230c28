/* What the host must know to launch a checked twin and to read its faults.
 *
 * A twin has the kernel's name and parameters, and one more: the launch block, 8-byte aligned,
 * which is a TwinLaunch. Once after loading it, the host fills the twin's constant array
 * TWIN_STATE_SYMBOL as layout.h describes.
 *
 * Apart from TwinInfo's arrays nothing here holds a pointer, so the arrays can be stored as they
 * are. A TwinString is an offset into TwinInfo.strings; offset 0 is the empty string. */
#ifndef WARPSAN_ABI_TWIN_H
#define WARPSAN_ABI_TWIN_H

#include "abi/layout.h"
#include "base/vec.h"

#include <stdint.h>

#define TWIN_STATE_SYMBOL "__warpsan_state"

enum { TWIN_MAX_WORDS = 64, TWIN_MAX_ROOTS = 64, TWIN_MAX_WINDOWS = 64 };
enum { TWIN_CALLER_BITS = 16 }; /* of Fault.callers, for each frame number plus 1 */
#define TWIN_NONE UINT32_MAX

typedef uint32_t TwinString;

/* A kernel parameter, at its place in the packed argument buffer. */
typedef struct TwinParam {
    uint32_t offset, size;
    TwinString name; /* in the source, if there is debug information */
} TwinParam;

/* Eight bytes of an argument that may be a pointer. */
typedef struct TwinWord {
    uint32_t param, offset;
} TwinWord;

/* A pointer that the host resolves. It is *named* when exactly one candidate points into an object
 * (live or freed, its end included) and no suspect points into another object or foreign memory.
 * The masks have a bit for each TwinWord. */
typedef struct TwinRoot {
    uint64_t candidates, suspects;
    uint32_t alignment; /* that the fast twin assumes of every candidate */
    bool must_be_named; /* or the launch needs the general twin */
    bool may_be_null;   /* a sole candidate of 0 counts as named, with empty bounds at 0 */
} TwinRoot;

/* Addresses that are a root's sole candidate, plus `offset`, plus `stride` times a 32-bit index. */
typedef struct TwinIndexing {
    uint32_t stride; /* 0 if they are not */
    int32_t offset;
    uint32_t is_signed;
} TwinIndexing;

/* Where `span` bytes may start within a root's object. */
typedef struct TwinWindow {
    uint32_t root, span;
    TwinIndexing indexing;
} TwinWindow;

typedef struct TwinRange {
    uint64_t base, size;
} TwinRange;

/* No access fits a range whose base has the mark. Its size tells why: see launch/graph/gone.h. */
#define TWIN_RANGE_MARK (UINT64_C(1) << TWIN_RANGE_MARK_SHIFT)

/* For a guarded twin, a root's size has from this bit on a bit for each TwinAccess that is
 * forbidden. Such an access is held to the marked base and the second number. */
enum { TWIN_DENIED_SHIFT = 60, TWIN_DENIED_SIZE = 2 };

/* `ranges` holds one range for each root and then one for each window.
 *
 * A root's range is its object, with size 0 if that was freed. If the root is not named it is {0,
 * 0}, or has the pointer itself as its base, for a report to tell its object by. A window's range
 * is {base, size - span + 1}, or {base, 0} if the span does not fit. Passing it only spares an
 * access the slow path, so for a root that is not named it may be taken from any live object; the
 * nearest is a good guess. With an indexing, the low half of `base` is the first index that is in
 * the window and the high half the last; they are 1 and 0 if there is none. */
typedef struct TwinLaunch {
    uint32_t number;  /* comes back as Fault.launch */
    uint32_t suspect; /* a texture or surface that must not be used: see instrument/handles.h */
    TwinRange ranges[TWIN_MAX_ROOTS + TWIN_MAX_WINDOWS];
} TwinLaunch;

/* A variable of the original module. The nth has its address in the nth word of STATE_VARIABLES. */
typedef struct TwinVariable {
    TwinString name;
    bool mirrored; /* the twin has a constant of that name, to be copied from the original's
                      before each launch */
    bool is_constant;
    uint64_t size;
} TwinVariable;

/* A local or shared variable, or a field. Its size can tell the host which one a fault is about. */
typedef struct TwinArray {
    TwinString name;
    uint8_t space; /* a TwinSpace, unless it is a field */
    bool is_field, is_argument;
    uint64_t size; /* 0 stands for any */
} TwinArray;

/* A place in the source. `caller` is the frame that it was inlined into, or TWIN_NONE. */
typedef struct TwinFrame {
    TwinString file, function; /* the function is mangled, and may be empty */
    uint32_t line, column, caller;
} TwinFrame;

typedef enum TwinAccess { TWIN_READ, TWIN_WRITE, TWIN_ATOMIC, TWIN_FREE } TwinAccess;
typedef enum TwinSpace { TWIN_GLOBAL, TWIN_SHARED, TWIN_LOCAL, TWIN_CONSTANT } TwinSpace;

/* One checked access. The members of a group are adjacent, in program order. */
typedef struct TwinSite {
    uint8_t access;               /* a TwinAccess */
    uint8_t space;                /* a TwinSpace; global when unknown before the run */
    uint8_t size;                 /* in bytes */
    uint8_t alignment;            /* that it needs */
    uint8_t first_used, end_used; /* the bytes that count, when the compiler widened a load */
    bool has_length;              /* its size is known only at the access: see FAULT_LENGTH_SHIFT */
    bool is_field;                /* the root is a field of a struct */
    bool is_call;                 /* through a pointer that matches no function; it has no size */
    bool dynamic_shared;          /* the root is the block's dynamic shared memory */
    uint32_t members;             /* in the first site of a group, how many it has */
    int32_t distance;             /* from the address of the group's first member */
    uint32_t root;                /* a TwinRoot, or TWIN_NONE */
    TwinString symbol;            /* the mangled name of the root, if that is a variable */
    uint32_t frame;               /* the innermost TwinFrame, or TWIN_NONE */
    uint32_t ptx_line;
    TwinString ptx_text;
} TwinSite;

/* A use of a texture or surface object. `word` is the argument that it is, or TWIN_NONE. */
typedef struct TwinHandle {
    uint32_t word, site;
} TwinHandle;

/* Instructions of one kind that may touch memory and are not checked, or not fully. */
typedef struct TwinGap {
    TwinString what; /* such as "cp.async" */
    uint32_t count;
} TwinGap;

typedef struct TwinInfo {
    VEC(TwinParam) params; /* the kernel's own */
    VEC(TwinWord) words;
    VEC(TwinRoot) roots;
    VEC(TwinWindow) windows;
    VEC(TwinVariable) variables;
    VEC(TwinArray) arrays;
    VEC(TwinSite) sites;
    VEC(TwinFrame) frames;
    VEC(TwinHandle) handles;
    VEC(TwinString) children; /* the twin's other kernels, which it launches itself */
    VEC(TwinGap) gaps;
    VEC(char) strings;
    uint32_t launch_offset, launch_size; /* of the launch block, in the packed argument buffer */
    bool reads_table;                    /* refresh the device's size table before a launch */
    bool looks_up;                       /* it looks the bounds of loaded pointers up */
    bool uses_heap;                      /* it calls malloc or free */
    bool calls_runtime;                  /* it must be linked with the device runtime */
    bool edits_tensor_maps;
    bool has_constants; /* TwinOptions.mirror_constants makes a difference */
    bool needs_block;   /* it is only right for the shape in TwinOptions.block */
    bool recurses;      /* so the driver cannot tell how much stack it needs */
    bool unoptimised;   /* built with -G: compile it at optimisation level 0 */
} TwinInfo;

#endif
