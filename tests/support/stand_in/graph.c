/* Graphs, their executables, and the user objects that both keep alive. */

#include "stand_in.h"
#include <limits.h>

typedef struct {
    Object head;
    CUhostFn destructor;
    void *data;
    size_t of_program, of_graphs; /* references. A list of user objects holds one for each entry. */
} UserObject;

#define FIND_USER_OBJECT(object, handle, count) \
    FIND(UserObject, object, handle, USER_OBJECT, INVALID_VALUE); \
    REQUIRE(count && count <= INT_MAX, INVALID_VALUE)

static void destroy_if_unused(UserObject *object) {
    if (object->of_program || object->of_graphs) return;
    destroy(object);
    call_back_on_leaving(object->destructor, object->data);
}

static void hold(List *objects, UserObject *object) {
    append(objects, object);
    object->of_graphs++;
}

void release_user_objects(List *objects) {
    EACH(UserObject, each, *objects) {
        each->of_graphs--;
        destroy_if_unused(each);
    }
    clear(objects);
}

EXPORT CUresult cuUserObjectCreate(CUuserObject *handle, void *data, CUhostFn destructor, unsigned count, unsigned flags) {
    ENTER;
    REQUIRE(destructor && count && count <= INT_MAX && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, INVALID_VALUE);
    UserObject *object = create(USER_OBJECT, sizeof *object, NULL);
    object->destructor = destructor;
    object->data = data;
    object->of_program = count;
    *handle = (CUuserObject)object;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuUserObjectRetain(CUuserObject handle, unsigned count) {
    ENTER;
    FIND_USER_OBJECT(object, handle, count);
    object->of_program += count;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuUserObjectRelease(CUuserObject handle, unsigned count) {
    ENTER;
    FIND_USER_OBJECT(object, handle, count);
    FORBID(count > object->of_program, INVALID_VALUE);
    object->of_program -= count;
    destroy_if_unused(object);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGraphRetainUserObject(CUgraph owner, CUuserObject handle, unsigned count, unsigned flags) {
    ENTER;
    FIND(Graph, graph, owner, GRAPH, INVALID_VALUE);
    FIND_USER_OBJECT(object, handle, count);
    REQUIRE(!flags || flags == CU_GRAPH_USER_OBJECT_MOVE, INVALID_VALUE);
    FORBID(flags && count > object->of_program, INVALID_VALUE);
    if (flags) object->of_program -= count;
    hold(&graph->user_objects, object); /* they all go at once, so one stands for `count` */
    return CUDA_SUCCESS;
}

void release_graph(Graph *graph) {
    if (graph->origin) close_capture(graph);
    clear(&graph->operations);
    release_user_objects(&graph->user_objects);
}

EXPORT CUresult cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph handle, unsigned long long flags) {
    IN_CONTEXT;
    TRY(refuse_if_unsafe());
    FIND(Graph, graph, handle, GRAPH, INVALID_VALUE);
    FORBID(flags, INVALID_VALUE);
    Graph *executable = create(EXECUTABLE, sizeof *executable, current()->home);
    executable->source = graph;
    EACH(Operation, op, graph->operations) append(&executable->operations, op);
    EACH(UserObject, object, graph->user_objects) hold(&executable->user_objects, object);
    *result = (CUgraphExec)executable;
    return CUDA_SUCCESS;
}

/* Only the same kinds of work, in the same order, can replace an executable's. */
EXPORT CUresult cuGraphExecUpdate(CUgraphExec target, CUgraph handle, CUgraphNode *node, CUgraphExecUpdateResult *result) {
    IN_CONTEXT;
    TRY(refuse_if_unsafe());
    FIND(Graph, executable, target, EXECUTABLE, INVALID_VALUE);
    FIND(Graph, graph, handle, GRAPH, INVALID_VALUE);
    List *old = &executable->operations, *new = &graph->operations;
    *node = NULL;
    *result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    REQUIRE(old->count == new->count, GRAPH_EXEC_UPDATE_FAILURE);
    for (size_t n = 0; n < old->count; n++)
        REQUIRE(((Operation *)old->items[n])->what == ((Operation *)new->items[n])->what, GRAPH_EXEC_UPDATE_FAILURE);
    for (size_t n = 0; n < old->count; n++) old->items[n] = new->items[n];
    *result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    return CUDA_SUCCESS;
}

/* The node is one of the graph that the executable came from. Replays that are queued keep their copy. */
EXPORT CUresult cuGraphExecKernelNodeSetParams(CUgraphExec handle, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *p) {
    IN_CONTEXT;
    FIND(Graph, executable, handle, EXECUTABLE, INVALID_VALUE);
    FIND(Function, function, p->func, FUNCTION, INVALID_HANDLE);
    List *nodes = &executable->source->operations;
    size_t n = 0;
    while (n < nodes->count && nodes->items[n] != (void *)node) n++;
    FORBID(n == nodes->count || ((Operation *)node)->what != LAUNCH || p->extra, INVALID_VALUE);
    CUlaunchConfig config = *((Operation *)node)->config;
    memcpy(&config.gridDimX, &p->gridDimX, 7 * sizeof(unsigned)); /* the grid, the block and the shared bytes */
    Operation *patched = malloc(sizeof *patched);
    TRY(describe_launch(&config, function, p->kernelParams, patched));
    executable->operations.items[n] = patched;
    return CUDA_SUCCESS;
}

/* The branches of a graph run one after another, in the order in which they were captured. */
EXPORT CUresult cuGraphLaunch(CUgraphExec handle, CUstream on) {
    IN_CONTEXT;
    FIND(Graph, executable, handle, EXECUTABLE, INVALID_VALUE);
    Stream *stream;
    TRY(find_own_stream(on, &stream));
    if (stream->capture) return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    TRY(refuse_legacy_beside_capture(stream));
    EACH(Operation, op, executable->operations) TRY(enqueue(stream, *op));
    List *held = calloc(1, sizeof *held);
    EACH(UserObject, object, executable->user_objects) hold(held, object);
    return enqueue(stream, (Operation){.what = MARK, .user_objects = held});
}

EXPORT CUresult cuGraphDestroy(CUgraph handle) {
    ENTER;
    FIND(Graph, graph, handle, GRAPH, INVALID_HANDLE);
    FORBID(graph->origin, ILLEGAL_STATE);
    destroy(graph);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGraphExecDestroy(CUgraphExec handle) {
    ENTER;
    TRY(refuse_if_unsafe());
    FIND(Graph, executable, handle, EXECUTABLE, INVALID_HANDLE);
    destroy(executable);
    return CUDA_SUCCESS;
}
