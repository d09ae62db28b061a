"""The host's time for `device.array` to convert NumPy's data, for an attribute and for look-ups.

Run it with a Python that has NumPy and ml_dtypes: `python benchmarks/arrays.py` on a driver that
does nothing, or with `--gpu` on device 0. The plain conversion is `numpy.array`, which checks
nothing, and then the same copy. The last column is the ratio to that.
"""

from __future__ import annotations

import itertools
import time

from harness import per_call, run_on_a_driver

COUNT, KERNELS = 2**20, 1000


def conversions() -> None:
    import ml_dtypes  # noqa: F401 (NumPy then knows bfloat16)
    import numpy

    import cuda_ctypes

    finite = numpy.random.default_rng(0).standard_normal(COUNT, "float32")
    masked = finite.copy()
    masked[COUNT // 2] = -numpy.inf
    cases = [
        (f"float32, {label}, to {dtype}", data, dtype)
        for label, data in (("finite", finite), ("with one -inf", masked))
        for dtype in ("float16", "bfloat16")
    ]
    cases += [
        ("complex128 to complex64", finite.astype("complex128"), "complex64"),
        ("a list of 1,024 rows of 1,024", list(finite.reshape(1024, -1)), "float32"),
        ("a list of 16,384 rows of 4", list(finite[: 2**16].reshape(-1, 4)), "float32"),
    ]
    for label, data, dtype in cases:
        names = {"array": cuda_ctypes.Device(0).array, "numpy": numpy, "data": data, "dtype": dtype}
        ways = {"ours": "array(data, dtype)", "plain": "array(numpy.array(data, dtype))"}
        times = per_call(ways, names, number=1)
        print(f"{label:44}{times['ours'] * 1e3:6.2f} ms{times['ours'] / times['plain']:6.1f}")


def attribute() -> None:
    import cuda_ctypes

    statement = 'device.attribute("warp_size")'
    seconds = per_call({"ours": statement}, {"device": cuda_ctypes.Device(0)}, number=500)["ours"]
    print(f"{statement:44}{seconds * 1e6:6.2f} µs")


def look_ups() -> None:
    """By plain name, in a module of C++ kernels that all have different signatures."""
    import cuda_ctypes

    types = {"i": "u32", "f": "f32", "d": "f64", "x": "u64", "s": "u16", "b": "u8"}
    text = ".version 7.8\n.target sm_60\n.address_size 64\n"
    for n, letters in zip(range(KERNELS), itertools.product(types, repeat=4)):
        listed = ", ".join(f".param .{types[each]} p{at}" for at, each in enumerate(letters))
        text += f".visible .entry _Z5k{n:04}{''.join(letters)}({listed}) {{ ret; }}\n"

    def once() -> float:
        with cuda_ctypes.Module(text) as module:
            start = time.process_time()
            for n in range(KERNELS):
                module[f"k{n:04}"]
            return time.process_time() - start

    print(f"{f'looking up {KERNELS:,} kernels':44}{min(once() for _ in range(5)) * 1e3:6.2f} ms")


def main() -> None:
    conversions()
    attribute()
    look_ups()


if __name__ == "__main__":
    run_on_a_driver(lambda _: main(), __doc__)
