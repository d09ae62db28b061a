"""The `cuda-ctypes` command, whose parser and output `cuda-bindgen` and `cuda-ptx` share."""
