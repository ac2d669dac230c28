/* Loaded code. A library has a module in each context that uses it, and its kernels stand for that
 * module's functions. */
#ifndef WARPSAN_CPU_DRIVER_CODE_CODE_H
#define WARPSAN_CPU_DRIVER_CODE_CODE_H

#include "base/text.h"
#include "cpu/decode/program.h"
#include "cpu/driver/driver.h"

struct CUmod_st {
    CpuObject object; /* owned by its context; owns its functions and its variables' regions */
    CpuProgram program;
    CUfunction *functions; /* one for each of the program's kernels */
    CUlibrary library;     /* or NULL */
    CUmodule next_of_library;
};

struct CUfunc_st {
    CpuObject object;
    const CpuDefinition *definition;
    const CpuKernel *kernel;    /* set by cpu_function_prepare, as is all that follows */
    uint32_t required_block[3]; /* .reqntid, or zeros */
    bool counts_clusters;       /* .blocksareclusters */
    int attributes[CU_FUNC_ATTRIBUTE_MAX];
};

struct CUlib_st {
    CpuObject object; /* owns its kernels */
    Text texts;
    CUmodule modules;
    CUkernel *kernels; /* NULL until one is asked for */
    uint32_t kernel_count;
};

struct CUkern_st {
    CpuObject object;
    uint32_t index;
    char name[];
};

/* Where the caller's JIT options want messages. */
typedef struct CpuLog {
    char *errors;
    size_t size;
} CpuLog;

/* images.c */
CpuLog cpu_log_open(unsigned count, const CUjit_option *options, void **values);
/* Appends the image's PTX in the form that cpu_program_load takes. */
CUresult cpu_image_add(Text *texts, const void *image, size_t size, CpuLog log);
CUresult cpu_image_add_file(Text *texts, const char *path, CpuLog log);
CUresult cpu_load_program(CpuProgram *program, const Text *texts, CpuLog log);

/* module.c */
CUresult cpu_module_load(CUmodule *module, CUcontext context, const Text *texts, CpuLog log);
CUresult cpu_module_variable(CUmodule module, const char *name, CUdeviceptr *address, size_t *size);

/* library.c. In the current context, or else the primary one. */
CUresult cpu_kernel_function(CUkernel kernel, CUfunction *function);

/* function.c. Decodes a function if that is still to do. A kernel's handle may stand for one. */
CUresult cpu_function_prepare(CUfunction *function);
int cpu_function_occupancy(CUfunction function, uint32_t threads, size_t dynamic_shared_bytes);

#endif
