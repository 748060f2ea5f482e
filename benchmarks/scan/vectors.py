"""Scans vectors: each lane reads a stored vector a clock, and compares it with every query of the batch."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring

from neural_cortex.hdl.index.engine import Engine, Job
from neural_cortex.hdl.index.engines.bitmap.selection import BestTracker
from neural_cortex.hdl.index.engines.lane_select import choose_lanes
from neural_cortex.hdl.index.engines.vector_intake import Intake, pattern_layout
from neural_cortex.hdl.lib.arithmetic import count_ones, count_ones_clocks
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from .batch import Batch

FEWEST_ROWS = 32  # a pass must outlast the pipeline behind it
FETCH_CLOCKS = READ_LATENCY + 1


class VectorScan(Engine):
    """Passes follow one another with no gap, so a query takes rows / batch clocks."""

    def __init__(self, config, batch):
        if config.engine != "bitmap" or config.rows < max(FEWEST_ROWS, batch):
            raise ValueError(f"the vector scan needs the bitmap's beats, and at least {FEWEST_ROWS} rows")
        self._slots = batch
        super().__init__(config, in_flight=2 * batch + 1, setup_clocks=0, patience=2 * config.rows + 128)

    def elaborate(self, platform):
        m = Module()
        config = self.config
        m.submodules.intake = intake = Intake(config, full_rate=False)
        m.submodules.batch = batch = Batch(config, self._slots, pattern_layout(config))
        wiring.connect(m, wiring.flipped(self.command), intake.command)
        wiring.connect(m, intake.request, wiring.flipped(self.request))

        row = Signal(range(config.rows))
        scanning = Signal()
        wiping = Signal()
        last_row = delay(m, row == config.rows - 2, name="last_row")
        begins = batch.waiting[0] & (~scanning | last_row)
        m.d.sync += [
            row.eq(Mux(last_row, 0, row + (scanning | wiping))),
            scanning.eq(begins | (scanning & ~last_row)),
            wiping.eq((self.start & (self.job == Job.WIPE)) | (wiping & ~last_row)),
        ]

        # A query joins a clock after it starts, which keeps the control away from the wide registers.
        joins = delay_flag(m, self.start & (self.job == Job.SEARCH), name="joins")
        writes = delay_flag(m, self.start & self.job.matches(Job.WRITE, Job.ERASE), name="writes")
        m.d.comb += [
            intake.enable.eq(self.enable),
            self.idle.eq(~batch.waiting[-1] & ~joins & ~wiping),
            batch.joins.eq(joins),
            batch.pattern.eq(intake.pattern),
            batch.size.eq(self.request.payload.size),
            batch.swap.eq(delay_flag(m, begins, FETCH_CLOCKS, name="swap")),
            batch.ends.eq(delay_flag(m, scanning & last_row, name="ends")),
            *batch.serve(self),
        ]
        stored = self._memory(m, intake.pattern, row, writes, wiping)

        counting = 2 + count_ones_clocks(config.regions)
        inverted_sizes = [delay(m, entry.inverted_size, counting, name="inverted_size") for entry in stored]
        for slot, query in enumerate(batch.active):
            planes = count_ones(m, [self._hits(m, stored, query, i) for i in range(config.regions)])
            m.submodules[f"tracker{slot}"] = tracker = BestTracker(config, FETCH_CLOCKS + counting)
            m.d.comb += [
                tracker.valid.eq(scanning),
                tracker.row.eq(row),
                batch.matches[slot].eq(tracker.match),
            ]
            for lane, sort_key in enumerate(tracker.sort_keys):
                m.d.comb += sort_key.eq(Cat(inverted_sizes[lane], (plane[lane] for plane in planes)))
        m.d.comb += batch.finished.eq(delay_flag(m, batch.ends, tracker.latency - 1, name="finished"))
        return m

    def _memory(self, m, pattern, row, writes, wiping):
        """Each lane's entry, `FETCH_CLOCKS` after `row`. A name that is not in use has only gaps."""
        config = self.config
        layout = data.StructLayout({"pattern": pattern.shape(), "inverted_size": range(config.longest)})
        entry = Signal(layout, reset_less=True)
        with m.If(delay_flag(m, self.start)):
            m.d.sync += [
                entry.pattern.eq(pattern),
                entry.inverted_size.eq(config.longest - self.request.payload.size),
            ]
            with m.If(self.job != Job.WRITE):
                m.d.sync += entry.eq(0)
        address = delay(m, Mux(wiping, row, hold(m, self.row, self.start)), 2, name="address")
        written = choose_lanes(m, self.lane, config.lanes, one=writes, every=wiping)
        stored = []
        for lane in range(config.lanes):
            m.submodules[f"lane{lane}"] = ram = Ram(layout.size, config.rows)
            m.d.comb += [
                ram.read_address.eq(row),
                ram.write_address.eq(address),
                ram.write_data.eq(entry),
                ram.write_enable.eq(written[lane]),
            ]
            stored.append(data.View(layout, delay(m, ram.read_data, name="stored")))
        return stored

    @staticmethod
    def _hits(m, stored, query, region):
        """Four LUTs a lane at six bits, since a gap in the query is the flip-flops' own reset.

        The register after each pair of bits holds synthesis to that: left alone, it spends over six.
        """
        feature = query.features[region]
        same = delay(m, Cat(entry.pattern.present[region] for entry in stored), name="present")
        for low in range(0, len(feature), 2):
            pair = slice(low, low + 2)
            pairs = Cat(entry.pattern.features[region][pair] == feature[pair] for entry in stored)
            same &= delay(m, pairs, name="pairs")
        return delay(m, Mux(delay(m, query.present[region]), same, 0), name="hits")
