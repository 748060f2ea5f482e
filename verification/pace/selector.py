"""A selector drops every name that its floor rules out, and spends no clock that it need not."""

import math
from operator import gt, lt
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.utils import ceil_log2

from neural_cortex.hdl.index.engine import ranking_spacing
from neural_cortex.hdl.index.jaccard import ESTIMATE_CLOCKS
from neural_cortex.hdl.index.selection import sort_key_layout
from neural_cortex.hdl.index.selector_shape import has_early_floor, has_few_lanes
from neural_cortex.hdl.lib.pipeline import hold

from ..formal.queues import backlog
from ..parts import Part
from .logic import Rules, countdown, extreme, highest_since, later, wire

_RANKING_CLOCKS = {"frequency": 2, "jaccard": 3}
"""From offering a name until the floor includes it."""
_FRACTION_BITS = 5
_LEADING_BITS = 8


class _Floor(NamedTuple):
    """The k-th best `key` so far of the query with the number `query`, and the `row` of that name."""

    query: Any
    key: Any
    row: Any


def _query_number(m: Module, contenders: Any, ends: Any) -> Any:
    """At a stage that each query leaves on `ends`."""
    number = Signal(range(contenders.most_queries + 1))
    m.d.sync += number.eq(number + ends)
    return number


def _ranked_floor(m: Module, contenders: Any) -> _Floor:
    """From the names that have been offered. An estimate is lowered by its tolerance."""
    config, offered, tolerance = contenders._config, contenders.contender, contenders._tolerance or 0
    item, row_bits = Cat(~offered.row, offered.entry.key), len(offered.row)
    nothing = (contenders._no_floor + tolerance + 1 << row_bits) - 1
    sinking = wire(m, Mux(contenders.offered, item, 0))
    for _ in range(config.ranks):
        place = Signal(len(item), init=nothing)
        kept, sinking = (extreme(m, beats, [place, sinking]) for beats in (gt, lt))
        m.d.sync += place.eq(Mux(contenders.ended, nothing, kept))
    key = (kept[row_bits:] - tolerance)[: len(contenders.floor)]
    floor = (_query_number(m, contenders, contenders.ended), key, ~kept[:row_bits])
    return _Floor(*(later(m, each, _RANKING_CLOCKS[config.rank]) for each in floor))


def _early_floor(m: Module, contenders: Any, ranked_query: Any) -> Any:
    """Just under the least of the groups' best keys, over the rows that arrived while `ranked_query` was."""
    config, ends = contenders._config, contenders.valid & contenders.last
    keys, maxima = [Mux(contenders.valid, entry.key, 0) for entry in contenders.entries], []
    for group in range(config.ranks):
        before = Signal.like(contenders.floor)
        maxima.append(extreme(m, gt, [before, *keys[group :: config.ranks]]))
        m.d.sync += before.eq(Mux(ends, 0, maxima[-1]))
    clocks = ceil_log2(len(keys[:: config.ranks])) + 1 + ceil_log2(config.ranks)
    least, margin = later(m, extreme(m, lt, maxima), clocks), contenders._tolerance or 1
    query, floor = later(m, _query_number(m, contenders, ends), clocks), Signal.like(contenders.floor)
    with m.If(contenders.floor_ends):
        m.d.sync += floor.eq(0)
    with m.Elif(query == ranked_query):
        m.d.sync += floor.eq(Mux(least > margin, least - margin, 0))
    return floor


class _Test:
    """The floor that is due at a stage which each query leaves on `ends`. Only the oldest query has one."""

    def __init__(self, m: Module, contenders: Any, floor: _Floor, ends: Any) -> None:
        applies = _query_number(m, contenders, ends) == later(m, floor.query)
        self._m, self._is_exact = m, contenders._tolerance is None
        self.key = wire(m, Mux(applies, later(m, floor.key), contenders._no_floor))
        self.row = Mux(applies, later(m, floor.row), 0)

    def passed(self, entries: Any, wins_ties: Any) -> Any:
        wins_ties = wire(self._m, wins_ties) if self._is_exact else 0
        return Cat((entry.key > self.key) | (wins_ties & (entry.key == self.key)) for entry in entries)


def _arrivals(m: Module, part: Part, floor: _Floor) -> Rules:
    contenders, rows = part.ports, part["rows"].ports
    ends, clocks = contenders.valid & contenders.last, contenders._filter_clocks
    test, is_few = _Test(m, contenders, floor, ends), has_few_lanes(contenders._config)
    is_lower = contenders.row < highest_since(m, ends, contenders.valid, contenders.row)
    contends = test.passed(contenders.entries, is_lower if is_few else Const(1)).any()
    queued = wire(m, ends | (contenders.valid & contends))
    yield "ranking: a row is dropped as it arrives", contenders.valid & ~queued
    yield "never: the rows queued are not those that reach the floor", rows.push != later(m, queued, clocks)
    if not is_few and contenders._tolerance is None:
        mistaken = rows.item.wins_ties != later(m, is_lower, clocks)
        yield "never: a row is mistaken about its ties", rows.push & mistaken
    has_room = backlog(part["rows"]) + rows.out.valid < part.probes.capacity - contenders._overrun
    yield "never: the selector misjudges its space", contenders.has_space != later(m, has_room)
    awake = later(m, Const(1), 2 * _RANKING_CLOCKS["jaccard"])
    yield "never: the floor is not the k-th best so far", awake & (contenders.input_floor != test.key)


def _offers(m: Module, part: Part, floor: _Floor) -> Rules:
    """A row is tested as it leaves the queue, waits a turn, and is tested again as its names are offered."""
    contenders, rows = part.ports, part["rows"].ports.out
    config, head, advances = contenders._config, rows.payload, rows.ready
    next_row, row = Signal.like(head), Signal.like(head)
    next_lanes, lanes = Signal(config.lanes), Signal(config.lanes)
    ended = advances & row.last
    at_head = _Test(m, contenders, floor, advances & rows.valid & head.last)
    at_offer = _Test(m, contenders, floor, ended)
    lowest = wire(m, lanes & -lanes)
    standing = wire(m, at_offer.passed(row.entries, row.row < at_offer.row))
    with m.If(advances):
        m.d.sync += [next_row.eq(Mux(rows.valid, head, 0)), row.eq(next_row), lanes.eq(next_lanes)]
        m.d.sync += next_lanes.eq(Mux(rows.valid, at_head.passed(head.entries, head.wins_ties), 0))
    with m.Else():
        m.d.sync += lanes.eq(lanes & ~lowest & standing)
    yield "ranking: the floor overtakes a waiting name", ~advances & (lanes & ~lowest & ~standing).any()
    offered = Mux(contenders.offered, 1 << contenders.contender.lane, 0)
    due = later(m, lowest, -(-ceil_log2(config.lanes) // 3))
    yield "never: the names offered are not those that beat the floor", offered != due

    # The next row is due if this one will then be down to its last name, and no query would end too soon.
    spacing = ranking_spacing(config)
    too_soon = (ended & (spacing > 1)) | countdown(m, ended, max(spacing - 2, 0)).any()
    is_short = Mux(advances, sum(next_lanes) <= 1, (sum(lanes[::2]) <= 1) & (sum(lanes[1::2]) <= 1))
    waits = ~is_short | (Mux(advances, next_row.last, row.last) & too_soon)
    yield "never: the selector takes a row on the wrong clock", advances == later(m, waits)


def _logarithm(value: Any) -> Any:
    """log2 of the leading bits of `value`, in fixed point."""

    def of(number: int) -> int:
        dropped = max(number.bit_length() - 1 - _FRACTION_BITS, 0)
        return round((1 << _FRACTION_BITS) * math.log2(max(number >> dropped << dropped, 1)))

    width = _FRACTION_BITS + len(value).bit_length()
    return Cat(Const(of(number), width) for number in range(1 << len(value))).word_select(value, width)


def _is_estimate(m: Module, contenders: Any, entry: Any, query_size: Any) -> Any:
    key = sort_key_layout(contenders._config)(entry.sort_key)
    sizes = _logarithm(wire(m, ~key.not_size + query_size))
    return entry.key == Mux(key.score.any(), _logarithm(key.score) - sizes + (1 << len(sizes)) - 1, 0)


def _estimates(m: Module, selector: Any, contenders: Any) -> Rules:
    query_size, offered = later(m, selector.query_size, ESTIMATE_CLOCKS), contenders.contender
    arriving = Cat(_is_estimate(m, contenders, entry, query_size) for entry in contenders.entries).all()
    leaving = _is_estimate(m, contenders, offered.entry, offered.query_size)
    wrong = (contenders.valid & ~arriving) | (contenders.offered & ~leaving)
    yield "never: an estimate is not the logarithm of score ÷ sizes", wrong


def least_score(m: Module, selector: Part) -> Any:
    """What a name of the arriving query must score. By Jaccard: the k-th similarity × the query's score."""
    ports, contenders, ranking = selector.ports, selector["contenders"].ports, selector["ranking"].ports
    config = ports._config
    if config.rank == "frequency":
        return sort_key_layout(config)(contenders.input_floor).score
    leading = ranking.worst.similarity[-_LEADING_BITS:]
    full = (ports.radius + 1) * later(m, hold(m, ranking.size, ranking.valid))
    clocks = ceil_log2((config.radius + 1).bit_length()) + ceil_log2(len(leading)) + 1
    ranked_query = later(m, _query_number(m, contenders, ranking.last), clocks + 2)
    applies = _query_number(m, contenders, ports.valid & ports.last) == ranked_query
    return wire(m, Mux(applies, later(m, (leading * full)[len(leading) - 1 :], clocks), 0))


def selector_rules(m: Module, selector: Part) -> Rules:
    part = selector["contenders"]
    contenders, config = part.ports, selector.ports._config
    is_few, is_rough = has_few_lanes(config), config.rank == "jaccard"
    if config.lanes == 1 or (is_few and is_rough):  # These have no floor.
        return
    floor = _ranked_floor(m, contenders)
    if has_early_floor(config):
        early = _early_floor(m, contenders, floor.query)
        yield "ranking: the early floor is the higher", early > floor.key
        floor = floor._replace(key=extreme(m, gt, [early, floor.key]))
    yield from _arrivals(m, part, floor)
    if not is_few:
        yield from _offers(m, part, floor)
    if is_rough:
        yield from _estimates(m, selector.ports, contenders)
