/* The settings of a run. The command hands them to the library through the environment, so child
 * processes inherit them. */
#ifndef WARPSAN_REPORT_SETTINGS_H
#define WARPSAN_REPORT_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

/* Each is in the order of its option's choices. */
enum { REPORT_FORM_AUTO, REPORT_FORM_WARPSAN, REPORT_FORM_MEMCHECK };
enum { REPORT_COLOUR_NEVER, REPORT_COLOUR_AUTO, REPORT_COLOUR_ALWAYS };
enum { REPORT_BACKTRACE_ALL, REPORT_BACKTRACE_HOST, REPORT_BACKTRACE_DEVICE, REPORT_BACKTRACE_NO };
enum { REPORT_DEMANGLE_FULL, REPORT_DEMANGLE_SIMPLE, REPORT_DEMANGLE_NO };

/* How errors are printed. All 0 is warpsan's own form, plain and with no limit. */
typedef struct ReportStyle {
    int form, colour, print_limit;
    /* For memcheck's form. */
    const char *prefix;
    int backtrace, demangle;
    int host_frames, device_frames; /* 0 is no limit */
    int counts_from;                /* threads and blocks */
    bool strips_paths;
} ReportStyle;

typedef struct ReportSettings {
    bool keep_going;          /* skip each bad access, where the default is to fail the launch */
    bool no_proof;            /* run the checked kernel for every launch */
    bool explain;             /* say what became of each kernel's accesses */
    bool fields;              /* also bound each field of a struct */
    bool native_allocator;    /* leave cudaMalloc to the driver */
    bool cpu_device;          /* libcuda.so.1 is the software device */
    int leak_check;           /* 1 to report the allocations that outlive their context, or 0 */
    uint32_t disabled_passes; /* bit n stands for the nth row of instrument/passes.def */
    uint32_t owner; /* as for report_set_owner, or 0; a test runner sets it for its children */
    ReportStyle style;
    const char *log_file; /* absolute; errors go there, not to standard error */
    bool defers_printing; /* the command prints the errors */
    /* What is checked. The lists are as in report/selection.h, and NULL leaves nothing out. */
    const char *kernels, *excluded_kernels, *processes;
    int launch_skip, launch_count;
    int only_child_of; /* a process ID, or 0 */
    /* Absolute, and may not exist yet. From $WARPSAN_CACHE_DIR, else $XDG_CACHE_HOME/warpsan, else
     * ~/.cache/warpsan. NULL when there is no home either: then nothing is cached. */
    const char *cache_folder;
    const char *deep_library; /* the path of the Sanitizer API; NULL without --deep */
    const char *deep_kernels; /* as in report/pattern.h, or NULL for all */
    const char *run_folder;   /* the command's private folder; NULL when there is no command */
} ReportSettings;

/* This process's settings, read from the environment at the first call and never changed or freed.
 * Thread-safe, and never NULL. */
const ReportSettings *report_settings(void);

/* For the command: puts the settings into this process's environment. False if memory ran out. */
bool report_settings_export(const ReportSettings *settings);

#endif
