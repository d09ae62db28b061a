"""Checked runtime calls for the major version that is installed, or else for CUDA 13."""

from .. import runtime as _raw
from .._pins import become

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..cu13.checked.runtime import *  # noqa: F403

_major = vars(_raw)["_runtime"].major
if _major == 11:
    from ..cu11.checked import runtime as _pinned
elif _major == 12:
    from ..cu12.checked import runtime as _pinned  # type: ignore[no-redef]
else:
    from ..cu13.checked import runtime as _pinned  # type: ignore[no-redef]
become(__name__, _pinned)
