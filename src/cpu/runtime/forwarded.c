/* Defines the functions of forwarded.def. */
#include "cpu/runtime/runtime.h"

CPU_EXPORT __typeof__(cudaStreamBeginCapture) cudaStreamBeginCapture_ptsz;

#define FORWARD(name, parameters, ...)                                                             \
    cudaError_t name parameters {                                                                  \
        return CPU_CALL(__VA_ARGS__);                                                              \
    }
#include "cpu/runtime/forwarded.def"
