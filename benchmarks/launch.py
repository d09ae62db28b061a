"""The host's time for a launch with four parameters, as a multiple of cuda.core's.

Run it with a Python that has cuda.core and NumPy, and for its rows PyTorch:
`python benchmarks/launch.py` on a driver that does nothing, or with `--gpu` on device 0.
"""

from __future__ import annotations

import ctypes
import importlib.util
from typing import Any

from harness import per_call, run_on_a_driver
from loop import UNIT, their_names

# The bodies are empty, so that on a GPU the queue drains faster than Python fills it.
ADD = "(.param .u64 x, .param .u64 y, .param .u64 z, .param .u32 n) { ret; }"
SAXPY = "(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) { ret; }"
PTX = f"""
.version 7.8
.target sm_75
.address_size 64
.visible .entry add{ADD}
.visible .entry saxpy{SAXPY}
.visible .entry _Z7add_cxxPKfS0_Pfi{ADD}
.visible .entry _Z9saxpy_cxxifPKfPf{SAXPY}
"""
STRUCTS = """
struct Saxpy { int n; float a; const float *x; float *y; };
__global__ void packed(Saxpy p) {}
__global__ void loose(int n, float a, const float *x, float *y) {}
"""
POINTER = ctypes.c_void_p
KERNELS = {
    "add": ("{x}, {y}, {z}, 1024", (POINTER, POINTER, POINTER, ctypes.c_int)),
    "saxpy": ("1024, 2.0, {x}, {y}", (ctypes.c_int, ctypes.c_float, POINTER, POINTER)),
}
PEER, TENSOR_PEER = "cuda-bindings, values and types", "cuda-bindings, given data_ptr()"
HAS_TORCH = bool(importlib.util.find_spec("torch"))


class Array:
    """Like CuPy's, it builds its interface each time."""

    def __init__(self, address: int, stream: int) -> None:
        self._address, self._stream = address, stream

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        data, stream = (self._address, False), self._stream
        return {"version": 3, "shape": (1024,), "typestr": "<f4", "data": data, "stream": stream}


class Rows:
    """Each row has memory and a stream of its own, as a program's loop would."""

    def __init__(self, name: str, on_gpu: bool) -> None:
        import cuda_ctypes
        import ptx

        self.statements: dict[str, str] = {}
        self.names: dict[str, Any] = {}
        self.setups: dict[str, str] = {}
        self._name, self._on_gpu, self._device = name, on_gpu, cuda_ctypes.Device(0)
        self._load = lambda symbol=name: ptx.load(PTX, device=self._device)[symbol]
        self._values, self._types = KERNELS[name]

    def _named(self, value: object) -> str:
        self.names[name := f"n{len(self.names)}"] = value
        return name

    def _buffers(self) -> list[Any]:
        return [self._device.empty(1024, "float32") for _ in "xyz"]

    def _arguments(self, arrays: list[Any], form: str = "{}") -> str:
        return self._values.format(
            **{k: form.format(self._named(v)) for k, v in zip("xyz", arrays)}
        )

    def _raw_stream(self) -> int:
        from cuda_ctypes.cu11.checked import driver

        with self._device:
            return int(driver.cuStreamCreate(1))

    def _configured(
        self, label: str, arrays: list[Any], stream: object, kernel: Any = None
    ) -> None:
        step = (kernel or self._load()).configure(grid=4, block=256, stream=stream)
        self.statements[label] = f"{self._named(step)}({self._arguments(arrays)})"

    def _three_ways(self, suffix: str, symbol: str, new_stream: Any) -> None:
        kernel, stream = self._load(symbol), new_stream()
        values = eval(self._arguments(self._buffers()), self.names)
        go = kernel.bind(*values, grid=4, block=256, stream=stream)
        self.statements[f"bound{suffix}"] = f"{self._named(go)}()"
        self._configured(f"configured{suffix}", self._buffers(), new_stream(), self._load(symbol))
        kernel, stream = self._named(self._load(symbol)), new_stream()
        options = "grid=4, block=256" + (f", stream={self._named(stream)}" if stream else "")
        self.statements[f"plain{suffix}"] = (
            f"{kernel}({self._arguments(self._buffers())}, {options})"
        )

    def ours(self) -> None:
        self._three_ways("", self._name, self._device.stream)
        self._three_ways(", C++ types", f"{self._name}_cxx", self._device.stream)
        self._three_ways(", default stream", self._name, lambda: None)
        self.statements["plain, with an attribute"] = (
            f"{self._named(self._load())}({self._arguments(self._buffers())}, grid=4, block=256, "
            "attributes={'programmatic_stream_serialization': 1})"
        )
        known = self._device.stream()
        self.names["handle"] = known.handle
        self._configured("configured, a stream whose handle is out", self._buffers(), known)
        self._configured("configured, a foreign stream", self._buffers(), self._raw_stream())
        theirs, self.names["memory"] = self._raw_stream(), (memory := self._buffers())
        arrays = [Array(buffer.ptr, theirs) for buffer in memory]
        self._configured("configured, foreign arrays on their stream", arrays, theirs)
        self._configured("configured, foreign arrays on our stream", arrays, self._device.stream())

    def tensors(self) -> None:
        import torch

        if self._on_gpu:
            tensors = [torch.ones(1024, device="cuda") for _ in "xyz"]
            side = torch.cuda.Stream()
            self.names["switch"] = torch.cuda.set_stream
            streams = torch.cuda.default_stream(), side
        else:
            tensors, streams = relabelled(torch), (0, self._raw_stream())
            self.names["switch"] = lambda stream: torch.current.update({0: stream})
            # The first launch on a stream asks a tensor through DLPack, where these are found out.
            values = eval(self._arguments(self._buffers()), self.names)
            self._load()(*values, grid=4, block=256, stream=streams[1])
        for where, stream in zip(("default", "side"), streams):
            self._configured(label := f"configured, tensors, {where} stream", tensors, None)
            self.setups[label] = f"switch({self._named(stream)})"
        self._peer(TENSOR_PEER, f"(({self._arguments(tensors, '{}.data_ptr()')}), types)")

    def _peer(self, label: str, parameters: str) -> None:
        from cuda.bindings import driver

        self.names.update(launch=driver.cuLaunchKernel, types=self._types)
        self.names["kept"] = kernel = self.names.get("kept") or self._load()
        function = self._named(driver.CUfunction(int(kernel.handle)))
        stream = self._named(driver.CUstream(self._raw_stream()))
        statement = f"launch({function}, 4, 1, 1, 256, 1, 1, 0, {stream}, {parameters}, 0)"
        (status,) = eval(statement, self.names)  # it returns its errors, and would fail quickly
        assert status == driver.CUresult.CUDA_SUCCESS, status
        self.statements[label] = statement

    def peers(self) -> None:
        import numpy
        from cuda import core

        self.names["theirs"] = memory = self._buffers()
        arguments = self._arguments([buffer.ptr for buffer in memory])
        self._peer(PEER, f"(({arguments}), types)")
        values = [kind(value) for kind, value in zip(self._types, eval(arguments, self.names))]
        self.names["packed"] = values, (pointers := (POINTER * 4)(*map(ctypes.addressof, values)))
        self._peer("cuda-bindings, prepacked", self._named(ctypes.addressof(pointers)))
        names = their_names()
        kernel = core.ObjectCode.from_ptx(PTX.encode()).get_kernel(self._name)
        head = ", ".join(map(self._named, [names["theirs"], names["config"], kernel]))
        arguments = self._arguments([names[each] for each in "abc"])
        for text, scalar in [("1024", numpy.uint32(1024)), ("2.0", numpy.float32(2))]:
            arguments = arguments.replace(text, self._named(scalar))
        self.statements[UNIT] = f"{self._named(core.launch)}({head}, {arguments})"


def relabelled(torch: Any) -> list[Any]:
    """Tensors of the CPU build that say that they are on device 0, by C methods like the real."""
    tensor = torch.Tensor
    if "is_cuda" not in vars(tensor):
        tensor.is_cuda, tensor.get_device = tensor.is_cpu, tensor.storage_offset
    torch.current = {0: 0}
    torch._C._cuda_getCurrentRawStream = torch.current.get
    return [torch.ones(1024) for _ in "xyz"]


def launches(on_gpu: bool) -> None:
    columns = {}
    for name in KERNELS:
        rows = Rows(name, on_gpu)
        rows.ours()
        rows.peers()
        if HAS_TORCH:
            rows.tensors()
        columns[name] = per_call(rows.statements, rows.names, rows.setups)
    print(" " * 44 + "".join(f"{name:>17}" for name in columns))
    for label in columns["add"]:
        cells = [f"{t[label] * 1e9:7.0f} ns{t[label] / t[UNIT]:7.2f}" for t in columns.values()]
        print(f"{label:44}{''.join(cells)}", flush=True)
    for way in ("bound", "configured", "plain"):
        cells = [f"{t[f'{way}, C++ types'] / t[way]:17.2f}" for t in columns.values()]
        print(f"{f'{way}, with C++ types over without':44}{''.join(cells)}", flush=True)


def structs() -> None:
    """It needs NVRTC, since only the compiler knows a struct's fields."""
    import cuda_ctypes
    from cuda_ctypes.checked import nvrtc

    if not cuda_ctypes.nvrtc.available("nvrtcVersion"):
        print("NVRTC is not installed, so structs are left out")
        return
    device = cuda_ctypes.Device(0)
    # NVRTC's own cache lives in the driver, and would crash on one that does nothing.
    options = ["--no-cache"] * (nvrtc.nvrtcVersion() >= (12, 9))
    module = device.compile(STRUCTS, options=options, cache=False)
    names: dict[str, Any] = {name: device.empty(1024, "float32") for name in "xy"}
    names["stream"] = stream = device.stream()
    for name in ("loose", "packed"):
        names[name] = module[name]
        names[f"{name}_step"] = module[name].configure(grid=4, block=256, stream=stream)
    forms = {
        "four parameters": ("loose", "1024, 2.0, x, y"),
        "a struct as a tuple": ("packed", "(1024, 2.0, x, y)"),
        "a struct as a dict": ("packed", "{'n': 1024, 'a': 2.0, 'x': x, 'y': y}"),
    }
    ways = {"configured": "{}_step({})", "plain": "{}({}, grid=4, block=256, stream=stream)"}
    for way, call in ways.items():
        times = per_call({label: call.format(*form) for label, form in forms.items()}, names)
        for label, seconds in times.items():
            share = seconds / times["four parameters"]
            print(f"{f'{way}, {label}':44}{seconds * 1e9:7.0f} ns{share:7.2f} of four parameters")


def measure(on_gpu: bool) -> None:
    launches(on_gpu)
    structs()


if __name__ == "__main__":
    run_on_a_driver(measure, __doc__)
