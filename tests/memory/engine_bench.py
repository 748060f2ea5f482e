"""An exported, trained index under cocotbext-axi's RAM. test_axi_master.py runs it."""

import os
import random
from pathlib import Path

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles
from memory.axi_ram import Memory

from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_operations, encode_results
from neural_cortex.golden.layout import is_last
from neural_cortex.golden.state import State
from neural_cortex.sim.base.vectors import words_between
from neural_cortex.sim.index.stimulus import random_operations
from neural_cortex.sim.testbench import Driver

FOLDER = Path(os.environ["FOLDER"])
STATE = State.load(FOLDER / "trained.state")
CONFIG = STATE.config
QUERIES = Operations.of(Op.QUERY, patterns_of(STATE.contents)[:3])


@cocotb.test()
async def answers_are_the_golden_models_or_a_fault(top):
    """It is one test, because a trained core cannot be given its first state again."""
    driver, model, chance = (
        Driver(top, CONFIG, stall=0.2),
        IndexModel(CONFIG, STATE.contents),
        random.Random(0),
    )
    image = (FOLDER / "core_memory.bin").read_bytes()
    memory = await Memory(top, CONFIG.axi_base, 2 * CONFIG.memory_map.words, image).start()

    async def check(operations):
        results = await driver.exchange(encode_operations(CONFIG, operations))
        assert np.array_equal(results, encode_results(CONFIG, model.run(operations)))

    async def check_fault(operations):
        results = await driver.exchange(encode_operations(CONFIG, operations))
        fields = CONFIG.result_layout.unpack(results)
        assert (fields["status"][is_last(results)] == Status.FAULT).all() and not fields["present"].any()

    async def check_recovery():
        for operations in (Operations.of(Op.CLEAR), Operations.of(Op.STORE, QUERIES.patterns), QUERIES):
            await check(operations)

    async def interrupt(operations, together):
        task = cocotb.start_soon(driver.exchange(encode_operations(CONFIG, operations)))
        await ClockCycles(top.clk, chance.randrange(40, 120))
        assert not task.done()
        task.cancel()
        if together:
            cocotb.start_soon(memory.reset())
        await driver.reset()

    memory.pause_at_random()
    for _ in range(4):
        await interrupt(QUERIES, together=True)
        await check(QUERIES[:1])
    store = Operations.of(Op.STORE, [list(range(CONFIG.longest))])
    model.run(store)
    await interrupt(store, together=False)
    await check(Operations.of(Op.QUERY, store.patterns))
    await check(random_operations(CONFIG, 30, 1))

    await check_recovery()
    for kind, first in (("read", QUERIES), ("write", store)):
        memory.failing = {kind}
        await check_fault(first)
        memory.failing = set()
        await check_fault(QUERIES)
        await check_recovery()

    async def fail_after(clocks, kind):
        await ClockCycles(top.clk, clocks)
        memory.failing = {kind}

    for trial in range(int(os.environ["TRIALS"])):
        operations = random_operations(CONFIG, 60, trial)[-12:]
        operations = Operations.concatenate([operations[operations.op != Op.CLEAR], store, QUERIES])
        failure = cocotb.start_soon(fail_after(chance.randrange(1, 1500), chance.choice(["read", "write"])))
        results = await driver.exchange(encode_operations(CONFIG, operations))
        expected = encode_results(CONFIG, model.run(operations))
        for place in range(len(operations)):
            got, right = (words_between(words, place, place + 1) for words in (results, expected))
            status = CONFIG.result_layout.unpack(got)["status"][-1]
            assert np.array_equal(got, right) or (memory.failing and status == Status.FAULT), (trial, place)
        failure.cancel()
        memory.failing = set()
        await check_recovery()

    if os.environ["SILENCE"]:
        for channel in memory.channels.values():
            channel.clear_pause_generator()
            channel.pause = False
        memory.channels["r"].pause = True
        await check_fault(QUERIES)
        memory.channels["r"].pause = False
        await check_recovery()
