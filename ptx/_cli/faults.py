"""Why a driver would refuse an image although its header fits the GPU."""

from __future__ import annotations

from .._errors import ParseError
from .._nodes.functions import Alias
from .._nodes.kinds import LinkingDirective
from .._nodes.module import Module
from .._parser.module import parse
from .inputs import FATBIN_MAGIC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda_ctypes import Image


def fault_of_image(image: Image) -> str | None:
    """Reads the whole image. A compressed one raises ModuleNotFoundError without `[binaries]`."""
    try:
        data = image.data
        if data.startswith(FATBIN_MAGIC):  # it is scrambled, and only NVIDIA's tools read it
            return None
        if image.kind == "ptx":
            return fault_of_module(parse(data), image.relocatable)
        _ = image.resources  # this checks every table of the cubin
    except ParseError as error:
        return f"PTX for {image.arch} is cut short or damaged: line {error.line}: {error.message}"
    except ValueError as error:
        return str(error)
    return None


def fault_of_module(module: Module, relocatable: bool = False) -> str | None:
    code = f"PTX for {module.target}"
    if module.address_size not in (None, 64):
        return f"{code} has .address_size {module.address_size}, and a 64-bit program needs 64"
    if module.address_size and module.version < (2, 3):
        return f"{code} has .address_size, which needs PTX ISA 2.3"
    # PTX that is cut between two statements still parses, but may have prototypes with no body.
    defined = {each.name for each in module.functions if not each.is_prototype}
    defined |= {each.name for each in module.body if isinstance(each, Alias)}
    for function in () if relocatable else module.functions:
        if function.name not in defined and function.link_directive is not LinkingDirective.EXTERN:
            return f"{code} is cut short or not linked: {function.name} has no definition"
    return None
