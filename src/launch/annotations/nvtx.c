#include "launch/annotations/nvtx.h"

#include "launch/annotations/declare.h"
#include "launch/annotations/names.h"
#include "launch/annotations/nvtx_abi.h"
#include "launch/annotations/nvtx_handles.h"
#include "launch/annotations/permissions.h"
#include "launch/runtime.h"
#include "report/report.h"

#include <warpsan.h>

_Static_assert(TWIN_READ == 0 && TWIN_WRITE == 1 && TWIN_ATOMIC == 2, "NVTX's bits are ours");

typedef int Entry(NvtxModule *module);

/* The user's tool. */
static Entry *_Atomic their_entry;
static _Atomic intptr_t theirs[NVTX_SLOT_COUNT];

/* Their function for the slot that `own` fills, or NULL. */
#define THEIRS(slot, own) ((__typeof__(own) *)theirs[slot])
#define PASS_ON(slot, own, ...)                                                                    \
    if (theirs[slot])                                                                              \
        THEIRS(slot, own)(__VA_ARGS__);                                                            \
    if (runtime_is_forked())                                                                       \
    return

static const void *item_at(NvtxList list, size_t index) {
    return list.items + index * list.stride;
}

static size_t count_of(NvtxList list, size_t item_size) {
    return list.items && list.stride >= item_size ? list.count : 0;
}

/* A program may pass its heap's address and reach all regions from there. */
static void declare_in(NvtxHeapRecord heap, int request, uint64_t address, uint64_t size) {
    declare(
        (Declaration){.request = request,
                      .pool = heap.pool,
                      .address = address,
                      .size = size,
                      .part_flags = PART_JOINS | (address == heap.base ? PART_STARTS_HEAP : 0)});
}

static void *register_heap(void *domain, const NvtxHeap *given) {
    void *handle = theirs[NVTX_HEAP_REGISTER]
                       ? THEIRS(NVTX_HEAP_REGISTER, register_heap)(domain, given)
                       : NULL;
    if (runtime_is_forked())
        return handle ?: (void *)given;
    bool is_linear = given && given->type == NVTX_VIRTUAL_ADDRESS && given->range;
    if (!is_linear)
        report_note("NVTX heaps in CUDA arrays are not checked");
    NvtxHeapRecord heap = {0};
    if (is_linear && given->usage == NVTX_SUB_ALLOCATOR)
        heap = (NvtxHeapRecord){.base = given->range->address, .size = given->range->size};
    handle = nvtx_add_heap(handle, &heap);
    if (heap.pool)
        declare_in(heap, WARPSAN_POOL_ADD, heap.base, heap.size);
    return handle;
}

static void unregister_heap(void *domain, void *handle) {
    PASS_ON(NVTX_HEAP_UNREGISTER, unregister_heap, domain, handle);
    NvtxHeapRecord heap = nvtx_find_heap(handle);
    if (heap.pool)
        declare_in(heap, WARPSAN_POOL_REMOVE, heap.base, heap.size);
    nvtx_remove_heap(handle);
}

static void reset_heap(void *domain, void *handle) {
    PASS_ON(NVTX_HEAP_RESET, reset_heap, domain, handle);
    NvtxHeapRecord heap = nvtx_find_heap(handle);
    if (heap.pool)
        declare_in(heap, WARPSAN_POOL_RESET, heap.base, heap.size);
    nvtx_remove_regions(handle);
}

static void register_regions(void *domain, const NvtxOwnedBatch *batch) {
    PASS_ON(NVTX_REGIONS_REGISTER, register_regions, domain, batch);
    if (!batch || batch->type != NVTX_VIRTUAL_ADDRESS)
        return;
    NvtxHeapRecord heap = nvtx_find_heap(batch->owner);
    for (size_t i = 0; i < count_of(batch->list, sizeof(NvtxRange)); i++) {
        const NvtxRange *range = item_at(batch->list, i);
        if (batch->handles && !theirs[NVTX_REGIONS_REGISTER])
            batch->handles[i] = (void *)range->address;
        nvtx_add_region(batch->owner, range->address, batch->handles ? batch->handles[i] : NULL);
        if (heap.pool)
            declare_in(heap, WARPSAN_ALLOC, range->address, range->size);
    }
}

static void resize_regions(void *domain, const NvtxBatch *batch) {
    PASS_ON(NVTX_REGIONS_RESIZE, resize_regions, domain, batch);
    if (!batch || batch->type != NVTX_VIRTUAL_ADDRESS)
        return;
    for (size_t i = 0; i < count_of(batch->list, sizeof(NvtxRange)); i++) {
        const NvtxRange *range = item_at(batch->list, i);
        NvtxHeapRecord heap;
        if (nvtx_find_region(range->address, &heap) && heap.pool)
            declare_in(heap, WARPSAN_RESIZE, range->address, range->size);
    }
}

static uint64_t address_of(uint32_t reference_type, void *region) {
    return reference_type == NVTX_BY_HANDLE ? nvtx_region_address(region) : (uintptr_t)region;
}

static void unregister_regions(void *domain, const NvtxBatch *batch) {
    PASS_ON(NVTX_REGIONS_UNREGISTER, unregister_regions, domain, batch);
    for (size_t i = 0; batch && i < count_of(batch->list, sizeof(void *)); i++) {
        uint64_t address = address_of(batch->type, *(void *const *)item_at(batch->list, i));
        NvtxHeapRecord heap;
        Part part;
        /* One that is not registered is an error of the pool that has its address. */
        if (!nvtx_take_region(address, &heap))
            heap = (NvtxHeapRecord){.pool = parts_find(address, &part) ? part.pool : NULL};
        if (heap.pool)
            declare_in(heap, WARPSAN_FREE, address, 0);
    }
}

/* Outside a sub-allocator's heap, a region is only a label on memory that stays accessible. */
static bool is_label(uint64_t address) {
    NvtxHeapRecord heap;
    return nvtx_find_region(address, &heap) && !heap.pool;
}

static const char *to_utf8(const uint32_t *wide, char text[NAMES_MAX_BYTES + 1]) {
    char *end = text;
    for (; *wide && end + 4 <= text + NAMES_MAX_BYTES; wide++) {
        uint32_t code = *wide <= 0x10ffff ? *wide : '?';
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *end++ = (char)((more ? 0xff80 >> more : 0) | code >> 6 * more);
        while (more--)
            *end++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *end = '\0';
    return text;
}

static void name_regions(void *domain, const NvtxBatch *batch) {
    PASS_ON(NVTX_REGIONS_NAME, name_regions, domain, batch);
    for (size_t i = 0; batch && i < count_of(batch->list, sizeof(NvtxName)); i++) {
        const NvtxName *name = item_at(batch->list, i);
        char text[NAMES_MAX_BYTES + 1];
        uint64_t address = address_of(name->reference_type, name->region);
        if (name->text_type == NVTX_NARROW_TEXT)
            names_give(address, name->text);
        else if (name->text_type == NVTX_WIDE_TEXT && name->text)
            names_give(address, to_utf8(name->text, text));
    }
}

static void assign_permissions(void *domain, const NvtxOwnedBatch *batch) {
    PASS_ON(NVTX_PERMISSIONS_ASSIGN, assign_permissions, domain, batch);
    PermissionsId id = batch ? nvtx_find_permissions(batch->owner) : 0;
    for (size_t i = 0; id && i < count_of(batch->list, sizeof(NvtxPermission)); i++) {
        const NvtxPermission *given = item_at(batch->list, i);
        uint64_t address = address_of(given->reference_type, given->region);
        uint64_t serial = is_label(address) ? 0 : names_serial_at(address);
        Object whole;
        if (serial && given->flags & NVTX_UNASSIGN) {
            permissions_unassign(id, serial);
        } else if (serial) {
            permissions_assign(id, serial, given->flags);
        } else {
            report_note("NVTX permissions are checked only for whole allocations, and for the "
                        "regions of a sub-allocator");
            /* They may grant what a strict binding would forbid. */
            if (objects_find(address, &whole))
                permissions_assign(id, whole.serial, PERMISSIONS_ALL);
        }
    }
}

static void *create_permissions(void *domain, int32_t flags) {
    void *handle = theirs[NVTX_PERMISSIONS_CREATE]
                       ? THEIRS(NVTX_PERMISSIONS_CREATE, create_permissions)(domain, flags)
                       : NULL;
    return runtime_is_forked() ? handle
                               : nvtx_add_permissions(handle, permissions_create((unsigned)flags));
}

static void destroy_permissions(void *domain, void *handle) {
    PASS_ON(NVTX_PERMISSIONS_DESTROY, destroy_permissions, domain, handle);
    permissions_destroy(nvtx_find_permissions(handle));
    nvtx_remove_permissions(handle);
}

static void reset_permissions(void *domain, void *handle) {
    PASS_ON(NVTX_PERMISSIONS_RESET, reset_permissions, domain, handle);
    permissions_reset(nvtx_find_permissions(handle));
}

static void bind_to(uint32_t scope, PermissionsId id, uint32_t flags) {
    if (scope == NVTX_THREAD_SCOPE || scope == NVTX_STREAM_SCOPE)
        permissions_bind(scope == NVTX_STREAM_SCOPE ? SCOPE_STREAM : SCOPE_THREAD, id, flags);
}

static void bind_permissions(void *domain, void *handle, uint32_t scope, uint32_t flags) {
    PASS_ON(NVTX_PERMISSIONS_BIND, bind_permissions, domain, handle, scope, flags);
    bind_to(scope, handle ? nvtx_find_permissions(handle) : 0, flags);
}

static void unbind_permissions(void *domain, uint32_t scope) {
    PASS_ON(NVTX_PERMISSIONS_UNBIND, unbind_permissions, domain, scope);
    bind_to(scope, 0, 0);
}

static void *process_permissions(void *domain) {
    void *handle = theirs[NVTX_PERMISSIONS_OF_PROCESS]
                       ? THEIRS(NVTX_PERMISSIONS_OF_PROCESS, process_permissions)(domain)
                       : NULL;
    return runtime_is_forked() ? handle : nvtx_add_permissions(handle, PERMISSIONS_OF_PROCESS);
}

static void *device_permissions(void *domain, int device) {
    void *handle = theirs[NVTX_PERMISSIONS_OF_DEVICE]
                       ? THEIRS(NVTX_PERMISSIONS_OF_DEVICE, device_permissions)(domain, device)
                       : NULL;
    if (runtime_is_forked())
        return handle;
    bool is_known = device >= 0 && device < PERMISSIONS_DEVICES;
    return nvtx_add_permissions(handle, is_known ? PERMISSIONS_OF_DEVICE + (unsigned)device
                                                 : permissions_create(0));
}

static void set_peer_access(void *domain, void *handle, int peer, uint32_t flags) {
    PASS_ON(NVTX_SET_PEER_ACCESS, set_peer_access, domain, handle, peer, flags);
    report_note("NVTX permissions for the memory of peer devices are not checked");
}

static void *const own[NVTX_SLOT_COUNT] = {
    [NVTX_HEAP_REGISTER] = register_heap,
    [NVTX_HEAP_UNREGISTER] = unregister_heap,
    [NVTX_HEAP_RESET] = reset_heap,
    [NVTX_REGIONS_REGISTER] = register_regions,
    [NVTX_REGIONS_RESIZE] = resize_regions,
    [NVTX_REGIONS_UNREGISTER] = unregister_regions,
    [NVTX_REGIONS_NAME] = name_regions,
    [NVTX_PERMISSIONS_ASSIGN] = assign_permissions,
    [NVTX_PERMISSIONS_CREATE] = create_permissions,
    [NVTX_PERMISSIONS_DESTROY] = destroy_permissions,
    [NVTX_PERMISSIONS_RESET] = reset_permissions,
    [NVTX_PERMISSIONS_BIND] = bind_permissions,
    [NVTX_PERMISSIONS_UNBIND] = unbind_permissions,
    [NVTX_PERMISSIONS_OF_PROCESS] = process_permissions,
    [NVTX_PERMISSIONS_OF_DEVICE] = device_permissions,
    [NVTX_SET_PEER_ACCESS] = set_peer_access,
};

/* A slot holds a small number until a tool fills it. */
static int attach(NvtxModule *module) {
    Entry *entry = their_entry;
    int status = entry ? entry(module) : 0;
    if (!module || module->id != NVTX_MEMORY_MODULE)
        return status;
    if (module->version != NVTX_MEMORY_VERSION || !module->segment_count ||
        module->segments->slot_count < NVTX_SLOT_COUNT) {
        report_note("the program's NVTX memory annotations are of an unknown version, and ignored");
        return status;
    }
    declare_watch_forks();
    intptr_t *slots = module->segments->slots;
    for (size_t i = 0; i < module->segments->slot_count; i++) {
        bool is_theirs = status && (uintptr_t)slots[i] >= ADDRESS_LOWEST;
        if (i < NVTX_SLOT_COUNT && is_theirs)
            theirs[i] = slots[i];
        if (i < NVTX_SLOT_COUNT || !is_theirs)
            slots[i] = i < NVTX_SLOT_COUNT ? (intptr_t)own[i] : 0;
    }
    return 1;
}

void *nvtx_interpose(void *entry) {
    if (entry)
        their_entry = (Entry *)entry;
    return attach;
}
