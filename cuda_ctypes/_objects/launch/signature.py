"""The quick way to launch: functions written for one list of parameter types.

They take what is common and right. Anything else goes to the launcher's careful path, which
finds out what is wrong, or else does the rest. Their source is made from types, never names.
"""

from __future__ import annotations

import ctypes
import struct

from ..._lifetime import calls
from ..interop.streams import queue_for
from ..memory.buffer import Buffer
from ..stream import Stream
from .arguments import is_array, packing
from .configuration import config_layout, to_dimensions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..parameters import Parameter
    from .arguments import Converter

_CONFIG_LAYOUT = config_layout()
_CONFIG_SIZE = struct.calcsize("<" + _CONFIG_LAYOUT)

# Each launch takes its memory from `spare`, so threads and signal handlers never share any.
# The careful path is called outside `except`, so that its errors are not chained to ours.
_SUBMIT = """
with queue.lock:
    try:
        if queue.state or captures:
            raise ValueError
        cell = queue.identity_cell
        elsewhere = identify(None, cell) or cell[0] != identity or queue.home
        if queue.shared and (queue.run(queue.capture_id) if elsewhere else queue.capture_id()):
            raise ValueError
        batch = queue.batch
        if module.cleared is not batch:
            queue.admit(module)
        {conversions}
        {packing}
    except Exception:
        pass
    else:
        if elsewhere:
            status = queue.run(queue.submit, call, config, function, pointers, None)
        elif queue.foreign:
            status = queue.submit(call, config, function, pointers, None)
        else:
            status = call(config, function, pointers, None)
        if status:
            launcher.fail(status, config)
        spare.append(scratch)
        return
"""
_PLAIN = """
def bind(launcher, function, module, ledger, captures, identify, identity, default):
    def launch(*values, grid=None, block=None, shared_bytes=0, stream=None, **rare):
        try:
            [{names}] = values
            if rare or ledger.forked or shared_bytes and shared_bytes > launcher.shared_limit:
                raise ValueError
            if stream is None:
                queue = default
            elif type(stream) is not Stream:
                queue = queue_for(stream, ledger)
            elif (queue := stream._queue).ledger is not ledger or stream._resource.state:
                raise ValueError
            if queue.foreign:
                queue = queue.here()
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
        except Exception:
            pass
        else:
            {submit}
        launcher.launch(values, grid, block, shared_bytes, stream, rare)
    return launch
"""
_PLAIN_PACKING = """
memory, config, pointers = scratch = spare.pop()
pack_all(memory, 0, gx, gy, gz, bx, by, bz, shared_bytes, queue.handle, {names})
"""
_CONFIGURED = """
def bind(launcher, function, module, ledger, captures, identify, identity, fixed, guard, config,
         carefully):
    def launch(*values):
        try:
            [{names}] = values
            if ledger.forked or guard.state:
                raise ValueError
            queue = fixed.here() if fixed.foreign else fixed
        except Exception:
            pass
        else:
            {submit}
        carefully(values)
    return launch
"""
_CONFIGURED_PACKING = f"""
memory, _, pointers = scratch = spare.pop()
pack(memory, {_CONFIG_SIZE}, {{names}})
"""


class Signature:
    """What the kernels with the same parameter types share.

    A parameter of no size, such as a texture, has its place among the pointers but takes no value.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.call = calls.cuLaunchKernelEx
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
        self._pack_all = struct.Struct("<" + _CONFIG_LAYOUT + layout).pack_into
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
        return self._binder(_PLAIN, _PLAIN_PACKING)(*bound)

    def configured(self, *bound: object) -> Any:
        return self._binder(_CONFIGURED, _CONFIGURED_PACKING)(*bound)

    def _binder(self, template: str, packing: str) -> Any:
        if template not in self._binders:
            values = ", ".join(f"v{n}" for n in range(len(self._parameters)))
            lines = [line for n, p in enumerate(self._parameters) for line in _conversion(n, p)]
            submit = _SUBMIT.format(
                conversions=_indented("\n".join(lines), 8),
                packing=_indented(packing.format(names=values), 8),
            )
            source = template.format(names=values, submit=_indented(submit, 12))
            names = dict(_SHARED, call=self.call, spare=self.spare)
            names.update(pack=self._pack, pack_all=self._pack_all)
            names.update({f"convert{n}": convert for n, convert in enumerate(self.converters)})
            exec(compile(source, "<kernel launch>", "exec"), names)
            self._binders[template] = names["bind"]
        return self._binders[template]


def _indented(lines: str, spaces: int) -> str:
    return lines.strip().replace("\n", "\n" + " " * spaces)


def _conversion(n: int, parameter: Parameter) -> list[str]:
    """Lines that convert a value, unless `struct` can check and pack it as it is."""
    v, convert = f"v{n}", f"v{n} = convert{n}(v{n})"
    if "[" in parameter.type or parameter.size > 8:
        return [convert]
    if parameter.type[0] == "f":
        return [f"if type({v}) is not float: {convert}"]
    integer = f"if type({v}) is not int or {v} < 0: {convert}"
    if not parameter._takes_memory:
        return [integer]
    return [
        f"if type({v}) is Buffer:",
        f"    if {v}._resource.cleared is not batch: queue.admit({v}._resource)",
        f"    {v} = {v}._address",
        f"elif type({v}) is not int and is_array({v}): raise TypeError",
        f"el{integer}",
    ]


_SHARED: dict[str, Any] = {
    "Buffer": Buffer,
    "ONES": {1: (1, 1), 2: (1,)},
    "Stream": Stream,
    "is_array": is_array,
    "queue_for": queue_for,
    "to_dimensions": to_dimensions,
}
_signatures: dict[tuple[str, ...], Signature] = {}


def signature_of(parameters: Sequence[Parameter]) -> Signature:
    key = tuple(parameter.type for parameter in parameters)
    return _signatures.get(key) or _signatures.setdefault(key, Signature(parameters))
