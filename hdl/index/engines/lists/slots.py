"""Steps through the slots that one name's postings occupy."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.probes import Probed
from neural_cortex.hdl.lib.ram import Ram

from ...engine import size_shape
from .contents import PoolImage
from .geometry import Geometry


class Slots(wiring.Component):
    """Generates the addresses of a name's slots, when they are fixed by its row.

    `rewind` goes to the pattern's first place and `step` to the next, at most once a clock and never past the
    last. From the clock after, `base` and `pointer` give the place's slot, and `head_base` its region.
    """

    setup_clocks = 0

    def __init__(self, geometry: Geometry, **more: Any) -> None:
        self._geometry = geometry
        super().__init__(
            {
                "row": In(range(geometry.config.rows)),
                "rewind": In(1),
                "step": In(1),
                "base": Out(geometry.links.base_shape),
                "pointer": Out(geometry.pointer_bits),
                "head_base": Out(geometry.heads.base_shape),
                **more,
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        offset = self._count(m)
        m.d.comb += self.pointer.eq(Cat(offset, self.row))
        return m

    def _count(self, m: Module) -> Any:
        geometry = self._geometry
        offset = Signal(geometry.run_bits)
        with m.If(self.rewind):
            m.d.sync += [offset.eq(0), self.base.eq(0), self.head_base.eq(0)]
        with m.Elif(self.step):
            m.d.sync += [
                offset.eq(offset + 1),
                self.base.eq(self.base + geometry.links.step),
                self.head_base.eq(self.head_base + geometry.heads.step),
            ]
        return offset


class PagedSlots(Probed, Slots):
    """Allocates pages of slots from each lane's pool, and generates the addresses of a name's slots.

    A name's pages form a linked list, and so do a lane's free pages. A new name takes the front of the free
    list, and a forgotten name's pages go back in one piece. `is_new` says that the name is new. `close` ends
    a write or, without `is_new`, an erase, of `size` postings. `fits` follows `lane` and `wanted` by
    `setup_clocks`. While `wiping`, `page` must count from 0 through every page. It never stalls.
    """

    setup_clocks = 3

    def __init__(self, geometry: Geometry, image: PoolImage | None) -> None:
        config = geometry.config
        self._image = image
        super().__init__(
            geometry,
            name=In(range(config.names)),
            lane=In(range(config.lanes)),
            is_new=In(1),
            close=In(1),
            size=In(size_shape(config)),
            wanted=In(size_shape(config)),
            fits=Out(1),
            wiping=In(1),
            page=In(range(geometry.pages)),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, image = self._geometry.config, self._image
        page = Signal(len(self.page), name="current_page", reset_less=True)
        width = max(len(page), 1)
        m.submodules.first = first = Ram(width, config.names, init=image and image.first)
        lanes = range(config.lanes)
        # All lanes' links to the next page share a word, which fills block RAMs better than a memory each.
        m.submodules.followers = ram = Ram(
            width * config.lanes, self._geometry.pages, init=image and image.following
        )
        followers = [ram.read_data.word_select(lane, width) for lane in lanes]
        free = Array(
            Signal(len(page), init=image.free[lane] if image else 0, name=f"free{lane}") for lane in lanes
        )
        taken = Array(
            Signal(
                range(config.lane_postings + 1), init=image.taken[lane] if image else 0, name=f"taken{lane}"
            )
            for lane in lanes
        )
        lane_free, lane_taken = (
            delay(m, free[self.lane], name="lane_free"),
            delay(m, taken[self.lane], name="lane_taken"),
        )
        m.d.sync += self.fits.eq(delay(m, lane_taken + self.wanted, name="needed") <= config.lane_postings)

        following = delay(m, Array(followers)[self.lane], name="following")
        offset = self._count(m)
        m.d.comb += self.pointer.eq(Cat(offset, page))
        with m.If(self.rewind):
            m.d.sync += page.eq(Mux(self.is_new, lane_free, first.read_data))
        with m.Elif(self.step & offset.all()):
            m.d.sync += page.eq(following)

        m.d.comb += [
            first.read_address.eq(self.name),
            first.write_address.eq(self.name),
            first.write_data.eq(lane_free),
            first.write_enable.eq(self.close & self.is_new),
        ]
        follower = Signal(width)
        edited = Cat(Mux(self.wiping | (self.lane == lane), follower, followers[lane]) for lane in lanes)
        m.d.comb += [
            follower.eq(Mux(self.wiping, self.page + 1, lane_free)),
            ram.read_address.eq(page),
            ram.write_address.eq(delay(m, Mux(self.wiping, self.page, page), name="address")),
            ram.write_data.eq(delay(m, edited, name="edited")),
            ram.write_enable.eq(
                delay_flag(m, self.wiping | (self.close & ~self.is_new), name="write_enable")
            ),
        ]
        self.probe(offset=offset, taken=taken, lane_taken=lane_taken, page_rams=[first, ram])
        with m.If(self.wiping):
            m.d.sync += [signal.eq(0) for signal in (*free, *taken)]
        with m.Elif(self.close):
            m.d.sync += [
                free[self.lane].eq(Mux(self.is_new, following, first.read_data)),
                taken[self.lane].eq(Mux(self.is_new, lane_taken + self.size, lane_taken - self.size)),
            ]
        return m
