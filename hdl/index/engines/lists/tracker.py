"""Finding the best name while postings are counted, which needs no sweep."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data
from amaranth.utils import ceil_log2

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import any_of
from neural_cortex.hdl.lib.pipeline import delay, delay_flag

from ...engine import Scoring
from ...ranking import name_of
from ...selection import running_maximum, sort_key_layout, tournament
from .contents import Image
from .counters import FrequencyCounters
from .counting import Counting
from .scrubber import Scrubber


class BestTracker(Counting):
    """Keeps each lane's best name as postings are counted, and then finds the best of all lanes.

    `ranked` follows `walked` by a fixed latency, of two clocks for each level of the comparator tree and a
    few more. The next search may start meanwhile. It never stalls.
    """

    DRAIN_CLOCKS = 2
    """From `walked` until each lane's maximum includes its last posting."""

    def __init__(self, config: IndexConfig, image: Image | None, scoring: Scoring) -> None:
        self._image, self._scoring = image, scoring
        super().__init__(config)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        rounds = ceil_log2(config.lanes)
        drained = delay_flag(m, self.walked, self.DRAIN_CLOCKS)
        clear = delay_flag(m, drained, rounds, name="clear")
        maxima = []
        for lane, counters in enumerate(self._add_counters(m)):
            key = Signal(sort_key_layout(config, config.rows), name=f"sort_key{lane}", reset_less=True)
            in_context = counters.entry.context == self.entry.context
            m.d.sync += [
                key.not_row.eq(~counters.counted_row),
                key.not_size.eq(~counters.entry.size),
                key.score.eq(Mux(in_context, self._scoring(counters.score), 0)),
            ]
            counted = delay_flag(m, self.postings[lane].valid, counters.LATENCY + 2, name=f"counted{lane}")
            maxima.append(running_maximum(m, key, counted, clear, f"best{lane}").as_value())

        winner, position = tournament(m, maxima)
        best = data.View(sort_key_layout(config, config.rows), winner.value)
        name = name_of(m, config, ~best.not_row, position.value[:rounds])
        latency = winner.latency + name.latency
        m.d.comb += [
            self.searched.eq(self.walked),
            self.ranked.eq(delay_flag(m, drained, latency, name="ranked")),
            self.query_size.eq(delay(m, self.entry.size, self.DRAIN_CLOCKS + latency, name="query_size")),
            self.match.name.eq(name.value),
            self.match.size.eq(delay(m, ~best.not_size, name.latency, name="best_size")),
            self.match.score.eq(delay(m, best.score, name.latency, name="best_score")),
        ]
        return m

    def _add_counters(self, m: Module) -> list[FrequencyCounters]:
        """On a clock with no posting, a lane's counters serve the scrubber or the name being written."""
        config, image = self._config, self._image
        m.submodules.scrubber = scrubber = Scrubber(config)
        m.d.comb += [
            scrubber.start.eq(self.start),
            scrubber.started.eq(delay_flag(m, self.start)),
            scrubber.wiping.eq(self.wiping),
            self.probing_starts.eq(scrubber.probing_starts),
        ]
        allocates = delay_flag(m, self.write) | self.wiping
        allocate = delay_flag(m, allocates, name="allocate")
        visit = delay_flag(m, scrubber.valid | allocates, name="visit")
        visited_row = delay(m, Mux(scrubber.valid, scrubber.row, self.row), name="visited_row")

        lanes = [
            FrequencyCounters(config, image and image.lane_entries(lane)) for lane in range(config.lanes)
        ]
        for lane, (counters, posting) in enumerate(zip(lanes, self.postings, strict=True)):
            m.submodules[f"counters{lane}"] = counters
            m.d.comb += [
                counters.epoch.eq(scrubber.epoch),
                counters.new_entry.eq(self.entry),
                counters.valid.eq(delay_flag(m, posting.valid | visit, name=f"valid{lane}")),
                counters.row.eq(delay(m, Mux(posting.valid, posting.row, visited_row), name=f"row{lane}")),
                counters.weight.eq(delay(m, Mux(posting.valid, posting.weight + 1, 0), name=f"weight{lane}")),
                counters.allocate.eq(delay(m, allocate & self.selected[lane], name=f"allocate{lane}")),
            ]
        if not config.ordered:
            sizes = [Mux(self.selected[lane], counters.entry.size, 0) for lane, counters in enumerate(lanes)]
            m.d.comb += self.size.eq(any_of(m, sizes, "size").value)
        return lanes
