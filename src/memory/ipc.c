#include "memory/ipc.h"

#include "memory/capture.h"
#include "memory/handover.h"
#include "memory/state.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC "warpsan IPC v1"

/* What we keep in a CUipcMemHandle. */
typedef struct Ticket {
    char magic[16];
    uint64_t server, address, serial;
} Ticket;

_Static_assert(sizeof(Ticket) <= sizeof(CUipcMemHandle), "a ticket must fit in a handle");

typedef struct Import {
    struct Import *next;
    Ticket ticket;
    const HeapContext *context;
    uint64_t address, serial;
    uint32_t times_open;
} Import;

/* Guarded by the heap's lock. */
static Import *imports;
static uint64_t own_server;

static bool is_live(uint64_t address, uint64_t serial, HeapRange *range) {
    return heap_find(address, range) && range->base == address &&
           classes_slot(address)->state == SLOT_LIVE && classes_slot(address)->serial == serial;
}

/* Asked for an address and a serial, answers with the object's size and the mapping's. */
static int export_backing(HandoverMessage *message) {
    uint64_t address = message->words[0];
    HeapRange range;
    int descriptor = -1;
    thread_lock(&heap.lock);
    if (is_live(address, message->words[1], &range) && classes_slot(address)->exported) {
        const Unit *unit = classes_unit(address);
        *message = (HandoverMessage){{range.size, unit->bytes}};
        DriverScope scope = driver_enter(unit->owner->handle);
        if (DRIVER_CALL(cuMemExportToShareableHandle, &descriptor, unit->backing,
                        CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0) != CUDA_SUCCESS)
            descriptor = -1;
        driver_leave(scope);
    }
    thread_unlock(&heap.lock);
    return descriptor;
}

CUresult ipc_export(CUdeviceptr address, CUipcMemHandle *handle) {
    Ticket ticket = {.magic = MAGIC, .server = handover_serve(export_backing)};
    if (!ticket.server)
        return CUDA_ERROR_OPERATING_SYSTEM;
    CUresult result = CUDA_SUCCESS;
    HeapRange range;
    thread_lock(&heap.lock);
    own_server = ticket.server;
    if (!heap_find(address, &range) || range.freed || classes_unit(address)->imported) {
        result = CUDA_ERROR_INVALID_VALUE;
    } else if (!classes_unit(address)->exportable) {
        result = CUDA_ERROR_NOT_SUPPORTED;
    } else {
        classes_slot(address)->exported = true;
        ticket.address = range.base;
        ticket.serial = classes_slot(address)->serial;
        *handle = (CUipcMemHandle){0};
        memcpy(handle, &ticket, sizeof ticket);
    }
    thread_unlock(&heap.lock);
    return result;
}

bool ipc_is_ours(const CUipcMemHandle *handle) {
    return memcmp(handle, MAGIC, sizeof MAGIC) == 0;
}

/* Also drops the records of objects that are gone. */
static bool open_again(const HeapContext *context, const Ticket *ticket, CUdeviceptr *address) {
    HeapRange range;
    for (Import **link = &imports, *import; (import = *link);) {
        if (!is_live(import->address, import->serial, &range)) {
            *link = import->next;
            free(import);
        } else if (import->context == context && !memcmp(&import->ticket, ticket, sizeof *ticket)) {
            import->times_open++;
            *address = import->address;
            return true;
        } else {
            link = &import->next;
        }
    }
    return false;
}

static CUresult map_backing(HeapContext *context, int descriptor, uint64_t bytes, uint64_t *unit) {
    Backing backing;
    DriverScope scope = driver_enter(context->handle);
    CUresult result =
        DRIVER_CALL(cuMemImportFromShareableHandle, &backing, (void *)(uintptr_t)descriptor,
                    CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    if (result == CUDA_SUCCESS) {
        *unit = classes_take_large(bytes);
        result = *unit ? pages_map(context, *unit, bytes, backing) : CUDA_ERROR_OUT_OF_MEMORY;
        if (result != CUDA_SUCCESS)
            DRIVER_CALL(cuMemRelease, backing);
    }
    driver_leave(scope);
    return result;
}

static CUresult add_import(HeapContext *context, const Ticket *ticket, int descriptor,
                           HandoverMessage sizes, StackId stack, CUdeviceptr *address) {
    uint64_t size = sizes.words[0], bytes = sizes.words[1], start = ticket->address % HEAP_PAGE;
    if (size == 0 || size > bytes || bytes >> HEAP_LAST_CLASS || start + size > bytes)
        return CUDA_ERROR_INVALID_HANDLE;
    Import *import = malloc(sizeof *import);
    uint64_t unit = 0;
    CUresult result =
        import ? map_backing(context, descriptor, bytes, &unit) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS) {
        free(import);
        return result;
    }
    *address = unit + start;
    classes_unit(unit)->imported = true;
    heap_create_object(*address, size, stack);
    *import = (Import){imports, *ticket, context, *address, classes_slot(unit)->serial, 1};
    imports = import;
    return CUDA_SUCCESS;
}

CUresult ipc_open(HeapContext *context, const CUipcMemHandle *handle, StackId stack,
                  CUdeviceptr *address) {
    if (context->obstacle)
        return CUDA_ERROR_NOT_SUPPORTED;
    Ticket ticket;
    memcpy(&ticket, handle, sizeof ticket);
    thread_lock(&heap.lock);
    bool is_own = ticket.server == own_server, known = open_again(context, &ticket, address);
    thread_unlock(&heap.lock);
    if (is_own || known)
        return known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;

    /* Without the lock: two processes may be opening each other's handles. */
    HandoverMessage message = {{ticket.address, ticket.serial}};
    int descriptor = handover_ask(ticket.server, &message);
    if (descriptor < 0)
        return CUDA_ERROR_INVALID_HANDLE;
    thread_lock(&heap.lock);
    CUresult result = open_again(context, &ticket, address)
                          ? CUDA_SUCCESS
                          : add_import(context, &ticket, descriptor, message, stack, address);
    thread_unlock(&heap.lock);
    close(descriptor);
    return result;
}

static Import *find_import(uint64_t address) {
    HeapRange range;
    Import *import = imports;
    while (import && !(import->address == address && is_live(address, import->serial, &range)))
        import = import->next;
    return import;
}

CUresult ipc_close(CUdeviceptr address, StackId stack) {
    thread_lock(&heap.lock);
    Import *import = find_import(address);
    bool found = import, last = found && --import->times_open == 0;
    CUcontext context = found ? import->context->handle : NULL;
    thread_unlock(&heap.lock);
    if (!last)
        return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;

    CUresult result = capture_wait_like_free(context);
    thread_lock(&heap.lock);
    import = find_import(address);
    if (import && result != CUDA_SUCCESS) {
        import->times_open++;
    } else if (import && import->times_open == 0) {
        classes_slot(address)->freed_at = stack;
        heap_destroy_object(address);
    }
    thread_unlock(&heap.lock);
    return result;
}
