"""The packed engine reads just the rows that their true bounds leave, each on the first clock that it can."""

from operator import gt, lt
from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib.memory import Memory
from amaranth.utils import ceil_log2

from neural_cortex.hdl.index.engine import Job
from neural_cortex.hdl.index.engines.packed.geometry import QUEUED_WORDS, URGENT_WORDS
from neural_cortex.hdl.index.engines.packed.picker import FILTER_CLOCKS
from neural_cortex.hdl.index.engines.packed.row_memory import fetch_latency
from neural_cortex.hdl.lib.pipeline import hold

from ..formal.queues import backlog
from ..parts import Part
from .logic import Rules, countdown, extreme, highest_since, later, wire
from .selector import least_score

_JOB_CLOCKS = 7
"""What any job but a search takes, besides its work."""
_BOX_CLOCKS = 6
"""What measuring a box takes, besides fetching the row's names."""
_PICKING_CLOCKS = 3
"""From queueing a word of rows until the first may be asked for."""


def _begins(engine: Any, *jobs: Job) -> Any:
    return engine.start & engine.job.matches(*jobs)


def _job_lengths(m: Module, engine: Any, takes: Any) -> Rules:
    """A search frees the engine once the schedule takes it, and any other job after a fixed time."""
    geometry, found = engine._geometry, engine.found
    box = geometry.bounded * (_BOX_CLOCKS + fetch_latency(geometry) + engine.config.lanes)
    work = Mux(
        engine.job == Job.WIPE, geometry.depth, Mux(engine.job == Job.READ, fetch_latency(geometry), box)
    )
    listed = found.valid & found.ready
    begins = _begins(engine, Job.WRITE, Job.ERASE, Job.READ, Job.WIPE)
    left = countdown(m, begins | listed, Mux(listed, 1, work + (_JOB_CLOCKS - 1)))
    waiting = Signal()
    m.d.sync += waiting.eq(_begins(engine, Job.SEARCH) | (waiting & ~takes))
    yield "never: a job ends on the wrong clock", (engine.idle | found.valid) == (waiting | left.any())


def _scan(m: Module, engine: Part, top_row: Any) -> Rules:
    schedule, has_space, waiting = engine["schedule"].ports, engine["selector"].ports.has_space, Signal()
    left = countdown(m, schedule.takes, top_row + 1, has_space)
    m.d.sync += waiting.eq(_begins(engine.ports, Job.SEARCH) | (waiting & ~schedule.takes))
    yield "never: a search is taken on the wrong clock", schedule.takes != (waiting & (left <= has_space))
    yield "never: a row is read on the wrong clock", schedule.valid != (left.any() & has_space)


def _true_bound(m: Module, engine: Part) -> Any:
    """The score of the nearest point of the box around the names that the selector is being given."""
    entries, scorer = engine["memory"].ports.entries, engine["scorer0"].ports
    geometry, weights = engine.ports._geometry, []
    for region, (asked, reach) in enumerate(zip(scorer.query, scorer.reaches, strict=True)):
        low, high = (
            extreme(m, beats, [Mux(entry.size != 0, entry.levels[region], free) for entry in entries])
            for beats, free in ((lt, geometry.gap), (gt, 0))
        )
        distance = later(m, Mux(asked < low, low - asked, Mux(asked > high, asked - high, 0)))
        weights.append(Mux(distance < reach, reach - distance, 0).as_unsigned())
    return later(m, sum(weights), geometry.scorer_latency - 1)


class _Passes:
    """A search with bounds. The first pass's bounds are noted, and checked when their rows are read."""

    def __init__(self, m: Module, engine: Part, top_row: Any) -> None:
        self._m, self._engine, self._geometry = m, engine, engine.ports._geometry
        self._schedule, self._selector = engine["schedule"].ports, engine["selector"].ports
        self._first_pass, self._written = engine["first_pass"].ports, engine["first_pass.banks"].ports
        self._top_word = top_row[self._geometry.place_bits :]
        self._begins = later(m, _begins(engine.ports, Job.SEARCH))
        self._bounds = Memory(shape=self._first_pass.bounds.shape(), depth=self._written.depth, init=())
        m.submodules += self._bounds
        writer = self._bounds.write_port()
        m.d.comb += [
            writer.addr.eq(self._written.write_address),
            writer.data.eq(self._written.write_data),
            writer.en.eq(self._written.write_enable),
        ]

    def _noted(self, word: Any, bank: Any) -> Any:
        reader = self._bounds.read_port(domain="comb")
        self._m.d.comb += reader.addr.eq(Cat(word, bank))
        return reader.data

    def _parity(self, pulses: Any) -> Any:
        odd = Signal()
        self._m.d.sync += odd.eq(odd ^ pulses)
        return odd

    def boxes(self) -> Rules:
        """A word of boxes is read on each clock that the rows leave free."""
        m, geometry, schedule, first_pass = self._m, self._geometry, self._schedule, self._first_pass
        left = countdown(m, self._begins, self._top_word + 1, ~schedule.valid)
        strays = (first_pass.busy != left.any()) | (first_pass.busy & (first_pass.word != left - 1))
        yield "never: boxes are read on the wrong clock", strays
        urgent = later(m, left.any() & (left <= URGENT_WORDS))
        yield "never: the boxes that are urgent are not the last", first_pass.urgent != urgent

        clocks = self._engine.ports._score_latency + 2 + ceil_log2(geometry.boxes_per_word // geometry.seeds)
        bounded, picking = Signal(), Signal()
        is_free = ~picking | (schedule.valid & schedule.last)
        m.d.sync += [
            bounded.eq(later(m, (left == 1) & ~schedule.valid, clocks) | (bounded & ~schedule.takes)),
            picking.eq(schedule.takes | ~is_free),
        ]
        yield "never: a search is taken on the wrong clock", schedule.takes != (bounded & is_free)

    def _seeds(self) -> list[Any]:
        """The row with the highest bound of each class. Ties go to the last word, and to its first place."""
        m, geometry, written, seeds = self._m, self._geometry, self._written, []
        bounds, word = self._first_pass.bounds.shape()(written.write_data), written.write_address[:-1]
        for seed in range(geometry.seeds):
            places = range(seed, geometry.boxes_per_word, geometry.seeds)
            row = Signal.like(self._schedule.row)
            best = highest = Signal.like(bounds[0])
            for place in places:
                with m.If(written.write_enable & (bounds[place] > best)):
                    m.d.sync += [highest.eq(bounds[place]), row.eq(word * geometry.boxes_per_word + place)]
                best = extreme(m, gt, [best, bounds[place]])
            with m.If(self._begins):
                m.d.sync += [highest.eq(0), row.eq(seed)]
            seeds.append(hold(m, row, self._schedule.takes))
        return seeds

    def rows(self) -> Rules:
        """The seeds are read, and then each row that the filter has passed, as soon as there is space."""
        m, geometry, schedule, has_space = self._m, self._geometry, self._schedule, self._selector.has_space
        seeds, seeds_left = self._seeds(), countdown(m, schedule.takes, geometry.seeds, has_space)
        asks_seed, seed = seeds_left.any() & has_space, Array(reversed(seeds))[(seeds_left - 1).as_unsigned()]
        yield (
            "never: a seed has not the highest bound",
            later(m, asks_seed) & (schedule.row != later(m, seed)),
        )

        settling = self._engine.ports._score_latency + 1 + geometry.settle_clocks
        due = self._filter(seeds, later(m, asks_seed & (seeds_left == 1), settling))
        words = self._engine["schedule.words"].ports
        passed = Mux(words.push, Cat(words.item.places, words.item.last), 0)
        yield "never: the rows picked are not those whose bounds reach the floor", passed != due
        waiting = Signal(range(geometry.box_words * geometry.boxes_per_word + 2))
        asks_row = waiting.any() & has_space & ~self._first_pass.urgent
        m.d.sync += waiting.eq(waiting + later(m, sum(due), _PICKING_CLOCKS - 1) - asks_row)
        yield "never: a row is read on the wrong clock", schedule.valid != later(m, asks_seed | asks_row)

    def _filter(self, seeds: list[Any], settled: Any) -> Any:
        """A bit for each row of a word that must be read, and one for the search's last word."""
        m, geometry, queue = self._m, self._geometry, self._engine["schedule.words"]
        has_room = later(m, backlog(queue) + queue.ports.out.valid < QUEUED_WORDS)
        left, word = countdown(m, settled, self._top_word + 1, has_room), Signal.like(self._top_word)
        reads = left.any() & has_room
        with m.If(settled):
            m.d.sync += word.eq(seeds[0][geometry.place_bits :])
        with m.Elif(reads):
            m.d.sync += word.eq(Mux(word == self._top_word, 0, word + 1))
        tested, floor, places = (
            later(m, word, FILTER_CLOCKS - 1),
            least_score(m, self._engine["selector"]),
            [],
        )
        for place, bound in enumerate(self._noted(tested, ~self._parity(self._schedule.takes))):
            is_seed = tested * geometry.boxes_per_word + place == seeds[place % geometry.seeds]
            places.append(~is_seed & bound.any() & (bound >= floor))
        reads, last = (later(m, flag, FILTER_CLOCKS - 1) for flag in (reads, left == 1))
        return later(m, Mux(reads, Cat(*places, last), 0))

    def bounds(self) -> Rules:
        m, selector, place_bits = self._m, self._selector, self._geometry.place_bits
        noted = self._noted(selector.row[place_bits:], self._parity(selector.valid & selector.last))
        bound, arrives = wire(m, noted[selector.row[:place_bits]]), selector.valid & ~selector.last
        yield (
            "skipping: a row is read whose bound ties",
            arrives & bound.any() & (bound == selector.least_score),
        )
        yield "never: a bound is not the true one", arrives & (bound != _true_bound(m, self._engine))


def packed_rules(m: Module, engine: Part) -> Rules:
    ports = engine.ports
    top_row = highest_since(m, _begins(ports, Job.WIPE), _begins(ports, Job.WRITE), ports.row)
    yield from _job_lengths(m, ports, engine["schedule"].ports.takes)
    if not ports._geometry.bounded:
        yield from _scan(m, engine, top_row)
        return
    passes = _Passes(m, engine, top_row)
    for rules in (passes.boxes, passes.rows, passes.bounds):
        yield from rules()
