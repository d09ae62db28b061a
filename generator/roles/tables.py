"""What the rules cannot know, by name. See `RoleTable`."""

from .kinds import (
    Address,
    Attribute,
    Borrowed,
    Callback,
    Image,
    InArray,
    InOut,
    Memory,
    OutArray,
    Output,
    OutText,
    Reference,
    Released,
    Returns,
    Role,
    RoleTable,
    Value,
)


def _all(names: str, role: Role) -> dict[str, Role]:
    return dict.fromkeys(names.split(), role)


def _options(keys: str, values: str, count: str, owner: str = "") -> dict[str, Role]:
    return {keys: InArray(count), values: InArray(count, items="options", owner=owner)}


_POOL_TYPES = {
    "*_REUSE_* *Reuse* *_ID *Id *_ENABLED *Enabled": "int",
    "*_ALLOCATION_TYPE": "CUmemAllocationType",
    "*AllocationType": "cudaMemAllocationType",
    "*_HANDLE_TYPES": "CUmemAllocationHandleType",
    "*HandleTypes": "cudaMemAllocationHandleType",
    "*_LOCATION_TYPE": "CUmemLocationType",
    "*LocationType": "cudaMemLocationType",
}
_RANGE_TYPES = {
    "*_ACCESSED_BY *AccessedBy": "list",
    "*_LOCATION_TYPE": "CUmemLocationType",
    "*LocationType": "cudaMemLocationType",
}
_SHAREABLE_TYPES = {
    "*_FILE_DESCRIPTOR *FileDescriptor *_FD": "int",
    "CU_MEM_*_FABRIC": "CUmemFabricHandle",
    "CU_LOGICAL_*_FABRIC": "CUlogicalEndpointFabricHandle",
    "cuda*Fabric": "cudaMemFabricHandle_t",
}
_POINTER_TYPES = {
    "*_CONTEXT": "CUcontext",
    "*_MEMORY_TYPE": "CUmemorytype",
    "*_P2P_TOKENS": "CUDA_POINTER_ATTRIBUTE_P2P_TOKENS",
    "*_MEMPOOL_HANDLE": "CUmemoryPool",
    "*_ORDINAL": "int",
}
_COREDUMP_TYPES = {
    "*_FILE *_PIPE": "str",
    "*_FLAGS": "CUCoredumpGenerationFlags",
    "*_ON_EXCEPTION *_TRIGGER_HOST *_LIGHTWEIGHT *_USER_TRIGGER": "bool",
}
_LOCATIONS = "-(-size // (summaryGranularity or 1))"

_DRIVER_AND_RUNTIME: RoleTable = {
    "*": {
        **_all("numBlocks numChannels numLevels numMipmapLevels minCount", Value()),
        **_all("devPtr dptr func symbol symbolPtr entryFuncAddr globalAddress addr", Address()),
        **_all("errorIndex failIdx pNumChannels memoryRequirements", Output()),
        "location": Reference(),
        "nvSciSyncAttrList": Address(),
    },
    "*Launch*Kernel*": {
        **_all("kernelParams args", InArray(items="storage")),
        "extra": InArray(items="options"),
        "launchParamsList": InArray("numDevices"),
    },
    "*LibraryLoad*": {
        "code": Image(owner="library"),
        **_options("jitOptions", "jitOptionsValues", "numJitOptions", "library"),
        **_options("libraryOptions", "libraryOptionValues", "numLibraryOptions", "library"),
    },
    "*LibraryUnload": {"library": Released()},
    "*AtomicCapabilities": {
        "capabilities": OutArray(length="count"),
        "operations": InArray("count"),
    },
    "*RegisterAsyncNotification": {"callbackFunc": Callback("userData", owner="callback")},
    "*LogsRegisterCallback": {"callbackFunc": Callback("userData", owner="callback_out")},
    "*Unregister* *Deregister*Callback": {"callback": Released()},
    "*StreamAddCallback": {"callback": Callback("userData", once=True)},
    "*UserObjectCreate": {"destroy": Callback("ptr", once=True), "initialRefcount": Value()},
    "*LogsDumpTo*": {"iterator": InOut(), "buffer": OutText("25600", "size")},
    "*ThreadExchangeStreamCaptureMode": {"mode": InOut()},
    "*StreamGetCaptureInfo": _all("dependencies_out edgeData_out", Borrowed("numDependencies_out")),
    "*StreamUpdateCaptureDependencies": _all(
        "dependencies dependencyData", InArray("numDependencies")
    ),
    "*GraphGetEdges": _all("from to edgeData", OutArray("numEdges")),
    "*GraphGetNodes": {"nodes": OutArray("numNodes")},
    "*GraphInstantiate": _all("logBuffer pLogBuffer", OutText("4096", "bufferSize")),
    "*GraphInstantiateWithParams": {"instantiateParams": Reference()},
    "*GraphAddNode *GraphAddMemAllocNode": {"nodeParams": Reference()},
    "*GraphExecUpdate": {"resultInfo": Output()},
    "*GraphicsMapResources *GraphicsUnmapResources": {"resources": InArray("count")},
    "*MemcpyBatchAsync": _all("attrs attrsIdxs", InArray("numAttrs")),
    "*Memcpy3DBatchAsync *FabricCpyBatchAsync": {"opList": InArray("numOps")},
    "*Memcpy*BatchAsync *MemPrefetchBatchAsync *MemDiscard*BatchAsync": {
        **_all("dptrs sizes", InArray("count")),
        **_all("prefetchLocs prefetchLocIdxs", InArray("numPrefetchLocs")),
    },
    "*WithAttributesAsync": _all("attr op", Reference()),
    "*MemGetLocationInfo": {"location_out": OutArray(length=_LOCATIONS)},
    "*MemPoolGetAttribute": {"value": Attribute("attr", _POOL_TYPES)},
    "*MemPoolSetAttribute": {"value": Attribute("attr", _POOL_TYPES, is_input=True)},
    "*GetGraphMemAttribute": {"value": Attribute("attr")},
    "*SetGraphMemAttribute": {"value": Attribute("attr", is_input=True)},
    "*MemRangeGetAttribute": {"data": Attribute("attribute", _RANGE_TYPES, "int", "dataSize")},
    "*MemRangeGetAttributes": {
        "data": Attribute("attributes", _RANGE_TYPES, "int", "dataSizes"),
        **_all("attributes dataSizes", InArray("numAttributes")),
    },
    "*ExportToShareableHandle *GetHandleForAddressRange *LogicalEndpointExport": _all(
        "shareableHandle handle_out handle", Attribute("handleType", _SHAREABLE_TYPES)
    ),
    "*ImportFromShareableHandle *LogicalEndpointImport": _all(
        "osHandle handle shareableHandle", Memory(read_only=True)
    ),
    "*MemPoolImportPointer": _all("shareData exportData", Reference()),
    "*HostRegister": {
        "p": Memory("bytesize", read_only=True),
        "ptr": Memory("size", read_only=True),
    },
    "*HostUnregister *HostGet*": _all("p ptr pHost", Memory(read_only=True)),
    "*DevSmResourceSplitByCount": {
        "result": OutArray("nbGroups", caller_may_limit=True),
        **_all("remainder remaining", Output()),
    },
    "*DevSmResourceSplit": {
        "result": OutArray(length="nbGroups"),
        "groupParams": InArray("nbGroups", written=True),
        "remainder": Output(),
    },
    "*DevResourceGenerateDesc": {"resources": InArray("nbResources")},
}

DRIVER: RoleTable = {
    "cuStreamQuery cuEventQuery": {"return": Returns("CUDA_ERROR_NOT_READY")},
    "cuDeviceGetLuid": {"luid": OutText("8", binary=True)},
    "cuDeviceGetCliqueInfo": {"cliqueInfo": OutArray("count", "cuDeviceGetCliqueCount(dev)")},
    "cuCtxCreate": {"ctxCreateParams": Reference(), "paramsArray": InArray("numParams")},
    "cuModuleLoad* cuLinkAdd*": {
        **_all("image fatCubin", Image()),
        "data": Memory("size", read_only=True),
        **_options("options", "optionValues", "numOptions"),
    },
    "cuLinkCreate": _options("options", "optionValues", "numOptions", "stateOut"),
    "cuLinkDestroy": {"state": Released()},
    "cuModuleEnumerateFunctions": {
        "functions": OutArray("numFunctions", "cuModuleGetFunctionCount(mod)")
    },
    "cuLibraryEnumerateKernels": {
        "kernels": OutArray("numKernels", "cuLibraryGetKernelCount(lib)")
    },
    "cuMemcpy*": {
        **_all("srcHost dstHost", Memory("ByteCount")),
        **_all("dsts srcs", InArray("count")),
    },
    "cuMemFreeHost": {"p": Address()},
    "cuMemBatchDecompressAsync": {"paramsArray": InArray("count")},
    "cuMemMapArrayAsync": {"mapInfoList": InArray("count")},
    "cuLogicalEndpoint*": {"count": Value(), "ptr": Address()},
    "cuPointerGetAttribute": {"data": Attribute("attribute", _POINTER_TYPES)},
    "cuPointerSetAttribute": {"value": Attribute("attribute", _POINTER_TYPES, is_input=True)},
    "cuPointerGetAttributes": {
        "attributes": InArray("numAttributes"),
        "data": Attribute("attributes", _POINTER_TYPES),
    },
    "cuCoredumpGet*": {"value": Attribute("attrib", _COREDUMP_TYPES, size="size")},
    "cuCoredumpSet*": {"value": Attribute("attrib", _COREDUMP_TYPES, size="size", is_input=True)},
    "cuCoredumpRegister*": {"callback": Callback("userData", owner="callbackOut")},
    "cuCheckpointProcess* cuStreamBeginCaptureToCig": _all(
        "args streamCigCaptureParams", Reference()
    ),
    "cuStreamBatchMemOp": {"paramArray": InArray("count")},
    "cuLaunchHostFunc": {"fn": Callback("userData", True, "cuStreamIsCapturing")},
    "cuOccupancyMaxPotentialBlockSize*": {"blockSizeToDynamicSMemSize": Callback()},
    "cuParamSetv": {"ptr": Memory("numbytes", read_only=True)},
    "cuGraphGetRootNodes": {"rootNodes": OutArray("numRootNodes")},
    "cuGraphNodeGetDependencies": _all("dependencies edgeData", OutArray("numDependencies")),
    "cuGraphNodeGetDependentNodes": _all("dependentNodes edgeData", OutArray("numDependentNodes")),
    "cuTexRefSetAddress": {"ByteOffset": Output()},
    "cuTexRefSetBorderColor": {"pBorderColor": InArray(length="4")},
    "cuTexRefGetBorderColor": {"pBorderColor": OutArray(length="4")},
    "cuTensorMapEncode*": {
        "tensorMap": Output(),
        **_all("globalDim boxDim elementStrides", InArray("tensorRank")),
        "globalStrides": InArray(length="tensorRank - 1"),
        **_all("pixelBoxLowerCorner pixelBoxUpperCorner", InArray(length="tensorRank - 2")),
    },
    "cuTensorMapReplaceAddress": {"tensorMap": Reference()},
    **_DRIVER_AND_RUNTIME,
}

_TO_DEVICE = "kind in (cudaMemcpyHostToDevice, cudaMemcpyDeviceToDevice)"
_FROM_DEVICE = "kind in (cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice)"

RUNTIME: RoleTable = {
    "cudaStreamQuery cudaEventQuery": {"return": Returns("cudaErrorNotReady")},
    "cudaGetLastError cudaPeekAtLastError": {"return": Returns()},
    "cudaSetValidDevices": {"device_arr": InArray("len")},
    "cudaSetDoubleFor*": {"d": InOut()},
    "cudaMemcpyPeer*": _all("dst src", Address()),
    "cudaMemcpyWithAttributesAsync": _all("dst src", Memory("size")),
    "cudaMemcpyBatchAsync": {
        "dsts": InArray("count", items="memory", extents="sizes", written=True),
        "srcs": InArray("count", items="memory", extents="sizes"),
    },
    "cudaMemcpy2D*": {
        "dst": Memory("height and (height - 1) * dpitch + width", _TO_DEVICE),
        "src": Memory("height and (height - 1) * spitch + width", _FROM_DEVICE),
    },
    "cudaMemcpy* cudaGraph*MemcpyNode*": {
        "dst": Memory("count", _TO_DEVICE),
        "src": Memory("count", _FROM_DEVICE),
    },
    "cudaFreeHost cudaMemPoolExportPointer": {"ptr": Address()},
    "cudaPointerGetAttributes": {"ptr": Memory()},
    "cudaMalloc3D": {"pitchedDevPtr": Output()},
    "cudaArrayGetInfo": _all("desc extent", Output()),
    "cudaBindTexture*": {"offset": Output()},
    "cudaLibraryEnumerateKernels": {
        "kernels": OutArray("numKernels", "cudaLibraryGetKernelCount(lib)")
    },
    "cudaLaunchHostFunc": {"fn": Callback("userData", True, "cudaStreamIsCapturing")},
    "cudaStreamBeginRecaptureToGraph": {"callbackData": Reference()},
    "cudaGraphMemFreeNodeGetParams": {"dptr_out": Output(is_address=True)},
    "cudaGraphGetRootNodes": {"pRootNodes": OutArray("pNumRootNodes")},
    "cudaGraphNodeGetDependencies": _all("pDependencies edgeData", OutArray("pNumDependencies")),
    "cudaGraphNodeGetDependentNodes": _all(
        "pDependentNodes edgeData", OutArray("pNumDependentNodes")
    ),
    **_DRIVER_AND_RUNTIME,
}

NVRTC: RoleTable = {
    "nvrtcGetSupportedArchs": {"supportedArchs": OutArray(length="nvrtcGetNumSupportedArchs()")},
    "nvrtcDestroyProgram": {"prog": Released()},
    "nvrtcSetFlowCallback": {"callback": Callback("payload", owner="prog")},
    "nvrtcGetPTX": {"ptx": OutText("nvrtcGetPTXSize(prog)")},
    "nvrtcGetProgramLog": {"log": OutText("nvrtcGetProgramLogSize(prog)")},
    **{
        f"nvrtcGet{form}": {name: OutText(f"nvrtcGet{form}Size(prog)", binary=True)}
        for form, name in {
            "CUBIN": "cubin",
            "NVVM": "nvvm",
            "LTOIR": "LTOIR",
            "OptiXIR": "optixir",
            "TileIR": "TileIR",
        }.items()
    },
    "nvrtc*BundledHeaders*": _all("info errorLog", Output()),
}

NVJITLINK: RoleTable = {
    "nvJitLinkCreate": {"handle": Output(), "options": InArray("numOptions")},
    "nvJitLinkDestroy": {"handle": Released()},
    "nvJitLinkAddData": {"data": Memory("size")},
    "nvJitLinkGetLinkedPtx": {"ptx": OutText("nvJitLinkGetLinkedPtxSize(handle)")},
    "nvJitLinkGetErrorLog": {"log": OutText("nvJitLinkGetErrorLogSize(handle)")},
    "nvJitLinkGetInfoLog": {"log": OutText("nvJitLinkGetInfoLogSize(handle)")},
    "nvJitLinkGetLinkedCubin": {
        "cubin": OutText("nvJitLinkGetLinkedCubinSize(handle)", binary=True)
    },
    "nvJitLinkGetLinkedLTOIR": {
        "ltoir": OutText("nvJitLinkGetLinkedLTOIRSize(handle)", binary=True)
    },
}
