"""Loading PTX on a device. Apart from the command line, only this module imports cuda_ctypes."""

from __future__ import annotations

import os

from ._errors import ParseError
from ._nodes.kinds import FunctionDeclarationKind as Kind
from ._nodes.kinds import LinkingDirective
from ._nodes.module import Module
from ._parser.module import parse
from ._source import decode, read_file

TYPE_CHECKING = False
if TYPE_CHECKING or __name__ == "ptx._loading":
    import cuda_ctypes as cuda_ctypes
else:  # both packages were copied into a user's own package
    from .. import cuda_ctypes

if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence

    from ._analysis.parameters import ParameterAnalysis, ParameterUse
    from ._nodes.functions import Function
    from ._nodes.variables import Parameter
    from ._queries import LaunchBounds

_UNTYPED = ("b8", "b16", "b32", "b64")


class LoadedKernel(cuda_ctypes.Kernel):
    """A kernel with the parameter types of its `declaration`."""

    declaration: Function

    @property
    def launch_bounds(self) -> LaunchBounds:
        """The limits that its directives set, such as `.maxntid`."""
        from ._queries import launch_bounds

        return launch_bounds(self.declaration)


class LoadedModule(cuda_ctypes.Module):
    """What `load` gives. `tree` is the parsed module."""

    if TYPE_CHECKING:

        def __getitem__(self, name: str) -> LoadedKernel: ...
        @property
        def kernels(self) -> Mapping[str, LoadedKernel]: ...

    def __init__(
        self, text: str, device: cuda_ctypes.Device | int | None = None, *, filename: str
    ) -> None:
        self.tree = parse(text, lazy=True, filename=filename)
        self._kernel_nodes = self.tree.kernels
        self._analysis: ParameterAnalysis | None = None
        super().__init__(text, device, filename=filename)

    def kernel_symbols(self) -> Collection[str]:
        """The symbols of the tree's kernels."""
        return self._kernel_nodes.keys()

    def global_symbols(self) -> Collection[str]:
        """The symbols of the `.global` and `.const` variables that the tree defines."""
        return [
            variable.name
            for variable in self.tree.variables
            if variable.kind in (Kind.GLOBAL, Kind.CONST)
            and variable.link_directive is not LinkingDirective.EXTERN
            and variable.element_size  # a texture is no memory
        ]

    def make_kernel(self, symbol: str) -> cuda_ctypes.Kernel:
        """A `LoadedKernel` with the declared types. Untyped parameters get theirs from use."""
        declaration = self._kernel_nodes.get(symbol)
        if declaration is None:
            return super().make_kernel(symbol)
        declared = [_launch_type(p) for p in declaration.parameters]
        kernel = self._kernel_taking(declared, declaration)
        if any(p.type in _UNTYPED for p in declared) and kernel.signature is None:
            used = self._types_by_use(declared, declaration)
            inferred = [n for n, each in enumerate(used) if each != declared[n]]
            return self._kernel_taking(used, declaration, inferred) if inferred else kernel
        return kernel

    def _kernel_taking(
        self, types: list[cuda_ctypes.Parameter], node: Function, inferred: Sequence[int] = ()
    ) -> LoadedKernel:
        required, largest = (_block(node, kind) for kind in (Kind.REQNTID, Kind.MAXNTID))
        kernel = LoadedKernel(
            self, node.name, types, required_block=required, max_block=largest, inferred=inferred
        )
        kernel.declaration = node
        return kernel

    def _types_by_use(
        self, declared: list[cuda_ctypes.Parameter], node: Function
    ) -> list[cuda_ctypes.Parameter]:
        from ._analysis.parameters import ParameterAnalysis  # slow to import, and seldom needed

        self._analysis = self._analysis or ParameterAnalysis(self.tree)
        try:
            return list(map(_type_by_use, declared, self._analysis.uses(node)))
        except ParseError:  # the driver has compiled this body, so it may still be launched
            return declared


def _block(kernel: Function, kind: Kind) -> list[int] | None:
    """The block size in `.reqntid` or `.maxntid`. `launch_bounds` would be slow to import."""
    found = [node.values for node in kernel.directives if node.kind is kind]
    return [n for n in found[-1] if isinstance(n, int)] if found else None


def _launch_type(parameter: Parameter) -> cuda_ctypes.Parameter:
    is_scalar = parameter.size and not parameter.dimensions and parameter.vector == 1
    if not is_scalar or parameter.type == ".f16x2":
        spelling = f"b8[{parameter.size or 0}]"
    elif parameter.pointee and parameter.size == 8:
        spelling = "ptr"
    else:
        spelling = parameter.type
    return cuda_ctypes.Parameter(spelling, parameter.name)


def _type_by_use(declared: cuda_ctypes.Parameter, use: ParameterUse) -> cuda_ctypes.Parameter:
    if declared.type not in _UNTYPED or use.kind is None:
        return declared
    is_pointer = use.kind == "pointer" and declared.size == 8
    spelling = use.float_type or ("ptr" if is_pointer else f"u{8 * declared.size}")
    return cuda_ctypes.Parameter(spelling, declared.name)


def load(
    source: str | bytes | Module | os.PathLike[str],
    device: cuda_ctypes.Device | int | None = None,
    *,
    filename: str = "<string>",
) -> LoadedModule:
    """Compile PTX for `device`: by default the current one, or else device 0."""
    if isinstance(source, os.PathLike):
        return load_file(source, device)
    try:
        text = str(source) if isinstance(source, Module) else decode(source, filename)
        return LoadedModule(text, device, filename=filename)
    except ParseError as error:
        message = error.message.replace("parse_file", "load_file")
        message += " (cuda_ctypes.Module loads whatever the driver takes, unparsed)"
        raise ParseError(message, *error.args[1:]) from None


def load_file(
    path: str | os.PathLike[str], device: cuda_ctypes.Device | int | None = None
) -> LoadedModule:
    """As `load`, for the file at `path`."""
    return load(read_file(path), device, filename=os.fspath(path))
