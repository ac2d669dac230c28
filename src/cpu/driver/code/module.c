/* Modules: code and variables in one context. */
#include "cpu/driver/code/code.h"

#include "cpu/driver/memory/regions.h"
#include "image/image.h"

#include <stdlib.h>
#include <string.h>

static void finish_module(void *object) {
    CUmodule module = object;
    if (module->library) {
        CUmodule *link = &module->library->modules;
        while (*link != module)
            link = &(*link)->next_of_library;
        *link = module->next_of_library;
    }
    cpu_program_free(&module->program);
    free(module->functions);
}

static CUresult make_handles(CUmodule module) {
    const CpuProgram *program = &module->program;
    module->functions = calloc(program->kernels.count + 1, sizeof(CUfunction));
    CPU_REQUIRE(module->functions, OUT_OF_MEMORY);
    for (uint32_t i = 0; i < program->kernels.count; i++) {
        CUfunction function = cpu_object_new(sizeof *function, CPU_FUNCTION, module, NULL);
        CPU_REQUIRE(module->functions[i] = function, OUT_OF_MEMORY);
        function->definition = program->kernels.items[i];
    }
    VEC_EACH (variable, program->variables) {
        uint64_t size = ptx_symbol_size((*variable)->symbol);
        CpuRegion *region =
            cpu_region_add(module, CPU_REGION_VARIABLE, (*variable)->address, size ? size : 1);
        CPU_REQUIRE(region, OUT_OF_MEMORY);
        region->managed = (*variable)->pool == CPU_POOL_HOST;
    }
    return CUDA_SUCCESS;
}

CUresult cpu_module_load(CUmodule *result, CUcontext context, const Text *texts, CpuLog log) {
    CPU_REQUIRE(result, INVALID_VALUE);
    CUmodule module = cpu_object_new(sizeof *module, CPU_MODULE, context, finish_module);
    CPU_REQUIRE(module, OUT_OF_MEMORY);
    CUresult status = cpu_load_program(&module->program, texts, log);
    if (status == CUDA_SUCCESS)
        status = make_handles(module);
    if (status == CUDA_SUCCESS)
        *result = module;
    else
        cpu_object_destroy(module);
    return status;
}

CUresult cpu_module_variable(CUmodule module, const char *name, CUdeviceptr *address,
                             size_t *size) {
    CPU_REQUIRE(name, INVALID_VALUE);
    VEC_EACH (variable, module->program.variables) {
        if (!strcmp((*variable)->symbol->name, name)) {
            CPU_OFFER(address, (*variable)->address);
            CPU_OFFER(size, ptx_symbol_size((*variable)->symbol));
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

static CUresult load(CUmodule *module, const void *image, const char *path, CpuLog log) {
    CPU_ENTER(context);
    Text texts = {0};
    CUresult result = path ? cpu_image_add_file(&texts, path, log)
                           : cpu_image_add(&texts, image, IMAGE_SIZE_UNKNOWN, log);
    if (result == CUDA_SUCCESS)
        result = cpu_module_load(module, context, &texts, log);
    text_free(&texts);
    return result;
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    return load(module, NULL, path, (CpuLog){0});
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return load(module, image, NULL, (CpuLog){0});
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
    return load(module, image, NULL, (CpuLog){0});
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
    return load(module, image, NULL, cpu_log_open(count, options, values));
}

CUresult cuModuleUnload(CUmodule module) {
    CPU_HOLD_LOCK;
    cpu_wait_until_idle();
    CPU_REQUIRE_HANDLE(module, CPU_MODULE);
    CPU_REQUIRE(!module->library, NOT_PERMITTED);
    cpu_object_destroy(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
    return CPU_ANSWER(mode, CU_MODULE_LAZY_LOADING);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(module, CPU_MODULE);
    CPU_REQUIRE(name, INVALID_VALUE);
    for (CUfunction *each = module->functions; *each; each++)
        if (!strcmp((*each)->definition->symbol->name, name))
            return CPU_ANSWER(function, *each);
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(module, CPU_MODULE);
    return CPU_ANSWER(count, module->program.kernels.count);
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule module) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(module, CPU_MODULE);
    CPU_REQUIRE(functions, INVALID_VALUE);
    for (unsigned i = 0; i < count && module->functions[i]; i++)
        functions[i] = module->functions[i];
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(module, CPU_MODULE);
    return cpu_module_variable(module, name, address, size);
}
