/* A checked program that does what each of its arguments says. */
#include "report/report.h"
#include "report/settings.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void pretend_double_free(void);

static void release(void) {
    pretend_double_free(); /* FREE */
}

static void print_settings(void) {
    const ReportSettings *settings = report_settings();
    printf("keep_going=%d\nno_proof=%d\nnative_allocator=%d\ndisabled_passes=%u\ncache=%s\n",
           settings->keep_going, settings->no_proof, settings->native_allocator,
           settings->disabled_passes, settings->cache_folder ? settings->cache_folder : "");
}

int main(int count, char **arguments) {
    for (int index = 1; index < count; index++) {
        const char *act = arguments[index];
        if (!strcmp(act, "error"))
            release(); /* CALL */
        else if (!strcmp(act, "checked"))
            report_count(report_counter(REPORT_CHECKED, "_Z5scalePfi", NULL, NULL));
        else if (!strcmp(act, "unchecked"))
            report_count(report_counter(REPORT_UNCHECKED, "_Z5scalePfi", "no PTX", "add a flag"));
        else if (!strcmp(act, "settings"))
            print_settings();
        else if (!strcmp(act, "kill"))
            raise(SIGKILL);
        else if (!strcmp(act, "exec"))
            execlp("true", "true", (char *)NULL);
        else
            _exit((int)strtol(act, NULL, 10));
    }
    return 0;
}
