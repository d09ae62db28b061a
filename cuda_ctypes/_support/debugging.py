"""Debug mode, for finding a crash."""

import os

DEBUG = os.environ.get("CUDA_CTYPES_DEBUG") == "1"
