"""Routing and simulating one core for performance.py. Each result is cached under a hash of the RTL."""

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
from neural_cortex.hdl.boards.flow import TOOLCHAINS, TOP, route, synthesise
from neural_cortex.hdl.boards.harness import Harness
from neural_cortex.hdl.boards.tools import require_tool
from neural_cortex.hdl.devices.catalog import BOARDS
from neural_cortex.hdl.devices.ram_forms import DevicePlatform
from neural_cortex.hdl.devices.top import LINK_BLOCKS
from neural_cortex.hdl.netlist import to_rtlil
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.index.usage import bits_per_query
from neural_cortex.sim.toolchain.cache import cached

SEED = 1
WARM_UP, TIMED, ALONE = 100, 400, 5
"""Queries before the timed ones and after them; about as many timed; and those sent one at a time."""


def _remembered(kind, inputs, measure):
    folder = cached(kind, inputs, lambda folder: (folder / "figures.json").write_text(json.dumps(measure())))
    return json.loads((folder / "figures.json").read_text())


def implement(make_core, board, clock_mhz):
    """Resources and the routed clock rate, when the router aims for `clock_mhz`."""
    board = BOARDS[board]

    def measure():
        with tempfile.TemporaryDirectory() as name:
            directory, before = Path(name), sum(os.times()[:4])
            synthesise(Harness(make_core()), board, directory, reserved_blocks=LINK_BLOCKS)
            figures = route(board, directory, clock_mhz, SEED).to_json()
            return figures | {"cpu_seconds": round(sum(os.times()[:4]) - before)}

    design = Harness(make_core())
    rtl = to_rtlil(design, TOP, DevicePlatform(board, design, LINK_BLOCKS))
    tools = [Path(require_tool(name)).stat().st_mtime for name in ("yosys", "nextpnr-ecp5")]  # as installed
    flow = [*tools, TOOLCHAINS[board.family].synthesis, board.nextpnr_device, clock_mhz, SEED]
    flow.append(inspect.getsource(floorplan))
    return _remembered("route", [rtl, *flow], measure)


def draw(config, data, count, rng):
    """Vectors, or sets of distinct features. "zipf" draws the n-th column 1/n as often as the first."""
    weights = 1 / np.arange(1, config.columns + 1) ** {"uniform": 0, "zipf": 1}[data]
    shares = weights / weights.sum()
    if config.ordered:
        return rng.choice(config.columns, (count, config.regions), p=shares)
    return np.array([rng.choice(config.columns, config.longest, False, shares) for _ in range(count)])


def simulate(make_core, config, data, batch=1):
    """Fill the core and query it, half with stored patterns. Every result must be the golden model's."""
    rng = np.random.default_rng(SEED)
    timed = -(-TIMED // batch) * batch  # whole passes of a scan
    stored, queries = (draw(config, data, count, rng) for count in (config.names, timed + 2 * WARM_UP))
    queries[::2] = rng.choice(stored, len(queries[::2]))
    stores, searches = Operations.of(Op.STORE, stored), Operations.of(Op.QUERY, queries)

    def measure():
        model = IndexModel(config)
        with closing(open_backend("rtl", make_core())) as backend:

            def clocks(operations):
                words, cycles = backend.exchange(encode_operations(config, operations))
                if not np.array_equal(words, encode_results(config, model.run(operations))):
                    raise RunError(f"a core for {config} differs from the golden model on {data} data")
                return cycles

            storing, searching = clocks(stores), clocks(searches)
            alone = [clocks(searches[i : i + 1])[0] for i in range(ALONE)]
        return {
            "store_clocks": int(storing.max()),
            "query_clocks": float(searching[WARM_UP : WARM_UP + timed].mean()),
            "latency_clocks": int(max(alone)),
            "bits": bits_per_query(config, stores.patterns, searches, model.run(searches), 0),
        }

    method = [inspect.getsource(simulate), stored.tobytes(), queries.tobytes(), WARM_UP, ALONE]
    return _remembered("cycles", [to_rtlil(make_core(), TOP), *method], measure)
