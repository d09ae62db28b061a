"""PTX from the newest nvcc, and the samples, judged by ptxas."""

import re

import pytest

import ptx

from .inputs import SAMPLES, outcome, sample
from .tools import nvcc, ptxas

pytestmark = pytest.mark.slow


def assert_survives_printing(text, arch, *options):
    original = ptxas(text, arch, *options)
    module = ptx.parse(text)
    assert outcome(text, lazy=True) == outcome(text)
    for printed in (str(module), ptx.format_source(text)):
        assert ptxas(printed, arch, *options).machine_code == original.machine_code
    for name, kernel in module.kernels.items():
        assert kernel.parameter_layout(arch) == original.parameter_layout(name)


@pytest.mark.parametrize(
    ("name", "command"),
    [("modern", ["sm_90a", "-c"]), ("old", ["sm_75"]), ("newest", ["sm_90"])],
)
def test_samples(name, command):
    assert_survives_printing(sample(name), *command)


@pytest.mark.parametrize(
    ("arch", "flag"), [("sm_75", "-O3"), ("sm_90", "-G"), ("sm_120", "-lineinfo")]
)
def test_what_nvcc_writes(arch, flag):
    assert_survives_printing(nvcc(SAMPLES / "kernels.cu", f"-arch={arch}", flag), arch)


def test_summaries_say_what_the_cuda_c_does():
    summaries = ptx.summarize(ptx.parse(nvcc(SAMPLES / "kernels.cu")))
    reduce, report, sampler = (summaries[name] for name in ("reduce", "report", "sample"))
    assert reduce.launch_bounds == ptx.LaunchBounds(maxntid=(256, 1, 1), minnctapersm=2)
    assert (reduce.shared_bytes, reduce.calls) == (1024, [])
    assert "coefficients" in reduce.variables
    called = {re.sub(r"^_Z\d+(factorial|measure).*", r"\1", name) for name in report.calls}
    assert called >= {"factorial", "measure", "vprintf"}
    assert {"names", "launches"} <= set(report.variables)
    assert (sampler.shared_bytes, sampler.uses_dynamic_shared) == (0, True)
