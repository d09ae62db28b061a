"""Checked driver calls. They are CUDA 13's for good, because drivers keep their old symbols."""

from .._pins import become
from ..cu13.checked import driver as _pinned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..cu13.checked.driver import *  # noqa: F403

become(__name__, _pinned)
