/* How a bad access is left out when the program keeps going. */
#ifndef WARPSAN_INSTRUMENT_EMIT_SKIPS_H
#define WARPSAN_INSTRUMENT_EMIT_SKIPS_H

#include "instrument/twin.h"

/* Gives the check of each touch a verdict, and makes its instruction obey that. */
void skips_prepare(Routine *routine);

#endif
