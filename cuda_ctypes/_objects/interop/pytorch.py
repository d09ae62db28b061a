"""What PyTorch's protocols leave out. PyTorch is used only if the program has imported it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from .arrays import ForeignArray

    _F = TypeVar("_F")
    _T = TypeVar("_T")

_RECIPE = "make the kernel a torch.library.custom_op, as docs/interop.md of cuda-ctypes shows"
_eager_callers: list[Any] = []


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def autograd_is_off() -> bool:
    """As under `no_grad` and `inference_mode`, and in the forward pass of a Function or an op."""
    return not sys.modules["torch"].is_grad_enabled()


def is_compiling() -> bool:
    """Whether `torch.compile` is tracing the caller."""
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def uncompiled(function: Callable[..., _T], *arguments: object) -> _T:
    """Call `function` out of reach of `torch.compile`, which would trace all that it calls."""
    if "torch._dynamo" not in sys.modules:
        return function(*arguments)
    if not _eager_callers:
        _eager_callers.append(sys.modules["torch"].compiler.disable(lambda f, given: f(*given)))
    return _eager_callers[0](function, arguments)  # type: ignore[no-any-return]


def hidden_from_compiler(launch: _F) -> _F:
    """Make `torch.compile` end its graph at a call of `launch`, and say why under `fullgraph`."""
    reason = f"a launch runs eagerly. To compile it, {_RECIPE}"
    vars(launch).update(_torchdynamo_disable=True, _torchdynamo_disable_msg=reason)
    return launch


def current_stream(ordinal: int) -> int:
    torch = sys.modules["torch"]
    try:  # a private call that Triton uses too, since the public one takes microseconds
        ask = torch._C._cuda_getCurrentRawStream
    except AttributeError:
        return int(torch.cuda.current_stream(ordinal).cuda_stream)
    return ask(ordinal)  # type: ignore[no-any-return]


def side_stream(ordinal: int) -> int:
    """The current stream, or 0 if that is the default one. It never starts PyTorch's CUDA."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    is_started = getattr(cuda, "is_initialized", bool)()
    return current_stream(ordinal) if is_started else 0


def describe(tensor: Any, ordinal: int) -> ForeignArray:
    """Describe a tensor, and leave the ordering to the caller. Its device is current."""
    from . import arrays, dlpack  # every launch imports this file, and few need those

    if getattr(tensor, "requires_grad", False):
        if not autograd_is_off():
            raise BufferError(
                "the tensor requires a gradient, and autograd cannot see what a kernel does: "
                f"pass tensor.detach(), launch under torch.no_grad(), or {_RECIPE}"
            )
        tensor = tensor.detach()  # DLPack refuses it even where autograd is off
    cuda = sys.modules["torch"].cuda
    if cuda.current_device() == ordinal:
        return arrays.through_dlpack(tensor, dlpack.NO_SYNCHRONIZATION)
    with cuda.device(ordinal):  # PyTorch may go by a remembered device that has no context
        return arrays.through_dlpack(tensor, dlpack.NO_SYNCHRONIZATION)
