/* The part of the runtime API that kernels call, which on a GPU is libcudadevrt. */
#include "cpu/instructions/services.h"
#include "cpu/machine/family.h"
#include "cpu/machine/locate.h"

#define PREFIX "__cudaCDP2"

/* Of cudaError_t. */
enum { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY, INVALID_CONFIGURATION = 9, INVALID_FUNCTION = 98 };

enum { TAIL_STREAM = 3 };

/* One thread's call. */
typedef struct Request {
    CpuWarp *warp;
    const CpuOp *op;
    const CpuFrame *frame;
    unsigned lane;
    bool has_faulted;
} Request;

typedef uint64_t Function(Request *request);

typedef struct RuntimeCall {
    CpuCall call;
    const CpuProgram *program;
    Function *function;
} RuntimeCall;

static uint64_t argument(const Request *request, uint32_t index) {
    return cpu_service_argument(request->warp, request->op, request->frame, request->lane, index);
}

static CpuFamily *family_of(const Request *request) {
    return request->warp->block->launch->family;
}

static uint64_t thread_of(const Request *request) {
    return request->warp->block->number * CPU_MAX_BLOCK_THREADS +
           (uint64_t)request->warp->index * CPU_LANES + request->lane;
}

static uint64_t fail(const Request *request, uint32_t error) {
    cpu_family_set_error(family_of(request), thread_of(request), error);
    return error;
}

static uint64_t peek_at_error(Request *request) {
    return cpu_family_error(family_of(request), thread_of(request));
}

static uint64_t take_error(Request *request) {
    uint64_t error = peek_at_error(request);
    if (error)
        fail(request, SUCCESS);
    return error;
}

/* Through the pointer that is the first argument. */
static uint64_t answer(Request *request, uint64_t value, size_t size) {
    uint64_t address = argument(request, 0);
    uint8_t *to = cpu_reach(request->warp, request->op, request->lane, PTX_SPACE_GENERIC, address,
                            size, CPU_WRITE);
    if (to)
        memcpy(to, &value, size);
    request->has_faulted = !to;
    return SUCCESS;
}

static void read_shape(const Request *request, uint32_t index, uint32_t shape[3]) {
    CpuSpan span = ((const CpuCall *)request->op->detail)->arguments.items[index];
    if (span.size == 3 * sizeof *shape)
        memcpy(shape, cpu_local(request->warp, request->lane, request->frame->base + span.offset),
               span.size);
}

static uint64_t get_buffer(Request *request) {
    const RuntimeCall *call = request->op->detail;
    CpuChild child = {.kernel = cpu_program_child(call->program, argument(request, 0)),
                      .shared_bytes = (uint32_t)argument(request, 3)};
    read_shape(request, 1, child.grid);
    read_shape(request, 2, child.block);
    uint64_t buffer = child.kernel ? cpu_family_prepare(family_of(request), &child) : 0;
    if (!buffer)
        fail(request, child.kernel ? OUT_OF_MEMORY : INVALID_FUNCTION);
    return buffer;
}

static bool has_valid_shape(const CpuChild *child) {
    uint64_t threads = 1;
    for (int axis = 0; axis < 3 && threads <= CPU_MAX_BLOCK_THREADS; axis++) {
        threads *= child->block[axis];
        if (!child->grid[axis] || child->grid[axis] > (axis ? CPU_MAX_GRID_HEIGHT : INT32_MAX))
            return false;
    }
    return child->block[2] <= CPU_MAX_BLOCK_DEPTH && threads && threads <= CPU_MAX_BLOCK_THREADS &&
           (uint64_t)child->shared_bytes + child->kernel->shared_bytes <= CPU_MAX_SHARED_BYTES;
}

static uint64_t launch(Request *request) {
    CpuChild child;
    if (!cpu_family_find(family_of(request), argument(request, 0), &child) || !child.kernel)
        return fail(request, INVALID_VALUE);
    if (ptx_find_directive(child.kernel->codes.items[0]->function, ".reqnctapercluster"))
        request->has_faulted = !cpu_fault(request->warp, request->op, request->lane,
                                          CPU_UNSUPPORTED, "clusters that a kernel launches");
    if (!has_valid_shape(&child))
        return fail(request, INVALID_CONFIGURATION);
    cpu_family_submit(family_of(request), argument(request, 0),
                      argument(request, 1) == TAIL_STREAM);
    return SUCCESS;
}

static uint64_t transfer(const Request *request, CpuChild child, uint64_t stream) {
    if (!child.size)
        return SUCCESS;
    if (!cpu_pages_allow(child.to, child.size, CPU_WRITE))
        return fail(request, INVALID_VALUE);
    uint64_t buffer = cpu_family_prepare(family_of(request), &child);
    cpu_family_submit(family_of(request), buffer, stream == TAIL_STREAM);
    return buffer ? SUCCESS : fail(request, OUT_OF_MEMORY);
}

static uint64_t copy(Request *request) {
    CpuChild child = {
        .to = argument(request, 0), .from = argument(request, 1), .size = argument(request, 2)};
    return child.size && !cpu_pages_allow(child.from, child.size, CPU_READ)
               ? fail(request, INVALID_VALUE)
               : transfer(request, child, argument(request, 4));
}

static uint64_t fill(Request *request) {
    CpuChild child = {.to = argument(request, 0),
                      .value = (uint8_t)argument(request, 1),
                      .size = argument(request, 2)};
    return transfer(request, child, argument(request, 3));
}

static uint64_t allocate(Request *request) {
    uint64_t address =
        cpu_heap_allocate(request->warp->block->launch->heap, argument(request, 1), 1);
    answer(request, address, sizeof address);
    return address ? SUCCESS : fail(request, OUT_OF_MEMORY);
}

static uint64_t release(Request *request) {
    uint64_t address = argument(request, 0);
    return !address || cpu_heap_free(request->warp->block->launch->heap, address)
               ? SUCCESS
               : fail(request, INVALID_VALUE);
}

/* All work runs in the order of the requests, so streams and events need no state. */
static uint64_t create_handle(Request *request) {
    enum { ANY_HANDLE = 0x100 };
    return answer(request, ANY_HANDLE, sizeof(uint64_t));
}

static uint64_t use_handle(Request *request) {
    (void)request;
    return SUCCESS;
}

static uint64_t get_device(Request *request) {
    return answer(request, 0, sizeof(int));
}

static uint64_t count_devices(Request *request) {
    return answer(request, 1, sizeof(int));
}

static bool run(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const RuntimeCall *call = op->detail;
    CPU_EACH_LANE (lane, lanes) {
        Request request = {warp, op, frame, lane, false};
        cpu_service_return(warp, op, frame, lane, call->function(&request));
        if (request.has_faulted)
            return false;
    }
    return true;
}

bool cpu_emit_runtime_call(CpuDecoder *decoder, const char *name, const CpuCall *call) {
    static const struct {
        const char *name;
        uint32_t arguments;
        Function *function;
    } functions[] = {
        {"GetParameterBufferV2", 4, get_buffer},
        {"LaunchDeviceV2", 2, launch},
        {"GetLastError", 0, take_error},
        {"PeekAtLastError", 0, peek_at_error},
        {"MemcpyAsync", 5, copy},
        {"MemsetAsync", 4, fill},
        {"Malloc", 2, allocate},
        {"Free", 1, release},
        {"StreamCreateWithFlags", 2, create_handle},
        {"StreamWaitEvent", 3, use_handle},
        {"StreamDestroy", 1, use_handle},
        {"EventCreateWithFlags", 2, create_handle},
        {"EventRecord", 2, use_handle},
        {"EventRecordWithFlags", 3, use_handle},
        {"EventDestroy", 1, use_handle},
        {"GetDevice", 1, get_device},
        {"GetDeviceCount", 1, count_devices},
    };
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    name += strlen(PREFIX);
    size_t length = strcspn(name, "_"); /* before _ptsz */
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strlen(functions[i].name) == length && !memcmp(functions[i].name, name, length) &&
            functions[i].arguments == call->arguments.count) {
            RuntimeCall made = {*call, decoder->program, functions[i].function};
            cpu_emit_action(decoder, run, arena_copy(decoder->arena, &made, 1, sizeof made));
            return true;
        }
    }
    return false;
}
