/* Runs a child so that, to its user, it is as if warpsan were not in between. It shares our process
 * group and terminal, and gets the signals that are sent to us. */
#ifndef WARPSAN_CLI_PROCESS_H
#define WARPSAN_CLI_PROCESS_H

#include <stdbool.h>

typedef struct CliEnding {
    int start_error; /* an errno value if the child never ran */
    int status;      /* as a shell has it: 128 plus the signal, if one ended the child */
    int signal;      /* or 0 */
} CliEnding;

/* From now on no signal that can be passed on ends this process, so it always gets to clean up and
 * report. Call once, before cli_run_process. */
void cli_hold_signals(void);

/* Looks for arguments[0] in PATH and waits for it. `is_tool` is for a child that is not the user's
 * program: it gets no input, and its output goes to standard error. */
CliEnding cli_run_process(const char *const *arguments, bool is_tool);

/* Ends this process by the signal, so that a calling shell or script sees the same as without
 * warpsan. */
_Noreturn void cli_die_of(int signal);

#endif
