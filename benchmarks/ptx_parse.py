"""The parser against pyptx and Rust's ptx-parser, on about 1 MB of nvcc's output.

pip install pytest pyptx==0.1.1 ptx-parser==0.1.3
python -m benchmarks.ptx_parse [FILE.ptx]
"""

import sys
from pathlib import Path

import ptx_parser
import pyptx.parser

import ptx

from .ptx_measure import best_seconds, nvcc_output, peak_bytes


def signatures(text):
    kernels = ptx.parse(text, lazy=True).kernels.values()
    return [[(p.name, p.type) for p in kernel.parameters] for kernel in kernels]


def compare_speed(title, ours, peer_name, peer, text, rounds):
    try:
        peer(text)
    except Exception as error:  # each peer has its own
        print(f"{title}: {peer_name} cannot read this file ({error})")
        return False
    own, theirs = best_seconds([ours, peer], text, rounds)
    megabytes = len(text) / 1e6
    print(
        f"{title}: {theirs / own:.1f} times the speed of {peer_name}"
        f" ({megabytes / own:.1f} and {megabytes / theirs:.2f} MB/s)"
    )
    return True


def main():
    text = Path(sys.argv[1]).read_text() if sys.argv[1:] else nvcc_output()
    print(f"{len(text):,} bytes, {len(signatures(text))} kernels, Python {sys.version.split()[0]}")
    if compare_speed("full parse", ptx.parse, "pyptx", pyptx.parser.parse, text, rounds=5):
        own, theirs = (peak_bytes(parse, text) / 1e6 for parse in (ptx.parse, pyptx.parser.parse))
        print(f"peak memory: {own / theirs:.2f} of pyptx's ({own:.1f} and {theirs:.1f} MB)")
    compare_speed("lazy parse", signatures, "ptx-parser", ptx_parser.parse_ptx, text, rounds=20)


if __name__ == "__main__":
    main()
