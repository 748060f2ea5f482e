"""An early lower bound on a search's k-th score, from its seeds alone."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.arithmetic import exceeds
from neural_cortex.hdl.lib.pipeline import delay_flag
from neural_cortex.hdl.lib.sorted_slots import SortedSlots

from ...engine import score_shape
from ...selection import tournament
from .geometry import Geometry


class SeedFloor(wiring.Component):
    """Finds the best seed score in each group of lanes, and then the k-th best of those.

    At least k different names reach that score, so it is a `floor` under the true k-th score. It is nearly
    as high as the selector's, which comes much later because the selector takes the seeds' names one by one.

    It watches the selector's input, where a search's first rows are its seeds. `floor` rises for
    `geometry.seed_floor_clocks` after the last seed, and falls to 0 within that time after `last`.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        score = score_shape(geometry.config)
        scores = data.ArrayLayout(score, geometry.config.lanes)
        super().__init__({"valid": In(1), "last": In(1), "scores": In(scores), "floor": Out(score)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, groups = self._geometry, self._geometry.floor_groups
        # Neighbouring lanes hold alike names, so they go to different groups.
        winners = [tournament(m, list(self.scores)[group::groups], clocks=0)[0] for group in range(groups)]
        latency = winners[0].latency
        valid, ends = (
            delay_flag(m, self.valid, latency),
            delay_flag(m, self.valid & self.last, latency, name="ends"),
        )

        seen = Signal(range(geometry.seeds + 1), name="seeds_seen")
        unsorted = Signal(range(groups + 1), name="groups_unsorted")
        is_seed, sorting = valid & (seen != geometry.seeds), unsorted != 0
        with m.If(ends):
            m.d.sync += [seen.eq(0), unsorted.eq(0)]
        with m.Elif(is_seed):
            m.d.sync += [seen.eq(seen + 1), unsorted.eq(Mux(seen == geometry.seeds - 1, groups, 0))]
        with m.Elif(sorting):
            m.d.sync += unsorted.eq(unsorted - 1)

        best = [Signal.like(self.floor, name=f"best{group}", reset_less=True) for group in range(groups)]
        for group, winner in enumerate(winners):
            score = winner.at(m, latency)
            with m.If(sorting):
                m.d.sync += best[group].eq(best[min(group + 1, groups - 1)])
            with m.Elif(is_seed & ((seen == 0) | exceeds(score, best[group]))):
                m.d.sync += best[group].eq(score)

        m.submodules.highest = highest = SortedSlots(len(self.floor), geometry.config.ranks)
        m.d.comb += [
            highest.valid.eq(sorting),
            highest.item.eq(best[0]),
            highest.last.eq(ends),
            self.floor.eq(highest.slots[-1]),
        ]
        return m
