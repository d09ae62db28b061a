"""From CUDA C++ to PTX, cubins and LTO IR, with NVRTC or nvcc and no driver.

The modules that a cache hit needs import quickly. The rest are imported when a compiler must run.
"""
