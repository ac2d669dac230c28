/* Finds the driver's functions and errors by name. The lists are made from cuda.h. */
#define CUDA_ENABLE_DEPRECATED
#include "cpu/driver/driver.h"

#include "base/vec.h"
#include "cpu/common/meanings.h"
#include "cpu/common/stop.h"

#include <dlfcn.h>
#include <string.h>

typedef struct EntryPoint {
    const char *name;
    void *function;
} EntryPoint;

static const EntryPoint entry_points[] = {
#define FUNCTION(name) {#name, (void *)(name)},
#include "cpu/driver_functions.def"
#undef FUNCTION
};

#undef cuGetProcAddress

/* Exported by a driver, but declared by no header that programs see. */
#pragma GCC visibility push(default)
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags);
CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode);
#pragma GCC visibility pop

/* Functions whose arguments changed after CUDA 12.0, and when. A caller from before then gets the
 * first version if cuda.h still has that, and otherwise none. */
static const struct {
    const char *name;
    int version;
} changes[] = {
    {"cuCtxCreate", 12050},
    {"cuCtxGetDevice", 13000},
    {"cuCtxSynchronize", 13000},
    {"cuGraphAddDependencies", 12030},
    {"cuGraphGetEdges", 12030},
    {"cuMemAdvise", 12020},
    {"cuMemPrefetchAsync", 12020},
    {"cuStreamGetCaptureInfo", 12030},
    {"cuStreamGetCtx", 12050},
    {"cuGraphAddNode", 12030},
    {"cuGraphRemoveDependencies", 12030},
    {"cuGraphNodeGetDependencies", 12030},
    {"cuGraphNodeGetDependentNodes", 12030},
    {"cuStreamUpdateCaptureDependencies", 12030},
};

/* The one function for which it matters which default stream is meant. */
CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode) {
    return cuStreamBeginCapture(stream ? stream : CU_STREAM_PER_THREAD, mode);
}

static void *find_function(const char *name, int version) {
    bool newest = true;
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        newest &= version >= changes[i].version || strcmp(changes[i].name, name) != 0;
    if (!strcmp(name, "cuGraphInstantiate"))
        return version >= 12000 ? (void *)cuGraphInstantiate : NULL;
    if (!strcmp(name, "cuGetProcAddress") && version < 12000)
        return (void *)cuGetProcAddress;
    size_t length = strlen(name);
    void *found = NULL;
    /* The list is sorted, so the newest version of a name comes last. */
    for (const EntryPoint *entry = entry_points; entry < entry_points + COUNT_OF(entry_points);
         entry++)
        if (!strncmp(entry->name, name, length) &&
            (!entry->name[length] || (newest && !strncmp(entry->name + length, "_v", 2))))
            found = entry->function;
    return found;
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
    CPU_REQUIRE(name && function, INVALID_VALUE);
    *function = find_function(name, version);
    if (*function == (void *)cuStreamBeginCapture &&
        flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        *function = (void *)cuStreamBeginCapture_v2_ptsz;
    CPU_OFFER(status,
              *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

/* The form from before CUDA 12. */
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
    CPU_TRY(cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static bool is_in_compiler(const void *code) {
    Dl_info place;
    return dladdr(code, &place) && place.dli_fname &&
           (strstr(place.dli_fname, "libnvrtc") || strstr(place.dli_fname, "libnvJitLink"));
}

/* NVIDIA's runtime and libraries start by asking for tables that no header describes. Its
 * compilers ask too, but work without them, as they do on a machine with no driver. */
CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    (void)table, (void)id;
    CPU_REQUIRE(!is_in_compiler(__builtin_return_address(0)), NOT_SUPPORTED);
    cpu_stop("the CPU device cannot run NVIDIA's own CUDA runtime, which is linked into this "
             "program or into a library of it, such as cuBLAS\n"
             "  link with nvcc -cudart shared (CMake: -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared)");
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    static const struct {
        CUresult error;
        const char *name;
    } names[] = {
#define ERROR(id) {id, #id},
#include "cpu/driver_errors.def"
#undef ERROR
    };
    CPU_TRY(CPU_ANSWER(name, NULL));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].error == error)
            return CPU_ANSWER(name, names[i].name);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    const char *meaning = cpu_error_meaning((int)error);
    return meaning ? CPU_ANSWER(text, meaning) : cuGetErrorName(error, text);
}
