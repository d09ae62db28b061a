"""Prints cuda-bindings' inputs and outputs for each function of the module `$API`."""

import importlib
import inspect
import json
import os
import re
import sys


def inputs_and_outputs(function):
    inputs = list(inspect.signature(function).parameters)
    section = re.search(r"Returns\n *-+\n(.*?)(?:\n *\n|\Z)", function.__doc__, re.DOTALL)
    return inputs, re.findall(r"^ *(\w+) : ", section[1] if section else "", re.MULTILINE)


if __name__ == "__main__":
    module = importlib.import_module(f"cuda.bindings.{os.environ['API']}")
    functions = {
        name: inputs_and_outputs(value)
        for name, value in vars(module).items()
        if re.match(r"cu|nvrtc", name) and callable(value) and not isinstance(value, type)
    }
    json.dump(functions, sys.stdout)
