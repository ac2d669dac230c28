/* A failure as a value: what went wrong, and where in the input. */
#ifndef WARPSAN_BASE_ERROR_H
#define WARPSAN_BASE_ERROR_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Error {
    uint32_t line, column; /* from 1; 0 when the input is not text or the failure has no place */
    char message[256];
} Error;

/* Fills in an error with no line. Returns false, so that callers can `return error_set(...)`. */
bool error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
