"""Warnings that point at the user's own line."""

from __future__ import annotations

import sys
import warnings

from .._support.errors import CudaWarning
from . import PACKAGE


def warn_caller(message: str) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(f"{PACKAGE}."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CudaWarning, stacklevel=level)
