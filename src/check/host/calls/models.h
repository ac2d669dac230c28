/* What the functions do whose code we do not run. Each succeeds: the paths on which an allocation
 * or a CUDA call fails are not followed. */
#ifndef WARPSAN_CHECK_HOST_CALLS_MODELS_H
#define WARPSAN_CHECK_HOST_CALLS_MODELS_H

#include "check/host/run/machine.h"

/* Each ends with an empty row. A name that ends in `*` is a prefix, and one that starts with `*`
 * may stand anywhere. Any other also stands for its form for per-thread default streams. The first
 * row that fits counts. */
extern const CallModel models_of_launches[], models_of_graphs[], models_of_device_memory[],
    models_of_devices[], models_of_inputs[], models_of_math[], models_of_libc[],
    models_of_libraries[];

const char *models_plain_name(const Routine *routine); /* without the prefix of a C standard */
const CallModel *models_find(const Routine *routine);
void models_call_unseen(Call *call);
void models_call_cpp_library(Call *call);

void models_do_nothing(Call *call);
uint32_t models_result_width(const Call *call);
Expr models_size(const Call *call, uint32_t i); /* an argument, in 64 bits */
void models_store_number(Call *call, Value pointer, uint64_t offset, Expr number);
Expr models_load_number(Call *call, Value pointer, uint64_t offset, uint32_t size);
Value models_load_pointer(Call *call, Value pointer, uint64_t offset);

/* A new allocation of the host or of the runtime. */
Object *models_allocate(Call *call, CheckMemory memory, Expr size, Fill *fill);

/* An input that comes from this call. */
Expr models_input(Call *call, uint32_t width, const char *origin);

/* The size of what an argument refers to, if it is a reference or the result's place; else 0. */
uint64_t models_referenced_size(Call *call, uint32_t i);
bool models_returns_in_memory(Call *call, uint32_t i);

/* Makes unknown what an unseen call can reach. A variable that waits for a value gets a `kind`. */
void models_forget_effects(Call *call, CheckSymbolKind kind, const char *origin);

#endif
