/* Why the command could not do its job. */
#ifndef WARPSAN_CLI_TROUBLE_H
#define WARPSAN_CLI_TROUBLE_H

#include <stdbool.h>

/* As `env` has them. */
enum { CLI_TROUBLE = 125, CLI_CANNOT_RUN = 126, CLI_NOT_FOUND = 127 };

/* Prints "warpsan: " and the message, made printable, on standard error. */
void cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* As cli_say, and keeps the first such message for the JSON report. Returns false, so that callers
 * can `return cli_fail(...)`. */
bool cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* NULL if nothing has failed. */
const char *cli_first_failure(void);

/* A string on the heap. Like every function of cli/, it exits when memory runs out. */
char *cli_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Passes on anything but NULL. */
void *cli_need(void *allocation);

#endif
