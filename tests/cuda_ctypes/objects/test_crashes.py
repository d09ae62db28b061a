"""After a kernel has faulted: whom the error blames, with the debug switch and without."""

import pytest

from cuda_ctypes import CudaError
from cuda_ctypes.cu11.checked import driver

from . import scene as scenes
from .kit import HEADER

scene, spinning = scenes.scene, scenes.spinning
KERNELS = f"""{HEADER}
.visible .entry innocent(.param .u64 x) {{ ret; }}
.visible .entry guilty(.param .u64 x) {{
    .reg .b64 %at; ld.param.u64 %at, [x]; st.global.u32 [%at], 1;
}}"""
# The stand-in runs no kernel, so there the wait that follows the guilty launch is made to fail.
PROGRAM = f"""
import os, traceback, cuda_ctypes, ptx
from tests.support.stand_in import StandIn
device = cuda_ctypes.Device(0)
module, stream, x = ptx.load({KERNELS!r}, device), device.stream(), device.alloc(4)
innocent, guilty = module["innocent"], module["guilty"]
options = dict(grid=1, block=1, stream=stream)
with stream.capture() as graph:
    guilty(8, **options)
step, go = guilty.configure(**options), guilty.bind(8, **options)
for _ in range(3):
    innocent(x, **options)
if "stand_in" in (path := os.environ.get("CUDA_CTYPES_DRIVER", "")):
    StandIn(path).fail("cuEventSynchronize", 700, {{skip}})
try:
    {{launch}}
    print("it returned")
except cuda_ctypes.CudaError as error:
    print(error)
os._exit(0)
"""
LAUNCHES = ["guilty(8, **options)", "guilty(8, grid=1, block=1)", "step(8)", "go()"]


def run(python, launch, skip, switch="1"):
    code = PROGRAM.replace("{launch}", launch).replace("{skip}", str(skip))
    return python("-u", code=code, CUDA_CTYPES_DEBUG=switch)


@pytest.mark.parametrize("launch", LAUNCHES)
@pytest.mark.runs_kernels
def test_with_the_switch_the_guilty_launch_raises(python, launch):
    assert run(python, launch, 1).startswith("guilty failed on the device: CUDA_ERROR_ILLEGAL_ADD")


@pytest.mark.runs_kernels
def test_so_does_a_replay(python):
    assert run(python, "graph.launch(stream)", 1).startswith("a kernel of the graph failed")


def test_a_fault_that_came_before_the_launch_is_not_laid_on_it(python, no_gpu):
    printed = run(python, "innocent(x, **options)", 0)
    assert "ILLEGAL_ADDRESS" in printed and "innocent" not in printed


def test_without_the_switch_no_launch_is_waited_for(python):
    assert run(python, LAUNCHES[0], 0, switch="") == "it returned\n"


@pytest.mark.parametrize("switch", ["", "1"])
def test_with_the_switch_the_driver_compiles_with_line_information(python, no_gpu, switch):
    code = PROGRAM.partition("innocent, guilty =")[0]
    code += "print('lineinfo' in StandIn(os.environ['CUDA_CTYPES_DRIVER']).calls())"
    assert python(code=code, CUDA_CTYPES_DEBUG=switch) == f"{bool(switch)}\n"


@pytest.mark.parametrize("way", scenes.WAYS)
def test_a_sticky_error_blames_no_kernel_and_names_the_switch(scene, stand_in, way):
    x = scene.word()
    stand_in.fail("cuLaunchKernelEx", driver.CUDA_ERROR_ILLEGAL_ADDRESS)
    with pytest.raises(CudaError, match=r"(?i)earlier work.*CUDA_CTYPES_DEBUG=1") as caught:
        scene.store(x, 1, way=way)
    assert "spin_then_store" not in str(caught.value)
