import json

import pytest

from tests.support import nvidia


@pytest.fixture
def diff(bindgen, tmp_path):
    def run(old, new, *options):
        for name, text in {"old": old, "new": new}.items():
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "cuda.h").write_text(f"int cuInit(void);\n{text}")
        return bindgen("diff", tmp_path / "old", tmp_path / "new", *options)

    return run


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("", "int f(void);", ["added f"]),
        ("int f(void);", "", ["BREAK removed f"]),
        ("int f(void);", "__attribute__((deprecated)) int f(void);", ["deprecated f"]),
        ("int f(int a);", "int f(long a);", ["BREAK signature f"]),
        ("int f(int *a);", "int f(const int *b);", ["prototype f"]),
        (
            "typedef int T; int f(T a);",
            "typedef long T; int f(T a);",
            ["BREAK signature f", "BREAK type T"],
        ),
        ("int f(void);", "#define f f_v2\nint f(int);", ["BREAK moved f", "added f_v2"]),
        (
            "typedef struct Old {int a;} T; int f(T *t);",
            "typedef struct New {int a;} T; int f(T *t);",
            ["BREAK removed Old"],
        ),
        (
            "typedef struct Old {int a;} T;",
            "typedef struct New {float a;} T;",
            ["BREAK layout New", "BREAK removed Old"],
        ),
        ("#define A 1", "#define A 2", ["BREAK value A"]),
        ("enum E {A, E_MAX};", "enum E {A, B, E_MAX};", ["value E_MAX", "added B"]),
        ("enum E {A, B};", "enum E {B, A};", ["BREAK value A", "BREAK value B"]),
        ("struct S {int a, b;};", "struct S {int b, a;};", ["BREAK layout S"]),
        ("struct S {int a;};", "struct S {int a, b;};", ["BREAK size S", "fields S"]),
        ("struct S {int reserved[2];};", "struct S {int a, reserved[1];};", ["fields S"]),
        ("struct S {union {int a;} u;};", "struct S {union {float a;} u;};", ["BREAK layout S"]),
        ("struct S {int a[4];};", "struct S {_Alignas(16) int a[4];};", ["BREAK alignment S"]),
    ],
)
def test_each_kind_of_change(diff, old, new, expected):
    done = diff(old, new, "--json")
    report = json.loads(done.out)
    found = [f"{'BREAK ' * c['breaks']}{c['kind']} {c['name']}" for c in report["changes"]]
    assert found == expected
    assert done.status == any("BREAK" in line for line in expected)
    assert report["format_version"] == 1


def test_the_report_has_breaks_first_and_the_functions_that_reach_a_struct(diff):
    users = "struct Outer {struct S *s;}; int near(struct S *); int far(struct Outer *);"
    report = diff("struct S {int a;};" + users, "int new(void); struct S {long a;};" + users).out
    assert "driver: S: 4 -> 8\n      reached by near, far" in report
    assert report.index("BREAK: Structs that changed size") < report.index("Added")


@pytest.mark.slow
def test_the_22_runtime_symbols_that_change_with_cuda_13(bindgen):
    done = bindgen("diff", nvidia.include("12.9"), nvidia.include("13.0"), "--json")
    runtime = [each for each in json.loads(done.out)["changes"] if each["api"] == "runtime"]
    arguments = {each["name"] for each in runtime if each["kind"] == "signature"}
    structs = {name for each in runtime for name in each["functions"]} - arguments
    assert (done.status, len(arguments), len(structs)) == (1, 11, 11)
    assert {"cudaMemAdvise", "cudaMemPrefetchAsync", "cudaGraphAddNode"} <= arguments
    assert {"cudaPointerGetAttributes", "cudaChooseDevice"} <= structs
    sizes = {each["name"]: (each["old"], each["new"]) for each in runtime if each["kind"] == "size"}
    assert sizes["cudaDeviceProp"] == ("1032", "1008")


@pytest.mark.slow
def test_no_driver_symbol_changes_its_signature(bindgen):
    done = bindgen("diff", nvidia.include("11.8"), nvidia.include("13.5"), "--json")
    kinds = {each["kind"] for each in json.loads(done.out)["changes"] if each["api"] == "driver"}
    assert "moved" in kinds
    assert "signature" not in kinds


@pytest.mark.slow
def test_a_release_does_not_differ_from_its_own_headers(bindgen):
    done = bindgen("diff", "11.8", nvidia.include("11.8"))
    assert done.status == 0
    assert "0 breaks, 0 other changes" in done.out


def test_a_crash_does_not_exit_as_a_break_does(diff, monkeypatch):
    monkeypatch.setattr("cuda_bindgen.commands.diff.changes", lambda old, new: 1 / 0)
    done = diff("", "")
    assert done.status == 3
    assert "ZeroDivisionError" in done.err
