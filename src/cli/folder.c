#include "cli/folder.h"

#include "base/vec.h"
#include "cli/trouble.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool cli_suits_loader(const char *path) {
    return !strpbrk(path, " :;$");
}

static char *make_in(const char *parent) {
    char *absolute = parent ? realpath(parent, NULL) : NULL;
    char *path = NULL;
    if (absolute && cli_suits_loader(absolute))
        path = cli_format("%s/warpsan-XXXXXX", absolute);
    free(absolute);
    if (path && mkdtemp(path))
        return path;
    free(path);
    return NULL;
}

char *cli_make_folder(void) {
    const char *parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t index = 0; index < COUNT_OF(parents); index++) {
        char *path = make_in(parents[index]);
        if (path)
            return path;
    }
    cli_fail("cannot make a temporary folder (%s); set TMPDIR to a writable one", strerror(errno));
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void cli_remove_folder(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
