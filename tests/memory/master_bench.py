"""The AXI4 master behind a `PortCore`, under cocotbext-axi's RAM. test_axi_master.py runs it."""

import json
import os
import random

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles
from memory.axi_ram import Memory
from port_core import Op, PortConfig, Script

from neural_cortex.hdl.memory.port import LONGEST_REQUEST, ExternalMemory
from neural_cortex.sim.testbench import Driver

MEMORY = ExternalMemory(**json.loads(os.environ["MEMORY"]))
CONFIG = PortConfig(MEMORY.word_bits)
SPAN = 40
RESTART = CONFIG.command_layout.pack(2, {"last": [0, 1], "op": [Op.RESTART, Op.SETTLE]})


class Bench:
    async def start(self, top, pauses=True):
        self.driver = Driver(top, CONFIG, patience=2 * MEMORY.patience)
        self.memory = await Memory(top, MEMORY.axi_base, MEMORY.size).start()
        self.script = Script(MEMORY)
        if pauses:
            self.memory.pause_at_random()
        return self

    async def check(self):
        commands, expected = self.script.take()
        assert np.array_equal(await self.driver.exchange(commands), expected)

    async def check_fault(self):
        """Every request ends, the last beat has the fault, and no word without it is wrong."""
        commands, expected = self.script.take()
        results = await self.driver.exchange(commands)
        faulty = CONFIG.result_layout.unpack(results)["fault"] == 1
        assert len(results) == len(expected) and faulty[-1] and np.array_equal(faulty, np.sort(faulty))
        assert np.array_equal(results[~faulty], expected[~faulty])

    async def check_recovery(self):
        """New requests follow the restart at once, while the memory may still owe beats."""
        self.script.commands.append((0, Op.RESTART, 0, 0))
        untouched = 4000 * MEMORY.word_bytes
        self.script.bytes |= dict(enumerate(self.memory.ram.read(MEMORY.axi_base + untouched, 32), untouched))
        self.script.read(4000, 8).write(5, SPAN).read(5, SPAN).settle()
        await self.check()

    def queue_reads(self):
        for _ in range(12):
            self.script.read(self.script.random.randrange(9), SPAN - 9)
        self.script.settle()


@cocotb.test()
async def random_traffic_under_delays_on_all_five_channels(top):
    bench = await Bench().start(top)
    for seed, (bench.driver.idle, bench.driver.stall) in enumerate([(0, 0), (0.3, 0.6)]):
        bench.memory.pause_at_random(seed)
        bench.script.mix(40, span=24)
        await bench.check()
    stored = bench.memory.ram.read(MEMORY.axi_base, MEMORY.size)
    assert all(stored[place] == byte for place, byte in bench.script.bytes.items())


@cocotb.test()
async def the_longest_requests_obey_the_limits(top):
    bench = await Bench().start(top, pauses=False)
    for address in (0, 2048 - 301):
        bench.script.write(address, LONGEST_REQUEST).read(address, LONGEST_REQUEST).settle()
    await bench.check()
    beats = LONGEST_REQUEST * MEMORY.word_bits // MEMORY.axi_width
    assert bench.memory.longest == min(beats, 256, 4096 * 8 // MEMORY.axi_width)


@cocotb.test()
@cocotb.parametrize(kind=["read", "write"])
async def an_error_response_is_a_fault(top, kind):
    bench = await Bench().start(top)
    bench.script.write(0, SPAN).settle()
    await bench.check()
    bench.memory.failing = {kind}
    bench.script.read(0, 9).write(3, 1)
    if kind == "read":
        bench.queue_reads()
    bench.script.settle()
    await bench.check_fault()
    bench.memory.failing = set()
    await bench.check_recovery()


@cocotb.test()
@cocotb.parametrize(channel=["aw", "w", "b", "ar", "r"])
async def a_silent_channel_is_a_fault_and_its_late_beats_are_discarded(top, channel):
    bench = await Bench().start(top, pauses=False)
    bench.memory.channels[channel].pause = True
    bench.script.write(0, SPAN).write(7, 2)
    bench.queue_reads()
    await bench.check_fault()
    assert CONFIG.result_layout.unpack(await bench.driver.exchange(RESTART))["fault"].all()
    recovery = cocotb.start_soon(bench.check_recovery())
    await ClockCycles(top.clk, 20)
    bench.memory.channels[channel].pause = False
    await recovery


@cocotb.test()
async def a_slow_core_is_no_fault(top):
    bench = await Bench().start(top, pauses=False)
    bench.script.write(0, 64).settle()
    await bench.check()
    for pause, request in (("idle", bench.script.write), ("stall", bench.script.read)):
        request(0, 64).settle()
        task = cocotb.start_soon(bench.check())
        await ClockCycles(top.clk, 20)
        setattr(bench.driver, pause, 1)
        await ClockCycles(top.clk, MEMORY.patience + 50)
        setattr(bench.driver, pause, 0)
        await task


@cocotb.test()
@cocotb.parametrize(together=[False, True])
async def the_cores_reset_in_the_middle_of_a_burst_breaks_nothing(top, together):
    bench, chance = await Bench().start(top), random.Random(1)
    for seed in range(12):
        script = Script(MEMORY, bytes(2 * SPAN * MEMORY.word_bytes), seed)
        for _ in range(4):
            (script.write if seed % 2 else script.read)(seed, SPAN)
        task = cocotb.start_soon(bench.driver.exchange(script.settle().take()[0]))
        await ClockCycles(top.clk, chance.randrange(2, 60))
        task.cancel()
        if together:
            cocotb.start_soon(bench.memory.reset())
        await bench.driver.reset()
        bench.script.write(3, 9).read(3, 9).settle()
        await bench.check()


@cocotb.test()
async def reads_outlive_the_memorys_reset(top):
    bench, chance = await Bench().start(top), random.Random(2)
    bench.script.write(0, SPAN).settle()
    await bench.check()
    for clocks in (1, 3, MEMORY.patience + 50):
        bench.queue_reads()
        task = cocotb.start_soon(bench.check())
        for length in (clocks, *[1] * 12):
            await ClockCycles(top.clk, chance.randrange(1, 40))
            await bench.memory.reset(length)
        await task


@cocotb.test()
async def the_memorys_reset_during_a_write_is_a_fault(top):
    bench = await Bench().start(top, pauses=False)
    outcomes = set()
    for clocks in range(1, 24):
        bench.script.write(0, 4).settle().read(0, 4).settle()
        commands, expected = bench.script.take()
        task = cocotb.start_soon(bench.driver.exchange(commands))
        await ClockCycles(top.clk, clocks)
        await bench.memory.reset()
        results = await task
        outcomes.add(fault := bool(CONFIG.result_layout.unpack(results)["fault"][0]))
        assert fault or np.array_equal(results, expected)
        await bench.driver.exchange(RESTART)
    assert outcomes == {False, True}
