/* Hands a file descriptor to another process of the same user, over an abstract unix socket. */
#ifndef WARPSAN_MEMORY_HANDOVER_H
#define WARPSAN_MEMORY_HANDOVER_H

#include <stdbool.h>
#include <stdint.h>

/* A question or an answer, which mean nothing here. */
typedef struct HandoverMessage {
    uint64_t words[2];
} HandoverMessage;

/* Replaces the question by its answer. Returns a descriptor, which the caller closes, or -1. */
typedef int HandoverService(HandoverMessage *message);

/* Starts this process's one serving thread, if it is not running, and returns the socket's random
 * name. 0 on failure. Any thread may call. */
uint64_t handover_serve(HandoverService *service);

/* Asks the process that serves `name`. */
int handover_ask(uint64_t name, HandoverMessage *message);

#endif
