"""The contract between the bitmap engine and its recounter, and the recounter's proof against it."""

from typing import Any

from amaranth import Cat, Mux, Signal

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.engines.bitmap.recounter import Recounter, round_clocks
from neural_cortex.hdl.lib.queue import Queue

from .harness import Harness, implies
from .queues import fits
from .selector import MOST_UNRANKED, rankings_are_spaced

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
        self.unranked = h.count(self.search_ends, recounter.ranked, MOST_UNRANKED)
        self.engine_keeps = {
            "rows_end_before_the_next": implies(recounter.row_ends, recounter.between_rows),
            "recounts_take_a_row": implies(
                recounting, (recounter.row_ends == is_due) & (recounter.between_rows == is_due)
            ),
            "searches_fit_the_recounter": implies(self.search_ends, self.unranked < MOST_UNRANKED),
        }
        self.recounter_keeps = {
            "no_ranking_unasked": implies(recounter.ranked, self.unranked != 0),
            "rankings_are_spaced": rankings_are_spaced(h, recounter.ranked, config),
            "no_recount_unasked": implies(recounting, self.unranked != 0),
            "recounts_are_announced": recounting == h.past(recounter.will_recount),
            "no_row_is_cut_short": recounter.between_rows | (recounter.will_recount == recounting),
        }


def recounter_keeps_contract(config: IndexConfig, in_flight: int) -> Harness:
    """Once the counters have been free for a round and no recount has come, no query is left."""
    h = Harness(Recounter(config, 1, _KEY_LATENCY, MOST_UNRANKED))
    recounter = h.design.ports
    contract = RecounterContract(h, recounter, 1 + h.any_constant(_MOST_ROW_CLOCKS))
    h.assume(Cat(contract.engine_keeps.values()).all())
    h.assume(contract.unranked < in_flight, when=contract.search_ends)
    for name, fact in contract.recounter_keeps.items():
        h.claim(name, fact)
    for queue in h.design.all(Queue):
        h.claim("queues_never_overflow", fits(queue))
    for queue in (h.design[name].ports.out for name in ("queries", "counting")):
        h.claim("no_empty_queue_is_read", queue.valid, when=queue.ready)
    is_free = recounter.between_rows & ~recounter.row_ends
    rests = h.steady_for(is_free, round_clocks(config, _KEY_LATENCY) + config.ranks)
    h.claim("nothing_is_left", contract.unranked == 0, when=rests)

    h.cover("a_ranking_leaves_when_it_is_full", recounter.ranked & (contract.unranked == in_flight))
    h.cover("a_recount_takes_several_clocks", recounter.recounting & ~recounter.between_rows)
    has_ranked = Signal()
    h.m.d.sync += has_ranked.eq(has_ranked | recounter.ranked)
    h.cover("it_comes_to_rest", has_ranked & rests)
    return h
