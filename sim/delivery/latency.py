"""A datasheet's latency table."""

import contextlib
from collections import defaultdict

import numpy as np

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.layout import Words, is_last
from neural_cortex.hdl.designs import make_bare_core
from neural_cortex.hdl.export.datasheet import Latency

from ..backends import open_backend
from ..toolchain.tools import fastest_simulator

_INTERPRETED_SAMPLES, _COMPILED_SAMPLES = 4, 32
_SMALL_PATIENCE = 100_000
"""A core this quick is timed in Python sooner than a compiler could build it."""
_INTERPRETED_CLOCKS, _COMPILED_CLOCKS = 4000, 4_000_000
"""Enough for a few seconds. A budget of clocks, unlike one of time, gives the same table on every run."""


def measure_latency(config: Config, contents: Contents | None, commands: Words) -> list[Latency]:
    """Send the core a few operations of each kind, one at a time, while the budget lasts."""
    core = make_bare_core(config, contents)
    simulator = "amaranth" if core.patience <= _SMALL_PATIENCE else fastest_simulator()
    budget = _INTERPRETED_CLOCKS if simulator == "amaranth" else _COMPILED_CLOCKS
    wanted = _INTERPRETED_SAMPLES if simulator == "amaranth" else _COMPILED_SAMPLES
    core.patience = min(core.patience, budget)  # an operation beyond the budget then ends as a hang
    seen: dict[tuple[int, int], list[int]] = defaultdict(list)
    with contextlib.closing(open_backend(simulator, core)) as backend, contextlib.suppress(RunError):
        for op, operation in _in_timing_order(config, commands):
            samples = sum(len(times) for (sampled, _), times in seen.items() if sampled == op)
            if op in list(config.ops) and samples < wanted and len(operation) < budget:
                words, (clocks,) = backend.exchange(operation)
                budget -= clocks
                status = config.statuses(config.result_layout.unpack(words)["status"][-1])
                if status.name != "INVALID":
                    seen[op, status].append(int(clocks))
    return [
        Latency(config.ops(op).name.lower(), config.statuses(status).name.lower(), min(times), max(times))
        for (op, status), times in sorted(seen.items())
    ]


def _in_timing_order(config: Config, commands: Words) -> list[tuple[int, Words]]:
    """Each operation with its opcode. Opcode 0, a query or its like, comes first.

    Those that change the timing of others come last. Each kind is taken from both ends in turn, since a
    trained core's testbench begins with copies of what it stores, which may be its quickest queries, and ends
    with random ones.
    """
    ends = np.flatnonzero(is_last(commands))
    ops = config.command_layout.unpack(commands[ends])["op"]
    turns = np.zeros(len(ops), int)
    for op in np.unique(ops):
        places = np.arange((ops == op).sum())
        turns[ops == op] = np.minimum(places, places[::-1])
    is_setting = np.isin(ops, [setting.op for setting in config.settings])
    order = np.lexsort((turns, ops != 0, is_setting, ops == config.ops["CLEAR"]))
    operations = np.split(commands, ends[:-1] + 1)
    return [(int(ops[place]), operations[place]) for place in order]
