"""An AXI4 master that serves a memory port."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from ..amaranth_internals.resets import ResetReplacer
from ..lib.axi_channels import CHANNELS
from ..lib.pipeline import delay, delay_flag, register
from ..lib.ports import forward
from .axi import LONGEST_BURST, MOST_BURSTS, PAGE_BYTES, axi_signature, timeout_clocks
from .axi_beats import BeatReader, BeatWriter, lane_bits
from .buffer import Buffer
from .port import ExternalMemory, MemoryPort
from .runs import Splitter, Stepper, run_layout

_INCREMENTING = 0b01
_NORMAL_BUFFERABLE = 0b0011


class AxiMaster(wiring.Component):
    """Turns a memory port's requests into AXI4 bursts of whole beats, all with one ID.

    Each run is a burst. AXI does not order its reads with its writes, so a change of direction waits for all
    earlier bursts to end.

    Its own reset is the port's `restart`, which never breaks a handshake: the bursts under way are finished,
    and their words discarded. So they are on a fault, which is an error response, a memory that is silent for
    `timeout_clocks`, or `axi.aresetn` during a write. Reads that `axi.aresetn` cuts short are made again.
    """

    def __init__(self, memory: ExternalMemory) -> None:
        self._memory = memory
        self._quiet = Signal(name="quiet")
        self._writes = Signal(name="writes")
        self._abandoning = Signal(init=1, name="abandoning")
        super().__init__({"port": In(MemoryPort(memory)), "axi": Out(axi_signature(memory))})

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        port, axi, memory = self.port, self.axi, self._memory
        offset_bits = exact_log2(min(PAGE_BYTES // memory.word_bytes, LONGEST_BURST << lane_bits(memory)))
        runs = run_layout(max(ceil_log2(memory.words) - offset_bits, 1), offset_bits)
        m.submodules.splitter = splitter = Splitter(port.request.payload.shape(), runs)
        m.submodules.begun = begun = Buffer(runs)
        m.submodules.stepper = stepper = Stepper(runs)
        steps = stepper.step
        m.submodules.reader = reader = BeatReader(memory, steps.payload.shape())
        m.submodules.writer = writer = BeatWriter(memory, steps.payload.shape())
        wiring.connect(m, wiring.flipped(port.request), splitter.request)
        wiring.connect(m, wiring.flipped(port.write), writer.words)
        wiring.connect(m, wiring.flipped(port.read), reader.words)
        wiring.connect(m, begun.out, stepper.run)
        for part, its_turn in ((reader, ~steps.payload.write), (writer, steps.payload.write)):
            forward(m, axi, part, part.CHANNEL)
            m.d.comb += [
                part.step.payload.eq(steps.payload),
                part.step.valid.eq(steps.valid & its_turn),
                part.discarding.eq(self._abandoning | port.fault),
                part.fault.eq(port.fault),
            ]
        drained = Signal()
        m.d.comb += [
            steps.ready.eq(reader.step.ready | writer.step.ready),
            drained.eq(begun.empty & ~steps.valid),
        ]

        self._add_bursts(m, splitter.run, begun, drained, reader, writer)
        self._add_faults(m, reader, writer)
        with m.If(self._quiet):
            m.d.sync += self._abandoning.eq(0)
        finished = port.fault | self._quiet & ~self._abandoning & axi.aresetn
        m.d.sync += port.settled.eq(finished & drained & reader.empty & ~splitter.busy & ~port.request.valid)
        return ResetReplacer(m, port.restart)

    def _add_bursts(
        self, m: Module, runs: Any, begun: Buffer, drained: Any, reader: BeatReader, writer: BeatWriter
    ) -> None:
        """Begin a burst for each run, and pass the run on. After a fault it is only passed on."""
        port, axi, run, step, lanes = (
            self.port,
            self.axi,
            runs.payload,
            reader.step.payload,
            lane_bits(self._memory),
        )
        # The memory knows of these, so only its own reset clears them.
        bursts = register("bursts", range(MOST_BURSTS + 2))
        ended = register("burst_ended")
        read_offered = register("read_offered")
        write_offered = register("write_offered")

        # After the memory's reset, the runs that were begun ask again for each beat as they need it.
        repeating = Signal()
        repeats = Signal()
        usable = axi.aresetn & ~self._abandoning & ~read_offered & ~write_offered & ~writer.sending
        same_way = (run.write == self._writes) & (bursts < MOST_BURSTS) | self._quiet & drained
        m.d.sync += [
            runs.ready.eq(
                runs.valid & ~runs.ready & begun.room & (port.fault | usable & same_way & ~repeating)
            ),
            repeating.eq(~axi.aresetn | repeating & ~drained),
            repeats.eq(repeating & ~repeats & usable & self._quiet & reader.step.valid & ~reader.holding),
        ]
        begins = Signal()
        length = delay(m, (run.last[lanes:] - run.first[lanes:])[: len(run.first) - lanes], name="run_length")
        m.d.comb += [
            begins.eq((runs.ready | repeats) & ~port.fault & ~port.restart),
            self._quiet.eq(bursts == 0),
            begun.reserve.eq(runs.ready),
            begun.push.eq(runs.ready),
            begun.item.eq(run),
            writer.start.eq(begins & runs.ready & run.write),
            writer.length.eq(length),
            axi.arvalid.eq(read_offered),
            axi.awvalid.eq(write_offered),
            axi.bready.eq(1),
        ]
        word = Mux(repeats, Cat(step.offset, step.block), Cat(run.first, run.block))
        self._add_address(m, begins, word[lanes:], Mux(repeats, 0, length))
        m.d.sync += [
            read_offered.eq(read_offered & ~axi.arready | begins & ~writer.start),
            write_offered.eq(write_offered & ~axi.awready | writer.start),
            ended.eq(axi.rvalid & axi.rready & axi.rlast | axi.bvalid),
            bursts.eq(bursts + begins - ended),
        ]
        with m.If(begins):
            m.d.sync += self._writes.eq(writer.start)
        with m.If(~axi.aresetn):
            m.d.sync += [each.eq(0) for each in (bursts, ended, read_offered, write_offered)]

    def _add_address(self, m: Module, begins: Any, beat: Any, length: Any) -> None:
        """Describe each burst, from the number of its first `beat`, on both address channels."""
        axi, size = self.axi, exact_log2(self._memory.axi_width // 8)
        address = register("address", len(axi.araddr))
        burst_length = register("burst_length", len(axi.arlen))
        with m.If(begins):
            m.d.sync += [address.eq(self._memory.axi_base + (beat << size)), burst_length.eq(length)]
        fields = dict(
            addr=address, len=burst_length, size=size, burst=_INCREMENTING, cache=_NORMAL_BUFFERABLE
        )
        for name, value in fields.items():
            m.d.comb += [getattr(axi, channel + name).eq(value) for channel in ("ar", "aw")]

    def _add_faults(self, m: Module, reader: BeatReader, writer: BeatWriter) -> None:
        axi, limit = self.axi, timeout_clocks(self._memory)
        # Time counts only while the next move is the memory's.
        owed = axi.aresetn & (~self._quiet | reader.step.valid)
        our_move = reader.holding | writer.sending & ~axi.wvalid
        handshakes = Cat(getattr(axi, f"{name}valid") & getattr(axi, f"{name}ready") for name in CHANNELS)
        stalled = delay_flag(m, owed & ~our_move & ~handshakes.any(), name="stalled")
        stalled_clocks = Signal(range(limit + 1))
        m.d.sync += stalled_clocks.eq(Mux(stalled, stalled_clocks + 1, 0))
        silent = delay_flag(m, stalled_clocks == limit, name="silent")

        refused = axi.rvalid & axi.rready & axi.rresp[1] | axi.bvalid & axi.bresp[1]
        write_lost = ~axi.aresetn & (self._writes & ~self._quiet | writer.start)
        with m.If(silent | (refused | write_lost) & ~self._abandoning):
            m.d.sync += self.port.fault.eq(1)
