"""Fetching a release's headers from NVIDIA's wheels, through pip."""

import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from ..errors import BindgenError

RELEASE = re.compile(r"[0-9]+\.[0-9]+")
# The same wheel on every machine. Its headers serve all platforms.
_PLATFORMS = ("manylinux1", "manylinux2010", "manylinux2014", "manylinux_2_27", "manylinux_2_28")


def cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CUDA_BINDGEN_CACHE") or base / "cuda-bindgen")


def wheel_headers(project: str, release: str) -> Path:
    """The include folder of `project` at a release such as "12.9"."""
    if not RELEASE.fullmatch(release):
        raise BindgenError(f"{release!r} is not a CUDA release: write it as 12.9 or 13.0")
    folder = cache_folder() / f"{project}-{release}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            headers = _unpack_headers(_download(project, release, Path(scratch)))
            try:
                headers.rename(folder)
            except OSError:
                if not folder.is_dir():  # or else another run got there first
                    raise
    return folder


def _download(project: str, release: str, scratch: Path) -> Path:
    print(f"Downloading the headers of {project} {release}", file=sys.stderr, flush=True)
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    command += ["--disable-pip-version-check", "--quiet", "--retries=2", f"--dest={scratch}"]
    command += [f"--platform={platform}_x86_64" for platform in _PLATFORMS]
    complaints = ""
    # Older projects have the major version in their name.
    for name in (project, f"{project}-cu{release.split('.')[0]}"):
        pip = subprocess.run(
            [*command, f"{name}=={release}.*"], stdout=2, stderr=subprocess.PIPE, text=True
        )
        if pip.returncode == 0:
            return next(scratch.glob("*.whl"))
        complaints += pip.stderr
    raise BindgenError(f"{_diagnose(complaints, project, release)}. Or use --include DIR")


def _diagnose(complaints: str, project: str, release: str) -> str:
    offered = " ".join(re.findall(r"from versions: (.*)\)", complaints))
    releases = sorted(set(re.findall(r"\b([1-9]\d+\.\d+)\.\d+", offered)), key=float)
    if releases:
        return f"there is no {project} wheel for CUDA {release}; pip sees {', '.join(releases)}"
    if offered:
        return f"pip cannot reach a package index that has {project}: check the network"
    return f"pip could not download {project}: {(complaints.strip().splitlines() or ['?'])[-1]}"


def _unpack_headers(wheel: Path) -> Path:
    with zipfile.ZipFile(wheel) as archive:
        members = [name for name in archive.namelist() if "/include/" in name]
        archive.extractall(wheel.parent, members)
    folder = next(wheel.parent.glob("nvidia/*/include"), None)
    if folder is None:
        raise BindgenError(f"{wheel.name} holds no headers")
    return folder
