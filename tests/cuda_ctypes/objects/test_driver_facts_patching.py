"""What a graph's inputs assume about patching a kernel node, tried on either driver."""

import ctypes

import pytest

from . import laboratory
from .laboratory import SLOW, assumed, cu, cu12, documented, needs_driver

lab = laboratory.lab


def patch(lab, executable, node, word, value, seconds=0):
    """With the struct of CUDA 11, which later drivers must still take. Its memory then changes."""
    values = [ctypes.c_uint64(word.address), ctypes.c_uint32(value)]
    values.append(ctypes.c_uint64(int(seconds * 1e9)))
    pointers = (ctypes.c_void_p * 3)(*map(ctypes.addressof, values))
    parameters = cu.CUDA_KERNEL_NODE_PARAMS(lab.storing, 1, 1, 1, 1, 1, 1, 0, pointers)
    cu.cuGraphExecKernelNodeSetParams(executable, node, parameters)
    values[1].value = 0


def instantiate(lab, stream):
    return lab.own(cu.cuGraphInstantiateWithFlags(lab.end(stream), 0), cu.cuGraphExecDestroy)


@documented
def test_a_patch_copies_its_values_and_changes_only_later_replays(lab):
    stream = lab.begin()
    words = [lab.store(stream, 1, after=SLOW), lab.word(), lab.word()]
    (node,) = cu.cuStreamGetCaptureInfo_v2(stream).dependencies_out
    executable = instantiate(lab, stream)
    for value in (2, 3):
        cu.cuGraphLaunch(executable, stream)
        patch(lab, executable, node, words[value - 1], value, SLOW)
    cu.cuGraphLaunch(executable, stream)
    cu.cuStreamSynchronize(stream)
    assert [word.value for word in words] == [1, 2, 3]


@assumed
@pytest.mark.parametrize("is_dependent", [False, True], ids=["plain", "dependent launch"])
def test_the_only_dependency_after_a_captured_launch_is_its_node(lab, is_dependent):
    needs_driver(12, 3)
    stream = lab.begin()
    earlier, recorded, patched = lab.store(stream, 1), lab.word(), lab.word()
    attribute = cu.CUlaunchAttribute(id=cu.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
    attribute.value.programmaticStreamSerializationAllowed = is_dependent
    config = cu.CUlaunchConfig(1, 1, 1, 1, 1, 1, 0, stream, [attribute], 1)
    values = [ctypes.c_uint64(recorded.address), ctypes.c_uint32(2), ctypes.c_uint64(0)]
    cu.cuLaunchKernelEx(config, lab.storing, values, None)
    (node,) = cu12.cuStreamGetCaptureInfo_v3(stream).dependencies_out
    executable = instantiate(lab, stream)
    patch(lab, executable, node, patched, 3)
    cu.cuGraphLaunch(executable, stream)
    cu.cuStreamSynchronize(stream)
    assert (earlier.value, recorded.value, patched.value) == (1, 0, 3)
