/* The calls that set up NCCL's device API from the host, where the release has them. */
#if __has_include(<nccl_device/host.h>)

/* These headers define the struct behind ncclWindow_t. It lies in device memory, so a window must
   stay a handle that the host never follows. */
#define ncclWindow_vidmem ncclWindowContents
#include <nccl_device/host.h>
#undef ncclWindow_vidmem

/* The library exports these on Linux too, but the headers declare them only for other builds. */
#undef ncclResetDebugInit
void ncclResetDebugInit(void);
ncclResult_t ncclGinOutboxCreateRequirement(
    int nBlocks, int size_log2, void *outHandle, ncclDevResourceRequirements_t *outReq);
ncclResult_t ncclGinInboxA2ACreateRequirement(
    ncclTeam_t peers, int nBlocks, int size_log2, void *outHandle, ncclDevResourceRequirements_t *outReq);

#endif
