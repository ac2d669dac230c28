/* Libraries: code that belongs to no context, and is loaded into each on first use. */
#include "cpu/driver/code/code.h"

#include "cpu/driver/memory/regions.h"
#include "image/image.h"

#include <stdlib.h>
#include <string.h>

static void finish_library(void *object) {
    CUlibrary library = object;
    while (library->modules)
        cpu_object_destroy(library->modules);
    text_free(&library->texts);
    free(library->kernels);
}

static CUcontext usable_context(void) {
    return cpu_current_or_null() ? cpu_current_or_null() : cpu_primary_or_null();
}

static CUresult module_of(CUlibrary library, CUmodule *result) {
    CPU_REQUIRE_HANDLE(library, CPU_LIBRARY);
    CUcontext context = usable_context();
    CPU_REQUIRE(context, INVALID_CONTEXT);
    for (CUmodule module = library->modules; module; module = module->next_of_library)
        if (module->object.owner == &context->object)
            return CPU_ANSWER(result, module);
    CPU_TRY(cpu_module_load(result, context, &library->texts, (CpuLog){0}));
    (*result)->library = library;
    (*result)->next_of_library = library->modules;
    library->modules = *result;
    return CUDA_SUCCESS;
}

static CUresult make_kernels(CUlibrary library, const CpuProgram *program) {
    CUkernel *kernels = calloc(program->kernels.count + 1, sizeof(CUkernel));
    CPU_REQUIRE(kernels, OUT_OF_MEMORY);
    for (uint32_t i = 0; i < program->kernels.count; i++) {
        const char *name = program->kernels.items[i]->symbol->name;
        size_t size = strlen(name) + 1;
        if (!(kernels[i] = cpu_object_new(sizeof *kernels[i] + size, CPU_KERNEL, library, NULL))) {
            free(kernels);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
        kernels[i]->index = i;
        memcpy(kernels[i]->name, name, size);
    }
    library->kernels = kernels;
    library->kernel_count = program->kernels.count;
    return CUDA_SUCCESS;
}

/* Kernels can be asked for before there is any context. */
static CUresult list_kernels(CUlibrary library) {
    CPU_REQUIRE_HANDLE(library, CPU_LIBRARY);
    if (library->kernels)
        return CUDA_SUCCESS;
    if (usable_context()) {
        CUmodule module;
        CPU_TRY(module_of(library, &module));
        return make_kernels(library, &module->program);
    }
    CpuProgram trial;
    CUresult result = cpu_load_program(&trial, &library->texts, (CpuLog){0});
    if (result == CUDA_SUCCESS)
        result = make_kernels(library, &trial);
    cpu_program_free(&trial);
    return result;
}

CUresult cpu_kernel_function(CUkernel kernel, CUfunction *function) {
    CPU_REQUIRE_HANDLE(kernel, CPU_KERNEL);
    CUmodule module;
    CPU_TRY(module_of((CUlibrary)kernel->object.owner, &module));
    return CPU_ANSWER(function, module->functions[kernel->index]);
}

static CUresult load(CUlibrary *result, const void *image, const char *path, CpuLog log) {
    CPU_HOLD_LOCK;
    CPU_TRY(cpu_check_device(0));
    CPU_REQUIRE(result, INVALID_VALUE);
    CUlibrary library = cpu_object_new(sizeof *library, CPU_LIBRARY, NULL, finish_library);
    CPU_REQUIRE(library, OUT_OF_MEMORY);
    CUresult status = path ? cpu_image_add_file(&library->texts, path, log)
                           : cpu_image_add(&library->texts, image, IMAGE_SIZE_UNKNOWN, log);
    if (status == CUDA_SUCCESS)
        *result = library;
    else
        cpu_object_destroy(library);
    return status;
}

/* The library options only allow a driver to save a copy. */
CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options,
                           void **values, unsigned count, CUlibraryOption *library_options,
                           void **library_values, unsigned library_count) {
    (void)library_options, (void)library_values, (void)library_count;
    return load(library, image, NULL, cpu_log_open(count, options, values));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *options,
                               void **values, unsigned count, CUlibraryOption *library_options,
                               void **library_values, unsigned library_count) {
    (void)library_options, (void)library_values, (void)library_count;
    return load(library, NULL, path, cpu_log_open(count, options, values));
}

CUresult cuLibraryUnload(CUlibrary library) {
    CPU_HOLD_LOCK;
    cpu_wait_until_idle();
    CPU_REQUIRE_HANDLE(library, CPU_LIBRARY);
    cpu_object_destroy(library);
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    CPU_HOLD_LOCK;
    CPU_TRY(list_kernels(library));
    CPU_REQUIRE(name, INVALID_VALUE);
    for (CUkernel *each = library->kernels; *each; each++)
        if (!strcmp((*each)->name, name))
            return CPU_ANSWER(kernel, *each);
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library) {
    CPU_HOLD_LOCK;
    CPU_TRY(list_kernels(library));
    return CPU_ANSWER(count, library->kernel_count);
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned count, CUlibrary library) {
    CPU_HOLD_LOCK;
    CPU_TRY(list_kernels(library));
    CPU_REQUIRE(kernels, INVALID_VALUE);
    for (unsigned i = 0; i < count && i < library->kernel_count; i++)
        kernels[i] = library->kernels[i];
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *result, CUlibrary library) {
    CPU_HOLD_LOCK;
    return module_of(library, result);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library,
                            const char *name) {
    CPU_HOLD_LOCK;
    CUmodule module;
    CPU_TRY(module_of(library, &module));
    return cpu_module_variable(module, name, address, size);
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary library,
                             const char *name) {
    CPU_HOLD_LOCK;
    CUmodule module;
    CUdeviceptr found;
    CPU_TRY(module_of(library, &module));
    CPU_TRY(cpu_module_variable(module, name, &found, size));
    CPU_REQUIRE(cpu_region_at(found)->managed, NOT_FOUND);
    CPU_OFFER(address, found);
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    CPU_HOLD_LOCK;
    return cpu_kernel_function(kernel, function);
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(kernel, CPU_KERNEL);
    return CPU_ANSWER(library, (CUlibrary)kernel->object.owner);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(kernel, CPU_KERNEL);
    return CPU_ANSWER(name, kernel->name);
}
