"""From ranked matches to a verdict: the threshold, the margin, the vote and the witnesses."""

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
from .engine import full_factor, ranking_ports, ranking_spacing
from .witnesses import Witnesses


def verdict_ports(config: IndexConfig) -> dict[str, wiring.Member]:
    """The ports of `Acceptance` that face the control: the settings in force, and the result beats.

    With a last beat, `exact` says whether the first match is a copy of the query.
    """
    return {
        "threshold": In(range(101)),
        "one_sided": In(1),
        "radius": In(range(config.radius + 1)),
        "margin": In(range(101) if config.margin else 0),
        **({"top_k": In(range(config.top_k + 1))} if config.top_k > 1 else {}),
        **({"quorum": In(range(config.witnesses + 1))} if config.witnesses else {}),
        **({"exact": Out(1)} if config.taught_bit else {}),
        "valid": Out(1),
        "beat": Out(struct_of(config.result_layout)),
    }


class Acceptance(wiring.Component):
    """Applies the threshold, margin and vote to an engine's matches, and forms a query's result beats.

    The latency is fixed and there is no back-pressure. A query may arrive every `ranking_spacing` clocks.
    `label` and `taught` are those of the name that was on `match` two clocks before.
    """

    def __init__(self, config: IndexConfig) -> None:
        self._config = config
        ranking = {name: port.flip() for name, port in ranking_ports(config).items()}
        tag = {"label": In(config.label_bits), **({"taught": In(1)} if config.taught_bit else {})}
        super().__init__({**ranking, **tag, **verdict_ports(config)})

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
        wanted, score = Const(1), self.match.score
        if config.top_k > 1:
            wanted = self._wanted(m)
            score = Mux(wanted, score, 0)
        name = delay(m, self.match.name, passes.latency, name="name")
        score, present = (
            delay(m, score, passes.latency, name="score"),
            delay(m, score != 0, passes.latency, name="present"),
        )
        label = delay(m, self.label, passes.latency - READ_LATENCY)
        accepted = passes.value & present
        item = Cat(present, Mux(present, name, Const(0, len(beat.item)))[: len(beat.item)], score)
        item_fields = Cat(beat.present, beat.item, beat.score)

        if config.ranks == 1 and not config.evidence:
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

        k, spacing = config.top_k, ranking_spacing(config)
        leads = self._leads(m, factor) if config.margin else Pipelined(Const(1), 0)
        vote = Pipelined(Const(0), k)
        if config.evidence and k == 1:
            vote = Pipelined(delay(m, Mux(present, label, 0), name="only_label"), 1)
        elif config.label_bits:
            vote = self._vote(
                m, at_rank, delay(m, wanted, passes.latency, name="wanted"), present, score, label
            )
        taught = Pipelined(Const(0), 0)
        if config.taught_bit:
            exact, taught = self._is_taught_copy(m, factor, passes.latency)
            vote = self._overruled(m, vote, taught, first, label) if k > 1 else vote
        heard = self._hear_witnesses(m, vote, first, passes.latency, label) if config.witnesses else None
        judged = vote.latency + (heard.latency if heard else 0)
        clocks = max(judged, taught.latency, leads.latency - passes.latency)

        # What is held here lasts until the next query's first match.
        held = min(spacing, clocks)
        winner = Pipelined(hold(m, name, first, name="winner"), held)
        winner_accepted = Pipelined(hold(m, accepted, first, name="winner_accepted"), held)
        disputed = Pipelined(Const(0), clocks)
        if config.label_bits and k > 1 and not heard:
            disputed = Pipelined(self._disputed(m, at_rank, accepted, label), held)

        # The last beat waits for the verdict. The others wait until the last of the query before has left.
        wait = max(clocks - (spacing - 1), 0)
        early_valid = delay_flag(m, at_rank[:-1].any(), wait, name="beat_valid")
        item = delay(m, item, wait, name="item")
        m.d.comb += [
            beat.last.eq(delay_flag(m, first, clocks, name="decided")),
            self.valid.eq(early_valid | beat.last),
            item_fields.eq(item),
        ]
        if clocks > wait + k - 1:
            last_item = hold(m, item, delay(m, at_rank[-1], wait, name="last_rank"), name="last_item")
            with m.If(beat.last):
                m.d.comb += item_fields.eq(last_item)
        identified = winner_accepted.at(m, clocks)
        if config.margin:
            identified &= leads.at(m, passes.latency + clocks, "leads")
        if heard:
            disputed, vote = Pipelined(heard.too_few, judged), Pipelined(heard.answer, judged)
            evidence = delay(m, Cat(heard.agreement, heard.rival), clocks - judged, name="evidence")
            with m.If(beat.last):
                m.d.comb += Cat(beat.agreement, beat.rival).eq(evidence)
        uncertain, winner_name, label = (
            disputed.at(m, clocks),
            winner.at(m, clocks),
            vote.at(m, clocks, "vote"),
        )
        if config.taught_bit:
            is_taught = taught.at(m, clocks)
            uncertain &= ~is_taught
            m.d.comb += [self.exact.eq(exact.at(m, clocks)), beat.taught.eq(beat.last & is_taught)]
        with m.If(beat.last):
            m.d.comb += beat.label.eq(label)
            with m.If(identified):
                m.d.comb += [
                    beat.status.eq(Mux(uncertain, Status.UNCERTAIN, Status.IDENTIFIED)),
                    beat.name.eq(winner_name),
                ]
        return m

    def _wanted(self, m: Module) -> Any:
        """Whether `match` is among the first `top_k`, as set at run time. Later ones count as absent."""
        left = Signal.like(self.top_k, name="ranks_left", reset_less=True)
        more = Signal(name="more_wanted")
        wanted, with_this = self.ranked | more, Mux(self.ranked, self.top_k, left)
        m.d.sync += [left.eq(with_this - 1), more.eq(wanted & (with_this != 1))]
        return wanted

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
        best, second = delay(m, measure, 2, name="best"), delay(m, measure, name="second")
        allowed = multiply(m, delay(m, (100 - self.margin)[:7], name="allowance"), best, "allowed")
        second_percent = multiply(m, 100, second, "second_percent").at(m, allowed.latency)
        ahead = Pipelined(delay(m, second_percent <= allowed.value, name="ahead"), 3 + allowed.latency)
        exact = self._exact(m, factor)
        clocks = max(ahead.latency, exact.latency)
        return Pipelined(ahead.at(m, clocks) | exact.at(m, clocks), clocks)

    def _exact(self, m: Module, factor: Any) -> Pipelined:
        """Whether the first match, if any, is a copy of the query. The latency counts from `ranked`."""
        match = self.match
        full = multiply(m, factor, delay(m, match.size, name="best_size"))
        same_size = delay(m, match.size == self.query_size, 1 + full.latency, name="same_size")
        is_full = delay(m, match.score, 1 + full.latency, name="best_score") == full.value
        return Pipelined(delay(m, same_size & is_full, name="exact"), 2 + full.latency)

    def _is_taught_copy(self, m: Module, factor: Any, lag: int) -> tuple[Pipelined, Pipelined]:
        """Whether the first match is a copy, and a taught one. Latencies count from `lag` after `ranked`."""
        copy = self._exact(m, factor)
        present = delay(m, self.match.score != 0, copy.latency, name="has_match")
        exact = Pipelined(delay(m, copy.value & present, name="is_copy"), copy.latency + 1 - lag)
        bit = delay(m, self.taught, copy.latency + 1 - READ_LATENCY)
        return exact, Pipelined(delay(m, exact.value & bit, name="is_taught"), exact.latency + 1)

    def _overruled(self, m: Module, vote: Pipelined, taught: Pipelined, first: Any, label: Any) -> Pipelined:
        """The first match's label if it is a taught copy, and otherwise the vote."""
        held = min(ranking_spacing(self._config), vote.latency)
        own = Pipelined(hold(m, label, first, name="own_label"), held).at(m, vote.latency)
        chosen = Mux(taught.at(m, vote.latency), own, vote.value)
        return Pipelined(delay(m, chosen, name="chosen"), vote.latency + 1)

    def _hear_witnesses(self, m: Module, vote: Pipelined, first: Any, lag: int, label: Any) -> Witnesses:
        """The matches' labels wait for the vote, and then pass by it. `top_k` hides none of them."""
        m.submodules.witnesses = witnesses = Witnesses(self._config)
        m.d.comb += [
            witnesses.first.eq(delay_flag(m, first, vote.latency, name="voted")),
            witnesses.vote.eq(vote.value),
            witnesses.present.eq(delay(m, self.match.score != 0, lag + vote.latency, name="is_witness")),
            witnesses.label.eq(delay(m, label, vote.latency)),
            witnesses.quorum.eq(self.quorum),
        ]
        return witnesses

    def _disputed(self, m: Module, at_rank: Any, accepted: Any, label: Any) -> Any:
        """Whether a match with another label than the first's was accepted, a clock after the last match."""
        disputed = Signal(reset_less=True)
        first_label = hold(m, label, at_rank[0], name="first_label")
        with m.If(at_rank[0]):
            m.d.sync += disputed.eq(0)
        with m.Elif(accepted & (label != first_label)):
            m.d.sync += disputed.eq(1)
        return disputed

    def _vote(self, m: Module, at_rank: Any, wanted: Any, present: Any, score: Any, label: Any) -> Pipelined:
        """The label with the most weight. The latency counts from the first match."""
        config = self._config
        k = config.top_k
        lowest = Signal.like(score, reset_less=True)
        with m.If(at_rank[0] | (wanted & (score < lowest))):
            m.d.sync += lowest.eq(score)

        # The matches wait k clocks for the lowest score, then pass along a row of tallies, each of
        # which gains the weight of every later match with its label.
        voting = delay_flag(m, at_rank.any() & present, k, name="voting")
        voting_starts = delay_flag(m, at_rank[0], k, name="voting_starts")
        lowest_of_all = hold(m, lowest, voting_starts, name="lowest_of_all")
        surplus = delay(m, score, k) - Mux(voting_starts, lowest, lowest_of_all)
        weight = Signal(range(config.max_score + 2), reset_less=True)
        m.d.sync += weight.eq(Mux(voting, surplus + 1, 0))
        # A bit for each of the tallies that belong to the voter's own query.
        own = Signal(k - 1, reset_less=True)
        m.d.sync += own.eq(Mux(voting_starts, 0, Cat(1, own)))
        voter = delay(m, Mux(voting, delay(m, label, k), 0), name="voter")
        tally, tally_label = delay(m, weight), delay(m, voter)
        for stage in range(1, k):
            grown = Signal(range(k * (config.max_score + 1) + 1), name=f"tally{stage}", reset_less=True)
            m.d.sync += grown.eq(tally + Mux(own[stage - 1] & (tally_label == voter), weight, 0))
            tally, tally_label = grown, delay(m, tally_label)

        heaviest = Signal.like(tally, reset_less=True)
        vote = Signal.like(label, reset_less=True)
        with m.If(delay_flag(m, voting_starts, k + 1, name="vote_starts") | (tally > heaviest)):
            m.d.sync += [heaviest.eq(tally), vote.eq(tally_label)]
        return Pipelined(vote, 3 * k + 1)
