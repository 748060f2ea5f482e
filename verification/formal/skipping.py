"""That the packed engine skips rows exactly.

Three proofs make the argument. Every job leaves each name inside its row's box. A search skips the row of
such a name only if it scores below the selector's floor. And a name below that floor is worse than k others.
"""

from typing import Any

from amaranth import Array, Cat, Const, Mux, Signal

from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.engine import Job
from neural_cortex.hdl.index.engines.packed.engine import PackedEngine
from neural_cortex.hdl.index.engines.packed.geometry import Geometry
from neural_cortex.hdl.index.engines.packed.layout import entry_layout
from neural_cortex.hdl.index.selection import Selector
from neural_cortex.hdl.lib.pipeline import hold

from .harness import Harness, implies
from .vectors import Vector, any_vector, overlap_of, send

_SEARCHES = 2
_STALLS = 2


def bounded_engine(config: IndexConfig) -> PackedEngine:
    """It has bounds however few its rows are."""
    return PackedEngine(Geometry(config, bounded=True))


class _Name:
    """Any one name, and what the engine's memory holds for it now."""

    def __init__(self, h: Harness, geometry: Geometry) -> None:
        config, memory = geometry.config, h.design["memory"]
        self.lane, self.row = h.any_constant(config.lanes), h.any_constant(config.rows)

        def stored(lane: Any, address: Any) -> Any:
            entry = Signal(entry_layout(geometry))
            words = Array(memory[f"lane{each}"].word(address) for each in range(config.lanes))
            h.m.d.comb += entry.eq(words[lane])
            return entry

        self.entry = entry = stored(self.lane, self.row)
        self.vector: Vector = [(level != geometry.gap, level) for level in entry.levels]
        place, word = self.row[: geometry.place_bits], self.row[geometry.place_bits :]
        low, high = (stored(2 * place + corner, config.rows + word) for corner in range(2))
        inside = Cat(
            (least <= level) & (level <= greatest)
            for least, level, greatest in zip(low.levels, entry.levels, high.levels, strict=True)
        )
        boxed = inside.all() & low.is_box & high.is_box & (self.row <= h.design["schedule"].ports.top_row)
        size = sum(present for present, _ in self.vector)
        self.is_covered = (entry.size == size) & ~entry.is_box & implies(size != 0, boxed)


def _start_jobs(h: Harness, first: Any, later: Any, vectors: list[Vector]) -> Any:
    """As the control, start a job on each vector as early as it may. Returns how many have started."""
    engine = h.design.ports
    send(h, [(Op.STORE, vector) for vector in vectors])
    started = h.count(engine.start, 0, len(vectors))
    h.m.d.comb += [
        h.reset.eq(0),
        engine.enable.eq(1),
        engine.start.eq(engine.request.valid & engine.idle),
        engine.request.ready.eq(engine.start),
        engine.job.eq(Mux(hold(h.m, Const(1), engine.start), later, first)),
        engine.found.ready.eq(1),
    ]
    return started


def boxes_cover_their_rows(config: IndexConfig, clocks: int) -> Harness:
    """Two jobs of any kind but a search, on any names. A name that is covered before a job is so after it."""
    h, geometry = Harness(bounded_engine(config)), Geometry(config, bounded=True)
    m, engine, name = h.m, h.design.ports, _Name(h, geometry)
    kinds = Array(Const(job) for job in (Job.WRITE, Job.ERASE, Job.READ, Job.WIPE))
    vectors = [any_vector(h, config) for _ in range(2)]
    first, second = (kinds[h.any_constant(len(kinds))] for _ in vectors)
    started = _start_jobs(h, first, second, vectors)
    place = Cat(engine.lane, engine.row)
    h.assume(place == h.past(place), when=~engine.idle)
    h.assume((engine.lane < config.lanes) & (engine.row < config.rows))

    job, was_covered, before = (
        hold(m, each, engine.start) for each in (engine.job, name.is_covered, name.entry)
    )
    is_ours = hold(m, place == Cat(name.lane, name.row), engine.start)
    ends = engine.idle & h.past(~engine.idle)
    written, freed = is_ours & (job == Job.WRITE), (is_ours & (job == Job.ERASE)) | (job == Job.WIPE)
    h.claim("a_name_stays_in_its_box", name.is_covered, when=ends & (was_covered | written | freed))
    for number, vector in enumerate(vectors, 1):
        for level, (present, feature) in zip(name.entry.levels, vector, strict=True):
            given = Mux(present, feature, geometry.gap)
            h.claim("the_entry_is_right", level == given, when=ends & written & (started == number))
    h.claim("the_entry_is_right", name.entry.size == 0, when=ends & freed)
    h.claim("the_entry_is_right", name.entry == before, when=ends & ~written & ~freed)
    h.claim("the_jobs_end_in_time", engine.idle & (started == 2), when=h.count(1, 0, clocks) == clocks - 1)

    stays = ends & was_covered & (before.size != 0) & ~is_ours & (h.past(engine.row) == name.row)
    h.cover("a_neighbour_is_written", stays & (job == Job.WRITE))
    h.cover("a_neighbour_is_erased", stays & (job == Job.ERASE))
    return h


def skipped_rows_are_below_the_floor(config: IndexConfig, clocks: int) -> Harness:
    """Two overlapping searches, for any vectors at any radius, after a write that sets the top row.

    Only one name is taken to be covered by its box, and the rest of the memory may hold anything. The solver
    stands in for the selector: it chooses the floor on every clock, and when to hold up the rows.
    """
    h, geometry = Harness(bounded_engine(config)), Geometry(config, bounded=True)
    m, engine, selector, name = h.m, h.design.ports, h.stand_in_for("selector"), _Name(h, geometry)
    vectors = [any_vector(h, config) for _ in range(1 + _SEARCHES)]
    started = _start_jobs(h, Job.WRITE, Job.SEARCH, vectors)
    m.d.comb += [
        engine.lane.eq(0),
        engine.row.eq(h.any_constant(config.rows)),
        engine.radius.eq(h.any_constant(config.radius + 1)),
    ]
    h.assume(name.is_covered, when=engine.start & (started == 1))
    h.assume(selector.has_space, when=h.count(~selector.has_space, 0, _STALLS) == _STALLS)

    ends, floor = selector.valid & selector.last, Signal.like(selector.least_score)
    reads, was_read = selector.valid & ~selector.last & (selector.row == name.row), Signal()
    m.d.sync += was_read.eq(~ends & (was_read | reads))
    with m.If(ends | (selector.least_score > floor)):
        m.d.sync += floor.eq(Mux(ends, 0, selector.least_score))

    searched, score = h.count(ends, 0, _SEARCHES), selector.sort_keys[name.lane].score
    overlap = Array(overlap_of(engine.radius, name.vector, query) for query in vectors[1:])[searched]
    skipped = ends & ~was_read & (overlap != 0)
    h.claim("a_skipped_name_is_below_the_floor", overlap < floor, when=skipped)
    h.claim("a_row_is_read_once_with_its_true_scores", ~was_read & (score == overlap), when=reads)
    h.claim("the_last_row_scores_nothing", score == 0, when=ends)
    h.claim("the_searches_end_in_time", searched == _SEARCHES, when=h.count(1, 0, clocks) == clocks - 1)
    h.cover("a_name_that_scores_is_skipped", skipped & (searched == 1))
    h.cover("the_searches_overlap", (started == len(vectors)) & (searched == 0))
    return h


def the_floor_is_reached(config: IndexConfig, rows: int) -> Harness:
    """If a name scores below the selector's floor, its query has already had k names that are better.

    Up to `rows` rows arrive, on any clocks and for any queries. That name, the `rival`, may be any at all.
    """
    h = Harness(Selector(config, 1))
    m, selector = h.m, h.design.ports
    m.d.comb += [h.reset.eq(0), selector.radius.eq(h.any_constant(config.radius + 1))]
    ends, query = selector.valid & selector.last, selector.query_size
    h.assume(h.past(selector.has_space) & (h.count(selector.valid, 0, rows) < rows), when=selector.valid)
    h.assume(query == h.past(query), when=~h.past(ends))
    rival, rival_size = h.any_constant(config.max_score + 1), h.any_constant(config.longest + 1)

    def is_possible(score: Any, size: Any) -> Any:
        fits = (score <= (selector.radius + 1) * each for each in (size, query))
        return Cat(*fits, size <= config.longest, query <= config.longest).all()

    def is_better(score: Any, size: Any) -> Any:
        if config.rank == "jaccard":  # It rises with the score's share of the two sizes.
            return score * (query + rival_size) > rival * (query + size)
        return score > rival

    names = [(key.score, ~key.not_size) for key in selector.sort_keys]
    h.assume(Cat(is_possible(*name) for name in names).all())
    better = Signal(range(config.ranks + config.lanes))
    with m.If(ends | (selector.valid & (better < config.ranks))):
        m.d.sync += better.eq(Mux(ends, 0, better + sum(is_better(*name) for name in names)))
    is_below = is_possible(rival, rival_size) & (rival < selector.least_score)
    h.claim("k_better_names_have_arrived", better >= config.ranks, when=is_below)
    h.cover("a_later_query_has_a_floor", is_below & (rival != 0) & hold(m, Const(1), ends))
    return h
