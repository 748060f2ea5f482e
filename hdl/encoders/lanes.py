"""One sample's way to a projection: its level, its row of weights, and whether it is far."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.encoders import CategoryColumn, TableEncoder
from neural_cortex.golden.encoders.numeric import EvenSteps
from neural_cortex.golden.encoders.outside import ZONES, Fence
from neural_cortex.golden.encoders.projection import first_rows

from ..lib.arithmetic import exceeds, largest
from ..lib.pipeline import Pipelined, delay, register
from .levels import LevelSearch, search_latency
from .tables import LOOKUP_LATENCY, look_up

_STEPS_LATENCY = LOOKUP_LATENCY + 3
_BITS_AT_ONCE = 8


def lane_latency(encoder: TableEncoder) -> int:
    levels = _STEPS_LATENCY if encoder.even_steps else search_latency(encoder.edges, in_ram=True)
    zones = LOOKUP_LATENCY + 3 + (encoder.sample_bits // _BITS_AT_ONCE - 1).bit_length()
    return max(levels, zones) + 1


def factor_bits(encoder: TableEncoder) -> int:
    assert encoder.projection
    return max(1, *encoder.projection.highest_levels(encoder.fields)).bit_length()


class Lane(wiring.Component):
    """Serves the inputs at `places`, of which `turn` chooses one. Its outputs are `latency` clocks late.

    `sample` must be saturated already. The projection is to add `factor` times the weights in `row`, which
    is only meaningful for a table with text. A sample that is not `taken` has a factor of 0.
    """

    def __init__(self, encoder: TableEncoder, places: Sequence[int]) -> None:
        assert encoder.projection
        self._encoder, self._projection, self._places = encoder, encoder.projection, places
        self.latency = lane_latency(encoder)
        super().__init__(
            {
                "turn": In(range(len(places))),
                "sample": In(signed(encoder.sample_bits)),
                "taken": In(1),
                "present": In(1),
                "factor": Out(factor_bits(encoder)),
                "row": Out(range(len(encoder.projection.weights))),
                "known": Out(1),
                "far": Out(1),
                "zone": Out(range(ZONES)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        column = look_up(m, "columns", self._columns(), self.turn)
        sample, last_clock = delay(m, self.sample, LOOKUP_LATENCY), self.latency - 1

        def at_last(name: str) -> Any:
            return _delayed(m, column[name], last_clock - LOOKUP_LATENCY, name)

        below = delay(m, exceeds(column["low"], sample), name="below")
        above = delay(m, exceeds(sample, column["high"]), name="above")
        outside = Pipelined(below | above, LOOKUP_LATENCY + 1).at(m, last_clock, "outside")
        zone, trained = self._zone(m, sample, column)
        level = self._level(m, sample, column).at(m, last_clock, "level")

        is_text, taken = at_last("is_text"), delay(m, self.taken, last_clock)
        present = delay(m, self.taken & self.present, last_clock, name="present") & ~(is_text & outside)
        outputs = {
            "factor": Mux(taken, Mux(present & ~is_text, level, at_last("fill")), 0),
            "known": present & at_last("is_scored"),
            "far": present & outside & ~trained.at(m, last_clock, "trained"),
            "zone": zone.at(m, last_clock, "zone"),
        }
        if self._encoder.has_text:
            code = delay(m, sample[: len(self.row)], last_clock - LOOKUP_LATENCY, name="code")
            outputs["row"] = Mux(present & is_text, at_last("first_row") + code, at_last("last_row"))
        for name, value in outputs.items():
            port = getattr(self, name)
            m.d.sync += (result := register(f"found_{name}", port.shape())).eq(value)
            m.d.comb += port.eq(result)
        return m

    def _columns(self) -> dict[str, list[int]]:
        """What the lane knows of each of its inputs. The fence of a text is the range of its categories."""
        encoder, projection = self._encoder, self._projection
        fences, steps, rows = encoder.fences, encoder.even_steps, first_rows(encoder.fields)
        zones = sorted({zone for place in self._places for zone in _trained_zones(fences[place])})

        def entry(place: int) -> dict[str, int]:
            column, fence, scored = encoder.inputs[place], fences[place], place < len(encoder.fields)
            fill = projection.fills[place] if scored else 0
            if is_text := isinstance(column, CategoryColumn):
                fence, fill = Fence(0, len(column.categories) - 1, fence.limit), projection.category_level
            has_rows = scored and encoder.has_text
            trained = _trained_zones(fence)
            return {
                "low": fence.low,
                "high": fence.high,
                "centre": fence.centre,
                "fill": fill,
                "is_text": int(is_text),
                "is_scored": int(scored),
                "first_row": rows[place] if has_rows else 0,
                "last_row": rows[place + 1] - 1 if has_rows else 0,
                **(steps[place] if steps and scored else EvenSteps(0, 0, 0))._asdict(),
                **{f"zone_{zone}": int(zone in trained) for zone in zones},
            }

        entries = [entry(place) for place in self._places]
        return {key: [each[key] for each in entries] for key in entries[0]}

    def _zone(self, m: Module, sample: Any, column: dict[str, Any]) -> tuple[Pipelined, Pipelined]:
        """The sample's side and octave of distance, and whether training had an outlier there."""
        distance = delay(m, sample - column["centre"], name="distance")
        below = distance[-1]
        magnitude = (distance ^ below.replicate(len(distance)))[: self._encoder.sample_bits]
        octaves = []
        for low in range(0, len(magnitude), _BITS_AT_ONCE):
            octaves.append(octave := register(f"octave_from_{low}", range(ZONES // 2)))
            m.d.sync += octave.eq(0)
            for bit in range(low, min(low + _BITS_AT_ONCE, ZONES // 2 - 1)):
                with m.If(magnitude[bit]):
                    m.d.sync += octave.eq(bit + 1)
        highest = largest(m, octaves, "octave")
        zone = Cat(highest.value, delay(m, below, highest.latency + 1, name="side"))
        matches = (
            (zone == int(key.removeprefix("zone_"))) & _delayed(m, flag, highest.latency + 2, key)
            for key, flag in column.items()
            if key.startswith("zone_")
        )
        clock = LOOKUP_LATENCY + 2 + highest.latency
        return Pipelined(zone, clock), Pipelined(delay(m, Cat(matches).any(), name="trained"), clock + 1)

    def _level(self, m: Module, sample: Any, column: dict[str, Any]) -> Pipelined:
        encoder = self._encoder
        if not (steps := encoder.even_steps):
            every_edge = [*encoder.edges, *[()] * len(encoder.watched)]
            edges = [every_edge[place] for place in self._places]
            m.submodules.search = search = LevelSearch(edges, encoder.sample_bits, in_ram=True)
            m.d.comb += [search.field.eq(self.turn), search.sample.eq(self.sample)]
            return Pipelined(search.level, search.latency)

        span = max(1, *(each.top.bit_length() + each.shift for each in steps))
        offset = delay(m, sample - column["origin"], name="offset")
        under = delay(m, offset[-1], name="under")
        over = delay(m, offset[span:-1].any(), name="over")
        whole = delay(m, offset[:span] >> _delayed(m, column["shift"], 1, "shift"), name="whole_steps")
        top = _delayed(m, column["top"], 2, "top")
        level = Mux(under, 0, Mux(over | exceeds(whole, top), top, whole))[: len(self.factor)]
        return Pipelined(delay(m, level, name="level"), _STEPS_LATENCY)


def _delayed(m: Module, entry: Any, clocks: int, name: str) -> Any:
    return entry if isinstance(entry, Const) else delay(m, entry, clocks, name=name)


def _trained_zones(fence: Fence) -> set[int]:
    zones = fence.trained_zones
    return {zone for zone in range(zones.bit_length()) if zones >> zone & 1}
