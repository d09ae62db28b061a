"""What the command takes from `cuda_ctypes`. Importing it loads no library.

`cuda_ctypes` reads binaries and C++ names. It also has the parser of options and the writing of
output that all commands share, which are private there and are imported only here.
"""

TYPE_CHECKING = False
if TYPE_CHECKING or __name__ == "ptx._cli.companion":
    import cuda_ctypes
    from cuda_ctypes._cli.output import with_whole_output
    from cuda_ctypes._cli.parser import Parser
    from cuda_ctypes._support.files import write_whole
else:  # both packages are copied into another
    from ... import cuda_ctypes
    from ...cuda_ctypes._cli.output import with_whole_output
    from ...cuda_ctypes._cli.parser import Parser
    from ...cuda_ctypes._support.files import write_whole

__all__ = ["Parser", "cuda_ctypes", "with_whole_output", "write_whole"]
