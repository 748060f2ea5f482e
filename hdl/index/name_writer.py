"""The name writer: which names are in use, and the lowest that is free."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.arithmetic import at_least
from ..lib.pipeline import delay, delay_flag
from ..lib.probes import Probed
from ..lib.ram import READ_LATENCY, Ram

GROUP_BITS = 4
GROUP = 1 << GROUP_BITS


class Action(IntEnum):
    CHECK = 0
    TAKE = 1
    RELEASE = 2
    WIPE = 3


def name_writer_ports(names: int) -> dict[str, wiring.Member]:
    return {
        "start": In(1),
        "action": In(Action),
        "name": In(range(names)),
        "idle": Out(1, init=1),
        "used": Out(1),
        "free": Out(range(names)),
        "full": Out(1),
    }


class NameWriter(Probed, wiring.Component):
    """Records which names are in use, in a RAM of sixteen bits to a word, and finds the lowest free name.

    A pulse on `start`, while `idle`, begins `action` on `name`; both must be stable until it ends. Then
    `used` says whether the name was in use, and `free` is the lowest free name unless `full`. Finding it
    takes 10 clocks, and one more for each sixteen names in use that it has to pass.
    """

    def __init__(self, names: int, preloaded: Iterable[int] | None = None) -> None:
        self._names = names
        self._groups = -(-names // GROUP)
        self._init = None
        in_use = set(preloaded or ())
        if preloaded is not None:
            self._init = [0] * self._groups
            for name in in_use:
                self._init[name // GROUP] |= 1 << name % GROUP
        self._first_free = next(name for name in range(names + 1) if name not in in_use)
        self.patience = 2 * self._groups + 32
        super().__init__(name_writer_ports(names))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.in_use = in_use = Ram(GROUP, self._groups, init=self._init)
        group = Signal(range(self._groups + 1), reset_less=True)
        free = Signal(GROUP_BITS + len(group), name="lowest_free", init=self._first_free)
        edited = Signal(GROUP, reset_less=True)
        # A search ends at the group past the last, whatever is read there: then every name is in use.
        past_end = delay(m, at_least(group, self._groups), READ_LATENCY, name="past_end")
        word = delay(m, Mux(past_end, 0, in_use.read_data), name="word")
        has_free = delay(m, past_end | ~in_use.read_data.all(), name="has_free")
        mask = delay(m, Cat(self.name[:GROUP_BITS] == bit for bit in range(GROUP)), name="mask")
        m.d.comb += [
            in_use.read_address.eq(group),
            in_use.write_address.eq(group),
            in_use.write_data.eq(edited),
            self.free.eq(free),
            self.full.eq(at_least(free, self._names)),
        ]

        with m.If(self.action == Action.WIPE):
            m.d.sync += edited.eq(0)
        with m.Else():
            taking = self.action == Action.TAKE
            m.d.sync += edited.eq(Mux(taking, in_use.read_data | mask, in_use.read_data & ~mask))

        fetched = delay_flag(m, self.start, READ_LATENCY + 1, name="fetched")
        scanning = Signal()
        scanned = delay_flag(m, scanning, READ_LATENCY + 1, name="scanned")
        scanned_group = delay(m, group, READ_LATENCY + 1, name="scanned_group")
        with m.FSM(name="action"):
            with m.State("IDLE"):
                m.d.sync += group.eq(self.name[GROUP_BITS:])
                with m.If(self.start):
                    m.d.sync += self.idle.eq(0)
                    m.next = "FETCH"
            with m.State("FETCH"):
                with m.If(fetched):
                    m.d.sync += in_use.write_enable.eq(self.action != Action.CHECK)
                    m.next = "EDIT"
                    with m.If(self.action == Action.WIPE):
                        m.d.sync += group.eq(0)
                        m.next = "WIPE"
            with m.State("WIPE"):
                with m.If(group == self._groups - 1):
                    m.next = "EDIT"
                with m.Else():
                    m.d.sync += group.eq(group + 1)
            with m.State("EDIT"):
                m.d.sync += [in_use.write_enable.eq(0), self.used.eq((word & mask).any())]
                # Taking a name leaves every name below the lowest free one in use.
                m.d.sync += group.eq(Mux(self.action == Action.TAKE, free[GROUP_BITS:], 0))
                with m.If(self.action == Action.CHECK):
                    m.d.sync += self.idle.eq(1)
                    m.next = "IDLE"
                with m.Else():
                    m.next = "SCAN"
            with m.State("SCAN"):
                m.d.comb += scanning.eq(1)
                m.d.sync += [group.eq(group + 1), free.eq(Cat(lowest_zero(word), scanned_group))]
                with m.If(scanned & has_free):
                    m.d.sync += self.idle.eq(1)
                    m.next = "IDLE"
        self.probe(scanned=scanned, has_free=has_free)
        return m


def lowest_zero(word: Any) -> Any:
    """The place of the lowest 0 in a word whose width is a power of two."""
    if len(word) == 1:
        return Cat()
    low, high = word[: len(word) // 2], word[len(word) // 2 :]
    return Cat(Mux(low.all(), lowest_zero(high), lowest_zero(low)), low.all())
