"""`cuda-ptx graph`."""

from __future__ import annotations

from argparse import Namespace

from .._analysis.flow import control_flow
from .cxx import choose, listed
from .inputs import Input, Inputs
from .output import emit


def graph(inputs: Inputs, options: Namespace) -> None:
    def draw(file: Input) -> str:
        module = file.parse(lazy=True)
        functions = {each.name: each for each in module.functions if not each.is_prototype}
        chosen = choose([options.kernel] if options.kernel else [], module.kernels, functions)
        if len(chosen) > 1:
            raise ValueError(f"{options.kernel!r} is the name of several:{listed(chosen)}")
        return control_flow(functions[chosen[0]]).to_dot()

    for text in inputs.map(draw):
        emit(text)
