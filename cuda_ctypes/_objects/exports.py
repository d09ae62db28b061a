"""The DLPack tensors that consumers have been given, each of which holds its memory."""

from __future__ import annotations

import gc

from .context import restrictions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .dlpack import Export

_exports: dict[Export, bool] = {}


def watch(export: Export) -> None:
    release_unused()
    _exports[export] = True
    if _after_collection not in gc.callbacks:
        gc.callbacks.append(_after_collection)


def release_unused() -> None:
    if _exports and not restrictions:
        for export in list(_exports):
            # Taken out while it is looked at, so that no other thread frees it meanwhile.
            if _exports.pop(export, False):
                if export.in_use():
                    _exports[export] = True
                else:
                    export.release()


def _after_collection(phase: str, details: dict[str, int]) -> None:
    if phase == "stop" and details["generation"] == 2:
        release_unused()
