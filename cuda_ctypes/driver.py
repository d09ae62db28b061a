"""Raw driver bindings. They are CUDA 13's for good, because drivers keep their old symbols."""

from ._pins import become
from .cu13 import driver as _pinned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .cu13.driver import *  # noqa: F403

become(__name__, _pinned)
