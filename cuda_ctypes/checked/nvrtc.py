"""Checked NVRTC calls for the major version that is installed, or else for CUDA 13."""

from .. import nvrtc as _raw
from .._pins import become

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..cu13.checked.nvrtc import *  # noqa: F403

_major = vars(_raw)["_nvrtc"].major
if _major == 11:
    from ..cu11.checked import nvrtc as _pinned
elif _major == 12:
    from ..cu12.checked import nvrtc as _pinned  # type: ignore[no-redef]
else:
    from ..cu13.checked import nvrtc as _pinned  # type: ignore[no-redef]
become(__name__, _pinned)
