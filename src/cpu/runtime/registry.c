/* What nvcc's start-up code registers: fatbins, and the host stand-ins for their kernels and
 * variables. A fatbin is loaded when something in it is first used. */
#include "cpu/runtime/runtime.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct Entry Entry;

typedef struct Binary {
    const void *image;
    CUlibrary library;
    Entry *entries;
} Binary;

typedef enum EntryKind { FUNCTION, VARIABLE, MANAGED } EntryKind;

struct Entry {
    const void *host; /* for a managed variable, the pointer through which the host uses it */
    EntryKind kind;
    const char *name;
    Binary *binary;
    CUkernel kernel;
    Entry *next;
};

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are those that nvcc's output calls */
CPU_EXPORT void **__cudaRegisterFatBinary(void *image);
CPU_EXPORT void __cudaRegisterFatBinaryEnd(void **binary);
CPU_EXPORT void __cudaUnregisterFatBinary(void **binary);
CPU_EXPORT void __cudaRegisterFunction(void **binary, const char *host, char *device,
                                       const char *name);
CPU_EXPORT void __cudaRegisterVar(void **binary, char *host, char *device, const char *name);
CPU_EXPORT void __cudaRegisterManagedVar(void **binary, void **host, char *device,
                                         const char *name);
CPU_EXPORT char __cudaInitModule(void **binary);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *entries; /* by host address */

static int compare_entries(const void *first, const void *second) {
    uintptr_t a = (uintptr_t)((const Entry *)first)->host,
              b = (uintptr_t)((const Entry *)second)->host;
    return (a > b) - (a < b);
}

static Entry *find_entry(const void *host) {
    Entry **found = tfind(&(Entry){.host = host}, &entries, compare_entries);
    return found ? *found : NULL;
}

/* What could not be registered fails when it is used. Of several fatbins that have one template's
 * kernel, the first serves. */
static void add_entry(void **handle, EntryKind kind, const void *host, const char *name) {
    Binary *binary = (Binary *)handle;
    Entry *entry = binary ? malloc(sizeof *entry) : NULL;
    if (!entry)
        return;
    pthread_mutex_lock(&lock);
    *entry = (Entry){host, kind, name, binary, .next = binary->entries};
    binary->entries = entry;
    tsearch(entry, &entries, compare_entries);
    pthread_mutex_unlock(&lock);
}

void **__cudaRegisterFatBinary(void *image) {
    Binary *binary = calloc(1, sizeof *binary);
    if (binary)
        binary->image = image;
    return (void **)binary;
}

void __cudaRegisterFatBinaryEnd(void **binary) {
    (void)binary;
}

/* The library stays loaded: this is called as the process ends, when other threads may still run
 * its kernels. */
void __cudaUnregisterFatBinary(void **handle) {
    Binary *binary = (Binary *)handle;
    pthread_mutex_lock(&lock);
    for (Entry *entry = binary ? binary->entries : NULL, *next; entry; entry = next) {
        next = entry->next;
        if (find_entry(entry->host) == entry)
            tdelete(entry, &entries, compare_entries);
        free(entry);
    }
    pthread_mutex_unlock(&lock);
    free(binary);
}

void __cudaRegisterFunction(void **binary, const char *host, char *device, const char *name) {
    (void)device;
    add_entry(binary, FUNCTION, host, name);
}

void __cudaRegisterVar(void **binary, char *host, char *device, const char *name) {
    (void)device;
    add_entry(binary, VARIABLE, host, name);
}

void __cudaRegisterManagedVar(void **binary, void **host, char *device, const char *name) {
    (void)device;
    add_entry(binary, MANAGED, host, name);
}

static CUresult load(Binary *binary) {
    if (binary->library)
        return CUDA_SUCCESS;
    return cpu_driver.cuLibraryLoadData(&binary->library, binary->image, NULL, NULL, 0, NULL, NULL,
                                        0);
}

/* Called before the host first uses a managed variable. */
char __cudaInitModule(void **handle) {
    Binary *binary = (Binary *)handle;
    if (!binary || cpu_runtime_note(cpu_runtime_enter()))
        return 0;
    pthread_mutex_lock(&lock);
    CUresult result = load(binary);
    for (Entry *entry = binary->entries; entry && !result; entry = entry->next)
        if (entry->kind == MANAGED)
            result = cpu_driver.cuLibraryGetManaged((CUdeviceptr *)entry->host, NULL,
                                                    binary->library, entry->name);
    pthread_mutex_unlock(&lock);
    return (char)(cpu_runtime_note(result) == cudaSuccess);
}
/* NOLINTEND(bugprone-reserved-identifier) */

cudaError_t cpu_runtime_kernel(const void *function, CUkernel *kernel) {
    CPU_CHECK(cpu_runtime_enter());
    CPU_EXPECT(function, cudaErrorInvalidDeviceFunction);
    pthread_mutex_lock(&lock);
    Entry *entry = find_entry(function);
    CUresult result = entry ? load(entry->binary) : CUDA_SUCCESS;
    if (entry && !entry->kernel && !result)
        result = cpu_driver.cuLibraryGetKernel(&entry->kernel, entry->binary->library, entry->name);
    *kernel = entry ? entry->kernel : (CUkernel)function;
    pthread_mutex_unlock(&lock);
    CPU_EXPECT(result != CUDA_ERROR_NOT_FOUND, cudaErrorInvalidDeviceFunction);
    return cpu_runtime_note(result);
}

cudaError_t cpu_runtime_function(const void *function, CUfunction *result) {
    CUkernel kernel;
    CPU_CHECK(cpu_runtime_kernel(function, &kernel));
    return CPU_CALL(cuKernelGetFunction, result, kernel);
}

typedef struct Search {
    bool (*matches)(const Entry *entry, const void *wanted);
    const void *wanted;
    Entry *found;
} Search;

static void visit(const void *node, VISIT order, void *context) {
    Search *search = context;
    Entry *entry = *(Entry *const *)node;
    if ((order == leaf || order == postorder) && search->matches(entry, search->wanted))
        search->found = entry;
}

static Entry *search_entries(bool (*matches)(const Entry *, const void *), const void *wanted) {
    Search search = {matches, wanted, NULL};
    twalk_r(entries, visit, &search);
    return search.found;
}

static bool is_managed_at(const Entry *entry, const void *address) {
    return entry->kind == MANAGED && address && *(void *const *)entry->host == address;
}

static bool is_function(const Entry *entry, const void *function) {
    CUfunction own;
    return entry->kernel && !cpu_driver.cuKernelGetFunction(&own, entry->kernel) && own == function;
}

cudaError_t cpu_runtime_symbol(const void *symbol, CUdeviceptr *address, size_t *size) {
    CPU_CHECK(cpu_runtime_enter());
    pthread_mutex_lock(&lock);
    Entry *entry = find_entry(symbol) ?: search_entries(is_managed_at, symbol);
    CUresult result = entry && entry->kind != FUNCTION ? load(entry->binary) : CUDA_ERROR_NOT_FOUND;
    if (!result)
        result = cpu_driver.cuLibraryGetGlobal(address, size, entry->binary->library, entry->name);
    pthread_mutex_unlock(&lock);
    CPU_EXPECT(result != CUDA_ERROR_NOT_FOUND, cudaErrorInvalidSymbol);
    return cpu_runtime_note(result);
}

const void *cpu_runtime_host_function(CUfunction function) {
    pthread_mutex_lock(&lock);
    const Entry *entry = search_entries(is_function, function);
    const void *host = entry ? entry->host : NULL;
    pthread_mutex_unlock(&lock);
    return host;
}
