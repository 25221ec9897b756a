/* Captures the work of `queue` in a CUDA or HIP graph, and replays it:
 *
 *     begin_capture();                   skips the test on other devices
 *     assert_ok(plait_spmv(queue, ...));
 *     const graph g = end_capture();
 *     replay(g); ...; destroy_graph(g);
 *
 * The capture is of the strictest kind, so a call in it that allocates or waits fails. Make fixtures before.
 */
#ifndef SUPPORT_GRAPH_H
#define SUPPORT_GRAPH_H

#include "support/harness.h"

typedef struct graph {
    void *executable;
    size_t nodes;
} graph;

/* Whether the device is driven by CUDA or HIP. */
bool has_graphs(void);
void begin_capture(void);
graph end_capture(void);
/* Launches the graph on the queue's stream, and waits. */
void replay(graph g);
void destroy_graph(graph g);

/* While this is set, the next checked product or solve goes through a graph, so it may not allocate or wait.
 */
extern bool captures_next_call;
void before_checked_call(void);
void after_checked_call(plait_status status);

/* Calls the function of CUDA's driver or of HIP, whichever drives the queue, and asserts that it succeeds:
 *
 *     CALL_VENDOR("cuMemAlloc_v2", "hipMalloc", (void **, size_t), &memory, bytes); */
#define CALL_VENDOR(cuda, hip, parameters, ...) \
    assert_int_equal(((int(*) parameters)vendor_function(cuda, hip))(__VA_ARGS__), 0)
void *vendor_function(const char *cuda, const char *hip);

#endif
