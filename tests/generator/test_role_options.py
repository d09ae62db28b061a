"""Each role with each choice of its keys, as a user's description might combine them."""

import inspect
import itertools
import json
import re
import symtable
from dataclasses import MISSING, fields

import pytest
from cuda_bindgen.model import roles

from tests.support.building import import_path

TYPES = ["int", "int *", "const int *", "char *", "void *", "void **", "int **", "Info *", "Hook"]
HEAD = 'headers.files = ["x.h"]\nlibrary.files = ["x.so"]\n[tables.table]\ndefault = "int"\n[roles]'
PARTNERS = {"data": "data", "owner": "thing", "kernel": "thing", "keys": "keys", "extents": "keys"}


def generated(bindgen, folder, declarations, entries):
    (folder / "x.h").write_text("\n".join(declarations))
    (folder / "x.toml").write_text("\n".join([HEAD, *entries]))
    source = ["--api", folder / "x.toml", "--include", folder, "--checked"]
    done = bindgen("generate", *source, "-o", folder / "out.py")
    assert done.status == 0, done.err
    return folder / "out.py"


def value_for(field):
    by_type = {roles.Expression: "n", roles.Table: "table", bool: True, int: 8, str: "ask"}
    return by_type.get(field.type) or PARTNERS.get(field.name, "n")


def entries_of(role):
    needed = [each for each in fields(role) if each.default is MISSING]
    optional = [each for each in fields(role) if each not in needed]
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", role.__name__).lower()
    for count in range(3):
        for chosen in itertools.combinations(optional, count):
            keys = [f"{each.name} = {json.dumps(value_for(each))}" for each in [*needed, *chosen]]
            yield "{ " + ", ".join([f'is = "{name}"', *keys]) + " }"


@pytest.mark.slow
def test_every_combination_gives_python_with_no_unknown_name(bindgen, tmp_path):
    written = [each for each in roles.Role.__subclasses__() if each is not roles.Supplied]
    entries = [entry for role in written for entry in entries_of(role)]
    declarations = ["typedef struct { int a; } Info; typedef void (*Hook)(void *);"]
    for n, (k, kind), count in itertools.product(range(len(entries)), enumerate(TYPES), "_p"):
        counted = "int *n" if count == "p" else "int n"
        others = f"struct Thing *thing, {counted}, void *data, const int *keys"
        declarations.append(f"int f{n}_{k}{count}({others}, {kind} it);")
    lines = [f'"f{n}_*".it = {entry}' for n, entry in enumerate(entries)]
    out = generated(bindgen, tmp_path, ["struct Thing;", *declarations], lines)
    table, module = symtable.symtable(out.read_text(), "out.py", "exec"), import_path(out)
    functions = [each for each in table.get_children() if re.match(r"f\d+_", each.get_name())]
    assert len(functions) > 1000
    used = {name for each in functions for name in each.get_globals()}
    assert used - {*vars(module), *vars(module)["__builtins__"]} == set()


def test_a_default_is_a_number_or_an_integer_constant(bindgen, tmp_path):
    defaults = {"number": 5, "negative": "-1", "named": "SEVEN", "real": "HALF", "sum": "SEVEN + 1"}
    declarations = ["#define SEVEN 7", "#define HALF 0.5"]
    declarations += [f"int {name}(int flags);" for name in defaults]
    entries = [
        f'{name}.flags = {{ is = "value", default = {json.dumps(value)} }}'
        for name, value in defaults.items()
    ]
    module = import_path(generated(bindgen, tmp_path, declarations, entries))
    found = [inspect.signature(getattr(module, n)).parameters["flags"].default for n in defaults]
    assert found == [5, -1, 7, inspect.Parameter.empty, inspect.Parameter.empty]
