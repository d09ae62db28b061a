"""From what a user names (a release, folders, a header) to the APIs that are there."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .apis import APIS, DRIVER, Api, api_of_header
from .download import wheel_headers
from .errors import BindgenError
from .folders import find_header, include_folders


@dataclass(frozen=True)
class Located:
    api: Api
    path: Path
    folders: list[Path]


def locate(
    release: str | None,
    includes: Sequence[Path],
    header: str | None = None,
    libraries: Sequence[str] = (),
    apis: Sequence[Api] = APIS,
) -> list[Located]:
    folders = [folder for root in includes for folder in include_folders(root)]
    if release:
        # Every other header may lean on the runtime wheel's.
        wheels = [DRIVER.wheel, *(api.wheel for api in apis if not header)]
        folders += [wheel_headers(wheel, release) for wheel in dict.fromkeys(wheels)]
    where = " or ".join(map(str, includes or folders)) or "the current folder"
    if header:
        path = find_header(header, [*folders, Path()])
        if path is None:
            raise BindgenError(f"{header} is not in {where}")
        return [Located(api_of_header(path.name, list(libraries)), path, folders)]
    paths = {api: find_header(api.header, folders) for api in apis}
    if not any(paths.values()):
        raise BindgenError(f"no {' or '.join(api.header for api in apis)} in {where}")
    for api in (api for api, path in paths.items() if not path):
        print(f"Skipped {api.name}: {api.header} is not in {where}", file=sys.stderr)
    return [Located(api, path, folders) for api, path in paths.items() if path]
