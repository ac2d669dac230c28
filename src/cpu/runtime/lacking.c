/* Every function of cuda_runtime_api.h exists, so a program that merely refers to one still loads.
 */
#include "cpu/common/stop.h"

#define FUNCTION CPU_LACKING
#include "cpu/runtime_functions.def"
