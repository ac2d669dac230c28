#include "launch/modules/amend.h"

#include "abi/pointers.h"
#include "image/fatbin.h"
#include "launch/context.h"
#include "launch/twins/whole.h"
#include "ptx/read.h"
#include "ptx/write.h"

#include <stdlib.h>
#include <string.h>

/* Compiling more than this would keep the program waiting for minutes. Most of a debug build's
 * text is not code. */
enum { MAX_BYTES = 16 << 20, MAX_DEBUG_BYTES = 64 << 20 };

typedef struct Job {
    Amendment *amendment;
    ImageDevice device;
    bool replaces_cubin;
    uint64_t weight; /* of the PTX, as a share of MAX_DEBUG_BYTES */
} Job;

static bool give_up(Amendment *amendment, const char *obstacle, const char *remedy) {
    amend_free(amendment);
    if (!amendment->obstacle)
        *amendment = (Amendment){.obstacle = obstacle, .remedy = remedy};
    return false;
}

static bool devices_are_alike(uint32_t capability) {
    enum { MAX_DEVICES = 64 };
    uint32_t other = capability;
    for (CUdevice device = 1; other == capability && device < MAX_DEVICES; device++)
        other = context_capability_of(device);
    return !other || other == capability;
}

static bool text_has_indirect_call(const ImageEntry *entry) {
    Text text = {0};
    bool has = image_read_ptx(entry, &text, &(Error){0}) && text.length &&
               (strstr(text.bytes, ".callprototype") || strstr(text.bytes, ".calltargets"));
    text_free(&text);
    return has;
}

/* Every module is asked this, so it parses nothing and decompresses little machine code. */
static bool calls_through_pointers(const Image *image, uint32_t capability) {
    ImageEntry entry;
    if (image_choose_entry(image, IMAGE_PTX, capability, &entry))
        return text_has_indirect_call(&entry);
    return image_choose_entry(image, IMAGE_CUBIN, capability, &entry) &&
           (entry.names_source || entry.compression == IMAGE_PLAIN) &&
           text_has_indirect_call(&entry);
}

static void declare_pointer(Text *text, Arena *arena, const PtxPointee *pointee, uint32_t unit) {
    PtxOperand address = {.kind = PTX_OPERAND_SYMBOL, .symbol = pointee->function};
    PtxSymbol variable = {.name = arena_format(arena, POINTER_FORMAT, unit, pointee->name),
                          .linkage = PTX_LINK_VISIBLE,
                          .space = PTX_SPACE_GLOBAL,
                          .type = PTX_U64,
                          .lanes = 1,
                          .initialiser = {&address, 1, 1}};
    text->failed |= !variable.name;
    if (variable.name)
        ptx_write_declaration(text, &variable);
}

/* The PTX that a cubin keeps names debug information that it no longer has. */
static void leave_out_debugging(PtxModule *module, Text *text) {
    module->debug = false;
    module->sections.count = 0;
    text->length = 0;
    ptx_write(text, module);
}

static void pack(const ImageChoice *choice, const PtxModule *module, Text *text) {
    Text options = {0}, fatbin = {0};
    ImageEntry entry = choice->ptx;
    if (entry.kind == IMAGE_CUBIN) {
        image_write_options(&options, choice->options);
        entry = (ImageEntry){.target = entry.target,
                             .options = options.bytes ? options.bytes : "",
                             .options_length = options.length};
    }
    entry.payload = (const uint8_t *)text->bytes;
    entry.payload_size = text->length;
    image_fatbin_write(&fatbin, &entry, module->version);
    fatbin.failed |= options.failed || text->failed;
    text_free(&options);
    text_free(text);
    *text = fatbin;
}

/* Turns a unit's text into its amended image, unless it takes no function's address. */
static bool rewrite(const Job *job, const Image *image, const ImageChoice *choice, uint32_t unit,
                    Text *text) {
    Arena arena = {0};
    PtxModule *module = ptx_read(&arena, text->bytes, text->length, &(Error){0});
    bool is_amended = module && module->pointees.count;
    if (is_amended && job->replaces_cubin && !whole_accepts(module, job->device.capability))
        is_amended = give_up(job->amendment, "the driver cannot compile the module's PTX",
                             "install a driver as new as the CUDA toolkit");
    if (is_amended) {
        if (choice->ptx.kind == IMAGE_CUBIN)
            leave_out_debugging(module, text);
        text_add(text, "\n");
        VEC_EACH (pointee, module->pointees)
            declare_pointer(text, &arena, pointee, unit);
        if (image->kind != IMAGE_PTX)
            pack(choice, module, text);
    }
    arena_free(&arena);
    return is_amended;
}

static const void *keep(Amendment *amendment, Text *text) {
    const void *bytes =
        text->failed ? NULL : arena_copy(&amendment->arena, text->bytes, text->length + 1, 1);
    amendment->size = text->length + 1;
    text_free(text);
    if (!bytes)
        give_up(amendment, "warpsan ran out of memory", NULL);
    return bytes;
}

static bool weigh(Job *job, const ImageChoice *choice) {
    job->replaces_cubin |= choice->has_cubin;
    if (choice->has_cubin)
        job->weight += choice->ptx.size * (choice->ptx.debug ? 1 : MAX_DEBUG_BYTES / MAX_BYTES);
    return job->weight <= MAX_DEBUG_BYTES ||
           give_up(job->amendment, "the module is too large to compile again",
                   "move the code that uses them into a smaller file");
}

/* NULL if it stays as it is. */
static const void *amend_unit(Job *job, const Image *image, uint32_t unit) {
    ImageChoice choice = image_choose_ptx(image, job->device);
    if (choice.verdict != IMAGE_FOUND || choice.is_incomplete || !weigh(job, &choice))
        return NULL;
    Text text = {0};
    const void *amended = image_read_ptx(&choice.ptx, &text, &(Error){0}) && text.length &&
                                  rewrite(job, image, &choice, unit, &text)
                              ? keep(job->amendment, &text)
                              : NULL;
    text_free(&text);
    return amended;
}

static bool can_be_linked(const Image *part, uint32_t capability) {
    ImageEntry entry;
    return image_choose_entry(part, IMAGE_CUBIN, capability, &entry) ||
           image_choose_entry(part, IMAGE_PTX, capability, &entry);
}

/* Finding nothing in the linker's output, the driver links the parts itself. */
static const void *amend_linked(Job *job, const Image *image, ImageWrapper *wrapper) {
    Amendment *amendment = job->amendment;
    uint32_t count = 0, amended = 0;
    while (image->prelinked[count])
        count++;
    const void **parts = arena_copy(&amendment->arena, image->prelinked, count + 1, sizeof *parts);
    ImageEntry linked;
    if (!job->device.ptx_only &&
        image_choose_entry(image, IMAGE_CUBIN, job->device.capability, &linked)) {
        job->replaces_cubin = true;
        job->device.capability = linked.target.architecture;
    }
    for (uint32_t unit = 0; parts && unit < count && !amendment->obstacle; unit++) {
        Image part;
        if (!image_open(&part, parts[unit], IMAGE_SIZE_UNKNOWN, &(Error){0}) ||
            (!job->device.ptx_only && !can_be_linked(&part, job->device.capability))) {
            give_up(amendment, "the driver cannot link the module again", "build without -dlto");
        } else if (!image_is_device_runtime(part.bytes, part.size)) {
            const void *bytes = amend_unit(job, &part, unit);
            amended += bytes != NULL;
            if (bytes)
                parts[unit] = bytes;
        }
    }
    if (!amended || amendment->obstacle)
        return NULL;
    Text empty = {0};
    image_fatbin_write(&empty, NULL, 0);
    wrapper->prelinked = parts;
    return keep(amendment, &empty);
}

static bool is_needed(const Image *image, uint32_t capability) {
    Image part;
    for (const void *const *data = image->prelinked; data && *data; data++)
        if (image_open(&part, *data, IMAGE_SIZE_UNKNOWN, &(Error){0}) &&
            calls_through_pointers(&part, capability))
            return true;
    return calls_through_pointers(image, capability);
}

static Amendment amend(const void *data, size_t size, const uint32_t *input) {
    Amendment amendment = {0};
    Job job = {&amendment, source_device(context_capability_of(0)), .weight = 0};
    Image image;
    if (!job.device.capability || !image_open(&image, data, size, &(Error){0}) ||
        (!input && !is_needed(&image, job.device.capability)))
        return amendment;
    if (image.kind != IMAGE_PTX && !devices_are_alike(job.device.capability)) {
        give_up(&amendment, "the machine has GPUs of several kinds",
                "choose one kind with CUDA_VISIBLE_DEVICES");
        return amendment;
    }
    ImageWrapper wrapper = {0};
    if (image.wrapped)
        memcpy(&wrapper, data, sizeof wrapper);
    wrapper.fatbin = image.prelinked ? amend_linked(&job, &image, &wrapper)
                                     : amend_unit(&job, &image, input ? *input : 0);
    amendment.image = wrapper.fatbin && image.wrapped
                          ? arena_copy(&amendment.arena, &wrapper, 1, sizeof wrapper)
                          : wrapper.fatbin;
    if (amendment.image)
        driver_log("the module uses function pointers, so the driver gets its PTX");
    return amendment;
}

Amendment amend_image(const void *image) {
    return amend(image, IMAGE_SIZE_UNKNOWN, NULL);
}

Amendment amend_file(const char *path) {
    Text file = {0};
    Amendment amendment = {0};
    if (path && text_read_file(&file, path, IMAGE_MAX_ENTRY_BYTES))
        amendment = amend(file.bytes, file.length, NULL);
    text_free(&file);
    return amendment;
}

/* The calls may be in an input that is yet to come. */
Amendment amend_input(CUjitInputType type, const void *data, size_t size, uint32_t unit) {
    bool may_have_ptx = type == CU_JIT_INPUT_PTX ||
                        (type == CU_JIT_INPUT_FATBINARY && !image_is_device_runtime(data, size));
    return may_have_ptx ? amend(data, size, &unit) : (Amendment){0};
}

static CUresult compile_now(CUlibrary library) {
    if (!context_current_handle())
        return CUDA_SUCCESS;
    CUmodule module;
    DriverScope scope = driver_enter(NULL);
    CUresult result = DRIVER_CALL(cuLibraryGetModule, &module, library);
    if (result != CUDA_SUCCESS)
        DRIVER_CALL(cuLibraryUnload, library);
    driver_leave(scope);
    return result;
}

bool amend_was_taken(Amendment *amendment, CUresult result, const CUlibrary *library) {
    if (!amendment->image)
        return false;
    if (result == CUDA_SUCCESS && library)
        result = compile_now(*library);
    return result == CUDA_SUCCESS ||
           give_up(amendment, "the driver could not compile the module's PTX",
                   "run with WARPSAN_DEBUG=1 to see why");
}

void amend_free(Amendment *amendment) {
    arena_free(&amendment->arena);
    amendment->image = NULL;
}
