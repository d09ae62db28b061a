"""Turns CUDA's C headers into ctypes bindings. Its interface is the `cuda-bindgen` command."""

__all__: list[str] = []
