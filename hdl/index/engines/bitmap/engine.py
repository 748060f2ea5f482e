"""The bitmap engine: a row of names a clock, whatever the data."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import at_least
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold

from ...engine import Engine, Job
from ...selection import Selector, needs_sweep
from .column_memory import ColumnMemory
from .counters import FrequencyCounters
from .curator import Curator, longest_job
from .intake import Intake
from .lanes import choose_lanes
from .leader import Leader

# Clocks from a search's last row to its result leaving the queue and being counted out, with some to spare.
ROUND_TRIP = 40


class BitmapEngine(Engine):
    """Searches follow one another every `rows` clocks.

    With a radius R they take 2R + 1 clocks a row, and one more. With more than one rank, or by Jaccard,
    the rows go to a `Selector`, one search at a time.
    """

    def __init__(self, config: IndexConfig, contents: Contents | None = None) -> None:
        self._contents = contents
        self._back_to_back = not needs_sweep(config) and not config.radius
        searching = config.rows * (2 * config.radius + config.lanes + 2) + 256
        super().__init__(
            config,
            in_flight=1 if needs_sweep(config) else -(-ROUND_TRIP // config.rows) + 3,
            settle=0,
            patience=max(searching, longest_job(config)),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, request = self.config, self.request.payload
        m.submodules.intake = intake = Intake(config, full_rate=self._back_to_back and config.rows == 1)
        m.submodules.columns = columns = ColumnMemory(config, self._contents)
        # A selector takes a size's complement. On its own, a name's size is never 0, which may save a bit.
        roomiest = (1 << len(request.size)) - 1 if needs_sweep(config) else config.longest
        counters = FrequencyCounters(config, self._contents, columns.latency, roomiest)
        curator = Curator(config, self.found.payload.shape(), columns.latency)
        m.submodules.counters, m.submodules.curator = counters, curator
        wiring.connect(m, wiring.flipped(self.command), intake.command)
        wiring.connect(m, intake.request, wiring.flipped(self.request))
        m.d.comb += intake.enable.eq(self.enable)

        # The job's own copy of its request.
        idle = Signal(init=1)
        pattern = Signal.like(intake.pattern, reset_less=True)
        job, size, context = (hold(m, value, idle) for value in (self.job, request.size, request.context))
        with m.If(idle):
            m.d.sync += pattern.eq(intake.pattern)
        for region, feature in enumerate(pattern.features):
            with m.If(curator.loaded[region]):
                m.d.sync += feature.eq(curator.column)

        row = Signal(range(config.rows), reset_less=True)
        searching = Signal()
        may_read = Signal(init=1)
        reads, last_row = searching & may_read, row == config.rows - 1
        features, in_range, opens, widens, closes = self._spread(m, pattern, idle, reads)
        row_ends = reads & closes
        with m.If(idle):
            m.d.sync += row.eq(Mux(self.job.matches(Job.SEARCH, Job.WIPE), 0, self.row))
        with m.Elif(row_ends | curator.next_row):
            m.d.sync += row.eq(row + 1)

        searches = self.start & (self.job == Job.SEARCH)
        with m.If(idle):
            m.d.sync += [searching.eq(searches), idle.eq(~self.start)]
            if self._back_to_back and config.rows == 1:
                m.d.sync += idle.eq(~self.start | searches)
        with m.Else():
            # Back to back, the next search is loaded while the last row is read.
            freed = searching & (row == config.rows - 2) if self._back_to_back else row_ends & last_row
            m.d.sync += [searching.eq(searching & ~(row_ends & last_row)), idle.eq(freed | curator.done)]

        assigns = delay_flag(m, self.start & (self.job == Job.WRITE), name="assigns")
        assigned = choose_lanes(m, self.lane, config.lanes, one=assigns, every=curator.wiping)
        m.d.comb += [
            self.idle.eq(idle),
            self.reading.eq(~idle),  # so that a store's result waits, and the next query doesn't
            columns.row.eq(row),
            columns.features.eq(features),
            columns.counted.eq(Mux(reads, pattern.present & in_range, curator.counted)),
            columns.written.eq(curator.written),
            columns.word.eq(curator.word),
            counters.row.eq(row),
            counters.context.eq(context),
            counters.size.eq(size),
            counters.opens.eq(opens),
            counters.widens.eq(widens & reads),
            counters.counts.eq(columns.counts),
            counters.assigned.eq(assigned),
            curator.start.eq(delay_flag(m, self.start & ~searches, name="curate")),
            curator.job.eq(job),
            curator.name.eq(self.name),
            curator.lane.eq(self.lane),
            curator.present.eq(pattern.present),
            curator.last_row.eq(last_row),
            curator.bits.eq(columns.bits),
        ]
        wiring.connect(m, curator.found, wiring.flipped(self.found))

        if needs_sweep(config):
            m.d.comb += may_read.eq(self._sweep(m, counters, row_ends, row, size))
        else:
            self._track(m, counters, row_ends, row, size)
        return m

    def _spread(self, m: Module, pattern: Any, idle: Any, reads: Any) -> tuple[Any, Any, Any, Any, Any]:
        """Visit the offsets 0, −1, +1, … +R for each row.

        Returns the features to read and which are in range, and whether this is the row's first visit, the
        last at its distance, and the row's last.
        """
        config = self.config
        if not config.radius:
            return pattern.features, Const(-1, config.regions), Const(1), Const(1), Const(1)
        offset = Signal(range(-config.radius, config.radius + 1))
        closes = offset == self.radius
        with m.If(idle | (reads & closes)):
            m.d.sync += offset.eq(0)
        with m.Elif(reads):
            m.d.sync += offset.eq(Mux(offset < 0, -offset, ~offset))
        near = [feature + offset for feature in pattern.features]
        features = Cat(value[: len(pattern.features[0])] for value in near)
        in_range = Cat(~value[-1] & ~at_least(value[:-1], config.columns) for value in near)
        return features, in_range, offset == 0, offset >= 0, closes

    def _track(self, m: Module, counters: FrequencyCounters, row_ends: Any, row: Any, size: Any) -> None:
        m.submodules.leader = leader = Leader(self.config, counters.latency)
        ends = row_ends & (row == self.config.rows - 1)
        m.d.comb += [
            leader.valid.eq(row_ends),
            leader.row.eq(row),
            leader.standings.eq(counters.standings),
            self.ranked.eq(delay_flag(m, ends, leader.latency, name="ranked")),
            self.query_size.eq(delay(m, size, leader.latency, name="query_size")),
            self.match.eq(leader.match),
        ]

    def _sweep(self, m: Module, counters: FrequencyCounters, row_ends: Any, row: Any, size: Any) -> Any:
        """Hand every row to a selector, and return when it has room for another."""
        config, latency = self.config, counters.latency
        m.submodules.selector = selector = Selector(config, latency)
        m.d.comb += [
            selector.begin.eq(delay_flag(m, self.start)),
            selector.query_size.eq(hold(m, size, row_ends, name="query_size")),
            selector.radius.eq(self.radius),
            selector.valid.eq(delay_flag(m, row_ends, latency)),
            selector.last.eq(delay(m, row == config.rows - 1, latency)),
            selector.row.eq(delay(m, row, latency)),
            self.ranked.eq(selector.ranked),
            self.query_size.eq(selector.query_size),
            self.match.eq(selector.match),
        ]
        for given, standing in zip(selector.standings, counters.standings, strict=True):
            m.d.comb += [given.not_size.eq(standing.room), given.score.eq(standing.score)]
        return selector.room
