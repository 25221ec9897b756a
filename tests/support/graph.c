#include "support/graph.h"

#include <dlfcn.h>
#include <string.h>

enum { CAPTURE_GLOBAL = 0 };

static bool is_driven_by(const char *runtime)
{
    return strncmp(plait_queue_device(queue)->name, runtime, strlen(runtime)) == 0;
}

bool has_graphs(void)
{
    return is_driven_by("cuda") || is_driven_by("hip");
}

void *vendor_function(const char *cuda, const char *hip)
{
    static const char *const hip_libraries[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
    void *library = is_driven_by("cuda") ? dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) : NULL;
    for (int i = 0; !library && i < COUNT(hip_libraries); i++)
        library = dlopen(hip_libraries[i], RTLD_NOW | RTLD_NOLOAD);
    const char *name = is_driven_by("cuda") ? cuda : hip;
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        fail_test("the driver lacks %s", name);
    return function;
}

/* CUDA's calls on graphs need a current context, and Plait leaves none behind. */
static void enter_context(void)
{
    void *context = NULL;
    if (!is_driven_by("cuda"))
        return;
    CALL_VENDOR("cuStreamGetCtx", "", (void *, void **), plait_queue_stream(queue), &context);
    CALL_VENDOR("cuCtxPushCurrent_v2", "", (void *), context);
}

static void leave_context(void)
{
    void *context;
    if (is_driven_by("cuda"))
        CALL_VENDOR("cuCtxPopCurrent_v2", "", (void **), &context);
}

void begin_capture(void)
{
    if (!has_graphs())
        skip();
    CALL_VENDOR("cuStreamBeginCapture_v2", "hipStreamBeginCapture", (void *, int), plait_queue_stream(queue),
                CAPTURE_GLOBAL);
}

graph end_capture(void)
{
    void *captured = NULL;
    graph g = {0};
    enter_context();
    CALL_VENDOR("cuStreamEndCapture", "hipStreamEndCapture", (void *, void **), plait_queue_stream(queue),
                &captured);
    CALL_VENDOR("cuGraphGetNodes", "hipGraphGetNodes", (void *, void **, size_t *), captured, NULL, &g.nodes);
    CALL_VENDOR("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags",
                (void **, void *, unsigned long long), &g.executable, captured, 0);
    CALL_VENDOR("cuGraphDestroy", "hipGraphDestroy", (void *), captured);
    leave_context();
    return g;
}

void replay(graph g)
{
    enter_context();
    CALL_VENDOR("cuGraphLaunch", "hipGraphLaunch", (void *, void *), g.executable, plait_queue_stream(queue));
    leave_context();
    assert_ok(plait_wait(queue));
}

void destroy_graph(graph g)
{
    enter_context();
    CALL_VENDOR("cuGraphExecDestroy", "hipGraphExecDestroy", (void *), g.executable);
    leave_context();
}

bool captures_next_call;

void before_checked_call(void)
{
    captures_next_call = captures_next_call && has_graphs();
    if (captures_next_call)
        begin_capture();
}

void after_checked_call(plait_status status)
{
    if (captures_next_call) {
        captures_next_call = false;
        const graph g = end_capture();
        replay(g);
        destroy_graph(g);
    }
    assert_ok(status);
}
