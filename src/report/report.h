/* How a checked process tells the user and the warpsan command what it found.
 *
 * Everything goes to files in the run's private folder at once, so nothing needs flushing and
 * nothing is lost to a crash, _exit, exec or SIGKILL. Without such a folder (the library was
 * preloaded by hand), errors and notes are printed and counts are dropped.
 *
 * These functions are thread-safe and fork-safe, keep errno, copy what they keep of their
 * arguments, and never exit or raise a signal. They take only locks of their own and call neither
 * CUDA nor dlsym. They are not for signal handlers. */
#ifndef WARPSAN_REPORT_REPORT_H
#define WARPSAN_REPORT_REPORT_H

#include "report/record.h"

#include <stdatomic.h>
#include <stddef.h>

/* Call this from the library's constructor. It reads the settings before the program can change
 * its environment, and tells the command that the library was loaded. It costs one open and one
 * mmap. Calling it again does nothing, and the functions below call it themselves. */
void report_attach(void);

/* Prints the error on standard error and stores it for the command. Returns false, cheaply and in
 * silence, if this process has already reported the same kind and access at the same place in the
 * same kernel. The first call may take long, since it reads the program's debug information. */
bool report_error(const ReportError *error);

/* From now on each error counts as new again. */
void report_forget_errors(void);

/* The errors of this process and its forks are not printed but left to that process, a test runner,
 * which reads them from the run's folder. The command prints those that it does not show. */
void report_set_owner(uint32_t process);

/* A line for the closing summary, such as "the cache folder /x is not writable". Equal notes are
 * shown once. */
void report_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Call in turn, when the process launches a kernel and when it has waited. The summary has a note
 * if it ends in between. */
void report_set_awaiting(bool is_awaiting);

/* A line that explains a wait. It is printed only on a terminal, and is not kept. */
void report_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For notes: "f (a.cu:9), called from main (a.cu:25)", and a kernel's name as people write it. What
 * does not fit is cut off. The first is slow, so call it once for each stack. */
void report_describe_stack(char *to, size_t size, ReportStack stack);
void report_describe_name(char *to, size_t size, const char *mangled);

/* The file name of the NVIDIA library, such as cuBLAS, that made this CUDA call. NULL if other code
 * did. The name lasts while the library is loaded. */
const char *report_vendor_library(ReportStack stack);
const char *report_prebuilt_library(ReportStack stack); /* one of those, or PyTorch's own */

/* The file name of NVIDIA's or a framework's library that holds this address, or NULL. */
const char *report_prebuilt_owner(const void *data);

/* What is counted for each kernel. A launch that the driver accepted counts as exactly one of the
 * first three, and may count as any of the others too. */
typedef enum ReportTally {
    REPORT_CHECKED,   /* the twin ran */
    REPORT_PROVED,    /* the original ran, after a proof that it cannot stray */
    REPORT_UNCHECKED, /* the original ran; give a reason, and a remedy if there is one */
    /* The driver refused the launch, or the kernel died of something that warpsan did not report.
     * The reason is the CUDA error's name. */
    REPORT_FAILED,
    /* A checked launch had an argument whose bounds are not checked. The reason says which or
     * what it points to: "managed memory". */
    REPORT_UNBOUNDED_ARGUMENT,
    /* The kernel has instructions that were not checked. The reason names their kind: "cp.async".
     * Only whether the count is above 0 matters, so once for each twin is enough. */
    REPORT_UNCHECKED_INSTRUCTION,
    REPORT_DEEP, /* a launch that counts as checked had no twin, but the patch of --deep */
    REPORT_TALLY_COUNT
} ReportTally;

/* Starts the reason of a launch that --deep should have checked. */
#define REPORT_DEEP_FAILURE "--deep failed"

typedef _Atomic uint64_t ReportCounter;

/* Finds or makes a counter. It takes a lock and hashes the strings, so keep the result: it is
 * never NULL and stays valid for good, in forked children too. `kernel` is mangled; NULL stands
 * for launches whose kernel is not known. `reason` and `remedy` may be NULL. The summary groups
 * kernels by them, so leave the kernel's name out. Write both as lower-case phrases with no full
 * stop: "the program has no PTX", "add -arch=sm_90 to nvcc". */
ReportCounter *report_counter(ReportTally tally, const char *kernel, const char *reason,
                              const char *remedy);

static inline void report_count(ReportCounter *counter) {
    atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

#endif
