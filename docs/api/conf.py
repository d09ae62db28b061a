"""Sphinx builds the API reference from the docstrings: run scripts/reference."""

from cuda_ctypes import __version__

project, release = "cuda-ctypes", __version__
extensions = ["sphinx.ext.autodoc"]
default_role = "code"
autodoc_default_options = {
    "members": True,
    "inherited-members": "object,BaseException,tuple,str,bytes,int,Enum",
}
autodoc_preserve_defaults = True
