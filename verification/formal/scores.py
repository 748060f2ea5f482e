"""That scores are true overlaps: a whole core for a bounded time, and a lane's counters for ever."""

from amaranth import Array, Cat, Mux, Signal

from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.index.engines.lists.counters import FrequencyCounters
from neural_cortex.hdl.lib.pipeline import delay, delay_flag

from .harness import Harness
from .streams import ends
from .vectors import any_vector, overlap_of, send


def scores_are_overlaps(config: IndexConfig, clocks: int, *, forgets: bool) -> Harness:
    """From power-on: fill the index with any vectors, perhaps forget any one, and query with any other.

    Beats are offered and taken at once, with no reset. The answer is shown to come within `clocks`.
    With `top_k` = `names`, the two claims together say that any name's score is its overlap.
    """
    h = Harness(IndexCore(config))
    m, core, result = h.m, h.design.ports, h.design.ports.result.payload
    *stored, query = (any_vector(h, config) for _ in range(config.names + 1))
    name, forgotten = h.any_constant(config.names), h.any_constant(config.names)
    script = [(Op.STORE, vector) for vector in stored]
    script += [(Op.FORGET, []), (Op.QUERY, query)] if forgets else [(Op.QUERY, query)]
    send(h, script)
    m.d.comb += [h.reset.eq(0), core.result.ready.eq(1), core.command.payload.argument.eq(forgotten)]

    overlaps = Array(overlap_of(config.radius, vector, query) for vector in stored)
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
