"""Which code runs where. ptxas judges PTX, and nvlink machine code."""

import subprocess

import pytest

import ptx
from cuda_ctypes import images
from cuda_ctypes._formats.architectures import header_fault, obstacle

from ...support import binaries, nvidia
from ...support.binaries import cubin, fatbin, text
from ...support.building import ROOT

EMPTY = ".visible .entry k() { ret; }"


@pytest.mark.parametrize(
    ("kind", "arch", "runs", "fails"),
    [
        ("cubin", "80", "80 86 87 89", "75 90"),
        ("cubin", "86", "86 89", "80 120"),
        ("cubin", "70", "75", "72"),
        ("cubin", "72", "72", "75"),
        ("cubin", "90a", "90 90a", "100"),
        ("cubin", "100", "103 107", "101 110 120"),
        ("cubin", "100a", "100", "103"),
        ("cubin", "101", "101 110", "103"),
        ("cubin", "120f", "120 121", "103 130"),
        ("ptx", "80", "80 87 120 130", "75"),
        ("ptx", "90a", "90", "89 100"),
        ("ptx", "100f", "100 103", "101 110 120"),
        ("ptx", "103f", "103 107", "100"),
        ("ptx", "101a", "110", "103"),
        ("ltoir", "80", "", "80 90"),
    ],
)
def test_the_rules(kind, arch, runs, fails):
    gpus = f"{runs} {fails}".split()
    assert [gpu for gpu in gpus if not obstacle(kind, f"sm_{arch}", f"sm_{gpu}")] == runs.split()


def test_reasons_and_drivers():
    old, specific, general = images(fatbin("sm_80", "compute_90a", "compute_75"))
    assert specific.obstacle("sm_100") == "PTX for sm_90a runs only on sm_90"
    assert old.obstacle("sm_90") == "machine code for sm_80 runs only on sm_80 and later sm_8x"
    assert [general.oldest_cuda(gpu) for gpu in ("sm_120", "sm_70")] == [(12, 9), None]
    assert [old.oldest_cuda(gpu) for gpu in ("sm_86", "sm_87")] == [(13, 0), (13, 2)]
    assert images(cubin("sm_80", release="12.9"))[0].oldest_cuda("sm_86") is None
    for wrong, error in [
        ("H100", ValueError),
        ("sm_", ValueError),
        ("9.0", ValueError),
        (90, TypeError),
    ]:
        with pytest.raises(error, match="'sm_90'"):
            old.runs_on(wrong)


def test_the_copy_in_ptx_is_up_to_date():
    """scripts/regenerate writes it."""
    copy = (ROOT / "ptx/_architectures.py").read_text().partition("\n")[2]
    source = (ROOT / "cuda_ctypes/_formats/architectures.py").read_text()
    assert source.startswith(f"{copy}\n\n# scripts/regenerate")


@pytest.mark.parametrize("name", ["sm_90z", "sm_9", "sm_compute_90", "sm_90af", "sm_\u0669\u0660"])
def test_both_packages_refuse_the_same_names(name):
    source = text("sm_50", EMPTY)
    for ask in (images(source)[0].runs_on, ptx.parse(source).kernels["k"].parameter_layout):
        with pytest.raises(ValueError, match="not an architecture"):
            ask(name)


@pytest.mark.parametrize(
    ("mode", "oldest"), [("none", [None, (11, 8)]), ("speed", [None, (11, 8)]),
                         ("size", [(12, 4), (12, 4)])]
)  # fmt: skip
def test_zstandard_needs_a_driver_that_unpacks_it(mode, oldest):
    command = [binaries.tool("fatbinary"), "--create=out", f"--compress-mode={mode}"]
    command += ["--compress-all"] * (mode != "none")
    command += ["--image3=kind=elf,sm=80,file=a", "--image3=kind=ptx,sm=80,file=b"]
    made = binaries.made(command, a=cubin("sm_80", release="12.9"), b=text("sm_80", isa="7.8"))
    assert [image.oldest_cuda("sm_80") for image in images(made)] == oldest
    (newer,) = images(fatbin("sm_120", options=("--compress-all", "--compress-mode=size")))
    assert (newer.compression, newer.oldest_cuda("sm_120")) == ("zstd", None)


@pytest.mark.slow
def test_ptxas_takes_just_the_headers_that_have_no_fault(tmp_path):
    def accepts(isa, target):
        (tmp_path / "k.ptx").write_text(
            ".version {}.{} .target {} .entry k {{ret;}}".format(*isa, target)
        )
        number = int(target[3:].rstrip("af"))
        ptxas = binaries.tool("ptxas", "12.9" if number == 101 and isa < (9, 0) else "13.5")
        gpu = "sm_110" + target[6:] if number == 101 and isa >= (9, 0) else target
        command = [ptxas, "-arch", gpu if number >= 90 else "sm_90", "k.ptx"]
        return not subprocess.run(command, cwd=tmp_path, capture_output=True).returncode

    isas = [(major, minor) for major in range(1, 10) for minor in range(10)][:-4]
    real = [isa for isa in isas if accepts(isa, "sm_10")]
    assert real == [isa for isa in isas if not header_fault(isa, "sm_10")]
    for target in (f"sm_{number}{suffix}" for number in range(10, 131) for suffix in ("", *"af")):
        first = next((n for n, isa in enumerate(real) if not header_fault(isa, target)), len(real))
        assert first == len(real) or accepts(real[first], target), target
        assert first == 0 or not accepts(real[first - 1], target), target


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "numbers"),
    [("12.9", "50 52 53 60 61 62 70 72 75 80 86 87 89 100 101 103"),
     ("13.5", "75 80 86 87 88 89 90 100 103 107 110 120 121")],
)  # fmt: skip
def test_every_pair_agrees_with_nvidias_tools(release, numbers, tmp_path):
    if release == "12.9":
        ptxas, isa = nvidia.conda_file("nvcc-12.9", "bin/ptxas"), "8.8"
    else:
        ptxas, isa = binaries.tool("ptxas"), "9.5"

    def accepts(*command):
        return not subprocess.run(command, cwd=tmp_path, capture_output=True).returncode

    def with_all_features(gpu):
        return f"sm_{gpu}{'a' * (int(gpu) >= 90)}"

    gpus, driver = numbers.split(), tuple(map(int, release.split(".")))
    suffixes = {gpu: ["", *"a" * (int(gpu) >= 90), *"f" * (int(gpu) >= 100)] for gpu in gpus}
    for arch in [f"sm_{gpu}{suffix}" for gpu in gpus for suffix in suffixes[gpu]]:
        (tmp_path / "k.ptx").write_bytes(text(arch, EMPTY, isa))
        assert accepts(ptxas, "-c", "-arch", arch, "k.ptx", "-o", "k.cubin")
        (source,), (machine_code,) = images(tmp_path / "k.ptx"), images(tmp_path / "k.cubin")
        for gpu in gpus:
            compiles = accepts(ptxas, "-arch", with_all_features(gpu), "k.ptx")
            assert source.runs_on(f"sm_{gpu}") == compiles, (arch, gpu)
            target = with_all_features(gpu) if arch.endswith("a") else f"sm_{gpu}"
            links = accepts(ptxas.with_name("nvlink"), "-arch", target, "k.cubin", "-o", "out")
            is_known = (machine_code.oldest_cuda(f"sm_{gpu}") or driver) <= driver
            assert (machine_code.runs_on(f"sm_{gpu}") and is_known) == links, (arch, gpu)
