"""Which CUDA release brought which version of the ISA."""

from __future__ import annotations

from ._nodes.module import Module

_RELEASE_OF_ISA = {
    (1, 0): (1, 0),
    (1, 1): (1, 1),
    (1, 2): (2, 0),
    (1, 3): (2, 1),
    (1, 4): (2, 2),
    (1, 5): (2, 3),
    **{(2, minor): (3, minor) for minor in range(3)},
    (2, 3): (4, 0),
    (3, 0): (4, 1),
    (3, 1): (5, 0),
    (3, 2): (5, 5),
    (4, 0): (6, 0),
    (4, 1): (6, 5),
    (4, 2): (7, 0),
    (4, 3): (7, 5),
    (5, 0): (8, 0),
    **{(6, minor): (9, minor) for minor in range(3)},
    **{(6, minor + 3): (10, minor) for minor in range(3)},
    **{(7, minor): (11, minor) for minor in range(9)},
    **{(8, minor): (12, minor) for minor in range(6)},
    **{(8, minor): (12, minor + 1) for minor in range(6, 9)},  # CUDA 12.6 brought no new ISA
    **{(9, minor): (13, minor) for minor in range(6)},
}


def oldest_cuda(module: Module) -> tuple[int, int] | None:
    """The oldest CUDA release whose driver can load the module; None if newer than all we know."""
    version = module.version
    return min((cuda for isa, cuda in _RELEASE_OF_ISA.items() if isa >= version), default=None)
