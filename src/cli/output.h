/* A file that the user named for our output. */
#ifndef WARPSAN_CLI_OUTPUT_H
#define WARPSAN_CLI_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct CliOutput {
    const char *path; /* borrowed */
    int file;
} CliOutput;

/* Creates or empties the file, so that a bad path shows before the work starts and an old result
 * cannot pass for a new one. NULL stands for standard output. Fails with a message. */
bool cli_output_open(CliOutput *output, const char *path);

/* Writes all of the bytes and closes the file. Fails with a message. */
bool cli_output_finish(CliOutput *output, const char *bytes, size_t length);

#endif
