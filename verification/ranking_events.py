"""The corners of ranking and of skipping rows, which `events` adds to its own."""

from collections.abc import Iterator
from typing import Any

from amaranth import Cat, Module, Signal

from neural_cortex.hdl.index.acceptance import Acceptance
from neural_cortex.hdl.index.contenders import Contenders
from neural_cortex.hdl.index.engine import ranking_spacing
from neural_cortex.hdl.index.engines.bitmap.recounter import Recounter
from neural_cortex.hdl.index.engines.packed.engine import PackedEngine
from neural_cortex.hdl.index.engines.packed.geometry import QUEUED_WORDS
from neural_cortex.hdl.index.selection import Selector
from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.queue import Queue

from .formal.queues import backlog
from .parts import Part

_Named = Iterator[tuple[str, Any]]


def _acceptance(m: Module, acceptance: Part) -> _Named:
    ranked, spacing = acceptance.ports.ranked, ranking_spacing(acceptance.ports._config)
    if spacing > 1:
        *too_late, just_in_time = (delay_flag(m, ranked, clocks + 1) for clocks in range(spacing))
        yield "ranking: one ranking follows another at once", ranked & just_in_time
        yield "never: a ranking follows another too soon", ranked & Cat(too_late).any()


def _selector(m: Module, selector: Part) -> _Named:
    contenders, ranking = selector["contenders"], selector["ranking"]
    if contenders.all(Queue):
        waits = contenders.probes.waiting != 0
        yield "full: the selector holds up the rows", ~selector.ports.has_space & waits
    enters_first = ranking["best"].probes.above[0]
    yield "ties: a new first pushes the last match out", enters_first & (ranking.ports.worst.score != 0)


def _contenders(m: Module, contenders: Part) -> _Named:
    ports = contenders.ports
    unranked = Signal(range(ports.most_queries + 1))
    m.d.sync += unranked.eq(unranked + (ports.valid & ports.last) - ports.floor_ends)
    yield "ranking: a query arrives while two others are ranked", ports.valid & (unranked > 1)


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


def _packed(m: Module, engine: Part) -> _Named:
    geometry, schedule = engine.ports._geometry, engine["schedule"]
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


RANKING_WATCHERS = {
    Acceptance: _acceptance,
    Selector: _selector,
    Contenders: _contenders,
    Recounter: _recounter,
    PackedEngine: _packed,
}
