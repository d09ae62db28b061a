"""From a library's headers to the model. pycparser is seen nowhere else."""

from .reading import read_api

__all__ = ["read_api"]
