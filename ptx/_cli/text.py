"""`cuda-ptx check`, `dump` and `fmt`."""

from __future__ import annotations

from argparse import Namespace

from .._source import encode
from .companion import write_whole
from .inputs import Input, Inputs
from .output import emit


def check(inputs: Inputs, _options: Namespace) -> None:
    for _ in inputs.map(Input.parse):
        pass


def dump(inputs: Inputs, _options: Namespace) -> None:
    from .._json import document

    trees = inputs.map(lambda file: {"file": file.name, "tree": file.parse()})
    emit(document({"files": list(trees)}) + "\n")


def fmt(inputs: Inputs, options: Namespace) -> None:
    from .._formatting import format_source

    def tidy(file: Input) -> str:
        formatted = format_source(file.read(), filename=file.name)
        if options.check and encode(formatted) != file.read():
            inputs.fail(f"{file.name}: not formatted")
        if options.write and encode(formatted) != file.read():
            write_whole(file.name, encode(formatted))
        return formatted

    for formatted in inputs.map(tidy):
        if not (options.check or options.write):
            emit(formatted)
