"""The patterns that the views have learned, in the packed engine's rows."""

from itertools import accumulate
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import PACKED
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.contents import Part
from neural_cortex.golden.monitor.views import LEVELS, View

from ..index.engines.packed.geometry import Geometry
from ..index.engines.packed.row_memory import RowMemory
from ..index.engines.packed.scorer import Scorer
from ..lib.arithmetic import larger, largest
from ..lib.pipeline import delay, delay_flag, register
from .layout import give_words, of_view, pattern_layout, saved, saved_number, state_ports, view_shape


def geometry_of(config: MonitorConfig) -> Geometry:
    """The views' names follow one another. With a radius that spans the levels, no distance is clipped."""
    names = sum(view.names for view in config.views)
    regions = max(config.regions, 2)  # An index of one region would hold sets.
    return Geometry(
        IndexConfig(regions, LEVELS, names, engine=PACKED.name, lanes=config.lanes, radius=LEVELS - 1),
        bounded=False,
    )


class PatternMemory(wiring.Component):
    """Finds the distance from `pattern` to the nearest that `view` has stored, a row of names a clock.

    `found` pulses with the `distance`, which then holds, about 14 clocks after the last row in use, and
    `measuring` a clock before it. `store` may follow, and the memory is `idle` again when that has landed.
    `view` is steady from a clock before `search`, and the other inputs from `search`, until then.
    """

    def __init__(self, config: MonitorConfig, contents: Contents | None) -> None:
        self._config, self._contents, self._geometry = config, contents, geometry_of(config)
        firsts = accumulate((view.names for view in config.views), initial=0)
        self._first_names = dict(zip(config.views, firsts, strict=False))
        super().__init__(
            {
                "view": In(view_shape(config)),
                "pattern": In(pattern_layout(config)),
                "search": In(1),
                "measuring": Out(1),
                "found": Out(1),
                "distance": Out(config.distance_bits),
                "is_empty": Out(1),
                "store": In(1),
                "protects": In(1),
                **state_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, place, lane_bits = self._config, self.place, self._config.lanes.bit_length() - 1
        m.submodules.rows = rows = RowMemory(self._geometry, self._named_patterns())
        count, next_name, protected, is_full = self._keep_names(m)
        first_row = of_view(
            m, config, self.view, "first_row", lambda each: self._first_names[each] >> lane_bits
        )

        # Scan the rows in use. A lone row is scanned even if there is none, and then its score is not used.
        scanning = Signal()
        row = register("row", range(self._geometry.depth))
        names_left = register("names_left", len(count))
        is_last = (names_left - 1 - config.lanes)[-1]
        m.d.sync += [scanning.eq(self.search | scanning & ~is_last), self.is_empty.eq(count == 0)]
        with m.If(scanning):
            m.d.sync += [row.eq(row + 1), names_left.eq(names_left - config.lanes)]
        with m.Else():
            m.d.sync += [
                row.eq(first_row + Mux(self.search, 0, place.index[lane_bits:])),
                names_left.eq(count),
            ]
        m.d.comb += rows.read_address.eq(row)
        self._find_nearest(m, rows, scanning)

        # A row's first pattern goes to every lane. The copies change no distance, so no row needs wiping.
        begins_row = (next_name[:lane_bits] == 0) & ~is_full
        storing = delay_flag(m, self.store, name="storing")
        m.d.comb += [
            rows.write.eq(storing),
            rows.write_all.eq(delay_flag(m, self.store & begins_row, name="fills_row")),
            rows.write_address.eq(delay(m, first_row + next_name[lane_bits:], name="next_row")),
            rows.lane.eq(delay(m, Mux(self.store, next_name, place.index)[:lane_bits], name="chosen_lane")),
        ]
        m.d.comb += [
            kept.eq(level) for kept, level in zip(rows.written_entry.levels, self.pattern, strict=False)
        ]
        landed = delay_flag(m, storing, RowMemory.WRITE_CLOCKS, name="landed")
        is_busy = Signal()
        m.d.sync += is_busy.eq(self.store | is_busy & ~landed)
        m.d.comb += self.idle.eq(~is_busy)

        level = delay(m, rows.fetched.levels[place.column], name="listed_level")
        pattern_word = Mux(place.is_count, count, level)
        give_words(m, self, {Part.PATTERNS: pattern_word, Part.PROTECTED: protected, Part.NEXT: next_name})
        return m

    def _find_nearest(self, m: Module, rows: RowMemory, scanning: Any) -> None:
        geometry, counts = self._geometry, []
        for lane, entry in enumerate(rows.entries):
            m.submodules[f"scorer{lane}"] = scorer = Scorer(geometry, None)
            m.d.comb += scorer.levels.eq(entry.levels)
            m.d.comb += [asked.eq(level) for asked, level in zip(scorer.query, self.pattern, strict=False)]
            m.d.comb += [reach.eq(LEVELS) for reach in scorer.reaches]
            counts.append(scorer.count)
        row_best = largest(m, counts, "row_best")
        scored = delay_flag(
            m, scanning, rows.LATENCY + geometry.scorer_latency + row_best.latency, name="scored"
        )
        best = register("best", len(row_best.value))
        m.d.sync += best.eq(Mux(scored, larger(row_best.value, best), 0))
        ends = delay_flag(m, scored, name="was_scored") & ~scored
        m.d.comb += self.measuring.eq(ends)
        m.d.sync += self.found.eq(ends)
        with m.If(ends):
            m.d.sync += self.distance.eq(Mux(self.is_empty, 0, geometry.config.max_score - best))

    def _keep_names(self, m: Module) -> tuple[Any, Any, Any, Any]:
        """Of `view`: the names in use, the next to take, those protected, and whether all are in use."""
        config, contents = self._config, self._contents

        def stored(view: View) -> int:
            return 0 if (patterns := saved(contents, f"{view.name}_patterns")) is None else len(patterns)

        def registers(key: str, starting: Any = None) -> dict[View, Any]:
            starting = starting or (lambda view: saved_number(contents, f"{view.name}_{key}"))
            return {
                view: Signal(range(view.names + 1), name=f"{view.name}_{key}", init=starting(view))
                for view in config.views
            }

        counts, nexts, protections = registers("count", stored), registers("next"), registers("protected")
        count, next_name, protected = (
            of_view(m, config, self.view, name, each.get)
            for name, each in (("count", counts), ("next_name", nexts), ("protected_names", protections))
        )
        is_full = of_view(m, config, self.view, "is_full", lambda view: counts[view][-1])
        grown = delay(m, count + ~is_full, name="grown")
        has_share = of_view(m, config, self.view, "has_share", lambda view: counts[view][-2:].any())
        wraps = of_view(m, config, self.view, "wraps", lambda view: nexts[view][:-1].all())
        following = delay(m, Mux(wraps, protected, next_name + 1), name="following")
        in_next, in_protected = (
            delay(m, self.place.part == part, name=f"in_{part.name.lower()}")
            for part in (Part.NEXT, Part.PROTECTED)
        )
        for number, view in enumerate(config.views):
            with m.If(self.clear):
                m.d.sync += Cat(counts[view], nexts[view], protections[view]).eq(0)
            with m.Elif(self.view == number):
                with m.If(self.store):
                    m.d.sync += [counts[view].eq(grown), nexts[view].eq(following)]
                    with m.If(self.protects):
                        m.d.sync += protections[view].eq(Mux(has_share, view.names // 2, grown))
                with m.If(self.writes & in_next):
                    m.d.sync += nexts[view].eq(self.word)
                with m.If(self.writes & in_protected):
                    m.d.sync += protections[view].eq(self.word)
        return count, next_name, protected, is_full

    def _named_patterns(self) -> Contents | None:
        """The saved patterns as the contents of one index."""
        if saved(self._contents, "row") is None:
            return None
        regions, names, features = self._geometry.config.regions, [], []
        for view, first in self._first_names.items():
            patterns = saved(self._contents, f"{view.name}_patterns")
            names.append(first + np.arange(len(patterns)))
            features.append(np.pad(patterns, ((0, 0), (0, regions - view.regions))))
        named = np.concatenate(names)
        return {"names": named, "features": np.concatenate(features), "contexts": np.zeros_like(named)}
