"""The external engine: its parts, and how they share the memory."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import exceeds
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.hdl.memory.port import PORT, ExternalMemory, MemoryPort

from ...engine import Engine, Job, ranking_ports, size_shape
from ..lists.counters import entry_layout
from ..lists.geometry import Geometry
from ..lists.intake import Intake
from .contents import Image
from .editor import Edit, Editor
from .fetcher import Fetcher
from .finder import Finder
from .sequencer import Sequencer
from .shape import longest_job
from .sweep import Sweep


class ExternalEngine(Engine):
    """An engine that keeps the columns of sets in external memory, each as a list or as a bitmap.

    A search counts one segment after another, at a clock for each word that it reads. A write changes the
    name's columns one by one. No copy of a pattern is kept, so `read` and `forget` walk through all the
    columns of the name's segment. A wipe only forgets which segments are in use, and each is cleared when it
    is next needed. It runs one job at a time.

    `fault` stays high from a failure of the memory until a wipe. Every job still ends.
    """

    def __init__(self, config: IndexConfig, contents: Contents | None = None) -> None:
        self._image = image = None if contents is None else Image(config, contents)
        axi = {"axi_width": config.axi_width, "axi_base": config.axi_base} if config.memory == "axi" else {}
        to_bytes = image.to_bytes if image else None
        memory = ExternalMemory(config.memory, config.memory_map.words, image=to_bytes, **axi)
        self._port = MemoryPort(memory)
        patience = memory.patience + longest_job(config)
        super().__init__(config, in_flight=1, setup_clocks=2, patience=patience, **{PORT: Out(self._port)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, image, port = self.config, self._image, getattr(self, PORT)
        m.submodules.intake = intake = Intake(Geometry(config))
        m.submodules.sequencer = sequencer = Sequencer(config, image)
        m.submodules.fetcher = fetcher = Fetcher(config, self._port)
        m.submodules.sweep = sweep = Sweep(config, self.scoring)
        m.submodules.finder = finder = Finder(config)
        m.submodules.editor = editor = Editor(config, self._port, image.chunks if image else 0)
        searches, _, erases, reads, dumps, wipes = (sequencer.doing[job] for job in Job)

        # The pattern stays in the intake throughout a job.
        request = intake.request
        entry = entry_layout(config)(
            hold(m, Cat(request.payload.size, request.payload.context), self.start, name="entry")
        )
        visible = request.valid & self._check_room(m, request, sequencer)
        forward(m, self, intake, ("enable", "command"))
        forward(m, self, sequencer, ("start", "job", "name", "idle"))
        m.d.comb += [
            self.request.payload.eq(request.payload),
            self.request.valid.eq(visible),
            request.ready.eq(self.request.ready),
            self.reading.eq(~self.idle),
            intake.reading.eq(self.reading),
            intake.place.eq(sequencer.place),
            sequencer.feature.eq(intake.feature),
            sequencer.last_place.eq(intake.last_place),
            sequencer.has_features.eq(entry.size.any()),
        ]

        wiring.connect(m, fetcher.request, wiring.flipped(port.request))
        wiring.connect(m, fetcher.read, wiring.flipped(port.read))
        wiring.connect(m, editor.write, wiring.flipped(port.write))
        self._share_fetcher(m, fetcher.burst, sequencer.burst, sweep.wanted, editor.burst)
        corrupted = Signal()
        m.d.sync += [
            corrupted.eq((corrupted | fetcher.corrupted) & ~wipes),
            self.fault.eq((port.fault & ~port.restart) | corrupted),
        ]
        if image and image.segments:
            m.d.comb += self.request.valid.eq(
                visible & self._check_image(m, image, request, fetcher, corrupted)
            )
        m.d.comb += [
            port.restart.eq(sequencer.restart),
            fetcher.restart.eq(sequencer.restart),
            fetcher.rewind.eq(delay(m, self.idle)),
            fetcher.pause.eq(finder.pause),
            sequencer.settled.eq(delay_flag(m, port.settled)),
            sequencer.fault.eq(self.fault),
            sequencer.fetched.eq(fetcher.idle),
            *(part.word.eq(fetcher.word) for part in (sweep, finder, editor)),
        ]

        forward(m, self, sweep, ranking_ports(config))
        m.d.comb += [
            sweep.valid.eq(fetcher.valid),
            sweep.query.eq(entry),
            sweep.segment.eq(sequencer.segment),
            sweep.entries.eq(sequencer.entries),
            sweep.counting.eq(delay_flag(m, searches & ~sequencer.sweeping, name="counting")),
            sweep.sweeping.eq(sequencer.sweeping),
            sweep.ends.eq(sequencer.ends & searches),
            sequencer.can_count.eq(sweep.ready),
            sequencer.swept.eq(sweep.idle),
        ]

        finding = delay_flag(m, (erases & ~sequencer.removing) | reads | dumps, name="finding")
        forward(m, self, finder, ("found",))
        wiring.connect(m, finder.hit, sequencer.hit)
        m.d.comb += [
            finder.valid.eq(fetcher.valid & finding & ~self.fault),
            finder.segment.eq(sequencer.segment),
            finder.place.eq(self.name),
            finder.dumps.eq(dumps),
            finder.erases.eq(erases),
            finder.ends.eq(sequencer.ends & (reads | dumps)),
            sequencer.no_hits.eq(finder.empty),
            sequencer.listing.eq(finder.listing),
        ]

        m.d.comb += [
            editor.valid.eq(fetcher.valid),
            editor.wipe.eq(wipes),
            editor.start.eq(sequencer.edits),
            editor.edit.eq(sequencer.edit),
            editor.address.eq(sequencer.burst.payload.address),
            editor.is_list.eq(sequencer.burst.payload.is_list),
            editor.place.eq(self.name),
            editor.posting.eq(finder.hit.payload.address),
            editor.entry.eq(entry),
            sequencer.edited.eq(editor.done),
        ]
        return m

    def _share_fetcher(self, m: Module, burst: Any, columns: Any, entries: Any, edits: Any) -> None:
        """The sequencer lets only one of the three ask at a time."""
        sources = columns, entries, edits
        m.d.comb += burst.valid.eq(Cat(source.valid for source in sources).any())
        m.d.comb += [source.ready.eq(burst.ready) for source in sources]
        with m.If(edits.valid):
            m.d.comb += burst.payload.eq(edits.payload)
        with m.Elif(entries.valid):
            m.d.comb += [
                burst.payload.address.eq(entries.payload.address),
                burst.payload.extra.eq(entries.payload.extra),
            ]
        with m.Else():
            m.d.comb += burst.payload.eq(columns.payload)

    def _check_image(self, m: Module, image: Image, request: Any, fetcher: Fetcher, corrupted: Any) -> Any:
        """Returns whether the first request may go ahead, which it does once the last entry has been read.

        A memory that was never given the image then gives a fault, and no wrong answers. No entry is 0.
        """
        burst = fetcher.burst
        with m.FSM(name="image_check") as check:
            with m.State("UNCHECKED"), m.If(request.valid):
                m.next = "ASK"
            with m.State("ASK"):
                m.d.comb += [burst.valid.eq(1), burst.payload.eq(0)]
                m.d.comb += burst.payload.address.eq(int(image.entry_addresses[-1]))
                with m.If(burst.ready):
                    m.next = "COMPARE"
            with m.State("COMPARE"), m.If(fetcher.valid):
                m.d.sync += corrupted.eq(fetcher.word.data != int(image.entries[-1]))
                m.next = "CHECKED"
            with m.State("CHECKED"):
                pass
        return check.ongoing("CHECKED")

    def _check_room(self, m: Module, request: Any, sequencer: Sequencer) -> Any:
        """Drives `fits`, and returns whether the control may see the request.

        Only lists take room, so a pattern that might be stored first has its lists counted.
        """
        config, payload = self.config, request.payload
        if not config.pooled:
            return 1
        room = Signal(
            range(config.lane_postings + 1),
            init=config.lane_postings - (self._image.postings if self._image else 0),
        )
        changes = sequencer.edits & sequencer.burst.payload.is_list
        adds, removes = (
            delay_flag(m, changes & (sequencer.edit == edit), name=edit.name.lower())
            for edit in (Edit.ADD, Edit.REMOVE)
        )
        with m.If(sequencer.doing[Job.WIPE]):
            m.d.sync += room.eq(config.lane_postings)
        with m.Elif(adds | removes):
            m.d.sync += room.eq(room + Mux(adds, -1, 1))

        lists = Signal(size_shape(config))
        seen = Signal()
        counted = Signal()
        m.d.sync += [self.fits.eq(~exceeds(lists, room)), seen.eq(request.valid), sequencer.weigh.eq(0)]
        with m.If(request.valid & ~seen):
            exempt = payload.query | payload.invalid | (payload.size == 0)
            m.d.sync += [lists.eq(0), counted.eq(exempt), sequencer.weigh.eq(~exempt)]
        with m.If(sequencer.listed):
            m.d.sync += lists.eq(lists + 1)
        with m.If(sequencer.weighed):
            m.d.sync += counted.eq(1)
        with m.If(request.ready):
            m.d.sync += counted.eq(0)
        return counted
