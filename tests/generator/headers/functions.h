#include <stdbool.h>
#include <stddef.h>

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define PER_THREAD(name) name##_ptsz
#else
#define PER_THREAD(name) name
#endif
#define copy PER_THREAD(copy_v2)
#define finish PER_THREAD(finish)

typedef enum { STATUS_SUCCESS, STATUS_FAILURE } Status;
typedef struct Queue_st *Queue;
typedef const struct Queue_st *ConstQueue;
typedef struct { unsigned x, y, z; } Extent;
typedef void (*Notify)(Queue queue, Status status, void *data);
typedef int Compare(const void *, const void *);

const char *statusString(Status status);
Status copy(void *to, const void *from, size_t size, Queue queue);
Status finish(ConstQueue);
__attribute__((deprecated("use finish"))) Status idle(void);
Extent grow(Extent extent, float factor, bool round);
void sort(int items[], Compare *compare, Notify notify, void (*done)(void));
int say(const char *format, ...);

extern Status __open_1_0(Queue *queue, const char *const *options);
static inline Status open_queue(Queue *queue, const char **options) { return __open_1_0(queue, options); }
static inline int twice(int x) { return 2 * x; }

#ifdef _WIN32
typedef struct { void *handle; } Native;
#elif defined(__aarch64__)
typedef struct { short descriptor; } Native;
#else
typedef struct { int descriptor; } Native;
#endif
