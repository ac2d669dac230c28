/* What protects launches that run unchanged: redzones around their buffers, and a record of them
 * that a damaged redzone or a failed context is traced to. Any thread may call. The functions take
 * the context list's lock, so hold no other, and none waits for a kernel that the program's own
 * call would not. */
#ifndef WARPSAN_LAUNCH_UNCHECKED_UNCHECKED_H
#define WARPSAN_LAUNCH_UNCHECKED_UNCHECKED_H

#include "launch/context.h"
#include "launch/deep/kernel.h"
#include "report/record.h"

enum { UNCHECKED_MAX_BUFFERS = 12 };

typedef struct Instance Instance;

typedef struct UncheckedBuffer {
    uint64_t base, size, serial;
    uint32_t argument; /* from 1 */
    bool freed;        /* before the launch */
} UncheckedBuffer;

/* Plain data, which stays valid after the kernel is unloaded. */
typedef struct UncheckedLaunch {
    const struct Signature *signature; /* NULL if the kernel is not known */
    DeepKernel deep;
    StackId stack;
    ReportLaunch shape;
    uint64_t described; /* objects_epoch() when its buffers were found */
    uint64_t prepared;  /* 1 + objects_epoch() when they were last painted; or 0 */
    uint32_t buffer_count;
    bool is_left_out;
    UncheckedBuffer buffers[UNCHECKED_MAX_BUFFERS]; /* last, so that a copy can stop early */
} UncheckedLaunch;

/* Finds the buffers among a launch's or a graph node's arguments. Any of `instance`, `arguments`
 * and `extra` may be NULL. This one does not take the context list's lock. */
void unchecked_describe(UncheckedLaunch *launch, Instance *instance, void *const *arguments,
                        void *const *extra, ReportLaunch shape, StackId stack);

/* The user does not want this launch checked, so a stray write that is likeliest its own is not
 * reported. It stays a suspect, or another would get the blame. */
void unchecked_leave_out(UncheckedLaunch *launch);

/* Bracket the driver's call that starts the launches, whatever its result, unless the stream is
 * being captured. A graph passes all of its unchecked nodes at once. `context` is the stream's. */
void unchecked_starting(UncheckedLaunch *launches, size_t count, CUcontext context);
void unchecked_started(const UncheckedLaunch *launches, size_t count, CUcontext context,
                       CUstream stream, CUresult result);

/* Call before an allocation of any kind is freed. `waits` if that call waits for the device. */
void unchecked_freeing(uint64_t address, bool waits);

/* What a call of the program has told it. */
typedef enum UncheckedWait {
    UNCHECKED_CONTEXT_WAITED, /* all the work of a context has ended */
    UNCHECKED_STREAM_WAITED,  /* all that of a stream has */
    UNCHECKED_STREAM_IDLE,    /* the same, from a call that must not take long */
    UNCHECKED_EVENT_WAITED,   /* some has */
} UncheckedWait;

/* Call the second after such a call has succeeded; a NULL `context` is the stream's. Launches of
 * other threads count as ended only if this thread has called either function since. */
void unchecked_waiting(void);
void unchecked_waited(UncheckedWait wait, CUcontext context, CUstream stream);

/* The rest is called with the context list locked. */

bool unchecked_has_launched(const Context *context);

/* Checks every redzone. `idle` if all the context's kernels have ended. */
void unchecked_settle(const Context *context, bool idle);

/* Reports a context's failure, if it is a bad access that an unchecked launch may have made. */
bool unchecked_blame(const Context *context, CUresult failure);

/* The driver has destroyed the context. */
void unchecked_forget(const Context *context);

#endif
