"""Writes the pickles that later releases must load. It takes the packages from PYTHONPATH:

PYTHONPATH=path/to/the/release python -S tests/pickles/make.py tests/pickles/0.1.0.pickle
"""

import pickle
import sys
from pathlib import Path

import cuda_ctypes
import ptx
from cuda_ctypes.cu11 import driver as driver11
from cuda_ctypes.cu12 import runtime as runtime12
from cuda_ctypes.cu13 import driver, nvrtc, runtime
from cuda_ctypes.cu13.checked import driver as checked

PROTOCOLS = (2, 5)  # one spells a class as a line of text, and the other as two strings

EVERY_NODE = """\
.version 9.5
.target sm_90a, debug
.address_size 64
.file 1 "a.cu", 7, 9
.global .attribute(.managed) .u32 table[2] = {1 << 4, (.u64)-1 ? ~2 : (0x3)};
.global .u64 where[2] = {generic(table), table+4};
.global .u8 low[1] = {0xFF(table)};
.global .samplerref sampler = {filter_mode = nearest};
.extern .func (.param .b32 result) helper(.param .b64 argument);
.alias other, helper;
.visible .entry k(.param .u64 .ptr .global .align 16 data) .maxntid 64, 2
{
    .reg .b32 %r<3>, one, two;
    .shared .f32 tile[8];
    .loc 1 2 3
    .loc_intermediate 1 4 5
top:
    @!%p ld.v2.f32 {%f1, _}, [%rd1+8];
    { add.f32 %f1, tile[1], 0f3F800000; }
    tex.1d.v4.f32.s32 %r1|%p, [image, {%r2}];
    targets: .branchtargets L<2>;
    type: .callprototype _ (.param .b32 _);
    call (result), helper, (argument);
}
.visible .entry plain(
\t.param .u32 count
)
{
    ret;
}
.section .debug_info { .b8 1, 17 }
@@DWARF .section .debug_line, "", @progbits
@@DWARF .byte 0x01
.metadata_section { .metadata 0 {"name", .b32 1} }
.nv_intermediate_source_section {
.code_block {
.ir_name: "IR"
.sourceFileName: 1
.source_begin
text
.source_end
}
}
"""


def failed_call(error):
    error.code, error.name = driver.CUDA_ERROR_INVALID_PTX, "CUDA_ERROR_INVALID_PTX"
    error.function, error.outputs = "cuGraphExecUpdate", {"node": driver.CUgraphNode(16)}
    return error


def values():
    """They need no library, so that they are the same on every machine."""
    tree = ptx.parse(EVERY_NODE)
    attribute = driver.CUlaunchAttribute(id=driver.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    attribute.value.clusterDim.y = 2
    return {
        "tree": tree,
        "lazy tree": ptx.parse(EVERY_NODE, lazy=True),
        "keywords": [ptx.FunctionDeclarationKind.DWARF, ptx.LinkingDirective.WEAK],
        "ParseError": ptx.ParseError("expected ';'", "a.ptx", 3, 4, "ret"),
        "LaunchBounds": ptx.launch_bounds(tree.kernels["k"]),
        "KernelSummary": ptx.summarize(tree)["k"],
        "functions": [ptx.parse, ptx.walk, ptx.to_json, ptx.load, cuda_ctypes.compile],
        "classes": [ptx.Node, ptx.Statement, ptx.Operand, ptx.Declaration, ptx.Name, ptx.Number],
        "CudaError": failed_call(cuda_ctypes.CudaError("it failed")),
        "OutOfMemoryError": failed_call(cuda_ctypes.OutOfMemoryError("it is full")),
        "CompileError": failed_call(cuda_ctypes.CompileError("it does not compile", "the log")),
        "LibraryNotFoundError": cuda_ctypes.LibraryNotFoundError("no library"),
        "FunctionNotAvailableError": cuda_ctypes.FunctionNotAvailableError("no symbol"),
        "Parameter": [cuda_ctypes.Parameter("b8[24]", "box"), cuda_ctypes.Parameter("f32")],
        "structs": [
            driver11.CUDA_ARRAY3D_DESCRIPTOR(Width=64, Format=driver11.CU_AD_FORMAT_FLOAT),
            driver.CUDA_MEMCPY2D(srcHost=4096, dstArray=driver.CUarray(32), Height=2),
            driver.CUuuid(b"a\0b"),
            runtime12.cudaDeviceProp(name=b"GPU", maxGridSize=(1, 2, 3)),
            runtime.float4(0.5, 1, 2, 3),
            attribute,
        ],
        "union": attribute.value,
        "enums": [driver11.CUDA_ERROR_NOT_READY, nvrtc.NVRTC_SUCCESS, runtime.cudaError_t(54321)],
        "handles": [driver.CUstream(1), runtime.cudaEvent_t(2**40), driver.CUcontext()],
        "checked call": checked.cuMemGetInfo,
        "its outputs": checked.output_types["cuMemGetInfo free total"](1, 2),
    }


if __name__ == "__main__":
    pickles = {
        (name, protocol): pickle.dumps(value, protocol)
        for protocol in PROTOCOLS
        for name, value in values().items()
    }
    Path(sys.argv[1]).write_bytes(pickle.dumps(pickles, 4))
