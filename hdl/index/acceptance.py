"""From ranked matches to a verdict: the threshold, the margin and the vote."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.codes import Status
from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of
from ..lib.arithmetic import multiply
from ..lib.pipeline import Pipelined, delay, delay_flag, hold
from ..lib.ram import READ_LATENCY
from .engine import full_factor, match_layout, size_shape


class Judge(wiring.Component):
    """Turns an engine's matches into the `top_k` result beats of a query, with a fixed latency.

    `label` is the label of the name that was on `match` two clocks before. With one rank, a query may
    arrive on every clock; with more, only once the one before has left. There is no back-pressure.
    """

    def __init__(self, config: IndexConfig) -> None:
        self._config = config
        super().__init__(
            {
                "threshold": In(range(101)),
                "one_sided": In(1),
                "radius": In(range(config.radius + 1)),
                "margin": In(range(101) if config.margin else 0),
                "ranked": In(1),
                "query_size": In(size_shape(config)),
                "match": In(match_layout(config)),
                "label": In(config.label_bits),
                "valid": Out(1),
                "beat": Out(struct_of(config.result_layout)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, beat = self._config, self.beat
        factor = full_factor(m, config, self.radius)
        query_size = self.query_size
        if config.ranks > 1:
            query_size = Mux(self.ranked, query_size, hold(m, query_size, self.ranked))
        passes = self._passes(m, query_size, factor)

        # From here on, match i is seen i clocks after `first`.
        first = delay_flag(m, self.ranked, passes.latency, name="first")
        name, score = (delay(m, field, passes.latency) for field in (self.match.name, self.match.score))
        present = delay(m, delay(m, self.match.score != 0), passes.latency - 1, name="present")
        label = delay(m, self.label, passes.latency - READ_LATENCY)
        accepted = passes.value & present
        item = Cat(present, Mux(present, name, Const(0, len(beat.item)))[: len(beat.item)], score)
        item_fields = Cat(beat.present, beat.item, beat.score)

        if config.ranks == 1:
            m.d.comb += [
                self.valid.eq(first),
                beat.last.eq(1),
                item_fields.eq(item),
                beat.status.eq(Mux(accepted, Status.IDENTIFIED, Status.UNKNOWN)),
                beat.name.eq(Mux(accepted, name, 0)),
                beat.label.eq(Mux(present, label, 0)),
            ]
            return m

        ticks = Signal(config.top_k)
        later_ticks = Signal(config.top_k - 1)
        m.d.comb += ticks.eq(Cat(first, later_ticks))
        m.d.sync += later_ticks.eq(ticks)
        winner, winner_accepted = hold(m, name, first, name="winner"), hold(m, accepted, first)
        clocks, disputed, vote = config.top_k, Const(0), Const(0)
        if config.margin:
            leads = self._leads(m, factor)
            winner_accepted &= leads.value
            clocks = max(clocks, leads.latency - passes.latency)
        if config.label_bits:
            disputed = Signal(reset_less=True)
            first_label = hold(m, label, first, name="first_label")
            with m.If(first):
                m.d.sync += disputed.eq(0)
            with m.Elif(later_ticks.any() & accepted & (label != first_label)):
                m.d.sync += disputed.eq(1)
            vote, vote_clocks = self._vote(m, ticks, present, score, label)
            clocks = max(clocks, vote_clocks)

        # The last beat waits for the verdict.
        last_item = hold(m, item, ticks[-1], name="last_item")
        with m.If(delay_flag(m, first, clocks, name="decided")):
            m.d.comb += [
                self.valid.eq(1),
                beat.last.eq(1),
                item_fields.eq(last_item),
                beat.label.eq(vote),
            ]
            with m.If(winner_accepted):
                m.d.comb += [
                    beat.status.eq(Mux(disputed, Status.UNCERTAIN, Status.IDENTIFIED)),
                    beat.name.eq(winner),
                ]
        with m.Else():
            m.d.comb += [self.valid.eq(ticks[:-1].any()), item_fields.eq(item)]
        return m

    def _passes(self, m: Module, query_size: Any, factor: Any) -> Pipelined:
        """100 × score ≥ threshold × full size. Passing on both sides is passing on the larger."""
        stored_counts = delay(m, ~self.one_sided & (self.match.size > query_size), name="stored_counts")
        size = delay(m, Mux(stored_counts, delay(m, self.match.size), delay(m, query_size)), name="size")
        needed = multiply(m, size, multiply(m, factor, self.threshold).value)
        reached = multiply(m, 100, delay(m, self.match.score, max(needed.latency, 1)))
        clocks = max(needed.latency, 1)
        return Pipelined(delay(m, reached.value >= needed.at(m, clocks), name="passes"), clocks + 3)

    def _leads(self, m: Module, factor: Any) -> Pipelined:
        """Whether the first match is exact or ahead by the margin, so many clocks after `ranked`."""
        match = self.match
        measure = match.similarity if self._config.rank == "jaccard" else match.score
        best, second = hold(m, measure, self.ranked), hold(m, measure, delay_flag(m, self.ranked))
        allowed = multiply(m, delay(m, (100 - self.margin)[:7], name="allowance"), best)
        rival = multiply(m, 100, second)
        ahead = delay(m, rival.value <= allowed.value, name="ahead")
        full = multiply(m, factor, hold(m, match.size, self.ranked))
        same_size = hold(m, match.size == self.query_size, self.ranked)
        exact = delay(m, same_size & (hold(m, match.score, self.ranked) == full.value), name="exact")
        return Pipelined(ahead | exact, 3 + max(allowed.latency, rival.latency, full.latency))

    def _vote(self, m: Module, ticks: Any, present: Any, score: Any, label: Any) -> Pipelined:
        """The heaviest label; it stands from its clock after the first match."""
        config = self._config
        k = config.top_k
        lowest = Signal.like(score, reset_less=True)
        with m.If(ticks[0] | (ticks.any() & (score < lowest))):
            m.d.sync += lowest.eq(score)

        # The matches wait k clocks for the lowest score, then pass along a row of tallies, each of
        # which gains the weight of every later match with its label.
        voting = delay_flag(m, ticks.any() & present, k, name="voting")
        weight = Signal(range(config.max_score + 2), reset_less=True)
        m.d.sync += weight.eq(Mux(voting, delay(m, score, k) - lowest + 1, 0))
        voter = delay(m, Mux(voting, delay(m, label, k), 0), name="voter")
        tally, tallied = delay(m, weight), delay(m, voter)
        for _ in range(k - 1):
            grown = Signal(range(k * (config.max_score + 1) + 1), reset_less=True)
            m.d.sync += grown.eq(tally + Mux(tallied == voter, weight, 0))
            tally, tallied = grown, delay(m, tallied)

        heaviest = Signal.like(tally, reset_less=True)
        vote = Signal.like(label, reset_less=True)
        with m.If(delay_flag(m, ticks[0], 2 * k + 1) | (tally > heaviest)):
            m.d.sync += [heaviest.eq(tally), vote.eq(tallied)]
        return Pipelined(vote, 3 * k + 1)
