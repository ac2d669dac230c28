#include "cli/output.h"

#include "cli/trouble.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(const CliOutput *output, int cause) {
    return cli_fail("cannot write %s: %s", output->path ? output->path : "standard output",
                    strerror(cause));
}

/* Opening /dev/stdout again would give a second position in the file behind it, and empty it. */
static int standard_stream(const char *path) {
    if (!path || !strcmp(path, "/dev/stdout"))
        return STDOUT_FILENO;
    return strcmp(path, "/dev/stderr") ? -1 : STDERR_FILENO;
}

bool cli_output_open(CliOutput *output, const char *path) {
    *output = (CliOutput){.path = path, .file = -1};
    int stream = standard_stream(path);
    int file = stream >= 0 ? stream : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    /* Above the standard streams, in case one of them is closed. */
    if (file >= 0)
        output->file = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int cause = errno;
    if (stream < 0 && file >= 0)
        close(file);
    return output->file >= 0 || fail(output, cause);
}

bool cli_output_finish(CliOutput *output, const char *bytes, size_t length) {
    /* The program may have removed the file, as `make clean test` would. */
    struct stat status;
    if (fstat(output->file, &status) == 0 && S_ISREG(status.st_mode) && !status.st_nlink) {
        close(output->file);
        if (!cli_output_open(output, output->path))
            return false;
    }
    int cause = 0;
    while (length && !cause) {
        ssize_t written = write(output->file, bytes, length);
        if (written < 0) {
            cause = errno == EINTR ? 0 : errno;
            continue;
        }
        bytes += written;
        length -= (size_t)written;
    }
    if (close(output->file) != 0 && !cause)
        cause = errno;
    return !cause || fail(output, cause);
}
