"""Scans sets: each stored feature is looked up in a table of the queries that have it."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.utils import ceil_log2, exact_log2

from neural_cortex.hdl.index.engine import Engine, Job, score_shape
from neural_cortex.hdl.index.engines.bitmap.selection import BestTracker
from neural_cortex.hdl.index.engines.lists.geometry import Geometry
from neural_cortex.hdl.index.engines.lists.intake import Intake
from neural_cortex.hdl.lib.arithmetic import count_ones, count_ones_clocks, exceeds
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from .batch import Batch

FETCH_CLOCKS = READ_LATENCY + 1
MARK_GAP = FETCH_CLOCKS + 1  # a query's last mark lands before the next query reads its first word


class SetScan(Engine):
    """The table has a word for each column, a bit for each query of the batch, and `lookups` copies.

    A batch is marked in the table, every stored set is read, and the batch is unmarked; the next one
    arrives meanwhile. So a query takes names × longest / (lookups × batch) + 2 × longest + `MARK_GAP` clocks.
    `longest` and `lookups` are powers of two.
    """

    def __init__(self, config, batch, lookups):
        if config.lanes != 1 or config.pooled or not 1 < lookups < config.longest:
            raise ValueError("the set scan needs one lane, no pool, and from 2 to longest / 2 lookups")
        self._slots, self._lookups = batch, lookups
        self._place_bits, self._lookup_bits = exact_log2(config.longest), exact_log2(lookups)
        self._words = config.names * config.longest // lookups
        patience = 2 * (self._words + batch * (2 * config.longest + 16)) + config.columns + 128
        super().__init__(config, in_flight=2 * batch + 1, setup_clocks=0, patience=patience)

    def elaborate(self, platform):
        m = Module()
        config = self.config
        feature_bits = ceil_log2(config.columns)
        m.submodules.batch = batch = Batch(config, self._slots, 0)
        m.submodules.sets = sets = Ram(feature_bits * self._lookups, self._words)
        m.submodules.sizes = sizes = Ram(config.longest.bit_length(), config.names)
        queries = Ram(feature_bits + 1, 2 << ceil_log2(self._slots) + self._place_bits)
        m.submodules.queries = queries

        wiping = Signal()
        wiped = Signal(range(max(config.columns, config.names)))
        with m.If(wiping):
            m.d.sync += [wiped.eq(wiped + 1), wiping.eq(~wiped.all())]
        with m.Elif(self.start & (self.job == Job.WIPE)):
            m.d.sync += wiping.eq(1)

        side = Signal()
        queued = Signal(range(self._slots + 1))
        self._take_patterns(m, batch, sets, sizes, queries, Cat(queued[: ceil_log2(self._slots)], side))
        m.d.comb += [self.idle.eq(~self.reading & ~batch.waiting[-1] & ~wiping), *batch.serve(self)]
        with m.If(batch.joins):
            m.d.sync += queued.eq(queued + 1)
        with m.If(wiping):
            m.d.sync += [sizes.write_address.eq(wiped), sizes.write_data.eq(0), sizes.write_enable.eq(1)]

        tables = [Ram(self._slots, config.columns) for _ in range(self._lookups)]
        m.submodules += tables
        word, scanning, visits, marking, slot_bit = self._sequence(m, batch, queries, side, queued)
        for copy, table in enumerate(tables):
            wanted = sets.read_data.word_select(copy, feature_bits)
            if copy == 0:
                wanted = Mux(delay_flag(m, scanning, READ_LATENCY), wanted, queries.read_data[:-1])
            m.d.comb += table.read_address.eq(delay(m, wanted, name="wanted"))

        # Marking is a read-modify-write through the first copy; unmarking writes 0.
        fetched = FETCH_CLOCKS + READ_LATENCY
        changes = delay_flag(m, delay_flag(m, visits, READ_LATENCY) & queries.read_data[-1], FETCH_CLOCKS)
        address = delay(m, Mux(wiping, wiped, delay(m, tables[0].read_address, READ_LATENCY)), name="address")
        marked = tables[0].read_data | delay(m, slot_bit, fetched, name="slot_bit")
        marked = delay(m, Mux(delay_flag(m, marking, fetched), marked, 0), name="marked")
        enable = delay_flag(m, changes | wiping, name="enable")
        for table in tables:
            m.d.comb += [table.write_address.eq(address), table.write_data.eq(marked)]
            m.d.comb += table.write_enable.eq(enable)

        step_bits = self._place_bits - self._lookup_bits
        m.d.comb += [sets.read_address.eq(word), sizes.read_address.eq(word[step_bits:])]
        self._score(m, batch, tables, sizes.read_data, scanning, word[:step_bits], word[step_bits:])
        return m

    def _take_patterns(self, m, batch, sets, sizes, queries, free_slot):
        """Copy each request's features to its slot among the queries, or to its name's words."""
        config, request = self.config, self.request.payload
        m.submodules.intake = intake = Intake(Geometry(config))
        wiring.connect(m, wiring.flipped(self.command), intake.command)
        wiring.connect(m, intake.request, wiring.flipped(self.request))
        size, job = (hold(m, value, ~self.reading) for value in (request.size, self.job))
        place = Signal(self._place_bits)
        copying = Signal()
        m.d.sync += [
            place.eq(place + copying),
            copying.eq((self.start & (self.job != Job.WIPE)) | (copying & ~place.all())),
        ]
        arrives, arrival = delay_flag(m, copying, READ_LATENCY), delay(m, place, READ_LATENCY, name="arrival")
        copied = arrives & arrival.all()
        with m.If(self.start & (self.job != Job.WIPE)):
            m.d.sync += self.reading.eq(1)
        with m.If(delay_flag(m, copied)):
            m.d.sync += self.reading.eq(0)
        m.d.comb += [
            intake.enable.eq(self.enable),
            intake.reading.eq(self.reading),
            intake.place.eq(place),
            batch.size.eq(size),
        ]
        m.d.sync += [
            batch.joins.eq(copied & (job == Job.SEARCH)),
            queries.write_address.eq(Cat(arrival, free_slot)),
            queries.write_data.eq(Cat(intake.feature, exceeds(size, arrival))),
            queries.write_enable.eq(arrives & (job == Job.SEARCH)),
            sets.write_address.eq(Cat(arrival[self._lookup_bits :], self.name)),
            sets.write_data.eq(Cat(sets.write_data[len(intake.feature) :], intake.feature)),
            sets.write_enable.eq(arrives & arrival[: self._lookup_bits].all() & (job == Job.WRITE)),
            sizes.write_address.eq(self.name),
            sizes.write_data.eq(Mux(job == Job.WRITE, size, 0)),
            sizes.write_enable.eq(copied & (job != Job.SEARCH)),
        ]

    def _sequence(self, m, batch, queries, side, queued):
        """Mark, scan, unmark. The newest query has slot 0, so the batch is visited newest first."""
        longest = self.config.longest
        word = Signal(range(self._words))
        scanning = Signal()
        marking = Signal()
        count = Signal.like(queued)
        query = Signal(ceil_log2(self._slots))
        place = Signal(range(longest + MARK_GAP))
        slot_bit = Signal(self._slots)
        visits = Signal()
        m.d.comb += queries.read_address.eq(Cat(place[: self._place_bits], query, ~side))
        last_word = delay(m, word == self._words - 2, name="last_word")
        oldest = delay(m, query == 0, name="oldest")
        visited = delay_flag(
            m, place == Mux(marking | oldest, longest + MARK_GAP - 2, longest - 2), name="visited"
        )
        m.d.sync += batch.swap.eq(0)

        with m.FSM():
            with m.State("IDLE"):
                # Between patterns, so that none is copied half to each side.
                with m.If(batch.waiting[0] & ~self.reading):
                    m.d.sync += [batch.swap.eq(1), side.eq(~side), count.eq(queued), queued.eq(0)]
                    m.d.sync += marking.eq(1)
                    m.next = "BEGIN"
            with m.State("BEGIN"):
                m.d.sync += [query.eq(count - 1), slot_bit.eq(1)]
                m.next = "VISIT"
            with m.State("VISIT"):
                m.d.comb += visits.eq(place[self._place_bits :] == 0)
                m.d.sync += place.eq(place + 1)
                with m.If(visited):
                    m.d.sync += [place.eq(0), query.eq(query - 1), slot_bit.eq(slot_bit << 1)]
                    with m.If(oldest & marking):
                        m.d.sync += [marking.eq(0), scanning.eq(1)]
                        m.next = "SCAN"
                    with m.Elif(oldest):
                        m.next = "IDLE"
            with m.State("SCAN"):
                m.d.sync += word.eq(word + 1)
                with m.If(last_word):
                    m.d.sync += [word.eq(0), scanning.eq(0)]
                    m.next = "BEGIN"
        m.d.sync += batch.ends.eq(scanning & last_word)
        return word, scanning, visits, marking, slot_bit

    def _score(self, m, batch, tables, size, scanning, step, name):
        """Sum each query's hits over a set's words. `size` follows `name` as a RAM's data does."""
        config = self.config
        size, fetched_step = delay(m, size, name="size"), delay(m, step, FETCH_CLOCKS, name="step")
        hits = []
        for copy, table in enumerate(tables):
            in_set = exceeds(size, fetched_step << self._lookup_bits | copy)
            hits.append(delay(m, Mux(delay(m, in_set, READ_LATENCY), table.read_data, 0), name="hits"))
        planes = count_ones(m, hits)
        counted = FETCH_CLOCKS + READ_LATENCY + 1 + count_ones_clocks(len(hits))
        opens = delay(m, step == 0, counted, name="opens")
        inverted_size = delay(m, config.longest - size, counted + 1 - FETCH_CLOCKS, name="inverted_size")
        for slot, match in enumerate(batch.matches):
            score = Signal(score_shape(config), reset_less=True)
            m.d.sync += score.eq(Mux(opens, 0, score) + Cat(plane[slot] for plane in planes))
            m.submodules[f"tracker{slot}"] = tracker = BestTracker(config, counted + 1)
            m.d.comb += [
                tracker.valid.eq(scanning & step.all()),
                tracker.row.eq(name),
                tracker.sort_keys[0].inverted_size.eq(inverted_size),
                tracker.sort_keys[0].score.eq(score),
                match.eq(tracker.match),
            ]
        m.d.comb += batch.finished.eq(delay_flag(m, batch.ends, tracker.latency - 1, name="finished"))
