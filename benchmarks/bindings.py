"""Start-up and calls, beside cuda-bindings and hand-written ctypes, on a driver that does nothing.

Run it with a Python that has cuda-bindings and nvidia-ml-py: `python benchmarks/bindings.py`.
"""

from __future__ import annotations

import ctypes
import subprocess
import sys
from ctypes import POINTER, byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from harness import from_cold, null_driver, per_call

STARTS = {
    "raw": "import ctypes; from cuda_ctypes import driver; "
    "driver.cuDriverGetVersion(ctypes.byref(ctypes.c_int()))",
    "checked": "from cuda_ctypes.checked import driver; driver.cuDriverGetVersion()",
    "cuda-bindings": "from cuda.bindings import driver; driver.cuDriverGetVersion()",
}
NVML_STARTS = {
    "raw": "from cuda_ctypes import nvml; nvml.nvmlInit()",
    "checked": "from cuda_ctypes.checked import nvml; nvml.nvmlInit()",
    "nvidia-ml-py": "import pynvml; pynvml.nvmlInit()",
    "cuda-bindings": "from cuda.bindings import nvml; nvml.init_v2()",
}
NULL_NVML = "int nvmlInit_v2(void) { return 0; } int nvmlInitWithFlags(int flags) { return 0; }"

SETUP = """
from ctypes import addressof, c_float, c_int, c_size_t, c_void_p
from cuda.bindings import driver as theirs
from cuda_ctypes.checked.driver import *

class Buffer:
    ptr, nbytes, dtype = 0x7F00_0000_0000, 256, "float32"

class Array:
    __cuda_array_interface__ = {"shape": (64,), "typestr": "<f4", "data": (Buffer.ptr, False)}

address, buffer, array, data = Buffer.ptr, Buffer(), Array(), bytearray(256)
kernel, stream, nodes = CUfunction(address), CUstream(address), [CUgraphNode(address)] * 4
their_launch = theirs.cuLaunchKernel
their_kernel, their_stream = theirs.CUfunction(address), theirs.CUstream(address)
values, types = (64, 2.0, address, address), (c_int, c_float, c_void_p, c_void_p)
stored = [kind(value) for kind, value in zip(types, values)]
addresses, with_buffers = list(map(addressof, stored)), [*stored[:2], buffer, buffer]
extra = [CU_LAUNCH_PARAM_BUFFER_POINTER, data, CU_LAUNCH_PARAM_BUFFER_SIZE, c_size_t(24), 0]
config, copy = CUlaunchConfig(4, 1, 1, 256, 1, 1), CUDA_MEMCPY2D()
read_only = memoryview(bytes(256))
with_attribute = CUlaunchConfig(4, 1, 1, 256, 1, 1, attrs=[CUlaunchAttribute()], numAttrs=1)
"""
LAUNCH = "cuLaunchKernel(kernel, 4, 1, 1, 256, 1, 1, 0, stream, {}, {})"
UNIT = "their_launch(their_kernel, 4, 1, 1, 256, 1, 1, 0, their_stream, (values, types), 0)"
# Launches, a tensor map and structs, and then a call for each role that a parameter can have.
IN_UNITS = {
    "cuLaunchKernel": LAUNCH.format("stored", None),
    "cuLaunchKernelEx": "cuLaunchKernelEx(config, kernel, stored, None)",
    "cuLaunchKernelEx, an attribute": "cuLaunchKernelEx(with_attribute, kernel, stored, None)",
    "cuLaunchKernel, values and types": LAUNCH.format("(values, types)", None),
    "cuLaunchKernel, two Buffers": LAUNCH.format("with_buffers", None),
    "cuLaunchKernel, addresses": LAUNCH.format("addresses", None),
    "cuTensorMapEncodeTiled": "cuTensorMapEncodeTiled("
    "7, address, [64, 64], [256], [8, 8], [1, 1], 0, 0, 0, 0)",
    "setting a field": "copy.Height = 4",
    "CUDA_MEMCPY2D of eight fields": "CUDA_MEMCPY2D(srcMemoryType=1, srcHost=address, srcPitch=64, "
    "dstMemoryType=2, dstDevice=address, dstPitch=64, WidthInBytes=64, Height=4)",
    "value: a float": "cuParamSetf(kernel, 0, 2.0)",
    "output: a handle": "cuStreamCreate(0)",
    "in_out": "cuThreadExchangeStreamCaptureMode(0)",
    "released": "cuMemFree(address)",
    "reference": "cuMemcpy2D(copy)",
    "text": "cuModuleGetFunction(address, 'kernel')",
    "out_text": "cuDeviceGetName(0)",
    "image": "cuModuleLoadData(b'code')",
    "memory: written": "cuMemcpyDtoH(data, address, 256)",
    "memory: read-only": "cuMemcpyHtoD(address, read_only, 256)",
    "device_memory: a Buffer": "cuMemsetD8(buffer, 0, 256)",
    "device_memory: an array": "cuMemsetD8(array, 0, 256)",
    "in_array: four handles": "cuGraphAddEmptyNode(address, nodes)",
    "out_array": "cuGraphGetNodes(address)",
    "borrowed": "cuStreamGetCaptureInfo(stream)",
    "attribute: read": "cuPointerGetAttribute(9, address)",
    "attribute: set": "cuMemPoolSetAttribute(address, 4, 256)",
    "options": "cuModuleLoadDataEx(b'code', [5, 6], [data, 256])",
    "packed": LAUNCH.format(None, "extra"),
    "callback": "cuStreamAddCallback(stream, slice, None, 0)",
}


class ByHand:
    """What a careful person writes: argtypes, and a test of the status."""

    def __init__(self) -> None:
        library = ctypes.CDLL("libcuda.so.1")

        def declare(symbol: str, *argtypes: Any) -> Any:
            function = library[symbol]
            function.argtypes, function.restype = argtypes, c_int
            return function

        attribute = declare("cuDeviceGetAttribute", POINTER(c_int), c_int, c_int)
        info = declare("cuMemGetInfo_v2", POINTER(c_size_t), POINTER(c_size_t))
        synchronize = declare("cuStreamSynchronize", c_void_p)
        copy = declare("cuMemcpyHtoD_v2", c_uint64, c_void_p, c_size_t)

        def cuDeviceGetAttribute(attrib: int, device: int) -> int:
            value = c_int()
            if status := attribute(byref(value), attrib, device):
                raise RuntimeError(status)
            return value.value

        def cuMemGetInfo() -> tuple[int, int]:
            free, total = c_size_t(), c_size_t()
            if status := info(byref(free), byref(total)):
                raise RuntimeError(status)
            return free.value, total.value

        def cuStreamSynchronize(stream: object) -> None:
            if status := synchronize(stream):
                raise RuntimeError(status)

        def cuMemcpyHtoD(target: int, source: bytes, size: int) -> None:
            if status := copy(target, source, size):
                raise RuntimeError(status)

        def cuMemcpyHtoD_buffer(target: int, source: bytearray, size: int) -> None:
            if status := copy(target, (ctypes.c_char * size).from_buffer(source), size):
                raise RuntimeError(status)

        self.raw = attribute
        wrappers = cuDeviceGetAttribute, cuMemGetInfo, cuStreamSynchronize, cuMemcpyHtoD
        self.wrappers = {each.__name__: each for each in (*wrappers, cuMemcpyHtoD_buffer)}


def calls() -> None:
    from cuda.bindings import driver as theirs

    from cuda_ctypes import driver as raw
    from cuda_ctypes.checked import driver as ours

    hand = ByHand()
    names = {"ours": raw.cuDeviceGetAttribute, "hand": hand.raw, "out": byref(c_int())}
    times = per_call({label: f"{label}(out, 16, 0)" for label in ("ours", "hand")}, names)
    print(f"raw call: {times['ours'] * 1e9:.0f} ns, {times['ours'] / times['hand']:.2f} of by hand")

    count = "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT"
    address, data = 0x7F00_0000_0000, bytes(256)
    cases: list[tuple[str, str, tuple[Any, ...] | dict[str, tuple[Any, ...]]]] = [
        (
            "cuDeviceGetAttribute",
            "",
            {
                "ours": (getattr(ours, count), 0),
                "hand": (16, 0),
                "theirs": (getattr(theirs.CUdevice_attribute, count), 0),
            },
        ),
        ("cuMemGetInfo", "", ()),
        (
            "cuStreamSynchronize",
            "handle",
            {
                "ours": (ours.CUstream(address),),
                "hand": (c_void_p(address),),
                "theirs": (theirs.CUstream(address),),
            },
        ),
        ("cuStreamSynchronize", "0", (0,)),
        ("cuStreamSynchronize", "address", (address,)),
        ("cuMemcpyHtoD", "bytes", (address, data, 256)),
        ("cuMemcpyHtoD", "buffer", (address, bytearray(data), 256)),
    ]
    print(f"{'checked call':32}{'ours':>9}{'/ by hand':>11}{'/ cuda-bindings':>17}")
    for name, variant, arguments in cases:
        names = {
            "ours": getattr(ours, name),
            "hand": hand.wrappers.get(f"{name}_{variant}", hand.wrappers[name]),
            "theirs": getattr(theirs, name),
        }
        statements = {}
        for label in list(names):
            own = arguments[label] if isinstance(arguments, dict) else arguments
            values = {f"{label}_{i}": value for i, value in enumerate(own)}
            names.update(values)
            statements[label] = f"{label}({', '.join(values)})"
        mine, by_hand, nvidia = per_call(statements, names).values()
        title = f"{name} ({variant})" if variant else name
        print(f"{title:32}{mine * 1e9:6.0f} ns{mine / by_hand:11.2f}{mine / nvidia:17.2f}")


def in_units() -> None:
    names: dict[str, Any] = {}
    exec(SETUP, names)
    assert not eval(UNIT, names)[0]  # it returns its errors, and would fail quickly
    times = per_call({"unit": UNIT, **IN_UNITS}, names, number=200)
    print(f"in units of cuda-bindings' cuLaunchKernel, {(unit := times.pop('unit')) * 1e9:.0f} ns")
    for title, seconds in times.items():
        print(f"{title:36}{seconds * 1e9:6.0f} ns{seconds / unit:7.2f}")


def starts(title: str, programs: dict[str, str], environment: dict[str, str]) -> None:
    *others, (_, peer) = from_cold(programs, environment).items()
    for label, seconds in others:
        ratio = f"{seconds / peer:.3f} of cuda-bindings' {peer * 1e3:.0f} ms"
        print(
            f"import and first call, {title}, {label}: {seconds * 1e3:.1f} ms, {ratio}", flush=True
        )


def main() -> None:
    with null_driver() as environment:
        nvml = f"{environment['LD_LIBRARY_PATH']}/libnvidia-ml.so.1"
        command = ["gcc", "-shared", "-fPIC", "-Wl,-soname,libnvidia-ml.so.1", "-o", nvml]
        subprocess.run([*command, "-xc", "-"], input=NULL_NVML, text=True, check=True)
        starts("driver", STARTS, environment)
        starts("NVML", NVML_STARTS, environment)
        for part in PARTS:
            subprocess.run([sys.executable, __file__, part], env=environment, check=True)


PARTS = {"calls": calls, "units": in_units}


if __name__ == "__main__":
    PARTS[sys.argv[1]]() if sys.argv[1:] else main()
