"""The list engine: lanes of linked lists, and the sequence of a search or a write across them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.utils import ceil_log2

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import any_of
from neural_cortex.hdl.lib.pipeline import Pipelined, delay, delay_flag, hold
from neural_cortex.hdl.lib.ports import forward

from ...engine import Engine, Job, ranking_ports
from ...ranking import name_of
from .column_memory import ColumnMemory
from .contents import Image
from .counters import entry_layout
from .geometry import Geometry
from .heads import HeadMemory, head_latency
from .intake import Intake
from .maintenance import Maintenance, longest_job
from .prober import Prober
from .shape import CHAINS, SweepShape, is_swept, most_dense_features, scrubs_per_search
from .slots import PagedSlots, Slots
from .sweep import CounterSweep
from .tracker import BestTracker


class ListEngine(Engine):
    """An engine that keeps columns as linked lists of postings, in lanes that work in parallel.

    A search takes a clock for each posting in its busiest lane, and about 45 more. With more than one rank,
    by Jaccard or with dense columns, a sweep of the counters follows, which the next search can overlap. A
    write takes a clock for each place.

    A dense column has lists too, which every job but a search uses as it does any others.
    """

    def __init__(self, config: IndexConfig, contents: Contents | None = None) -> None:
        self._geometry = geometry = Geometry(config)
        self._image = None if contents is None else Image(geometry, contents)
        # Only a corrupted link can make a search last this long. The search is then aborted.
        probes = geometry.places * (2 * config.radius + 1)
        self._time_limit = CHAINS * (config.lane_postings + 2 * probes) + scrubs_per_search(config) + 64
        shape = SweepShape.of(config)
        sweep = shape.words * (shape.width + 1) + shape.bursts * most_dense_features(config) + 256
        searching = (2 << ceil_log2(self._time_limit)) + sweep
        super().__init__(
            config,
            in_flight=shape.in_flight if is_swept(config) else 2,
            setup_clocks=PagedSlots.setup_clocks if config.pooled else 0,
            patience=max(searching, longest_job(geometry)),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, geometry, image = self.config, self._geometry, self._image
        m.submodules.intake = intake = Intake(geometry)
        m.submodules.prober = prober = Prober(geometry)
        m.submodules.slots = slots = (
            PagedSlots(geometry, image and image.pool) if config.pooled else Slots(geometry)
        )
        lanes = [ColumnMemory(geometry, image and image.lanes[index]) for index in range(config.lanes)]
        for index, lane in enumerate(lanes):
            m.submodules[f"lane{index}"] = lane
        counting = (CounterSweep if is_swept(config) else BestTracker)(config, image, self.scoring)
        m.submodules.counting = counting

        # The control moves on before a job ends, so the job and its entry are kept here.
        job = hold(m, self.job, self.idle)
        entry = Signal(entry_layout(config), reset_less=True)
        begins = {
            kind: delay_flag(m, self.start & (self.job == kind), name=f"{kind.name.lower()}_begins")
            for kind in Job
        }
        writing, wiping = (
            hold(m, self.job == kind, self.idle, name=kind.name.lower()) for kind in (Job.WRITE, Job.WIPE)
        )
        with m.If(begins[Job.WIPE]):
            m.d.sync += entry.eq(0)
        with m.Elif(begins[Job.SEARCH] | begins[Job.WRITE]):
            m.d.sync += [
                entry.size.eq(self.request.payload.size),
                entry.context.eq(self.request.payload.context),
            ]
        for index, lane in enumerate(lanes):
            m.d.comb += [
                lane.selected.eq(delay(m, wiping | (self.lane == index), name=f"selected{index}")),
                lane.written_row.eq(self.row),
            ]

        forward(m, self, intake, ("enable", "command", "request"))
        m.d.comb += [
            intake.reading.eq(self.reading),
            intake.place.eq(prober.place),
            prober.last_place.eq(intake.last_place),
            prober.present.eq(intake.present & delay(m, entry.size != 0, name="has_features")),
            prober.feature.eq(intake.feature),
            prober.radius.eq(Mux(Mux(self.idle, self.job == Job.WRITE, writing), 0, self.radius)),
        ]
        maintenance = self._add_maintenance(m, lanes, slots, job, begins)
        m.d.comb += maintenance.size.eq(counting.size)
        m.d.comb += [
            slots.row.eq(self.row),
            slots.rewind.eq(begins[Job.SEARCH] | begins[Job.WRITE] | maintenance.rewind),
            slots.step.eq(prober.step | maintenance.step),
        ]
        heads = self._access_columns(m, lanes, prober, maintenance, slots, writing)

        replayed = delay_flag(m, prober.active, name="was_active") & ~prober.active
        written = delay_flag(m, replayed & writing, prober.latency + head_latency(config) - 1, name="written")
        forward(m, self, counting, ("row", *ranking_ports(config)))
        m.d.comb += [
            counting.start.eq(self.start & (self.job == Job.SEARCH)),
            prober.start.eq(counting.probing_starts | (self.start & (self.job == Job.WRITE))),
            counting.entry.eq(entry),
            counting.postings.eq(Cat(lane.posting for lane in lanes)),
            counting.walked.eq(self._await_lanes(m, lanes, replayed & ~writing)),
            counting.selected.eq(Cat(lane.selected for lane in lanes)),
            counting.write.eq(begins[Job.WRITE]),
            counting.wiping.eq(maintenance.wiping),
        ]
        if is_swept(config):
            m.d.comb += [
                counting.radius.eq(self.radius),
                counting.is_wipe.eq(wiping),
                counting.wiped.eq(maintenance.count),
            ]
        if config.dense:
            m.d.comb += [
                counting.feature.eq(heads.feature),
                counting.searches.eq(heads.access.probe),
                counting.probed.eq(delay_flag(m, replayed & ~writing, prober.latency - 1, name="probed")),
                counting.edit.eq(heads.access.write_link),
                counting.holds_name.eq(heads.access.prepend),
                heads.is_dense.eq(counting.is_dense),
            ]
        if config.pooled:
            m.d.comb += [
                slots.name.eq(self.name),
                slots.lane.eq(self.lane),
                slots.is_new.eq(writing),
                slots.close.eq(written | maintenance.close),
                slots.size.eq(Mux(writing, entry.size, maintenance.size)),
                slots.wanted.eq(self.request.payload.size),
                slots.wiping.eq(maintenance.wiping & (maintenance.count < geometry.pages)),
                slots.page.eq(maintenance.count),
                self.fits.eq(slots.fits),
            ]

        busy = Signal()
        maintained = delay_flag(m, maintenance.busy) & ~maintenance.busy
        edited = delay_flag(m, written | maintained, counting.edit_clocks, name="edited")
        m.d.sync += busy.eq(self.start | (busy & ~(edited | counting.searched)))
        m.d.comb += self.idle.eq(~busy)
        replays = self.start & self.job.matches(Job.SEARCH, Job.WRITE)
        m.d.sync += self.reading.eq(replays | (self.reading & ~replayed))
        return m

    def _add_maintenance(
        self, m: Module, lanes: list[ColumnMemory], slots: Slots, job: Any, begins: Any
    ) -> Maintenance:
        config, geometry = self.config, self._geometry

        def selected(name: str, values: list[Any]) -> Pipelined:
            """The selected lane's value."""
            return any_of(m, [Mux(lane.selected, v, 0) for lane, v in zip(lanes, values, strict=True)], name)

        at_head = Signal()
        pointer = Signal(geometry.pointer_bits)
        word = selected(
            "word", [Mux(at_head, lane.seen_head.as_value(), lane.link.as_value()) for lane in lanes]
        )
        row = pointer[geometry.run_bits :]
        if config.pooled:
            row = selected("owner_row", [lane.posting.row for lane in lanes]).value
        owner = name_of(m, config, row, self.lane)
        link_latency = head_latency(config) + ColumnMemory.LINK_LATENCY + word.latency
        # A row is known at least a clock before its link, so the first stage of `owner` adds no latency.
        maintenance = Maintenance(
            geometry, self.found.payload.shape(), link_latency + max(owner.latency - 1, 0)
        )
        m.submodules.maintenance = maintenance
        wiring.connect(m, maintenance.found, wiring.flipped(self.found))
        m.d.comb += [
            at_head.eq(delay(m, maintenance.at_head)),
            pointer.eq(maintenance.access.pointer),
            maintenance.start.eq(
                Cat(begins[kind] for kind in (Job.ERASE, Job.READ, Job.DUMP, Job.WIPE)).any()
            ),
            maintenance.job.eq(job),
            maintenance.own_pointer.eq(slots.pointer),
            maintenance.word.eq(word.value),
            maintenance.name.eq(self.name),
            maintenance.owner.eq(owner.value),
        ]
        return maintenance

    def _access_columns(
        self,
        m: Module,
        lanes: list[ColumnMemory],
        prober: Prober,
        maintenance: Maintenance,
        slots: Slots,
        writing: Any,
    ) -> HeadMemory:
        """Share the column memories between the prober and maintenance."""
        m.submodules.heads = heads = HeadMemory(self._geometry, self._image and self._image.heads)
        access = heads.access
        with m.If(maintenance.busy):
            m.d.comb += access.eq(maintenance.access)
        with m.Else():
            m.d.comb += [
                access.pointer.eq(slots.pointer),
                access.probe.eq(prober.hit & ~writing),
                access.weight.eq(prober.weight),
                access.word.target.eq(prober.column_feature),
                Cat(access.write_link, access.write_head, access.prepend).eq(
                    (prober.hit & writing).replicate(3)
                ),
            ]
        m.d.comb += [
            access.base.eq(slots.base),
            heads.base.eq(slots.head_base),
            heads.feature.eq(Mux(maintenance.busy, maintenance.feature, prober.column_feature)),
            heads.new_heads.eq(Cat(lane.new_head for lane in lanes)),
        ]
        issued = delay_flag(m, prober.issued & ~writing, name="issued")
        head_valid = delay_flag(m, prober.valid & ~writing, heads.latency, name="head_valid")
        for lane, head in zip(lanes, heads.heads, strict=True):
            m.d.comb += [lane.access.eq(heads.lane_access), lane.head.eq(head)]
            m.d.comb += [lane.issued.eq(issued), lane.head_valid.eq(head_valid)]
        m.d.sync += prober.almost_full.eq(Cat(lane.almost_full for lane in lanes).any())
        return heads

    def _await_lanes(self, m: Module, lanes: list[ColumnMemory], replayed: Any) -> Any:
        """Returns a strobe for when every lane has followed its last link, or has been aborted."""
        timer = Signal(ceil_log2(self._time_limit) + 1)
        with m.If(self.idle):
            m.d.sync += timer.eq(0)
        with m.Elif(~timer[-1]):
            m.d.sync += timer.eq(timer + 1)
        m.d.comb += [lane.abort.eq(timer[-1]) for lane in lanes]

        # A lane's `busy` rises two clocks after a probe is issued, so it is ignored at first. That wait also
        # lets the previous search leave the comparator tree.
        busy = any_of(m, [lane.busy for lane in lanes], "lanes_busy")
        wait = busy.latency + ceil_log2(self.config.lanes) + 1
        draining = Signal()
        walked = Signal()
        m.d.comb += walked.eq(draining & ~busy.value)
        m.d.sync += draining.eq(delay_flag(m, replayed, wait, name="replayed") | (draining & ~walked))
        return delay_flag(m, walked, lanes[0].row_latency)
