/* Makes small fatbins and cubins, laid out as nvcc's are. */
#ifndef WARPSAN_TESTS_FATBINS_H
#define WARPSAN_TESTS_FATBINS_H

#include "base/vec.h"
#include "image/choose.h"
#include "image/options.h"

#include <elf.h>
#include <lz4.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include <cmocka.h>

#define SAMPLE_PTX ".version 9.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }\n"

typedef struct Part {
    ImageKind kind; /* IMAGE_FATBIN, which is 0, ends a list */
    ImageTarget target;
    ImageCompression compression;
    const char *options;
    uint16_t source_architecture; /* of a cubin */
} Part;

typedef struct Cubin {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[32];
    uint16_t note[16];
} Cubin;

static inline Cubin make_cubin(uint32_t architecture, uint16_t source_architecture) {
    return (Cubin){
        .header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, [EI_ABIVERSION] = 8},
                   .e_type = ET_EXEC,
                   .e_machine = 190,
                   .e_shoff = offsetof(Cubin, sections),
                   .e_flags = architecture << 8,
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 3,
                   .e_shstrndx = 1},
        .sections[1] = {.sh_type = SHT_STRTAB, .sh_offset = offsetof(Cubin, names), .sh_size = 32},
        .sections[2] = {.sh_name = 1,
                        .sh_type = SHT_NOTE,
                        .sh_offset = offsetof(Cubin, note),
                        .sh_size = 32},
        .names = "\0.note.nv.cuinfo",
        .note[13] = source_architecture,
    };
}

static inline void put(void *bytes, size_t offset, uint64_t value, size_t size) {
    memcpy((char *)bytes + offset, &value, size);
}

static inline size_t pack(ImageCompression compression, char *out, const void *in, size_t size) {
    if (compression == IMAGE_ZSTD)
        return ZSTD_compress(out, 1024, in, size, 1);
    if (compression == IMAGE_LZ4)
        return (size_t)LZ4_compress_default(in, out, (int)size, 1024);
    memcpy(out, in, size);
    return size;
}

static inline void add_part(Text *fatbin, const Part *part) {
    static const uint64_t compression_flags[] = {[IMAGE_LZ4] = 0x2000, [IMAGE_ZSTD] = 0x8000};
    Cubin cubin = make_cubin(part->target.architecture, part->source_architecture);
    bool is_ptx = part->kind == IMAGE_PTX;
    size_t raw_size = is_ptx ? sizeof SAMPLE_PTX : sizeof cubin;
    char header[192] = "", payload[1024] = "";
    size_t size = pack(part->compression, payload, is_ptx ? (void *)SAMPLE_PTX : &cubin, raw_size);
    size_t padded = (size + 7) / 8 * 8;
    uint64_t suffix = part->target.suffix == 'a' ? 0x100000 : part->target.suffix ? 0x200000 : 0;

    put(header, 0, is_ptx ? 1 : part->kind == IMAGE_CUBIN ? 2 : 8, 2);
    put(header, 4, sizeof header, 4);
    put(header, 8, padded, 8);
    put(header, 28, part->target.architecture, 4);
    put(header, 40, 0x11 | suffix | compression_flags[part->compression], 8);
    if (part->compression != IMAGE_PLAIN) {
        put(header, 16, size, 4);
        put(header, 56, raw_size, 8);
    }
    if (part->options) {
        put(header, 20, 64, 4);
        put(header, 64, 72, 4);
        put(header, 68, strlen(part->options), 4);
        memcpy(header + 72, part->options, strlen(part->options) + 1);
    }
    text_add_bytes(fatbin, header, sizeof header);
    text_add_bytes(fatbin, payload, padded);
}

static inline Text make_fatbin(const Part *parts) {
    Text fatbin = {0};
    text_add_bytes(&fatbin, "\x50\xed\x55\xba\1\0\x10\0\0\0\0\0\0\0\0\0", 16);
    for (; parts->kind != IMAGE_FATBIN; parts++)
        add_part(&fatbin, parts);
    put(fatbin.bytes, 8, fatbin.length - 16, 8);
    return fatbin;
}

#define FATBIN(...) make_fatbin((Part[]){__VA_ARGS__, {0}})
#define PTX(...)                                                                                   \
    { .kind = IMAGE_PTX, .target = __VA_ARGS__ }
#define CUBIN(...)                                                                                 \
    { .kind = IMAGE_CUBIN, .target = __VA_ARGS__ }

#endif
