/* From what a program hands over to PTX text, and the linker, which only collects such texts. */
#include "cpu/driver/code/code.h"

#include "cpu/common/stop.h"
#include "image/choose.h"

#include <stdio.h>
#include <string.h>

/* What the linker gives in place of a cubin: this, a NUL, and the texts. */
static const char linked_magic[] = "// warpsan CPU device: linked PTX\n";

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

void cpu_log_error(CpuLog log, const Error *error) {
    if (log.errors && error->line)
        snprintf(log.errors, log.size, "line %u: %s", error->line, error->message);
    else if (log.errors)
        snprintf(log.errors, log.size, "%s", error->message);
}

static bool find_ptx(const Image *image, ImageEntry *best) {
    ImageChoice choice = image_choose_ptx(image, (ImageDevice){CPU_CAPABILITY, .ptx_only = true});
    *best = choice.ptx;
    if (choice.verdict != IMAGE_RELOCATABLE)
        return choice.verdict == IMAGE_FOUND;
    ImageEntry entry;
    for (size_t cursor = 0; image_next_entry(image, &cursor, &entry);)
        if (entry.kind == IMAGE_PTX && entry.target.architecture <= CPU_CAPABILITY &&
            entry.target.architecture >= best->target.architecture)
            *best = entry;
    return best->kind == IMAGE_PTX;
}

static bool add_ptx(Text *texts, const Image *image, Error *error) {
    ImageEntry entry;
    size_t before = texts->length;
    if (find_ptx(image, &entry) && !image_read_entry(&entry, texts, error))
        return false;
    if (texts->length > before)
        text_add_bytes(texts, "", 1);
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
    if (size >= sizeof linked_magic && !strncmp(data, linked_magic, sizeof linked_magic)) {
        add_linked(texts, data, size);
        return texts->failed ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
    }
    Image image;
    Error error;
    size_t before = texts->length;
    if (!image_open(&image, data, size, &error) || !add_parts(texts, &image, &error)) {
        cpu_log_error(log, &error);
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

CUresult cpu_image_add_file(Text *texts, const char *path, CpuLog log) {
    CPU_REQUIRE(path, INVALID_VALUE);
    Text file = {0};
    CUresult result = !text_read_file(&file, path, IMAGE_MAX_ENTRY_BYTES)
                          ? CUDA_ERROR_FILE_NOT_FOUND
                      : file.length ? cpu_image_add(texts, file.bytes, file.length, log)
                                    : CUDA_ERROR_INVALID_IMAGE;
    text_free(&file);
    return result;
}

CUresult cpu_load_program(CpuProgram *program, const Text *texts, CpuLog log) {
    Error error = {0};
    CpuLoadStatus status = cpu_program_load(program, texts->bytes ? texts->bytes : "", &error);
    if (status == CPU_LOADED)
        return CUDA_SUCCESS;
    cpu_log_error(log, &error);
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

static CUresult check_input(CUlinkState link, CUjitInputType type) {
    CPU_REQUIRE_HANDLE(link, CPU_LINK);
    if (type != CU_JIT_INPUT_PTX && type != CU_JIT_INPUT_FATBINARY && type != CU_JIT_INPUT_CUBIN)
        cpu_stop_lacking("the linking of objects, libraries and NVVM IR");
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *options, void **values) {
    (void)name, (void)count, (void)options, (void)values;
    CPU_HOLD_LOCK;
    CPU_TRY(check_input(link, type));
    return cpu_image_add(&link->output, data, size, link->log);
}

CUresult cuLinkAddFile(CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                       CUjit_option *options, void **values) {
    (void)count, (void)options, (void)values;
    CPU_HOLD_LOCK;
    CPU_TRY(check_input(link, type));
    return cpu_image_add_file(&link->output, path, link->log);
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
    CPU_OFFER(size, link->output.length + 1);
    return CPU_ANSWER(image, link->output.bytes);
}

CUresult cuLinkDestroy(CUlinkState link) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(link, CPU_LINK);
    cpu_object_destroy(link);
    return CUDA_SUCCESS;
}
