/* Physical memory, and its mappings. */
#include "memory/state.h"

const char *pages_prepare(HeapContext *context) {
    CUdevice device = context->device;
    CUmemAllocationProp *properties = &context->properties;
    *properties = (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                        .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    size_t granularity = 0;
    if (device >= MAX_DEVICES ||
        !driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) ||
        DRIVER_CALL(cuMemGetAllocationGranularity, &granularity, properties,
                    CU_MEM_ALLOC_GRANULARITY_MINIMUM) != CUDA_SUCCESS)
        return "the device has no virtual memory management";
    if (granularity == 0 || HEAP_PAGE % granularity != 0)
        return "the device's pages are larger than 2 MiB";
    if (!classes_reserve())
        return "the addresses that warpsan needs are taken";
    context->devices = UINT64_C(1) << device;

    /* What cuMemAlloc's memory can do without being asked. */
    if (driver_device_attribute(device,
                                CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED))
        properties->requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    if (driver_device_attribute(device,
                                CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED))
        properties->allocFlags.gpuDirectRDMACapable = 1;
    return NULL;
}

static bool is_refusal(CUresult result) {
    return result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY && !driver_is_fatal(result);
}

CUresult pages_create(HeapContext *context, uint64_t bytes, Backing *backing) {
    CUmemAllocationProp properties = context->properties;
    DriverScope scope = driver_enter(context->handle);
    CUresult result = DRIVER_CALL(cuMemCreate, backing, bytes, &properties, 0);
    /* Some containers advertise abilities that they then refuse. */
    if (is_refusal(result) && properties.allocFlags.gpuDirectRDMACapable) {
        properties.allocFlags.gpuDirectRDMACapable = 0;
        result = DRIVER_CALL(cuMemCreate, backing, bytes, &properties, 0);
    }
    if (is_refusal(result) && properties.requestedHandleTypes) {
        properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_NONE;
        result = DRIVER_CALL(cuMemCreate, backing, bytes, &properties, 0);
    }
    driver_leave(scope);
    if (result == CUDA_SUCCESS)
        context->properties = properties;
    return result;
}

CUresult pages_allow(uint64_t unit, uint64_t devices) {
    CUmemAccessDesc access[MAX_DEVICES];
    size_t count = 0;
    for (; devices; devices &= devices - 1)
        access[count++] = (CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, __builtin_ctzll(devices)},
                                            CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return DRIVER_CALL(cuMemSetAccess, unit, classes_unit(unit)->bytes, access, count);
}

CUresult pages_map(HeapContext *context, uint64_t unit, uint64_t bytes, Backing backing) {
    *classes_unit(unit) = (Unit){.owner = context,
                                 .backing = backing,
                                 .bytes = bytes,
                                 .was_used = true,
                                 .exportable = context->properties.requestedHandleTypes != 0};
    DriverScope scope = driver_enter(context->handle);
    CUresult result = DRIVER_CALL(cuMemMap, unit, bytes, 0, backing, 0);
    if (result == CUDA_SUCCESS) {
        result = pages_allow(unit, context->devices);
        if (result != CUDA_SUCCESS)
            DRIVER_CALL(cuMemUnmap, unit, bytes);
    }
    driver_leave(scope);
    if (result != CUDA_SUCCESS)
        classes_give_back(unit);
    return result;
}

CUresult pages_create_at(HeapContext *context, uint64_t unit, uint64_t bytes) {
    Backing backing;
    CUresult result = pages_create(context, bytes, &backing);
    if (result != CUDA_SUCCESS) {
        classes_give_back(unit);
        return result;
    }
    result = pages_map(context, unit, bytes, backing);
    if (result != CUDA_SUCCESS)
        DRIVER_CALL(cuMemRelease, backing);
    return result;
}

void pages_unmap(uint64_t unit) {
    Unit *record = classes_unit(unit);
    DriverScope scope = driver_enter(record->owner->handle);
    CUresult result = DRIVER_CALL(cuMemUnmap, unit, record->bytes);
    if (!record->shared)
        DRIVER_CALL(cuMemRelease, record->backing);
    driver_leave(scope);
    /* Nothing else can be mapped where the driver kept the old mapping. */
    if (result == CUDA_SUCCESS)
        classes_give_back(unit);
    else
        *record = (Unit){.was_used = true};
}
