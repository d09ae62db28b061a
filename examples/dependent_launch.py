"""A bound launch that may start before the one ahead of it has ended. It needs sm_90."""

import cuda_ctypes

SOURCE = """
extern "C" __global__ void step(int by, int *counter) {
    asm volatile("griddepcontrol.launch_dependents;");  // the next launch may start
    asm volatile("griddepcontrol.wait;" ::: "memory");  // the last one's writes can be seen
    *counter += by;
}
"""

device = cuda_ctypes.Device(0)
step, counter = device.compile(SOURCE)["step"], device.zeros(1, "int32")
overlap = {"programmatic_stream_serialization": 1}
go = step.bind(3, counter, grid=1, block=1, stream=device.stream(), attributes=overlap)

for _ in range(1000):
    go()

print(counter.tolist())
assert counter.tolist() == [3000]
