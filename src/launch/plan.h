/* Proves a launch, or else chooses the twin that stands in for it and fills its launch block.
 * Launches and the nodes of graphs share this. After a kernel's first launches, it allocates
 * nothing and waits for nothing. */
#ifndef WARPSAN_LAUNCH_PLAN_H
#define WARPSAN_LAUNCH_PLAN_H

#include "launch/twins/instance.h"
#include "memory/objects.h"

/* What the program asks for. */
typedef struct Request {
    ReportLaunch shape;
    void **arguments, **extra;
    CUstream stream;
    const ObjectView *view; /* of a node that is about to run; otherwise NULL */
    const Pins *pins;       /* of a node that was made earlier; otherwise NULL */
    bool in_graph;          /* it runs later, and perhaps often */
    bool cooperative;       /* all its blocks must be resident at once */
    bool dependent;         /* it may start before the launch before it has ended */
    bool updatable;         /* the device may change its arguments */
    bool is_skipped;        /* by the user's choice */
} Request;

/* A twin's launch, or the reason why the original runs. It is large, and needs no initialising. */
typedef struct Plan {
    Instance *instance; /* NULL if the kernel is not known */
    TwinFamily *family;
    Twin *twin;
    const char *obstacle;     /* as in a Ruling */
    ReportCounter *unchecked; /* NULL if the original is proved */
    ForeignKind foreign;
    bool has_freed_argument; /* only with a view */
    bool is_guarded;         /* see guards.h */
    PastLaunch past;
    TwinLaunch block;
} Plan;

/* Returns how many arguments the twin takes, or 0 if the original runs. */
uint32_t plan_begin(Plan *plan, Instance *instance, const Request *request);

/* Points `arguments` at the twin's, of which the last is the plan's block. False if the original
 * must run. */
bool plan_finish(Plan *plan, const Request *request, void **arguments);

/* A twin's arguments in the form of cuLaunchKernel's `extra`. A node's getter shows the form in
 * which the node was set, so a twin gets the one that the program chose. */
typedef struct Packed {
    void *extra[5];
    size_t size;
    char values[];
} Packed;

void plan_wrap(Packed *packed, void *values, size_t size);

/* NULL if memory ran out. The caller frees it. The second takes only the kernel's own. */
Packed *plan_pack(const Twin *twin, void *const *arguments);
Packed *plan_pack_request(const TwinInfo *info, const Request *request);

/* The kernel's own arguments are a prefix of the twin's. */
size_t plan_own_size(const TwinInfo *info);

/* Gives the block a number, by which a report finds the launch again. */
void plan_record(Plan *plan, StackId stack, bool in_graph);

/* For a request in a graph, once it is proved or its twin is recorded: see graph/pins.h. */
void plan_pin(const Plan *plan, const Request *request);

/* The pins that a proved node was made with, which the caller frees; or NULL. */
Pins *plan_pins_of_proof(const Instance *instance, const Request *request);

/* Lets the original run after all. Returns false. */
bool plan_excuse(Plan *plan, Excuse why);

/* Whether a cooperative launch of the twin can have this shape. */
bool plan_fits_at_once(Twin *twin, ReportLaunch shape);

/* Call before each run of twins, with their context if any reads the table and else with NULL. The
 * stream must not be capturing. */
void plan_ready(Context *context, CUstream stream);

#endif
