"""C libraries and private copies of the bindings, so that no test's library reaches another."""

import importlib
import importlib.util
import itertools
import os
import subprocess
import sys
from pathlib import Path

from .needs import program

ROOT = Path(__file__).parents[2]
_copies = itertools.count()


def shared_library(path, code, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [program("gcc"), "-shared", "-fPIC", "-xc", "-", "-o", path, *flags]
    subprocess.run(command, input=code, text=True, check=True)
    return path


def import_path(path, submodule=""):
    """Imports a package's folder or a single file, under a name that nothing else has."""
    name = f"copy_{next(_copies)}"
    file = path / "__init__.py" if path.is_dir() else path
    spec = importlib.util.spec_from_file_location(name, file)
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return importlib.import_module(f"{name}.{submodule}".rstrip("."))


def fresh(submodule=""):
    """A module of `cuda_ctypes` that has loaded no library yet."""
    return import_path(ROOT / "cuda_ctypes", submodule)


def sibling(module, name):
    """Another module of the copy of the package that `module` belongs to."""
    return importlib.import_module(f"{module.__name__.split('.')[0]}.{name}".rstrip("."))


def clean_environment(**variables):
    unwanted = ("CUDA_", "CONDA_", "LD_LIBRARY_PATH", "PYTHONPATH")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    return {**kept, "PYTHONPATH": str(ROOT), **{k: str(v) for k, v in variables.items()}}


def python(code, *options, cwd=None, **variables):
    """What a new interpreter prints."""
    done = subprocess.run(
        [sys.executable, *options, "-c", code],
        env=clean_environment(**variables),
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
