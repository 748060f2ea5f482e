"""The compact features: a min-hash sketch of the set of local codes in a picture."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import crc
from amaranth.utils import exact_log2

from neural_cortex.golden.images.minima import RANK_BITS
from neural_cortex.golden.images.sketch import (
    CHECK_REGIONS,
    COLUMN_BITS,
    INK_VOTES,
    NEIGHBOURS,
    REGIONS,
    RINGS,
    STRIP,
)

from ..lib.pipeline import delay_flag
from .extractor import Extractor
from .minima import MINIMA_LATENCY, Minima
from .window import Window


class Sketch(Extractor):
    """Extracts a min-hash sketch of the local codes in a picture.

    It never stalls a frame's pixels. About 17 rows after the last one it gives a place every four clocks.
    """

    def __init__(self, side: int) -> None:
        super().__init__(side, COLUMN_BITS)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.neighbours = neighbours = Window(self.side, NEIGHBOURS)
        m.submodules.codes = codes = Window(self.side, RINGS.taps + STRIP.taps)
        m.submodules.rings = rings = Minima(RINGS)
        m.submodules.strip = strip = Minima(STRIP)
        m.submodules.checksum = checksum = crc.catalog.CRC32_ISO_HDLC(data_width=1).create()

        push = self.pixels.valid & self.pixels.ready
        has_ink = Signal()
        cursor = Signal(range(REGIONS))
        m.d.sync += [
            codes.push.eq(neighbours.valid),
            codes.pixel.eq(sum(neighbours.taps) >= INK_VOTES),
            checksum.valid.eq(push),
            checksum.data.eq(self.pixels.payload),
            has_ink.eq(has_ink | push & self.pixels.payload),
        ]
        m.d.comb += [
            neighbours.push.eq(push),
            neighbours.pixel.eq(self.pixels.payload),
            rings.code.eq(codes.taps[: len(RINGS.taps)]),
            strip.code.eq(codes.taps[len(RINGS.taps) :]),
        ]
        for minima in (rings, strip):
            m.d.comb += [minima.valid.eq(codes.valid), minima.region.eq(cursor)]
        scanned = delay_flag(m, codes.last, MINIMA_LATENCY)

        # Reading the sketch out wipes it. After reset the same sweep runs with nothing offered.
        place = self.places.payload
        wiped = Signal()
        rank = Mux(cursor < STRIP.regions, strip.rank, rings.rank)
        checks = cursor >= REGIONS - CHECK_REGIONS
        check = checksum.crc.word_select(cursor[: exact_log2(CHECK_REGIONS)], COLUMN_BITS)
        with m.FSM(name="frame"):
            with m.State("TAKE"):
                m.d.comb += [rings.take.eq(1), strip.take.eq(1)]
                m.next = "WAIT"
            with m.State("WAIT"):
                m.next = "READ"
            with m.State("READ"):
                m.d.sync += [
                    self.places.valid.eq(wiped),
                    place.last.eq(cursor == REGIONS - 1),
                    place.present.eq(Mux(checks, has_ink, ~rank[RANK_BITS])),
                    place.feature.eq(Mux(checks, check, rank)),
                ]
                m.next = "OFFER"
            with m.State("OFFER"):
                with m.If(self.places.ready | ~wiped):
                    m.d.sync += [self.places.valid.eq(0), cursor.eq(cursor + 1)]
                    m.next = "TAKE"
                    with m.If(place.last):
                        m.d.comb += checksum.start.eq(1)
                        m.d.sync += [wiped.eq(1), has_ink.eq(0)]
                        m.next = "SCAN"
            with m.State("SCAN"):
                m.d.comb += self.pixels.ready.eq(1)
                with m.If(scanned):
                    m.next = "TAKE"
        return m
