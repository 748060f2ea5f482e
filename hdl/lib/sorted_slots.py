"""The largest few of a run of items, by insertion."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from .arithmetic import exceeds
from .pipeline import delay, delay_flag
from .probes import Probed


def with_item(slots: Sequence[Any], item: Any, above: Any) -> list[Any]:
    """Sorted `slots` with `item` in its place, given a bit for each slot that it is `above`."""
    return [
        Mux(above[rank], Mux(above[rank - 1], slots[rank - 1], item) if rank else item, slot)
        for rank, slot in enumerate(slots)
    ]


class SortedSlots(Probed, wiring.Component):
    """Keeps the `count` largest items of a run in falling order. Of equal items, the earlier comes first.

    It takes an item on every clock with `valid`, and `slots` includes it after `LATENCY` clocks. `last` ends
    a run, with or without an item, and the next run may follow at once. A slot starts as `empty`, which every
    item must exceed. An item's lowest `payload_bits` are not compared.
    """

    LATENCY = 2

    def __init__(self, shape: Any, count: int, *, empty: int = 0, payload_bits: int = 0) -> None:
        self._empty, self._payload_bits = empty, payload_bits
        super().__init__(
            {"valid": In(1), "last": In(1), "item": In(shape), "slots": Out(data.ArrayLayout(shape, count))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        item = Value.cast(self.item)
        slots = [Signal(len(item), name=f"slot{rank}", reset_less=True) for rank in range(len(self.slots))]
        entering, ending = delay(m, item, name="entering"), delay_flag(m, self.last, name="ending")
        emptying = Signal(init=1)
        m.d.sync += emptying.eq(ending)

        def beats(other: Any) -> Any:
            return exceeds(item[self._payload_bits :], other[self._payload_bits :])

        # An item is compared while the one before it enters, so the outcomes move as the slots do.
        above = Signal(len(slots))
        beats_slot, beats_entering = [emptying | beats(slot) for slot in slots], beats(entering)
        beats_next = Cat(with_item(beats_slot, beats_entering, above))
        m.d.sync += above.eq(Mux(self.valid, Mux(ending, -1, beats_next), 0))
        m.d.sync += Cat(slots).eq(Cat(with_item(slots, entering, above)))
        with m.If(emptying):
            m.d.sync += [slot.eq(self._empty) for slot in slots[1:]]
            with m.If(~above[0]):
                m.d.sync += slots[0].eq(self._empty)
        m.d.comb += self.slots.eq(Cat(slots))
        self.probe(above=above)
        return m
