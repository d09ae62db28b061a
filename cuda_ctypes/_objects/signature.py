"""The quick way to launch: functions written for one list of parameter types.

They take what is common and right. Anything else goes to the launcher's careful path, which
finds out what is wrong, or else does the rest. Their source is made from types, never names.
"""

from __future__ import annotations

import ctypes
import struct

from ..cu11.driver import _api
from .arguments import is_array, packing, takes_memory
from .buffer import Buffer
from .configuration import CONFIG_LAYOUT, to_dimensions
from .context import restrictions
from .queues import queue_for
from .stream import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .arguments import Converter
    from .parameters import Parameter
    from .queues import Queue

_CONFIG_SIZE = struct.calcsize("<" + CONFIG_LAYOUT)
_NEW_LINE = "\n" + " " * 16

# Each launch takes its memory from `spare`, so threads and signal handlers never share any.
# The careful path is called outside `except`, so that its errors are not chained to ours.
_PLAIN = """
def bind(launcher, function, module, default):
    def launch(*values, grid=None, block=None, shared_bytes=0, stream=None, **rare):
        if module.open and not restrictions and not rare:
            try:
                [{names}] = values
                if stream is None:
                    queue = default
                else:
                    queue = stream._owned if type(stream) is Stream else None
                    if not (queue and queue.open and queue.context is module.context):
                        queue = queue_for(stream, module.context)
                if type(grid) is int and grid:
                    gx = grid; gy = gz = 1
                elif type(grid) is tuple and 0 not in grid:
                    gx, gy, gz = grid if len(grid) == 3 else grid + ONES[len(grid)]
                else:
                    gx, gy, gz = to_dimensions(grid, "grid")
                if type(block) is int and block:
                    bx = block; by = bz = 1
                elif type(block) is tuple and 0 not in block:
                    bx, by, bz = block if len(block) == 3 else block + ONES[len(block)]
                else:
                    bx, by, bz = to_dimensions(block, "block")
                if shared_bytes and shared_bytes > launcher.shared_limit:
                    raise ValueError
                {conversions}
                memory, config, pointers = scratch = spare.pop()
                pack_all(memory, 0, gx, gy, gz, bx, by, bz, shared_bytes, queue.handle, {names})
            except Exception:
                pass
            else:
                if status := call(config, function, pointers, None):
                    launcher.recover(status, config, pointers)
                spare.append(scratch)
                return
        launcher.launch(values, grid, block, shared_bytes, stream, rare)
    return launch
"""
_CONFIGURED = """
def bind(launcher, function, module, queue, config, carefully):
    def launch(*values):
        if module.open and queue.open and not restrictions:
            try:
                [{names}] = values
                {conversions}
                memory, _, pointers = scratch = spare.pop()
                pack(memory, {offset}, {names})
            except Exception:
                pass
            else:
                if status := call(config, function, pointers, None):
                    launcher.recover(status, config, pointers)
                spare.append(scratch)
                return
        carefully(values)
    return launch
"""


class Signature:
    """What the kernels with the same parameter types share.

    A parameter of no size, such as a texture, has its place among the pointers but takes no value.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.call = _api.build("cuLaunchKernelEx").bind_untyped()
        self.spare: list[tuple[bytearray, Any, Any]] = []
        self.converters: list[Converter] = []
        self._parameters = [parameter for parameter in parameters if parameter.size]
        self._offsets: list[int] = []
        layout, offset = "", _CONFIG_SIZE
        for parameter in parameters:
            self._offsets.append(offset)
            if parameter.size:
                code, converter = packing(parameter)
                padding = -parameter.size % 8
                layout += f"{code}{padding}x"
                self.converters.append(converter)
                offset += parameter.size + padding
        self._size = offset + 8  # so that even the last pointer points into the memory
        self._pack = struct.Struct("<" + layout).pack_into
        self._pack_all = struct.Struct("<" + CONFIG_LAYOUT + layout).pack_into
        self._binders: dict[str, Any] = {}

    def pack(self, converted: Sequence[object]) -> tuple[bytearray, Any, Any]:
        """Memory for a configuration and the values, and the driver's pointers into it."""
        try:
            scratch = self.spare.pop()
        except IndexError:
            memory = bytearray(self._size)
            pinned = (ctypes.c_char * self._size).from_buffer(memory)
            addresses = [ctypes.addressof(pinned) + offset for offset in self._offsets]
            pointers = (ctypes.c_void_p * len(addresses))(*addresses)
            scratch = memory, ctypes.byref(pinned), ctypes.byref(pointers) if addresses else None
        self._pack(scratch[0], _CONFIG_SIZE, *converted)
        return scratch

    def plain(self, *bound: object) -> Any:
        return self._binder(_PLAIN)(*bound)

    def configured(self, *bound: object) -> Any:
        return self._binder(_CONFIGURED)(*bound)

    def _binder(self, template: str) -> Any:
        if template not in self._binders:
            source = template.format(
                names=", ".join(f"v{n}" for n in range(len(self._parameters))),
                conversions=_NEW_LINE.join(
                    line for n, p in enumerate(self._parameters) for line in _conversion(n, p)
                ),
                offset=_CONFIG_SIZE,
            )
            names = dict(_SHARED, call=self.call, spare=self.spare)
            names.update(pack=self._pack, pack_all=self._pack_all)
            names.update({f"convert{n}": convert for n, convert in enumerate(self.converters)})
            exec(compile(source, "<kernel launch>", "exec"), names)
            self._binders[template] = names["bind"]
        return self._binders[template]


def _conversion(n: int, parameter: Parameter) -> list[str]:
    """Lines that convert a value, unless `struct` can check and pack it as it is."""
    v, convert = f"v{n}", f"v{n} = convert{n}(v{n})"
    if "[" in parameter.type or parameter.size > 8:
        return [convert]
    if parameter.type[0] == "f":
        return [f"if type({v}) is not float: {convert}"]
    integer = f"if type({v}) is not int or {v} < 0: {convert}"
    if not takes_memory(parameter):
        return [integer]
    address = f"{v}._address if {v}._owned.cleared_for is queue else clear({v}, queue)"
    return [
        f"if type({v}) is Buffer: {v} = {address}",
        f"elif type({v}) is not int and is_array({v}): raise TypeError",
        f"el{integer}",
    ]


def _clear(buffer: Buffer, queue: Queue) -> int:
    queue.context.require_reachable(buffer._context().ordinal)
    buffer._owned.note_use(queue)
    return buffer._address


_SHARED: dict[str, Any] = {
    "Buffer": Buffer,
    "ONES": {1: (1, 1), 2: (1,)},
    "Stream": Stream,
    "clear": _clear,
    "is_array": is_array,
    "queue_for": queue_for,
    "restrictions": restrictions,
    "to_dimensions": to_dimensions,
}
_signatures: dict[tuple[str, ...], Signature] = {}


def signature_of(parameters: Sequence[Parameter]) -> Signature:
    key = tuple(parameter.type for parameter in parameters)
    return _signatures.get(key) or _signatures.setdefault(key, Signature(parameters))
