"""The corners of ranking and of skipping rows, which `events` adds to its own.

A floor or a bound that is too weak costs only time, so no result shows it. The faults here watch for that.
"""

from collections.abc import Iterator
from functools import reduce
from operator import gt, lt
from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal

from neural_cortex.hdl.index.acceptance import Acceptance
from neural_cortex.hdl.index.contenders import FEW_LANES, Contenders
from neural_cortex.hdl.index.engine import ranking_spacing
from neural_cortex.hdl.index.engines.bitmap.recounter import Recounter
from neural_cortex.hdl.index.engines.packed.engine import PackedEngine
from neural_cortex.hdl.index.engines.packed.geometry import QUEUED_WORDS
from neural_cortex.hdl.index.selection import Selector
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold

from .formal.queues import backlog
from .parts import Part

_Named = Iterator[tuple[str, Any]]
_FLOOR_CLOCKS = 10
"""Enough for a row's names to reach the early floor."""


def _extreme(m: Module, beats: Any, values: list[Any]) -> Any:
    """The least of `values` by `lt`, or the greatest by `gt`."""

    def winner(first: Any, second: Any) -> Any:
        value = Signal(max(len(first), len(second)))
        m.d.comb += value.eq(Mux(beats(first, second), first, second))
        return value

    return reduce(winner, values)


def _acceptance(m: Module, acceptance: Part) -> _Named:
    ranked, spacing = acceptance.ports.ranked, ranking_spacing(acceptance.ports._config)
    if spacing > 1:
        *too_late, just_in_time = (delay_flag(m, ranked, clocks + 1) for clocks in range(spacing))
        yield "ranking: one ranking follows another at once", ranked & just_in_time
        yield "never: a ranking follows another too soon", ranked & Cat(too_late).any()


def _selector(m: Module, selector: Part) -> _Named:
    waiting, ranking = selector["contenders"].probes.waiting, selector["ranking"]
    yield "full: the selector holds up the rows", ~selector.ports.has_space & (waiting != 0)
    enters_first = ranking["best"].probes.above[0]
    yield "ties: a new first pushes the last match out", enters_first & (ranking.ports.worst.score != 0)


def _contenders(m: Module, contenders: Part) -> _Named:
    ports, rows, config = contenders.ports, contenders["rows"].ports, contenders.ports._config
    ends, keys = ports.valid & ports.last, [entry.key for entry in ports.entries]
    unranked = Signal(range(ports.most_queries + 1))
    m.d.sync += unranked.eq(unranked + ends - ports.floor_ends)
    yield "ranking: a query arrives while two others are ranked", ports.valid & (unranked > 1)

    reaches = delay(m, Cat(key >= ports.input_floor for key in keys).any(), ports._filter_clocks)
    yield (
        "ranking: a row is dropped as it arrives",
        delay(m, ports.valid & ~ports.last, ports._filter_clocks) & ~reaches,
    )
    yield "never: a row below the floor is queued", rows.push & ~rows.item.last & ~reaches

    alone = Signal(_FLOOR_CLOCKS + 2)
    m.d.sync += alone.eq(Mux(ends | (unranked != 0), 0, Cat(1, alone)))
    yield "never: the floor is below the ranking's", alone[-1] & (ports.input_floor < delay(m, ports.floor))
    if config.lanes >= max(2 * config.ranks, FEW_LANES + 1):
        maxima = [Signal.like(keys[0]) for _ in range(config.ranks)]
        for group, maximum in enumerate(maxima):
            best = _extreme(m, gt, [maximum, *keys[group :: config.ranks]])
            with m.If(ports.valid):
                m.d.sync += maximum.eq(Mux(ports.last, 0, best))
        least = delay(m, _extreme(m, lt, maxima), _FLOOR_CLOCKS)
        yield "ranking: the early floor is the higher", alone[-1] & (ports.input_floor > ports.floor)
        yield (
            "never: the floor is below the best of every group",
            alone[-1] & (ports.input_floor + (ports._tolerance or 1) < least),
        )


def _recounter(m: Module, recounter: Part) -> _Named:
    ports, recounts = recounter.ports, recounter["recounts"].ports.out
    begins, progress = recounts.valid & recounts.ready, recounts.payload.progress
    first, second = progress.winners[0], progress.winners[1]
    again = begins & (progress.rank == 1)
    yield "ranking: a row is recounted twice", again & (second.score != 0) & (first.not_row == second.not_row)
    yield "ranking: a query runs out of matches", again & (second.score == 0)
    yield (
        "ranking: a recount interrupts a search",
        ports.recounting & delay(m, ports.row_ends & (ports.row == 0)),
    )
    yield "reset: during a recount", ports.recounting


def _true_bound(m: Module, engine: Part) -> Any:
    """The score of the nearest point of the box around the names that the selector is being given."""
    entries, scorer = engine["memory"].ports.entries, engine["scorer0"].ports
    geometry, weights = engine.ports._geometry, []
    for region, (asked, reach) in enumerate(zip(scorer.query, scorer.reaches, strict=True)):
        low, high = (
            _extreme(m, beats, [Mux(entry.size != 0, entry.levels[region], free) for entry in entries])
            for beats, free in ((lt, geometry.gap), (gt, 0))
        )
        distance = delay(m, Mux(asked < low, low - asked, Mux(asked > high, asked - high, 0)))
        weights.append(Mux(distance < reach, reach - distance, 0).as_unsigned())
    return delay(m, sum(weights), geometry.scorer_latency - 1)


def _packed(m: Module, engine: Part) -> _Named:
    geometry, selector, schedule = engine.ports._geometry, engine["selector"].ports, engine["schedule"]
    yield "reset: while rows are read", schedule.ports.valid
    if not geometry.bounded:
        return
    first_pass, words = engine["first_pass"].ports, schedule["words"].ports
    yield "reset: while boxes are read", first_pass.busy
    yield "skipping: one search's boxes wait for another's rows", first_pass.busy & first_pass.yields
    yield "skipping: urgent boxes hold up the rows", first_pass.urgent & words.out.valid
    yield "skipping: a search waits with its bounds", first_pass.done & ~first_pass.taken
    yield "skipping: a word has no row to read", words.push & ~words.item.places.any()
    yield "skipping: a word has only rows to read", words.push & words.item.places.all()
    yield "full: the picker's queue of words", backlog(schedule["words"]) >= QUEUED_WORDS

    seen, bound = Signal(range(geometry.seeds + 1)), _true_bound(m, engine)
    seed_bounds = Array(Signal.like(bound) for _ in range(geometry.seeds))
    is_seed, seed_bound = selector.valid & (seen < geometry.seeds), seed_bounds[selector.row % geometry.seeds]
    with m.If(selector.valid & selector.last):
        m.d.sync += seen.eq(0)
    with m.Elif(is_seed):
        m.d.sync += [seen.eq(seen + 1), seed_bound.eq(bound)]
    settled = delay_flag(m, is_seed & (seen == geometry.seeds - 1), geometry.settle_clocks)
    floor, picked = hold(m, selector.least_score, settled), selector.valid & ~selector.last & ~is_seed
    yield "skipping: a row is read whose bound ties", picked & (bound == selector.least_score)
    yield "never: a row is read that its bound rules out", picked & ((bound < floor) | (bound == 0))
    yield "never: a row has a higher bound than its seed", picked & (bound > seed_bound)


RANKING_WATCHERS = {
    Acceptance: _acceptance,
    Selector: _selector,
    Contenders: _contenders,
    Recounter: _recounter,
    PackedEngine: _packed,
}
