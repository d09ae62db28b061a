/* Stands in for a header that NVIDIA's runtime wheels lack: what a host compiler needs of it. */
#pragma once
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __forceinline__ __inline__
#define __no_return__
#define __host__
#define __device__
#define __global__
#define __tile__
#define __device_builtin__
#define __device_builtin_surface_type__
#define __device_builtin_texture_type__
#define __cudart_builtin__
#define CUDARTAPI
#define CUDARTAPI_CDECL
