"""cocotbext-axi as a simple DMA engine, against the classifier block on AXI4-Stream."""

import itertools
import os
import random

import cocotb
import numpy as np
import small_classifier
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.classifier.words import answer_rows, samples_of
from neural_cortex.golden.index.codes import OP_BITS, Op, Status
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.state import State
from neural_cortex.hdl.buses.register_map import register_map

STATE = State.load(os.environ["STATE"])
CONFIG = ClassifierConfig.of(STATE.config, STATE.encoder)
ADDRESSES = {register.name: register.address for register in register_map(STATE.config)}


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def packets_under_pauses(top):
    top.aresetn.value = 0
    Clock(top.aclk, 10, "ns").start(start_high=False)
    await ClockCycles(top.aclk, 2)
    domain, model = (top.aclk, top.aresetn, False), IndexModel(STATE.config, STATE.contents)
    source = AxiStreamSource(AxiStreamBus.from_prefix(top, "s_axis"), *domain, byte_lanes=1)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(top, "m_axis"), *domain, byte_lanes=1)
    registers = AxiLiteMaster(AxiLiteBus.from_prefix(top, "s_axil"), *domain)
    for seed, stream in enumerate((source, sink)):
        stream.set_pause_generator(itertools.cycle(random.Random(seed).choices([0, 1], k=97)))
    await ClockCycles(top.aclk, 1)
    top.aresetn.value = 1

    def send(count, op=Op.QUERY, label=0):
        table = small_classifier.rows(count, seed=count)
        samples = samples_of(CONFIG, table).astype(np.uint32).ravel().tolist()
        source.send_nowait(AxiStreamFrame(samples, tuser=op | label << OP_BITS))
        return CONFIG.result_layout.unpack(answer_rows(CONFIG, model, table, op, label))

    async def receive():
        frame = await sink.recv(compact=False)
        answers = CONFIG.answer_layout.unpack(np.array(frame.tdata, np.uint32)[:, None])
        return {name: values.tolist() for name, values in answers.items()} | {"name": frame.tuser}

    async def check(*packets):
        for packet in packets:
            assert await receive() == {name: values.tolist() for name, values in packet.items()}

    await check(send(30), send(1), send(3, Op.TEACH, 3), send(3))
    await registers.write_dword(ADDRESSES["setting_threshold"], 100)
    model.run(Operations.of(Op.SET_THRESHOLD, argument=100))
    await check(send(30))

    source.send_nowait(AxiStreamFrame([0] * 7))
    assert (await receive())["status"][1:] == [Status.INVALID]
    source.send_nowait(AxiStreamFrame([4, 4, 2**20 + 5], tuser=int(Op.FORGET)))
    assert (await receive())["status"] == [Status.DONE, Status.INVALID, Status.INVALID]
    assert await registers.read_dword(ADDRESSES["names_used"]) == len(model.contents()["names"]) - 1
    assert await registers.read_dword(ADDRESSES["results"]) == 72
