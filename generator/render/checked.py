"""The functions of a checked module."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..model.bindings import Bindings
from ..model.declarations import VOID, Alias, Function, unrevised
from ..model.roles import OutArray, Plan, Released
from ..model.shapes import Shape, shape_of, target_of
from .hints import Hints, plain_hint
from .naming import function_name, parameter_name
from .steps import Call, Needs, Step, step_for
from .templating import literal
from .wrapping import docstring

_NUMBERS = (Shape.INTEGER, Shape.REAL, Shape.ENUM)
# Outputs that tell about a failure, and so go on the exception too.
_ABOUT_FAILURE = re.compile(
    r"error|fail|logBuffer|resultInfo|updateResult|[a-z]Status$", re.IGNORECASE
)


@dataclass(frozen=True)
class Wrapper:
    name: str
    symbol: str
    aliases: list[str]
    doc: list[str]
    parameters: list[str]
    body: list[str]
    needs: Needs
    hinted_parameters: list[str]
    result_hint: str
    outputs: Mapping[str, str]  # the fields of its named tuple, if it returns one, with their hints
    deprecated: bool
    fallback: str  # the function that it calls where the library lacks this one


def wrappers(bindings: Bindings, planned: list[Plan], handles: Mapping[str, str]) -> list[Wrapper]:
    header = bindings.header
    aliases: dict[str, list[str]] = {}
    for found in header.declarations.values():
        if isinstance(found, Alias) and isinstance(target := header.follow(found.name), Function):
            aliases.setdefault(target.name, []).append(found.name)
    destroyed = {
        header.handle_tag(each.type) or header.handle_tag(target_of(each.type, header)) or ""
        for plan in planned
        for each in plan.function.signature.parameters
        if isinstance(plan.roles[each.name], Released)
    }
    hints, made = Hints(header, handles), []
    for plan in (plan for plan in planned if plan.portable):
        symbol, others = plan.function.name, aliases.get(plan.function.name, [])
        usual = (alias for alias in others if alias == unrevised(symbol) or symbol.startswith("_"))
        call = Call(plan, next(usual, symbol), bindings, hints, destroyed)
        made.append(_wrapper(call, [each for each in (symbol, *others) if each != call.name]))
    return made


def _wrapper(call: Call, aliases: list[str]) -> Wrapper:
    function = call.plan.function
    steps = {parameter_name(p.name): step_for(call, p) for p in function.signature.parameters}
    body, answer, answer_hint = _Calling(call, steps).lines()
    body[:0] = _falling_back(call.plan, steps)
    results = {"result": (answer, answer_hint)} if answer else {}
    results |= {key: (step.result, step.result_hint) for key, step in steps.items() if step.result}
    result_hint, fields = "None", {}
    if len(results) == 1:
        [(result, result_hint)] = results.values()
        body.append(f"return {result}")
    elif results:
        name = call.name.lstrip("_")
        kind = f"{call.named('output_types')}[{literal(' '.join([name, *results]))}]"
        values = ", ".join(value for value, _ in results.values())
        body.append(f"return {call.use('new_tuple', kind, f'({values})')}")
        result_hint, fields = f"_{name}_Outputs", {key: hint for key, (_, hint) in results.items()}
    since = f", since CUDA {function.since}" if function.since else ""
    plain, hinted = _parameters(call, steps)
    symbol = f"Symbol: {function.symbol or function.name}{since}"
    return Wrapper(
        function_name(call.name),
        function.name,
        [function_name(alias) for alias in aliases],
        docstring(f"{function.prototype}\n\n{_what_it_returns(call, results)}\n\n{symbol}"),
        plain,
        body,
        call.needs,
        hinted,
        result_hint,
        fields,
        function.deprecated,
        call.plan.fallback,
    )


def _what_it_returns(call: Call, results: Mapping[str, tuple[str, str]]) -> str:
    """A sentence for `help()`. `results` has each one's expression and hint, by its name."""
    if call.plan.returns and call.plan.returns.form == "ready":
        return "Returns True if the work is done, and False if not."
    named = [f"{name}: {plain_hint(hint)}" for name, (_, hint) in results.items()]
    listed = f"the named tuple ({', '.join(named)})" if named[1:] else "".join(named)
    return f"Returns {listed or None}."


def _falling_back(plan: Plan, steps: Mapping[str, Step]) -> list[str]:
    if not plan.fallback:
        return []
    newer, older = (f"_api.available({literal(n)})" for n in (plan.function.name, plan.fallback))
    given = [key for key, step in steps.items() if step.hint]
    given += [f"{key}={key}" for key, step in steps.items() if step.switch]
    given += ["*more"] * plan.function.signature.variadic
    made = f"{function_name(plan.fallback)}({', '.join(given)})"
    return [f"if not {newer} and {older}:", f"    return {made}"]


def _parameters(call: Call, steps: Mapping[str, Step]) -> tuple[list[str], list[str]]:
    """The parameters as the function writes them, and with hints as its stub does."""
    defaults = _defaults(call, steps)
    given = [(key, step.hint, defaults.get(key)) for key, step in steps.items() if step.hint]
    switches = [(key, "bool | None", "True") for key, step in steps.items() if step.switch]
    if call.plan.function.signature.variadic:
        given.append(("*more", "object", None))
    elif switches:
        given.append(("*", "", None))
    return (
        [f"{key}={default}" if default else key for key, _, default in given + switches],
        [
            f"{key}: {hint}{' = ...' * bool(default)}" if hint else key
            for key, hint, default in given + switches
        ],
    )


def _defaults(call: Call, steps: Mapping[str, Step]) -> dict[str, str]:
    defaults = {}
    for parameter in reversed(call.plan.function.signature.parameters):
        name = parameter_name(parameter.name)
        step = steps[name]
        if step.hint and parameter.default is None and not step.default:
            break
        is_null = not parameter.default and shape_of(parameter.type, call.header) not in _NUMBERS
        defaults[name] = step.default or ("None" if is_null else str(parameter.default))
    return defaults


class _Calling:
    """Writes a checked call's body, up to its `return`."""

    def __init__(self, call: Call, steps: Mapping[str, Step]) -> None:
        self._call, self._steps, self._plan = call, list(steps.values()), call.plan
        self._status = call.bindings.api.status
        self._code = f"_status.{self._status.member}" if self._status.member else "_status"
        self._statuses = f"{call.bindings.api.identifier}_statuses"
        told = "".join(
            f", {key}={step.result}"
            for key, step in steps.items()
            if step.result and _ABOUT_FAILURE.search(key)
        )
        self._raising = f"raise {self._statuses}.error(_status, {literal(call.name)}{told})"

    def lines(self) -> tuple[list[str], str, str]:
        """The lines, then the expression and hint for the C function's result, if returned."""
        call, returns, type = self._call, self._plan.returns, self._plan.function.signature.result
        body = self._of("values", "arrays", "counts", "sized", "last")
        body[:0] = [f"{variable} = {asked}" for asked, variable in call.asked.items()]
        real, afterwards = self._made([s.argument for s in self._steps]), self._of("on_success")
        declared = call.header.declaration_of(type)
        is_status = declared is not None and declared.name == call.bindings.status
        if is_status and not (returns and returns.form == "status" and not returns.answers):
            answers = returns.answers if returns else ()
            body += [*self._counted(real, answers), *afterwards]
            if returns and returns.form == "ready":
                return body, f"not {self._code}", "bool"
            if returns:
                return body, call.converted("_status", type), call.hints.value(type)
            return body, "", ""
        if counting := [step for step in self._steps if step.first_call]:
            body += [self._first_call(), *(line for step in counting for line in step.filling)]
        if call.header.resolve(type) == VOID:
            return [*body, real, *afterwards], "", ""
        body.append(f"_result = {real}")
        if returns and returns.form == "count":
            failing = f"raise {self._statuses}.below_zero(_result, {literal(call.name)})"
            body += ["if _result < 0:", f"    {failing}"]
        return [*body, *afterwards], call.converted("_result", type), call.hints.value(type)

    def _of(self, *phases: str) -> list[str]:
        return [line for phase in phases for step in self._steps for line in getattr(step, phase)]

    def _made(self, arguments: list[str]) -> str:
        function = self._plan.function
        if function.signature.variadic:
            label = literal(f"{self._call.name}(more)")
            arguments = [*arguments, f"*{self._call.use('to_variadic', 'more', label)}"]
        return f"_call_{function.name}({', '.join(arguments)})"

    def _first_call(self) -> str:
        return self._made([step.first_call or step.argument for step in self._steps])

    def _counted(self, real: str, answers: tuple[str, ...]) -> list[str]:
        """The lines that ask the library for a count, and then make the real call."""
        count = next((step.count for step in self._steps if step.first_call), None)
        if count is None:
            return self._checked(real, answers)
        too_small = self._status.too_small
        asking = self._checked(self._first_call(), (too_small,) * bool(too_small))
        roles = self._plan.roles.values()
        if any(isinstance(role, OutArray) and role.caller_may_limit for role in roles):
            asking = ["if _limit is None:", *(f"    {line}" for line in asking)]
        if not too_small:
            return [*asking, *self._of("filling"), *self._checked(real, answers)]
        number = self._call.header.number(too_small)
        attempt = [
            f"_room = {count}",
            *self._of("filling"),
            f"_status = {real}",
            f"if {self._code} != {number} or {count} <= _room:",
            "    break",
        ]
        loop = ["while True:  # there may be more by now", *(f"    {line}" for line in attempt)]
        return [*asking, *loop, *self._checked("", answers)]

    def _checked(self, made: str, answers: tuple[str, ...]) -> list[str]:
        """Lines that make the call `made`, if any, and raise on a failure not among `answers`."""
        header, code = self._call.header, self._code
        named = {name: header.number(name) for name in (*self._status.no_failure, *answers)}
        numbers = {name: number for name, number in named.items() if number is not None}
        failing = [f"    {line}" for line in (*self._of("on_failure"), self._raising)]
        if made and not numbers and not self._status.member:
            return [f"if _status := {made}:", *failing]
        test = f"if {code}:"
        if numbers:
            listed = ", ".join(map(str, [0, *numbers.values()]))
            test = f"if {code} not in ({listed}):  # success, {', '.join(numbers)}"
        return [*[f"_status = {made}"] * bool(made), test, *failing]
