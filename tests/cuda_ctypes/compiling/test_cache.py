"""The cache: never stale, and never more harm than a compile."""

import os
import random
import re
import shutil
import stat
import subprocess
import sys
import time

import pytest

from cuda_ctypes import CompileError
from cuda_ctypes import compile as compile_uncached
from cuda_ctypes._compiling import cache, folders, includes, program, stamps
from cuda_ctypes._compiling.results import Build
from tests.support import nvidia
from tests.support.building import clean_environment

from .conftest import wheels_of

VALUE = "\n__device__ int value = VALUE;\n"


@pytest.fixture
def home(tmp_path, install):
    install(*wheels_of("12.9"))  # which has no bundle to unpack for each test
    return tmp_path / "cache"


@pytest.fixture
def compile(home):
    return lambda *arguments, **rest: compile_uncached(*arguments, cache=home, **rest)


def value_of(text):
    return int(re.search(r"value = (\d+)", text)[1])


def entries(home):
    return sorted(home.glob("kernels/*"))


def test_a_hit_is_the_whole_result(compile, runs):
    source = "template <class T> __global__ void k(T) { int unused; }"
    first, second = (compile(source, "sm_90", names=["k<int>"], output="cubin") for _ in "12")
    assert (second, second.names, second.log) == (first, {"k<int>": "_Z1kIiEvT_"}, first.log)
    assert ("unused" in second.log, len(runs)) == (True, 1)


def test_each_argument_and_the_compiler_count(compile, runs, install):
    source = '#include "a.h"\ntemplate <class T> __global__ void k() {}'
    plain = {"source": source, "arch": "sm_80", "headers": {"a.h": ""}}
    changes = [
        {},
        {"source": source + " "},
        {"arch": "sm_90"},
        {"options": ["-DA"]},
        {"output": "cubin"},
        {"name": "other.cu"},
        {"headers": {"a.h": " "}},
        {"names": ["k<int>"]},
    ]
    for change in changes * 2:
        compile(**{**plain, **change})
    assert len(runs) == len(changes)
    install(*wheels_of("13.5"))
    assert "release 13.5" in compile(**plain)


INCLUDES = {
    "quoted": ('#include "inc/v.h"', []),
    "by -I": ("#include <v.h>", ["-I", "inc"]),
    "through another": ("#include <outer.h>", ["--include-path=inc"]),
    "beforehand": ("", ["--pre-include=inc/v.h"]),
    "beforehand by -I": ("", ["-Iinc", "-include", "v.h"]),
    "roundabout": ('#include "inc/../inc/./v.h"', []),
    "with comments": ('/* a */ # /* b */ include /* c\n */ "inc/v.h"', []),
    "spliced": ('#inc\\\r\nlude \\\n "inc/v.h"', []),
    "by a digraph": ('%:include "inc/v.h"', []),
    "in a text": ('#include "given.h"', []),
    "by CUDA's own": ("#include <mma.h>", ["-Iinc"]),
}


@pytest.mark.parametrize(("source", "options"), INCLUDES.values(), ids=INCLUDES)
def test_an_edit_is_seen_however_the_file_is_included(compile, runs, write, source, options):
    def value():
        return value_of(compile(source + VALUE, options=options, headers=given))

    given = {"given.h": '#include "inc/v.h"'}
    write("inc/outer.h", '#pragma once\n#include "v.h"\n#include "../inc/outer.h"')
    write("inc/crt/mma.h", '#include "../v.h"')
    path = write("inc/v.h", "#define VALUE 1")
    time.sleep(0.02)
    assert (value(), value(), len(runs)) == (1, 1, 1)
    before = path.stat()
    write("inc/v.h", "#define VALUE 2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert value() == 2


def test_an_edit_within_one_tick_of_the_clock_is_seen(compile, write, monkeypatch):
    now = time.time_ns()
    for module in (stamps, includes):
        monkeypatch.setattr(module, "stamp_of", lambda p: (now, now, 1, 1) * os.path.isfile(p))
    for value in (1, 2):
        write("v.h", f"#define VALUE {value}")
        assert value_of(compile('#include "v.h"' + VALUE)) == value


def test_an_edit_that_keeps_all_but_the_change_time_is_seen(compile, write, monkeypatch):
    monkeypatch.setattr(includes, "could_change_unseen", lambda stamp: False)  # as if it were old
    for value in (1, 2):
        os.utime(write("v.h", f"#define VALUE {value}"), ns=(0, 0))
        assert value_of(compile('#include "v.h"' + VALUE)) == value
        time.sleep(0.02)


@pytest.mark.slow
def test_cudas_own_headers_can_be_followed(release, tmp_path, runs):
    source = "#include <cub/cub.cuh>\n#include <cooperative_groups.h>\n#include <cuda/std/complex>"
    for _ in range(2):
        compile_uncached(source, cache=tmp_path)
    assert len(runs) == 1


def test_a_file_that_appears_earlier_in_the_search_is_seen(compile, write):
    source = '#include "deep/v.h"' + VALUE
    for value, folder in enumerate(["last", "first", "."], 1):
        write(f"{folder}/deep/v.h", f"#define VALUE {value}")
        assert value_of(compile(source, options=["-Ifirst", "-Ilast"])) == value
    os.remove("deep/v.h")
    assert value_of(compile(source, options=["-Ifirst", "-Ilast"])) == 2


def test_has_include_is_followed(compile, write, runs):
    source = '#if __has_include("v.h")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif' + VALUE
    assert (value_of(compile(source)), value_of(compile(source)), len(runs)) == (1, 1, 1)
    write("v.h", "")
    assert value_of(compile(source)) == 2


def test_another_working_directory_has_other_files(compile, write, monkeypatch):
    for value in (1, 2):
        monkeypatch.chdir(write(f"{value}/v.h", f"#define VALUE {value}").parent)
        assert value_of(compile('#include "v.h"' + VALUE)) == value


def test_an_edit_of_cudas_own_header_is_seen(compile, write, install, runs, tmp_path):
    write("kit/include/cuda_runtime_api.h", "#define CUDART_VERSION 12090")
    write("kit/include/mma.h", '#include "crt/mma.h"')
    install(nvidia.component("nvrtc", "12.9"), tmp_path / "kit")
    for value in (1, 2):
        write("kit/include/crt/mma.h", f"#define VALUE {value}")
        time.sleep(0.02)
        assert [value_of(compile("#include <mma.h>" + VALUE)) for _ in "12"] == [value, value]
    assert len(runs) == 2


def test_a_file_that_changes_during_the_compile_is_not_kept(compile, write, home, monkeypatch):
    real = program.Program.compile
    write("v.h", "#define VALUE 1")
    monkeypatch.setattr(
        program.Program, "compile", lambda *all: write("v.h", "#define VALUE 2") and real(*all)
    )
    assert (value_of(compile('#include "v.h"' + VALUE)), entries(home)) == (2, [])


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ('#define FILE "v.h"\n#include FILE', []),
        ('#include "clock.h"', []),
        ('#define THERE(f) __has_include(f)\n#if THERE("v.h")\n#endif', []),
        ('#define HAS __has_include\n#if HAS("v.h")\n#endif', []),
        ('#if HAS("v.h")\n#endif', ["-DHAS=__has_include"]),
        ("#define HAS(name) __has_include(<name.h>)\n#if HAS(v)\n#endif", []),
        ('#define HAS(x) __has_##x\n#if HAS(include)("v.h")\n#endif', []),
        ('??=include "v.h"', ["-std=c++14"]),
        ('#inc??/\nlude "v.h"', ["-std=c++14"]),
        pytest.param(f'# /*{" " * 1000}*/ include "v.h"', [], id="a long comment"),
        ("", ["-DWHEN=__TIME__"]),
        ("", ["--time=times.csv"]),
        ("", ["-Xptxas", "--options-file=v.h"]),
    ],
)
def test_what_cannot_be_known_is_not_kept(compile, write, home, source, options):
    write("v.h", "")
    write("clock.h", "__device__ char built[] = __DATE__;")
    compile(source, options=options)
    assert entries(home) == []


@pytest.mark.parametrize("option", ["--dlink-time-opt", "--undefine-macro=time", "-Dfile"])
def test_an_option_that_only_sounds_like_one_for_files_is_kept(compile, home, option):
    compile(VALUE, options=[option, "-DVALUE=1"], output="ltoir" if "dlink" in option else "ptx")
    assert len(entries(home)) == 1


def test_a_failure_is_not_kept(compile, home):
    with pytest.raises(CompileError):
        compile("oops")
    assert entries(home) == []


def test_a_damaged_entry_costs_a_compile(compile, home, runs):
    good = compile("#define VALUE 7" + VALUE)
    [path] = entries(home)
    compile("#define VALUE 8" + VALUE)
    [other] = set(entries(home)) - {path}
    data = path.read_bytes()
    damaged = [b"", data[:-1], data.replace(b"= 7", b"= 9"), bytes(len(data)), other.read_bytes()]
    for each in damaged:
        path.write_bytes(each)
        assert compile("#define VALUE 7" + VALUE) == good
    assert (len(runs), path.read_bytes()) == (2 + len(damaged), data)
    path.unlink()
    path.mkdir()
    assert (compile("#define VALUE 7" + VALUE), entries(home)) == (good, sorted([path, other]))


def test_it_is_private_whatever_the_umask(compile, home):
    before = os.umask(0)
    try:
        compile("#include <stdint.h>")
    finally:
        os.umask(before)
    paths = [home, *home.iterdir(), *entries(home)]
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o700, 0o700, 0o600]


@pytest.mark.parametrize("open_to_all", ["the entry", "its folder", "the home", "another's"])
def test_what_others_could_have_written_is_not_used(compile, home, runs, monkeypatch, open_to_all):
    compile("")
    if open_to_all == "another's":
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    else:
        paths = {"the entry": entries(home)[0], "its folder": home / "kernels", "the home": home}
        paths[open_to_all].chmod(0o777)
    compile("")
    assert len(runs) == 2


def test_its_size_is_bounded_and_what_is_in_use_stays(home, monkeypatch):
    monkeypatch.setenv("CUDA_CTYPES_CACHE_SIZE", str(limit := 2**20))
    chance, favourite = random.Random(3), cache.Entry.at(str(home), "favourite")
    favourite.write(Build("code", "", {}), {}, {})
    (theirs := home / "kernels" / "mine.cu").write_text("")
    os.utime(theirs, (0, 0))
    for number in range(100):
        build = Build(bytes(chance.choice([10**4, 10**5, 10**6])), "", {})
        cache.Entry.at(str(home), number).write(build, {}, {})
        assert sum(path.stat().st_size for path in entries(home)) <= limit
        assert favourite.read().code == "code"
        time.sleep(0.001)
    assert theirs.exists() and len(entries(home)) > 5


def test_where_it_is_and_how_it_is_turned_off(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_CTYPES_CACHE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", "not/absolute")
    assert folders.home_of(True) == f"{tmp_path}/.cache/cuda-ctypes"
    monkeypatch.setenv("XDG_CACHE_HOME", "/elsewhere")
    assert (folders.home_of(True), folders.home_of(False)) == ("/elsewhere/cuda-ctypes", None)
    monkeypatch.setenv("CUDA_CTYPES_CACHE", "~/mine")
    assert folders.home_of(True) == f"{tmp_path}/mine"
    monkeypatch.setenv("CUDA_CTYPES_CACHE", "0")
    assert (folders.home_of(True), folders.home_of(tmp_path)) == (None, str(tmp_path))
    with pytest.raises(TypeError, match="cache must be a folder"):
        compile_uncached("", cache=1)


def test_compile_keeps_nothing_unless_asked(home, monkeypatch):
    monkeypatch.setenv("CUDA_CTYPES_CACHE", str(home))
    compile_uncached("")
    assert not home.exists()
    compile_uncached("", cache=True)
    assert len(entries(home)) == 1


@pytest.mark.slow
def test_processes_that_start_together_and_lose_their_cache(tmp_path):
    code = """if True:
        import cuda_ctypes, sys
        for n in range(12):
            source = "#include <cuda_fp16.h>\\n__device__ int value = %d;" % (100 + n % 4)
            assert "value = %d" % (100 + n % 4) in cuda_ctypes.compile(source, cache=sys.argv[1])"""
    environment = clean_environment(CUDA_CTYPES_NVRTC=nvidia.libnvrtc("13.5"))
    command = [sys.executable, "-c", code, tmp_path]
    for _ in range(2):
        children = [subprocess.Popen(command, env=environment) for _ in range(4)]
        assert [child.wait() for child in children] == [0] * 4
        assert (len(entries(tmp_path)), len(list(tmp_path.glob("headers/*")))) == (4, 2)
        shutil.rmtree(tmp_path / "kernels")
        next(tmp_path.glob("headers/*/cuda_fp16.h")).write_text("damaged")


def test_two_keys_with_one_file_name_do_not_share_a_build(tmp_path):
    first, second = (cache.Entry.at(str(tmp_path), key) for key in ("a", "b"))
    second._path = first._path
    first.write(Build("code", "", {}), {}, {})
    assert (first.read().code, second.read()) == ("code", None)
