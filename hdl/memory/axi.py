"""An AXI4 master that serves a memory port."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from ..amaranth_internals.resets import ResetReplacer
from ..lib.axi_channels import CHANNELS, channel_members
from ..lib.pipeline import delay, delay_flag, register
from .buffer import Buffer
from .port import ExternalMemory, MemoryPort
from .runs import Splitter, Stepper, run_layout

LONGEST_BURST = 256
PAGE_BYTES = 4096
"""No burst may cross a multiple of this."""
MOST_BURSTS = 8
"""How many may be outstanding."""

_INCREMENTING = 0b01
_NORMAL_BUFFERABLE = 0b0011
_TIMEOUT_SLACK = 32
"""A timeout comes this much before the port's patience ends, which leaves time to finish the request."""


def address_bits(memory: ExternalMemory) -> int:
    return 32 if memory.axi_base + memory.size <= 1 << 32 else 64


def timeout_clocks(memory: ExternalMemory) -> int:
    return memory.patience - _TIMEOUT_SLACK


def axi_signature(memory: ExternalMemory) -> wiring.Signature:
    """It has the directions that the master sees. `aresetn` is the reset of the memory's side."""
    request = {"id": 1, "addr": address_bits(memory), "len": 8, "size": 3, "burst": 2}
    request |= {"lock": 1, "cache": 4, "prot": 3}
    members = channel_members(
        aw=request,
        w={"data": memory.axi_width, "strb": memory.axi_width // 8, "last": 1},
        b={"id": 1, "resp": 2},
        ar=request,
        r={"id": 1, "data": memory.axi_width, "resp": 2, "last": 1},
    )
    return wiring.Signature({"aresetn": In(1), **members})


class AxiMaster(wiring.Component):
    """Turns a memory port's requests into AXI4 bursts of whole beats, all with one ID.

    Reads move a word on every clock, and writes lose a clock for each beat. AXI does not order its reads with
    its writes, so a change of direction waits for all earlier bursts to end.

    Its only reset is the port's `restart`, which never breaks a handshake: bursts under way are finished,
    with no byte enabled and no word kept. The same happens on a fault, which is an error response, a memory
    that is silent for `timeout_clocks`, or `axi.aresetn` in the middle of a burst.
    """

    def __init__(self, memory: ExternalMemory) -> None:
        self._memory = memory
        self._lanes = memory.axi_width // memory.word_bits
        self._lane_bits = exact_log2(self._lanes)
        self._offset_bits = exact_log2(min(PAGE_BYTES // memory.word_bytes, LONGEST_BURST * self._lanes))
        super().__init__({"port": In(MemoryPort(memory)), "axi": Out(axi_signature(memory))})

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        port, axi = self.port, self.axi
        runs = run_layout(max(ceil_log2(self._memory.words) - self._offset_bits, 1), self._offset_bits)
        m.submodules.splitter = splitter = Splitter(port.request.payload.shape(), runs)
        m.submodules.begun = begun = Buffer(runs)
        m.submodules.stepper = stepper = Stepper(runs)
        m.submodules.unwritten = unwritten = Buffer(port.write.payload.shape())
        m.submodules.unread = unread = Buffer(port.read.payload.shape())
        wiring.connect(m, wiring.flipped(port.request), splitter.request)
        wiring.connect(m, begun.out, stepper.run)
        wiring.connect(m, unread.out, wiring.flipped(port.read))
        unwritten.take_from(m, port.write)

        # Only the memory's own reset clears what the memory knows of, so these have no other.
        bursts = register("bursts", range(MOST_BURSTS + 2))
        read_offered = register("read_offered")
        write_offered = register("write_offered")
        sending = register("sending")
        beat_offered = register("beat_offered")
        memory_side = (bursts, read_offered, write_offered, sending, beat_offered)
        m.d.comb += [
            axi.arvalid.eq(read_offered),
            axi.awvalid.eq(write_offered),
            axi.wvalid.eq(beat_offered),
            axi.bready.eq(1),
        ]
        abandoning = Signal(init=1)
        discarding = Signal()
        m.d.comb += discarding.eq(abandoning | port.fault)

        # Begin a burst for each run. After a fault the run is only stepped through.
        run, steps = splitter.run, stepper.step
        quiet = Signal()
        drained = Signal()
        writes = Signal()
        may_begin = Signal()
        beginning = Signal()
        same_way = (run.payload.write == writes) & (bursts < MOST_BURSTS) | quiet & drained
        free = ~abandoning & ~read_offered & ~write_offered & ~sending & same_way & axi.aresetn
        m.d.sync += may_begin.eq(run.valid & ~may_begin & begun.room & (port.fault | free))
        m.d.comb += [
            quiet.eq(bursts == 0),
            drained.eq(begun.empty & ~steps.valid),
            run.ready.eq(may_begin),
            begun.reserve.eq(may_begin),
            begun.push.eq(may_begin),
            begun.item.eq(run.payload),
            beginning.eq(may_begin & ~port.fault & ~port.restart),
        ]
        beats = self._add_addresses(m, run.payload, beginning)
        with m.If(axi.arready):
            m.d.sync += read_offered.eq(0)
        with m.If(axi.awready):
            m.d.sync += write_offered.eq(0)
        with m.If(beginning):
            m.d.sync += [
                writes.eq(run.payload.write),
                read_offered.eq(~run.payload.write),
                write_offered.eq(run.payload.write),
                sending.eq(run.payload.write),
            ]
        ended = register("burst_ended")
        m.d.sync += [
            ended.eq(axi.rvalid & axi.rready & axi.rlast | axi.bvalid),
            bursts.eq(bursts + beginning - ended),
        ]
        with m.If(quiet):
            m.d.sync += abandoning.eq(0)

        ends_beat = Signal()
        m.d.comb += ends_beat.eq(steps.payload.last | steps.payload.offset[: self._lane_bits].all())
        reading, holding = self._add_reads(m, steps, ends_beat, unread, discarding)
        writing = self._add_writes(m, steps, unwritten.out, discarding, beginning, beats, sending)
        m.d.comb += steps.ready.eq(reading | writing)
        with m.If(beat_offered):
            m.d.sync += beat_offered.eq(~axi.wready)
        with m.Elif(sending & (discarding | writing & ends_beat)):
            m.d.sync += beat_offered.eq(1)

        ours_to_move = holding | sending & ~beat_offered
        silent = self._add_timeout(m, (~quiet | steps.valid & ~writes) & ~ours_to_move)
        refused = axi.rvalid & axi.rready & axi.rresp[1] | axi.bvalid & axi.bresp[1]
        cut_short = ~axi.aresetn & (~quiet | beginning)
        with m.If(silent | (refused | cut_short) & ~abandoning):
            m.d.sync += port.fault.eq(1)
        with m.If(~axi.aresetn):
            m.d.sync += [each.eq(0) for each in (*memory_side, ended)]
        finished = port.fault | quiet & ~abandoning & axi.aresetn
        m.d.sync += port.settled.eq(finished & drained & unread.empty & ~splitter.busy & ~port.request.valid)
        return ResetReplacer(m, port.restart)

    def _add_addresses(self, m: Module, run: Any, beginning: Any) -> Any:
        """Describe each burst on both address channels. Returns its beats, less one."""
        axi, memory = self.axi, self._memory
        beat_bits = exact_log2(memory.axi_width // 8)
        first, last = run.first[self._lane_bits :], run.last[self._lane_bits :]
        beats = delay(m, (last - first)[: len(first)], name="beats")
        address = register("address", len(axi.araddr))
        length = register("length", len(axi.arlen))
        with m.If(beginning):
            m.d.sync += [address.eq(memory.axi_base + (Cat(first, run.block) << beat_bits)), length.eq(beats)]
        fields = {"addr": address, "len": length, "size": beat_bits, "burst": _INCREMENTING}
        for name, value in (fields | {"cache": _NORMAL_BUFFERABLE}).items():
            m.d.comb += [getattr(axi, channel + name).eq(value) for channel in ("ar", "aw")]
        return beats

    def _add_reads(
        self, m: Module, steps: Any, ends_beat: Any, unread: Buffer, discarding: Any
    ) -> tuple[Any, Any]:
        """Hold each beat while its words are taken. Says if a step is taken, and if a beat is held."""
        axi, step, fault = self.axi, steps.payload, self.port.fault
        beat = register("beat", len(axi.rdata))
        holding = Signal()
        reading = Signal()
        m.d.comb += [
            reading.eq(steps.valid & ~step.write & unread.room & (holding | fault)),
            axi.rready.eq(~holding | reading & ends_beat),
        ]
        with m.If(axi.rready):
            m.d.sync += [beat.eq(axi.rdata), holding.eq(axi.rvalid)]
        with m.If(discarding):
            m.d.sync += holding.eq(0)
        word = beat.word_select(step.offset[: self._lane_bits], self._memory.word_bits)
        m.d.comb += [
            unread.reserve.eq(reading),
            unread.push.eq(delay_flag(m, reading)),
            unread.item.data.eq(delay(m, Mux(fault, 0, word), name="word")),
            unread.item.last.eq(delay(m, step.last & step.final, name="ends_request")),
        ]
        return reading, holding

    def _add_writes(
        self, m: Module, steps: Any, words: Any, discarding: Any, beginning: Any, beats: Any, sending: Any
    ) -> Any:
        """Gather words into beats, and count off the burst's beats. Says if a step is taken."""
        axi, step, memory = self.axi, steps.payload, self._memory
        gathered = register("gathered", len(axi.wdata))
        strobes = register("strobes", len(axi.wstrb))
        beats_left = register("beats_left", len(beats))
        writing = Signal()
        m.d.comb += [
            writing.eq(steps.valid & step.write & words.valid & (~axi.wvalid | self.port.fault)),
            words.ready.eq(writing),
            axi.wdata.eq(gathered),
            axi.wstrb.eq(strobes),
            axi.wlast.eq(beats_left == 0),
        ]
        lane = step.offset[: self._lane_bits]
        with m.If(writing & ~discarding):
            m.d.sync += [
                gathered.word_select(lane, memory.word_bits).eq(words.payload.data),
                strobes.word_select(lane, memory.word_bytes).eq(words.payload.mask),
            ]
        with m.If(axi.wvalid & axi.wready):
            m.d.sync += [strobes.eq(0), beats_left.eq(beats_left - 1), sending.eq(~axi.wlast)]
        with m.If(beginning):
            m.d.sync += [strobes.eq(0), beats_left.eq(beats)]
        return writing

    def _add_timeout(self, m: Module, waiting: Any) -> Any:
        """High once the master has been `waiting` for `timeout_clocks` with no handshake."""
        axi, limit = self.axi, timeout_clocks(self._memory)
        handshakes = (getattr(axi, f"{name}valid") & getattr(axi, f"{name}ready") for name in CHANNELS)
        stalled = delay_flag(m, waiting & ~Cat(handshakes).any(), name="stalled")
        stalled_clocks = Signal(range(limit + 1))
        m.d.sync += stalled_clocks.eq(Mux(stalled, stalled_clocks + 1, 0))
        return delay_flag(m, stalled_clocks == limit, name="silent")
