#include "cli/process.h"

#include "base/vec.h"
#include "cli/trouble.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t held, original_mask;
static struct sigaction original_child_action;

void cli_hold_signals(void) {
    /* Job control must stop us along with the program, or the shell would not get the terminal. */
    static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    sigfillset(&held);
    for (size_t index = 0; index < COUNT_OF(left_alone); index++)
        sigdelset(&held, left_alone[index]);
    sigprocmask(SIG_BLOCK, &held, &original_mask);
    /* If our caller ignores SIGCHLD, the child's status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original_child_action);
}

static void redirect_tool(void) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    int nothing = open("/dev/null", O_RDONLY);
    if (nothing > STDIN_FILENO) {
        dup2(nothing, STDIN_FILENO);
        close(nothing);
    }
}

static _Noreturn void become(const char *const *arguments, bool is_tool, pid_t parent,
                             int error_pipe) {
    /* SIGKILL cannot be passed on, and a timeout that uses it must not leave the GPU busy. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    if (is_tool)
        redirect_tool();
    sigaction(SIGCHLD, &original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    execvp(arguments[0], (char *const *)arguments);
    int cause = errno;
    _exit(write(error_pipe, &cause, sizeof cause) < 0 ? CLI_TROUBLE : CLI_CANNOT_RUN);
}

/* The terminal signals the whole group, so the child has those already. The exception is a hang-up,
 * which goes to the session's leader alone. Our own writes and the child's kill(0) are not for it
 * either. */
static bool is_for_child(const siginfo_t *info, pid_t child) {
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
    return info->si_code <= SI_USER && info->si_pid != child && info->si_pid != getpid();
}

static CliEnding wait_for(pid_t child) {
    int status;
    pid_t ended;
    while ((ended = waitpid(child, &status, WNOHANG)) == 0) {
        siginfo_t info;
        if (sigwaitinfo(&held, &info) > 0 && is_for_child(&info, child))
            kill(child, info.si_signo);
    }
    if (ended < 0)
        return (CliEnding){.start_error = errno, .status = CLI_TROUBLE};
    if (WIFSIGNALED(status))
        return (CliEnding){.status = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
    return (CliEnding){.status = WEXITSTATUS(status)};
}

CliEnding cli_run_process(const char *const *arguments, bool is_tool) {
    int error_pipe[2];
    if (pipe2(error_pipe, O_CLOEXEC) != 0)
        return (CliEnding){.start_error = errno, .status = CLI_TROUBLE};
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        become(arguments, is_tool, parent, error_pipe[1]);
    CliEnding ending = {.start_error = errno, .status = CLI_TROUBLE};
    close(error_pipe[1]);
    if (child > 0) {
        ending = wait_for(child);
        int cause;
        if (read(error_pipe[0], &cause, sizeof cause) == sizeof cause)
            ending = (CliEnding){.start_error = cause,
                                 .status = cause == ENOENT ? CLI_NOT_FOUND : CLI_CANNOT_RUN};
    }
    close(error_pipe[0]);
    return ending;
}

void cli_die_of(int signal) {
    /* A core file of ours would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    exit(128 + signal);
}
