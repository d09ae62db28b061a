"""What the stand-in assumes about pools, shared memory handles and textures, on either driver."""

import ctypes

import pytest

from . import laboratory
from .laboratory import (
    GLOBAL,
    LEGACY,
    LONG,
    RELAXED,
    SLOW,
    Word,
    alone,
    assumed,
    cu,
    cu12,
    documented,
    needs_driver,
    reported,
    status,
    thread_mode,
)

lab = laboratory.lab


@pytest.fixture
def pool(lab):
    if not cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0):
        pytest.skip("this device has no pools")
    return cu.cuDeviceGetDefaultMemPool(0)


@documented
def test_pool_memory_is_used_and_freed_on_other_streams_after_events(lab, pool):
    home, user, last = lab.stream(), lab.stream(), cu.cuStreamCreate(1)
    address = cu.cuMemAllocFromPoolAsync(4, pool, home)
    cu.cuStreamWaitEvent(user, lab.record(home), 0)
    lab.store(user, after=SLOW, at=address)
    copy = lab.copy(user, Word(address), after=SLOW)
    cu.cuStreamWaitEvent(last, lab.record(user), 0)
    cu.cuMemFreeAsync(address, last)
    freed = lab.record(last)
    cu.cuStreamDestroy(last)
    cu.cuEventSynchronize(freed)
    assert copy.value == 7


@assumed
def test_in_relaxed_mode_a_pool_spoils_no_capture_of_another_stream(lab, pool):
    other = lab.stream()
    captured = lab.begin(GLOBAL)
    with thread_mode(RELAXED):
        cu.cuMemFreeAsync(cu.cuMemAllocFromPoolAsync(4, pool, other), other)
        cu.cuEventSynchronize(lab.record(other))
        cu.cuMemPoolTrimTo(pool, 0)
    assert lab.is_unharmed(captured)


def is_freed_with_no_wait(lab, controls, address):
    """By `cuMemFreeAsync` on an idle stream, while another stream is busy."""
    busy, idle = lab.stream(), lab.stream()
    if controls:
        controls.stall(True)
    late = lab.store(busy, after=LONG)
    cu.cuMemFreeAsync(address, idle)
    cu.cuStreamSynchronize(idle)
    return late.value == 0


@assumed
def test_plain_memory_is_freed_on_a_stream_with_no_wait_for_the_device(lab, pool, controls):
    address = cu.cuMemAlloc(2**26)
    before = cu.cuMemGetInfo().free
    assert is_freed_with_no_wait(lab, controls, address)
    assert cu.cuMemGetInfo().free >= before + 2**25


@assumed
@alone
def test_four_bytes_are_freed_on_a_stream_and_their_neighbour_stays(lab, pool, controls):
    """The driver cuts small allocations from one block of its own."""
    address, neighbour = cu.cuMemAlloc(4), lab.memory(4)
    lab.store(LEGACY, 1234, at=neighbour)
    cu.cuStreamSynchronize(LEGACY)
    assert is_freed_with_no_wait(lab, controls, address)
    copy = lab.copy(LEGACY, Word(neighbour))
    cu.cuCtxSynchronize()
    assert copy.value == 1234
    assert status(cu.cuPointerGetAttribute, cu.CU_POINTER_ATTRIBUTE_BUFFER_ID, address) == 1


@assumed
@alone
def test_memory_that_was_exported_is_freed_on_a_stream(lab, pool, controls):
    address = cu.cuMemAlloc(2**26)
    cu.cuIpcGetMemHandle(address)
    before = cu.cuMemGetInfo().free
    assert is_freed_with_no_wait(lab, controls, address)
    assert cu.cuMemGetInfo().free >= before + 2**25


@documented
def test_a_pointer_tells_whether_it_can_be_shared_and_where_its_allocation_lies(lab, pool):
    names = ["IS_LEGACY_CUDA_IPC_CAPABLE", "RANGE_START_ADDR", "RANGE_SIZE", "DEVICE_ORDINAL"]
    asked = [getattr(cu, f"CU_POINTER_ATTRIBUTE_{name}") for name in names]
    plain, stream = lab.memory(2**21), lab.stream()
    pooled = cu.cuMemAllocFromPoolAsync(4, pool, stream)
    cu.cuStreamSynchronize(stream)
    assert cu.cuPointerGetAttributes(asked, plain + 8) == [1, plain, 2**21, 0]
    assert cu.cuPointerGetAttributes(asked, pooled)[::3] == [0, 0]
    assert not cu.cuPointerGetAttributes(asked, ctypes.addressof(ctypes.c_int()))[0]
    cu.cuMemFreeAsync(pooled, stream)


@reported
def test_a_process_cannot_open_its_own_handle(lab):
    handle = cu.cuIpcGetMemHandle(lab.memory())
    assert status(cu.cuIpcOpenMemHandle, handle, cu.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)


@documented
def test_only_an_event_that_was_made_for_it_can_be_shared(lab):
    assert status(cu.cuIpcGetEventHandle, lab.event())
    assert status(cu.cuEventCreate, cu.CU_EVENT_INTERPROCESS)
    assert cu.cuIpcGetEventHandle(lab.event(cu.CU_EVENT_INTERPROCESS | cu.CU_EVENT_DISABLE_TIMING))


@documented
def test_no_two_streams_have_one_id(lab):
    needs_driver(12, 0)
    ids = [cu12.cuStreamGetId(number) for number in (1, 2)]
    for _ in range(4):
        stream = cu.cuStreamCreate(0)
        ids.append(cu12.cuStreamGetId(stream))
        cu.cuStreamDestroy(stream)
    ids.append(laboratory.on_thread(lambda: cu12.cuStreamGetId(2), lab.context))
    assert len(set(ids)) == len(ids)


@assumed
def test_in_relaxed_mode_a_texture_spoils_no_capture(lab):
    captured = lab.begin(GLOBAL)
    with thread_mode(RELAXED):
        source = cu.CUDA_RESOURCE_DESC(resType=cu.CU_RESOURCE_TYPE_ARRAY)
        layout = cu.CUDA_ARRAY3D_DESCRIPTOR(4, 0, 0, cu.CU_AD_FORMAT_FLOAT, 1)
        source.res.array.hArray = array = cu.cuArray3DCreate(layout)
        cu.cuTexObjectDestroy(cu.cuTexObjectCreate(source, cu.CUDA_TEXTURE_DESC(), None))
        cu.cuArrayDestroy(array)
    assert lab.is_unharmed(captured)
