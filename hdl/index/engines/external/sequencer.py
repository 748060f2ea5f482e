"""The order in which each job visits segments and columns."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import POINTER_WORDS
from neural_cortex.hdl.lib.arithmetic import exceeds
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, register
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.hdl.lib.ram import READ_LATENCY

from ...engine import Job
from .contents import Image
from .editor import Edit
from .fetcher import BLOCK_BITS, LANE_BITS, burst_layout
from .finder import hit_layout
from .locator import Locator

_PAUSE = max(READ_LATENCY + 1 + Locator.LATENCY, Locator.SEGMENT_LATENCY)
"""From choosing a place or a segment until its address is known. A last word is counted by then too."""


class Sequencer(wiring.Component):
    """Takes a `job` through its segments, and through the columns of each.

    A search and a write visit the columns of the pattern, whose `feature` follows `place` by two clocks. The
    other jobs visit all the columns. Each visit is a `burst` to fetch or an `edit`. `doing` has a bit for
    each job. Between jobs, `weigh` starts a pass over the pattern, with a pulse on `listed` for each column
    that is a list and then one on `weighed`.
    """

    def __init__(self, config: IndexConfig, image: Image | None) -> None:
        self._config, self._image = config, image
        memory = config.memory_map
        address, place = range(memory.words), range(config.longest)
        ports = {"start": In(1), "job": In(Job), "name": In(range(config.names)), "idle": Out(1)}
        ports |= {"doing": Out(len(Job)), "segment": Out(range(memory.segments)), "entries": Out(address)}
        # The pattern.
        ports |= {"has_features": In(1), "last_place": In(place), "place": Out(place)}
        ports |= {"feature": In(range(config.columns)), "weigh": In(1), "listed": Out(1), "weighed": Out(1)}
        # The memory, the fetcher and the sweep.
        ports |= {"restart": Out(1, init=1), "settled": In(1), "fault": In(1)}
        ports |= {"burst": Out(stream.Signature(burst_layout(config))), "fetched": In(1)}
        ports |= {"can_count": In(1), "sweeping": Out(1), "swept": In(1), "ends": Out(1)}
        # The finder and the editor.
        ports |= {"hit": In(stream.Signature(hit_layout(config))), "no_hits": In(1), "listing": In(1)}
        ports |= {"removing": Out(1), "edits": Out(1), "edit": Out(Edit), "edited": In(1)}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, memory, image, burst = self._config, self._config.memory_map, self._image, self.burst
        m.submodules.locator = locator = Locator(config)
        forward(m, self, locator, ("entries",))
        searches, writes, erases, reads, dumps, wipes = (self.doing[job] for job in Job)
        weighing, visits_all, one_name = (register(name) for name in ("weighing", "visits_all", "one_name"))
        m.d.sync += [visits_all.eq(erases | reads | dumps), one_name.eq(writes | erases | reads)]

        # Only the segments up to that of the highest name ever written have been cleared.
        place_bits = exact_log2(config.segment)
        name = Cat(self.name, Const(0, place_bits))
        own_place, own_segment = name[:place_bits], name[place_bits:][: len(self.segment)]
        top = Signal.like(self.name, name="top", init=image.top if image else 0)
        cleared = Signal(range(memory.segments + 1), init=image.segments if image else 0)
        above_top = delay(m, exceeds(self.name, top), name="above_top")
        is_cleared = delay(m, exceeds(cleared, own_segment), name="is_cleared")
        at_top = delay(m, self.segment == top[place_bits:], name="at_top")
        last_row = delay(m, Mux(at_top, top[LANE_BITS:place_bits], memory.rows - 1), name="last_row")

        place = register("visited", range(max(config.columns, config.longest)))
        last_place = Mux(visits_all, config.columns - 1, self.last_place)
        at_last_place = delay(m, place == delay(m, last_place, name="last_place"), name="at_last_place")
        feature = Mux(self.removing, self.hit.payload.feature, Mux(visits_all, place, self.feature))
        m.d.comb += [
            self.place.eq(place),
            locator.segment.eq(self.segment),
            locator.feature.eq(delay(m, feature[: len(self.feature)], name="feature")),
            locator.row.eq(delay(m, Mux(one_name, own_place[LANE_BITS:], 0), name="row")),
        ]

        # A bitmap is fetched, and a record cleared, a block at a time.
        address = register("address", len(burst.payload.address))
        extra = register("extra", range(max(memory.rows, memory.entries)))
        at_last_block = ~extra[BLOCK_BITS:].any()
        m.d.comb += [
            burst.payload.address.eq(address),
            burst.payload.extra.eq(Mux(at_last_block, extra, -1)),
            burst.payload.is_list.eq(locator.is_list),
            burst.payload.feature.eq(locator.feature),
        ]
        pauses = Signal()
        paused = delay_flag(m, pauses, _PAUSE, name="paused")
        pulses = pauses, self.restart, self.edits, self.ends, self.listed, self.weighed, self.hit.ready
        m.d.sync += [pulse.eq(0) for pulse in pulses]

        def pause(then: str) -> None:
            m.d.sync += pauses.eq(1)
            m.next = then

        def edit(kind: Edit, then: str) -> None:
            m.d.sync += [self.edits.eq(1), self.edit.eq(kind)]
            m.next = then

        def visit_segment(segment: Any) -> None:
            m.d.sync += [self.segment.eq(segment), place.eq(0)]
            pause("VISIT")

        def next_block() -> None:
            m.d.sync += address[BLOCK_BITS:].eq(address[BLOCK_BITS:] + 1)
            m.d.sync += extra[BLOCK_BITS:].eq(extra[BLOCK_BITS:] - 1)

        with m.FSM(name="sequence") as fsm:
            with m.State("IDLE"):
                m.d.sync += self.doing.eq(Cat(self.start & (self.job == job) for job in Job))
                m.d.sync += weighing.eq(~self.start)
                with m.If(self.start | self.weigh):
                    m.next = "BEGIN"
            with m.State("BEGIN"), m.If(self.can_count):
                with m.If(wipes):
                    m.d.sync += [self.restart.eq(1), top.eq(0), cleared.eq(0)]
                    pause("RESTART")
                with m.Elif(self.fault & ~weighing):
                    m.next = "END"
                with m.Elif(writes):
                    m.d.sync += top.eq(Mux(above_top, self.name, top))
                    m.next = "PREPARE"
                with m.Elif(reads | erases):
                    visit_segment(own_segment)
                with m.Elif(weighing | (cleared.any() & (dumps | self.has_features))):
                    visit_segment(0)
                with m.Else():
                    m.next = "END"
            with m.State("RESTART"), m.If(paused):
                m.next = "FLUSH"

            # A write first clears each new segment up to its own.
            with m.State("PREPARE"):
                with m.If(is_cleared):
                    visit_segment(own_segment)
                with m.Else():
                    m.d.sync += [self.segment.eq(cleared), cleared.eq(cleared + 1)]
                    pause("OPEN")
            with m.State("OPEN"), m.If(paused):
                m.d.sync += [address.eq(locator.record), extra.eq(memory.entries - 1)]
                edit(Edit.ZERO, "CLEAR")
            with m.State("CLEAR"), m.If(self.edited):
                next_block()
                with m.If(at_last_block):
                    m.next = "PREPARE"
                with m.Else():
                    edit(Edit.ZERO, "CLEAR")

            # The columns of one segment.
            with m.State("VISIT"):
                m.d.sync += address.eq(locator.column)
                m.d.sync += extra.eq(Mux(locator.is_list, POINTER_WORDS - 1, Mux(one_name, 0, last_row)))
                with m.If(paused & weighing):
                    m.d.sync += self.listed.eq(locator.is_list)
                    m.next = "NEXT_COLUMN"
                with m.Elif(paused & writes):
                    edit(Edit.ADD, "ADD")
                with m.Elif(paused & self.removing):
                    edit(Edit.REMOVE, "REMOVE")
                with m.Elif(paused):
                    m.d.sync += burst.valid.eq(1)
                    m.next = "FETCH"
            with m.State("FETCH"), m.If(burst.ready):
                next_block()
                with m.If(at_last_block):
                    m.d.sync += burst.valid.eq(0)
                    m.next = "NEXT_COLUMN"
            with m.State("ADD"), m.If(self.edited):
                m.next = "NEXT_COLUMN"
            # `read` takes one column at a time, so that its features come in rising order.
            with m.State("NEXT_COLUMN"), m.If(self.fetched | ~reads):
                m.d.sync += place.eq(place + 1)
                with m.If(~at_last_place):
                    pause("VISIT")
                with m.Elif(weighing):
                    m.d.sync += self.weighed.eq(1)
                    m.next = "IDLE"
                with m.Elif(writes):
                    m.d.sync += address.eq(locator.entries + own_place)
                    edit(Edit.ENTER, "ENTER")
                with m.Else():
                    m.next = "DRAIN"
            with m.State("ENTER"), m.If(self.edited):
                m.next = "FLUSH"
            with m.State("DRAIN"), m.If(self.fetched):
                pause("DRAINED")
            with m.State("DRAINED"), m.If(paused):
                m.d.sync += [self.sweeping.eq(searches), self.removing.eq(erases)]
                m.next = "NEXT_SEGMENT"
            with m.State("NEXT_SEGMENT"):
                with m.If(self.removing & self.hit.valid):
                    pause("VISIT")
                with m.Elif(self.swept & self.no_hits):
                    m.d.sync += [self.sweeping.eq(0), self.removing.eq(0)]
                    with m.If(one_name | at_top):
                        m.next = "END"
                    with m.Else():
                        visit_segment(self.segment + 1)
            with m.State("REMOVE"), m.If(self.edited):
                m.d.sync += self.hit.ready.eq(1)
                pause("DRAINED")

            with m.State("END"):
                m.d.sync += self.ends.eq(1)
                with m.If(searches):
                    m.next = "IDLE"
                with m.Else():
                    pause("LIST")
            with m.State("LIST"), m.If(paused):
                m.next = "FLUSH"
            # A write that fails may say so only now.
            with m.State("FLUSH"), m.If(self.fetched & ~self.listing):
                m.next = "SETTLE"
            with m.State("SETTLE"), m.If(self.settled):
                m.next = "IDLE"
        m.d.comb += self.idle.eq(fsm.ongoing("IDLE"))
        return m
