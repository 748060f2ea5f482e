"""cocotbext-axi and cocotbext-wishbone against the memory-mapped tops that test_mapped.py builds."""

import itertools
import os
import random

import cocotb
import numpy as np
import small_classifier
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, Timer
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp
from cocotbext.wishbone.driver import WBOp, WishboneMaster

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.classifier.words import answer_rows, samples_of
from neural_cortex.golden.designs import make_model
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_operations, encode_results
from neural_cortex.golden.link.commands import abandoning_beat
from neural_cortex.golden.state import State
from neural_cortex.hdl.buses.register_map import IDENTITY, fingerprint, names_of, register_map
from neural_cortex.sim.base.design import Workload
from neural_cortex.sim.base.vectors import Vectors
from neural_cortex.sim.designs import design_named

STATE = State.load(os.environ["STATE"])
CONFIG, TRAINED = STATE.config, bool(os.environ["TRAINED"])
CORE_PICOSECONDS = int(os.environ["CORE_PICOSECONDS"])
CLASSIFIER = ClassifierConfig.of(CONFIG, STATE.encoder)
ADDRESSES = {register.name: register.address for register in register_map(CONFIG, STATE.encoder, mapped=True)}
RESULT, ANSWER, IDLE, REFUSED = 1, 2, 4, 8
RESUME, ABORT = 1, 2
KEPT_MODEL = make_model(CONFIG, STATE.contents)
"""A trained core keeps its contents from one test to the next."""


def bench_test(runs=True):
    return cocotb.test(timeout_time=20, timeout_unit="ms", skip=not runs)


class AxiLite:
    def __init__(self, top):
        self.master = AxiLiteMaster(AxiLiteBus.from_prefix(top, "s_axil"), top.aclk, top.aresetn, False)
        writes, reads = self.master.write_if, self.master.read_if
        channels = (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel)
        for seed, channel in enumerate(channels):
            channel.set_pause_generator(itertools.cycle(random.Random(seed).choices([0, 0, 1], k=97)))
        for interface in (writes, reads):
            interface.log.setLevel("ERROR")

    async def write(self, address, value, size):
        response = await self.master.write(address, value.to_bytes(4, "little")[:size])
        return response is not None and response.resp == AxiResp.OKAY

    async def read(self, address):
        response = await self.master.read(address, 4)
        return int.from_bytes(response.data, "little"), response.resp == AxiResp.OKAY


class Wishbone:
    def __init__(self, top):
        signals = {name: name for name in ("cyc", "stb", "we", "adr", "ack")} | {
            "datwr": "dat_w",
            "datrd": "dat_r",
        }
        self.master, self.chance = WishboneMaster(top, "wb", top.clk, signals_dict=signals), random.Random(0)

    async def write(self, address, value, size):
        operation = WBOp(address >> 2, value, idle=self.chance.randrange(3), sel=2**size - 1)
        return (await self.master.send_cycle([operation]))[0].ack == 1

    async def read(self, address):
        (response,) = await self.master.send_cycle([WBOp(address >> 2, idle=self.chance.randrange(3))])
        return int(response.datrd), response.ack == 1


class Bench:
    def __init__(self, top):
        self.top, self.chance = top, random.Random(3)
        self.model = KEPT_MODEL if TRAINED else make_model(CONFIG)
        self.is_axi = hasattr(top, "aclk")
        self.clock = top.aclk if self.is_axi else top.clk

    async def start(self):
        top = self.top
        self.hold_reset(True)
        for name in (
            ("s_axil_awvalid", "s_axil_wvalid", "s_axil_arvalid") if self.is_axi else ("wb_cyc", "wb_stb")
        ):
            getattr(top, name).value = 0
        Clock(self.clock, 10, "ns").start(start_high=False)
        if CORE_PICOSECONDS:
            top.core_rst.value = 0
            self.core_clock = Clock(top.core_clk, CORE_PICOSECONDS, "ps")
            self.core_clock.start(start_high=False)
        await ClockCycles(self.clock, 2)
        self.bus = (AxiLite if self.is_axi else Wishbone)(top)
        await self.reset()
        return self

    def hold_reset(self, held):
        (self.top.aresetn if self.is_axi else self.top.rst).value = held != self.is_axi

    async def reset(self):
        for held in (True, False):
            self.hold_reset(held)
            await ClockCycles(self.clock, 1)

    async def write(self, name, value, size=4):
        return await self.bus.write(ADDRESSES[name], value, size)

    async def read(self, name):
        value, accepted = await self.bus.read(ADDRESSES[name])
        assert accepted, name
        return value

    async def until(self, bits):
        while not await self.read("state") & bits:
            pass

    def random(self, count, seed):
        """The writes for random operations, and the reads that they must give."""
        batches = design_named(CONFIG.table).vectors(self.model, Workload({}, count, seed))
        return accesses(*Vectors.joined(CONFIG, batches))

    def encoded(self, operations):
        return accesses(
            encode_operations(CONFIG, operations), encode_results(CONFIG, self.model.run(operations))
        )

    def rows(self, data, op=Op.QUERY, label=0):
        samples = samples_of(CLASSIFIER, data).astype(f"<i{4 * CLASSIFIER.sample_words}").view("<u4")
        opening = [] if op == Op.QUERY else [("sample_op", op | label << 8)]
        writes = [each for row in samples.tolist() for each in opening + [("sample", word) for word in row]]
        answers = CLASSIFIER.result_layout.unpack(answer_rows(CLASSIFIER, self.model, data, op, label))
        names = answers.pop("name").tolist()
        words = CLASSIFIER.answer_layout.pack(len(names), answers)[:, 0].tolist()
        return writes, [
            each
            for word, name in zip(words, names, strict=True)
            for each in (("answer", word), ("answer_name", name))
        ]

    async def take(self, reads):
        """Check the next read, if it is ready."""
        name, expected = reads[0]
        if name == "answer_name" or await self.read("state") & (RESULT | ANSWER):
            assert await self.read(name) == expected
            del reads[0]

    async def exchange(self, writes, reads):
        """Write, at first with no reads, whatever room is left. Resume after each refusal, and count them."""
        writes, reads, refusals = list(writes), list(reads), 0
        while reads:
            if not writes or (refusals and self.chance.random() < 0.3):
                await self.take(reads)
            elif await self.write(*writes[0]):
                del writes[0]
            else:
                refusals += 1
                assert await self.read("state") & REFUSED
                while await self.read("state") >> 16 < 8:
                    await self.take(reads)
                assert not await self.write(*writes[0]), "a word got past a refused one"
                assert await self.write("control", RESUME)
        assert not writes
        return refusals

    async def finish(self):
        await ClockCycles(self.clock, 40)
        assert await self.read("state") & 15 == IDLE and await self.read("busy") == 0
        if names := names_of(CONFIG):
            used = len(self.model.contents()["names"])
            assert [await self.read("names_used"), await self.read("names_free")] == [used, names - used]


def accesses(commands, results):
    parts = (("command", commands), ("result", results))
    return [[(name, word) for word in words.ravel().tolist()] for name, words in parts]


def joined(parts):
    return [itertools.chain(*each) for each in zip(*parts, strict=True)]


def query_of_name(bench):
    """A query that is one feature short of a stored pattern."""
    pattern = bench.model.run(Operations.of(Op.READ, argument=0)).patterns.tolist()[0]
    return Operations.of(Op.QUERY, [[None if place == 0 else each for place, each in enumerate(pattern)]])


@bench_test()
async def busy_lasts_until_the_core_is_ready_and_an_empty_read_is_answered(top):
    bench = await Bench(top).start()
    assert await bench.read("fingerprint") == fingerprint(CONFIG, STATE.encoder)
    await bench.until(IDLE)
    assert await bench.read("busy_clocks") > 0 and await bench.read("operations") == 0
    assert await bench.bus.read(ADDRESSES["result"]) == (0, False)
    assert await bench.bus.read(0xFFC) == (0, False) and not await bench.write("state", 0)
    if CLASSIFIER:
        assert await bench.read("answer") == 0
    for clocks in range(0 if bench.is_axi else 12):
        # A master that gives a cycle up must not get its response in the next.
        top.wb_adr.value, top.wb_we.value, top.wb_cyc.value, top.wb_stb.value = 1, 0, 1, 1
        await ClockCycles(bench.clock, clocks)
        top.wb_cyc.value = top.wb_stb.value = 0
        assert await bench.read("identity") == IDENTITY
    await bench.finish()


@bench_test(CLASSIFIER)
async def rows_and_encoded_commands_keep_their_order(top):
    bench = await Bench(top).start()
    huge = CLASSIFIER.encoder.fields[2].edges[0] - 2
    parts = []
    for seed, op in enumerate((Op.QUERY, Op.TEACH, Op.QUERY, Op.STORE, Op.LEARN, Op.QUERY)):
        parts.append(
            bench.rows(small_classifier.rows(4, seed, huge=huge), op, label=0 if op == Op.QUERY else 3)
        )
        parts.append(bench.encoded(Operations.of([Op.READ, Op.FORGET], argument=[seed + 8, seed + 4])))
    parts.append(bench.rows(small_classifier.rows(1, 0, huge=huge), Op.TEACH, label=256))
    await bench.exchange(*joined(parts))
    assert await bench.read("count_invalid") >= 1
    await bench.finish()

    # A command cannot break into a row, nor can part of a word.
    writes, reads = bench.rows(small_classifier.rows(1, 9, huge=huge))
    assert await bench.write(*writes[0])
    for name, size in (("command", 4), ("sample_op", 4), ("sample", 2)):
        assert not await bench.write(name, 1, size) and await bench.read("state") & REFUSED
        assert await bench.write("control", RESUME)
    await bench.exchange(writes[1:], reads)
    await bench.finish()


@bench_test(CLASSIFIER)
async def an_abort_or_a_reset_after_any_word_changes_nothing(top):
    bench = await Bench(top).start()
    query = query_of_name(bench)
    store = Operations.of(Op.STORE, query.patterns)
    row = [("sample_op", Op.STORE)] + [("sample", 1)] * (
        len(CLASSIFIER.encoder.inputs) * CLASSIFIER.sample_words
    )
    for unfinished in (accesses(encode_operations(CONFIG, store), np.zeros(0))[0], row):
        for count in range(len(unfinished)):
            unread = bench.encoded(query)[0] * (count % 3)
            for write in unread + unfinished[:count]:
                assert await bench.write(*write)
            await (bench.write("control", ABORT) if bench.chance.random() < 0.7 else bench.reset())
            await bench.until(IDLE)
            await bench.exchange(*bench.encoded(query))
    await bench.finish()


@bench_test(CLASSIFIER)
async def a_setting_keeps_its_place_in_the_queue(top):
    bench = await Bench(top).start()
    await bench.until(IDLE)
    query = query_of_name(bench)

    async def set_threshold(value):
        assert await bench.write("setting_threshold", value)
        bench.model.run(Operations.of(Op.SET_THRESHOLD, argument=value))

    async def ask(times):
        writes, reads = bench.encoded(Operations.concatenate([query] * times))
        assert all([await bench.write(*write) for write in writes])
        return reads

    await set_threshold(100)
    strict = await ask(5)
    await set_threshold(5)
    await set_threshold(1)
    lenient = await ask(1)
    assert strict[-1] != lenient[-1]
    assert not await bench.write("setting_threshold", 50) and await bench.read("state") & REFUSED
    assert await bench.write("control", RESUME)
    await bench.exchange([], strict + lenient)
    assert await bench.read("setting_threshold") == 1
    await bench.finish()


@bench_test(CLASSIFIER and CORE_PICOSECONDS)
async def the_cores_own_reset_loses_no_contents_and_never_holds_the_bus(top):
    bench = await Bench(top).start()
    query = query_of_name(bench)

    async def pulse(delay):
        await Timer(delay, "ns")
        for level in (1, 0):
            await FallingEdge(top.core_clk)
            top.core_rst.value = level

    for delay in range(1, 300, 23):
        writes = bench.encoded(query)[0] * 3
        assert await bench.write(*writes[0])
        pulsing = cocotb.start_soon(pulse(delay))
        accepted = [await bench.write(*write) for write in writes[1:]]
        await pulsing
        assert accepted == sorted(accepted, reverse=True), "a word got past a lost one"
        await ClockCycles(top.core_clk, 2)
        assert await bench.read("state") & REFUSED
        assert await bench.write("control", ABORT)
        await bench.until(IDLE)
        await bench.exchange(*bench.encoded(query))

    top.core_rst.value = 1
    await ClockCycles(top.core_clk, 4)
    await ClockCycles(bench.clock, 4)
    bench.core_clock.stop()
    for _ in range(2):
        assert await bench.bus.read(ADDRESSES["identity"]) == (0, False)
        assert not await bench.write("setting_threshold", 3)
        await bench.reset()
    bench.core_clock.start()
    await ClockCycles(top.core_clk, 2)
    top.core_rst.value = 0
    await bench.exchange(*bench.encoded(query))
    await bench.finish()


@bench_test()
async def the_interrupt_follows_the_enabled_bits(top):
    bench = await Bench(top).start()

    async def irq():
        await bench.read("state")
        await ClockCycles(bench.clock, 4)
        return top.irq.value

    await bench.until(IDLE)
    assert not await irq()
    assert await bench.write("interrupt_enable", IDLE) and await irq()
    assert await bench.write("interrupt_enable", RESULT | REFUSED) and not await irq()
    writes, reads = accesses(
        abandoning_beat(CONFIG), CONFIG.result_layout.pack(1, {"last": 1, "status": CONFIG.statuses.INVALID})
    )
    assert all([await bench.write(*write) for write in writes])
    await bench.until(RESULT)
    assert await irq()
    await bench.exchange([], reads)
    assert not await irq()
    assert not await bench.write("command", 0, size=1) and await irq()
    assert await bench.write("control", RESUME) and not await irq()


@bench_test()
async def random_operations_match_the_golden_model_though_the_queue_overflows(top):
    bench = await Bench(top).start()
    refusals, operations = 0, int(os.environ["OPERATIONS"])
    watching = True

    async def watch():
        """AXI's reads and writes have channels of their own, so another program may read meanwhile."""
        while watching and bench.is_axi:
            assert await bench.read("identity") == IDENTITY
            await ClockCycles(bench.clock, 20)

    watcher = cocotb.start_soon(watch())
    for seed in range(2):
        parts = [bench.random(operations, seed)]
        if CLASSIFIER:
            parts.append(bench.rows(small_classifier.rows(30, seed)))
        refusals += await bench.exchange(*joined(parts))
        await bench.finish()
    watching = False
    await watcher
    assert refusals and await bench.read("results") == 2 * (operations + 30 * bool(CLASSIFIER))
    if CONFIG.table == "index":
        fill = Operations.of(Op.STORE, [[0]] * (CONFIG.names + 1))
        await bench.exchange(*bench.encoded(fill))
        assert await bench.read(f"count_{Status.FULL.name.lower()}") and not await bench.read("names_free")
        await bench.finish()
    await bench.reset()
    bench.model = bench.model if TRAINED else make_model(CONFIG)
    await bench.until(IDLE)
    await bench.finish()
