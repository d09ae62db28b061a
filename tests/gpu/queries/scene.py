"""What the queries ask about. Each thing is made on first use, and lasts as long as the process.

Handles are plain addresses, which every layer takes, and which the runtime shares with the driver.
"""

from __future__ import annotations

import ctypes
import threading
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from cuda_ctypes.cu12.checked import driver as d

PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .global .u32 table[5];
.visible .entry first(.param .u64 data, .param .u32 index)
{
    .reg .b32 %value;
    .reg .b64 %at;
    .shared .align 4 .u32 tile[96];
    ld.param.u64 %at, [data];
    ld.param.u32 %value, [index];
    st.volatile.shared.u32 [tile], %value;
    ld.volatile.shared.u32 %value, [tile+4];
    st.u32 [%at], %value;
    st.global.u32 [table], %value;
    ret;
}
.visible .entry second() { ret; }
"""
_LONGEST_BLOCK = 5  # seconds, so that a blocked stream cannot hang the tests


def _array_shape(flags: int, kind: int = d.CU_AD_FORMAT_FLOAT, channels: int = 2) -> Any:
    return d.CUDA_ARRAY3D_DESCRIPTOR(512, 256, 0, kind, channels, flags)


def _pool_properties() -> Any:
    here = d.CUmemLocation(d.CU_MEM_LOCATION_TYPE_DEVICE, 0)
    return d.CUmemPoolProps(d.CU_MEM_ALLOCATION_TYPE_PINNED, location=here)


class Scene:
    """What a method makes, as against a property, lasts only until `settle`."""

    def __init__(self) -> None:
        d.cuInit(0)
        self.context = int(d.cuDevicePrimaryCtxRetain(0))
        d.cuCtxSetCurrent(self.context)
        self.bus_id = d.cuDeviceGetPCIBusId(0).encode()
        self._pageable = ctypes.create_string_buffer(64)
        self.pageable = ctypes.addressof(self._pageable)
        self._host_function = d.CUhostFn(lambda _: None)
        self._unsettled = ExitStack()

    def settle(self) -> None:
        self._unsettled.close()

    # Streams and events

    @cached_property
    def stream(self) -> int:
        return int(d.cuStreamCreateWithPriority(d.CU_STREAM_NON_BLOCKING, -1))

    def busy_stream(self) -> int:
        stream, released = d.cuStreamCreate(d.CU_STREAM_NON_BLOCKING), threading.Event()
        d.cuLaunchHostFunc(stream, released.wait, _LONGEST_BLOCK)
        self._unsettled.callback(d.cuStreamSynchronize, stream)
        self._unsettled.callback(released.set)
        return int(stream)

    def capturing_stream(self) -> int:
        stream, memory = d.cuStreamCreate(d.CU_STREAM_NON_BLOCKING), self.memory
        d.cuStreamBeginCapture(stream, d.CU_STREAM_CAPTURE_MODE_RELAXED)
        self._unsettled.callback(d.cuStreamEndCapture, stream)
        d.cuMemsetD32Async(memory, 7, 16, stream)
        return int(stream)

    def pending_event(self) -> int:
        event = d.cuEventCreate(0)
        d.cuEventRecord(event, self.busy_stream())
        return int(event)

    def _finished_event(self, flags: int) -> int:
        event = d.cuEventCreate(flags)
        d.cuEventRecord(event, self.stream)
        d.cuEventSynchronize(event)
        return int(event)

    @cached_property
    def start(self) -> int:
        return self._finished_event(0)

    @cached_property
    def end(self) -> int:
        return self.start and self._finished_event(0)

    @cached_property
    def untimed_event(self) -> int:
        return self._finished_event(d.CU_EVENT_DISABLE_TIMING)

    @cached_property
    def green_context(self) -> int:
        whole = d.cuDeviceGetDevResource(0, d.CU_DEV_RESOURCE_TYPE_SM)
        groups, _ = d.cuDevSmResourceSplitByCount(1, whole, 0, 8)
        description = d.cuDevResourceGenerateDesc(groups)
        return int(d.cuGreenCtxCreate(description, 0, d.CU_GREEN_CTX_DEFAULT_STREAM))

    @cached_property
    def green_stream(self) -> int:
        return int(d.cuGreenCtxStreamCreate(self.green_context, d.CU_STREAM_NON_BLOCKING, 0))

    # Memory

    @cached_property
    def memory(self) -> int:
        return d.cuMemAlloc(1 << 20)

    @cached_property
    def pinned(self) -> int:
        return d.cuMemHostAlloc(4096, d.CU_MEMHOSTALLOC_PORTABLE | d.CU_MEMHOSTALLOC_DEVICEMAP)

    @cached_property
    def pool(self) -> int:
        pool = d.cuMemPoolCreate(_pool_properties())
        d.cuMemPoolSetAttribute(pool, d.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 1 << 40)
        return int(pool)

    @cached_property
    def pooled(self) -> int:
        address = d.cuMemAllocFromPoolAsync(5000, self.pool, self.stream)
        d.cuStreamSynchronize(self.stream)
        return address

    @property
    def used_pool(self) -> int:
        return self.pooled and self.pool

    @cached_property
    def _page(self) -> tuple[int, Any]:
        kind = d.CUmemAllocationProp(d.CU_MEM_ALLOCATION_TYPE_PINNED)
        kind.location = _pool_properties().location
        return d.cuMemGetAllocationGranularity(kind, d.CU_MEM_ALLOC_GRANULARITY_MINIMUM), kind

    @cached_property
    def allocation(self) -> int:
        return d.cuMemCreate(*self._page, 0)

    @cached_property
    def mapped(self) -> int:
        size, kind = self._page
        address = d.cuMemAddressReserve(size, 0, 0, 0)
        d.cuMemMap(address, size, 0, self.allocation, 0)
        access = d.CUmemAccessDesc(kind.location, d.CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
        d.cuMemSetAccess(address, size, [access])
        return address

    # Arrays, textures and surfaces

    @cached_property
    def array(self) -> int:
        return int(d.cuArray3DCreate(_array_shape(d.CUDA_ARRAY3D_SURFACE_LDST)))

    @cached_property
    def planar_array(self) -> int:
        return int(d.cuArray3DCreate(_array_shape(0, d.CU_AD_FORMAT_NV12, 3)))

    @cached_property
    def sparse_array(self) -> int:
        return int(d.cuArray3DCreate(_array_shape(d.CUDA_ARRAY3D_SPARSE)))

    @cached_property
    def unmapped_array(self) -> int:
        return int(d.cuArray3DCreate(_array_shape(d.CUDA_ARRAY3D_DEFERRED_MAPPING)))

    @cached_property
    def mipmap(self) -> int:
        return int(d.cuMipmappedArrayCreate(_array_shape(0), 3))

    @cached_property
    def sparse_mipmap(self) -> int:
        return int(d.cuMipmappedArrayCreate(_array_shape(d.CUDA_ARRAY3D_SPARSE), 3))

    @cached_property
    def unmapped_mipmap(self) -> int:
        return int(d.cuMipmappedArrayCreate(_array_shape(d.CUDA_ARRAY3D_DEFERRED_MAPPING), 3))

    def _resource(self) -> Any:
        resource = d.CUDA_RESOURCE_DESC(d.CU_RESOURCE_TYPE_ARRAY)
        resource.res.array.hArray = d.CUarray(self.array)
        return resource

    @cached_property
    def texture(self) -> int:
        sampling = d.CUDA_TEXTURE_DESC(filterMode=d.CU_TR_FILTER_MODE_LINEAR)
        sampling.addressMode[:] = [d.CU_TR_ADDRESS_MODE_BORDER] * 3
        sampling.borderColor[:] = [0.25, 0.5, 0.75, 1]
        view = d.CUDA_RESOURCE_VIEW_DESC(d.CU_RES_VIEW_FORMAT_FLOAT_2X32, 512, 256)
        return d.cuTexObjectCreate(self._resource(), sampling, view)

    @cached_property
    def surface(self) -> int:
        return d.cuSurfObjectCreate(self._resource())

    # Code

    @cached_property
    def module(self) -> int:
        return int(d.cuModuleLoadData(PTX))

    @cached_property
    def function(self) -> int:
        return int(d.cuModuleGetFunction(self.module, "first"))

    @cached_property
    def library(self) -> int:
        return int(d.cuLibraryLoadData(PTX, None, None, None, None))

    @cached_property
    def kernel(self) -> int:
        return int(d.cuLibraryGetKernel(self.library, "first"))

    # Graphs, which are never launched

    @cached_property
    def _three_nodes(self) -> list[int]:
        graph = d.cuGraphCreate(0)
        values = ctypes.c_uint64(self.memory), ctypes.c_uint32(5)
        launch = d.CUDA_KERNEL_NODE_PARAMS(d.CUfunction(self.function), 2, 3, 4, 8, 4, 2, 256)
        launch.kernelParams = (ctypes.c_void_p * 2)(*map(ctypes.addressof, values))
        kernel = d.cuGraphAddKernelNode(graph, [], launch)
        fill = d.CUDA_MEMSET_NODE_PARAMS(self.memory, 512, 0xABCD, 4, 16, 3)
        memset = d.cuGraphAddMemsetNode(graph, [kernel], fill, self.context)
        copy = d.CUDA_MEMCPY3D(WidthInBytes=64, Height=1, Depth=1)
        copy.srcMemoryType = copy.dstMemoryType = d.CU_MEMORYTYPE_DEVICE
        copy.srcDevice, copy.dstDevice = self.memory + 4096, self.memory + 8192
        memcpy = d.cuGraphAddMemcpyNode(graph, [kernel], copy, self.context)
        return [int(each) for each in (graph, kernel, memset, memcpy)]

    graph = property(lambda self: self._three_nodes[0])
    kernel_node = property(lambda self: self._three_nodes[1])
    memset_node = property(lambda self: self._three_nodes[2])
    memcpy_node = property(lambda self: self._three_nodes[3])

    @cached_property
    def clone(self) -> int:
        return int(d.cuGraphClone(self.graph))

    @cached_property
    def executable(self) -> int:
        flags = d.CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH
        return int(d.cuGraphInstantiateWithFlags(self.graph, flags))

    @cached_property
    def child_node(self) -> int:
        return int(d.cuGraphAddChildGraphNode(d.cuGraphCreate(0), [], self.graph))

    @cached_property
    def record_node(self) -> int:
        return int(d.cuGraphAddEventRecordNode(d.cuGraphCreate(0), [], d.cuEventCreate(0)))

    @cached_property
    def wait_node(self) -> int:
        return int(d.cuGraphAddEventWaitNode(d.cuGraphCreate(0), [], d.cuEventCreate(0)))

    @cached_property
    def host_node(self) -> int:
        call = d.CUDA_HOST_NODE_PARAMS(self._host_function, self.pageable)
        return int(d.cuGraphAddHostNode(d.cuGraphCreate(0), [], call))

    @cached_property
    def batch_node(self) -> int:
        write = d.CUstreamBatchMemOpParams(d.CU_STREAM_MEM_OP_WRITE_VALUE_32)
        write.writeValue.address, write.writeValue.value = self.memory, 9
        batch = d.CUDA_BATCH_MEM_OP_NODE_PARAMS(d.CUcontext(self.context), 1, ctypes.pointer(write))
        return int(d.cuGraphAddBatchMemOpNode(d.cuGraphCreate(0), [], batch))

    @cached_property
    def _memory_nodes(self) -> list[int]:
        graph = d.cuGraphCreate(0)
        request = d.CUDA_MEM_ALLOC_NODE_PARAMS(_pool_properties(), bytesize=3000)
        alloc = d.cuGraphAddMemAllocNode(graph, [], request)
        return [int(alloc), int(d.cuGraphAddMemFreeNode(graph, [alloc], request.dptr))]

    alloc_node = property(lambda self: self._memory_nodes[0])
    free_node = property(lambda self: self._memory_nodes[1])
