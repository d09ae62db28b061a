"""What the command takes from `cuda_ctypes`. Importing it loads no library.

`cuda_ctypes` reads binaries and C++ names. Its private helpers for options and output, which all
commands share, are imported into `ptx` only here.
"""

TYPE_CHECKING = False
if TYPE_CHECKING or __name__ == "ptx._cli.companion":
    import cuda_ctypes
    from cuda_ctypes._cli.output import with_whole_output
    from cuda_ctypes._cli.parser import Parser
    from cuda_ctypes._support.files import write_whole
else:  # both packages were copied into a user's own package
    from ... import cuda_ctypes
    from ...cuda_ctypes._cli.output import with_whole_output
    from ...cuda_ctypes._cli.parser import Parser
    from ...cuda_ctypes._support.files import write_whole

__all__ = ["Parser", "cuda_ctypes", "with_whole_output", "write_whole"]
