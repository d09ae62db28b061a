"""The `cuda-ctypes` command, and the option parser and output that `cuda-bindgen` shares."""
