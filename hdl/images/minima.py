"""Min-hashing: of all the codes that hash to a region, keep the one of least rank."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.images.minima import NO_RANK, RANK_BITS, Family

from ..lib.pipeline import delay, delay_flag
from ..lib.ram import READ_LATENCY, Ram

MINIMA_LATENCY = 3 + READ_LATENCY


class Minima(wiring.Component):
    """Keeps the least hash rank that a picture's codes give to each region.

    It takes a `code` on each clock with `valid`, and has counted it `MINIMA_LATENCY` clocks later. It never
    stalls. Between pictures, `take` a `region`: its `rank` follows by `READ_LATENCY` clocks, and it is wiped.
    Every region must be taken after reset.
    """

    def __init__(self, family: Family) -> None:
        self._family = family
        super().__init__(
            {
                "valid": In(1),
                "code": In(len(family.taps)),
                "take": In(1),
                "region": In(family.region_bits),
                "rank": Out(RANK_BITS + 1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        family = self._family

        # Only a code's first repeat is hashed. Later ones change nothing, and hashes stay two clocks apart.
        code = Signal.like(self.code, name="previous_code")
        repeated = Signal()
        first_repeat = Signal()
        m.d.sync += first_repeat.eq(0)
        with m.If(self.valid):
            repeats = self.code == code
            m.d.sync += [
                code.eq(self.code),
                repeated.eq(repeats),
                first_repeat.eq(repeats & ~repeated & code.any()),
            ]
        with m.If(self.take):
            m.d.sync += code.eq(0)
        hashed = Signal(family.region_bits + RANK_BITS)
        for bit, output in enumerate(hashed):
            taps = (tap for tap, row in zip(code, family.hash_rows, strict=True) if row >> bit & 1)
            m.d.sync += output.eq(Cat(taps).xor())

        # At that spacing a read can miss only the previous hash's write.
        m.submodules.least = least = Ram(RANK_BITS + 1, family.regions)
        m.d.comb += [
            least.read_address.eq(Mux(self.take, self.region, hashed)),
            self.rank.eq(least.read_data),
        ]
        region = delay(m, least.read_address, READ_LATENCY, name="region")
        rank = delay(m, hashed[family.region_bits :], READ_LATENCY, name="rank")
        hashing, wiping = (
            delay_flag(m, first_repeat, 1 + READ_LATENCY),
            delay_flag(m, self.take, READ_LATENCY),
        )
        wrote = Signal()
        forwarded = wrote & (least.write_address == region)
        writes = wiping | hashing & Mux(forwarded, rank < least.write_data, rank < least.read_data)
        m.d.sync += least.write_enable.eq(writes)
        with m.If(wiping | hashing):
            m.d.sync += [
                wrote.eq(writes),
                least.write_address.eq(region),
                least.write_data.eq(Mux(wiping, NO_RANK, rank)),
            ]
        return m
