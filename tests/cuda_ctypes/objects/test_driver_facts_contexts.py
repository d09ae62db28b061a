"""What the stand-in assumes about contexts, resets and green contexts, tried on either driver."""

import ctypes

import pytest

from cuda_ctypes import CudaError

from . import laboratory
from .laboratory import (
    LEGACY,
    LONG,
    PER_THREAD,
    SLOW,
    alone,
    assumed,
    cu,
    cu12,
    documented,
    inside,
    needs_driver,
    on_thread,
    reported,
    second_context,
    status,
)

lab = laboratory.lab
either_other = pytest.mark.parametrize("kind", ["second", "device"])
BUFFER_ID = cu.CU_POINTER_ATTRIBUTE_BUFFER_ID


def answer(function, *arguments):
    try:
        return function(*arguments)
    except CudaError:
        return None


@documented
def test_each_thread_has_a_stack_of_contexts_that_retaining_leaves_alone(lab):
    def observe():
        assert cu.cuDevicePrimaryCtxRetain(0) == lab.context
        cu.cuDevicePrimaryCtxRelease(0)
        before = cu.cuCtxGetCurrent()
        with inside(lab.context):
            assert cu.cuCtxGetCurrent() == lab.context
        return bool(before), bool(cu.cuCtxGetCurrent())

    assert on_thread(observe, None) == (False, False)
    assert cu.cuCtxGetCurrent() == lab.context


@documented
def test_contexts_have_unique_ids(lab):
    needs_driver(12, 0)
    ids = {cu12.cuCtxGetId(None), cu12.cuCtxGetId(lab.context)}
    for _ in range(2):  # the second may well get the handle of the first
        context = second_context()
        ids.add(cu12.cuCtxGetId(context))
        cu.cuCtxDestroy(context)
    assert len(ids) == 3


@assumed
def test_with_no_context_there_is_no_current_id(lab):
    needs_driver(12, 0)
    assert on_thread(lambda: status(cu12.cuCtxGetId, None), None) == 201


@documented
@either_other
def test_streams_and_events_belong_to_a_context(lab, kind):
    other, stream = lab.other(kind), lab.stream()
    assert on_thread(lambda: status(cu.cuStreamGetCtx, LEGACY), None) == 201
    with inside(other):
        assert cu.cuStreamGetCtx(stream) == lab.context
        assert [cu.cuStreamGetCtx(each) for each in (None, LEGACY, PER_THREAD)] == [other] * 3
        assert status(cu.cuEventRecord, lab.event(), stream) == 400


@documented
@either_other
def test_a_stream_can_wait_for_another_contexts_event(lab, kind):
    other, stream = lab.other(kind), lab.stream()
    word, event = lab.store(stream, after=SLOW), lab.record(stream)
    with inside(other):
        cu.cuStreamWaitEvent(LEGACY, event, 0)
        cu.cuStreamSynchronize(LEGACY)
    assert word.value == 7


@documented
def test_each_device_has_its_own_work_and_default_streams(lab):
    other = lab.other("device")
    word = lab.store(PER_THREAD, after=LONG)
    with inside(other):
        for stream in LEGACY, PER_THREAD:
            cu.cuStreamSynchronize(stream)
        cu.cuCtxSynchronize()
    assert word.value == 0


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("device", marks=documented),
        pytest.param("second", marks=assumed),
        pytest.param("none", marks=assumed),
    ],
)
def test_an_event_can_be_asked_and_awaited_in_any_context(lab, kind):
    other = None if kind == "none" else lab.other(kind)
    word, event = lab.store(LEGACY, after=SLOW), lab.record(LEGACY)
    on_thread(lambda: (cu.cuEventQuery(event), cu.cuEventSynchronize(event)), other)
    assert word.value == 7


@assumed
@pytest.mark.parametrize("kind", ["second", "device", "none"])
def test_an_event_can_be_destroyed_in_any_context(lab, kind):
    other, event = None if kind == "none" else lab.other(kind), cu.cuEventCreate(0)
    assert on_thread(lambda: status(cu.cuEventDestroy, event), other) == 0


# NVIDIA's guide says this of copies and of devices.
@assumed
@either_other
@alone
def test_a_fill_works_on_another_contexts_stream(lab, kind):
    other, stream, address, seen = lab.other(kind), lab.stream(), lab.memory(), lab.word()
    with inside(other):
        cu.cuMemsetD32Async(address, 1234, 1, stream)
        cu.cuMemcpyDtoHAsync(seen.address, address, 4, stream)
    cu.cuStreamSynchronize(stream)
    assert seen.value == 1234


@documented
def test_another_devices_stream_takes_a_copy_but_no_launch(lab):
    other, address, seen = lab.other("device"), lab.memory(), lab.word()
    cu.cuMemcpyHtoD(address, ctypes.c_uint32(1234), 4)
    cu.cuCtxSynchronize()
    with inside(other):
        stream = lab.stream()
    assert status(lab.store, stream) != 0
    cu.cuMemcpyDtoHAsync(seen.address, address, 4, stream)
    cu.cuStreamSynchronize(stream)
    assert seen.value == 1234


@assumed
@either_other
@alone
def test_another_context_refuses_a_kernel(lab, kind):
    with inside(lab.other(kind)):
        assert status(lab.store, None) == status(lab.store, lab.stream()) == 400


@documented
@either_other
def test_a_copy_between_contexts_needs_no_peer_access(lab, kind):
    other, source, stream, seen = lab.other(kind), lab.memory(), lab.stream(), ctypes.c_uint32()
    with inside(other):
        target = lab.memory()
    lab.store(stream, 1234, after=SLOW, at=source)
    cu.cuMemcpyPeerAsync(target, other, source, lab.context, 4, stream)
    cu.cuStreamSynchronize(stream)
    with inside(other):
        cu.cuMemcpyDtoH(seen, target, 4)
    assert seen.value == 1234


# That it ends with a reset is not documented.
@assumed
@alone
def test_peer_access_is_one_way_and_ends_with_a_reset(lab):
    other = lab.other("device")
    if not (cu.cuDeviceCanAccessPeer(0, 1) and cu.cuDeviceCanAccessPeer(1, 0)):
        pytest.skip("needs two devices that are peers")
    with inside(other):
        address, seen = cu.cuMemAlloc(4), ctypes.c_uint32()
    assert [status(cu.cuCtxEnablePeerAccess, other, 0) for _ in range(2)] == [0, 704]
    lab.store(LEGACY, 1234, at=address)
    cu.cuCtxSynchronize()
    with inside(other):
        cu.cuMemcpyDtoH(seen, address, 4)
        cu.cuMemFree(address)
        assert (seen.value, status(cu.cuCtxEnablePeerAccess, lab.context, 0)) == (1234, 0)
    lab.reset()
    with inside(cu.cuDevicePrimaryCtxRetain(0)):
        assert status(cu.cuCtxEnablePeerAccess, other, 0) == 0


@documented
@alone
def test_a_destroyed_context_stays_current_on_other_threads(lab):
    context = second_context()
    with inside(context):
        on_thread(lambda: cu.cuCtxDestroy(context), None)
        assert status(cu.cuMemAlloc, 4) == 709


@documented
@alone
def test_the_last_release_ends_the_primary_context(lab):
    lab.forget()
    cu.cuDevicePrimaryCtxRetain(0)
    for active in True, False:
        cu.cuDevicePrimaryCtxRelease(0)
        assert cu.cuDevicePrimaryCtxGetState(0).active == active


@reported
@alone
def test_a_reset_context_keeps_its_handle_and_works_again_once_retained(lab):
    assert cu.cuDevicePrimaryCtxGetState(0).active
    lab.reset()
    assert not cu.cuDevicePrimaryCtxGetState(0).active
    assert cu.cuCtxGetCurrent() == lab.context
    cu.cuCtxSetCurrent(lab.context)
    assert status(cu.cuMemAlloc, 4) == 709
    assert cu.cuDevicePrimaryCtxRetain(0) == lab.context
    assert cu.cuDevicePrimaryCtxGetState(0).active and lab.memory()


# Ids are documented to be unique, but not whether a context that was reset is another context.
@assumed
@alone
def test_a_reset_changes_the_id_of_the_context(lab):
    needs_driver(12, 0)
    before = cu12.cuCtxGetId(None)
    lab.reset()
    with inside(lab.context):
        assert answer(cu12.cuCtxGetId, None) != before
    assert answer(cu12.cuCtxGetId, lab.context) != before
    cu.cuDevicePrimaryCtxRetain(0)
    assert cu12.cuCtxGetId(None) == cu12.cuCtxGetId(lab.context) != before


@documented
@alone
def test_a_reset_changes_the_buffer_id_at_an_address(lab):
    address = lab.memory()
    before = cu.cuPointerGetAttribute(BUFFER_ID, address)
    lab.reset()
    assert answer(cu.cuPointerGetAttribute, BUFFER_ID, address) != before
    cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(0))
    assert cu.cuPointerGetAttribute(BUFFER_ID, lab.memory()) != before  # likely at that address
    assert answer(cu.cuPointerGetAttribute, BUFFER_ID, address) != before


@reported
def test_a_green_context_has_its_own_handle_and_id(lab):
    green = lab.other("green")
    assert green != lab.context and cu12.cuCtxGetId(green) != cu12.cuCtxGetId(lab.context)
    with inside(green):
        assert cu.cuCtxGetCurrent() == green and cu.cuCtxGetDevice() == 0


@documented
def test_streams_tell_their_green_context(lab):
    green = lab.other("green")
    with inside(green):
        stream = lab.stream()
        assert cu.cuStreamGetCtx(None) == green
    assert cu.cuStreamGetCtx(stream) == green


@reported
@alone
def test_a_green_context_runs_the_primarys_kernels_on_its_own_null_stream(lab):
    green, address, seen = lab.other("green"), lab.memory(), ctypes.c_uint32()
    with inside(green):
        lab.store(None, 1234, at=address)
        cu.cuStreamSynchronize(None)
        word = lab.store(None, after=LONG)
    cu.cuEventSynchronize(lab.record(None))
    assert word.value == 0
    with inside(green):
        cu.cuStreamSynchronize(None)
    cu.cuMemcpyDtoH(seen, address, 4)
    assert (seen.value, word.value) == (1234, 7)


@assumed
@alone
def test_a_green_context_shares_all_but_its_default_streams_with_the_primary(lab):
    green, stream = lab.other("green"), lab.stream()
    with inside(green):
        address, green_stream = lab.memory(), lab.stream()
        on_primarys = lab.store(stream)
    on_greens = lab.store(green_stream, 8)
    for each in stream, green_stream:
        cu.cuStreamSynchronize(each)
    assert (on_primarys.value, on_greens.value) == (7, 8)
    assert cu.cuPointerGetAttribute(cu.CU_POINTER_ATTRIBUTE_CONTEXT, address) == lab.context
    lab.store(PER_THREAD, after=LONG)
    with inside(green):
        assert cu.cuStreamQuery(PER_THREAD)


@reported
def test_events_order_a_green_context_and_its_primary_both_ways(lab):
    green = lab.other("green")
    first, event = lab.store(LEGACY, after=SLOW), lab.record(LEGACY)
    with inside(green):
        cu.cuStreamWaitEvent(None, event, 0)
        second, event = lab.copy(None, first, after=SLOW / 2), lab.record(None)
    cu.cuStreamWaitEvent(LEGACY, event, 0)
    third = lab.copy(LEGACY, second)
    cu.cuStreamSynchronize(LEGACY)
    assert third.value == 7
