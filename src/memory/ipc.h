/* CUDA IPC for the heap's objects, which the driver's own handles cannot name. The importer must
 * run under warpsan too. It maps the same memory into its own heap, with the same bounds. */
#ifndef WARPSAN_MEMORY_IPC_H
#define WARPSAN_MEMORY_IPC_H

#include "memory/heap.h"

/* For any address within a live object. */
CUresult ipc_export(CUdeviceptr address, CUipcMemHandle *handle);

bool ipc_is_ours(const CUipcMemHandle *handle);
CUresult ipc_open(HeapContext *context, const CUipcMemHandle *handle, StackId stack,
                  CUdeviceptr *address);
CUresult ipc_close(CUdeviceptr address, StackId stack);

#endif
