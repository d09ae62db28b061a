"""Triton compiles a kernel, and we launch it. Its cubin is all that a deployed program needs."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

import cuda_ctypes


@triton.jit
def double(x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)


device = cuda_ctypes.Device(0)
major, minor = device.compute_capability
types = {"x": "*fp32", "n": "i32", "BLOCK": "constexpr"}
source = triton.compiler.ASTSource(double, types, constexprs={"BLOCK": 256})
compiled = triton.compile(source, target=GPUTarget("cuda", 10 * major + minor, 32))
facts = compiled.metadata

module = cuda_ctypes.Module(compiled.asm["cubin"], device)
n, x = 1000, device.array(range(1000), "float32")
# Triton adds pointers to scratch memory, which may be null if the kernel asks for none.
if facts.global_scratch_size or getattr(facts, "profile_scratch_size", 0):
    raise SystemExit("this kernel needs scratch memory")
scratch = [None] * (len(module[facts.name].parameters) - 2)
# A cubin tells only its parameters' sizes, so the launch needs their types from us.
kernel = module.kernel(facts.name, ["ptr", "s32", *["ptr"] * len(scratch)])
shape = {"grid": triton.cdiv(n, 256), "block": 32 * facts.num_warps, "shared_bytes": facts.shared}
kernel(x, n, *scratch, **shape)

print(x[:4].tolist())
assert x.tolist() == [2 * i for i in range(n)]
