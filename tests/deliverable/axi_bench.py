"""cocotbext-axi against the AXI top that test_axi.py builds."""

import itertools
import os
import random

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp, AxiStreamBus, AxiStreamSink, AxiStreamSource

from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_operations, encode_results
from neural_cortex.golden.layout import is_last
from neural_cortex.golden.state import State
from neural_cortex.hdl.buses.register_map import IDENTITY, fingerprint, register_map
from neural_cortex.sim.index.stimulus import random_operations

STATE = State.load(os.environ["STATE"])
CONFIG = STATE.config
ADDRESSES = {register.name: register.address for register in register_map(CONFIG)}
STORED, NEAR = [0, 1, 2], [0, 1, 4]

bench_test = cocotb.test(timeout_time=2, timeout_unit="ms")


class Bench:
    def __init__(self, top):
        self.top = top
        self.model = IndexModel(CONFIG, STATE.contents)
        top.aresetn.value = 0
        Clock(top.aclk, 10, "ns").start(start_high=False)

    async def start(self, blank=True):
        await ClockCycles(self.top.aclk, 2)
        domain = (self.top.aclk, self.top.aresetn, False)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(self.top, "s_axis"), *domain)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(self.top, "m_axis"), *domain)
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(self.top, "s_axil"), *domain)
        await self.reset()
        if blank:
            await self.check(self.send(Operations.of(Op.CLEAR)))
            for setting in CONFIG.settings:
                await self.set(setting.name, setting.initial)
            await self.write(ADDRESSES["clear_counters"], 1)
        return self

    async def reset(self):
        self.top.aresetn.value = 0
        await ClockCycles(self.top.aclk, 1)
        self.top.aresetn.value = 1
        await ClockCycles(self.top.aclk, 1)

    def pause_at_random(self):
        writes, reads = self.bus.write_if, self.bus.read_if
        channels = (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel)
        for seed, channel in enumerate((self.source, self.sink, *channels)):
            channel.set_pause_generator(itertools.cycle(random.Random(seed).choices([0, 1], k=97)))

    def send(self, operations, *, as_one_frame=False):
        """Gives the result frames to expect. Either `tlast` or the `last` bit ends each operation."""
        words = encode_operations(CONFIG, operations)
        for frame in [words] if as_one_frame else frames(words):
            self.source.send_nowait((frame if as_one_frame else frame & ~np.uint32(1)).tobytes())
        return frames(encode_results(CONFIG, self.model.run(operations)))

    async def check(self, expected):
        for frame in expected:
            assert bytes((await self.sink.recv()).tdata) == frame.tobytes()

    async def set(self, name, value):
        assert await self.write(ADDRESSES[f"setting_{name}"], value) == AxiResp.OKAY
        self.model.run(Operations.of(Op[f"SET_{name.upper()}"], argument=value))

    async def write(self, address, value, size=4):
        return (await self.bus.write(address, value.to_bytes(size, "little"))).resp

    async def read(self, name):
        return await self.bus.read_dword(ADDRESSES[name])

    async def finish(self):
        await ClockCycles(self.top.aclk, 50)
        assert self.sink.empty() and self.source.empty()
        assert await self.read("busy") == 0


def frames(words):
    return np.split(words, np.flatnonzero(is_last(words))[:-1] + 1)


def status_of(frame):
    return Status(CONFIG.result_layout.unpack(frame)["status"][-1])


@bench_test
async def contents_and_settings_outlast_any_reset(top):
    bench = await Bench(top).start(blank=False)
    for threshold, status in ((30, Status.IDENTIFIED), (80, Status.UNKNOWN), (31, Status.IDENTIFIED)):
        if threshold != 30:
            await bench.set("threshold", threshold)
        await bench.reset()
        assert await bench.read("setting_threshold") == threshold
        expected = bench.send(Operations.of(Op.QUERY, [NEAR]))
        assert status_of(expected[0]) == status
        await bench.check(expected)
        await bench.reset()


@bench_test
async def a_write_that_a_reset_cuts_short_stores_no_other_value(top):
    """A manager's data is undefined from the moment that its reset begins."""
    top.s_axis_tvalid.value = top.s_axil_arvalid.value = top.s_axil_bready.value = 0
    top.s_axil_awvalid.value = top.s_axil_wvalid.value = top.aresetn.value = 0
    clock = Clock(top.aclk, 10, "ns")
    clock.start(start_high=False)
    await ClockCycles(top.aclk, 2)
    top.aresetn.value = top.s_axil_awvalid.value = top.s_axil_wvalid.value = 1
    top.s_axil_awaddr.value = ADDRESSES["setting_threshold"]
    top.s_axil_wdata.value, top.s_axil_wstrb.value = 31, 0b1111
    await ClockCycles(top.aclk, 1)
    top.aresetn.value = top.s_axil_awvalid.value = top.s_axil_wvalid.value = 0
    top.s_axil_wdata.value = 7
    await ClockCycles(top.aclk, 1)
    clock.stop()
    bench = await Bench(top).start(blank=False)
    assert await bench.read("setting_threshold") == 31


@bench_test
async def operations_settings_and_counters_under_pauses(top):
    bench = await Bench(top).start()
    bench.pause_at_random()
    chance, statuses = random.Random(1), []
    for number, batch in enumerate(random_operations(CONFIG, 96, seed=2).batches(12)):
        for setting in chance.sample(CONFIG.settings, 2):
            await bench.set(setting.name, chance.randint(setting.minimum, setting.maximum))
        expected = bench.send(batch, as_one_frame=number % 2)
        await bench.check(expected)
        statuses += map(status_of, expected)
        registers = [await bench.read(f"setting_{setting.name}") for setting in CONFIG.settings]
        assert registers == bench.model.contents()["settings"].tolist()
    await bench.finish()
    assert await bench.read("operations") == await bench.read("results") == 96
    for status in CONFIG.possible_statuses:
        assert await bench.read(f"count_{status.name.lower()}") == statuses.count(status)
    assert 96 < await bench.read("busy_clocks") < await bench.read("clocks")
    await bench.write(ADDRESSES["clear_counters"], 1)
    assert await bench.read("results") == 0


@bench_test
async def a_setting_waits_for_the_operation_under_way_but_the_bus_does_not(top):
    bench = await Bench(top).start()
    await bench.check(bench.send(Operations.of(Op.STORE, [STORED])))
    bench.sink.pause = True
    before = bench.send(Operations.of(Op.QUERY, [NEAR]))
    while not (top.s_axis_tvalid.value and top.s_axis_tready.value):
        await ClockCycles(top.aclk, 1)
    bench.source.pause = True
    await bench.set("threshold", 60)
    await bench.set("accept", 1)
    assert not bench.source.idle() and await bench.read("busy") == 1
    after = bench.send(Operations.of(Op.QUERY, [NEAR]))
    bench.source.pause = False
    await ClockCycles(top.aclk, 200)
    bench.sink.pause = False
    assert [status_of(frame) for frame in before + after] == [Status.UNKNOWN, Status.IDENTIFIED]
    await bench.check(before + after)
    await bench.finish()


@bench_test
async def bad_accesses_are_refused_and_change_nothing(top):
    bench = await Bench(top).start()
    assert [await bench.read(name) for name in ("identity", "fingerprint")] == [IDENTITY, fingerprint(CONFIG)]
    threshold = ADDRESSES["setting_threshold"]
    for address, value in ((threshold, 101), (threshold, 128 + 5), (ADDRESSES["identity"], 0), (0xFFC, 0)):
        assert await bench.write(address, value) == AxiResp.SLVERR
    assert await bench.write(ADDRESSES["setting_top_k"], 0) == AxiResp.SLVERR
    await bench.check(bench.send(Operations.of(Op.SET_TOP_K, argument=0)))
    assert await bench.read("setting_top_k") == CONFIG.top_k
    assert (await bench.bus.read(0xFFC, 4)).resp == AxiResp.SLVERR
    assert await bench.write(threshold + 1, 0, size=1) == AxiResp.OKAY
    assert await bench.read("setting_threshold") == CONFIG.threshold
    await bench.check(bench.send(Operations.of([Op.SET_THRESHOLD] * 2, argument=[44, 101])))
    assert await bench.read("setting_threshold") == 44
    await bench.finish()
