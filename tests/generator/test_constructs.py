"""Each C construct, on small headers. To renew an expected file, delete it and run the test."""

import copy
import ctypes
import pickle
from pathlib import Path

import pytest

from tests.support.building import import_path
from tests.support.needs import program

HERE = Path(__file__).parent
HEADERS = sorted(path.stem for path in HERE.glob("headers/*.h"))


@pytest.fixture
def package(bindgen, tmp_path):
    def generate(name):
        source = ["--include", HERE / "headers", "--header", f"{name}.h", "--library", "libx.so"]
        done = bindgen("generate", *source, "-o", tmp_path / name)
        assert done.status == 0, done.err
        return tmp_path / name

    return generate


@pytest.mark.parametrize("name", HEADERS)
def test_output_is_as_expected(package, name):
    expected = HERE / "expected" / f"{name}.txt"
    written = (package(name) / "__init__.py").read_text().partition(f'"{name}.h"]\n\n')[2]
    written = written.rpartition("\nerrors = ")[0]
    if not expected.exists():
        expected.write_text(written)
        pytest.fail(f"wrote {expected}: read it")
    assert written == expected.read_text()


@pytest.mark.parametrize("name", HEADERS)
def test_gcc_agrees(package, bindgen, name):
    done = bindgen("verify", package(name), "--include", HERE / "headers", "--cc", program("gcc"))
    assert done.status == 0, done.out + done.err


@pytest.mark.parametrize("first", ["Tree", "Node"])
def test_structs_that_point_to_each_other_build_in_either_order(package, first):
    module = import_path(package("records"))
    getattr(module, first)
    node = module.Node()
    node.next = node.children.root = ctypes.pointer(node)
    assert node.children.root.contents.next.contents == node


def test_every_kind_of_field_survives_copying_and_pickling(package):
    module = import_path(package("records"))
    values = [
        module.Flags(1, 1, 100, 2**29, -1),
        module.Fields(name=b"abc", key=b"\0\1\0\2", grid=((1, 2, 3), (4, 5, 6)), count=-1),
        module.Tagged(kind=1, y=2.5, second=(1, 2)),
        module.Holder(b"a", module.Vector(1, 2, 3), 7, b"b"),
        module.Packed(b"a", 5),
    ]
    for value in values:
        assert pickle.loads(pickle.dumps(value)) == copy.copy(value) == value != type(value)()
    assert (values[3].late, values[3].after) == (7, b"b")


def test_structs_go_by_value_in_the_right_registers(bind):
    header = """
    typedef struct __attribute__((aligned(8))) { float x, y; } Two;
    typedef struct __attribute__((aligned(16))) { float x, y, z, w; } Four;
    typedef struct { int kind; union { int id; struct { char a, b; } pair; }; } Place;
    Four mix(Two two, Four four, Place place);
    """
    code = "Four mix(Two t, Four f, Place p) { return (Four){t.x, t.y + f.x, f.w, p.id}; }"
    module = bind(header, code)
    mixed = module.mix(module.Two(1, 2), module.Four(10, 20, 30, 40), module.Place(kind=1, id=7))
    assert mixed == module.Four(1, 12, 40, 7)


@pytest.mark.parametrize(
    ("declaration", "reason"),
    [
        ("union U { int i; float f; }; void it(union U u);", "cannot pass U by value"),
        ("struct S { int bits : 3; }; void it(struct S s);", "cannot pass S by value"),
        ("long double it(void);", "no portable long double"),
        ("typedef int it __attribute__((vector_size(16)));", "vector"),
        ("typedef int it __attribute__((aligned(16)));", "alignment of its own"),
        ("enum __attribute__((packed)) it { A };", "size of this enum"),
        ("struct it { char c[UNKNOWN]; };", "UNKNOWN is not a constant"),
    ],
)
def test_a_declaration_that_cannot_be_bound_fails_the_run(generate, tmp_path, declaration, reason):
    header = f"int fine(void);\n{declaration}"
    done = generate(header)
    assert done.status == 2
    assert "sample.h:2: it: " in done.err
    assert reason in done.err
    assert not (tmp_path / "out.py").exists()
    assert generate(header, "--only", "fine").status == 0


def test_what_is_left_out_is_listed_with_its_place(generate):
    done = generate("""int fine(void); /* a comment
    of two lines */
    #define TWICE(x) (2 * (x))
    #define START {0}
    static inline int three(void) { return 3; }
    #define BY_ZERO (1 / 0)
    static int own;
    """)
    assert done.status == 0
    for listed in (
        "3: TWICE: it is a macro with",
        "4: START",
        "5: three: it is an inline",
        "6: BY",
        "7: own: it is a static variable",
    ):
        assert f"sample.h:{listed}" in done.err


def test_what_nobody_would_miss_is_listed_only_on_request(generate):
    header = """#define GUARD_H
    #define API __attribute__((visibility("default")))
    #define _JOIN(a, b) a##b
    API int fine(void);"""
    assert generate(header).err == ""
    assert generate(header, "--verbose").err.count("Left out") == 3
