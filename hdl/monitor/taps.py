"""From rows of levels to patterns, and what each is searched for."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.contents import Part

from ..lib.arithmetic import at_least
from ..lib.pipeline import delay, delay_flag, register
from ..lib.ram import READ_LATENCY, Ram
from .layout import (
    LEVEL_BITS,
    give_words,
    of_view,
    saved,
    saved_number,
    search_layout,
    state_ports,
    view_shape,
)


class Taps(wiring.Component):
    """Keeps the latest rows of levels, and gathers each view's pattern from them, a level a clock.

    A view that learns late asks for a second search, of the older pattern. A search waits on `out` while the
    next row's levels come in. A pattern that is being restored leaves as a search too, which stores it.
    """

    def __init__(self, config: MonitorConfig, contents: Contents | None) -> None:
        self._config, self._contents = config, contents
        self._slot_bits = max(view.reach for view in config.views).bit_length()
        self._row = Signal(config.row_bits, name="row", init=saved_number(contents, "row"))
        self._view = Signal(view_shape(config), name="view")
        self._channel = Signal(range(config.channels), name="channel")
        self._slot = register("slot", self._slot_bits)
        super().__init__(
            {
                "levels": In(stream.Signature(LEVEL_BITS)),
                "learning": In(1),
                "out": Out(stream.Signature(search_layout(config))),
                **state_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, place, row, out = self._config, self.place, self._row, self.out.payload
        image = self._history_image()
        address_bits = len(self._view) + self._slot_bits + len(self._channel)
        m.submodules.history = history = Ram(LEVEL_BITS, 1 << address_bits, init=image)
        in_row, in_history, in_patterns = (
            delay(m, (place.part == part) & ~place.is_count, name=f"in_{part.name.lower()}")
            for part in (Part.ROW, Part.HISTORY, Part.PATTERNS)
        )
        with m.If(self.out.ready):
            m.d.sync += self.out.valid.eq(0)
        reads, region = self._sequence(m)

        # A state lists the history from the latest row back.
        listed = Cat(place.view, (row + ~place.index)[: self._slot_bits], place.column)
        own = Cat(self._view, Mux(reads, self._slot, row)[: self._slot_bits], self._channel)
        address = delay(m, Mux(reads | self.levels.valid, own, listed)[:address_bits], name="address")
        takes_level = self.levels.valid & self.levels.ready
        m.d.comb += [
            history.read_address.eq(address),
            history.write_address.eq(address),
            history.write_data.eq(
                delay(m, Mux(self.levels.valid, self.levels.payload, self.word[:LEVEL_BITS]), name="level")
            ),
            history.write_enable.eq(
                delay_flag(m, takes_level | self.writes & in_history, name="keeps_level")
            ),
        ]

        restores = self.writes & in_patterns
        arrives = delay_flag(m, reads, 1 + READ_LATENCY, name="arrives")
        target = Mux(arrives, delay(m, region, 1 + READ_LATENCY), place.column)
        tapped = delay(m, Mux(arrives, history.read_data, self.word[:LEVEL_BITS]), name="tapped")
        filled = delay(m, Cat(target == number for number in range(config.regions)), name="filled")
        fills = delay_flag(m, arrives | restores, name="fills")
        pattern = register("pattern", out.pattern.shape())
        m.d.comb += out.pattern.eq(pattern)
        for number, level in enumerate(pattern):
            with m.If(fills & filled[number]):
                m.d.sync += level.eq(tapped)
            if number >= config.channels:
                with m.Elif(fills & filled[0]):
                    m.d.sync += level.eq(0)
        with m.If(fills & ~arrives & delay(m, ~self.idle | place.ends_row, name="ends_pattern")):
            m.d.sync += self.out.valid.eq(1)
        with m.If(restores):
            m.d.sync += [out.view.eq(place.view), out.learns.eq(1), out.is_due.eq(1)]
            m.d.sync += [out.adapts.eq(0), out.reports.eq(0), out.protects.eq(0)]
        with m.If(self.writes & in_row):
            m.d.sync += row.eq(self.word)
        with m.If(self.clear):
            m.d.sync += row.eq(0)
        give_words(m, self, {Part.ROW: row, Part.HISTORY: history.read_data})
        return m

    def _sequence(self, m: Module) -> tuple[Any, Any]:
        """Returns whether a level of a pattern is being read, and its region."""
        config, out = self._config, self.out.payload
        row, view, channel, slot = self._row, self._view, self._channel, self._slot
        region = register("region", range(config.regions))
        is_older = Signal()
        reads = Signal()

        def viewed(name: str, value: Any) -> Any:
            return of_view(m, config, view, name, value)

        lag, stride = viewed("lag", lambda each: each.lag), viewed("stride", lambda each: each.stride)
        is_late = viewed("is_late", lambda each: each.lag > 0)
        last_region = viewed("last_region", lambda each: each.regions - 1)
        calibrating = delay(m, ~at_least(row, config.calibration), name="calibrating")
        protects = viewed("protects", lambda each: ~at_least(row, config.calibration + each.lag))
        learns = viewed("is_whole", lambda each: at_least(row, each.first_lesson)) & (
            protects | self.learning
        )
        due_early = viewed(
            "due_early", lambda each: Cat((row & mask).xor() for mask in each.thinning_masks()) == 0
        )
        due_later = viewed("due_later", lambda each: row[: each.pace.bit_length() - 1] == 0)
        last_view, last_channel = view == len(config.views) - 1, channel == config.channels - 1

        with m.FSM(name="tapping"):
            with m.State("COLLECT"):
                m.d.comb += [self.levels.ready.eq(1), self.idle.eq(~self.out.valid)]
                with m.If(self.levels.valid):
                    m.d.sync += view.eq(Mux(last_view, 0, view + 1))
                    with m.If(last_view):
                        m.d.sync += channel.eq(Mux(last_channel, 0, channel + 1))
                        with m.If(last_channel):
                            m.next = "AWAIT_ROOM"
            with m.State("AWAIT_ROOM"):
                with m.If(~self.out.valid):
                    m.next = "PLAN"
            with m.State("PLAN"):
                m.d.sync += [
                    slot.eq(row - Mux(is_older, lag, 0)),
                    region.eq(0),
                    out.view.eq(view),
                    out.is_older.eq(is_older),
                    out.calibrating.eq(calibrating),
                    out.adapts.eq(~is_older & (calibrating | self.learning)),
                    out.reports.eq(~is_older & ~calibrating),
                    out.learns.eq(is_older | learns & ~is_late),
                    out.is_due.eq(Mux(protects, due_early, due_later)),
                    out.protects.eq(protects),
                    is_older.eq(~is_older & learns & is_late),
                ]
                m.next = "GATHER"
            with m.State("GATHER"):
                m.d.comb += reads.eq(1)
                m.d.sync += [region.eq(region + 1), channel.eq(Mux(last_channel, 0, channel + 1))]
                with m.If(last_channel):
                    m.d.sync += slot.eq(slot - stride)
                with m.If(region == last_region):
                    m.next = "AWAIT_PATTERN"
            with m.State("AWAIT_PATTERN"):
                with m.If(self.out.valid):
                    m.next = "AWAIT_ROOM"
                    with m.If(~is_older):
                        m.d.sync += view.eq(Mux(last_view, 0, view + 1))
                        with m.If(last_view):
                            m.d.sync += row.eq(row + 1 | row[-1] << len(row) - 1)
                            m.next = "COLLECT"
        return reads, region

    def _history_image(self) -> list[int] | None:
        if saved(self._contents, "row") is None:
            return None
        slots = 1 << self._slot_bits
        image = np.zeros((1 << len(self._channel), slots, 1 << len(self._view)), int)
        for number, view in enumerate(self._config.views):
            rows = (self._row.init - 1 - np.arange(view.reach)) % slots
            image[: view.channels, rows, number] = saved(self._contents, f"{view.name}_history").T
        return list(image.ravel().tolist())
