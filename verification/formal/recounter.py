"""The contract between the bitmap engine and its recounter, and the recounter's proof against it."""

from typing import Any

from amaranth import Cat, Mux, Signal

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.engines.bitmap.recounter import Recounter, round_clocks
from neural_cortex.hdl.lib.pipeline import hold
from neural_cortex.hdl.lib.queue import Queue

from ..parts import Part
from .harness import Harness, implies
from .queues import backlog, fits
from .selector import rankings_are_spaced

_KEY_LATENCY = 2
_MOST_ROW_CLOCKS = 2


class RecounterContract:
    """Every recount takes `row_clocks`, which keeps the rankings as far apart as the recounts begin."""

    def __init__(self, h: Harness, recounter: Any, row_clocks: Any = 1) -> None:
        config, recounting = recounter._config, recounter.recounting
        age = Signal(range(_MOST_ROW_CLOCKS))
        h.m.d.sync += age.eq(Mux(recounting & ~recounter.row_ends, age + 1, 0))
        is_due = age + 1 == row_clocks
        self.search_ends = recounter.row_ends & ~recounting & (recounter.row == config.rows - 1)
        self.unranked = h.count(self.search_ends, recounter.ranked, recounter._in_flight)
        self.engine_keeps = {
            "rows_end_before_the_next": implies(recounter.row_ends, recounter.between_rows),
            "recounts_take_a_row": implies(
                recounting, (recounter.row_ends == is_due) & (recounter.between_rows == is_due)
            ),
            "searches_fit_the_recounter": implies(self.search_ends, self.unranked < recounter._in_flight),
        }
        self.recounter_keeps = {
            "no_ranking_unasked": implies(recounter.ranked, self.unranked != 0),
            "rankings_are_spaced": rankings_are_spaced(h, recounter.ranked, config),
            "no_recount_unasked": implies(recounting, self.unranked != 0),
            "recounts_are_announced": recounting == h.past(recounter.will_recount),
            "no_row_is_cut_short": recounter.between_rows | (recounter.will_recount == recounting),
        }


def _held(queue: Part) -> Any:
    return backlog(queue) + queue.ports.out.valid


def _on_their_way(h: Harness, flag: Any, clocks: int) -> Any:
    """How often `flag` was high on the `clocks` before this one."""
    before, count = Signal(clocks), Signal(range(clocks + 1))
    h.m.d.sync += before.eq(Cat(flag, before))
    h.m.d.comb += count.eq(sum(before))
    return count


def _each_query_is_in_one_place(h: Harness, contract: RecounterContract, in_flight: int) -> None:
    """These claims also make the others inductive."""
    recounter, recounts = h.design.ports, h.design["recounts"]
    config, out = recounter._config, recounts.ports.out
    recount, recount_ends = (
        hold(h.m, out.payload, recounter.between_rows),
        recounter.row_ends & recounter.recounting,
    )
    clocks = round_clocks(config, _KEY_LATENCY)
    returning = _on_their_way(h, contract.search_ends | (recount_ends & ~recount.is_final), clocks - 3)
    unfinished = returning + _held(recounts) + recounter.recounting
    leaving = _on_their_way(h, recount_ends & recount.is_final, clocks - 1)
    h.claim("each_query_is_in_one_place", contract.unranked == unfinished + leaving)
    h.claim("queues_never_overflow", contract.unranked <= in_flight)
    for name, due in (("queries", unfinished), ("counting", _on_their_way(h, recount_ends, clocks - 6))):
        queue = h.design[name]
        h.claim("each_query_is_in_one_place", _held(queue) + queue.ports.push == due)
        h.claim("no_empty_queue_is_read", queue.ports.out.valid, when=queue.ports.out.ready)

    waiting = [
        (out.payload.shape()(recounts.word(recounts.probes.taken + place)), place < backlog(recounts))
        for place in range(recounts.probes.depth)
    ]
    for each, exists in (*waiting, (out.payload, out.valid), (recount, recounter.recounting)):
        rank, last = each.progress.rank, config.ranks - 2
        h.claim("the_last_rank_is_final", (rank <= last) & (each.is_final == (rank == last)), when=exists)


def recounter_keeps_contract(config: IndexConfig, in_flight: int) -> Harness:
    """Once the counters have been free for a round and no recount has come, no query is left."""
    h = Harness(Recounter(config, 1, _KEY_LATENCY, in_flight))
    recounter = h.design.ports
    contract = RecounterContract(h, recounter, 1 + h.any_constant(_MOST_ROW_CLOCKS))
    h.assume(Cat(contract.engine_keeps.values()).all())
    for name, fact in contract.recounter_keeps.items():
        h.claim(name, fact)
    _each_query_is_in_one_place(h, contract, in_flight)
    for queue in h.design.all(Queue):
        h.claim("queues_never_overflow", fits(queue))
    is_free = recounter.between_rows & ~recounter.row_ends
    rests = h.steady_for(is_free, round_clocks(config, _KEY_LATENCY) + config.ranks)
    h.claim("nothing_is_left", contract.unranked == 0, when=rests)

    h.cover("a_ranking_leaves_when_it_is_full", recounter.ranked & (contract.unranked == in_flight))
    h.cover("a_recount_takes_several_clocks", recounter.recounting & ~recounter.between_rows)
    has_ranked = Signal()
    h.m.d.sync += has_ranked.eq(has_ranked | recounter.ranked)
    h.cover("it_comes_to_rest", has_ranked & rests)
    return h
