"""Each length and extent of a description, held against what NVIDIA's header says of it.

The real libraries judge those that another call tells, in tests/cuda_ctypes/test_family.py, and
nvidia-ml-py judges NVML's, in test_nvml.py.
"""
# ruff: noqa: E501

import re

import pytest
from cuda_bindgen.model import roles
from cuda_bindgen.model.description import matches
from cuda_bindgen.model.expressions import names_in_expression

from .shipped_plans import comment_on, shipped_plans

# Functions, and a parameter -> what its comment must say, and the length that follows from that.
SAID = {
    ("cuTexRef?etBorderColor", "*"): (r"(?s).*pBorderColor\[(\d)\]", "{} + 1"),
    ("cu*LogsDumpToMemory", "*"): (r"maximum size of the buffer is (\d+) bytes", "{}"),
    ("cuTensorMapEncode*", "globalStrides"): (r"globalStrides[^\n]*?\\p (tensorRank - 1)", "{}"),
    ("cuTensorMapEncodeIm2col", "pixelBox*"): (r"(DHW|D, H, W|H, W)", "tensorRank - 2"),
    ("cu*MemGetLocationInfo", "*"): (r"ceil\((size/summaryGranularity)\)", "ceil({})"),
    ("cu*DevSmResourceSplit", "result"): (r"array of size \\p (nbGroups)", "{}"),
    ("cu*AtomicCapabilities", "*"): (r"\\param (count)\s+- Count of", "{}"),
    ("cu*GLGetDevices*", "*"): (r"\\param (cudaDeviceCount)\s+- The size of the output", "{}"),
    ("cuMemsetD[138]*", "*"): (r"range of \\p N (\d+)-bit values", "N * {} // 8"),
    ("cuMemsetD2D*", "*"): (r"\\p Width (\d+)-bit", "(Height - 1) * dstPitch + Width * {} // 8"),
    ("cudaMemset2D*", "*"): (r"\\param width\s+- Width of matrix set \(columns in (bytes)", "(height - 1) * pitch + width"),
    ("cudaMemcpy2D*", "dst"): (r"\\param (dpitch)\s+- Pitch of destination", "(height - 1) * {} + width"),
    ("cudaMemcpy2D*", "src"): (r"\\param (spitch)\s+- Pitch of source", "(height - 1) * {} + width"),
    ("*", "*"): (r"\\param(?:\s*\[in\])?\s+(\w*(?:[sS]ize|[cC]ount|bytes))\s[^\\]*?(?:[bB]ytes|[sS]ize of|length of)", "{}"),
}  # fmt: skip
NUMBERS = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53]


def value_of(expression, function):
    names = dict(
        zip((each.name for each in function.signature.parameters), NUMBERS[::-1], strict=False)
    )
    return eval(expression, {"ceil": lambda number: -int(-number // 1), **names})


def measures(api):
    for plan in shipped_plans("cu13", api)[1].values():
        for name, role in plan.roles.items():
            text = getattr(role, "length", "") or getattr(role, "extent", "")
            is_told = (
                isinstance(role, roles.OutText) and role.size and "Logs" not in plan.function.name
            )
            asks = set(names_in_expression(text)) - plan.roles.keys()
            if text and not is_told and not asks:
                yield plan.function, name, text


@pytest.mark.parametrize("api", ["driver", "runtime"])
def test_each_length_is_the_one_that_the_header_gives(api):
    wrong, judged = [], 0
    for function, parameter, ours in measures(api):
        if function.name == "cuDeviceGetLuid":  # its comment does not say; the runtime's field does
            fields = (
                shipped_plans("cu13", "runtime")[0].header.declarations["cudaDeviceProp"].fields
            )
            theirs = str(next(each.type.length for each in fields if each.name == "luid"))
        else:
            pattern, form = next(
                said
                for (functions, parameters), said in SAID.items()
                if matches(function.name, functions) and matches(parameter, parameters)
            )
            found = re.search(pattern, comment_on(api, function))
            theirs = form.format(found[1]) if found else "None"
        judged += 1
        if value_of(ours, function) != value_of(theirs, function):
            wrong.append(f"{function.name}({parameter}): {ours}, but the header says {theirs}")
    assert wrong == []
    assert judged > 40
