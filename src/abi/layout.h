/* Numbers that the host and checked kernels agree on. Only macros: the device helpers, which are
 * PTX, are preprocessed with this file. */
#ifndef WARPSAN_ABI_LAYOUT_H
#define WARPSAN_ABI_LAYOUT_H

/* Class k has slots of 2^k bytes and starts at address k << HEAP_CLASS_SHIFT. */
#define HEAP_CLASS_SHIFT 41
#define HEAP_FIRST_CLASS 9
#define HEAP_LAST_CLASS 40

/* The size table starts with a directory of one 64-bit word for each value of
 * min(address >> HEAP_CLASS_SHIFT, TABLE_CLASSES - 1). The word is 0 where the addresses are not
 * ours. Otherwise it is the address of an array of 2^n slot entries, plus n << TABLE_COUNT_SHIFT.
 * Slots past the array's end hold nothing. Running kernels may still read a replaced array. */
#define TABLE_CLASSES 64
#define TABLE_COUNT_SHIFT 56

/* A slot entry is 64 bits, and 0 for a slot that was never used. Its low ENTRY_SIZE_BITS are the
 * object's size. The ENTRY_START_BITS above them are the object's distance from the start of the
 * slot. Free sets the top bit and leaves the rest. */
#define ENTRY_SIZE_BITS 41
#define ENTRY_START_BITS 21
#define ENTRY_FREED_BIT 63

/* No device can reach an address below the first or from the second on. */
#define ADDRESS_LOWEST 0x10000
#define ADDRESS_LIMIT 0x1000000000000

/* Byte offsets in a twin's constant state. The addresses of its variables follow. */
#define STATE_MAILBOX 0 /* Mailbox, in pinned host memory */
#define STATE_SCRATCH 8 /* SCRATCH_BYTES of zeroed device memory, one for each context */
#define STATE_TABLE 16  /* a copy of the size table in device memory; may lag behind */
#define STATE_MIRROR 24 /* the size table in pinned host memory; always current */
#define STATE_TWIN 32   /* the host's number for this twin, copied into its faults */
#define STATE_ZERO 36   /* the upper half of that: a 0 that the compiler cannot see */
#define STATE_LOWEST 40 /* this process has nothing below it */
#define STATE_VARIABLES 48

#define TWIN_RANGE_MARK_SHIFT 56 /* see twin.h */

#define MAILBOX_FAULTS 1024
#define MAILBOX_PROBES 64

/* Byte offsets in a Fault. */
#define FAULT_ADDRESS 0
#define FAULT_BASE 8
#define FAULT_SIZE 16
#define FAULT_LAUNCH 24
#define FAULT_TWIN 28
#define FAULT_SITE 32
#define FAULT_FLAGS 36
#define FAULT_THREAD 40
#define FAULT_BLOCK 52
#define FAULT_CALLERS 64
#define FAULT_SEQUENCE 72
#define FAULT_DETAIL 80
#define FAULT_BYTES 128

/* Fault flags. */
#define FAULT_IS_GROUP 1 /* the site and address are those of a group's first member */
#define FAULT_IN_SHARED 2
#define FAULT_IN_LOCAL 4
#define FAULT_IN_CONSTANT 8
#define FAULT_IN_HEAP 16 /* the object is from malloc in a kernel */

/* What a search for the object at an address returns, beside its base and size. */
#define FOUND_NOTHING 0
#define FOUND_NEAR                                                                                 \
    1 /* the address is in the object, or in memory beside it that nothing else has */
#define FOUND_NAMED 2 /* and a pointer with that value can only be meant for this object */
#define FOUND_START 3 /* likewise, except for accesses below it: it may be the end of another */

/* What the slow path is told of an access, in one word: the first byte that counts, the alignment,
 * whether to go on after a fault, and how many bytes count. */
#define SHAPE_ALIGNMENT_SHIFT 5
#define SHAPE_KEEP_GOING 0x2000
#define SHAPE_LENGTH_SHIFT 14
#define FAULT_LENGTH_SHIFT SHAPE_LENGTH_SHIFT /* a fault's flags end with that length */

/* A pointer to local or shared memory that may be stored carries a tag in its upper half: the mark,
 * a bit for shared memory, a number, and a 1 from which a negative offset may borrow. The lower
 * half is the signed offset in the space. */
#define TAG_MARK 0x36
#define TAG_MARK_SHIFT 57
#define TAG_SHARED 0x1000000
#define TAG_NUMBERS 0x7fffff
#define TAG_OFFSET_LIMIT 0x2000000 /* of a value that is taken for such a pointer */
#define TAG_SEED_FACTOR 0x1e3779   /* a launch's first number is its own times this */

/* Byte offsets in a frame record, which lists a running function's tagged arrays. It is in local
 * memory, and so are the addresses in it. The nth array has the nth number from the first. */
#define RECORD_CALLER 0  /* the next record outwards, or RECORD_NONE */
#define RECORD_COUNTER 4 /* the address of the thread's next free number */
#define RECORD_FIRST 8
#define RECORD_COUNT 12
#define RECORD_ARRAYS 16 /* the start and the size of each, in 32 bits */
#define RECORD_NONE 0xffffffff

/* Byte offsets in the scratch memory, which only kernels use. */
#define SCRATCH_CLAIMED 0  /* faults numbered so far */
#define SCRATCH_HEAP 128   /* 128 bytes for the record of the device heap */
#define SCRATCH_LOCKS 256  /* one word for each probe record */
#define SCRATCH_PAGES 1024 /* foreign pages that a probe found to be readable */
#define SCRATCH_PAGE_COUNT 8192
#define SCRATCH_PAGE_SHIFT 21
#define SCRATCH_SITES (SCRATCH_PAGES + 8 * SCRATCH_PAGE_COUNT) /* those already reported */
#define SCRATCH_SITE_BITS 13
#define SCRATCH_SITE_TRIES 64
#define SCRATCH_BYTES (SCRATCH_SITES + 8 * ((1 << SCRATCH_SITE_BITS) + SCRATCH_SITE_TRIES))

#endif
