"""The bitmap engine's jobs on one name or on all: write, erase, read and wipe."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.pipeline import delay, delay_flag

from ...engine import Job
from ..lane_select import bit_of_lane, choose_lanes


def longest_job(config: IndexConfig) -> int:
    """A bound on the clocks that maintenance takes to finish, or to offer its next beat."""
    return config.columns * config.rows + (config.regions + 2) * (config.columns + 128)


class Maintenance(wiring.Component):
    """Sequences the bitmap engine's writes, erases, reads and wipes.

    It drives a `ColumnMemory`, whose `bits` come `latency` clocks after `counted`. `start` begins `job`, and
    `done` is high for one clock at its end. Only `found` has back-pressure.

    A write takes a clock for each region: it reads the word, sets the name's bit, and writes it back. A read
    tries each column of each region in turn, by loading it into the pattern where `loaded` says. An erase is
    a read, which leaves the name's pattern there, and then a write that clears the bit.
    """

    def __init__(self, config: IndexConfig, found: Any, latency: int) -> None:
        self._config = config
        self._latency = latency
        super().__init__(
            {
                "start": In(1),
                "job": In(Job),
                "done": Out(1),
                "name": In(range(config.names)),
                "lane": In(range(config.lanes)),
                "present": In(config.regions),
                "wiping": Out(1),
                "next_row": Out(1),
                "last_row": In(1),
                "loaded": Out(config.regions),
                "column": Out(range(config.columns)),
                "counted": Out(config.regions),
                "bits": In(config.lanes),
                "written": Out(config.regions),
                "word": Out(config.lanes),
                "found": Out(stream.Signature(found)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, found = self._config, self.found
        storing, erasing = (
            delay(m, self.job == job, name=job.name.lower()) for job in (Job.WRITE, Job.ERASE)
        )

        # Two one-hot shift registers select the region that is read, and the one that is written back.
        rewrite = Signal()
        reading = Signal(config.regions)
        writing = Signal(config.regions)
        m.d.sync += [
            reading.eq(Cat(rewrite, reading)),
            writing.eq(Cat(delay_flag(m, rewrite, self._latency, name="fetched"), writing)),
        ]
        own_lane = choose_lanes(m, self.lane, config.lanes)
        word = (self.bits & ~own_lane) | (own_lane & storing.replicate(config.lanes))
        m.d.comb += self.word.eq(delay(m, word, name="word"))

        region = Signal(config.regions)
        scanning = Signal()
        holds = bit_of_lane(m, self.bits, self.lane)
        answer_clocks = 1 + self._latency + holds.latency
        hit = delay_flag(m, scanning, answer_clocks, name="scanning") & holds.value
        hit_column = delay(m, self.column, answer_clocks, name="hit_column")
        with m.If(hit):
            m.d.sync += [found.payload.present.eq(1), found.payload.feature.eq(hit_column)]
        with m.If(found.ready):
            m.d.sync += found.valid.eq(0)

        waits = Signal()
        wiped = delay_flag(m, self.wiping, name="wiped")
        waited = delay_flag(m, waits, answer_clocks, name="waited")
        last_column = self.column == config.columns - 1
        m.d.comb += [
            self.loaded.eq(Mux(self.wiping, -1, region)),
            self.counted.eq(reading | region),
            self.written.eq(Mux(wiped, -1, writing & Mux(storing, self.present, -1))),
            found.payload.last.eq(region[-1]),
            found.payload.name.eq(self.name),
        ]
        m.d.sync += Cat(rewrite, waits, self.done, self.next_row).eq(0)

        def wait(state: str) -> None:
            m.d.sync += waits.eq(1)
            m.next = state

        with m.FSM(name="job"):
            with m.State("IDLE"):
                m.d.sync += [self.column.eq(0), region.eq(0)]
                with m.If(self.start):
                    with m.Switch(self.job):
                        with m.Case(Job.WRITE):
                            m.d.sync += rewrite.eq(1)
                            m.next = "REWRITE"
                        with m.Case(Job.WIPE):
                            wait("FLUSH")
                        with m.Default():
                            m.d.sync += region.eq(1)
                            m.next = "START_REGION"
            with m.State("REWRITE"):
                with m.If(writing[-1]):
                    m.d.sync += self.done.eq(1)
                    m.next = "IDLE"

            with m.State("START_REGION"):
                m.d.sync += [self.column.eq(0), found.payload.present.eq(0), found.payload.feature.eq(0)]
                m.next = "SCAN_COLUMNS"
            with m.State("SCAN_COLUMNS"):
                m.d.comb += scanning.eq(1)
                m.d.sync += self.column.eq(self.column + 1)
                with m.If(last_column):
                    wait("AWAIT_SCAN")
            with m.State("AWAIT_SCAN"):
                with m.If(waited):
                    m.d.sync += [self.column.eq(found.payload.feature), found.valid.eq(~erasing)]
                    m.next = "OFFER"
            with m.State("OFFER"):
                with m.If(~found.valid):
                    m.d.sync += region.eq(region << 1)
                    with m.If(~region[-1]):
                        m.next = "START_REGION"
                    with m.Elif(erasing):
                        m.d.sync += rewrite.eq(1)
                        m.next = "REWRITE"
                    with m.Else():
                        m.d.sync += self.done.eq(1)
                        m.next = "IDLE"

            # With no region counted, the word to write is 0 once the adders have emptied.
            with m.State("FLUSH"):
                with m.If(waited):
                    m.next = "WIPE"
            with m.State("WIPE"):
                m.d.comb += self.wiping.eq(1)
                m.d.sync += [
                    self.column.eq(Mux(last_column, 0, self.column + 1)),
                    self.next_row.eq(last_column),
                ]
                with m.If(self.next_row & self.last_row):
                    m.d.sync += self.done.eq(1)
                    m.next = "IDLE"
        return m
