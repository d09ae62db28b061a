import ctypes
import shutil
from pathlib import Path

import pytest

from tests.support.building import fresh, shared_library, sibling


class Echo:
    """Checked modules on `echo_library.c`, and that library's variables."""

    def __init__(self, path):
        self.c = ctypes.CDLL(str(path))
        self.driver = fresh("checked.driver")
        self.runtime = sibling(self.driver, "cu13.checked.runtime")
        self.errors = sibling(self.driver, "")
        self.seen = (ctypes.c_uint64 * 4).in_dll(self.c, "seen")

    def __getitem__(self, name):
        return ctypes.c_int.in_dll(self.c, name).value

    def __setitem__(self, name, value):
        ctypes.c_int.in_dll(self.c, name).value = value


@pytest.fixture(scope="session")
def echo_library(tmp_path_factory):
    code = (Path(__file__).parent / "echo_library.c").read_text()
    return shared_library(tmp_path_factory.mktemp("echo") / "libecho.so", code)


@pytest.fixture(scope="module")
def _echo(echo_library, tmp_path_factory):
    path = shutil.copy(echo_library, tmp_path_factory.mktemp("echo"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_CTYPES_DRIVER", path)
        patch.setenv("CUDA_CTYPES_RUNTIME", path)
        echo = Echo(path)
        assert echo.driver.available("cuMemAlloc")
        assert echo.runtime.available("cudaFree")
    return echo


@pytest.fixture
def echo(_echo):
    for name in ("status", "capturing", "calls", "released"):
        _echo[name] = 0
    return _echo
