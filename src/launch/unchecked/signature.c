/* With no PTX to say which words are pointers, any aligned word that points into an object is. */
#include "launch/unchecked/signature.h"
#include "launch/choice.h"

#include "launch/faults/diagnose_object.h"
#include "launch/index.h"
#include "launch/twins/instance.h"
#include "memory/thread.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { MAX_PARAMETERS = 1024, DESCRIPTION_BYTES = 1024 };

/* A larger argument is mostly a table whose unused rows hold old pointers, as in PyTorch's cat. */
enum { LARGEST_NOTED_BYTES = 1024 };

/* The lock is held with no other. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Index signatures; /* by their hashes */

static uint32_t ask_parameters(const Handle *kernel, Parameter parameters[MAX_PARAMETERS]) {
    uint32_t count = 0;
    for (size_t offset, size; count < MAX_PARAMETERS; count++) {
        CUresult result =
            kernel->context
                ? DRIVER_ASK(cuFuncGetParamInfo, kernel->handle, count, &offset, &size)
                : DRIVER_ASK(cuKernelGetParamInfo, kernel->handle, count, &offset, &size);
        if (result != CUDA_SUCCESS)
            break;
        parameters[count] = (Parameter){(uint32_t)offset, (uint32_t)size};
    }
    return count;
}

__attribute__((noinline, cold)) static const Signature *intern(const Handle *kernel) {
    Parameter parameters[MAX_PARAMETERS];
    uint32_t count = ask_parameters(kernel, parameters);
    size_t bytes = count * sizeof(Parameter), name_bytes = strlen(kernel->name) + 1;
    uint64_t key = XXH3_64bits_withSeed(parameters, bytes, XXH3_64bits(kernel->name, name_bytes));
    thread_lock(&lock);
    Signature *signature = index_get(&signatures, key | 1);
    if (!signature && (signature = calloc(1, sizeof *signature + bytes + name_bytes))) {
        signature->count = count;
        memcpy(signature->parameters, parameters, bytes);
        signature->name = memcpy(signature->parameters + count, kernel->name, name_bytes);
        index_put(&signatures, key | 1, signature);
    }
    thread_unlock(&lock);
    return signature;
}

static UncheckedBuffer buffer_of(const Object *object, uint32_t argument) {
    /* A graph's own memory counts as freed between its runs. */
    return (UncheckedBuffer){object->base, object->size, object->serial, argument,
                             .freed = object->freed && object->kind != OBJECT_GRAPH};
}

static void add_buffer(void *data, uint64_t pointer, uint32_t argument) {
    UncheckedLaunch *launch = data;
    Object object;
    for (uint32_t i = 0; i < launch->buffer_count; i++)
        if (pointer - launch->buffers[i].base < launch->buffers[i].size)
            return;
    if (launch->buffer_count == UNCHECKED_MAX_BUFFERS || !objects_find(pointer, &object))
        return;
    for (uint32_t i = 0; i < launch->buffer_count; i++)
        if (launch->buffers[i].serial == object.serial)
            return;
    launch->buffers[launch->buffer_count++] = buffer_of(&object, argument);
}

static void scan(PointerVisitor *visit, void *data, const char *value, Parameter parameter,
                 uint32_t argument) {
    uint64_t word;
    for (size_t at = -parameter.offset % sizeof word; at + sizeof word <= parameter.size;
         at += sizeof word) {
        memcpy(&word, value + at, sizeof word);
        if (word >= LOWEST_FOREIGN && word < ADDRESS_LIMIT)
            visit(data, word, argument);
    }
}

void signature_each_pointer(const Signature *signature, void *const *arguments, void *const *extra,
                            PointerVisitor *visit, void *data) {
    char *block;
    size_t size;
    if (!arguments_find_buffer(extra, &block, &size))
        return;
    for (uint32_t i = 0; i < signature->count; i++) {
        Parameter parameter = signature->parameters[i];
        if (block && (size_t)parameter.offset + parameter.size <= size)
            scan(visit, data, block + parameter.offset, parameter, i + 1);
        else if (!extra && arguments && arguments[i])
            scan(visit, data, arguments[i], parameter, i + 1);
    }
}

void unchecked_leave_out(UncheckedLaunch *launch) {
    launch->is_left_out = true;
    launch->deep = (DeepKernel){0};
}

void unchecked_describe(UncheckedLaunch *launch, Instance *instance, void *const *arguments,
                        void *const *extra, ReportLaunch shape, StackId stack) {
    if (instance && !instance->signature)
        instance->signature = intern(instance->kernel);
    const Signature *signature = instance ? instance->signature : NULL;
    *launch = (UncheckedLaunch){.signature = signature, .stack = stack, .shape = shape};
    if (!signature)
        return;
    launch->deep = instance->deep;
    launch->described = objects_epoch();
    if (choice_excludes_kernel(instance))
        unchecked_leave_out(launch);
    signature_each_pointer(signature, arguments, extra, add_buffer, launch);
}

static void note_freed(const UncheckedLaunch *launch, const Object *object, uint32_t argument) {
    Signature *signature = (Signature *)launch->signature;
    if (signature->parameters[argument - 1].size > LARGEST_NOTED_BYTES ||
        signature->was_given_freed || atomic_exchange(&signature->was_given_freed, true))
        return;
    char kernel[DESCRIPTION_BYTES], launched[DESCRIPTION_BYTES], freed[DESCRIPTION_BYTES];
    report_describe_name(kernel, sizeof kernel, signature->name);
    report_describe_stack(launched, sizeof launched, diagnose_stack(launch->stack));
    report_describe_stack(freed, sizeof freed, diagnose_stack(object->freed_at));
    report_note("argument %u of the unchecked kernel %s holds a pointer to a freed %" PRIu64
                "-byte buffer, which is an error only if the kernel uses it; freed at %s; "
                "launched at %s",
                argument, kernel, object->size, freed, launched);
}

void signature_refresh(UncheckedLaunch *launch) {
    bool is_current = launch->described == objects_epoch();
    for (uint32_t i = 0; i < launch->buffer_count; i++) {
        UncheckedBuffer *buffer = &launch->buffers[i];
        Object object;
        if ((is_current && !buffer->freed) || !objects_find(buffer->base, &object))
            continue;
        *buffer = buffer_of(&object, buffer->argument);
        if (buffer->freed && !launch->deep.state)
            note_freed(launch, &object, buffer->argument);
    }
}
