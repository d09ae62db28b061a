"""What each instruction of the ISA, up to 9.5, does with its operands.

Results always come first, so it is enough to know how many there are. An opcode that only names a
family, such as `tcgen05`, is listed by member: a new member is then unknown, and not misread.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

UP_TO_ADDRESS = -1  # as a count of results: all the operands before the first `[address]`


class Behaviour(NamedTuple):
    results: int
    has_side_effects: bool
    accumulates: bool = False  # it also reads its results
    reads_carry: bool = False
    writes_carry: bool = False


_OPCODES_BY_BEHAVIOUR = {
    Behaviour(1, False): """
        abs add addc clmad copysign div dp2a dp4a fma mad mad24 madc max min mul mul24 neg rem sad
        sub subc cos ex2 lg2 rcp rsqrt sin sqrt tanh
        and bfe bfi bfind bmsk brev clz cnot fns lop3 not or popc prmt shf shl shr szext xor
        selp set setp slct testp
        cvt cvta createpolicy getctarank isspacep istypep mapa mov spdecompress stacksave
        ld ldu suld suq tex tld4 txq
        vabsdiff vadd vmad vmax vmin vset vshl vshr vsub
        vabsdiff2 vadd2 vavrg2 vmax2 vmin2 vset2 vsub2
        vabsdiff4 vadd4 vavrg4 vmax4 vmin4 vset4 vsub4
        activemask clusterlaunchcontrol.query_cancel mbarrier.pending_count
    """,
    Behaviour(2, False): "spcompress",
    # Most of these involve the whole warp, so they must stay even if one thread ignores its result.
    Behaviour(1, True): """
        alloca atom elect ldmatrix match mma movmatrix multimem.ld_reduce redux shfl vote
        bar.red barrier.red tensormap.query wmma.load wmma.mma
    """,
    Behaviour(1, True, accumulates=True): "wgmma.mma_async",
    Behaviour(UP_TO_ADDRESS, True): """
        mbarrier.arrive mbarrier.arrive_drop mbarrier.check_layout mbarrier.test_wait
        mbarrier.try_wait tcgen05.ld
    """,
    Behaviour(0, True): """
        bra brkpt brx call exit nanosleep pmevent ret setmaxnreg stackrestore trace.mark trap
        applypriority cp discard prefetch prefetchu red st stmatrix sured sust
        bar barrier fence griddepcontrol membar clusterlaunchcontrol.try_cancel
        fabric.submit fabric.try_atom fabric.try_get fabric.try_pullred fabric.try_put
        fabric.try_red fabric.wait
        mbarrier.complete_tx mbarrier.expect_tx mbarrier.init mbarrier.inval
        multimem.cp multimem.red multimem.st tensormap.cp_fenceproxy tensormap.replace
        tcgen05.alloc tcgen05.commit tcgen05.cp tcgen05.dealloc tcgen05.fence tcgen05.mma
        tcgen05.relinquish_alloc_permit tcgen05.shift tcgen05.st tcgen05.wait
        wgmma.commit_group wgmma.fence wgmma.wait_group wmma.store
    """,
}
BEHAVIOURS = {
    opcode: behaviour
    for behaviour, opcodes in _OPCODES_BY_BEHAVIOUR.items()
    for opcode in opcodes.split()
}
_ORDERED_LOAD = frozenset({"acquire", "mmio", "relaxed", "volatile"})
_CARRY_IN = frozenset({"addc", "madc", "subc"})


@lru_cache(maxsize=4096)
def behaviour_of(mnemonic: str) -> Behaviour | None:
    """What the instruction does with its operands. None if the ISA does not have it."""
    opcode, *modifiers = [word.partition("::")[0] for word in mnemonic.split(".")]
    member = next((word for word in modifiers if word != "cta"), "")  # as in bar.cta.red
    known = BEHAVIOURS.get(f"{opcode}.{member}") or BEHAVIOURS.get(opcode)
    if known is None:
        return None
    return known._replace(
        has_side_effects=known.has_side_effects or not _ORDERED_LOAD.isdisjoint(modifiers),
        reads_carry=opcode in _CARRY_IN,
        writes_carry="cc" in modifiers,
    )
