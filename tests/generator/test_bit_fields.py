"""Bit-fields at the edge of their unit. `verified` has gcc judge each layout."""

import ctypes


def test_bit_fields_that_just_fill_a_unit_share_it(verified):
    module = verified("""
    struct full { unsigned a : 1, b : 31; };
    struct over { unsigned a : 2, b : 31; };
    struct small { unsigned char a : 3, b : 5, c : 8; };
    struct wide { unsigned long long a : 33, b : 31; };
    """)
    structs = module.full, module.over, module.small, module.wide
    assert list(map(ctypes.sizeof, structs)) == [4, 8, 2, 8]
    assert bytes(module.full(a=1, b=2**30)) == (1 + 2**31).to_bytes(4, "little")
