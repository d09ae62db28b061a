"""The switch that helps to find a crash."""

import os

DEBUG: bool = os.environ.get("CUDA_CTYPES_DEBUG") == "1"
