/* Which device a run takes. */
#ifndef WARPSAN_CLI_DEVICE_H
#define WARPSAN_CLI_DEVICE_H

#include "cli/options.h"

/* Turns CLI_DEVICE_AUTO into one of the others. Fails if a GPU was asked for and there is none. */
bool cli_choose_device(CliDevice *device);

#endif
