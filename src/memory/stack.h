/* Host stacks, interned. Any thread may call; a stack lives as long as the process. */
#ifndef WARPSAN_MEMORY_STACK_H
#define WARPSAN_MEMORY_STACK_H

#include <stdint.h>

/* Deeper stacks are cut short. Past the second limit, new stacks come back as STACK_NONE. */
enum { STACK_MAX_FRAMES = 32, STACK_MAX_COUNT = 1 << 16 };

typedef uint32_t StackId;
#define STACK_NONE 0

/* The caller's stack. Costs a few nanoseconds a frame when the stack was seen before. */
StackId stack_capture(void);

/* Points `frames` at the return addresses, innermost first, and returns their number. */
uint32_t stack_frames(StackId id, void *const **frames);

#endif
