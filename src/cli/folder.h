/* The run's private temporary folder. */
#ifndef WARPSAN_CLI_FOLDER_H
#define WARPSAN_CLI_FOLDER_H

#include <stdbool.h>

/* Whether a path can stand in LD_PRELOAD and LD_LIBRARY_PATH, which have no way to quote. */
bool cli_suits_loader(const char *path);

/* An absolute path that suits the loader, which the caller frees. NULL, after a message, if there
 * is nowhere to make it. */
char *cli_make_folder(void);

/* Removes it with all that is in it. Links are not followed. */
void cli_remove_folder(const char *path);

#endif
