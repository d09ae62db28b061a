"""From CUDA C++ to PTX, cubins and LTO IR, with NVRTC or nvcc and no driver.

What a hit in the cache needs is quick to import. The rest is imported when a compiler has to run.
"""
