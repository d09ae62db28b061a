"""The roles that the generator gives the shipped functions."""

import functools
import re

from cuda_bindgen.apis import NEWEST, PINS, described, pinned
from cuda_bindgen.commands.shipped import shipped_once
from cuda_bindgen.headers.locating import locate_described
from cuda_bindgen.parse import read_api
from cuda_bindgen.roles import plans

APIS = [api.name for api in pinned()]
ONCE = [api.name for api in shipped_once()]
# The quick tests must not wait for their wheels, or for the headers that theirs include.
LARGE = ("cufile", "nccl", "nvjitlink", "nvvm")


def located(pin, api):
    """`pin` is empty for a library that is shipped once."""
    return locate_described(described(api), PINS.get(pin, NEWEST), [])


@functools.cache
def shipped_plans(pin, api):
    bindings = read_api(located(pin, api), quick=True)
    return bindings, {plan.function.name: plan for plan in plans(bindings)}


@functools.cache
def _lines_of(api, file):
    path = next(
        path for folder in located("cu13", api).folders if (path := folder / file).is_file()
    )
    return path.read_text(errors="replace").split("\n")


def comment_on(api, function):
    above = _lines_of(api, function.position.file)[: function.position.line]
    comment = "\n".join(above[-700:]).rpartition("/**")[2]
    return re.sub(r"\s*\n\s*\*?\s*(?!\\)", " ", comment)
