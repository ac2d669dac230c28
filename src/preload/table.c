/* Pairs each hook with the driver's function. */
#include "preload/hooks.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#define HOOK(name, version, parameters, ...) EXPORTED CUresult name parameters;
#include "preload/hooks.def"
#undef HOOK

static const struct {
    const char *name;
    int version;
    void *function;
} hooks[HOOK_COUNT] = {
#define HOOK(name, version, ...) {#name, version, (void *)name},
#include "preload/hooks.def"
#undef HOOK
};

static void *_Atomic library;
static void *_Atomic reals[HOOK_COUNT];
static _Atomic bool bound;

static void *find_in_driver(const char *name) {
    return hooks_real_dlsym()(library, name);
}

/* Threads that race here store the same values. The handle is kept, so the driver stays loaded. */
static void bind_driver(void) {
    void *loaded = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (loaded) {
        library = loaded;
        driver_bind(find_in_driver);
        for (HookId id = 0; id < HOOK_COUNT; id++)
            reals[id] = find_in_driver(hooks[id].name);
        bound = true;
        driver_log("found the driver");
    }
    dlerror(); /* what we did not find is no error of the program's */
}

void *hooks_real(HookId id) {
    if (!bound)
        bind_driver();
    return reals[id];
}

void *hooks_own(HookId id) {
    return hooks[id].function;
}

HookId hooks_named(const char *name) {
    HookId id = 0;
    while (id < HOOK_COUNT && strcmp(hooks[id].name, name) != 0)
        id++;
    return id;
}

static bool is_variant_of(HookId id, const char *name) {
    size_t length = strcspn(hooks[id].name, "_");
    return strncmp(hooks[id].name, name, length) == 0 && (!name[length] || name[length] == '_');
}

/* cuGetProcAddress need not give the exported address, so ask it for this very variant. */
static void *ask_driver(HookId id, const char *name) {
    __typeof__(cuGetProcAddress) *ask =
        (__typeof__(cuGetProcAddress) *)hooks_real(HOOK_cuGetProcAddress);
    cuuint64_t flags = strstr(hooks[id].name, "_pt") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                                     : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    void *function = NULL;
    return ask && ask(name, &function, hooks[id].version, flags) == CUDA_SUCCESS ? function : NULL;
}

/* Only the address tells which variant, and so which signature, the driver chose. */
static HookId identify(const char *name, const void *function) {
    for (HookId id = 0; id < HOOK_COUNT; id++)
        if (hooks_real(id) == function && is_variant_of(id, name))
            return id;
    for (HookId id = 0; id < HOOK_COUNT; id++)
        if (reals[id] && is_variant_of(id, name) && ask_driver(id, name) == function)
            return id;
    for (HookId id = 0; id < HOOK_COUNT; id++)
        if (reals[id] == function)
            return id;
    return HOOK_COUNT;
}

void hooks_substitute(const char *name, void **function) {
    if (!name || !function || !*function)
        return;
    HookId id = identify(name, *function);
    if (id != HOOK_COUNT)
        *function = hooks[id].function;
    else if (driver_is_logging() && hooks_named(name) != HOOK_COUNT)
        driver_log("the program got a variant of %s that has no hook", name);
}
