"""`verify` must catch each kind of fault."""
# ruff: noqa: E501

from pathlib import Path

import pytest

from tests.support.needs import program

HEADERS = Path(__file__).parent / "headers"


@pytest.mark.parametrize(
    ("header", "right", "wrong", "fault"),
    [
        ("records", '("late", c_int)', '("late", c_int64)', "Holder.late: type is signed of 8"),
        ("records", '("kind", c_int),', '("kind", c_int), (None, c_int),', "number: offset is 8, but the compiler says 4"),
        ("records", "align=32", "align=16", "Line: alignment is 16, but the compiler says 32"),
        ("records", "c_short * 3 * 2", "c_short * 2 * 3", "Fields.grid: length is 3"),
        ("records", '"b", c_uint, 7', '"b", c_uint, 6', "Flags.b: bits is"),
        ("records", '("count", c_long),', "", "Fields: the set of fields"),
        ("records", "pack=2", "pack=4", "PackedToTwo: size is 12"),
        ("constants", '"SIGN_BIT", -', '"SIGN_BIT", ', "SIGN_BIT: value is 2147483648, but"),
        ("constants", '"HALF", 0.5', '"HALF", 0.25', "HALF: value is 0.25"),
        ("constants", "two words", "two wards", "WORDS: value is"),
        ("constants", '_api.constant("OCTAL", 15)', "", "OCTAL: missing"),
        ("constants", '"OCTAL"', '"OKTAL"', "OKTAL: not in the header"),
        ("enums", '"GREEN": 5', '"GREEN": 4', "GREEN: value is 4, but the compiler says 5"),
        ("enums", '"AZURE": 6,', "", "AZURE: missing"),
        ("functions", "c_size_t, c.Queue]", "c_uint, c.Queue]", "copy_v2, parameter 3: type is unsigned of 4"),
        ("functions", "c.Status, c.ConstQueue]", "c.Status]", "finish: number of parameters is 0"),
        ("functions", "c.Queue, c.Status, c_void_p", "c.Queue, c_float, c_void_p", "Notify, target, parameter 2"),
        ("functions", 'alias("copy", "copy_v2")', 'alias("copy", "finish")', "copy: symbol is finish, but the compiler says copy_v2"),
        ("functions", ', per_thread="finish_ptsz"', "", "finish: per-thread symbol is finish, but"),
        ("functions", 'function("idle"', 'function("_idle"', "idle: missing"),
    ],
)  # fmt: skip
def test_a_fault_is_caught(bindgen, tmp_path, header, right, wrong, fault):
    out = tmp_path / "out.py"
    source = ["--include", HEADERS, "--header", f"{header}.h"]
    assert bindgen("generate", *source, "--library", "libx.so", "-o", out).status == 0
    text = out.read_text().replace("import c_", "import c_int64, c_")
    assert right in text
    out.write_text(text.replace(right, wrong))
    done = bindgen("verify", out, *source, "--cc", program("gcc"))
    assert done.status == 1, done.err
    assert fault in done.out


def test_no_compiler_and_no_bindings_are_named(bindgen, generate, tmp_path):
    out = tmp_path / "out.py"
    assert "no bindings at" in bindgen("verify", out, "--include", tmp_path).err
    generate("int f(void);")
    done = bindgen("verify", out, "--include", tmp_path, "--cc", "no-such-gcc")
    assert done.status == 2
    assert "verify needs no-such-gcc" in done.err
