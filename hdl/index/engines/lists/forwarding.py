"""Forwarding for counters in a RAM that may be raised on every clock."""

from typing import Any

from amaranth import Module, Mux

from neural_cortex.hdl.lib.pipeline import delay, delay_flag

UPDATE_LATENCY = 4
"""From reading a word to writing it back: two clocks in the RAM, one to forward, and one to add."""


class Forwarding:
    """Follows the updates of `address`, on clocks with `valid`, through a read-modify-write pipeline.

    The four updates ahead of a read have not reached the RAM. A clock after the read, `ahead` says which of
    them are of the same word.
    """

    def __init__(self, m: Module, valid: Any, address: Any) -> None:
        self._m = m
        self.addresses, self.valids = [address], [valid]
        for _ in range(UPDATE_LATENCY):
            self.addresses.append(delay(m, self.addresses[-1]))
            self.valids.append(delay_flag(m, self.valids[-1]))
        self.ahead = {
            distance: delay(
                m, self.valids[distance] & (self.addresses[distance] == address), name=f"same_as_{distance}"
            )
            for distance in range(1, UPDATE_LATENCY + 1)
        }

    def latest(self, stored: Any, result: Any, *, cleared: Any = None) -> Any:
        """The word's true value, three clocks after the read.

        `stored` is what the RAM gave a clock before that, and `cleared` makes it 0. `result` is the register
        that is written back.
        """
        m, ahead = self._m, self.ahead
        # Stage 1: updates 3 and 4 ahead are done. The fourth wrote during this read, so that word is invalid.
        older = delay(m, Mux(ahead[3], result, delay(m, result)), name="older_score")
        use_older = delay(m, ahead[3] | ahead[4], name="use_older")
        # Stage 2: the word arrives, and the update 2 ahead is finished.
        forwarded = Mux(delay(m, ahead[2]), result, Mux(use_older, older, stored))
        old = delay(m, forwarded if cleared is None else Mux(cleared, 0, forwarded), name="old_score")
        # Stage 3: the update just ahead is finished.
        return Mux(delay(m, ahead[1], 2, name="follows"), result, old)
