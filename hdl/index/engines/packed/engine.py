"""The packed engine: a row of whole vectors a clock, at any radius."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring

from neural_cortex.golden.config import Contents
from neural_cortex.hdl.lib.arithmetic import exceeds, multiply
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold
from neural_cortex.hdl.lib.ports import forward, subset

from ...engine import Engine, Job, full_factor, size_shape
from ...selection import Selector
from ..vector_intake import Intake, pattern_layout
from .bounds import RowBounds, bounds_ports
from .geometry import Geometry
from .layout import levels_layout, reaches_layout
from .maintenance import Maintenance, longest_job
from .picker import RowPicker
from .row_memory import RowMemory, access_ports
from .scan import RowScan
from .scorer import Corner, Scorer

ROUND_TRIP = 96
"""Clocks from a search's last row to its result leaving the queue, with some to spare."""


class PackedEngine(Engine):
    """An engine that keeps each name's levels, and scores one row of names on each clock.

    With bounds, two searches share the lanes: the newer one scores the rows' boxes while the older one waits
    for its k-th score to rise, and the older one then reads only the rows that could still enter its ranking.
    Without bounds, a search reads every row in use.
    """

    overwrites = True

    def __init__(self, geometry: Geometry, contents: Contents | None = None) -> None:
        config = geometry.config
        self._geometry = geometry
        self._contents = contents
        self._score_latency = RowMemory.LATENCY + geometry.scorer_latency
        searching = 2 * (geometry.depth * (config.lanes + 1) + 256)
        super().__init__(
            config,
            in_flight=2 + -(-ROUND_TRIP // max(min(config.rows, 48), config.ranks, 8)),
            setup_clocks=0,
            patience=max(searching, longest_job(geometry)),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, geometry, request = self.config, self._geometry, self.request.payload
        m.submodules.intake = intake = Intake(config, full_rate=False)
        m.submodules.memory = memory = RowMemory(geometry, self._contents)
        m.submodules.selector = selector = Selector(config, self._score_latency + 1)
        schedule = RowPicker(geometry, self._score_latency + 1) if geometry.bounded else RowScan(geometry)
        m.submodules.schedule = schedule
        forward(m, self, intake, ("enable", "command", "request"))

        # A job's pattern is `newer`. Once the schedule takes a search, it is `older`, and another may start.
        idle = Signal(init=1, name="is_idle")
        layout = data.StructLayout(
            {"pattern": pattern_layout(config), "size": size_shape(config), "context": config.context_bits}
        )
        offered = data.View(layout, Cat(intake.pattern, request.size, request.context))
        newer = hold(m, offered, idle, name="newer")
        older = hold(m, newer, schedule.free, name="older")
        searches = self.start & (self.job == Job.SEARCH)
        maintaining, maintained = self._maintain(m, memory, newer, idle)
        m.d.sync += idle.eq(Mux(idle, ~self.start, schedule.takes | maintained))
        m.d.comb += [self.idle.eq(idle), self.reading.eq(~idle)]

        top_row = self._track_top_row(m)
        m.d.comb += [schedule.top_row.eq(top_row), schedule.has_space.eq(selector.has_space)]
        factor = full_factor(m, config, self.radius)
        m.d.comb += memory.read_address.eq(Mux(maintaining, self.row, schedule.row))
        if isinstance(schedule, RowScan):
            m.d.comb += schedule.start.eq(searches)
            counts = self._score(m, memory, older.pattern, factor, blank=0)
        else:
            is_box = schedule.leaves_lanes
            pattern = data.View(pattern_layout(config), Mux(is_box, newer.pattern, older.pattern))
            counts = self._score(m, memory, pattern, factor, blank=schedule.blank)
            bounds = RowBounds(geometry, self._score_latency, self.scoring)
            m.submodules.first_pass = bounds
            wiring.connect(m, schedule.first_pass, subset(bounds, bounds_ports(geometry)))
            m.d.comb += [
                bounds.start.eq(delay_flag(m, searches, name="search_begins")),
                bounds.top_word.eq(top_row[geometry.place_bits :]),
                bounds.yields.eq(schedule.valid),
                bounds.counts.eq(Cat(counts[: len(bounds.counts)])),
                bounds.full.eq(multiply(m, factor, newer.size, "full").value),
                schedule.least_score.eq(selector.least_score),
            ]
            with m.If(bounds.busy & is_box):
                m.d.comb += memory.read_address.eq(config.rows + bounds.word)
        self._rank(m, selector, schedule, memory, older, counts)
        return m

    def _maintain(self, m: Module, memory: RowMemory, newer: Any, idle: Any) -> tuple[Any, Any]:
        """Returns whether a job other than a search is under way, and a strobe for its end."""
        geometry = self._geometry
        m.submodules.maintenance = maintenance = Maintenance(geometry, self.found.payload.shape())
        wiring.connect(m, maintenance.memory, subset(memory, access_ports(geometry)))
        wiring.connect(m, maintenance.found, wiring.flipped(self.found))
        forward(m, self, maintenance, ("name", "lane", "row"))
        starts = delay_flag(m, self.start & (self.job != Job.SEARCH), name="maintenance_starts")
        maintaining = Signal()
        m.d.sync += maintaining.eq(starts | (maintaining & ~maintenance.done))
        pattern, entry = newer.pattern, maintenance.entry
        m.d.comb += [
            maintenance.start.eq(starts),
            maintenance.job.eq(hold(m, self.job, idle)),
            entry.size.eq(newer.size),
            entry.context.eq(newer.context),
        ]
        for level, present, feature in zip(entry.levels, pattern.present, pattern.features, strict=True):
            m.d.comb += level.eq(Mux(present, feature, geometry.gap))
        return maintaining, maintenance.done

    def _track_top_row(self, m: Module) -> Any:
        """The highest row written since the last wipe."""
        highest = 0 if self._contents is None else int(self._contents["names"].max(initial=0))
        top_row = Signal(range(self.config.rows), init=highest // self.config.lanes)
        wipes, writes = (
            delay_flag(m, self.start & (self.job == job), name=f"{job.name.lower()}_begins")
            for job in (Job.WIPE, Job.WRITE)
        )
        is_higher = delay(m, exceeds(self.row, top_row), name="is_higher")
        with m.If(wipes):
            m.d.sync += top_row.eq(0)
        with m.Elif(writes & is_higher):
            m.d.sync += top_row.eq(self.row)
        return top_row

    def _score(self, m: Module, memory: RowMemory, pattern: Any, factor: Any, *, blank: Any) -> list[Any]:
        """Each lane's count for `pattern`, against the word that is being addressed."""
        geometry, latency = self._geometry, memory.LATENCY
        query = Signal(levels_layout(geometry))
        reaches = Signal(reaches_layout(geometry), reset_less=True)
        features = delay(m, pattern.features, latency, name="features")
        present = delay(m, Mux(blank, 0, pattern.present), latency, name="present")
        for region, feature in enumerate(features):
            m.d.comb += query[region].eq(feature)
            m.d.sync += reaches[region].eq(Mux(present[region], factor, 0))
        corners = [*Corner] * geometry.boxes_per_word * geometry.bounded
        counts = []
        for lane, entry in enumerate(memory.entries):
            scorer = Scorer(geometry, corners[lane] if lane < len(corners) else None)
            m.submodules[f"scorer{lane}"] = scorer
            m.d.comb += [
                scorer.levels.eq(entry.levels),
                scorer.query.eq(query),
                scorer.reaches.eq(reaches),
                scorer.is_box.eq(entry.is_box),
            ]
            counts.append(scorer.count)
        return counts

    def _rank(
        self, m: Module, selector: Selector, schedule: Any, memory: RowMemory, older: Any, counts: list[Any]
    ) -> None:
        latency, scoring = self._score_latency, self._geometry.scorer_latency
        m.d.comb += [
            selector.valid.eq(delay_flag(m, schedule.valid, latency, name="row_valid")),
            selector.last.eq(delay(m, schedule.last, latency, name="last_row")),
            selector.row.eq(delay(m, schedule.row, latency, name="scored_row")),
            selector.query_size.eq(delay(m, older.size, latency, name="query_size")),
            selector.radius.eq(self.radius),
            self.ranked.eq(selector.ranked),
            self.query_size.eq(selector.ranked_size),
            self.match.eq(selector.match),
        ]
        context = delay(m, older.context, memory.LATENCY, name="query_context")
        for lane, (key, entry, count) in enumerate(
            zip(selector.sort_keys, memory.entries, counts, strict=True)
        ):
            score = self.scoring(count)
            if self.config.context_bits:
                score = Mux(delay(m, entry.context == context, scoring, name=f"in_context{lane}"), score, 0)
            m.d.comb += [
                key.score.eq(score),
                key.not_size.eq(~delay(m, entry.size, scoring, name=f"size{lane}")),
            ]
