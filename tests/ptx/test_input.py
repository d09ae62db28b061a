"""Untidy files, things that are not PTX, errors, and limits."""

import copy
import gzip
import io
import pickle
from pathlib import Path

import pytest

import ptx
from ptx import _source

from .inputs import HEADER, SAMPLES, in_kernel, outcome, sample

CLEAN = sample("modern").encode()


def error_in(source, **options):
    with pytest.raises(ptx.ParseError) as caught:
        ptx.parse(source, **options)
    return caught.value


@pytest.mark.parametrize(
    "untidy",
    [
        pytest.param(CLEAN.replace(b"\n", b"\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace(b"\n", b"\r"), id="CR"),
        pytest.param(CLEAN.replace(b"the buffer", b"the\rbuffer"), id="CR in a comment"),
        pytest.param(b"\xef\xbb\xbf" + CLEAN, id="byte-order mark"),
        pytest.param("\ufeff" + CLEAN.decode(), id="byte-order mark in str"),
        pytest.param(CLEAN + b"\0", id="NUL"),
        pytest.param(CLEAN + b"\0\0\0\r\n", id="NULs and a line end"),
        pytest.param(CLEAN + b"\x1a", id="Ctrl-Z"),
        pytest.param(CLEAN.rstrip(), id="no last line end"),
        pytest.param(CLEAN.replace(b"the buffer", "буфер\u2028\x85".encode()), id="UTF-8 comment"),
        pytest.param(CLEAN.replace(b"the buffer", b"m\xe9moire"), id="Latin-1 comment"),
        pytest.param(memoryview(CLEAN), id="memoryview"),
    ],
)
@pytest.mark.parametrize("lazy", [False, True])
def test_an_untidy_file_gives_the_clean_files_tree_and_positions(untidy, lazy):
    assert outcome(untidy, lazy=lazy) == outcome(CLEAN)


def test_a_non_ascii_path_is_kept():
    module = ptx.parse(f'{HEADER}.file 1 "données/核.cu"\n'.encode())
    assert module.body[-1].path == "données/核.cu"
    assert '"données/核.cu"' in str(module)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"\x7fELF\x02\x01\x01\x33" + bytes(64), "cubin"),
        (b"\x50\xed\x55\xba\x01\x00\x10\x00" + CLEAN, "fatbin"),
        (gzip.compress(CLEAN, mtime=0), "gzip"),
        (HEADER.encode("utf-16"), "UTF-16"),
        (HEADER.encode("utf-16-le"), "UTF-16"),
        ((SAMPLES / "kernels.cu").read_text(), "CUDA C source"),
        ('extern "C" __global__ void k() {}', "CUDA C source"),
        ('target triple = "nvptx64-nvidia-cuda"\n', "LLVM IR"),
        ('#include "common.ptx"\n' + HEADER, "#include is for the C preprocessor"),
        (in_kernel("#include <common.ptx>"), "#include is for the C preprocessor"),
        ("kernels/saxpy.ptx", "use parse_file"),
        ("// nothing\n", "no PTX here"),
        (".target sm_90\n", "expected '.version'"),
        (".version 9\n.target sm_90\n", "a version such as"),
        (in_kernel("mov.u32\xa0a, 1;"), r"'\xa0' is not ASCII"),
        ("\x1b[32m" + HEADER, "colour code"),
        (in_kernel(".reg" + " .align 4" * 17 + " .b32 a;"), "limit of 16"),
        (in_kernel("/* ret;"), "comment is never closed"),
        (in_kernel('.pragma "a;'), "string is never closed"),
        (HEADER + "\0.entry k;", "NUL before the end"),
        (in_kernel("ld.u32 a, [b-4];"), "'+-4'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_the_message_names_the_cause(source, cause):
    assert cause in error_in(source).message


def test_a_path_is_not_text():
    with pytest.raises(TypeError, match="parse_file"):
        ptx.parse(Path("a.ptx"))


def test_an_error_shows_file_line_column_and_caret(tmp_path):
    path = tmp_path / "bad.ptx"
    path.write_text(in_kernel("\tadd.s32 %r1, %r2 %r3;"))
    with pytest.raises(ptx.ParseError) as caught:
        ptx.parse_file(path)
    assert (caught.value.line, caught.value.column) == (6, 19)
    assert str(caught.value) == (
        f"{path}:6:19: expected ',' or ';', found '%r3'\n"
        "     add.s32 %r1, %r2 %r3;\n"
        "                      ^"
    )
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_file_cut_short_is_shown_where_it_ends():
    error = error_in(HEADER + ".entry k() {\n  ret;\n\n\n")
    assert (error.line, error.column, error.source_line) == (5, 7, "  ret;")


def test_only_the_part_of_a_long_line_around_the_error_is_shown():
    error = error_in(HEADER + ".global .u8 a[] = {" + "1, " * 5000 + "?" + ", 1" * 5000 + "};")
    _, excerpt, caret = str(error).splitlines()
    assert len(excerpt) < 200
    assert excerpt[caret.index("^")] == "?"


NESTED = {
    "blocks": lambda n: in_kernel("{" * (n - 1) + "mov a, b;" + "}" * (n - 1)),
    "braces": lambda n: f"{HEADER}.global .u8 a = {'{' * n}{'}' * n};",
    "parentheses": lambda n: f"{HEADER}.global .u8 a = {'(' * n}1{')' * n};",
    "sums": lambda n: in_kernel(f"mov a, 1{'+1' * (n - 1)};"),
    "signs": lambda n: in_kernel(f"mov a, {'!' * (n - 1)}1;"),
    "conditions": lambda n: in_kernel(f"mov a, {'1?1:' * (n - 1)}1;"),
}


@pytest.mark.parametrize("nested", NESTED.values(), ids=NESTED)
def test_everything_works_at_the_limit_on_nesting(nested):
    module = ptx.parse(nested(ptx.MAX_NESTING))
    assert ptx.parse(str(module)) == module == pickle.loads(pickle.dumps(module))
    assert copy.deepcopy(module) == module == ptx.rewrite(module, lambda _: None)
    assert repr(module).startswith("Module(")
    assert ptx.to_json(module).endswith("}")
    assert all(summary.calls == [] for summary in ptx.summarize(module).values())


@pytest.mark.parametrize("nested", NESTED.values(), ids=NESTED)
@pytest.mark.parametrize("depth", [ptx.MAX_NESTING + 1, 100_000])
def test_deeper_nesting_is_refused(nested, depth):
    assert f"limit of {ptx.MAX_NESTING}" in error_in(nested(depth)).message


def test_labels_run_together_are_not_searched_again_for_each():
    """Done in quadratic time, this would take many minutes."""
    assert len(ptx.parse(in_kernel("a:" * 100_000)).kernels["k"].body) == 100_000


def test_an_absurd_integer_is_refused():
    assert "longer than the limit" in error_in(in_kernel(f"mov a, {'9' * 5000};")).message


def test_a_file_past_the_limit_on_size_is_refused(tmp_path):
    path = tmp_path / "sparse.ptx"
    with path.open("wb") as stream:
        stream.truncate(ptx.MAX_SIZE + 1)
    with pytest.raises(ptx.ParseError, match="limit of 512 MiB"):
        ptx.parse_file(path)


def test_text_and_streams_past_the_limit_on_size_are_refused(monkeypatch):
    monkeypatch.setattr(_source, "MAX_SIZE", 2**20)
    assert "limit of 1 MiB" in error_in(HEADER + " " * 2**20).message
    stream = io.BytesIO(bytes(2**23))
    with pytest.raises(ptx.ParseError, match="limit of 1 MiB"):
        _source.read_stream(stream, "<stdin>")
    assert stream.read(1)
