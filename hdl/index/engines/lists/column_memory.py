"""One lane's share of every column: its links, and the loop that follows them."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.probes import Probed
from neural_cortex.hdl.lib.queue import Queue
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from .contents import LaneImage
from .counting import posting_layout
from .geometry import Geometry

# The prober may issue this many more probes after a queue becomes almost full.
STALL_LATENCY = 3


class ColumnMemory(Probed, wiring.Component):
    """Keeps one lane's posting lists, and follows them at one posting a clock.

    It follows four chains in turn, which hides the RAM's latency. `access` comes with its column's `head`,
    and `new_head` is what to write back a clock later. Only a `selected` lane is written.

    Every probe is announced by `issued`, and later arrives with `head_valid`. None may be issued while
    `almost_full`. Each posting that is followed appears on `posting`, and
    `busy` falls after the last. `abort` cuts every chain short. While no chain is being followed, the link
    that `access` names is on `link` after `LINK_LATENCY` clocks, and the head on `seen_head` after one.
    """

    LINK_LATENCY = 1 + READ_LATENCY + 1

    def __init__(self, geometry: Geometry, image: LaneImage | None) -> None:
        self._geometry = geometry
        self._image = image
        config = geometry.config
        self.row_latency = READ_LATENCY if config.pooled else 0
        super().__init__(
            {
                "selected": In(1),
                "written_row": In(range(config.rows)),
                "access": In(geometry.access),
                "head": In(geometry.head),
                "new_head": Out(geometry.head),
                "issued": In(1),
                "head_valid": In(1),
                "abort": In(1),
                "almost_full": Out(1),
                "busy": Out(1),
                "posting": Out(posting_layout(config)),
                "seen_head": Out(geometry.link),
                "link": Out(geometry.link),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, config, access = self._geometry, self._geometry.config, self.access
        chain = data.StructLayout(
            {
                "base": geometry.links.base_shape,
                "pointer": geometry.pointer_bits,
                "weight": geometry.weight_shape,
            }
        )

        # This register takes the head that was read, or the word that replaces it.
        head = Signal(geometry.link, name="head_q", reset_less=True)
        replaced = access.replace & self.selected
        m.d.sync += [
            head.target.eq(Mux(replaced | self.head.end, access.word.target, self.head.target)),
            head.end.eq(Mux(replaced, access.word.end, self.head.end)),
        ]

        # Chains wait here to enter the loop. Short chains end quickly, so they need a deeper queue.
        height = 0 if config.dense else config.rows * config.longest // geometry.heads.words
        capacity = 5 if height >= 16 else 9 if height >= 4 else 17
        m.submodules.waiting = waiting = Queue(chain, capacity)
        has_chain = delay_flag(m, access.probe & ~self.head.end, name="has_chain")
        m.d.comb += [
            waiting.push.eq(has_chain),
            waiting.item.base.eq(delay(m, access.base, name="base")),
            waiting.item.pointer.eq(head.target),
            waiting.item.weight.eq(delay(m, access.weight, name="probe_weight")),
        ]

        # The loop: choose a slot, read its link for two clocks, register it, and choose again.
        cursor = Signal(chain, reset_less=True)
        following = Signal()
        link = Signal(geometry.link, name="link_q", reset_less=True)
        continues = Signal()
        chosen = Signal(chain)
        returning = delay(m, cursor, READ_LATENCY + 1)
        with m.If(continues):
            m.d.comb += [chosen.eq(returning), chosen.pointer.eq(link.target)]
        with m.Elif(waiting.out.valid):
            m.d.comb += chosen.eq(waiting.out.payload)
        with m.Else():
            m.d.comb += [chosen.base.eq(access.base), chosen.pointer.eq(access.pointer)]
        address = delay(m, geometry.links.address(chosen.base, chosen.pointer), name="address")
        image = self._image
        m.submodules.links = links = Ram(
            geometry.link.size, geometry.links.words, init=image and image.links, single_port=True
        )
        asked = delay_flag(m, following)
        answered = delay_flag(m, asked)
        writes = delay_flag(m, access.write_link & self.selected, name="writes")
        m.d.comb += [
            waiting.out.ready.eq(~continues),
            links.read_address.eq(address),
            links.write_address.eq(address),
            links.write_data.eq(head),
            links.write_enable.eq(writes),
        ]
        m.d.sync += [
            cursor.eq(chosen),
            following.eq(continues | waiting.out.valid),
            link.eq(links.read_data),
            continues.eq(answered & ~links.read_data[-1] & ~self.abort),
        ]

        prepends = delay_flag(m, access.prepend & self.selected, name="prepends")
        m.d.comb += [
            self.new_head.target.eq(Mux(prepends, cursor.pointer, head.target)),
            self.new_head.end.eq(head.end & ~prepends),
            self.seen_head.eq(head),
            self.link.eq(link),
            self.posting.valid.eq(delay_flag(m, following, self.row_latency)),
            self.posting.weight.eq(delay(m, cursor.weight, self.row_latency, name="weight")),
            self.posting.row.eq(self._row_of(m, cursor.pointer[geometry.run_bits :], prepends)),
        ]

        pending = Signal(range(capacity + 1))
        empty_column = delay_flag(m, self.head_valid & ~(access.probe & ~self.head.end), name="empty_column")
        started = delay_flag(m, waiting.out.valid & ~continues, name="started")
        m.d.sync += [
            pending.eq(pending + self.issued - empty_column - started),
            self.almost_full.eq(pending >= capacity - STALL_LATENCY),
            self.busy.eq((pending != 0) | following | asked | answered | continues),
        ]
        self.probe(capacity=capacity, pending=pending, following=following, pointer_rams=[links])
        self.probe(has_chain=has_chain, empty_column=empty_column, started=started)
        return m

    def _row_of(self, m: Module, run: Any, prepends: Any) -> Any:
        geometry, image = self._geometry, self._image
        if not geometry.config.pooled:
            return run
        m.submodules.owners = owners = Ram(
            max(len(self.written_row), 1), geometry.pages, init=image and image.owners
        )
        m.d.comb += [
            owners.read_address.eq(run),
            owners.write_address.eq(run),
            owners.write_data.eq(self.written_row),
            owners.write_enable.eq(prepends),
        ]
        self.probe(page_rams=[owners])
        return owners.read_data
