/* Finds the allocation that an error is about. */
#ifndef WARPSAN_LAUNCH_FAULTS_DIAGNOSE_OBJECT_H
#define WARPSAN_LAUNCH_FAULTS_DIAGNOSE_OBJECT_H

#include "abi/fault.h"
#include "abi/twin.h"
#include "memory/heap.h"
#include "memory/objects.h"
#include "report/record.h"

ReportStack diagnose_stack(StackId id);
ReportAccess diagnose_access_kind(TwinAccess access);

/* Fills in the space, the object, and the stacks of its allocation and, if it is freed, its free.
 */
void diagnose_set_object(ReportError *error, const Object *object);

/* For a fault in memory that the host allocated, or in none. Corrects the kind and the space. */
void diagnose_global(const Fault *fault, ReportError *error);

/* The verdict is HEAP_UNKNOWN for a free that the driver refused. */
void diagnose_free(HeapVerdict verdict, uint64_t address, StackId stack);

#endif
