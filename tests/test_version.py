"""The version, in both packages and in the three commands."""

import importlib
import re
import shutil

import pytest

import cuda_ctypes
import ptx
from tests.support.building import ROOT, python


def test_both_packages_have_the_same_version():
    assert re.fullmatch(r"\d+\.\d+\.\d+", cuda_ctypes.__version__)
    assert ptx.__version__ == cuda_ctypes.__version__


@pytest.mark.parametrize("package", ["cuda_ctypes", "ptx"])
def test_a_package_that_is_copied_alone_knows_its_version(package, tmp_path):
    shutil.copytree(ROOT / package, tmp_path / "mine" / package)
    code = f"from mine import {package}; print({package}.__version__)"
    assert python(code, "-S", cwd=tmp_path, PYTHONPATH=tmp_path) == cuda_ctypes.__version__


@pytest.mark.parametrize(
    ("command", "module"),
    [
        ("cuda-ctypes", "cuda_ctypes._cli.main"),
        ("cuda-ptx", "ptx._cli"),
        ("cuda-bindgen", "cuda_bindgen.cli"),
    ],
)
def test_each_command_prints_it(command, module, capsys):
    with pytest.raises(SystemExit) as stop:
        importlib.import_module(module).main(["--version"])
    assert stop.value.code == 0
    assert capsys.readouterr() == (f"{command} {cuda_ctypes.__version__}\n", "")
