"""Every query that changes nothing, with its arguments; or else why it is left out.

A row names functions, and makes their inputs in C's order from the scene `s` and the checked
module `m`. A list holds alternatives, of which every combination is asked; a tuple is a C array.
Wrong inputs stand beside the right ones, so that errors are compared too.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from .callers import Count

NO_SUCH = 9999  # as an ordinal, an index or a member of an enum
DEVICES = [0, NO_SUCH]
NOWHERE = 4096  # an address that nothing has


def every(enum: Any) -> list[Any]:
    """Its members, and one that it lacks. A closing MAX has another value in each release."""
    return [each for each in enum if not each.name.endswith(("_MAX", "Max"))] + [enum(NO_SUCH)]


def streams(s: Any) -> list[Any]:
    return [0, s.stream]


def pointers(s: Any) -> list[Any]:
    return [s.memory + 100, s.pinned, s.pooled, s.mapped, s.pageable]


def nodes(s: Any) -> list[Any]:
    return [s.kernel_node, s.memset_node, s.memcpy_node, s.child_node, s.record_node]


def on_device(location: Any) -> Any:
    return location(type=1, id=0)


def pointer_attributes(m: Any, where: list[Any], names: str) -> tuple[Any, ...]:
    attributes = tuple(getattr(m, f"CU_POINTER_ATTRIBUTE_{name}") for name in names.split())
    return Count(len(attributes)), attributes, where


def atomic_operations(enum: Any) -> tuple[Any, ...]:
    operations = tuple(every(enum)[:-1])
    return operations, Count(len(operations))


def cluster_launch(m: Any) -> Any:
    cluster = m.CUlaunchAttribute(id=m.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    cluster.value.clusterDim = (2, 1, 1)
    return m.CUlaunchConfig(16, 1, 1, 128, 1, 1, attrs=ctypes.pointer(cluster), numAttrs=1)


def runtime_cluster_launch(m: Any) -> Any:
    cluster = m.cudaLaunchAttribute(id=m.cudaLaunchAttributeClusterDimension)
    cluster.val.clusterDim = (2, 1, 1)
    return m.cudaLaunchConfig_t((16, 1, 1), (128, 1, 1), attrs=ctypes.pointer(cluster), numAttrs=1)


_BLOCKS = [128, 1024, 0]
_SHARED = [0, 40_000]
_ROWS: dict[str, Callable[[Any, Any], tuple[Any, ...]]] = {
    # Versions, errors and entry points
    "cuDriverGetVersion cudaDriverGetVersion cudaRuntimeGetVersion": lambda s, m: (),
    "cuGetErrorName cuGetErrorString": lambda s, m: (every(m.CUresult),),
    "cudaGetErrorName cudaGetErrorString": lambda s, m: (every(m.cudaError_t),),
    "cudaPeekAtLastError cudaGetLastError": lambda s, m: (),
    "cuGetProcAddress": lambda s, m: ([b"cuMemAlloc", b"cuMemcpy"], 11080, [0, 2]),
    "cudaGetDriverEntryPoint": lambda s, m: ([b"cuMemAlloc", b"cuNoSuchCall"], [0, 2]),
    "cudaGetDriverEntryPointByVersion": lambda s, m: ([b"cuMemAlloc", b"cuNoSuchCall"], 12000, 0),
    # Devices
    "cuDeviceGetCount cudaGetDeviceCount cudaGetDevice cudaGetDeviceFlags": lambda s, m: (),
    """cuDeviceGet cuDeviceGetUuid cuDeviceGetLuid cuDeviceTotalMem cuDeviceGetProperties
    cuDeviceComputeCapability cuDevicePrimaryCtxGetState cuDeviceGetFabricClusterUuid
    cuDeviceGetCliqueCount cudaGetDeviceProperties""": lambda s, m: (DEVICES,),
    "cuDeviceGetName cuDeviceGetPCIBusId cudaDeviceGetPCIBusId": lambda s, m: (Count(256), DEVICES),
    "cuDeviceGetByPCIBusId cudaDeviceGetByPCIBusId": lambda s, m: ([s.bus_id, b"ffff:ff:1f.0"],),
    "cuDeviceGetAttribute": lambda s, m: (every(m.CUdevice_attribute), DEVICES),
    "cudaDeviceGetAttribute": lambda s, m: (every(m.cudaDeviceAttr), DEVICES),
    "cudaChooseDevice": lambda s, m: (m.cudaDeviceProp(major=5),),
    "cuDeviceGetTexture1DLinearMaxWidth": lambda s, m: (m.CU_AD_FORMAT_FLOAT, [1, 4], DEVICES),
    "cudaDeviceGetTexture1DLinearMaxWidth": lambda s, m: (
        m.cudaChannelFormatDesc(x=32, f=m.cudaChannelFormatKindFloat),
        DEVICES,
    ),
    "cuDeviceGetExecAffinitySupport": lambda s, m: (every(m.CUexecAffinityType), DEVICES),
    "cuDeviceGetHostAtomicCapabilities": lambda s, m: (
        *atomic_operations(m.CUatomicOperation),
        DEVICES,
    ),
    "cudaDeviceGetHostAtomicCapabilities": lambda s, m: (
        *atomic_operations(m.cudaAtomicOperation),
        DEVICES,
    ),
    "cuDeviceCanAccessPeer cudaDeviceCanAccessPeer": lambda s, m: (0, [0, 1, NO_SUCH]),
    "cuDeviceGetP2PAttribute": lambda s, m: (every(m.CUdevice_P2PAttribute), 0, [0, 1]),
    "cudaDeviceGetP2PAttribute": lambda s, m: (every(m.cudaDeviceP2PAttr), 0, [0, 1]),
    "cuDeviceGetP2PAtomicCapabilities": lambda s, m: (
        *atomic_operations(m.CUatomicOperation),
        0,
        1,
    ),
    "cudaDeviceGetP2PAtomicCapabilities": lambda s, m: (
        *atomic_operations(m.cudaAtomicOperation),
        0,
        1,
    ),
    "cuDeviceGetDevResource": lambda s, m: (DEVICES, every(m.CUdevResourceType)),
    "cudaDeviceGetDevResource": lambda s, m: (DEVICES, every(m.cudaDevResourceType)),
    # Contexts
    """cuCtxGetCurrent cuCtxGetDevice cuCtxGetFlags cuCtxGetCacheConfig cuCtxGetSharedMemConfig
    cuCtxGetStreamPriorityRange cudaDeviceGetCacheConfig cudaThreadGetCacheConfig
    cudaDeviceGetSharedMemConfig cudaDeviceGetStreamPriorityRange""": lambda s, m: (),
    "cuCtxGetDevice_v2 cuCtxGetId cuCtxGetApiVersion": lambda s, m: ([s.context, 0],),
    "cuCtxGetLimit": lambda s, m: (every(m.CUlimit),),
    "cudaDeviceGetLimit cudaThreadGetLimit": lambda s, m: (every(m.cudaLimit),),
    "cuCtxGetExecAffinity": lambda s, m: (every(m.CUexecAffinityType),),
    "cuCtxGetDevResource": lambda s, m: (s.context, every(m.CUdevResourceType)),
    "cuGreenCtxGetDevResource": lambda s, m: (s.green_context, every(m.CUdevResourceType)),
    "cuGreenCtxGetId": lambda s, m: (s.green_context,),
    # Streams and events
    """cuStreamGetPriority cuStreamGetFlags cuStreamGetId cuStreamGetDevice cuStreamGetCtx
    cudaStreamGetPriority cudaStreamGetFlags cudaStreamGetId cudaStreamGetDevice""": lambda s, m: (
        streams(s),
    ),
    "cuStreamGetGreenCtx": lambda s, m: ([s.stream, s.green_stream],),
    "cuStreamGetAttribute": lambda s, m: (s.stream, every(m.CUstreamAttrID)),
    "cudaStreamGetAttribute": lambda s, m: (s.stream, every(m.cudaStreamAttrID)),
    "cuStreamGetDevResource": lambda s, m: (s.stream, every(m.CUdevResourceType)),
    "cudaStreamGetDevResource": lambda s, m: (s.stream, every(m.cudaDevResourceType)),
    "cuStreamQuery cudaStreamQuery": lambda s, m: ([s.stream, s.busy_stream()],),
    """cuStreamIsCapturing cuStreamGetCaptureInfo
    cudaStreamIsCapturing cudaStreamGetCaptureInfo""": lambda s, m: (
        [s.stream, s.capturing_stream()],
    ),
    "cuEventQuery cudaEventQuery": lambda s, m: ([s.end, s.pending_event()],),
    "cuEventElapsedTime cudaEventElapsedTime": lambda s, m: (s.start, [s.end, s.untimed_event]),
    # Memory and pointers
    "cuMemGetInfo cudaMemGetInfo": lambda s, m: (),
    "cuMemGetAddressRange": lambda s, m: ([s.memory + 100, s.mapped, NOWHERE],),
    "cuMemHostGetFlags cudaHostGetFlags": lambda s, m: ([s.pinned, s.pageable],),
    "cuMemHostGetDevicePointer cudaHostGetDevicePointer": lambda s, m: ([s.pinned, s.pageable], 0),
    "cuPointerGetAttribute": lambda s, m: (every(m.CUpointer_attribute), pointers(s)),
    "cuPointerGetAttributes": lambda s, m: pointer_attributes(
        m,
        pointers(s)[:-1],  # cuda-bindings reads the ordinal of pageable memory, -2, as unsigned
        """CONTEXT MEMORY_TYPE DEVICE_POINTER HOST_POINTER SYNC_MEMOPS BUFFER_ID IS_MANAGED
        DEVICE_ORDINAL RANGE_START_ADDR RANGE_SIZE MAPPED MEMPOOL_HANDLE""",
    ),
    "cudaPointerGetAttributes": lambda s, m: (pointers(s),),
    "cuMemGetAccess": lambda s, m: (on_device(m.CUmemLocation), [s.mapped, NOWHERE]),
    "cuMemGetAllocationGranularity": lambda s, m: (
        m.CUmemAllocationProp(m.CU_MEM_ALLOCATION_TYPE_PINNED, location=on_device(m.CUmemLocation)),
        every(m.CUmemAllocationGranularity_flags),
    ),
    "cuMemGetAllocationPropertiesFromHandle": lambda s, m: (s.allocation,),
    "cuMulticastGetGranularity": lambda s, m: (
        m.CUmulticastObjectProp(numDevices=2, size=1 << 21),
        every(m.CUmulticastGranularity_flags),
    ),
    # Pools
    """cuDeviceGetMemPool cuDeviceGetDefaultMemPool
    cudaDeviceGetMemPool cudaDeviceGetDefaultMemPool""": lambda s, m: (DEVICES,),
    "cuMemGetMemPool cuMemGetDefaultMemPool": lambda s, m: (
        on_device(m.CUmemLocation),
        [m.CU_MEM_ALLOCATION_TYPE_PINNED, m.CU_MEM_ALLOCATION_TYPE_INVALID],
    ),
    "cudaMemGetMemPool cudaMemGetDefaultMemPool": lambda s, m: (
        on_device(m.cudaMemLocation),
        [m.cudaMemAllocationTypePinned, m.cudaMemAllocationTypeInvalid],
    ),
    "cuMemPoolGetAttribute": lambda s, m: (s.used_pool, every(m.CUmemPool_attribute)),
    "cudaMemPoolGetAttribute": lambda s, m: (s.used_pool, every(m.cudaMemPoolAttr)),
    "cuMemPoolGetAccess": lambda s, m: (s.pool, [on_device(m.CUmemLocation), m.CUmemLocation()]),
    "cudaMemPoolGetAccess": lambda s, m: (
        s.pool,
        [on_device(m.cudaMemLocation), m.cudaMemLocation()],
    ),
    # Arrays, textures and surfaces
    "cuArrayGetDescriptor cuArray3DGetDescriptor": lambda s, m: (s.array,),
    "cudaArrayGetInfo cudaGetChannelDesc": lambda s, m: (s.array,),
    "cudaCreateChannelDesc": lambda s, m: (8, 16, 32, 0, m.cudaChannelFormatKindUnsigned),
    "cuArrayGetPlane cudaArrayGetPlane": lambda s, m: ([s.planar_array, s.array], 1),
    "cuMipmappedArrayGetLevel cudaGetMipmappedArrayLevel": lambda s, m: (s.mipmap, [1, NO_SUCH]),
    "cuArrayGetSparseProperties cudaArrayGetSparseProperties": lambda s, m: (
        [s.sparse_array, s.array],
    ),
    "cuMipmappedArrayGetSparseProperties cudaMipmappedArrayGetSparseProperties": lambda s, m: (
        [s.sparse_mipmap, s.mipmap],
    ),
    "cuArrayGetMemoryRequirements cudaArrayGetMemoryRequirements": lambda s, m: (
        [s.unmapped_array, s.array],
        0,
    ),
    """cuMipmappedArrayGetMemoryRequirements
    cudaMipmappedArrayGetMemoryRequirements""": lambda s, m: ([s.unmapped_mipmap, s.mipmap], 0),
    """cuTexObjectGetResourceDesc cuTexObjectGetTextureDesc cuTexObjectGetResourceViewDesc
    cudaGetTextureObjectResourceDesc cudaGetTextureObjectTextureDesc
    cudaGetTextureObjectResourceViewDesc""": lambda s, m: (s.texture,),
    "cuSurfObjectGetResourceDesc cudaGetSurfaceObjectResourceDesc": lambda s, m: (s.surface,),
    # Modules, libraries and functions
    "cuModuleGetLoadingMode": lambda s, m: (),
    "cuModuleGetFunction cuModuleGetGlobal": lambda s, m: (s.module, [b"first", b"table", b"no"]),
    "cuModuleGetFunctionCount": lambda s, m: (s.module,),
    "cuModuleEnumerateFunctions": lambda s, m: (Count(2), s.module),
    """cuLibraryGetKernel cuLibraryGetGlobal
    cudaLibraryGetKernel cudaLibraryGetGlobal""": lambda s, m: (
        s.library,
        [b"first", b"table", b"no"],
    ),
    """cuLibraryGetManaged cuLibraryGetUnifiedFunction
    cudaLibraryGetManaged cudaLibraryGetUnifiedFunction""": lambda s, m: (s.library, b"no"),
    "cuLibraryGetKernelCount cuLibraryGetModule cudaLibraryGetKernelCount": lambda s, m: (
        s.library,
    ),
    "cuLibraryEnumerateKernels cudaLibraryEnumerateKernels": lambda s, m: (Count(2), s.library),
    """cuKernelGetFunction cuKernelGetLibrary cuKernelGetName cuKernelGetParamCount
    cudaFuncGetAttributes cudaFuncGetName cudaFuncGetParamCount""": lambda s, m: (s.kernel,),
    "cuKernelGetAttribute": lambda s, m: (every(m.CUfunction_attribute), s.kernel, DEVICES),
    "cuKernelGetParamInfo cudaFuncGetParamInfo": lambda s, m: (s.kernel, [0, 1, NO_SUCH]),
    "cuFuncGetModule cuFuncGetName cuFuncIsLoaded cuFuncGetParamCount": lambda s, m: (s.function,),
    "cuFuncGetAttribute": lambda s, m: (every(m.CUfunction_attribute), s.function),
    "cuFuncGetParamInfo": lambda s, m: (s.function, [0, 1, NO_SUCH]),
    # Occupancy
    "cuOccupancyMaxActiveBlocksPerMultiprocessor": lambda s, m: (s.function, _BLOCKS, _SHARED),
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor": lambda s, m: (s.kernel, _BLOCKS, _SHARED),
    "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags": lambda s, m: (
        (s.function, _BLOCKS, _SHARED, [1, NO_SUCH])
    ),
    "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags": lambda s, m: (
        (s.kernel, _BLOCKS, _SHARED, [1, NO_SUCH])
    ),
    "cuOccupancyMaxPotentialBlockSize": lambda s, m: (s.function, None, _SHARED, [0, 96]),
    "cuOccupancyMaxPotentialBlockSizeWithFlags": lambda s, m: (s.function, None, _SHARED, 96, 1),
    "cuOccupancyAvailableDynamicSMemPerBlock": lambda s, m: (s.function, [2, NO_SUCH], 128),
    "cudaOccupancyAvailableDynamicSMemPerBlock": lambda s, m: (s.kernel, [2, NO_SUCH], 128),
    "cuOccupancyMaxPotentialClusterSize cuOccupancyMaxActiveClusters": lambda s, m: (
        (s.function, cluster_launch(m))
    ),
    "cudaOccupancyMaxPotentialClusterSize cudaOccupancyMaxActiveClusters": lambda s, m: (
        (s.kernel, runtime_cluster_launch(m))
    ),
    # Graphs. The scene's has a kernel, on which two nodes depend
    "cuGraphGetNodes cudaGraphGetNodes": lambda s, m: (s.graph, Count(3)),
    "cuGraphGetRootNodes cudaGraphGetRootNodes": lambda s, m: (s.graph, Count(1)),
    "cuGraphGetEdges cudaGraphGetEdges": lambda s, m: (s.graph, Count(2)),
    "cuGraphGetId cudaGraphGetId": lambda s, m: (s.graph,),
    "cuGraphNodeGetDependencies cudaGraphNodeGetDependencies": lambda s, m: (
        (s.memset_node, Count(1))
    ),
    "cuGraphNodeGetDependentNodes cudaGraphNodeGetDependentNodes": lambda s, m: (
        (s.kernel_node, Count(2))
    ),
    """cuGraphNodeGetType cuGraphNodeGetParams cuGraphNodeGetContainingGraph cuGraphNodeGetLocalId
    cuGraphNodeGetToolsId cuGraphKernelNodeGetParams cuGraphMemcpyNodeGetParams
    cuGraphMemsetNodeGetParams cuGraphChildGraphNodeGetGraph cuGraphEventRecordNodeGetEvent
    cudaGraphNodeGetType cudaGraphNodeGetParams cudaGraphNodeGetContainingGraph
    cudaGraphNodeGetLocalId cudaGraphNodeGetToolsId cudaGraphKernelNodeGetParams
    cudaGraphMemcpyNodeGetParams cudaGraphMemsetNodeGetParams cudaGraphChildGraphNodeGetGraph
    cudaGraphEventRecordNodeGetEvent""": lambda s, m: (nodes(s),),
    "cuGraphHostNodeGetParams cudaGraphHostNodeGetParams": lambda s, m: (s.host_node,),
    "cuGraphEventWaitNodeGetEvent cudaGraphEventWaitNodeGetEvent": lambda s, m: (s.wait_node,),
    "cuGraphBatchMemOpNodeGetParams": lambda s, m: (s.batch_node,),
    "cuGraphMemAllocNodeGetParams cudaGraphMemAllocNodeGetParams": lambda s, m: (s.alloc_node,),
    "cuGraphMemFreeNodeGetParams cudaGraphMemFreeNodeGetParams": lambda s, m: (s.free_node,),
    "cuGraphKernelNodeGetAttribute": lambda s, m: (s.kernel_node, every(m.CUkernelNodeAttrID)),
    "cudaGraphKernelNodeGetAttribute": lambda s, m: (s.kernel_node, every(m.cudaKernelNodeAttrID)),
    "cuGraphNodeFindInClone cudaGraphNodeFindInClone": lambda s, m: (
        ([s.kernel_node, s.child_node], s.clone)
    ),
    "cuGraphExecGetFlags cuGraphExecGetId cudaGraphExecGetFlags cudaGraphExecGetId": lambda s, m: (
        s.executable,
    ),
    "cuGraphNodeGetEnabled cudaGraphNodeGetEnabled": lambda s, m: (s.executable, s.kernel_node),
    "cuDeviceGetGraphMemAttribute": lambda s, m: (DEVICES, every(m.CUgraphMem_attribute)),
    "cudaDeviceGetGraphMemAttribute": lambda s, m: (DEVICES, every(m.cudaGraphMemAttributeType)),
}
QUERIES = {name: inputs for names, inputs in _ROWS.items() for name in names.split()}

# They are asked only for an error. The scene has no managed variable and no unified function.
ONLY_FAIL = {name for name in QUERIES if name.endswith(("Managed", "UnifiedFunction", "LastError"))}

# Their answers are the runtime's own, and cuda-bindings has a runtime linked into it.
NEED_THE_SAME_RUNTIME = {
    "cudaRuntimeGetVersion",
    "cudaGetErrorName",
    "cudaGetErrorString",
    "cudaGetDriverEntryPoint",
}

# Why -> globs of the functions' names
LEFT_OUT = {
    "it needs managed memory, with which a mistake can hang the GPU": (
        "*MemRangeGetAttribute *MemRangeGetAttributes"
    ),
    "it exports or maps something, which changes it": (
        "*IpcGet*Handle cuMemGetHandleForAddressRange *ExternalMemoryGetMapped*"
    ),
    "it needs an object of a graphics API or of NvSci": (
        "*Graphics*GetMapped* *NvSciSyncAttributes *GraphExternalSemaphores*NodeGetParams "
        "*GLGetDevices *VDPAUGetDevice"
    ),
    "texture and surface references are deprecated, and CUDA 12's compiler makes none": (
        "cuTexRefGet* cuSurfRefGet* cuModuleGetTexRef cuModuleGetSurfRef "
        "cudaGetTextureReference cudaGetSurfaceReference cudaGetTextureAlignmentOffset"
    ),
    "it takes a symbol that nvcc's host code registers": (
        "cudaGetSymbolAddress cudaGetSymbolSize cudaGetFuncBySymbol cudaGetKernel"
    ),
    "its handles belong to one copy of the runtime, and cuda-bindings has its own": (
        "cudaDeviceGetExecutionCtx cudaExecutionCtxGet*"
    ),
    "it needs GPUs that are joined by a fabric": "cuLogicalEndpoint* cuDeviceGetCliqueInfo",
    "it asks about another process, which is being checkpointed": "cuCheckpointProcessGet*",
    "its tables are private to NVIDIA": "*GetExportTable",
    "the callers here cannot size its output": "cuCoredumpGetAttribute* *MemGetLocationInfo",
}
