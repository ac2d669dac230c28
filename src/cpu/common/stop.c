#include "cpu/common/stop.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { OWN_TROUBLE = 125 };

/* Exit handlers would call back into a library whose lock may be held. */
void cpu_stop(const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "warpsan: %s\n", message);
    _exit(OWN_TROUBLE);
}

void cpu_stop_lacking(const char *what) {
    cpu_stop("the CPU device lacks %s", what);
}
