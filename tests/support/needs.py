"""What a test needs from the machine, and what happens where that is absent."""

import os
import shutil

import pytest


def missing(reason):
    """Skip for want of something that pip cannot bring. CI installs it all, so there it fails."""
    if os.environ.get("CUDA_CTYPES_TESTS_STRICT"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")
