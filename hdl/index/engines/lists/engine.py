"""The list engine: lanes of linked lists, and the sequence of a search or a write across them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.utils import ceil_log2

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import any_of
from neural_cortex.hdl.lib.pipeline import Pipelined, delay, delay_flag, hold
from neural_cortex.hdl.lib.probes import Probed
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from ...engine import Engine, Job
from ...selection import Selector, lead, name_of, needs_sweep, standing_layout, tournament
from .counters import entry_layout
from .curator import Curator, longest_job
from .geometry import CHAINS, Geometry
from .intake import Intake
from .lane import Lane
from .preload import Image
from .prober import Prober
from .slots import PagedSlots, Slots

# Clocks before a search's first posting reaches the counters, which scrubbing gets for free.
FREE_SCRUBS = 8


def scrubs_per_search(config: IndexConfig) -> int:
    """Enough that every row is scrubbed before the epoch that it carries comes round again."""
    return -(-config.rows // ((1 << config.epoch_bits) - 1))


class ListEngine(Probed, Engine):
    """A search takes a clock per posting in its busiest lane, and about 45 more.

    With more than one rank, or by Jaccard, a sweep of the counters follows. A write takes a clock a place.
    """

    def __init__(self, config: IndexConfig, contents: Contents | None = None) -> None:
        self._geometry = geometry = Geometry(config)
        self._image = None if contents is None else Image(geometry, contents)
        # No sound search lasts this long, so at this point damaged links are cut short.
        probes = geometry.places * (2 * config.radius + 1)
        self._time_limit = CHAINS * (config.lane_postings + 2 * probes) + scrubs_per_search(config) + 64
        sweep = config.rows * (config.lanes + 1) + 256
        searching = (2 << ceil_log2(self._time_limit)) + sweep
        super().__init__(
            config,
            in_flight=1 if needs_sweep(config) else 2,
            settle=PagedSlots.settle if config.pooled else 0,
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
        lanes = [Lane(geometry, image and image.lanes[index]) for index in range(config.lanes)]
        for index, lane in enumerate(lanes):
            m.submodules[f"lane{index}"] = lane

        # What the job is about, kept because the control moves on before it ends.
        job = Signal(Job, reset_less=True)
        entry = Signal(entry_layout(config), reset_less=True)
        with m.If(self.idle):
            m.d.sync += job.eq(self.job)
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
                lane.columns.selected.eq(delay(m, wiping | (self.lane == index), name="selected")),
                lane.columns.written_row.eq(self.row),
                lane.counters.new_entry.eq(entry),
                lane.context.eq(entry.context),
            ]

        wiring.connect(m, wiring.flipped(self.command), intake.command)
        wiring.connect(m, intake.request, wiring.flipped(self.request))
        m.d.comb += [
            intake.enable.eq(self.enable),
            intake.reading.eq(self.reading),
            intake.place.eq(prober.place),
            prober.last_place.eq(intake.last_place),
            prober.present.eq(intake.present & delay(m, entry.size != 0, name="has_features")),
            prober.feature.eq(intake.feature),
            prober.radius.eq(Mux(Mux(self.idle, self.job == Job.WRITE, writing), 0, self.radius)),
        ]
        curator = self._add_curator(m, lanes, slots, job, begins)
        m.d.comb += [
            slots.row.eq(self.row),
            slots.rewind.eq(begins[Job.SEARCH] | begins[Job.WRITE] | curator.rewind),
            slots.step.eq(prober.step | curator.step),
        ]
        self._access_columns(m, lanes, prober, curator, slots, writing)

        replayed = delay_flag(m, prober.active, name="was_active") & ~prober.active
        written = delay_flag(m, replayed & writing, prober.latency + 2, name="written")
        walked = self._walk(m, lanes, prober, begins, replayed & ~writing)
        if needs_sweep(config):
            searched, swept = self.ranked, self._sweep(m, lanes, walked, begins, entry)
        else:
            searched, swept = walked, None
            self._track(m, lanes, walked, entry)
        self._visit_counters(m, lanes, begins, curator, swept)
        if config.pooled:
            m.d.comb += [
                slots.name.eq(self.name),
                slots.lane.eq(self.lane),
                slots.fresh.eq(writing),
                slots.close.eq(written | curator.close),
                slots.size.eq(Mux(writing, entry.size, curator.size)),
                slots.wanted.eq(self.request.payload.size),
                slots.wiping.eq(curator.wiping & (curator.count < geometry.pages)),
                slots.page.eq(curator.count),
                self.fits.eq(slots.fits),
            ]

        self.probe(begins=begins)
        busy = Signal()
        curated = delay_flag(m, curator.busy) & ~curator.busy
        m.d.sync += busy.eq(self.start | (busy & ~(written | searched | curated)))
        m.d.comb += self.idle.eq(~busy)
        replays = self.start & self.job.matches(Job.SEARCH, Job.WRITE)
        m.d.sync += self.reading.eq(replays | (self.reading & ~replayed))
        return m

    def _add_curator(self, m: Module, lanes: list[Lane], slots: Slots, job: Any, begins: Any) -> Curator:
        config, geometry = self.config, self._geometry

        def gather(values: list[Any]) -> Pipelined:
            """The selected lane's value."""
            return any_of(
                m, [Mux(lane.columns.selected, v, 0) for lane, v in zip(lanes, values, strict=True)]
            )

        at_head = Signal()
        pointer = Signal(geometry.pointer_bits)
        word = gather(
            [Mux(at_head, lane.columns.seen_head.as_value(), lane.columns.link.as_value()) for lane in lanes]
        )
        row = (
            gather([lane.columns.row for lane in lanes]).value
            if config.pooled
            else pointer[geometry.run_bits :]
        )
        owner = name_of(m, config, row, self.lane)
        # An access takes three clocks to reach the lanes, and four more to fetch a link.
        curator = Curator(geometry, self.found.payload.shape(), 7 + word.latency + max(owner.latency - 1, 0))
        m.submodules.curator = curator
        wiring.connect(m, curator.found, wiring.flipped(self.found))
        m.d.comb += [
            at_head.eq(delay(m, curator.at_head)),
            pointer.eq(curator.access.pointer),
            curator.start.eq(Cat(begins[kind] for kind in (Job.ERASE, Job.READ, Job.DUMP, Job.WIPE)).any()),
            curator.job.eq(job),
            curator.own_pointer.eq(slots.pointer),
            curator.word.eq(word.value),
            curator.name.eq(self.name),
            curator.owner.eq(owner.value),
        ]
        if not config.ordered:
            m.d.comb += curator.size.eq(gather([lane.counters.entry.size for lane in lanes]).value)
        return curator

    def _access_columns(
        self, m: Module, lanes: list[Lane], prober: Prober, curator: Curator, slots: Slots, writing: Any
    ) -> None:
        """Read a column's heads, one word for all lanes, and write them back three clocks later."""
        config, geometry = self.config, self._geometry
        access = Signal(geometry.access)
        feature = Mux(curator.busy, curator.feature, prober.column_feature)
        with m.If(curator.busy):
            m.d.comb += access.eq(curator.access)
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
        m.d.comb += access.base.eq(slots.base)

        # The strobes are reset, so that nothing under way outlives a reset.
        arrived = Signal(geometry.access)
        m.d.comb += arrived.eq(delay(m, access, 1 + READ_LATENCY, name="access"))
        for strobe in ("probe", "write_link", "write_head"):
            m.d.comb += arrived[strobe].eq(delay_flag(m, access[strobe], 1 + READ_LATENCY, name=strobe))

        layout = data.ArrayLayout(geometry.head, config.lanes)
        m.submodules.heads = heads = Ram(
            layout.size, geometry.heads.words, init=self._image and self._image.heads
        )
        column = delay(m, geometry.heads.address(slots.head_base, feature), name="column")
        launched = delay_flag(m, prober.launched & ~writing, name="launched")
        landed = delay_flag(m, prober.landed & ~writing, 1 + READ_LATENCY, name="landed")
        m.d.comb += [
            heads.read_address.eq(column),
            heads.write_address.eq(delay(m, column, READ_LATENCY + 1, name="written_column")),
            heads.write_data.eq(Cat(lane.columns.new_head for lane in lanes)),
            heads.write_enable.eq(delay_flag(m, arrived.write_head)),
        ]
        for lane, head in zip(lanes, data.View(layout, heads.read_data), strict=True):
            columns = lane.columns
            m.d.comb += [
                columns.access.eq(arrived),
                columns.head.eq(head),
                columns.launched.eq(launched),
                columns.landed.eq(landed),
            ]
        self.probe(pointer_rams=[heads])
        m.d.sync += prober.crowded.eq(Cat(lane.columns.crowded for lane in lanes).any())

    def _walk(self, m: Module, lanes: list[Lane], prober: Prober, begins: Any, replayed: Any) -> Any:
        """Start the prober, and pulse once every lane has followed its last link."""
        config = self.config
        late = max(scrubs_per_search(config) - FREE_SCRUBS, 0)
        searches = self.start & (self.job == Job.SEARCH)
        if late:
            countdown = Signal(range(late + 1))
            m.d.sync += countdown.eq(Mux(begins[Job.SEARCH], late, countdown - (countdown != 0)))
            self.probe(scrub_countdown=countdown)
            searches = countdown == 1
        m.d.comb += prober.start.eq(searches | (self.start & (self.job == Job.WRITE)))

        timer = Signal(ceil_log2(self._time_limit) + 1)
        with m.If(self.idle):
            m.d.sync += timer.eq(0)
        with m.Elif(~timer[-1]):
            m.d.sync += timer.eq(timer + 1)
        m.d.comb += [lane.columns.abort.eq(timer[-1]) for lane in lanes]

        # A lane is busy from two clocks after a launch. The wait also outlasts the previous tournament.
        busy = any_of(m, [lane.columns.busy for lane in lanes])
        draining = Signal()
        walked = Signal()
        m.d.comb += walked.eq(draining & ~busy.value)
        m.d.sync += draining.eq(
            delay_flag(m, replayed, busy.latency + ceil_log2(config.lanes) + 1) | (draining & ~walked)
        )
        return delay_flag(m, walked, lanes[0].columns.row_latency)

    def _track(self, m: Module, lanes: list[Lane], walked: Any, entry: Any) -> None:
        """Each lane keeps its best name as it counts. The next search may start during their tournament."""
        config = self.config
        rounds = ceil_log2(config.lanes)
        settled = delay_flag(m, walked, 2, name="settled")
        clear = delay_flag(m, settled, rounds, name="clear")
        winner, position = tournament(
            m, [lead(m, lane.standing, lane.counted, clear).as_value() for lane in lanes]
        )
        best = data.View(standing_layout(config, config.rows), winner.value)
        name = name_of(m, config, ~best.not_row, position.value[:rounds])
        clocks = winner.latency + name.latency
        m.d.comb += [
            self.ranked.eq(delay_flag(m, settled, clocks, name="ranked")),
            self.query_size.eq(delay(m, entry.size, clocks + 2, name="query_size")),
            self.match.name.eq(name.value),
            self.match.size.eq(delay(m, ~best.not_size, name.latency)),
            self.match.score.eq(delay(m, best.score, name.latency)),
        ]

    def _sweep(self, m: Module, lanes: list[Lane], walked: Any, begins: Any, entry: Any) -> Any:
        """Rank the counters up to the highest row written, and return when to visit which row."""
        config = self.config
        latency = 1 + Lane.LATENCY
        m.submodules.selector = selector = Selector(config, latency)
        top_row = Signal(range(config.rows), init=self._image.top_row if self._image else 0)
        with m.If(begins[Job.WIPE]):
            m.d.sync += top_row.eq(0)
        with m.Elif(begins[Job.WRITE] & (self.row > top_row)):
            m.d.sync += top_row.eq(self.row)

        sweeping = Signal()
        row = Signal(range(config.rows))
        asks, last = sweeping & selector.room, row == top_row
        with m.If(walked):
            m.d.sync += [sweeping.eq(1), row.eq(0)]
        with m.Elif(asks):
            m.d.sync += [sweeping.eq(~last), row.eq(row + 1)]

        for standing, lane in zip(selector.standings, lanes, strict=True):
            m.d.comb += [standing.not_size.eq(lane.standing.not_size), standing.score.eq(lane.standing.score)]
        m.d.comb += [
            selector.begin.eq(begins[Job.SEARCH]),
            selector.query_size.eq(entry.size),
            selector.radius.eq(self.radius),
            selector.valid.eq(delay_flag(m, asks, latency)),
            selector.last.eq(delay(m, last, latency)),
            selector.row.eq(~lanes[0].standing.not_row),
            self.ranked.eq(selector.ranked),
            self.query_size.eq(entry.size),
            self.match.eq(selector.match),
        ]
        return asks, row

    def _visit_counters(
        self, m: Module, lanes: list[Lane], begins: Any, curator: Curator, swept: Any
    ) -> None:
        """Scrub some rows at the start of each search, and reach the counters for every other job."""
        config = self.config
        epoch = Signal(config.epoch_bits)
        scrubbed_row = Signal(range(config.rows))
        scrubs_left = Signal(range(scrubs_per_search(config)))
        scrubs = Signal()
        with m.If(self.start & (self.job == Job.SEARCH)):
            m.d.sync += scrubs.eq(1)
        with m.Elif(scrubs_left == 0):
            m.d.sync += scrubs.eq(0)
        m.d.sync += scrubs_left.eq(Mux(scrubs, scrubs_left - 1, scrubs_per_search(config) - 1))
        with m.If(begins[Job.SEARCH]):
            m.d.sync += epoch.eq(epoch + 1)
        in_turn = scrubs | curator.wiping
        with m.If(in_turn):
            m.d.sync += scrubbed_row.eq(Mux(scrubbed_row == config.rows - 1, 0, scrubbed_row + 1))

        self.probe(epoch=epoch)
        assigns = delay_flag(m, begins[Job.WRITE]) | curator.wiping
        visits, row = in_turn | assigns, Mux(in_turn, scrubbed_row, self.row)
        if swept is not None:
            asks, swept_row = swept
            visits, row = visits | asks, Mux(asks, swept_row, row)
        visit, visited_row, assign = (
            delay_flag(m, visits, name="visit"),
            delay(m, row),
            delay_flag(m, assigns),
        )
        for lane in lanes:
            m.d.comb += [
                lane.counters.epoch.eq(epoch),
                lane.visit.eq(visit),
                lane.visited_row.eq(visited_row),
                lane.assign.eq(assign),
            ]
