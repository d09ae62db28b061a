"""`cuda-ctypes info`: the libraries and the devices of this machine."""

from __future__ import annotations

from typing import Any

from .._libraries import library_of
from .._pins import LIBRARIES
from .._support.errors import CudaError, LibraryNotFoundError
from .._support.search import file_of
from ..cu11.checked import driver  # CUDA 11's calls are in every later driver too

FORMAT_VERSION = 1


def report() -> dict[str, Any]:
    libraries = {name: _describe_library(name) for name in LIBRARIES}
    devices, error = [], None
    try:
        driver.cuInit(0)
        devices = [_describe_device(ordinal) for ordinal in range(driver.cuDeviceGetCount())]
    except LibraryNotFoundError:
        error = "there is no driver"
    except CudaError as failure:
        error = str(failure)
    return {
        "format_version": FORMAT_VERSION,
        "libraries": libraries,
        "devices": devices,
        "devices_error": error,
    }


def _describe_library(name: str) -> dict[str, str | None]:
    try:
        library = library_of(name)
        told = library.told_version()
    except (LibraryNotFoundError, ModuleNotFoundError) as error:  # a vendored copy lacks some
        return {"path": None, "version": None, "error": str(error)}
    version = ".".join(map(str, told or [library.major or ""]))
    return {"path": file_of(library.path), "version": version or None, "error": None}


def _describe_device(ordinal: int) -> dict[str, object]:
    device = driver.cuDeviceGet(ordinal)
    major = driver.cuDeviceGetAttribute(driver.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)
    minor = driver.cuDeviceGetAttribute(driver.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)
    return {
        "ordinal": ordinal,
        "name": driver.cuDeviceGetName(device),
        "arch": f"sm_{major}{minor}",
        "memory_bytes": driver.cuDeviceTotalMem(device),
    }


def _library_as_text(found: dict[str, Any], *, in_full: bool) -> str:
    """A library's lines in the report. Without `in_full`, an error lists no folders."""
    if not found["error"]:
        return f"{found['version'] or 'unknown version'}  {found['path']}"
    lines = found["error"].splitlines()
    return "\n".join(line for line in lines if in_full or not line.startswith((" ", "Looked for")))


def as_text(report: dict[str, Any]) -> str:
    rows = [
        (name, _library_as_text(found, in_full=name == LIBRARIES[0]))
        for name, found in report["libraries"].items()
    ]
    rows += [
        (
            f"device {each['ordinal']}",
            f"{each['name']}, {each['arch']}, {each['memory_bytes'] / 2**30:.1f} GiB",
        )
        for each in report["devices"]
    ]
    if not report["devices"]:
        rows.append(("devices", f"none: {report['devices_error'] or 'the driver sees none'}"))
    return "\n".join(f"{name:9} " + text.replace("\n", "\n" + " " * 10) for name, text in rows)
