"""The contract between an engine and its selector, and the selector's proof against it."""

from typing import Any

from amaranth import Cat

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.engine import ranking_spacing
from neural_cortex.hdl.index.selection import Selector
from neural_cortex.hdl.lib.pipeline import delay_flag

from .harness import Harness, implies
from .queues import stand_in_for_queue
from .streams import moves

MOST_UNRANKED = 2
"""The searches in flight that these proofs allow. Each one more takes the solver several times as long."""


def _lately(h: Harness, flag: Any, clocks: int) -> Any:
    """Whether `flag` was high on any of the `clocks` before this one."""
    return Cat(delay_flag(h.m, flag, earlier + 1) for earlier in range(clocks)).any()


def rankings_are_spaced(h: Harness, ranked: Any, config: IndexConfig) -> Any:
    return implies(ranked, ~_lately(h, ranked, ranking_spacing(config) - 1))


class SelectorContract:
    def __init__(self, h: Harness, selector: Any) -> None:
        self.unranked = h.count(selector.valid & selector.last, selector.ranked, MOST_UNRANKED)
        had_space = selector.has_space | _lately(h, selector.has_space, selector._read_latency)
        self.rows_wait_for_space = implies(selector.valid, had_space)
        self.selector_keeps = {
            "no_ranking_unasked": implies(selector.ranked, self.unranked != 0),
            "rankings_are_spaced": rankings_are_spaced(h, selector.ranked, selector._config),
        }


def selector_keeps_contract(config: IndexConfig, settling: int) -> Harness:
    """Once no row has come or left its queue for `settling` clocks, any unranked query is in that queue."""
    h = Harness(Selector(config, 2))
    selector, (queue, queued) = h.design.ports, stand_in_for_queue(h, "contenders.rows")
    contract = SelectorContract(h, selector)
    h.assume(contract.unranked < MOST_UNRANKED, when=selector.valid)
    for name, fact in contract.selector_keeps.items():
        h.claim(name, fact)
    rests = h.steady_for(~selector.valid & ~moves(queue.out), settling)
    h.claim("nothing_is_left", (contract.unranked == queued) & queue.out.ready, when=rests)
    h.cover("a_ranking_leaves_while_another_waits", selector.ranked & (contract.unranked == 2))
    return h
