"""Giving a design another reset."""

from typing import Any

from amaranth import Const, Elaboratable, Fragment
from amaranth.hdl._ast import Switch

from .fragments import driven_bits, fragments_in


class ResetReplacer(Elaboratable):
    """`design`, reset by `reset` and no longer by the `sync` domain's own reset.

    A second clock domain needs no private interface, but Amaranth's simulator clocks it a delta cycle late.
    """

    def __init__(self, design: Any, reset: Any) -> None:
        self._design, self._reset = design, reset
        self._registers: list[Any] = []

    def elaborate(self, platform: Any) -> Any:
        while self._registers:  # a design may be elaborated more than once
            self._registers.pop()._reset_less = False
        top = Fragment.get(self._design, platform)
        fragments = list(fragments_in(top))
        combinational = driven_bits(fragments, "comb")
        for fragment in fragments:
            registers = [signal for signal in driven_bits([fragment], "sync") if not signal.reset_less]
            resets = []
            for register in registers:
                # Bits that nothing drives are flip-flops too, so only the combinational ones are left out.
                initial, left_out = Const(register.init, register.shape()), combinational.get(register, 0)
                bits = [bit for bit in range(len(register)) if not left_out >> bit & 1]
                resets += [register[b].eq(initial[b]) for b in bits] if left_out else [register.eq(initial)]
            if resets:
                fragment.add_statements("sync", Switch(self._reset, [(1, resets, None)]))
            self._registers += registers
        for register in self._registers:
            register._reset_less = True
        return top
