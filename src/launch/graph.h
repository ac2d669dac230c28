/* CUDA graphs. A captured launch leaves its twin in the graph, and the program must not see it
 * there. A node that the program adds or sets holds the original, and runs unchecked. One lock
 * guards the table of executable graphs. */
#ifndef WARPSAN_LAUNCH_GRAPH_H
#define WARPSAN_LAUNCH_GRAPH_H

#include "abi/driver.h"

/* The first takes the result of a call that begins a capture, made after capture_beginning. */
CUresult graph_began_capture(CUresult result);
CUresult graph_end_capture(__typeof__(cuStreamEndCapture) *real, CUstream stream, CUgraph *graph);

/* Puts the original in the place of a twin. Its arguments are a prefix of the twin's. `kernel` may
 * be NULL. */
void graph_show_original(CUfunction *function, CUkernel *kernel);

/* Call these after the driver's call has succeeded. */
void graph_instantiated(CUgraphExec executable, CUgraph graph, bool is_update);
void graph_node_set(CUgraphExec executable, CUgraphNode node, CUfunction function, CUkernel kernel);

/* Call this before the driver's. */
void graph_destroying(CUgraphExec executable);

CUresult graph_launch(__typeof__(cuGraphLaunch) *real, CUgraphExec executable, CUstream stream);

#endif
