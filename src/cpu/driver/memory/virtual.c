/* Reserved addresses, physical memory, and mappings of the one to the other.
 *
 * Physical memory is part of a pool's file. It moves to a file of its own only when it is exported,
 * since a process may have few files open. */
#include "cpu/driver/memory/regions.h"

#include "cpu/memory/pool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Reservation {
    CpuObject object;
    uint64_t start, size;
} Reservation;

typedef struct Physical {
    CpuObject object; /* owns its mappings, and lives while it has any, or any handle */
    CUmemAllocationProp properties;
    uint64_t size;
    uint64_t pooled; /* its address in the pool; 0 once it has its own file */
    int file;
    unsigned handles;
} Physical;

static CpuObject reservations;

static bool is_granular(uint64_t value) {
    return value % CPU_GRANULE_BYTES == 0;
}

static Reservation *find_reservation(uint64_t address) {
    for (CpuObject *object = reservations.first_owned; object; object = object->next)
        if (address - ((Reservation *)object)->start < ((Reservation *)object)->size)
            return (Reservation *)object;
    return NULL;
}

bool cpu_reservation_at(uint64_t address, uint64_t *start, uint64_t *size) {
    const Reservation *reservation = find_reservation(address);
    if (reservation) {
        *start = reservation->start;
        *size = reservation->size;
    }
    return reservation;
}

CUmemAllocationProp cpu_mapping_properties(const CpuRegion *mapping) {
    return ((const Physical *)mapping->object.owner)->properties;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment,
                             CUdeviceptr wanted, unsigned long long flags) {
    CPU_HOLD_LOCK;
    CPU_TRY(cpu_check_device(0));
    CPU_REQUIRE(address && size && is_granular(size) && !(alignment & (alignment - 1)) && !flags,
                INVALID_VALUE);
    Reservation *reservation =
        cpu_object_new(sizeof *reservation, CPU_RESERVATION, &reservations, NULL);
    CPU_REQUIRE(reservation, OUT_OF_MEMORY);
    reservation->size = size;
    reservation->start = *address = cpu_pages_reserve(
        wanted, size, alignment > CPU_GRANULE_BYTES ? alignment : CPU_GRANULE_BYTES);
    if (*address)
        return CUDA_SUCCESS;
    cpu_object_destroy(reservation);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    CPU_HOLD_LOCK;
    Reservation *reservation = find_reservation(address);
    CPU_REQUIRE(reservation && reservation->start == address && reservation->size == size &&
                    !cpu_region_overlapping(address, size),
                INVALID_VALUE);
    munmap((void *)address, size);
    cpu_object_destroy(reservation);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option) {
    CPU_REQUIRE(properties && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED, INVALID_VALUE);
    return CPU_ANSWER(granularity, CPU_GRANULE_BYTES);
}

static void finish_physical(void *object) {
    Physical *physical = object;
    if (physical->pooled)
        cpu_pool_give(CPU_POOL_PHYSICAL, physical->pooled, physical->size);
    else if (physical->file >= 0)
        close(physical->file);
}

static void drop_if_unused(Physical *physical) {
    if (!physical->handles && !physical->object.first_owned)
        cpu_object_destroy(physical);
}

static CUresult find_physical(CUmemGenericAllocationHandle handle, Physical **physical) {
    *physical = (Physical *)handle;
    bool valid = cpu_object_is(*physical, CPU_PHYSICAL) && (*physical)->handles;
    return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* It takes over the file if there is one, and otherwise comes from the pool. */
static CUresult create_physical(CUmemGenericAllocationHandle *handle, uint64_t size,
                                const CUmemAllocationProp *properties, int file) {
    Physical *physical = cpu_object_new(sizeof *physical, CPU_PHYSICAL, NULL, finish_physical);
    if (!physical && file >= 0)
        close(file);
    CPU_REQUIRE(physical, OUT_OF_MEMORY);
    *physical = (Physical){physical->object, *properties, size, .file = file, .handles = 1};
    if (file >= 0 || (physical->pooled = cpu_pool_take(CPU_POOL_PHYSICAL, size, CPU_GRANULE_BYTES)))
        return CPU_ANSWER(handle, (CUmemGenericAllocationHandle)physical);
    cpu_object_destroy(physical);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(handle && properties && size && is_granular(size) && !flags &&
                    properties->type == CU_MEM_ALLOCATION_TYPE_PINNED,
                INVALID_VALUE);
    CPU_REQUIRE(!(properties->requestedHandleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR),
                NOT_SUPPORTED);
    CPU_TRY(cpu_check_device(
        properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? properties->location.id : 0));
    return create_physical(handle, size, properties, -1);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    CPU_HOLD_LOCK;
    Physical *physical;
    CPU_TRY(find_physical(handle, &physical));
    physical->handles--;
    drop_if_unused(physical);
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
    CPU_HOLD_LOCK;
    const CpuRegion *mapping = cpu_region_at((uint64_t)address);
    CPU_REQUIRE(handle && mapping && mapping->kind == CPU_REGION_MAPPED, INVALID_VALUE);
    ((Physical *)mapping->object.owner)->handles++;
    return CPU_ANSWER(handle, (CUmemGenericAllocationHandle)mapping->object.owner);
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                CUmemGenericAllocationHandle handle) {
    CPU_HOLD_LOCK;
    Physical *physical;
    CPU_TRY(find_physical(handle, &physical));
    return CPU_ANSWER(properties, physical->properties);
}

static bool attach(const CpuRegion *mapping, int file, uint64_t file_offset) {
    return mmap((void *)mapping->start, mapping->size, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_FIXED, file, (off_t)file_offset) != MAP_FAILED;
}

static void detach(CpuRegion *mapping) {
    cpu_pages_set(mapping->start, mapping->size, 0);
    /* Should this fail, the memory is only held longer: kernels can no longer reach it. */
    (void)mmap((void *)mapping->start, mapping->size, PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

/* As on a GPU, a mapping cannot start in the middle of its memory. */
CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    CPU_HOLD_LOCK;
    Physical *physical;
    CPU_TRY(find_physical(handle, &physical));
    const Reservation *reservation = find_reservation(address);
    CPU_REQUIRE(reservation && size && size <= reservation->start + reservation->size - address &&
                    is_granular(address | size) && size <= physical->size && !flags &&
                    !cpu_region_overlapping(address, size),
                INVALID_VALUE);
    CPU_REQUIRE(!offset, NOT_SUPPORTED);
    CpuRegion *mapping = cpu_region_add(physical, CPU_REGION_MAPPED, address, size);
    CPU_REQUIRE(mapping, OUT_OF_MEMORY);
    mapping->release = detach;
    if (physical->pooled ? attach(mapping, cpu_pool_file(CPU_POOL_PHYSICAL),
                                  physical->pooled - cpu_pool_base(CPU_POOL_PHYSICAL))
                         : attach(mapping, physical->file, 0))
        return CUDA_SUCCESS;
    cpu_object_destroy(mapping);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

/* The range must be made of whole mappings. */
static CUresult check_mapped(uint64_t address, uint64_t size) {
    uint64_t at = address;
    for (const CpuRegion *mapping; at - address < size; at += mapping->size) {
        mapping = cpu_region_at(at);
        CPU_REQUIRE(mapping && mapping->kind == CPU_REGION_MAPPED && mapping->start == at,
                    INVALID_VALUE);
    }
    return size && at - address == size ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    CPU_HOLD_LOCK;
    cpu_wait_until_idle();
    CPU_TRY(check_mapped(address, size));
    for (CpuRegion *mapping; (mapping = cpu_region_overlapping(address, size));) {
        Physical *physical = (Physical *)mapping->object.owner;
        cpu_object_destroy(mapping);
        drop_if_unused(physical);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *rights,
                        size_t count) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(rights && count, INVALID_VALUE);
    CPU_TRY(check_mapped(address, size));
    for (const CUmemAccessDesc *right = rights; right < rights + count; right++) {
        if (right->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
            continue;
        CPU_TRY(cpu_check_device(right->location.id));
        CPU_REQUIRE(cpu_pages_set(address, size, right->flags & CPU_READ_WRITE), OUT_OF_MEMORY);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                        CUdeviceptr address) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(location && cpu_region_at(address), INVALID_VALUE);
    return CPU_ANSWER(flags, cpu_page_access(address));
}

static CUresult move_to_own_file(Physical *physical) {
    int file = memfd_create("cuda-cpu-shared", MFD_CLOEXEC);
    CPU_REQUIRE(file >= 0, OUT_OF_MEMORY);
    for (uint64_t done = 0; done < physical->size;) {
        ssize_t written = write(file, (char *)physical->pooled + done, physical->size - done);
        if (written <= 0) {
            close(file);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
        done += (uint64_t)written;
    }
    bool attached = true;
    for (CpuObject *mapping = physical->object.first_owned; mapping; mapping = mapping->next)
        attached &= attach((CpuRegion *)mapping, file, 0);
    cpu_pool_give(CPU_POOL_PHYSICAL, physical->pooled, physical->size);
    physical->pooled = 0;
    physical->file = file;
    return attached ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemExportToShareableHandle(void *shareable, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
    CPU_HOLD_LOCK;
    cpu_wait_until_idle();
    Physical *physical;
    CPU_TRY(find_physical(handle, &physical));
    CPU_REQUIRE(shareable && !flags && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
                    physical->properties.requestedHandleTypes & type,
                INVALID_VALUE);
    if (physical->pooled)
        CPU_TRY(move_to_own_file(physical));
    *(int *)shareable = fcntl(physical->file, F_DUPFD_CLOEXEC, 0);
    return *(int *)shareable >= 0 ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shareable,
                                        CUmemAllocationHandleType type) {
    CPU_HOLD_LOCK;
    CPU_TRY(cpu_check_device(0));
    struct stat status;
    CPU_REQUIRE(handle && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
                    fstat((int)(intptr_t)shareable, &status) == 0 && status.st_size > 0 &&
                    is_granular((uint64_t)status.st_size),
                INVALID_VALUE);
    int file = fcntl((int)(intptr_t)shareable, F_DUPFD_CLOEXEC, 0);
    CPU_REQUIRE(file >= 0, OPERATING_SYSTEM);
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = type,
        .location.type = CU_MEM_LOCATION_TYPE_DEVICE,
    };
    return create_physical(handle, (uint64_t)status.st_size, &properties, file);
}
