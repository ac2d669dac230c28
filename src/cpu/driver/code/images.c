/* From what a program hands over to PTX text, and the linker, which only collects such texts. */
#include "cpu/driver/code/code.h"

#include "cpu/common/stop.h"
#include "image/choose.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

/* What the linker gives in place of a cubin: this line, a NUL, and the texts. The line ends with
 * their hash, so that two outputs differ even to a reader that stops at the NUL. */
static const char linked_magic[] = "// warpsan CPU device: linked PTX 0000000000000000";
enum { HASH_DIGITS = 16, HASH_PLACE = sizeof linked_magic - 1 - HASH_DIGITS };

struct CUlinkState_st {
    CpuObject object;
    Text output;
    CpuLog log;
};

CpuLog cpu_log_open(unsigned count, const CUjit_option *options, void **values) {
    CpuLog log = {0}, information = {0};
    for (unsigned i = 0; i < count && options && values; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            log.errors = values[i];
        else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            log.size = (unsigned)(uintptr_t)values[i];
        else if (options[i] == CU_JIT_INFO_LOG_BUFFER)
            information.errors = values[i];
        else if (options[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES)
            information.size = (unsigned)(uintptr_t)values[i];
    }
    if (information.errors && information.size)
        information.errors[0] = '\0';
    if (log.errors && log.size)
        log.errors[0] = '\0';
    return log;
}

static void log_error(CpuLog log, const Error *error) {
    if (log.errors && error->line)
        snprintf(log.errors, log.size, "line %u: %s", error->line, error->message);
    else if (log.errors)
        snprintf(log.errors, log.size, "%s", error->message);
}

static bool add_ptx(Text *texts, const Image *image, Error *error) {
    ImageChoice choice = image_choose_ptx(image, (ImageDevice){CPU_CAPABILITY, .ptx_only = true});
    for (; choice.verdict == IMAGE_FOUND && choice.ptx.text <= choice.more_texts;
         choice.ptx.text++) {
        size_t before = texts->length;
        if (!image_read_ptx(&choice.ptx, texts, error))
            return false;
        if (texts->length > before)
            text_add_bytes(texts, "", 1);
    }
    return true;
}

/* Separately compiled code keeps its PTX in the fatbins that went into the link. */
static bool add_parts(Text *texts, const Image *image, Error *error) {
    if (!image->prelinked)
        return add_ptx(texts, image, error);
    Image part;
    for (const void *const *data = image->prelinked; *data; data++)
        if (!image_open(&part, *data, IMAGE_SIZE_UNKNOWN, error) || !add_ptx(texts, &part, error))
            return false;
    return true;
}

static void add_linked(Text *texts, const char *bytes, size_t size) {
    for (size_t at = sizeof linked_magic, length; at < size && bytes[at]; at += length + 1) {
        length = strnlen(bytes + at, size - at < PTRDIFF_MAX ? size - at : PTRDIFF_MAX);
        text_add_bytes(texts, bytes + at, length);
        text_add_bytes(texts, "", 1);
    }
}

CUresult cpu_image_add(Text *texts, const void *data, size_t size, CpuLog log) {
    CPU_REQUIRE(data, INVALID_VALUE);
    if (size >= sizeof linked_magic && !strncmp(data, linked_magic, HASH_PLACE)) {
        add_linked(texts, data, size);
        return texts->failed ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
    }
    Image image;
    Error error;
    size_t before = texts->length;
    if (!image_open(&image, data, size, &error) || !add_parts(texts, &image, &error)) {
        log_error(log, &error);
        return CUDA_ERROR_INVALID_IMAGE;
    }
    CPU_REQUIRE(!texts->failed, OUT_OF_MEMORY);
    if (texts->length > before)
        return CUDA_SUCCESS;
    CPU_REQUIRE(image.kind != IMAGE_PTX, INVALID_PTX);
    cpu_stop(
        "the CPU device needs PTX for compute capability 9.0 or older, and this code has none\n"
        "  build with nvcc -arch=sm_90 (CMake: -DCMAKE_CUDA_ARCHITECTURES=90; NVRTC: load the "
        "PTX)");
}

static CUresult read_file(Text *file, const char *path) {
    CPU_REQUIRE(path, INVALID_VALUE);
    CPU_REQUIRE(text_read_file(file, path, IMAGE_MAX_ENTRY_BYTES), FILE_NOT_FOUND);
    return file->length ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cpu_image_add_file(Text *texts, const char *path, CpuLog log) {
    Text file = {0};
    CUresult result = read_file(&file, path);
    if (result == CUDA_SUCCESS)
        result = cpu_image_add(texts, file.bytes, file.length, log);
    text_free(&file);
    return result;
}

CUresult cpu_load_program(CpuProgram *program, const Text *texts, CpuLog log) {
    Error error = {0};
    CpuLoadStatus status = cpu_program_load(program, texts->bytes ? texts->bytes : "", &error);
    if (status == CPU_LOADED)
        return CUDA_SUCCESS;
    log_error(log, &error);
    if (!log.errors)
        fprintf(stderr, "warpsan: the CPU device cannot load PTX: line %u: %s\n", error.line,
                error.message);
    return status == CPU_LOAD_INVALID ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_OUT_OF_MEMORY;
}

static void finish_link(void *object) {
    text_free(&((CUlinkState)object)->output);
}

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *result) {
    CPU_ENTER(context);
    CPU_REQUIRE(result, INVALID_VALUE);
    CUlinkState link = *result = cpu_object_new(sizeof *link, CPU_LINK, NULL, finish_link);
    CPU_REQUIRE(link, OUT_OF_MEMORY);
    link->log = cpu_log_open(count, options, values);
    text_add_bytes(&link->output, linked_magic, sizeof linked_magic);
    return CUDA_SUCCESS;
}

/* The device has the device runtime's functions built in. */
static CUresult add_input(CUlinkState link, CUjitInputType type, const void *data, size_t size) {
    CPU_REQUIRE_HANDLE(link, CPU_LINK);
    CPU_REQUIRE(data, INVALID_VALUE);
    if (type != CU_JIT_INPUT_PTX && image_is_device_runtime(data, size))
        return CUDA_SUCCESS;
    if (type != CU_JIT_INPUT_PTX && type != CU_JIT_INPUT_FATBINARY && type != CU_JIT_INPUT_CUBIN)
        cpu_stop_lacking("the linking of objects, libraries and NVVM IR");
    return cpu_image_add(&link->output, data, size, link->log);
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *options, void **values) {
    (void)name, (void)count, (void)options, (void)values;
    CPU_HOLD_LOCK;
    return add_input(link, type, data, size);
}

CUresult cuLinkAddFile(CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                       CUjit_option *options, void **values) {
    (void)count, (void)options, (void)values;
    CPU_HOLD_LOCK;
    Text file = {0};
    CUresult result = read_file(&file, path);
    if (result == CUDA_SUCCESS)
        result = add_input(link, type, file.bytes, file.length);
    text_free(&file);
    return result;
}

/* A trial load finds the errors that a real link would. */
CUresult cuLinkComplete(CUlinkState link, void **image, size_t *size) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(link, CPU_LINK);
    CPU_REQUIRE(!link->output.failed, OUT_OF_MEMORY);
    CpuProgram trial;
    CUresult result = cpu_load_program(
        &trial, &(Text){.bytes = link->output.bytes + sizeof linked_magic}, link->log);
    cpu_program_free(&trial);
    CPU_TRY(result);
    snprintf(link->output.bytes + HASH_PLACE, HASH_DIGITS + 1, "%016" PRIx64,
             XXH3_64bits(link->output.bytes + sizeof linked_magic,
                         link->output.length - sizeof linked_magic));
    CPU_OFFER(size, link->output.length + 1);
    return CPU_ANSWER(image, link->output.bytes);
}

CUresult cuLinkDestroy(CUlinkState link) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(link, CPU_LINK);
    cpu_object_destroy(link);
    return CUDA_SUCCESS;
}
