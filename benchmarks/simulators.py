"""Every simulator side by side: clocks a second, first start, and start from the cache.

    python benchmarks/simulators.py [--lanes 8 1]

Each stores the same patterns and then answers the same stream of queries, for about a second.
Times are CPU seconds. cocotb imports this file too, for its per-clock bench.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time

from neural_cortex.golden.designs import config_to_toml
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_operations, encode_results
from neural_cortex.hdl.designs import make_core
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.testbench import Driver, Scoreboard, run_bench
from neural_cortex.sim.toolchain.cache import CACHE_VARIABLE
from neural_cortex.sim.toolchain.verilog_source import design_of

NAMES_PER_LANE = 512
STORED = 128
SECONDS = 0.7
PERIOD_NS = 10
LANES_VARIABLE = "BENCHMARK_LANES"
RATIOS = (
    ("verilator", "cocotb on verilator, driver and scoreboard"),
    ("verilator", "cocotb on verilator, driver alone"),
    ("verilator", "amaranth"),
    ("cxxrtl", "amaranth"),
)


def index_of(lanes):
    return IndexConfig(regions=16, columns=64, names=NAMES_PER_LANE * lanes, lanes=lanes)


def batches(config):
    """The stores, then ever longer batches of queries, each with the words that it must give."""
    random, model = np.random.default_rng(0), IndexModel(config)
    for op, count in [(Op.STORE, STORED), *((Op.QUERY, 16 << doubling) for doubling in range(20))]:
        operations = Operations.of(op, random.integers(config.columns, size=(count, config.regions)))
        yield encode_operations(config, operations), encode_results(config, model.run(operations))


def backend_rate(name, config):
    with open_backend(name, make_core(config)) as backend:
        for number, (commands, results) in enumerate(batches(config)):
            start = time.process_time()
            words, cycles = backend.exchange(commands)
            seconds = time.process_time() - start
            assert np.array_equal(words, results)
            if number and seconds > SECONDS:
                return cycles.sum() / seconds


@cocotb.test()
@cocotb.parametrize(watched=[False, True])
async def per_clock_bench(core, watched):
    config = index_of(int(os.environ[LANES_VARIABLE]))
    Clock(core.clk, PERIOD_NS, "ns").start(start_high=False)
    driver, scoreboard = Driver(core, config), Scoreboard(core, config) if watched else None
    await driver.reset()
    await core.clk.rising_edge
    for number, (commands, results) in enumerate(batches(config)):
        if watched:
            scoreboard.expect(results)
        start, began = time.process_time(), get_sim_time("ns")
        words = await driver.exchange(commands)
        seconds = time.process_time() - start
        assert np.array_equal(words, results)
        if number and seconds > SECONDS:
            bench = "driver and scoreboard" if watched else "driver alone"
            print(f"<{bench}={(get_sim_time('ns') - began) / PERIOD_NS / seconds}>")
            return


def cocotb_rates(simulator, config):
    design, lanes = design_of(make_core(config)), {LANES_VARIABLE: str(config.lanes)}
    log = run_bench(Path(__file__).stem, design, simulator=simulator, environment=lanes)
    return {
        f"cocotb on {simulator}, {bench}": float(rate) for bench, rate in re.findall(r"<(d.*)=(.*)>", log)
    }


def command_seconds(name, config, folder):
    """A whole `neural-cortex run` of one query."""
    Path(folder, "index.toml").write_text(config_to_toml(config))
    np.save(Path(folder, "query.npy"), np.zeros((1, config.regions), int))
    command = [Path(sys.executable).with_name("neural-cortex"), "run", "index.toml", "--query", "query.npy"]
    start = sum(os.times()[:4])
    subprocess.run([*command, "--backend", name], cwd=folder, check=True, capture_output=True)
    return sum(os.times()[:4]) - start


def measure(config, folder):
    print(f"{config.names:,} names, lanes = {config.lanes}")
    for name in ("verilator", "cxxrtl"):
        first, cached = (command_seconds(name, config, folder) for _ in range(2))
        print(f"  {name}: first run {first:.1f} s, cached run {cached:.2f} s", flush=True)
    rates = {name: backend_rate(name, config) for name in ("verilator", "cxxrtl", "amaranth")}
    rates |= cocotb_rates("verilator", config) | cocotb_rates("icarus", config)
    for name, rate in rates.items():
        print(f"  {name:45} {rate:12,.0f} clocks/s")
    for fast, slow in RATIOS:
        print(f"  {fast} / {slow}: {rates[fast] / rates[slow]:,.0f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", type=int, nargs="+", default=[8, 1])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ[CACHE_VARIABLE] = folder  # so that the first runs compile
        for lanes in arguments.lanes:
            measure(index_of(lanes), folder)


if __name__ == "__main__":
    main()
