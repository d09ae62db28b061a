from dataclasses import dataclass

import pytest
from cuda_bindgen.cli import main

from tests.support.building import import_path, shared_library
from tests.support.needs import program


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def bindgen(capfd):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return Run(status, *capfd.readouterr())

    return run


@pytest.fixture
def generate(bindgen, tmp_path):
    """Runs `generate` on a header's text, writing to `tmp_path / "out.py"`."""

    def run(text, *options, library="libsample.so"):
        (tmp_path / "sample.h").write_text(text)
        source = ["--include", tmp_path, "--header", "sample.h", "--library", library]
        return bindgen("generate", *source, "-o", tmp_path / "out.py", *options)

    return run


@pytest.fixture
def verified(generate, bindgen, tmp_path):
    """The module for a header, once gcc has agreed with it."""

    def run(text, *options):
        done = generate(text, *options)
        assert done.status == 0, done.err
        done = bindgen("verify", tmp_path / "out.py", "--include", tmp_path, "--cc", program("gcc"))
        assert done.status == 0, done.out + done.err
        return import_path(tmp_path / "out.py")

    return run


@pytest.fixture
def bind(generate, tmp_path):
    """The module for a header, with a library built from `code`."""

    def run(text, code="", *options):
        library = shared_library(tmp_path / "libsample.so", f"{text}\n{code}")
        done = generate(text, *options, library=library)
        assert done.status == 0, done.err
        return import_path(tmp_path / "out.py")

    return run
