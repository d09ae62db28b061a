"""`cuda_ctypes`, which reads binaries and C++ names. Importing it loads no library."""

TYPE_CHECKING = False
if TYPE_CHECKING or __name__ == "ptx._cli.companion":
    import cuda_ctypes as cuda_ctypes
else:  # both packages are copied into another
    from ... import cuda_ctypes  # noqa: F401
