"""The index, the controller and a board's pads, with the checker as the chip. test_board.py runs it."""

import json
import os

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, Timer
from cocotb.types import LogicArray

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.words import encode_operations, encode_results
from neural_cortex.sim.index.stimulus import random_operations
from neural_cortex.sim.testbench import Driver
from neural_cortex.sim.testbench.sdram_checker import Pins, SdramChecker

CONFIG, MHZ, LEAD_NS, ROUND_TRIP_NS = json.loads(os.environ["PLAN"])
CONFIG = IndexConfig(**CONFIG)
ACCESS_NS, HOLD_NS = 6, 2.5


async def drive(top, nanoseconds, level):
    await Timer(ROUND_TRIP_NS + nanoseconds, "ns")
    top.from_chip.value = level


async def chip(top, checker):
    """Its word is unknown from the hold time until the access time."""
    previous = None
    while True:
        await RisingEdge(top.sdram_clk)
        assert top.sdram_cke.value == 1 and top.sdram_cs_n.value == 0
        control = (int(getattr(top, f"sdram_{name}").value) for name in Pins._fields[:-1])
        data = top.to_chip.value
        word = checker.edge(Pins(*control, None if str(data) == "Z" * 16 else int(data)))
        if word is not None or previous is not None:
            cocotb.start_soon(drive(top, HOLD_NS, LogicArray("X" * 16)))
        if word is not None:
            cocotb.start_soon(drive(top, ACCESS_NS, word))
        previous = word


@cocotb.test()
async def the_answers_are_right_and_the_pins_obey_every_rule(top):
    checker, driver = SdramChecker(MHZ), Driver(top, CONFIG, stall=0.2)
    top.rst.value = 1
    Clock(top.chip_clock, 1000 / MHZ, "ns", impl="gpi").start(start_high=False)
    await Timer(LEAD_NS, "ns")
    Clock(top.clk, 1000 / MHZ, "ns", impl="gpi").start(start_high=False)
    cocotb.start_soon(chip(top, checker))
    await driver.reset(4)
    operations = random_operations(CONFIG, 25)
    results = await driver.exchange(encode_operations(CONFIG, operations))
    assert np.array_equal(results, encode_results(CONFIG, IndexModel(CONFIG).run(operations)))
    assert min(checker.commands["read"], checker.commands["write"]) > 50
