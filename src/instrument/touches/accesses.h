/* What the instructions other than plain loads, stores and atomics do to memory.
 *
 * Each range that such an instruction reaches becomes a touch: a pseudo-instruction before it, with
 * an address and a guard of its own. The analyses see a touch as they see a load, and it is then
 * replaced by a check's marker. */
#ifndef WARPSAN_INSTRUMENT_TOUCHES_ACCESSES_H
#define WARPSAN_INSTRUMENT_TOUCHES_ACCESSES_H

#include "instrument/twin.h"

/* The operands of a touch. Only one of size 0 has a length: 32 bits, and not 0 under its guard. */
enum { TOUCH_ADDRESS, TOUCH_LENGTH };

typedef enum TouchRole {
    TOUCH_DATA,
    TOUCH_BARRIER, /* that a copy signals */
    TOUCH_MAP,     /* of a tensor */
} TouchRole;

struct Touch {
    PtxForm form; /* of the pseudo-instruction, whose space is that of the address */
    PtxStatement *instruction;
    TwinAccess access;
    uint32_t size, alignment;
    TouchRole role;
};

void accesses_prepare(Routine *routine);
const Touch *accesses_touch(const PtxStatement *statement); /* NULL if it is none */

/* The base of an address operand, in a register. */
PtxOperand accesses_base(const PtxBuilder *builder, const PtxOperand *address, PtxSpace space);

#endif
