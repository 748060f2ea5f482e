"""From a sample to its level."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.pipeline import delay
from ..lib.ram import rom
from .tables import LOOKUP_LATENCY, look_up


def search_latency(edges: list[tuple[int, ...]], *, in_ram: bool = False) -> int:
    return (LOOKUP_LATENCY + 1 if in_ram else 2) * max(map(len, edges)).bit_length() + 2


class LevelSearch(wiring.Component):
    """Counts one field's edges at or below a sample, by a pipelined binary search: a level every clock.

    Each bit of the level has a ROM of the edges that can decide it. `level` is `latency` clocks late.
    With `in_ram` it takes twice as long, and a build may put those edges in block RAM.
    """

    def __init__(self, edges: list[tuple[int, ...]], sample_bits: int, *, in_ram: bool = False) -> None:
        self.edges, self._in_ram = edges, in_ram
        self.bits = max(map(len, edges)).bit_length()
        self.latency = search_latency(edges, in_ram=in_ram)
        super().__init__(
            {"field": In(range(len(edges))), "sample": In(signed(sample_bits)), "level": Out(self.bits)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        # Clamping keeps the comparators as narrow as the edges, and below the ROMs' padding.
        every_edge = [edge for edges in self.edges for edge in edges] or [0]
        low, high = min(every_edge) - 1, max(every_edge)
        shape = range(low, high + 2)
        clamped = Mux(self.sample < low, low, Mux(self.sample > high, high, self.sample))
        sample = Signal(shape, reset_less=True, name="clamped")
        m.d.sync += sample.eq(clamped)
        path = delay(m, self.field, 1)  # the field, then the level's bits so far

        for known in range(self.bits):
            step = 1 << (self.bits - 1 - known)
            deciders = [
                edges[place] if place < len(edges) else high + 1
                for edges in self.edges
                for place in range(step - 1, 1 << self.bits, 2 * step)
            ]
            if self._in_ram:
                edge = look_up(m, f"edges_{known}", {"edge": deciders}, path)["edge"]
                sample = delay(m, sample, LOOKUP_LATENCY)
                passed = delay(m, sample >= edge, name=f"passed{known}")
                path = Cat(passed, delay(m, path, LOOKUP_LATENCY + 1, name=f"path{known}"))
                sample = delay(m, sample)
            else:
                edge = rom(m, f"edges_{known}", shape, deciders, path)
                sample = delay(m, sample, 2)
                path = Cat(sample >= delay(m, edge, 1), delay(m, path, 2, name=f"path{known}"))

        m.d.sync += self.level.eq(path)
        return m
