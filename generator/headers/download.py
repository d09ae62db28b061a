"""Fetching a release's headers from NVIDIA's wheels, through pip."""

import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from cuda_ctypes._support.files import write_whole

from ..errors import BindgenError

# A release, or with a third number one version of its wheels.
RELEASE = re.compile(r"([0-9]+\.[0-9]+)(\.[0-9]+)?")
LATEST = "latest"
# The same wheel on every machine. Its headers serve all platforms.
_PLATFORMS = ("manylinux1", "manylinux2010", "manylinux2014", "manylinux_2_27", "manylinux_2_28")


def cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CUDA_BINDGEN_CACHE") or base / "cuda-bindgen")


class NoSuchWheel(BindgenError):
    """The package index answers, and does not have that version."""


def minor_of(version: str) -> str:
    """The release of a version: "13.5" for "13.5.37", and for "13.5"."""
    if not (match := RELEASE.fullmatch(version)):
        raise BindgenError(
            f"{version!r} is not a CUDA release: write it as 12.9, 13.5.37 or latest"
        )
    return match[1]


def wheel_headers(project: str, version: str, *, or_newest: bool = False) -> Path:
    """The include folder of `project` at "12.9.79", or at the newest patch of "12.9".

    With `or_newest`, an exact version that the project lacks falls back to the newest patch.
    """
    minor, cache = minor_of(version), cache_folder()
    choice = cache / f"{project}-{version}.chosen"  # names the folder that was used last time
    folder = cache / f"{project}-{version}"
    if version != minor and folder.is_dir():
        return folder
    if (version == minor or or_newest) and choice.is_file():
        folder = cache / choice.read_text()
        if folder.is_dir():
            return folder
    try:
        folder = _fetch(project, version)
    except NoSuchWheel:
        if version == minor or not or_newest:
            raise
        folder = wheel_headers(project, minor)
    if folder.name != f"{project}-{version}":
        write_whole(str(choice), folder.name.encode())
    return folder


def latest_version(project: str) -> str:
    """The project's newest version. The index is always asked, as the cache cannot tell."""
    return _fetch(project, LATEST).name.removeprefix(f"{project}-")


def wheel_of(folder: Path) -> tuple[str, str] | None:
    """The project and the exact version, if `wheel_headers` gave this folder."""
    project, _, version = folder.name.rpartition("-")
    return (project, version) if folder.parent == cache_folder() else None


def _fetch(project: str, version: str) -> Path:
    cache = cache_folder()
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        wheel = _download(project, version, Path(scratch))
        folder = cache / f"{project}-{wheel.name.split('-')[1]}"
        try:
            _unpack_headers(wheel).rename(folder)
        except OSError:
            if not folder.is_dir():  # if it is, an earlier download has unpacked this version
                raise
    return folder


def _download(project: str, version: str, scratch: Path) -> Path:
    print(f"Downloading the headers of {project} {version}", file=sys.stderr, flush=True)
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    command += ["--disable-pip-version-check", "--quiet", "--retries=2", f"--dest={scratch}"]
    command += [f"--platform={platform}_x86_64" for platform in _PLATFORMS]
    if version == LATEST:
        requirements = [project]
    else:
        wanted = f"{version}.*" if version == minor_of(version) else version
        # Older projects have the major version in their name.
        requirements = [f"{project}=={wanted}", f"{project}-cu{version.split('.')[0]}=={wanted}"]
    complaints = ""
    for requirement in requirements:
        pip = subprocess.run([*command, requirement], stdout=2, stderr=subprocess.PIPE, text=True)
        if pip.returncode == 0:
            return next(scratch.glob("*.whl"))
        complaints += pip.stderr
    raise _diagnosis(complaints, project, version)


def _diagnosis(complaints: str, project: str, version: str) -> BindgenError:
    offered = " ".join(re.findall(r"from versions: (.*)\)", complaints))
    versions = re.findall(r"\b[1-9]\d*\.\d+\.\d+", offered)
    patches = [each for each in versions if each.split(".")[:2] == version.split(".")[:2]]
    advice = "Or use --include DIR"
    if versions and version not in (*patches, *map(minor_of, patches)):
        seen = patches or sorted(set(map(minor_of, versions)), key=float)
        missing = f"there is no {project} wheel for CUDA {version}"
        return NoSuchWheel(f"{missing}; pip sees {', '.join(seen)}. {advice}")
    if offered and not versions:
        unreachable = f"pip cannot reach a package index that has {project}"
        return BindgenError(f"{unreachable}: check the network. {advice}")
    last_line = (complaints.strip().splitlines() or ["?"])[-1]
    return BindgenError(f"pip could not download {project}: {last_line}. {advice}")


def _unpack_headers(wheel: Path) -> Path:
    with zipfile.ZipFile(wheel) as archive:
        members = [name for name in archive.namelist() if "/include/" in name]
        archive.extractall(wheel.parent, members)
    folder = next(wheel.parent.glob("nvidia/*/include"), None)
    if folder is None:
        raise BindgenError(f"{wheel.name} holds no headers")
    return folder
