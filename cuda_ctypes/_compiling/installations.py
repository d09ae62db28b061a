"""The folders of CUDA's own headers that suit an NVRTC: wheels, conda's and toolkits'."""

from __future__ import annotations

import os

from .._support.search import listing, toolkit_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .compilers import Nvrtc

_VERSIONED, _MACRO, _HEAD = "cuda_runtime_api.h", b"#define CUDART_VERSION", 2**14
# Names that mark a folder as holding CUDA's headers. Before CUDA 13 they come in separate wheels.
_MARKS = (_VERSIONED, "crt", "nv", "cccl", "curand_kernel.h")
# Further folders of headers inside such a folder. The last two are conda's on Windows.
_INNER = [("cccl",), ("targets", "x64"), ("targets", "x64", "cccl")]


def header_folders(nvrtc: Nvrtc) -> list[str]:
    """The folders to search, led by the installation of NVRTC's major that is nearest in minor."""
    major, minor = nvrtc.version
    found = installations(nvrtc)

    def distance(folder: str) -> tuple[int, ...]:
        # Older headers suit a newer compiler better than the other way round.
        its_major, its_minor = found[folder]
        return abs(its_major - major), its_minor > minor, abs(its_minor - minor)

    nearest_first = sorted((folder for folder in found if found[folder]), key=distance)
    main = [folder for folder in nearest_first[:1] if found[folder][0] == major]
    home = os.path.dirname(nvrtc.path)
    unversioned = [folder for folder in found if not found[folder]]
    # Other wheels have `crt`, CCCL and the libraries' headers. Prefer the same site-packages.
    site = _wheel_of(main[0] if main else home)[0]
    layout = f"cu{major}" if major >= 13 else "split"
    wheels = [each for each in unversioned if _wheel_of(each)[1] == layout]
    wheels.sort(key=lambda folder: _wheel_of(folder)[0] != site)
    beside = [each for each in _include_folders(_root_of(home)) if each in unversioned and not site]
    folders = _with_inner([*(main or beside), *wheels])
    # PyTorch installs the runtime's wheel without these parts, so a toolkit has to supply them.
    # They also compile with the runtime's headers of another major.
    for part in ("crt", "cub") if main else ():
        if not has_header(folders, part):
            toolkits = (_with_inner([each]) for each in nearest_first)
            folders += next((each for each in toolkits if has_header(each, part)), [])
    return folders


def has_header(folders: list[str], name: str) -> bool:
    """Whether one of the folders holds this header, or this folder of headers."""
    return any(os.path.exists(os.path.join(folder, name)) for folder in folders)


def _with_inner(folders: list[str]) -> list[str]:
    paths = [os.path.join(folder, *inner) for folder in folders for inner in [(), *_INNER]]
    return list(filter(os.path.isdir, paths))


def installations(nvrtc: Nvrtc) -> dict[str, tuple[int, ...]]:
    """Each folder with some of CUDA's headers, and its version if it has cuda_runtime_api.h."""
    home = os.path.dirname(nvrtc.path)
    site = _wheel_of(home)[0]  # which may not be on `sys.path`
    beside = [os.path.join(site, wheel, "lib") for wheel in listing(site)] if site else []
    roots = dict.fromkeys(map(_root_of, filter(None, [home, *beside, *toolkit_folders()])))
    folders = dict.fromkeys(folder for root in roots for folder in _include_folders(root))
    marked = [each for each in folders if any(os.path.exists(f"{each}/{m}") for m in _MARKS)]
    return {folder: _version_of(folder) for folder in marked}


def release_around(library: str) -> tuple[int, ...]:
    """The release of the headers that were installed with this file. Empty if there are none."""
    versions = map(_version_of, _include_folders(_root_of(os.path.dirname(library))))
    return next(filter(None, versions), ())


def _root_of(folder: str) -> str:
    """The installation above `include`, `lib`, `bin/x64` or Debian's `lib/x86_64-linux-gnu`."""
    parent, name = os.path.split(folder)
    return os.path.dirname(parent) if name.startswith(("x64", "x86_64", "aarch64")) else parent


def _include_folders(root: str) -> list[str]:
    targets = [os.path.join(root, "targets", each) for each in listing(f"{root}/targets")]
    folders = [os.path.join(each, "include") for each in [*targets, root]]
    return [os.path.abspath(folder) for folder in folders if os.path.isdir(folder)]


def _wheel_of(folder: str) -> tuple[str, str]:
    """For a wheel's folder, the `nvidia` folder above it, and the layout: "cu13" or "split"."""
    site, name = os.path.split(_root_of(folder))
    if os.path.basename(site) != "nvidia":
        return "", ""
    return site, name if name[2:].isdigit() else "split"


def _version_of(folder: str) -> tuple[int, ...]:
    try:
        with open(os.path.join(folder, _VERSIONED), "rb") as file:
            number = int(file.read(_HEAD).partition(_MACRO)[2].split()[0])
    except (OSError, IndexError, ValueError):
        return ()
    return number // 1000, number % 1000 // 10
