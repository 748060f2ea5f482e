"""A set index's dense columns, which a search counts from bitmaps and not from their lists."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import at_least
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, register
from neural_cortex.hdl.lib.probes import Probed
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from .bitmaps import Bitmaps
from .contents import Image
from .shape import SweepShape, dense_index_bits, dense_table, most_dense_features
from .tally import tally


def column_ports(config: IndexConfig) -> dict[str, wiring.Member]:
    """What the lists do with the column of `feature`: a query `searches` it, or a job makes an `edit`.

    After the edit, the column `holds_name` or does not. `is_dense` follows `feature` by `READ_LATENCY`
    clocks. `probed` comes with or after a search's last probe.
    """
    return {
        "feature": In(range(config.columns)),
        "searches": In(1),
        "probed": In(1),
        "edit": In(1),
        "holds_name": In(1),
        "is_dense": Out(1),
    }


def dense_number(m: Module, config: IndexConfig, feature: Any) -> tuple[Any, Any]:
    """Whether the column of `feature` is dense, and its number among those, `READ_LATENCY` clocks later."""
    dense, shape, index_bits = config.dense, dense_table(config), dense_index_bits(config)
    number_bits, table = ceil_log2(len(dense)), [0] * shape.depth
    for number, column in enumerate(dense):
        table[column % (1 << index_bits)] = (
            1 << shape.width - 1 | column >> index_bits << number_bits | number
        )
    m.submodules.numbers = numbers = Ram(shape.width, shape.depth, init=table)
    in_table = delay(m, ~at_least(feature, dense[-1] + 1), READ_LATENCY, name="in_table")
    m.d.comb += numbers.read_address.eq(feature)
    is_dense, high = in_table & numbers.read_data[-1], numbers.read_data[number_bits:-1]
    if len(high):
        is_dense &= high == delay(m, feature[index_bits:], READ_LATENCY, name="high_bits")
    return is_dense, numbers.read_data[:number_bits]


class DenseColumns(Probed, wiring.Component):
    """Notes which dense columns a query probes, and adds up their bitmaps for one burst of names at a time.

    A burst takes a clock for each of those columns, and `ready` is high when only the last is left. The sweep
    may then `start` the burst. `continues` is high for each further word that it reads, and `counts` follows
    both by `latency` clocks. A search ends with `last_burst`. The next one's columns are noted meanwhile.

    An edit is of the `chosen` names of `word`. While `wiping`, `wiped` must count through `bitmap_words`.
    `is_wipe` is high throughout that job. Edits take `edit_clocks` longer than those of the lists.
    """

    def __init__(self, config: IndexConfig, shape: SweepShape, image: Image | None) -> None:
        self._config, self._shape = config, shape
        self._bitmaps = Bitmaps(shape, most_dense_features(config), image and image.bitmaps(shape))
        self.latency = READ_LATENCY + 1 + self._bitmaps.latency
        self.edit_clocks = shape.slices
        super().__init__(
            {
                **column_ports(config),
                "ready": Out(1),
                "start": In(1),
                "continues": In(1),
                "last_burst": In(range(shape.bursts)),
                "counts": Out(self._bitmaps.counts.shape()),
                "word": In(range(shape.words)),
                "chosen": In(shape.width),
                "is_wipe": In(1),
                "wiping": In(1),
                "wiped": In(range(shape.bitmap_words)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, most = self._shape, most_dense_features(self._config)
        m.submodules.bitmaps = bitmaps = self._bitmaps
        is_dense, number = dense_number(m, self._config, self.feature)
        m.d.comb += self.is_dense.eq(is_dense)

        # Each query's dense columns are listed in its own half of `noted`.
        place_bits = ceil_log2(most)
        m.submodules.noted = noted = Ram(max(len(number), 1), 2 << place_bits)
        notes = delay_flag(m, delay_flag(m, self.searches, READ_LATENCY) & self.is_dense, name="notes")
        listed = delay_flag(m, self.probed, READ_LATENCY + 2, name="listed")
        filling, length = Signal(name="filling"), Signal(range(most + 1), name="length")
        lengths = Array(Signal.like(length, name=f"length{half}", reset_less=True) for half in range(2))
        m.d.comb += [
            noted.write_address.eq(Cat(length[:place_bits], filling)),
            noted.write_data.eq(delay(m, number, name="number")),
            noted.write_enable.eq(notes),
        ]
        with m.If(listed):
            m.d.sync += [lengths[filling].eq(length), length.eq(0), filling.eq(~filling)]
        with m.Elif(notes):
            m.d.sync += length.eq(length + 1)

        half, active = Signal(name="half"), Signal(name="active")
        place, burst = register("place", place_bits), register("burst", range(shape.bursts))
        last_but_one = Signal.like(place, name="last_but_one")
        has_one, has_two, first = (
            Signal(name=name, reset_less=True) for name in ("has_one", "has_two", "first")
        )
        ends = self.start & (burst == self.last_burst)
        waiting = tally(m, listed, ends, 2, "waiting")
        with m.If(~active):
            m.d.sync += [
                active.eq(waiting[0]),
                self.ready.eq(waiting[0] & ~at_least(lengths[half], 2)),
                has_one.eq(at_least(lengths[half], 1)),
                has_two.eq(at_least(lengths[half], 2)),
                last_but_one.eq(lengths[half] - 2),
            ]
            m.d.sync += [place.eq(0), first.eq(1), burst.eq(0)]
        with m.Elif(self.start):
            m.d.sync += [place.eq(0), first.eq(1), burst.eq(burst + 1), self.ready.eq(~has_two & ~ends)]
            with m.If(ends):
                m.d.sync += [active.eq(0), half.eq(~half)]
        with m.Elif(~self.ready):
            m.d.sync += [place.eq(place + 1), first.eq(0), self.ready.eq(place == last_but_one)]
        adds = active & (~self.ready | self.start)
        m.d.comb += noted.read_address.eq(Cat(place, half))

        slice_bits = ceil_log2(shape.slices)
        edits = delay_flag(m, self.edit, READ_LATENCY) & self.is_dense & ~self.is_wipe
        searched = Cat(noted.read_data[: len(number)], delay(m, burst, READ_LATENCY))
        adding = delay_flag(m, adds, READ_LATENCY, name="adding")
        edited = Mux(self.is_wipe, self.wiped, Cat(number, self.word[slice_bits:]))
        access = Signal.like(bitmaps.access, name="access", reset_less=True)
        m.d.sync += [
            access.address.eq(Mux(adding, searched, edited)),
            access.add.eq(adding),
            access.first.eq(adding & delay(m, first, READ_LATENCY)),
            access.value.eq(delay(m, self.holds_name, READ_LATENCY)),
            access.chosen.eq(self.chosen),
        ]
        selected = Cat(self.is_wipe | (self.word[:slice_bits] == index) for index in range(shape.slices))
        m.d.comb += [
            bitmaps.access.eq(access),
            bitmaps.edit.eq(delay_flag(m, edits | self.wiping, name="edit")),
            bitmaps.selected.eq(delay(m, selected, name="selected")),
            bitmaps.first_due.eq(delay(m, self.start & has_one, READ_LATENCY + 1, name="first_due")),
            bitmaps.next_due.eq(delay(m, self.continues, READ_LATENCY + 1)),
            self.counts.eq(bitmaps.counts),
        ]
        self.probe(
            scratch_rams=[noted], waiting=waiting, listed=listed, length=length, most=most, edits=edits
        )
        return m
