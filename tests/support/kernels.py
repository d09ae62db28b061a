"""Slow kernels, which show on a GPU in which order work runs. The stand-in has twins of them."""

_SPIN = """
    .reg .b64 %start, %spent, %limit;
    .reg .pred %more;
    ld.param.u64 %limit, [nanoseconds];
    mov.u64 %start, %globaltimer;
SPIN:
    mov.u64 %spent, %globaltimer;
    sub.u64 %spent, %spent, %start;
    setp.lt.u64 %more, %spent, %limit;
    @%more bra SPIN;
"""

# The fence and the volatile load keep the compiler from reading before the spin.
SPINNING = f""".version 7.8
.target sm_60
.address_size 64

.visible .entry spin_then_store(.param .u64 out, .param .u32 value, .param .u64 nanoseconds)
{{
    .reg .b64 %out;
    .reg .b32 %word;
{_SPIN}
    ld.param.u64 %out, [out];
    ld.param.u32 %word, [value];
    st.volatile.u32 [%out], %word;
    ret;
}}

.visible .entry spin_then_copy(.param .u64 to, .param .u64 from, .param .u64 nanoseconds)
{{
    .reg .b64 %to, %from;
    .reg .b32 %word;
{_SPIN}
    membar.sys;
    ld.param.u64 %to, [to];
    ld.param.u64 %from, [from];
    ld.volatile.u32 %word, [%from];
    st.volatile.u32 [%to], %word;
    ret;
}}
"""
