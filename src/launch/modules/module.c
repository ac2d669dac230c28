#include "launch/modules/module.h"

#include "launch/faults/faults.h"
#include "launch/index.h"
#include "launch/modules/variables.h"
#include "launch/runtime.h"
#include "launch/twins/instance.h"
#include "memory/thread.h"

#include <stdlib.h>
#include <string.h>

/* Adopts the kernels whose modules we did not see. */
static Module unseen = {.lock = PTHREAD_MUTEX_INITIALIZER,
                        .source.error.message = "it was loaded in a way that warpsan does not see"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Index handles;
static Module *modules = &unseen;

static Handle *find(const void *handle) {
    thread_lock(&lock);
    Handle *record = index_get(&handles, (uintptr_t)handle);
    thread_unlock(&lock);
    return record;
}

/* Programs ask for the same handle many times. */
static Handle *add(Module *module, void *handle, CUcontext context, const char *name) {
    runtime_start();
    thread_lock(&lock);
    Handle *record = index_get(&handles, (uintptr_t)handle);
    if (!record || record->module != module || strcmp(record->name, name) != 0) {
        if (record)
            instance_forget_handles();
        index_remove(&handles, (uintptr_t)handle, record);
        record = calloc(1, sizeof *record + strlen(name) + 1);
        if (record && index_put(&handles, (uintptr_t)handle, record)) {
            *record = (Handle){module->handles, handle, module, context, NULL, 0};
            memcpy(record->name, name, strlen(name) + 1);
            module->handles = record;
        } else {
            free(record);
            record = NULL;
        }
    }
    thread_unlock(&lock);
    return record;
}

static void add_module(void *handle, CUcontext context, Source *source) {
    links_recall(source);
    driver_log("loaded %s %p: %zu bytes%s %s", context ? "module" : "library", handle,
               source->image.size, source->copy.bytes ? ", copied" : "", source->error.message);
    Module *module = malloc(sizeof *module);
    if (module)
        *module = (Module){.handle = handle,
                           .context = context,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .source = *source};
    if (!module || !add(module, handle, context, "")) {
        source_free(source);
        free(module);
        return;
    }
    thread_lock(&lock);
    module->next = modules;
    modules = module;
    thread_unlock(&lock);
}

void module_loaded(CUmodule module, const void *image, SourceOptions options) {
    Source source;
    source_from_memory(&source, image, false, options);
    add_module(module, context_current_handle(), &source);
}

void module_loaded_file(CUmodule module, const char *path) {
    Source source;
    source_from_file(&source, path, (SourceOptions){0});
    add_module(module, context_current_handle(), &source);
}

void module_library_loaded(CUlibrary library, const void *image, SourceOptions options,
                           const CUlibraryOption *library_options, void *const *library_values,
                           unsigned library_option_count) {
    bool lasts = false;
    for (unsigned i = 0; i < library_option_count; i++)
        lasts |= library_options[i] == CU_LIBRARY_BINARY_IS_PRESERVED && library_values &&
                 library_values[i];
    Source source;
    source_from_memory(&source, image, lasts, options);
    add_module(library, NULL, &source);
}

void module_library_loaded_file(CUlibrary library, const char *path, SourceOptions options) {
    Source source;
    source_from_file(&source, path, options);
    add_module(library, NULL, &source);
}

Module *module_of(const void *handle) {
    const Handle *record = handle ? find(handle) : NULL;
    return record && record->module != &unseen ? record->module : NULL;
}

static Module *owner_of(const void *handle) {
    return module_of(handle) ?: &unseen;
}

/* For a module that could not be recorded it must last, as the driver may read it at any time. */
void module_keep_amendment(void *handle, Amendment *amendment) {
    Module *module = module_of(handle);
    if (!handle)
        amend_free(amendment);
    else if (module)
        module->amendment = *amendment;
}

void module_add_kernel(CUlibrary library, CUkernel kernel, const char *name) {
    add(owner_of(library), kernel, NULL, name);
}

void module_add_function(CUmodule module, CUfunction function, const char *name) {
    const Handle *owner = find(module);
    add(owner_of(module), function, owner ? owner->context : context_current_handle(), name);
}

Handle *module_find_kernel(void *function) {
    Handle *record = function ? find(function) : NULL;
    if (record || !function)
        return record;
    const char *name = NULL;
    CUmodule module = NULL;
    CUlibrary library = NULL;
    if (DRIVER_ASK(cuFuncGetModule, &module, function) == CUDA_SUCCESS &&
        DRIVER_ASK(cuFuncGetName, &name, function) == CUDA_SUCCESS && name)
        return add(owner_of(module), function, context_current_handle(), name);
    if (DRIVER_ASK(cuKernelGetName, &name, function) != CUDA_SUCCESS || !name)
        return NULL;
    DRIVER_CALL(cuKernelGetLibrary, &library, function);
    return add(owner_of(library), function, NULL, name);
}

void module_add_library_module(CUlibrary library, CUmodule module) {
    add(owner_of(library), module, context_current_handle(), "");
}

void module_add_kernel_function(CUkernel kernel, CUfunction function) {
    const Handle *record = module_find_kernel(kernel);
    if (record)
        add(record->module, function, context_current_handle(), record->name);
}

void module_set_cache_config(void *function, CUfunc_cache config) {
    const Handle *kernel = module_find_kernel(function);
    if (!kernel)
        return;
    thread_lock(&lock);
    kernel->module->has_cache_configs = true;
    for (Handle *each = kernel->module->handles; each; each = each->next)
        if (strcmp(each->name, kernel->name) == 0)
            each->cache_config = config;
    thread_unlock(&lock);
    twin_attributes_changed();
}

CUfunc_cache module_cache_config(const Handle *kernel) {
    CUfunc_cache config = CU_FUNC_CACHE_PREFER_NONE;
    thread_lock(&lock);
    const Handle *each = kernel->module->has_cache_configs ? kernel->module->handles : NULL;
    for (; each && !config; each = each->next)
        if (each->cache_config && strcmp(each->name, kernel->name) == 0)
            config = each->cache_config;
    thread_unlock(&lock);
    return config;
}

Instance *module_find_instance(void *function, CUcontext context) {
    thread_lock(&lock);
    const Handle *record = index_get(&handles, (uintptr_t)function);
    Instance *instance = record ? record->instances : NULL;
    while (instance && instance->context_handle != context)
        instance = instance->next;
    thread_unlock(&lock);
    return instance;
}

void module_add_instance(Handle *kernel, Instance *instance) {
    thread_lock(&lock);
    instance->next = kernel->instances;
    kernel->instances = instance;
    thread_unlock(&lock);
}

/* Frees what lives in a context, or everything for NULL. The lock is held. */
static void forget(Module *module, CUcontext context) {
    for (Handle **link = &module->handles, *record; (record = *link);) {
        bool whole = !context || record->context == context;
        for (Instance **at = &record->instances, *instance; (instance = *at);) {
            if (whole || instance->context_handle == context) {
                *at = instance->next;
                instance_free(instance);
            } else {
                at = &instance->next;
            }
        }
        if (whole) {
            *link = record->next;
            index_remove(&handles, (uintptr_t)record->handle, record);
            free(record);
        } else {
            link = &record->next;
        }
    }
}

static void remove_module(Module **link) {
    Module *module = *link;
    *link = module->next;
    forget(module, NULL);
    source_free(&module->source);
    amend_free(&module->amendment);
    free(module);
}

void module_unloading(void *handle) {
    Module *module = owner_of(handle);
    if (!handle || module->handle != handle)
        return;
    driver_log("unloading %p", handle);
    bool had_twins = false;
    /* At exit the driver may be half gone, and is about to unload everything anyway. */
    const Handle *record = faults_is_exiting() ? NULL : module->handles;
    for (; record; record = record->next)
        for (Instance *instance = record->instances; instance; instance = instance->next)
            had_twins |= instance_unload(instance);
    if (had_twins)
        faults_collect();
    variables_unloading(handle, !module->context);

    thread_lock(&lock);
    Module **link = &modules;
    while (*link != module)
        link = &(*link)->next;
    remove_module(link);
    thread_unlock(&lock);
}

void module_forget_context(CUcontext context) {
    thread_lock(&lock);
    for (Module **link = &modules; *link;) {
        if ((*link)->context == context) {
            remove_module(link);
        } else {
            forget(*link, context);
            link = &(*link)->next;
        }
    }
    thread_unlock(&lock);
}
