"""What a test needs from the machine, and what happens where that is absent."""

import os
import shutil

import pytest


def missing(reason):
    """Skips a test that lacks something. CI installs everything, so there the test fails."""
    if os.environ.get("CUDA_CTYPES_TESTS_STRICT"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")
