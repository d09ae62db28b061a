"""Shows that time and memory are linear: each input against itself at ten times the size.

python -m benchmarks.ptx_scaling [MEGABYTES]
"""

import random
import sys

import ptx

from .ptx_measure import best_seconds, nvcc_output, peak_bytes

HEADER = ".version 9.0\n.target sm_90\n.address_size 64\n"


def kernels(output, size):
    """nvcc's kernels, repeated under new names."""
    start = output.index("\t// .globl")
    copies = range(max(1, round(size / len(output))))
    return output[:start] + "".join(output[start:].replace("_Z", f"_Z{n}_") for n in copies)


def initializer(size):
    rng = random.Random(0)
    values = ", ".join(str(rng.getrandbits(32)) for _ in range(size // 12))
    return f"{HEADER}.global .u32 table[] = {{{values}}};\n"


def one_line(size):
    """One body with no line end, in which no register comes twice."""
    body = " ".join(f"add.s32 %r{n:07}, %r{n + 1:07}, 1;" for n in range(size // 33))
    return f"{HEADER}.entry k() {{ {body} }}\n"


def main():
    size = int(float(sys.argv[1]) * 1e6) if sys.argv[1:] else 1_000_000
    output = nvcc_output()
    inputs = {
        "nvcc's kernels": lambda size: kernels(output, size),
        "one initializer": initializer,
        "one body on one line": one_line,
    }
    for title, make in inputs.items():
        small, large = make(size), make(10 * size)
        seconds = [best_seconds([ptx.parse], text, rounds=3)[0] for text in (small, large)]
        peaks = [peak_bytes(ptx.parse, text) for text in (small, large)]
        print(
            f"{title}: {len(large) / len(small):.1f} times the text takes"
            f" {seconds[1] / seconds[0]:.1f} times the time and {peaks[1] / peaks[0]:.1f} times the"
            f" memory ({len(large) / 1e6:.0f} MB in {seconds[1]:.1f} s and {peaks[1] / 1e6:.0f} MB)"
        )


if __name__ == "__main__":
    main()
