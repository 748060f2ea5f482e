"""The largest few of a run of items, by insertion."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from .arithmetic import exceeds
from .pipeline import delay, delay_flag
from .probes import Probed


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
        for rank, slot in enumerate(slots):
            moves_down = above[rank - 1] if rank else 0
            beats_new = Mux(moves_down, beats_slot[rank - 1], beats_entering)
            m.d.sync += above[rank].eq(self.valid & (ending | Mux(above[rank], beats_new, beats_slot[rank])))
            with m.If(emptying & (~above[0] if rank == 0 else 1)):
                m.d.sync += slot.eq(self._empty)
            with m.Elif(above[rank]):
                m.d.sync += slot.eq(Mux(moves_down, slots[rank - 1], entering))
        m.d.comb += self.slots.eq(Cat(slots))
        self.probe(above=above)
        return m
