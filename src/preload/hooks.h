/* The table of hooks, and the driver's functions behind them. Nothing here takes a lock: callers
 * may hold the dynamic loader's. */
#ifndef WARPSAN_PRELOAD_HOOKS_H
#define WARPSAN_PRELOAD_HOOKS_H

#include "abi/driver.h"

#define EXPORTED __attribute__((visibility("default")))

typedef enum HookId {
#define HOOK(name, ...) HOOK_##name,
#include "preload/hooks.def"
#undef HOOK
    HOOK_COUNT
} HookId;

/* NULL if the program has not loaded the driver, or that lacks the function. */
void *hooks_real(HookId id);
void *hooks_own(HookId id);

/* HOOK_COUNT if no hook has this exported name. */
HookId hooks_named(const char *name);

/* Replaces a function that the driver gave for this name by its hook, if it has one. */
void hooks_substitute(const char *name, void **function);

/* The C library's dlsym. */
typedef void *Dlsym(void *library, const char *name);
Dlsym *hooks_real_dlsym(void);

#endif
