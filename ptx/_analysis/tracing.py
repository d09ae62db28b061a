"""Follows a function's parameters through its instructions, and gathers the clues about each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from .._nodes.base import Operand, Statement
from .._nodes.expressions import Integer, Number
from .._nodes.functions import Function
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.operands import Address, CallList, Name, Vector
from .._nodes.statements import Instruction
from .._nodes.variables import Declaration, Variable
from . import clues
from .clues import Form
from .flow import BasicBlock, ControlFlow, postorder
from .mentions import names_in
from .registers import IN_BRACKETS, callee_name, results_and_sources
from .scopes import Binding, Scope, places_in
from .stack import stack_slots
from .value_graph import (
    FIRST_PARAMETER,
    FLOAT_RESULT,
    NUMBER,
    OTHER,
    PARAMETERS,
    Operation,
    Value,
    ValueGraph,
    given,
    packed_parts,
    sole_parameter,
)

_ANYTHING, _A_NUMBER = given(OTHER, OTHER), given(OTHER, NUMBER)
_WHOLE = ValueGraph.WHOLE


class Evidence(NamedTuple):
    """The clues about one parameter: those that are `certain`, and all that are `possible`."""

    certain: frozenset[str]
    possible: frozenset[str]


class _Note(NamedTuple):
    clue: str
    value: Value
    size: int  # how many bytes of the value the instruction looks at
    block: BasicBlock | None  # None under a guard
    is_certain: bool = True


def is_scalar(declaration: Declaration) -> bool:
    return bool(declaration.size) and not declaration.dimensions and declaration.vector == 1


def _notes_on_parts(note: _Note) -> list[_Note]:
    """Arithmetic on a pair of floats, as in `mul.f32x2`, is arithmetic on each."""
    type = note.clue.removesuffix("x2")
    parts = packed_parts(note.value) if type != note.clue and clues.is_float(type) else []
    return [_Note(type, part, note.size // 2, None) for part in parts if len(parts) == 2]


class Tracer:
    """Gathers the evidence on one function's parameters.

    `of_callee` gives the evidence on a called function's parameters, or None if there is none.
    """

    def __init__(
        self,
        function: Function,
        scope: Scope,
        pointer_size: int,
        of_callee: Callable[[Function], list[Evidence] | None],
    ) -> None:
        self._function, self._scope, self._of_callee = function, scope, of_callee
        self._pointer_size = pointer_size
        self._graph = ValueGraph([p.size or _WHOLE for p in function.parameters], pointer_size)
        self._results = set[Statement](function.return_params)
        self._bindings: dict[str, Binding] = {}
        self._notes: list[_Note] = []
        self._comparisons: list[tuple[_Note, Value]] = []

    def evidence(self, flow: ControlFlow) -> list[Evidence]:
        places = places_in(self._function, self._scope)
        head = [*self._results, *self._function.parameters]
        self._slots = stack_slots(places)
        declared = [*head, *(place.statement for place in places)]
        self._own = {slot.declaration for slot in self._slots.values()}
        self._own.update(node for node in declared if node.kind in (Kind.REG, Kind.PARAM))
        self._declare_parameters()
        reachable = postorder(flow.blocks[:1])
        block_of = {node: block for block in reachable for node in block.statements}
        scope = None
        for self._place in places:
            node = self._place.statement
            if self._place.scope is not scope or isinstance(node, Declaration):
                scope, self._bindings = self._place.scope, {}  # a name may now mean something else
            if isinstance(node, Instruction) and node in block_of:
                self._block, self._is_guarded = block_of[node], bool(node.guard)
                self._trace(node)
        self._graph.solve(set(reachable))
        self._notes += [note for note, other in self._comparisons if other.bases == NUMBER]
        self._notes += [part for note in self._notes for part in _notes_on_parts(note)]
        return self._gather()

    def _declare_parameters(self) -> None:
        function = self._function
        in_body = function.body if function.parameters_in_body else ()
        repeated = {node.name: node for node in in_body if isinstance(node, Variable)}
        for number, parameter in enumerate(function.parameters):
            bit = FIRST_PARAMETER << number
            value = given(OTHER, OTHER, bit)
            if is_scalar(parameter):
                is_wide = parameter.element_size >= self._pointer_size
                value = given(bit, bit if is_wide else NUMBER, bit)
            declaration = repeated.get(parameter.name, parameter)
            self._graph.write(None, Binding(parameter.name, declaration), value)

    def _trace(self, node: Instruction) -> None:
        form = clues.form_of(node.mnemonic)
        results, sources = results_and_sources(node)
        if not form.is_known:
            self._trace_unknown(results, [self._value(each) for each in results])
        elif form.opcode == "call":
            self._trace_call(node, results, sources)
        elif node in self._slots:
            self._trace_stack_access(form, self._slots[node], results, sources)
        elif not any(isinstance(each, IN_BRACKETS) for each in sources):
            self._trace_computation(form, results, sources)
        elif not self._trace_parameter_access(form, results, sources):
            self._trace_memory_access(form, results, sources)

    def _trace_unknown(self, results: Sequence[Operand], values: list[Value]) -> None:
        for value in values:
            self._lose(value)
        self._define(results, Operation.MIXTURE, [*values, _ANYTHING])

    def _trace_call(
        self, node: Instruction, results: Sequence[Operand], sources: Sequence[Operand]
    ) -> None:
        lists = [each.elements for each in sources if isinstance(each, CallList)]
        values = [self._value(each, by_value=True) for listed in lists for each in listed]
        callee = self._place.find(callee_name(node))
        found = self._of_callee(callee) if isinstance(callee, Function) else None
        if found is None or len(found) != len(values):
            self._trace_unknown(results, values)
            return
        for value, evidence in zip(values, found):
            for clue in evidence.possible:
                self._note(clue, value, is_certain=clue in evidence.certain)
        self._define(results, Operation.MIXTURE, [*values, _ANYTHING])

    def _trace_computation(
        self, form: Form, results: Sequence[Operand], sources: Sequence[Operand]
    ) -> None:
        values = [self._value(each) for each in sources]
        found = clues.operand_clues(form, sources)
        for clue, value in zip(chain(found, repeat(clues.BITS)), values):
            self._note(clue, value, form.size)
        if found and clues.is_unsigned_order(form) and len(values) >= 2:
            for value, other in (values[:2], values[1::-1]):
                self._comparisons.append((_Note(clues.INTEGER, value, form.size, None), other))
        self._define(results, *self._result_of(form, sources, values))

    def _result_of(
        self, form: Form, sources: Sequence[Operand], values: list[Value]
    ) -> tuple[Operation, list[Value], int]:
        opcode = form.opcode
        if (opcode in ("mov", "selp") and not form.is_vector) or clues.is_zero_extension(form):
            return Operation.COPY, values[:2], form.size
        if clues.gives_float(form):
            return Operation.FLOAT, values, _WHOLE
        if opcode == "cvta" and values:  # between global and generic, an address stays as it is
            offset = _A_NUMBER if form.spaces == ("global",) else _ANYTHING
            return Operation.SUM, [values[0], offset], _WHOLE
        if opcode in ("add", "sub") and len(values) == 2:
            return Operation.SUM if opcode == "add" else Operation.DIFFERENCE, values, _WHOLE
        if opcode == "mad" and len(values) == 3:
            product = self._graph.add(Operation.PRODUCT, values[:2])
            return Operation.SUM, [product, values[2]], _WHOLE
        if opcode == "shl" and sources:  # a long shift builds an address from its halves
            is_scaling = isinstance(sources[-1], Integer) and sources[-1].value in range(32)
            if is_scaling:
                return Operation.PRODUCT, values, _WHOLE
            return Operation.MIXTURE, [*values, _ANYTHING], _WHOLE
        if opcode in ("alloca", "stacksave"):
            return Operation.MIXTURE, [_ANYTHING], _WHOLE
        return Operation.PRODUCT if opcode == "mul" else Operation.MIXTURE, values, _WHOLE

    def _trace_parameter_access(
        self, form: Form, results: Sequence[Operand], sources: Sequence[Operand]
    ) -> bool:
        """Trace `ld.param` or `st.param` as a move between registers. False for other accesses."""
        address = sources[0]
        if not (form.opcode in ("ld", "st") and isinstance(address, Address)):
            return False
        variable = self._binding(address.base)
        if not (variable and variable.declaration and variable.declaration.kind is Kind.PARAM):
            return False
        assert isinstance(variable.declaration, Declaration)
        is_whole = str(address.offset or 0) == "0" and not form.is_vector
        is_whole = is_whole and is_scalar(variable.declaration)
        old = self._graph.read(self._block, variable)
        if form.opcode == "st":
            values = [self._value(each) for each in sources[1:]]
            if is_whole and len(values) == 1:
                if clues.is_float(form.type):
                    self._note(clues.MOVED_AS + form.type, values[0], form.size)
                self._write(variable, Operation.COPY, values, form.size)
            else:
                mixed = self._of_parts(Operation.MIXTURE, [old, *values, _ANYTHING])
                self._write(variable, Operation.COPY, [mixed], _WHOLE)
        elif is_whole and results:
            float_type = form.type if clues.is_float(form.type) else self._float_type(results[0])
            if float_type:
                self._note(clues.MOVED_AS + float_type, old, form.size)
            if clues.is_integer(form.type):
                self._note(clues.LOADED_AS_INTEGER, old, form.size)
            self._define(results, Operation.COPY, [old], form.size)
        else:
            self._note(clues.BITS, old)
            self._define(results, Operation.MIXTURE, [old, _ANYTHING], form.size)
        return True

    def _trace_stack_access(
        self, form: Form, slot: Binding, results: Sequence[Operand], sources: Sequence[Operand]
    ) -> None:
        if form.opcode == "ld":
            self._define(results, Operation.COPY, [self._graph.read(self._block, slot)], form.size)
            return
        value = self._value(sources[1])
        if clues.is_float(form.type):
            self._note(clues.MOVED_AS + form.type, value, form.size)
        self._write(slot, Operation.COPY, [value], form.size)

    def _trace_memory_access(
        self, form: Form, results: Sequence[Operand], sources: Sequence[Operand]
    ) -> None:
        addresses = [each for each in sources if isinstance(each, IN_BRACKETS)]
        for number, address in enumerate(addresses):
            base = address.base if isinstance(address, Address) else None
            value = self._value(base or address)
            is_pointer = base is not None and clues.is_pointer(form, number)
            self._note(clues.ADDRESS if is_pointer else clues.ANY_ADDRESS, value)
            if not (form.only_reads or (form.opcode == "cp" and number == 1)):
                self._note(clues.WRITTEN, value)
        data = [each for each in sources if not isinstance(each, IN_BRACKETS)]
        for number, operand in enumerate(data):
            for element in operand.elements if isinstance(operand, Vector) else [operand]:
                value = self._value(element)
                if not form.only_reads:  # it may be loaded again, and used as an address
                    self._note(clues.WRITTEN, value)
                self._note(clues.BITS if number else clues.stored_clue(form), value, form.size)
        self._define(results, Operation.MIXTURE, [_ANYTHING], form.size or _WHOLE)

    def _binding(self, operand: object) -> Binding | None:
        """The name with its declaration, if the operand is one whole name."""
        if not isinstance(operand, Name) or operand.selector or "." in operand.name:
            return None
        if operand.name not in self._bindings:
            self._bindings[operand.name] = self._place.bind(operand.name)
        return self._bindings[operand.name]

    def _float_type(self, operand: Operand) -> str | None:
        """The type of a register that is declared as a float."""
        binding = self._binding(operand)
        if binding and isinstance(binding.declaration, Declaration):
            declared = binding.declaration.type[1:]
            return declared if clues.is_float(declared) else None
        return None

    def _is_own(self, binding: Binding) -> bool:
        """Whether it is one of this function's own registers or `.param` variables."""
        return binding.declaration in self._own

    def _value(self, operand: object, by_value: bool = False) -> Value:
        if isinstance(operand, Number):
            return _A_NUMBER
        if isinstance(operand, Vector):
            return self._of_parts(Operation.PACK, [self._value(each) for each in operand.elements])
        if binding := self._binding(operand):
            return self._read(binding, by_value)
        parts = [self._read(self._place.bind(name), by_value) for name in names_in([operand])]
        return self._of_parts(Operation.MIXTURE, [*parts, _A_NUMBER])

    def _of_parts(self, operation: Operation, parts: list[Value]) -> Value:
        for part in parts:
            self._note(clues.BITS, part)
        return self._graph.add(operation, parts)

    def _read(self, binding: Binding, by_value: bool) -> Value:
        if not self._is_own(binding):
            is_special = binding.declaration is None and binding.name.startswith("%")
            return _A_NUMBER if is_special else _ANYTHING
        value = self._graph.read(self._block, binding)
        if binding.declaration and binding.declaration.kind is Kind.PARAM and not by_value:
            self._lose(value)  # its address is taken, so any load may read it
            return _ANYTHING
        return value

    def _define(
        self,
        results: Sequence[Operand],
        operation: Operation,
        inputs: list[Value],
        size: int = _WHOLE,
    ) -> None:
        for result in results:
            if binding := self._binding(result):
                self._write(binding, operation, inputs, size)
                continue
            has_selector = "." in str(result)  # writing `v.x` keeps the rest of `v`
            for binding in map(self._place.bind, names_in([result])):
                kept = [self._read(binding, True)] if has_selector else []
                mixed = self._of_parts(Operation.MIXTURE, [*inputs, *kept, _ANYTHING])
                self._write(binding, Operation.COPY, [mixed], size)

    def _write(self, target: Binding, operation: Operation, inputs: list[Value], size: int) -> None:
        graph, block, node = self._graph, self._block, target.declaration
        if not (isinstance(node, Declaration) and self._is_own(target)):
            self._lose(graph.add(Operation.COPY, inputs))
        elif node.type == ".pred":
            graph.write(block, target, _A_NUMBER)
        else:
            value = graph.add(operation, inputs, min(size, node.size or size), block)
            if node in self._results:  # what the caller does with it is not traced
                self._note(clues.BITS, value)
            if self._is_guarded:
                value = graph.add(Operation.COPY, [graph.read(block, target), value], block=block)
            graph.write(block, target, value)

    def _lose(self, value: Value) -> None:
        """The value goes where we cannot follow it, so anything may be done with it."""
        self._note(clues.WRITTEN, value)
        self._note(clues.BITS, value)

    def _note(self, clue: str, value: Value, size: int = _WHOLE, is_certain: bool = True) -> None:
        if value is not _A_NUMBER:
            block = None if self._is_guarded else self._block
            self._notes.append(_Note(clue, value, size, block, is_certain))

    def _gather(self) -> list[Evidence]:
        certain: defaultdict[str, int] = defaultdict(int)
        possible: defaultdict[str, int] = defaultdict(int)
        for note in self._notes:
            surely, perhaps = self._parameters_behind(note)
            certain[note.clue] |= surely if note.is_certain else 0
            possible[note.clue] |= perhaps
            possible[clues.BITS] |= note.value.copies & ~self._graph.fitting(note.size)
            if note.clue == clues.ADDRESS and note.value.bases == NUMBER:
                possible[clues.PIECE_OF_ADDRESS] |= note.value.origins

        def about(bit: int, masks: dict[str, int]) -> frozenset[str]:
            return frozenset(clue for clue, mask in masks.items() if mask & bit)

        bits = [FIRST_PARAMETER << number for number in range(len(self._function.parameters))]
        return [Evidence(about(bit, certain), about(bit, possible)) for bit in bits]

    def _parameters_behind(self, note: _Note) -> tuple[int, int]:
        """Masks of the parameters that the note is surely about, and that it may be about."""
        clue, value = note.clue, note.value
        if clue in (clues.WRITTEN, clues.PIECE_OF_ADDRESS):
            return 0, value.origins
        if clue == clues.ADDRESS:
            return sole_parameter(value.bases), (value.bases | value.copies) & PARAMETERS
        if value.copies & FLOAT_RESULT and clue in (clues.INTEGER, clues.ARITHMETIC):
            return 0, 0  # math functions do integer work on a float that they may have scaled
        # Each parameter that a `selp` or a join may pick counts as sure, but only for an unguarded
        # use in the same block: a guard or a later branch may rule that parameter out.
        chosen = value.chosen if note.block and note.block is value.block else 0
        seen_whole = self._graph.fitting(note.size)
        return (sole_parameter(value.copies) | chosen) & seen_whole, value.copies & seen_whole
