"""Compile kernels.cu to kernels.ptx, or to the file given. NVRTC 11.8's PTX suits every driver."""

import sys
from pathlib import Path

import cuda_ctypes

source = Path(__file__).with_name("kernels.cu")
target = Path(sys.argv[1]) if sys.argv[1:] else source.with_suffix(".ptx")
text = cuda_ctypes.compile(source.read_text(), arch="sm_60", name=source.name)
target.write_text(f"// Made by rebuild.py. Do not edit.\n{text[text.index('.version') :]}")
