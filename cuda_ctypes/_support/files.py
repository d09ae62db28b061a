"""Writing a file in one step."""

import errno
import os
import stat
from contextlib import suppress


def write_whole(path: str, data: bytes, private: bool = False) -> None:
    """Write a file in one step, so that a full disk or an interrupt leaves the old one as it was.

    As with `open`, a link is followed, permissions are kept, and a read-only file is refused.
    A `private` file can be read and written only by its owner.
    """
    exists = os.path.exists(path)
    if exists and not os.path.isfile(path):  # a pipe or a device must not be replaced
        with open(path, "wb") as file:
            file.write(data)
        return
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    real = os.path.realpath(path)
    scratch = os.path.join(os.path.dirname(real), f".{os.urandom(6).hex()}")
    mode = 0o600 if private else 0o666
    try:
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if exists and not private:
                os.chmod(scratch, stat.S_IMODE(os.stat(real).st_mode))
            file.write(data)
        os.replace(scratch, real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            os.remove(scratch)
