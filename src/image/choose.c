#include "image/choose.h"

#include "image/cubin.h"

#include <stdio.h>

/* Machine code and `f` targets stay within their major version; `a` targets fit one device. */
static bool can_run(const ImageEntry *entry, uint32_t capability) {
    uint32_t architecture = entry->target.architecture;
    if (entry->target.suffix == 'a')
        return architecture == capability;
    if (entry->kind == IMAGE_CUBIN || entry->target.suffix == 'f')
        return architecture / 10 == capability / 10 && architecture <= capability;
    return architecture <= capability;
}

/* The driver takes the newest architecture, and within that the most specific code. */
static uint64_t rank(ImageTarget target) {
    return 3 * (uint64_t)target.architecture + (target.suffix == 'a' ? 2 : target.suffix == 'f');
}

static bool find_best(const Image *image, ImageKind kind, uint32_t capability, ImageEntry *best) {
    bool found = false;
    ImageEntry entry;
    for (size_t cursor = 0; image_next_entry(image, &cursor, &entry);) {
        if (entry.kind == kind && can_run(&entry, capability) &&
            (!found || rank(entry.target) > rank(best->target))) {
            *best = entry;
            found = true;
        }
    }
    return found;
}

/* With no target, any PTX will do. */
static bool find_ptx(const Image *image, const ImageTarget *target, ImageEntry *entry) {
    for (size_t cursor = 0; image_next_entry(image, &cursor, entry);)
        if (entry->kind == IMAGE_PTX && (!target || rank(entry->target) == rank(*target)))
            return true;
    return false;
}

/* `-gencode arch=compute_80,code=sm_86` makes machine code from an older target's PTX. */
static ImageTarget source_target(const ImageEntry *entry) {
    Text bytes = {0};
    ImageCubin cubin;
    Error unused;
    bool known = entry->compression == IMAGE_PLAIN
                     ? image_cubin_read(entry->payload, entry->payload_size, &cubin, &unused)
                     : image_read_entry(entry, &bytes, &unused) &&
                           image_cubin_read((uint8_t *)bytes.bytes, bytes.length, &cubin, &unused);
    text_free(&bytes);
    if (known && cubin.source_architecture &&
        cubin.source_architecture < entry->target.architecture)
        return (ImageTarget){.architecture = cubin.source_architecture};
    return entry->target;
}

static ImageVerdict match_cubin(const Image *image, const ImageEntry *cubin, ImageEntry *ptx) {
    if (!find_ptx(image, NULL, ptx))
        return IMAGE_NO_PTX;
    /* Decompressing a large cubin only to confirm the usual case would slow every start. */
    if (cubin->compression != IMAGE_PLAIN && find_ptx(image, &cubin->target, ptx))
        return IMAGE_FOUND;
    ImageTarget source = source_target(cubin);
    return find_ptx(image, &source, ptx) ? IMAGE_FOUND : IMAGE_OTHER_TARGET;
}

static void explain(ImageChoice *choice) {
    char name[16];
    snprintf(name, sizeof name, "%u%.1s", choice->target.architecture, &choice->target.suffix);
    snprintf(choice->remedy, sizeof choice->remedy,
             "build with nvcc -gencode arch=compute_%s,code=[sm_%s,compute_%s] "
             "(CMake: CMAKE_CUDA_ARCHITECTURES=%s)",
             name, name, name, name);
    if (choice->verdict == IMAGE_NO_PTX) {
        snprintf(choice->reason, sizeof choice->reason, "the code has no PTX");
    } else if (choice->verdict == IMAGE_OTHER_TARGET) {
        snprintf(choice->reason, sizeof choice->reason,
                 "the machine code is for sm_%s, and there is PTX only for another target", name);
    } else if (choice->verdict == IMAGE_NO_CODE) {
        snprintf(choice->reason, sizeof choice->reason, "there is no code that runs on sm_%s",
                 name);
    } else {
        snprintf(choice->reason, sizeof choice->reason,
                 "separately compiled device code (-rdc) is not supported");
        snprintf(choice->remedy, sizeof choice->remedy,
                 "build without -rdc=true and -dc (CMake: CUDA_SEPARABLE_COMPILATION OFF)");
    }
}

ImageChoice image_choose_ptx(const Image *image, ImageDevice device) {
    ImageChoice choice = {.target.architecture = device.capability};
    ImageEntry cubin = {0};
    if (!device.ptx_only && find_best(image, IMAGE_CUBIN, device.capability, &cubin)) {
        choice.target = cubin.target;
        choice.verdict = match_cubin(image, &cubin, &choice.ptx);
    } else if (find_best(image, IMAGE_PTX, device.capability, &choice.ptx)) {
        choice.target = choice.ptx.target;
    } else {
        bool lacks_ptx = device.ptx_only && !find_ptx(image, NULL, &choice.ptx);
        choice.verdict = lacks_ptx ? IMAGE_NO_PTX : IMAGE_NO_CODE;
    }

    bool found = choice.verdict == IMAGE_FOUND;
    if (found ? choice.ptx.relocatable : image->linked || cubin.relocatable)
        choice.verdict = IMAGE_RELOCATABLE;
    if (choice.verdict != IMAGE_FOUND) {
        choice.ptx = (ImageEntry){0};
        explain(&choice);
    }
    return choice;
}
