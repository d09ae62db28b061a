"""The functions of a checked module."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..model import VOID, Alias, Function, unrevised
from ..reading import Bindings
from ..roles.kinds import OutArray
from ..roles.rules import Plan, plan
from ..selection import all_names
from .hints import Hints, python_name
from .steps import Call, Step, step_for
from .templating import literal

# Outputs that tell about a failure, and so go on the exception too.
_ABOUT_FAILURE = re.compile(
    r"error|fail|logBuffer|resultInfo|updateResult|[a-z]Status$", re.IGNORECASE
)


@dataclass(frozen=True)
class Wrapper:
    name: str
    aliases: list[str]
    doc: str
    parameters: list[str]
    body: list[str]
    hinted_parameters: list[str]
    result_hint: str
    outputs: Mapping[str, str]  # the fields of its named tuple, if it returns one, with their hints
    deprecated: bool


def plans(bindings: Bindings) -> list[Plan]:
    names = set(all_names(bindings.header))
    return [
        replace(
            plan(each, bindings.header, bindings.api.roles, names),
            portable=_is_portable(each, bindings),
        )
        for each in bindings.header.functions()
    ]


def _is_portable(function: Function, bindings: Bindings) -> bool:
    """A checked call is written once, so its types must be the same on every platform."""
    forms = {
        header.spelt_out(found.signature)
        for header in bindings.headers
        if isinstance(found := header.declarations.get(function.name), Function)
    }
    return len(forms) == 1


def wrappers(bindings: Bindings, planned: list[Plan], handles: Mapping[str, str]) -> list[Wrapper]:
    header = bindings.header
    aliases: dict[str, list[str]] = {}
    for found in header.declarations.values():
        if isinstance(found, Alias) and isinstance(target := header.follow(found.name), Function):
            aliases.setdefault(target.name, []).append(found.name)
    hints = Hints(header, handles)
    return [
        _wrapper(each, aliases.get(each.function.name, []), bindings, hints)
        for each in planned
        if each.portable
    ]


def _wrapper(planned: Plan, aliases: list[str], bindings: Bindings, hints: Hints) -> Wrapper:
    function, symbol = planned.function, planned.function.name
    usual = (alias for alias in aliases if alias == unrevised(symbol) or symbol.startswith("_"))
    name = next(usual, symbol)
    maker = Call(planned, name, bindings.header, hints)
    steps = {
        python_name(each.name): step_for(maker, each) for each in function.signature.parameters
    }
    defaults = _defaults(function, steps)
    given = {key: step.hint for key, step in steps.items() if step.hint}
    outputs = {key: step for key, step in steps.items() if step.result}
    body, answer, answer_hint = _calls(maker, steps, bindings)
    results = {"result": (answer, answer_hint)} if answer else {}
    results |= {key: (step.result, step.result_hint) for key, step in outputs.items()}
    result_hint, fields = "None", {}
    if len(results) == 1:
        [(result, result_hint)] = results.values()
        body.append(f"return {result}")
    elif results:
        key, values = (
            " ".join([name.lstrip("_"), *results]),
            ", ".join(value for value, _ in results.values()),
        )
        body.append(f"return new_tuple(output_types[{literal(key)}], ({values}))")
        result_hint, fields = (
            f"_{name.lstrip('_')}_Outputs",
            {key: hint for key, (_, hint) in results.items()},
        )
    more = ["*more"] * function.signature.variadic
    since = f", since CUDA {function.since}" if function.since else ""
    return Wrapper(
        name,
        [other for other in (symbol, *aliases) if other != name],
        f"{function.prototype}\n\nSymbol: {symbol}{since}",
        [f"{key}={defaults[key]}" if key in defaults else key for key in given] + more,
        body,
        [f"{key}: {hint}{' = ...' * (key in defaults)}" for key, hint in given.items()]
        + [f"{each}: object" for each in more],
        result_hint,
        fields,
        function.deprecated,
    )


def _defaults(function: Function, steps: Mapping[str, Step]) -> dict[str, str]:
    defaults = {}
    for parameter in reversed(function.signature.parameters):
        step = steps[python_name(parameter.name)]
        is_callback_data = step.argument.endswith(".data")
        if step.hint and parameter.default is None and not is_callback_data:
            break
        is_null = not parameter.default and (is_callback_data or step.hint.endswith("None"))
        defaults[python_name(parameter.name)] = "None" if is_null else str(parameter.default)
    return defaults


def _calls(
    maker: Call, steps: Mapping[str, Step], bindings: Bindings
) -> tuple[list[str], str, str]:
    """The lines up to the return, and what the function's own result adds there, with a hint."""
    planned = maker.plan
    phases = ("asking", "values", "arrays", "counts", "sized", "last")
    body = [line for phase in phases for step in steps.values() for line in getattr(step, phase)]
    signature, header = planned.function.signature, bindings.header
    callee = f"_call_{planned.function.name}"

    def call(arguments: list[str]) -> str:
        return f"{callee}({', '.join(arguments + ['*more'] * signature.variadic)})"

    told = "".join(
        f", {key}={step.result}"
        for key, step in steps.items()
        if step.result and _ABOUT_FAILURE.search(key)
    )
    failing = (
        f"raise {bindings.api.identifier}_statuses.error(_status, {literal(maker.name)}{told})"
    )
    if any(step.first_call for step in steps.values()):
        limited = any(
            isinstance(role, OutArray) and role.caller_may_limit for role in planned.roles.values()
        )
        asking = f"_status := {call([step.first_call or step.argument for step in steps.values()])}"
        body += [
            f"if _limit is None and ({asking}):" if limited else f"if {asking}:",
            f"    {failing}",
        ]
        body += [line for step in steps.values() for line in step.filling]
    real = call([step.argument for step in steps.values()])
    afterwards = [line for step in steps.values() for line in step.on_success]
    if header.resolve(signature.result) == VOID:
        return [*body, real, *afterwards], "", ""
    returns_status = (
        getattr(header.declaration_of(signature.result), "name", None) == bindings.status
    )
    if not returns_status or (planned.returns and not planned.returns.not_ready):
        answer = maker.converted("_result", signature.result)
        return (
            [*body, f"_result = {real}", *afterwards],
            answer,
            maker.hints.value(signature.result),
        )
    if planned.returns:
        not_ready = dict(header.enumerators()[planned.returns.not_ready].members)[
            planned.returns.not_ready
        ]
        body += [
            f"if (_status := {real}) and _status != {not_ready}:  # {planned.returns.not_ready}"
        ]
        return [*body, f"    {failing}"], "not _status", "bool"
    undoing = [f"    {line}" for step in steps.values() for line in step.on_failure]
    return [*body, f"if _status := {real}:", *undoing, f"    {failing}", *afterwards], "", ""
