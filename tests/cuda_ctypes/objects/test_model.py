"""Random work on several streams and threads, against a plain model of what each read must see.

Each thread has its own words in buffers that all share, so the model orders no two threads.
"""

import random
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import ptx
from cuda_ctypes import Stream
from cuda_ctypes.cu11.checked import driver

from ...support.kernels import SPINNING
from .kit import WithInterface, thrice

THREADS, WORDS, STEPS = 4, 3, 250


class Word:
    """`stream` has its last work. The user orders work between streams; reads order themselves."""

    def __init__(self, buffer):
        self.buffer, self.value, self.stream = buffer.view("uint32"), 0, None


class User:
    def __init__(self, device, module, shared, number, seed):
        self.device, self.module = device, module
        self.random = random.Random(f"{seed} {number}")
        self.words = [Word(each[4 * number : 4 * number + 4]) for each in shared]
        self.raw, self.streams = [], []
        self.streams += [self.new_stream() for _ in range(3)]

    def new_stream(self):
        kind = self.random.choice(["blocking", "non-blocking", "foreign", "legacy", "per-thread"])
        if kind == "foreign":
            with self.device:
                self.raw.append(driver.cuStreamCreate(1))
            return Stream.borrow(self.raw[-1])
        if kind in ("legacy", "per-thread"):
            return Stream.borrow(1 + (kind == "per-thread"), self.device)
        return self.device.stream(non_blocking=kind == "non-blocking")

    def stream_for(self, word):
        stream = self.random.choice(self.streams)
        if word.stream in self.streams:
            stream.wait(word.stream)
        elif word.stream:
            self.read(word)
        word.stream = stream
        return stream

    def new_value(self, word):
        word.value = self.random.getrandbits(32)
        return word.value

    def spin(self):
        return self.random.choice([0, 0, 200_000])

    def read(self, word):
        assert struct.unpack("I", word.buffer.read()) == (word.value,)
        word.stream = None

    def fill(self, word):
        stream = self.stream_for(word)
        word.buffer.fill(self.new_value(word), stream=stream)

    def write_and_wait(self, word):
        word.buffer.write(struct.pack("I", self.new_value(word)))
        word.stream = None

    def launch(self, word):
        stream = self.stream_for(word)
        values = word.buffer, self.new_value(word), self.spin()
        kernel = self.module["spin_then_store"]
        if self.random.random() < 0.5:
            kernel(*values, grid=1, block=1, stream=stream)
        else:
            thrice(kernel.bind(*values, grid=1, block=1, stream=stream))

    def copy_from_a_temporary(self, word):
        stream = self.stream_for(word)
        pool = self.random.choice([None, stream])
        source = self.device.array([self.new_value(word)], "uint32", stream=pool)
        given = self.random.choice([source, WithInterface(source)])
        self.module["spin_then_copy"](
            word.buffer, given, self.spin(), grid=1, block=1, stream=stream
        )
        if given is source and self.random.random() < 0.5:
            source.close()

    def write_from_pinned(self, word):
        stream = self.stream_for(word)
        with self.device.alloc_host(4) as host:
            host.memory[:] = struct.pack("I", self.new_value(word))
            word.buffer.write(host, stream=stream)

    def replay(self, word):
        stream = self.stream_for(word)
        source = self.device.upload(struct.pack("I", self.new_value(word)))
        with self.device.stream(non_blocking=True) as side, side.capture() as graph:
            word.buffer.copy_from(source, stream=side)
        source.close()
        graph.launch(stream)

    def replace_a_stream(self, _):
        """The old one is closed, destroyed by its library, or dropped, with its work pending."""
        old = self.streams.pop(self.random.randrange(len(self.streams)))
        for word in self.words:
            word.stream = word.stream is old or word.stream
        if (handle := old.handle) in self.raw:
            self.raw.remove(handle)
            old.close()
            with self.device:
                driver.cuStreamDestroy(handle)
        elif self.random.random() < 0.5:
            old.close()
        self.streams.append(self.new_stream())

    def run(self):
        steps = [self.read, self.read, self.fill, self.write_and_wait, self.launch, self.launch]
        steps += [self.copy_from_a_temporary, self.write_from_pinned, self.replay]
        for _ in range(STEPS):
            self.random.choice([*steps, self.replace_a_stream])(self.random.choice(self.words))
        for word in self.words:
            self.read(word)
        with self.device:
            for handle in self.raw:
                driver.cuStreamDestroy(handle)


@pytest.mark.parametrize("seed", range(6))
def test_each_read_sees_the_last_write(device, controls, seed):
    if controls:
        controls.reuse_stream_handles(seed % 2)
    module = ptx.load(SPINNING, device)
    shared = [device.upload(bytes(4 * THREADS)) for _ in range(WORDS)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(lambda n: User(device, module, shared, n, seed).run(), range(THREADS)))
    finally:
        sys.setswitchinterval(interval)
