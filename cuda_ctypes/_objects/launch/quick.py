"""The quick ways to launch: functions written for one list of parameter types.

They take what is common and right, and hand it to `Queue.submit`. Anything else goes to the
launcher's careful way, which finds out what is wrong or else does the rest. Their source is made
from types, never names. The careful way is called outside `except`, so that its errors are not
chained to ours.
"""

from __future__ import annotations

from ..._lifetime.constants import DEFAULT, LEGACY
from ..._support.debugging import DEBUG
from ..._support.errors import CudaError
from ..interop.pytorch import autograd_is_off, hidden_from_compiler, uncompiled
from ..interop.streams import OnQueue, handle_of
from ..memory.buffer import Buffer
from ..sizes import to_dimensions
from ..stream import Stream
from .beside import submit_beside
from .configuration import ATTRIBUTES_WORD, COUNT_WORD
from .packing import CONFIG_SIZE
from .shortcuts import PYTORCH, shortcuts, tensor_types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from ..._lifetime.ledger import Ledger
    from ..._lifetime.queues import Queue
    from ..arguments.slots import Slot
    from .packing import Packing

# `used` has the resources of the launch, and `owner` the stream of its foreign arrays, if any.
_PLAIN = """
def launch(values, grid, block, shared_bytes, stream, rare):
    try:
        [{values}] = values
        strided = rare and (options := launcher.known_options[repr(rare)]).strided
        if shared_bytes and shared_bytes > launcher.shared_limit:
            raise ValueError
        if type(stream) is Stream:
            queue = stream._queue
            if stream._resource.state or queue.ledger is not ledger:
                raise ValueError
        elif stream is None and not ledger.captures:
            queue = legacy or ledger.queues.default()
        else:
            queue = known_queue(stream, ledger)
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
        {guarding}
        {conversions}
        memory, config, pointers, words = scratch = spare.pop()
        pack_all(memory, 0, gx, gy, gz, bx, by, bz, shared_bytes, queue.handle, {values})
        if rare:
            if (shape := options.cluster) and (gx % shape[0] or gy % shape[1] or gz % shape[2]):
                raise ValueError
            words[ATTRIBUTES_WORD], words[COUNT_WORD] = options.address, options.count
    except Exception:
        pass
    else:
        {submit}
    uncompiled(launcher.launch, values, grid, block, shared_bytes, stream, rare)
"""
_BOUNDS = """
if required and (bx, by, bz) != required or most and int(bx) * int(by) * int(bz) > most:
    raise ValueError
"""
_CONFIGURED = """
def launch(*values):
    try:
        [{values}] = values
        {guarding}
        {conversions}
        memory, config, pointers, words = scratch = spare.pop()
        pack(memory, {start}, {values})
    except Exception:
        pass
    else:
        {submit}
    carefully(values)
"""
_SUBMIT = """
arguments = config, function, pointers, None
try:
    if owner is None:
        is_queued = queue.submit(used, call, arguments) or launcher.retry(queue, used, arguments)
    else:
        is_queued = submit_beside(owner, queue, {may_follow}, used, call, arguments, words, {kept})
except CudaError as error:
    launcher.explain(error, config)
    raise
spare.append(scratch)
if is_queued:
    return
"""
_OF_NUMBER = "if {test}: {v} = convert{n}({v})"
_OF_ANY = """
if {test}:
    {v}, owner = shortcuts[type({v})]({v}, slot{n}, used, owner, strided)
"""
_OF_MEMORY = """
if type({v}) is Buffer{allowed}:
    used.append({v}._resource); {v} = {v}._address
elif (
    type({v}) in tensor_types and (owner is PYTORCH or owner is None) and {v}.dtype in dtypes{n}
    and {v}.is_cuda and {v}.get_device() == ordinal and {v}.is_contiguous()
    and (not {v}.requires_grad or autograd_is_off()) and (address := {v}.data_ptr()){aligned}
):
    {v} = address; owner = PYTORCH
el"""
_OF_STRUCT = """
if type({v}) is tuple or type({v} := slot{n}.in_order({v})) is tuple:
    [{parts}] = {v}
    {keeping}
    {conversions}
    {v} = join{n}({parts})
else:
    {otherwise}
"""


def plain(launcher: Any, required: object, most: int) -> Callable[..., None]:
    """`required` is the only block that the kernel takes, and `most` its limit of threads."""
    # CUDA_CTYPES_DEBUG waits for each launch, which only the careful way does.
    guarding = "raise ValueError" if DEBUG else _BOUNDS if required or most else ""

    def write() -> str:
        return _filled(_PLAIN, guarding=guarding, **_parts(launcher.packing, "stream is None"))

    legacy = launcher.module.ledger.queues.legacy if DEFAULT == LEGACY else None
    given = {"legacy": legacy, "required": required, "most": most, "spare": launcher.packing.spare}
    return _make(launcher, ("plain", guarding), write, given)


def configured(launcher: Any, **given: object) -> Callable[..., None]:
    """`given` has `queue`, `guard`, `may_follow`, `strided`, `spare` and `carefully(values)`."""
    guarding = ""
    if given["may_follow"]:
        guarding = "if ledger.captures: raise ValueError"
    elif given["guard"] is not given["queue"]:
        guarding = "if guard.state: raise ValueError"

    def write() -> str:
        parts = _parts(launcher.packing, "may_follow")
        return _filled(_CONFIGURED, start=str(CONFIG_SIZE), guarding=guarding, **parts)

    return _make(launcher, ("configured", guarding), write, given)


def _make(
    launcher: Any, key: object, write: Callable[[], str], given: dict[str, Any]
) -> Callable[..., None]:
    """Build a launch function. It reads globals of its own, which are quicker than a closure."""
    packing: Packing = launcher.packing
    if key not in packing.models:
        names = dict(_SHARED, call=launcher.call, pack=packing.pack, pack_all=packing.pack_all)
        for n, slot in _numbered(packing.slots):
            names.update({f"slot{n}": slot, f"convert{n}": slot.convert})
            names.update({f"dtypes{n}": slot.tensor_dtypes, f"join{n}": slot.join})
        exec(compile(write(), "<kernel launch>", "exec"), names)
        packing.models[key] = names.pop("launch")
    model, ledger = packing.models[key], launcher.module.ledger
    names = dict(model.__globals__, launcher=launcher, function=launcher.pointer, **given)
    names.update(module=launcher.module, ledger=ledger, ordinal=ledger.ordinal)
    # Python tunes a code object for one set of globals, so each needs a copy.
    launch: Callable[..., None] = type(model)(model.__code__.replace(), names, launcher.name)
    launch.__qualname__ = launcher.name
    return hidden_from_compiler(launch)


def _filled(template: str, **parts: str) -> str:
    """As `format`, and a part of several lines is indented as its place is."""
    lines = []
    for line in template.strip().splitlines():
        indent = "\n" + " " * (len(line) - len(line.lstrip()))
        lines.append(
            line.format(**{k: v.strip("\n").replace("\n", indent) for k, v in parts.items()})
        )
    return "\n".join(lines)


def _numbered(slots: Sequence[Slot], prefix: str = "") -> Iterator[tuple[str, Slot]]:
    """Each slot and each of its parts. "2_0" is the first field of parameter 2."""
    for n, slot in enumerate(slots):
        yield f"{prefix}{n}", slot
        yield from _numbered(slot.parts, f"{prefix}{n}_")


def _parts(packing: Packing, may_follow: str) -> dict[str, str]:
    conversions = [_conversion(str(n), slot) for n, slot in enumerate(packing.slots)]
    start, kept = "used = [module]; owner = None", "values"
    if any(slot.parts for slot in packing.slots):
        start, kept = f"{start}; kept = values", "kept"
    return {
        "values": ", ".join(f"v{n}" for n in range(len(conversions))),
        "conversions": "\n".join([start, *conversions]),
        "submit": _filled(_SUBMIT, may_follow=may_follow, kept=kept),
    }


def _conversion(n: str, slot: Slot) -> str:
    """Lines that convert the value `v{n}`. A struct is taken apart, and each field converted."""
    if not slot.parts:
        return _conversion_as_a_whole(n, slot)
    parts = {f"{n}_{index}": part for index, part in enumerate(slot.parts)}
    # The caller may change its dict or list after the launch, so our tuple keeps the arrays alive.
    has_memory = any(part.takes_memory for part in slot.parts)
    return _filled(
        _OF_STRUCT,
        n=n,
        v=f"v{n}",
        parts=", ".join(f"v{each}" for each in parts),
        keeping=f"kept = kept, v{n}" if has_memory else "",
        conversions="\n".join(_conversion(*each) for each in parts.items()),
        otherwise=_conversion_as_a_whole(n, slot),
    )


def _conversion_as_a_whole(n: str, slot: Slot) -> str:
    """Lines that convert a value, unless `struct` can check and pack it as it is."""
    template = _OF_NUMBER
    if slot.parameter.size >= 8 and slot.code not in ("d", "q"):  # it may be given a resource
        template = _OF_MEMORY + _OF_ANY.lstrip() if slot.takes_memory else _OF_ANY
    v = f"v{n}"
    allowed = f" and not {v}._traits & {slot.forbidden}" if slot.forbidden else ""
    aligned = f" and not address % {slot.alignment}" if slot.alignment > 1 else ""
    test = slot.test.format(v=v)
    return template.format(n=n, v=v, test=test, allowed=allowed, aligned=aligned).strip()


def _known_queue(stream: Any, ledger: Ledger) -> Queue | None:
    is_handle = stream is not None and not isinstance(stream, OnQueue)
    return ledger.queues.known(handle_of(stream)) if is_handle else None


_SHARED: dict[str, Any] = {
    "ATTRIBUTES_WORD": ATTRIBUTES_WORD,
    "Buffer": Buffer,
    "COUNT_WORD": COUNT_WORD,
    "CudaError": CudaError,
    "ONES": {1: (1, 1), 2: (1,)},
    "PYTORCH": PYTORCH,
    "Stream": Stream,
    "__name__": __name__,
    "autograd_is_off": autograd_is_off,
    "known_queue": _known_queue,
    "shortcuts": shortcuts,
    "submit_beside": submit_beside,
    "tensor_types": tensor_types,
    "to_dimensions": to_dimensions,
    "uncompiled": uncompiled,
}
