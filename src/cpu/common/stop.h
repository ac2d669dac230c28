/* For both libraries: the end of a run that needs something the device does not have. */
#ifndef WARPSAN_CPU_COMMON_STOP_H
#define WARPSAN_CPU_COMMON_STOP_H

/* Many programs ignore CUDA errors, and would go on to look clean. So this ends the process, with
 * the status that stands for warpsan's own trouble. */
_Noreturn void cpu_stop(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void cpu_stop_lacking(const char *what);

/* Stands in for a function of the toolkit's headers, unless a real definition is linked. */
#define CPU_LACKING(name)                                                                          \
    __attribute__((weak, visibility("default"))) void name(void);                                  \
    void name(void) {                                                                              \
        cpu_stop_lacking(#name);                                                                   \
    }

#endif
