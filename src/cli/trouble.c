#include "cli/trouble.h"

#include "report/escape.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static char *first_failure;

void *cli_need(void *allocation) {
    if (!allocation) {
        fputs("warpsan: out of memory\n", stderr);
        exit(CLI_TROUBLE);
    }
    return allocation;
}

static char *format_list(const char *format, va_list arguments) {
    char *string;
    return cli_need(vasprintf(&string, format, arguments) < 0 ? NULL : string);
}

char *cli_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = format_list(format, arguments);
    va_end(arguments);
    return string;
}

static void print(const char *message) {
    Text text = {0};
    report_add_printable(&text, message);
    fprintf(stderr, "warpsan: %s\n", text.bytes ? text.bytes : "");
    text_free(&text);
}

void cli_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = format_list(format, arguments);
    va_end(arguments);
    print(message);
    free(message);
}

bool cli_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = format_list(format, arguments);
    va_end(arguments);
    print(message);
    if (first_failure)
        free(message);
    else
        first_failure = message;
    return false;
}

const char *cli_first_failure(void) {
    return first_failure;
}
