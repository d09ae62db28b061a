"""The shape of a language model's decode step, run directly and as a graph with an input.

A step is a small copy in, two launches and one temporary for each of 48 layers, a small copy out,
and one wait. A scalar changes from step to step, so the graph takes it as an input.
"""

import math
import random
from array import array
from pathlib import Path

import cuda_ctypes
import ptx

LAYERS, WIDTH, STEPS = 48, 32, 4
draw = random.Random(0).uniform
matrices = [[[draw(-0.1, 0.1) for _ in range(WIDTH)] for _ in range(WIDTH)] for _ in range(LAYERS)]

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
stream = device.stream()
layer, saxpy = (
    loaded[name].configure(grid=1, block=WIDTH, stream=stream) for name in ("layer", "saxpy")
)
weights = list(device.array(matrices, "float32"))
state = device.empty(WIDTH, "float32")
host = device.alloc_host(state.nbytes)
token = host.memory.cast("f")


def queue_step(gain):
    state.write(host, stream=stream)
    for matrix in weights:
        # Closing it does not wait, and the next layer gets the same memory.
        with device.empty(WIDTH, "float32", stream=stream) as hidden:
            layer(WIDTH, matrix, state, hidden)
            saxpy(WIDTH, gain, hidden, state)
    state.read_into(host, stream=stream)


def expected_step(gain, x):
    for matrix in matrices:
        hidden = [math.tanh(sum(w * v for w, v in zip(row, x))) for row in matrix]
        x = [v + gain * h for v, h in zip(x, hidden)]
    return x


with stream.capture() as graph:
    queue_step(graph.input("gain", 0.0))

for way in ("directly", "as a graph"):
    token[:] = array("f", [math.sin(i) for i in range(WIDTH)])
    for position in range(STEPS):
        gain, before = 0.1 / (position + 1), token.tolist()
        if way == "directly":
            queue_step(gain)
        else:
            graph.launch(stream, gain=gain)
        stream.synchronize()
        print(f"step {position}, {way}: {token[0]:.4f}")
        assert math.dist(token, expected_step(gain, before)) < 1e-3
