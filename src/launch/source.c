#include "launch/source.h"

#include "ptx/read.h"
#include "report/settings.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define MAX_FILE_BYTES ((size_t)4 << 30)

bool refusal_set(Refusal *refusal, const char *remedy, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(refusal->reason, sizeof refusal->reason, format, arguments);
    va_end(arguments);
    snprintf(refusal->remedy, sizeof refusal->remedy, "%s", remedy ? remedy : "");
    return false;
}

static void begin(Source *source, SourceOptions options) {
    *source = (Source){.optimisation = -1, .load_cache = -1};
    for (unsigned i = 0; i < options.count; i++) {
        int value = (int)(uintptr_t)options.values[i];
        if (options.names[i] == CU_JIT_OPTIMIZATION_LEVEL)
            source->optimisation = value;
        else if (options.names[i] == CU_JIT_CACHE_MODE)
            source->load_cache = value == CU_JIT_CACHE_OPTION_CA   ? IMAGE_CACHE_ALL
                                 : value == CU_JIT_CACHE_OPTION_CG ? IMAGE_CACHE_GLOBAL
                                                                   : IMAGE_CACHE_DEFAULT;
    }
}

void source_from_memory(Source *source, const void *data, bool lasts, SourceOptions options) {
    begin(source, options);
    Image *image = &source->image;
    if (!image_open(image, data, IMAGE_SIZE_UNKNOWN, &source->error) || lasts || image->wrapped)
        return;
    text_add_bytes(&source->copy, image->bytes, image->size);
    image->bytes = (const uint8_t *)source->copy.bytes;
    image->prelinked = NULL;
    if (source->copy.failed)
        error_set(&source->error, "out of memory");
}

void source_from_file(Source *source, const char *path, SourceOptions options) {
    begin(source, options);
    if (text_read_file(&source->copy, path, MAX_FILE_BYTES))
        image_open(&source->image, source->copy.bytes, source->copy.length, &source->error);
    else
        error_set(&source->error, "%s: %s", path, strerror(errno));
}

void source_free(Source *source) {
    for (SourcePtx *ptx = source->targets, *next; ptx; ptx = next) {
        next = ptx->next;
        arena_free(&ptx->arena);
        free(ptx);
    }
    text_free(&source->copy);
}

static bool cubins_are_ignored(void) {
    const char *forced = getenv("CUDA_FORCE_PTX_JIT");
    return report_settings()->cpu_device || (forced && strcmp(forced, "1") == 0);
}

static SourcePtx *add_target(Source *source, uint32_t capability) {
    SourcePtx *ptx = calloc(1, sizeof *ptx);
    if (!ptx)
        return NULL;
    ptx->capability = capability;
    ptx->choice = image_choose_ptx(&source->image, (ImageDevice){capability, cubins_are_ignored()});
    if (ptx->choice.verdict == IMAGE_FOUND) {
        const ImageEntry *entry = &ptx->choice.ptx;
        XXH128_hash_t hash = XXH3_128bits(entry->payload, entry->payload_size);
        memcpy(ptx->hash, &hash, sizeof ptx->hash);
        ptx->options = image_parse_options(entry);
        if (source->optimisation >= 0)
            ptx->options.optimisation = source->optimisation;
        if (source->load_cache >= 0)
            ptx->options.load_cache = (ImageLoadCache)source->load_cache;
    }
    ptx->next = source->targets;
    source->targets = ptx;
    return ptx;
}

SourcePtx *source_choose(Source *source, uint32_t capability, Refusal *refusal) {
    if (source->error.message[0]) {
        refusal_set(refusal, NULL, "the module could not be read: %s", source->error.message);
        return NULL;
    }
    SourcePtx *ptx = source->targets;
    while (ptx && ptx->capability != capability)
        ptx = ptx->next;
    if (!ptx)
        ptx = add_target(source, capability);
    if (!ptx)
        refusal_set(refusal, NULL, "out of memory");
    else if (ptx->choice.verdict != IMAGE_FOUND)
        refusal_set(refusal, ptx->choice.remedy, "%s", ptx->choice.reason);
    else
        return ptx;
    return NULL;
}

const PtxModule *source_parse(SourcePtx *ptx, Refusal *refusal) {
    Error *error = &ptx->error;
    if (!ptx->parsed && !error->message[0]) {
        Text text = {0};
        if (image_read_entry(&ptx->choice.ptx, &text, error))
            ptx->parsed = ptx_read(&ptx->arena, text.bytes ? text.bytes : "", text.length, error);
        text_free(&text);
    }
    if (ptx->parsed)
        return ptx->parsed;
    arena_free(&ptx->arena);
    if (error->line)
        refusal_set(refusal, NULL, "the PTX could not be read at line %u, column %u: %s",
                    error->line, error->column, error->message);
    else
        refusal_set(refusal, NULL, "the PTX could not be read: %s", error->message);
    return NULL;
}
