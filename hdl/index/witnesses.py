"""The witnesses: how many of the first matches have the label that was voted for."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig

from ..lib.pipeline import delay, delay_flag, hold


class Witnesses(wiring.Component):
    """Counts the matches that agree with a vote, and finds the best one that does not.

    `first` is high with the `vote` and the first match's `present` and `label`. The other matches follow,
    one a clock, and the next query's may come at once. The outputs are valid for one clock, `latency` clocks
    after `first`. `answer` is the vote again, and `too_few` says that `agreement` is below `quorum`.
    """

    def __init__(self, config: IndexConfig) -> None:
        self.latency = config.witnesses + 3
        count, label = range(config.witnesses + 1), config.label_bits
        super().__init__(
            {
                "first": In(1),
                "vote": In(label),
                "present": In(1),
                "label": In(label),
                "quorum": In(count),
                "answer": Out(label),
                "agreement": Out(count),
                "rival": Out(label),
                "too_few": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        # Compare each match's label with the vote.
        vote, label, present = hold(m, self.vote, self.first), delay(m, self.label), delay(m, self.present)
        agrees = delay(m, present & (label == vote), name="agrees")
        differs = delay(m, present & (label != vote), name="differs")
        starts, label, vote = delay_flag(m, self.first, 2), delay(m, label), delay(m, vote)

        # Count, and keep the first label that differs.
        agreement = Signal.like(self.agreement, name="agreeing", reset_less=True)
        rival = Signal.like(self.rival, name="best_other", reset_less=True)
        has_rival = Signal(reset_less=True)
        m.d.sync += [
            agreement.eq(Mux(starts, 0, agreement) + agrees),
            has_rival.eq(differs | (has_rival & ~starts)),
        ]
        with m.If(starts | ~has_rival):
            m.d.sync += rival.eq(Mux(differs, label, vote))

        m.d.comb += [
            self.answer.eq(delay(m, vote, 2)),
            self.agreement.eq(delay(m, agreement)),
            self.rival.eq(delay(m, rival)),
            self.too_few.eq(delay(m, agreement < self.quorum, name="below_quorum")),
        ]
        return m
