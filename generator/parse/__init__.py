"""From a header's text to the model. pcpp and pycparser are seen nowhere else."""

from .header import parse_header
from .preprocess import STAND_INS, Source, preprocess

__all__ = ["STAND_INS", "Source", "parse_header", "preprocess"]
