"""What the PTX benchmarks share: their input, and how they take time and memory."""

import gc
import time
import tracemalloc
from pathlib import Path

from tests.ptx.tools import nvcc


def nvcc_output():
    return nvcc(Path(__file__).with_name("ptx_kernels.cu"))


def best_seconds(functions, text, rounds):
    """Each function's least CPU time. They take turns, so that all meet the same machine."""
    best = [float("inf")] * len(functions)
    for _ in range(rounds):
        for n, function in enumerate(functions):
            gc.collect()
            start = time.process_time()
            result = function(text)
            best[n] = min(best[n], time.process_time() - start)
            del result  # after the clock stops: freeing a tree is not parsing
    return best


def peak_bytes(function, text):
    gc.collect()
    tracemalloc.start()
    function(text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
