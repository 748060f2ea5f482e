"""From pixels to a name: an extractor in front of a hierarchy."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from neural_cortex.golden.config import Contents
from neural_cortex.golden.hierarchy.config import NESTED_OPS
from neural_cortex.golden.images.config import PIXELS_PER_BEAT, ImageConfig
from neural_cortex.golden.images.rings import RING
from neural_cortex.golden.images.window import reach

from ..core import Core
from ..hierarchy.core import HierarchyCore
from ..lib.ports import forward
from ..lib.stream_register import stream_register
from .extractor import Extractor
from .rings import RingCodes
from .sketch import Sketch

EXTRACTORS = {"compact": Sketch, "paper": RingCodes}


class ImageCore(Core):
    """Identifies pictures with a feature extractor in front of a hierarchy of indexes.

    `query`, `store` and `learn` carry a picture, which the extractor takes at a pixel a clock while the
    hierarchy may still be answering the one before. Other operations pass to the hierarchy as they are. A
    picture with too few or too many beats, or whose last beat has another `op`, is `invalid`.
    """

    config: ImageConfig

    def __init__(
        self, config: ImageConfig, contents: Contents | None = None, *, counts_names: bool = False
    ) -> None:
        self._hierarchy = HierarchyCore(config.hierarchy, contents, counts_names=counts_names)
        # The paper's last rings all pass through the hierarchy between a picture's last beat and its result.
        passes = (reach(RING) + 2) * config.side if config.preset == "paper" else 1
        patience = 2 * config.pixels + 4096 + (passes + 1) * self._hierarchy.patience
        super().__init__(config, patience=patience, **self._hierarchy.extra_ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.extractor = extractor = EXTRACTORS[self.config.preset](self.config.side)
        m.submodules.hierarchy = hierarchy = self._hierarchy
        wiring.connect(m, hierarchy.result, wiring.flipped(self.result))
        forward(m, self, hierarchy, self.extra_ports)

        initialised = Signal()
        with m.If(hierarchy.command.ready & extractor.pixels.ready):
            m.d.sync += initialised.eq(1)
        command = stream_register(m, self.command, initialised)

        # A register in front of the hierarchy keeps its `ready` off the paths of both sources.
        beat, onward, place = command.payload, hierarchy.command, extractor.places.payload
        with m.If(onward.ready):
            m.d.sync += onward.valid.eq(0)

        op = Signal.like(beat.op)
        words = Signal(range(self.config.beats + 1))
        seen_last = Signal()
        malformed = Signal()
        load = Signal()
        word = Mux(seen_last, 0, beat.pixels)
        wanted = self._add_shifter(m, extractor, load, word)
        with m.FSM(name="operation"):
            with m.State("IDLE"):
                m.d.sync += [op.eq(beat.op), words.eq(self.config.beats), seen_last.eq(0), malformed.eq(0)]
                with m.If(command.valid & beat.op.matches(*NESTED_OPS)):
                    m.next = "PICTURE"
                with m.Elif(command.valid):
                    m.next = "PASS"
            with m.State("PASS"):
                m.d.comb += command.ready.eq(~onward.valid)
                with m.If(command.valid & command.ready):
                    shared = (name for name, _ in onward.payload.shape() if name != "ends")
                    m.d.sync += [onward.valid.eq(1), *(onward.payload[key].eq(beat[key]) for key in shared)]
                    m.d.sync += onward.payload.ends.eq(0)
                    with m.If(beat.last):
                        m.next = "IDLE"
            with m.State("PICTURE"):
                # A short picture is padded with blanks, and a long one's excess is dropped.
                m.d.comb += [
                    load.eq(wanted & words.any() & (seen_last | command.valid)),
                    command.ready.eq(wanted & ~seen_last),
                ]
                with m.If(load):
                    m.d.sync += words.eq(words - 1)
                with m.If(command.valid & command.ready & beat.last):
                    m.d.sync += [seen_last.eq(1), malformed.eq((words != 1) | (beat.op != op))]

                m.d.comb += extractor.places.ready.eq(~onward.valid & (seen_last | ~place.last))
                with m.If(extractor.places.valid & extractor.places.ready):
                    m.d.sync += [onward.valid.eq(1), onward.payload.op.eq(op)]
                    m.d.sync += [onward.payload[name].eq(place[name]) for name, _ in place.shape()]
                    with m.If(place.last):
                        m.next = "IDLE"
                    with m.If(place.last & malformed):
                        bad_place = onward.payload
                        m.d.sync += [bad_place.empty.eq(0), bad_place.present.eq(1), bad_place.feature.eq(-1)]
        return m

    def _add_shifter(self, m: Module, extractor: Extractor, load: Any, word: Any) -> Any:
        """Shift each loaded word into the extractor. Returns whether the next is wanted on this clock."""
        pixels = extractor.pixels
        shifter = Signal(PIXELS_PER_BEAT)
        left = Signal(range(PIXELS_PER_BEAT))
        m.d.comb += pixels.payload.eq(shifter[0])
        with m.If(pixels.valid & pixels.ready):
            m.d.sync += [shifter.eq(shifter >> 1), left.eq(left - 1), pixels.valid.eq(left.any())]
        with m.If(load):
            m.d.sync += [shifter.eq(word), left.eq(PIXELS_PER_BEAT - 1), pixels.valid.eq(1)]
        return ~pixels.valid | pixels.ready & ~left.any()
