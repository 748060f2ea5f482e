"""Routing and simulating one core for the performance page. Each result is cached under a hash of the RTL."""

import inspect
import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_operations, encode_results
from neural_cortex.hdl.boards import floorplan
from neural_cortex.hdl.boards.build import build
from neural_cortex.hdl.boards.flow import TOOLCHAINS, TOP, route, synthesise
from neural_cortex.hdl.boards.harness import Harness
from neural_cortex.hdl.boards.tools import require_tool
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.devices.catalog import BOARDS
from neural_cortex.hdl.devices.ram_forms import DevicePlatform
from neural_cortex.hdl.devices.top import LINK_BLOCKS
from neural_cortex.hdl.netlist import to_rtlil
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.index.usage import bits_per_query
from neural_cortex.sim.toolchain.cache import cached

SEED = 1
WARM_UP, ALONE = 100, 5
"""Queries before the timed ones and after them, and those sent one at a time."""


def _remembered(kind, inputs, measure):
    folder = cached(kind, inputs, lambda folder: (folder / "figures.json").write_text(json.dumps(measure())))
    return json.loads((folder / "figures.json").read_text())


def _routed(core, board, options, run_tools):
    def measure():
        with tempfile.TemporaryDirectory() as name:
            before = sum(os.times()[:4])
            return run_tools(Path(name)).to_json() | {"cpu_seconds": round(sum(os.times()[:4]) - before)}

    design = Harness(core)
    rtl = to_rtlil(design, TOP, DevicePlatform(board, design, LINK_BLOCKS))
    tools = [Path(require_tool(name)).stat().st_mtime for name in ("yosys", "nextpnr-ecp5")]  # as installed
    flow = [*tools, TOOLCHAINS[board.family].synthesis, board.nextpnr_device, *options, SEED]
    return _remembered("route", [rtl, *flow, inspect.getsource(floorplan)], measure)


def implement(new_core, board, clock_mhz):
    """Resources and the routed clock rate of a core alone, when the router aims for `clock_mhz`."""
    board = BOARDS[board]

    def run_tools(directory):
        synthesise(Harness(new_core()), board, directory, reserved_blocks=LINK_BLOCKS)
        return route(board, directory, clock_mhz, SEED)

    return _routed(new_core(), board, [clock_mhz], run_tools)


def build_by_default(config, board, contents=None):
    """The same for the bitstream that `neural-cortex build` makes, with its serial link and PLL."""
    board = BOARDS[board]
    return _routed(
        make_core(config, contents),
        board,
        ["build"],
        lambda directory: build(config, board, directory, contents=contents),
    )


def draw(config, data, count, rng):
    """Vectors, or sets of distinct features. "zipf" draws the n-th column 1/n as often as the first."""
    weights = 1 / np.arange(1, config.columns + 1) ** {"uniform": 0, "zipf": 1}[data]
    shares = weights / weights.sum()
    if config.ordered:
        return rng.choice(config.columns, (count, config.regions), p=shares)
    return np.array([rng.choice(config.columns, config.longest, False, shares) for _ in range(count)])


def drawn(config, data):
    """Patterns that fill the index, and 600 queries, half of them stored patterns."""
    rng = np.random.default_rng(SEED)
    stored, queries = (draw(config, data, count, rng) for count in (config.names, 400 + 2 * WARM_UP))
    queries[::2] = rng.choice(stored, len(queries[::2]))
    return stored, queries


def simulate(new_core, config, stored, queries, batch=1):
    """Fill the core and query it back to back. Every result must be the golden model's."""
    stores, searches = Operations.of(Op.STORE, stored), Operations.of(Op.QUERY, queries)
    timed = (len(searches) - 2 * WARM_UP) // batch * batch  # whole passes of a scan

    def measure():
        model = IndexModel(config)
        with closing(open_backend("rtl", new_core())) as backend:

            def clocks(operations):
                words, cycles = backend.exchange(encode_operations(config, operations))
                if not np.array_equal(words, encode_results(config, model.run(operations))):
                    raise RunError(f"a core for {config} differs from the golden model")
                return cycles

            storing, searching = clocks(stores), clocks(searches)
            alone = [clocks(searches[i : i + 1])[0] for i in range(ALONE)]
        return {
            "store_clocks": int(storing.max()),
            "query_clocks": float(searching[WARM_UP : WARM_UP + timed].mean()),
            "latency_clocks": int(max(alone)),
            "bits": bits_per_query(config, stores.patterns, searches, model.run(searches), config.radius),
        }

    data = [
        part.tobytes() for ops in (stores, searches) for part in (ops.patterns.offsets, ops.patterns.features)
    ]
    method = [inspect.getsource(simulate), *data, WARM_UP, ALONE]
    return _remembered("cycles", [to_rtlil(new_core(), TOP), *method], measure)
