"""What `ptx.extract` saves when one kernel of 304 is loaded.

python -m benchmarks.ptx_extract          ptxas stands in for the driver's compiler
python -m benchmarks.ptx_extract --gpu    loads on device 0, with the driver's cache off
"""

import os
import statistics
import sys
import time

import ptx
from tests.ptx.tools import ptxas

from .ptx_measure import nvcc_output

ROUNDS = 3


def assemble(text, name):
    assert f".text.{name}" in ptxas(text, "sm_90").machine_code


def load(text, name):
    with ptx.load(text) as module:
        assert module[name]


def one_kernel(text, name):
    return str(ptx.extract(ptx.parse(text, lazy=True), [name]))


def best_seconds(work):
    """By the clock, since the compiler is another process or the driver's threads."""
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    build = load if "--gpu" in sys.argv else assemble
    text = nvcc_output()
    kernels = ptx.parse(text).kernels
    sizes = {name: len(kernel.body) for name, kernel in kernels.items()}
    median = statistics.median_low(sizes.values())
    name = next(name for name in sizes if sizes[name] == median)
    whole = best_seconds(lambda: build(text, name))
    cutting = best_seconds(lambda: one_kernel(text, name))
    part = best_seconds(lambda: build(one_kernel(text, name), name))
    print(f"all {len(kernels)} kernels, {len(text):,} bytes: {whole:.2f} s")
    print(
        f"the median kernel, {len(one_kernel(text, name)):,} bytes: {part * 1e3:.0f} ms,"
        f" of which {cutting * 1e3:.0f} ms parse, extract and print"
    )
    print(f"{whole / part:.0f} times as fast")


if __name__ == "__main__":
    main()
