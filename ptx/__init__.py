"""Parse, query, print and load PTX, NVIDIA's virtual instruction set."""

from ._errors import ParseError
from ._nodes.base import Node, Operand, Statement
from ._nodes.debug import (
    CodeBlock,
    Container,
    Data,
    DwarfData,
    DwarfSection,
    File,
    IntermediateLoc,
    Loc,
    Metadata,
    Section,
)
from ._nodes.declaring import NodeType as _NodeType
from ._nodes.expressions import Binary, Cast, Conditional, Float, Group, Integer, Number, Unary
from ._nodes.functions import Alias, CallPrototype, Function
from ._nodes.kinds import FunctionDeclarationKind, LinkingDirective
from ._nodes.module import AddressSize, Module, Target, Version
from ._nodes.operands import (
    Address,
    Aggregate,
    ArrayElement,
    CallList,
    CompositeAddress,
    Field,
    Generic,
    Guard,
    Mask,
    Name,
    Offset,
    Pair,
    Range,
    Register,
    Sink,
    Symbol,
    Tagged,
    Vector,
)
from ._nodes.statements import Block, Directive, Instruction, Label, TargetList
from ._nodes.variables import Attribute, AttributeList, Declaration, Parameter, Pointee, Variable
from ._parser.lexer import MAX_NESTING
from ._parser.module import parse, parse_file, parse_statements
from ._publishing import publish as _publish
from ._source import MAX_SIZE
from ._traversal import rewrite, walk

__version__ = "0.4.0"  # repeats cuda_ctypes's version, since parsing must not import that package

# The imports below also show PyInstaller and Nuitka what to bundle. Nuitka would drop them as dead
# code under a plain `False`, so this is written in a way that it cannot evaluate.
TYPE_CHECKING = not globals()
if TYPE_CHECKING:
    from collections.abc import Callable as _Callable

    from ._analysis.extraction import extract
    from ._analysis.flow import BasicBlock, ControlFlow, control_flow
    from ._analysis.liveness import Liveness, liveness
    from ._analysis.locations import SourceLocation, source_locations
    from ._analysis.names import Names
    from ._analysis.parameters import ParameterUse, parameter_uses
    from ._analysis.registers import has_side_effects, reads, writes
    from ._editing import insert, remove, replace
    from ._formatting import format_source
    from ._json import to_json
    from ._loading import LoadedKernel, LoadedModule, load, load_file
    from ._queries import (
        LaunchBounds,
        declared_registers,
        launch_bounds,
        oldest_cuda,
        opcode_counts,
    )
    from ._summary import KernelSummary, summarize
else:
    # Parsing needs none of these, so they are imported on first use.
    _NAMES_BY_MODULE = {
        "_analysis.extraction": ["extract"],
        "_analysis.flow": ["BasicBlock", "ControlFlow", "control_flow"],
        "_analysis.liveness": ["Liveness", "liveness"],
        "_analysis.locations": ["SourceLocation", "source_locations"],
        "_analysis.names": ["Names"],
        "_analysis.parameters": ["ParameterUse", "parameter_uses"],
        "_analysis.registers": ["has_side_effects", "reads", "writes"],
        "_editing": ["insert", "remove", "replace"],
        "_formatting": ["format_source"],
        "_json": ["to_json"],
        "_loading": ["LoadedKernel", "LoadedModule", "load", "load_file"],
        "_queries": [
            "LaunchBounds",
            "declared_registers",
            "launch_bounds",
            "oldest_cuda",
            "opcode_counts",
        ],
        "_summary": ["KernelSummary", "summarize"],
    }
    _DEFERRED = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

    def __getattr__(name):
        if name not in _DEFERRED:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(__import__(_DEFERRED[name], globals(), fromlist=[name], level=1), name)
        return globals().setdefault(name, _publish(value))

    def __dir__():
        return __all__


def _load_check() -> "_Callable[[Node], None]":
    from ._nodes.checks import check  # a program that only parses never needs it

    return check


_NodeType._load_check = _load_check

__all__ = [
    "MAX_NESTING",
    "MAX_SIZE",
    "Address",
    "AddressSize",
    "Aggregate",
    "Alias",
    "ArrayElement",
    "Attribute",
    "AttributeList",
    "BasicBlock",
    "Binary",
    "Block",
    "CallList",
    "CallPrototype",
    "Cast",
    "CodeBlock",
    "CompositeAddress",
    "Conditional",
    "Container",
    "ControlFlow",
    "Data",
    "Declaration",
    "Directive",
    "DwarfData",
    "DwarfSection",
    "Field",
    "File",
    "Float",
    "Function",
    "FunctionDeclarationKind",
    "Generic",
    "Group",
    "Guard",
    "Instruction",
    "Integer",
    "IntermediateLoc",
    "KernelSummary",
    "Label",
    "LaunchBounds",
    "LinkingDirective",
    "Liveness",
    "LoadedKernel",
    "LoadedModule",
    "Loc",
    "Mask",
    "Metadata",
    "Module",
    "Name",
    "Names",
    "Node",
    "Number",
    "Offset",
    "Operand",
    "Pair",
    "Parameter",
    "ParameterUse",
    "ParseError",
    "Pointee",
    "Range",
    "Register",
    "Section",
    "Sink",
    "SourceLocation",
    "Statement",
    "Symbol",
    "Tagged",
    "Target",
    "TargetList",
    "Unary",
    "Variable",
    "Vector",
    "Version",
    "control_flow",
    "declared_registers",
    "extract",
    "format_source",
    "has_side_effects",
    "insert",
    "launch_bounds",
    "liveness",
    "load",
    "load_file",
    "oldest_cuda",
    "opcode_counts",
    "parameter_uses",
    "parse",
    "parse_file",
    "parse_statements",
    "reads",
    "remove",
    "replace",
    "rewrite",
    "source_locations",
    "summarize",
    "to_json",
    "walk",
    "writes",
]

for _name in globals().keys() & __all__:
    _publish(globals()[_name])
