"""The cocotb test behind `check_core`."""

import os
import pickle
import random
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge

from ..backends.cocotb_ports import StoragePort
from .driver import Driver
from .scoreboard import Scoreboard
from .stress_plan import PLAN_VARIABLE, Plan, Round

RESETS_PER_ROUND = 2


@cocotb.test()
async def results_match_under_idles_stalls_and_resets(core: Any) -> None:
    plan: Plan = pickle.loads(Path(os.environ[PLAN_VARIABLE]).read_bytes())
    chance = random.Random(plan.seed)
    Clock(core.clk, 10, "ns").start(start_high=False)
    if storage := StoragePort.of(core):
        cocotb.start_soon(storage.serve_each_clock())
    driver = Driver(core, plan.config, seed=plan.seed, patience=plan.patience)
    scoreboard = Scoreboard(core, plan.config)

    async def run(round: Round) -> None:
        await RisingEdge(core.clk)  # The scoreboard has then seen the whole reset.
        driver.idle, driver.stall = round.idle, round.stall
        scoreboard.expect(round.results)
        await driver.exchange(round.commands)

    async def interrupt(round: Round) -> Round:
        """Reset the core in the middle of a round, and again while it recovers. Gives what is left to run."""
        accepted_before = scoreboard.accepted
        task, goal = cocotb.start_soon(run(round)), scoreboard.checked + chance.randrange(5)
        while scoreboard.checked < goal and not task.done():
            await RisingEdge(core.clk)
        await ClockCycles(core.clk, chance.randrange(2, 40))
        await FallingEdge(core.clk)
        # Lower levels keep the parts that they learned from half a nested pattern, which the plan can't know.
        while plan.retains and len(plan.config.parts) > 1 and scoreboard.half_sent:
            await FallingEdge(core.clk)
        task.cancel()
        await driver.reset()
        await ClockCycles(core.clk, chance.randrange(1, 12))
        await driver.reset(chance.randrange(1, 4))
        return round.between(scoreboard.accepted - accepted_before) if plan.retains else round

    await driver.reset()
    await ClockCycles(core.clk, chance.randrange(1, 12))
    for round in plan.rounds:
        await driver.reset()
        if round is not plan.rounds[0]:
            for _ in range(RESETS_PER_ROUND):
                round = await interrupt(round)
        await run(round)
        await scoreboard.finish()
