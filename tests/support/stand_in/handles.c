/* Lists, and the table of live handles. */

#include "stand_in.h"

static void *table; /* a balanced tree */
static int live[KINDS];
static List spare_stream_handles;
static bool reuse_stream_handles;

Id new_id(void) {
    static Id last;
    return ++last;
}

void append(List *list, void *item) {
    if (list->count == list->room)
        list->items = realloc(list->items, sizeof(void *) * (list->room = 2 * list->room + 2));
    list->items[list->count++] = item;
}

void discard(List *list, void *item) {
    for (size_t n = list->count; n--;)
        if (list->items[n] == item) {
            list->items[n] = list->items[--list->count];
            return;
        }
}

void clear(List *list) {
    free(list->items);
    *list = (List){0};
}

static int by_handle(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((Object *)left)->handle, b = (uintptr_t)((Object *)right)->handle;
    return (a > b) - (a < b);
}

void *create(Kind kind, size_t size, Context *owner) {
    Object *object = calloc(1, size);
    *object = (Object){object, kind, true, new_id(), owner};
    if (kind == STREAM && reuse_stream_handles && spare_stream_handles.count)
        object->handle = spare_stream_handles.items[--spare_stream_handles.count];
    if (owner) append(&owner->resources, object);
    tsearch(object, &table, by_handle);
    live[kind]++;
    return object;
}

/* NULL unless it is alive, and of that kind. */
void *find(const void *handle, Kind kind) {
    Object **found = tfind(&(Object){.handle = (void *)handle}, &table, by_handle);
    return found && (*found)->kind == kind ? *found : NULL;
}

void destroy(void *any) {
    Object *object = any;
    if (!object->alive) return;
    object->alive = false;
    tdelete(object, &table, by_handle);
    live[object->kind]--;
    switch (object->kind) {
    case MEMORY: case HOST_MEMORY: case GLOBAL: case ARRAY: case TEXTURE: release_memory(any); break;
    case EVENT: if (((Event *)any)->file) remove(((Event *)any)->file); break;
    case MODULE: release_module(any); break;
    case GRAPH: case EXECUTABLE: release_graph(any); break;
    case STREAM: append(&spare_stream_handles, object->handle); break;
    default: break;
    }
}

EXPORT int standInLive(Kind kind) {
    LOCKED;
    return live[kind];
}

EXPORT void standInReuseStreamHandles(int on) {
    LOCKED;
    reuse_stream_handles = on;
    if (!on) clear(&spare_stream_handles);
}
