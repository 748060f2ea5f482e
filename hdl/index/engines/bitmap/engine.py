"""The bitmap engine: a row of names a clock, whatever the data."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import at_least
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, high_after, hold
from neural_cortex.hdl.lib.ports import forward

from ...engine import Engine, Job, ranking_ports
from ...selection import Selector
from ...selector_shape import has_few_lanes
from ..lane_select import choose_lanes
from ..vector_intake import Intake
from .column_memory import ColumnMemory
from .counters import FrequencyCounters
from .maintenance import Maintenance, longest_job
from .recounter import Recounter, round_clocks
from .selection import BestTracker
from .shape import recounts, selects

# Clocks from a search's last row to its result leaving the queue and being counted out, with some to spare.
ROUND_TRIP = 40
_SELECTOR_CLOCKS = 40  # What a selector adds to that, besides the vote and any division.
_KEY_LATENCY = 8  # About how long a row takes to count, for that round trip.


class BitmapEngine(Engine):
    """An engine that keeps columns as bit vectors, and scores one row of names on each clock.

    Searches follow one another every `rows` clocks. With a radius R they take 2R + 1 clocks a row, and one
    more. For k ranks a `Recounter` adds k − 1 rows, or the rows go to a `Selector`, which may pause them.
    """

    def __init__(self, config: IndexConfig, contents: Contents | None = None) -> None:
        self._contents = contents
        self._back_to_back = not config.radius
        self._recounts = recounts(config)
        self._selects = selects(config)
        period, round_trip = config.rows, ROUND_TRIP
        if self._recounts:
            period += config.ranks - 1
            round_trip += (config.ranks - 1) * round_clocks(config, _KEY_LATENCY) + 3 * config.ranks
        elif self._selects:
            period = max(period, config.ranks)
            division = config.similarity_bits if config.rank == "jaccard" else 0
            round_trip += 3 * config.ranks + division + _SELECTOR_CLOCKS * (not has_few_lanes(config))
        searching = (config.rows + config.ranks - 1) * (2 * config.radius + config.lanes + 2) + 256
        super().__init__(
            config,
            in_flight=-(-round_trip // period) + (1 if config.needs_sweep else 3),
            setup_clocks=0,
            patience=max(searching + round_trip - ROUND_TRIP, longest_job(config)),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, request = self.config, self.request.payload
        full_rate = self._back_to_back and config.rows == config.ranks == 1
        m.submodules.intake = intake = Intake(config, full_rate=full_rate)
        # Choosing between a search and a recount takes a clock of its own.
        m.submodules.columns = columns = ColumnMemory(config, self._contents, 1 + self._recounts)
        # A selector needs the size's bitwise complement. Otherwise `longest` - size does, and may save a bit.
        largest_size = (1 << len(request.size)) - 1 if self._selects else config.longest
        counters = FrequencyCounters(config, self._contents, columns.latency, largest_size, self.scoring)
        maintenance = Maintenance(config, self.found.payload.shape(), columns.latency)
        m.submodules.counters, m.submodules.maintenance = counters, maintenance
        forward(m, self, intake, ("enable", "command", "request"))

        # The job keeps a copy of its request, so that the intake can move on.
        idle = Signal(init=1, name="is_idle")
        pattern = Signal.like(intake.pattern, reset_less=True)
        job = hold(m, self.job, idle)
        size, context = (hold(m, request[field], idle, name=field) for field in ("size", "context"))
        with m.If(idle):
            m.d.sync += pattern.eq(intake.pattern)
        for region, feature in enumerate(pattern.features):
            with m.If(maintenance.loaded[region]):
                m.d.sync += feature.eq(maintenance.column)

        row = Signal(range(config.rows), name="current_row", reset_less=True)
        searching = Signal()
        will_read = Signal(init=1)
        may_read = Signal(init=1)
        reads, last_row = searching & may_read, row == config.rows - 1
        counts, counted_row, counted, counted_context, scan_rests = reads, row, pattern, context, idle
        if self._recounts:
            recounter = self._add_recounter(m, counters, pattern, context, row, size)
            counts, scan_rests = reads | recounter.recounting, idle & ~recounter.recounting
            counted_row, counted, counted_context = (
                recounter.row,
                recounter.query.pattern,
                recounter.query.context,
            )
        features, in_range, row_starts, distance_ends, last_offset = self._scan_radius(
            m, counted, scan_rests, counts
        )
        row_ends = reads & last_offset
        with m.If(idle):
            m.d.sync += row.eq(Mux(self.job.matches(Job.SEARCH, Job.WIPE), 0, self.row))
        with m.Elif(row_ends | maintenance.next_row):
            m.d.sync += row.eq(row + 1)

        # Back to back, the next search is loaded while the last row is read.
        searches = self.start & (self.job == Job.SEARCH)
        only_row_is_next, last_row_is_next = searches, searching & (row == config.rows - 2)
        if config.needs_sweep:
            m.d.sync += may_read.eq(will_read)
            only_row_is_next &= will_read
            last_row_is_next = Mux(may_read, last_row_is_next, searching & last_row) & will_read
        with m.If(idle):
            m.d.sync += [searching.eq(searches), idle.eq(~self.start)]
            if self._back_to_back and config.rows == 1:
                m.d.sync += idle.eq(~self.start | only_row_is_next)
        with m.Else():
            job_ends = last_row_is_next if self._back_to_back else row_ends & last_row
            m.d.sync += [
                searching.eq(searching & ~(row_ends & last_row)),
                idle.eq(job_ends | maintenance.done),
            ]

        allocates = delay_flag(m, self.start & (self.job == Job.WRITE), name="allocates")
        allocated = choose_lanes(m, self.lane, config.lanes, one=allocates, every=maintenance.wiping)
        may_start = idle
        if self._recounts:  # Searches that started in a burst would all want their recounts at once.
            may_start &= ~high_after(m, searches, config.rows + config.ranks - 2, "too_soon")
        m.d.comb += [
            self.idle.eq(may_start),
            self.reading.eq(~idle),  # A store's result waits for the write, so the next query need not.
            columns.row.eq(counted_row),
            columns.features.eq(features),
            columns.counted.eq(Mux(counts, counted.present & in_range, maintenance.counted)),
            columns.written.eq(maintenance.written),
            columns.word.eq(maintenance.word),
            counters.row.eq(counted_row),
            counters.query_context.eq(counted_context),
            counters.size.eq(size),
            counters.row_starts.eq(row_starts),
            counters.distance_ends.eq(distance_ends & counts),
            counters.counts.eq(columns.counts),
            counters.allocated.eq(allocated),
            maintenance.start.eq(delay_flag(m, self.start & ~searches, name="maintenance_starts")),
            maintenance.job.eq(job),
            maintenance.name.eq(self.name),
            maintenance.lane.eq(self.lane),
            maintenance.present.eq(pattern.present),
            maintenance.last_row.eq(last_row),
            maintenance.bits.eq(columns.bits),
        ]
        wiring.connect(m, maintenance.found, wiring.flipped(self.found))

        if self._recounts:
            m.d.comb += [
                recounter.row_ends.eq(counts & last_offset),
                recounter.between_rows.eq(~counts | last_offset),
                will_read.eq(~recounter.will_recount),
            ]
        elif self._selects:
            m.d.comb += will_read.eq(self._sweep(m, counters, row_ends, row, size))
        else:
            self._track(m, counters, row_ends, row, size)
        return m

    def _scan_radius(self, m: Module, pattern: Any, idle: Any, reads: Any) -> tuple[Any, Any, Any, Any, Any]:
        """Visit the offsets 0, −1, +1, … +R for each row.

        Returns the features to read and which are in range, and whether this is the row's first visit, the
        last at its distance, and the row's last.
        """
        config = self.config
        if not config.radius:
            return pattern.features, Const(-1, config.regions), Const(1), Const(1), Const(1)
        offset = Signal(range(-config.radius, config.radius + 1))
        last_offset = offset == self.radius
        with m.If(idle | (reads & last_offset)):
            m.d.sync += offset.eq(0)
        with m.Elif(reads):
            m.d.sync += offset.eq(Mux(offset < 0, -offset, ~offset))
        near = [feature + offset for feature in pattern.features]
        features = Cat(value[: len(pattern.features[0])] for value in near)
        in_range = Cat(~value[-1] & ~at_least(value[:-1], config.columns) for value in near)
        return features, in_range, offset == 0, offset >= 0, last_offset

    def _add_recounter(
        self, m: Module, counters: FrequencyCounters, pattern: Any, context: Any, row: Any, size: Any
    ) -> Recounter:
        """Its `row` and `query` are those to count: a recount's, or else the search's."""
        layout = data.StructLayout({"pattern": pattern.shape(), "context": len(context)})
        m.submodules.recounter = recounter = Recounter(self.config, layout, counters.latency, self.in_flight)
        forward(m, self, recounter, ranking_ports(self.config))
        m.d.comb += [
            recounter.query.eq(Mux(recounter.recounting, recounter.recounted_query, Cat(pattern, context))),
            recounter.row.eq(Mux(recounter.recounting, recounter.recounted_row, row)),
            recounter.size.eq(size),
            recounter.sort_keys.eq(counters.sort_keys),
        ]
        return recounter

    def _track(self, m: Module, counters: FrequencyCounters, row_ends: Any, row: Any, size: Any) -> None:
        m.submodules.tracker = tracker = BestTracker(self.config, counters.latency)
        ends = row_ends & (row == self.config.rows - 1)
        m.d.comb += [
            tracker.valid.eq(row_ends),
            tracker.row.eq(row),
            tracker.sort_keys.eq(counters.sort_keys),
            self.ranked.eq(delay_flag(m, ends, tracker.latency, name="ranked")),
            self.query_size.eq(delay(m, size, tracker.latency, name="query_size")),
            self.match.eq(tracker.match),
        ]

    def _sweep(self, m: Module, counters: FrequencyCounters, row_ends: Any, row: Any, size: Any) -> Any:
        """Hand every row to a selector, and return whether it has space for one on the next clock."""
        config, latency = self.config, counters.latency
        spaced = config.lanes == 1 and config.rows >= config.ranks
        m.submodules.selector = selector = Selector(config, 1 + latency, spaced=spaced)
        m.d.comb += [
            selector.query_size.eq(delay(m, size, latency, name="query_size")),
            selector.radius.eq(self.radius),
            selector.valid.eq(delay_flag(m, row_ends, latency, name="row_ends")),
            selector.last.eq(delay(m, row == config.rows - 1, latency, name="last_row")),
            selector.row.eq(delay(m, row, latency)),
            self.ranked.eq(selector.ranked),
            self.query_size.eq(selector.ranked_size),
            self.match.eq(selector.match),
        ]
        for given, sort_key in zip(selector.sort_keys, counters.sort_keys, strict=True):
            m.d.comb += [given.not_size.eq(sort_key.inverted_size), given.score.eq(sort_key.score)]
        return selector.has_space
