"""Writing a file in one step."""

import os
from contextlib import suppress


def write_whole(path: str, data: bytes, mode: int = 0o666) -> None:
    """Write a file so that a full disk or an interrupt leaves the old one as it was."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device is not replaced
        with open(path, "wb") as file:
            file.write(data)
        return
    real = os.path.realpath(path)
    scratch = f"{real}.{os.urandom(6).hex()}"
    try:
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        os.replace(scratch, real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            os.remove(scratch)
