"""Selecting one lane out of many, with less than one gate for each lane.

A lane's number is decoded in two halves: its group, and its place in the group. Each group has a register
that is 0 unless the group is chosen, which maps to the flip-flops' synchronous reset.
"""

from typing import Any

from amaranth import Cat, Module, Mux

from neural_cortex.hdl.lib.arithmetic import any_of
from neural_cortex.hdl.lib.pipeline import Pipelined, delay

CHOICE_CLOCKS = 2


def _halves(lane: Any, lanes: int) -> tuple[Any, Any]:
    half = len(lane) - len(lane) // 2
    places = Cat(lane[:half] == place for place in range(1 << half))
    return places, Cat(lane[half:] == group for group in range(-(-lanes >> half)))


def choose_lanes(m: Module, lane: Any, lanes: int, *, one: Any = 1, every: Any = 0) -> Any:
    """A bit for each lane, `CHOICE_CLOCKS` later: that of `lane` with `one`, and all with `every`."""
    places, groups = _halves(lane, lanes)
    places = delay(m, Mux(every, -1, places)[: len(places)], name="places")
    others = delay(m, Mux(every, 0, ~Mux(one, groups, 0))[: len(groups)], name="other_groups")
    return Cat(delay(m, Mux(other, 0, places), name="chosen") for other in others)[:lanes]


def bit_of_lane(m: Module, bits: Any, lane: Any) -> Pipelined:
    """`bits[lane]`, for a `lane` that has been stable for a clock."""
    places, groups = _halves(lane, len(bits))
    places, others, width = (
        delay(m, places, name="places"),
        delay(m, ~groups, name="other_groups"),
        len(places),
    )
    gated = [
        delay(m, Mux(other, 0, bits[i * width : (i + 1) * width]), name=f"group{i}")
        for i, other in enumerate(others)
    ]
    group = any_of(m, gated)
    return Pipelined(delay(m, (group.value & places).any(), name="bit"), group.latency + 2)
