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
from .engine import full_factor, ranking_ports


def verdict_ports(config: IndexConfig) -> dict[str, wiring.Member]:
    """The ports of `Acceptance` that face the control: the settings in force, and the result beats."""
    return {
        "threshold": In(range(101)),
        "one_sided": In(1),
        "radius": In(range(config.radius + 1)),
        "margin": In(range(101) if config.margin else 0),
        "valid": Out(1),
        "beat": Out(struct_of(config.result_layout)),
    }


class Acceptance(wiring.Component):
    """Applies the threshold, margin and vote to an engine's matches, and forms a query's result beats.

    The latency is fixed and there is no back-pressure. With one rank, a query may arrive on every clock; with
    more, only once the one before has left. `label` is that of the name that was on `match` two clocks
    before.
    """

    def __init__(self, config: IndexConfig) -> None:
        self._config = config
        ranking = {name: port.flip() for name, port in ranking_ports(config).items()}
        super().__init__({**ranking, "label": In(config.label_bits), **verdict_ports(config)})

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
        name, score = (delay(m, self.match[field], passes.latency, name=field) for field in ("name", "score"))
        present = delay(m, self.match.score != 0, passes.latency, name="present")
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

        at_rank = Signal(config.top_k)
        at_later_rank = Signal(config.top_k - 1)
        m.d.comb += at_rank.eq(Cat(first, at_later_rank))
        m.d.sync += at_later_rank.eq(at_rank)
        winner, winner_accepted = (
            hold(m, name, first, name="winner"),
            hold(m, accepted, first, name="winner_accepted"),
        )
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
            with m.Elif(at_later_rank.any() & accepted & (label != first_label)):
                m.d.sync += disputed.eq(1)
            vote, vote_clocks = self._vote(m, at_rank, present, score, label)
            clocks = max(clocks, vote_clocks)

        # The last beat waits for the verdict.
        last_item = hold(m, item, at_rank[-1], name="last_item")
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
            m.d.comb += [self.valid.eq(at_rank[:-1].any()), item_fields.eq(item)]
        return m

    def _passes(self, m: Module, query_size: Any, factor: Any) -> Pipelined:
        """Whether 100 × score ≥ threshold × full size. The two-sided rule tests the larger size."""
        stored_is_larger = delay(m, ~self.one_sided & (self.match.size > query_size), name="stored_is_larger")
        size = delay(
            m,
            Mux(
                stored_is_larger,
                delay(m, self.match.size, name="stored_size"),
                delay(m, query_size, name="query_size"),
            ),
            name="size",
        )
        needed = multiply(m, size, multiply(m, factor, self.threshold, "scaled_threshold").value, "needed")
        clocks = max(needed.latency, 1)
        reached = multiply(m, 100, delay(m, self.match.score, clocks, name="tested_score"), "reached")

        passes = delay(m, reached.value >= needed.at(m, clocks, "needed"), name="passes")
        return Pipelined(passes, 2 + clocks + 1)  # Choosing the size, multiplying, and comparing.

    def _leads(self, m: Module, factor: Any) -> Pipelined:
        """Whether the first match is exact or ahead by the margin. The latency counts from `ranked`."""
        match = self.match
        measure = match.similarity if self._config.rank == "jaccard" else match.score
        best = hold(m, measure, self.ranked, name="best")
        second = hold(m, measure, delay_flag(m, self.ranked), name="second")
        allowed = multiply(m, delay(m, (100 - self.margin)[:7], name="allowance"), best, "allowed")
        second_percent = multiply(m, 100, second, "second_percent")
        ahead = delay(m, second_percent.value <= allowed.value, name="ahead")
        full = multiply(m, factor, hold(m, match.size, self.ranked, name="best_size"))
        same_size = hold(m, match.size == self.query_size, self.ranked, name="same_size")
        exact = delay(
            m, same_size & (hold(m, match.score, self.ranked, name="best_score") == full.value), name="exact"
        )
        return Pipelined(ahead | exact, 3 + max(allowed.latency, second_percent.latency, full.latency))

    def _vote(self, m: Module, at_rank: Any, present: Any, score: Any, label: Any) -> Pipelined:
        """The label with the most weight. The latency counts from the first match, and it is then stable."""
        config = self._config
        k = config.top_k
        lowest = Signal.like(score, reset_less=True)
        with m.If(at_rank[0] | (at_rank.any() & (score < lowest))):
            m.d.sync += lowest.eq(score)

        # The matches wait k clocks for the lowest score, then pass along a row of tallies, each of
        # which gains the weight of every later match with its label.
        voting = delay_flag(m, at_rank.any() & present, k, name="voting")
        weight = Signal(range(config.max_score + 2), reset_less=True)
        m.d.sync += weight.eq(Mux(voting, delay(m, score, k) - lowest + 1, 0))
        voter = delay(m, Mux(voting, delay(m, label, k), 0), name="voter")
        tally, tally_label = delay(m, weight), delay(m, voter)
        for stage in range(1, k):
            grown = Signal(range(k * (config.max_score + 1) + 1), name=f"tally{stage}", reset_less=True)
            m.d.sync += grown.eq(tally + Mux(tally_label == voter, weight, 0))
            tally, tally_label = grown, delay(m, tally_label)

        heaviest = Signal.like(tally, reset_less=True)
        vote = Signal.like(label, reset_less=True)
        with m.If(delay_flag(m, at_rank[0], 2 * k + 1, name="vote_starts") | (tally > heaviest)):
            m.d.sync += [heaviest.eq(tally), vote.eq(tally_label)]
        return Pipelined(vote, 3 * k + 1)
