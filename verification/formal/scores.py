"""That scores are true overlaps: a whole core for a bounded time, and a lane's counters for ever."""

from typing import Any

from amaranth import Array, Cat, Mux, Signal

from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.index.engines.lists.counters import FrequencyCounters
from neural_cortex.hdl.lib.pipeline import delay, delay_flag

from .harness import Harness
from .streams import ends, moves

Vector = list[tuple[Any, Any]]
"""For each place, whether it holds a feature, and which."""


def scores_are_overlaps(config: IndexConfig, clocks: int, *, forgets: bool) -> Harness:
    """From power-on: fill the index with any vectors, perhaps forget any one, and query with any other.

    Beats are offered and taken at once, with no reset. The answer is shown to come within `clocks`.
    With `top_k` = `names`, the two claims together say that any name's score is its overlap.
    """
    h = Harness(IndexCore(config))
    m, core, result = h.m, h.design.ports, h.design.ports.result.payload
    *stored, query = (_any_vector(h, config) for _ in range(config.names + 1))
    name, forgotten = h.any_constant(config.names), h.any_constant(config.names)
    script = [(Op.STORE, vector) for vector in stored]
    script += [(Op.FORGET, []), (Op.QUERY, query)] if forgets else [(Op.QUERY, query)]
    _send(h, script)
    m.d.comb += [h.reset.eq(0), core.result.ready.eq(1), core.command.payload.argument.eq(forgotten)]

    overlaps = Array(_overlap(config, vector, query) for vector in stored)
    overlap = Mux(forgets & (name == forgotten), 0, overlaps[name])
    answered = h.count(ends(core.result), 0, len(script))
    answers = core.result.valid & (answered == len(script) - 1)
    listed, was_listed = answers & result.present & (result.item == name), Signal()
    m.d.sync += was_listed.eq(was_listed | listed)
    h.claim("a_listed_score_is_the_overlap", result.score == overlap, when=listed)
    left_out = answers & result.last & ~listed & ~was_listed
    h.claim("no_better_name_is_left_out", overlap <= result.score, when=left_out)
    h.claim("the_answer_comes_in_time", answered == len(script), when=h.count(1, 0, clocks) == clocks - 1)
    h.cover("a_partial_match", listed & (overlap == 1))
    h.cover("a_full_match", listed & (overlap == config.max_score))
    h.cover("a_name_is_left_out", left_out)
    return h


def _overlap(config: IndexConfig, stored: Vector, query: Vector) -> Any:
    full = config.radius + 1
    return sum(
        Mux(present & asked & (abs(feature - wanted) < full), full - abs(feature - wanted), 0)
        for (present, feature), (asked, wanted) in zip(stored, query, strict=True)
    )


def _any_vector(h: Harness, config: IndexConfig) -> Vector:
    """Any with at least one feature."""
    present = [h.any_constant(2) for _ in range(config.regions)]
    present[0] |= ~Cat(present).any()
    return [(bit, h.any_constant(config.columns)) for bit in present]


def _send(h: Harness, operations: list[tuple[Op, Vector]]) -> None:
    command, width = h.design.ports.command, h.design.ports.config.features_per_beat
    beats = [
        (op, vector[start : start + width], start + width >= len(vector))
        for op, vector in operations
        for start in range(0, len(vector) or 1, width)
    ]
    sent = h.count(moves(command), 0, len(beats))
    h.m.d.comb += [command.valid.eq(sent != len(beats)), command.payload.eq(0)]
    for number, (op, places, last) in enumerate(beats):
        with h.m.If(sent == number):
            h.m.d.comb += [
                command.payload.op.eq(op),
                command.payload.last.eq(last),
                command.payload.empty.eq(not places),
            ]
            for place, (present, feature) in enumerate(places):
                h.m.d.comb += [
                    command.payload.present[place].eq(present),
                    command.payload.feature[place].eq(feature),
                ]


def counters_add_up(config: IndexConfig) -> Harness:
    """Any row behaves as if each update were finished before the next, however closely they follow.

    As in the engine, allocating and counting take turns, and the epoch waits for updates under way.
    """
    h = Harness(FrequencyCounters(config, None))
    m, counters, latency = h.m, h.design.ports, FrequencyCounters.LATENCY
    m.d.comb += h.reset.eq(0)
    slow_inputs = Cat(counters.epoch, counters.new_entry, counters.allocate)
    under_way = Cat(delay_flag(m, counters.valid, clocks) for clocks in range(1, latency + 1)).any()
    h.assume(slow_inputs == h.past(slow_inputs), when=under_way)

    h.assume(counters.weight == 0, when=counters.allocate)

    row = h.any_constant(config.rows)
    ours = counters.valid & (counters.row == row)
    ideal, assigned = Signal(h.design.probes.layout), Signal()
    with m.If(ours):
        kept = Mux(~counters.allocate & (ideal.epoch == counters.epoch), ideal.score, 0)
        m.d.sync += [ideal.score.eq(kept + counters.weight), ideal.epoch.eq(counters.epoch)]
        with m.If(counters.allocate):
            m.d.sync += [ideal.entry.eq(counters.new_entry), assigned.eq(1)]

    due = delay(m, ideal, latency - 1)
    shown = delay_flag(m, ours, latency) & delay_flag(m, assigned, latency - 1)
    h.claim(
        "the_outcome_is_the_sum", (counters.score == due.score) & (counters.entry == due.entry), when=shown
    )
    in_ram = h.design["counters"].word(row) == delay(m, due).as_value()
    h.claim("the_ram_holds_the_sum", in_ram, when=delay_flag(m, assigned, latency))
    for distance in range(1, latency + 2):
        between = Cat(delay_flag(m, ours, clocks) for clocks in range(1, distance)).any()
        adds = ours & ~counters.allocate & (ideal.score != 0) & (ideal.epoch == counters.epoch)
        h.cover(f"updates_{distance}_apart", adds & assigned & delay_flag(m, ours, distance) & ~between)
    return h
