/* Every function of cuda.h exists, so a program that merely refers to one still loads. */
#include "cpu/common/stop.h"

#define FUNCTION CPU_LACKING
#include "cpu/driver_functions.def"
