"""The modules of `cuda_ctypes` that follow from which libraries are shipped."""

from collections.abc import Mapping, Sequence

from ..model.description import Api
from .templating import fill
from .wrapping import wrapped


def fronts(apis: Sequence[Api], pins: Mapping[str, str]) -> dict[str, str]:
    """`pins` has the release of each pinned package, oldest first."""
    majors = {pin: int(release.split(".")[0]) for pin, release in pins.items()}
    names = [api.name for api in apis]
    files = {
        "_pins/__init__.py": fill("pins", majors=[*reversed(majors.values())], names=names),
        "checked/__init__.py": fill(
            "package",
            summary="C's names with Python's habits: outputs are returned and failures raised.",
            errors=[],
            modules=names,
        ),
    }
    *older, (newest, major) = majors.items()
    for api in (api for api in apis if api.shipped == "pinned"):
        for folder, checked in (("", False), ("checked/", True)):
            files[f"{folder}{api.name}.py"] = fill(
                "front", api=api, checked=checked, older=older, newest=newest, major=major
            )
    return {name: wrapped(text) for name, text in files.items()}
