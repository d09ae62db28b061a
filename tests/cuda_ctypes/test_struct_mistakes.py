"""Mistakes in structs and host memory that C would turn into wrong values or a crash."""

import copy
import ctypes
import importlib
import pickle
import sys
from array import array

import pytest

from cuda_ctypes.cu13 import driver, runtime

MODULES = [f"{pin}.{api}" for pin in ("cu11", "cu12", "cu13") for api in ("driver", "runtime")]
MODULES += ["nvml", "nccl", "cufile", "nvtx"]
# These point to one thing, to what the library owns, or to as many things as the kernel takes.
UNCOUNTED = [
    *("kernelParams", "extra", "args", "phGraph_out", "customStorageInfo_out", "dstActBytes"),
    *("cigParams", "streamCigParams", "nextResource", "next", "ext", "fs_ops"),
    *("shortName", "longName", "unit", "unicode"),
    *("outBufferHandle", "outGinSignalStart", "outGinCounterStart", "outMultimemHandle"),
    *("resourceRequirementsList", "teamRequirementsList", "lsaFlatBase", "ginSignalShadows"),
    "abortFlag",
]

measures_ctypes_arrays = pytest.mark.skipif(
    sys.implementation.name != "cpython",
    reason="PyPy does not tell what memory a ctypes object owns",
)


def bytes_of(record):
    """PyPy's `bytes` never ends on a struct that points to its own type."""
    return ctypes.string_at(ctypes.addressof(record), ctypes.sizeof(record))


def records_of(module):
    api = importlib.import_module(f"cuda_ctypes.{module}")._api
    return [
        api.build(name) for name, found in api.declared.items() if found[0] in ("struct", "union")
    ]


@pytest.mark.parametrize("module", ["cu13.driver", "cu13.runtime", "nvml", "cufile"])
def test_no_item_of_any_array_field_is_cut(module):
    tried = 0
    for kind in records_of(module):
        record = kind()
        for name in kind._settable_:
            items = getattr(record, name)
            while (
                isinstance(items, ctypes.Array)
                and len(items)
                and isinstance(items[0], ctypes.Array)
            ):
                items = items[-1]
            if (
                isinstance(items, ctypes.Array)
                and len(items)
                and isinstance(items[0], (int, type(None)))
            ):
                bits = 8 * ctypes.sizeof(items._type_)
                for index, value in ((0, 2**bits + 5), (-1, -(2**bits)), (slice(1), [2**bits])):
                    with pytest.raises(OverflowError):
                        items[index] = value
                tried += 1
        assert bytes_of(record) == bytes_of(kind())
    assert tried > 3


def test_items_that_fit_are_stored():
    texture = driver.CUDA_TEXTURE_DESC()
    texture.reserved[0], texture.reserved[-1] = 2**31 - 1, -1
    texture.addressMode[:2] = [driver.CU_TR_ADDRESS_MODE_CLAMP, 2]
    texture.borderColor[1] = 0.5
    with pytest.raises(OverflowError):
        texture.borderColor[1] = 1e300
    with pytest.raises(OverflowError):
        texture.addressMode[:2] = [3, 2**32]
    with pytest.raises(TypeError):
        texture.reserved[0] = 1.5
    assert (texture.reserved[0], texture.reserved[-1]) == (2**31 - 1, -1)
    assert (texture.addressMode[:], texture.borderColor[1]) == ([1, 2, 0], 0.5)
    assert pickle.loads(pickle.dumps(texture)) == texture


def test_a_numpy_integer_is_not_cut_either():
    numpy = pytest.importorskip("numpy")
    with pytest.raises(OverflowError):
        driver.CUDA_TEXTURE_DESC().reserved[0] = numpy.int64(2**32 + 5)


def test_an_array_field_is_still_an_array_of_its_c_type():
    texture, colour = driver.CUDA_TEXTURE_DESC(), (ctypes.c_float * 4)(1, 2, 3, 4)
    texture.borderColor = colour
    assert isinstance(texture.borderColor, type(colour))
    assert runtime.cudaTextureDesc(borderColor=texture.borderColor).borderColor[:] == [1, 2, 3, 4]
    with pytest.raises(TypeError):
        texture.borderColor = (ctypes.c_int * 4)()


def one():
    return driver.CUlaunchAttribute(id=driver.CU_LAUNCH_ATTRIBUTE_COOPERATIVE)


LISTS = {
    "list": lambda n: [one() for _ in range(n)],
    "array": lambda n: (driver.CUlaunchAttribute * n)(),
    "pointer": lambda n: ctypes.cast(
        (driver.CUlaunchAttribute * n)(), ctypes.POINTER(driver.CUlaunchAttribute)
    ),
    "buffer": lambda n: bytearray(n * ctypes.sizeof(one())),
}


@pytest.mark.parametrize("length", [1, 3])
@pytest.mark.parametrize(
    "form",
    [
        "list",
        "buffer",
        *(pytest.param(form, marks=measures_ctypes_arrays) for form in ("array", "pointer")),
    ],
)
def test_a_count_may_not_pass_its_list(form, length):
    for count in (0, length):
        assert driver.CUlaunchConfig(attrs=LISTS[form](length), numAttrs=count).numAttrs == count
    with pytest.raises(
        ValueError, match=f"numAttrs is {length + 1}, and attrs has room for {length}"
    ):
        driver.CUlaunchConfig(numAttrs=length + 1, attrs=LISTS[form](length))


@measures_ctypes_arrays
def test_other_counts_and_other_lists():
    from cuda_ctypes import nvml

    for mistake in (
        lambda: driver.CUlaunchConfig(attrs=[], numAttrs=1),
        lambda: driver.CUlaunchConfig(attrs=one(), numAttrs=2),
        lambda: runtime.cudaLaunchConfig_t(attrs=[runtime.cudaLaunchAttribute()], numAttrs=2),
        lambda: driver.CUDA_EXT_SEM_WAIT_NODE_PARAMS(extSemArray=[1], numExtSems=2),
        lambda: driver.CUmemDecompressParams(src=b"four", srcNumBytes=6),
        lambda: driver.CUmemDecompressParams(dst=array("i", [0]), dstNumBytes=5),
        lambda: nvml.nvmlGpmMetricsGet_t(numMetrics=100_000),
    ):
        with pytest.raises(ValueError, match="has room for"):
            mistake()


@measures_ctypes_arrays
def test_what_cannot_be_measured_and_the_rest_of_an_array_pass():
    three = (driver.CUlaunchAttribute * 3)()
    driver.CUlaunchConfig(attrs=ctypes.addressof(three), numAttrs=3)
    driver.CUlaunchConfig(attrs=three[1], numAttrs=2)
    driver.CUlaunchConfig(numAttrs=3).attrs = three
    with pytest.raises(ValueError, match="room for 2"):
        driver.CUlaunchConfig(attrs=three[1], numAttrs=3)


@measures_ctypes_arrays
def test_a_checked_call_sees_a_count_that_was_set_later(echo):
    calls = echo.driver
    config, parameters = calls.CUlaunchConfig(), [ctypes.c_uint64(), ctypes.c_int()]
    config.attrs = [calls.CUlaunchAttribute()]
    config.numAttrs = 2
    for form in (config, copy.copy(config), ctypes.pointer(config)):
        with pytest.raises(ValueError, match="numAttrs is 2"):
            calls.cuLaunchKernelEx(form, 1, parameters, None)
    assert echo["calls"] == 0
    config.attrs = [calls.CUlaunchAttribute()] * 2
    calls.cuLaunchKernelEx(config, 1, parameters, None)
    assert echo["calls"] == 1


def test_a_checked_call_looks_inside_unions_and_lists(echo):
    calls = echo.driver
    node = calls.CUgraphNodeParams(type=calls.CU_GRAPH_NODE_TYPE_MEM_ALLOC)
    node.alloc.accessDescs, node.alloc.accessDescCount = [calls.CUmemAccessDesc()], 2
    with pytest.raises(ValueError, match="accessDescCount is 2"):
        calls.cuGraphNodeSetParams(1, node)
    work = calls.CUmemDecompressParams(src=bytearray(4))
    work.srcNumBytes = 5
    with pytest.raises(ValueError, match="srcNumBytes is 5"):
        calls.cuMemBatchDecompressAsync([calls.CUmemDecompressParams(), work], 0, 0)


@pytest.mark.parametrize("module", MODULES)
def test_every_list_in_a_struct_has_its_count(module):
    open_lists = [
        f"{kind.__name__}.{name}"
        for kind in records_of(module)
        for name, (ctype, *_) in kind._settable_.items()
        if issubclass(ctype, ctypes._Pointer) and name not in (*kind._counts_, *UNCOUNTED)
    ]
    assert open_lists == []


NODE_TYPES = {
    "driver": {
        "extSemSignal": driver.CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL,
        "extSemWait": driver.CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT,
        "alloc": driver.CU_GRAPH_NODE_TYPE_MEM_ALLOC,
        "memOp": driver.CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
        "memcpyBatch": driver.CU_GRAPH_NODE_TYPE_MEMCPY_BATCH,
        "fabricCpyBatch": driver.CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH,
    },
    "runtime": {
        "extSemSignal": runtime.cudaGraphNodeTypeExtSemaphoreSignal,
        "extSemWait": runtime.cudaGraphNodeTypeExtSemaphoreWait,
        "alloc": runtime.cudaGraphNodeTypeMemAlloc,
        "memcpyBatch": runtime.cudaGraphNodeTypeMemcpyBatch,
    },
}


@pytest.mark.parametrize(
    ("api", "struct", "function"),
    [
        ("driver", "CUgraphNodeParams", "cuGraphNodeSetParams"),
        ("runtime", "cudaGraphNodeParams", "cudaGraphNodeSetParams"),
    ],
)
@measures_ctypes_arrays
def test_only_the_member_of_a_union_that_is_in_use_is_checked(echo, api, struct, function):
    """The members overlap, so one's pointer is another's count."""
    kind, call = (getattr(getattr(echo, api), name) for name in (struct, function))
    counted = [name for name, (of, *_) in kind._settable_.items() if getattr(of, "_counts_", None)]
    assert counted == [*NODE_TYPES[api]]
    for name, node_type in NODE_TYPES[api].items():
        node = kind(type=node_type)
        member = getattr(node, name)
        for field, count in member._counts_.items():
            setattr(member, field, (member._settable_[field][0]._type_ * 2)())
            setattr(member, count, 2)
        call(1, node)
        setattr(member, count, 3)
        with pytest.raises(ValueError, match=f"{count} is 3"):
            call(1, node)
    assert echo["calls"] == len(counted)


@measures_ctypes_arrays
def test_each_item_of_a_counted_list_is_checked():
    from cuda_ctypes.checked import nvml

    pointer = nvml.nvmlNvlinkTelemetrySamples_v1_t._settable_["telemetrySamples"][0]
    items = (pointer._type_ * 2)()
    items[1].samples, items[1].sampleCount = [0], 2
    request = nvml.nvmlNvlinkTelemetrySamples_v1_t(telemetrySamples=items, telemetryCount=2)
    with pytest.raises(ValueError, match="sampleCount is 2"):
        nvml.nvmlDeviceGetNvLinkTelemetrySamples_v1(1, request)


def test_a_host_node_is_not_taken_for_a_list(echo):
    node = echo.driver.CUgraphNodeParams(type=driver.CU_GRAPH_NODE_TYPE_HOST)
    node.host.fn, node.host.userData = print, bytearray(1)
    echo.driver.cuGraphNodeSetParams(1, node)
    assert echo["calls"] == 1


def test_python_objects_are_no_host_memory(echo):
    numpy = pytest.importorskip("numpy")
    calls, objects = echo.driver, numpy.array([1, 2], dtype=object)

    class Hidden(ctypes.Union):
        _fields_ = [("number", ctypes.c_int), ("thing", ctypes.py_object)]

    records = numpy.zeros(2, dtype=[("a", "i8"), ("inner", [("b", object)])])
    for data in (objects, records, memoryview(objects), (ctypes.py_object * 2)(), Hidden()):
        for mistake in (
            lambda data: calls.cuMemcpyHtoD(1, data, 8),
            lambda data: calls.cuMemcpyDtoH(data, 1, 8),
            lambda data: calls.cuModuleLoadData(data),
            lambda data: calls.cuLaunchKernelEx(calls.CUlaunchConfig(), 1, [data, data], None),
            lambda data: calls.CUDA_MEMCPY2D(srcHost=data),
        ):
            with pytest.raises(TypeError, match="holds Python objects"):
                mistake(data)
    assert echo["calls"] == 0
    calls.cuMemcpyHtoD(1, numpy.zeros(2, dtype=[("Offset", "i4"), ("O", "i4")]), 8)
