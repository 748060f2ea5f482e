"""Verilator's line coverage of the Verilog that `neural-cortex verilog` ships."""

import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from neural_cortex.golden.config import Config
from neural_cortex.hdl.designs import make_core
from neural_cortex.sim.toolchain.verilog_source import design_of

from .bench import Bench, Simulator
from .memory import MODEL_PARTS, with_memory
from .suite import cluster_rounds, directed_rounds, random_rounds

_POINT = re.compile(r"\x01l\x02(\d+)\x01.*\x01o\x02(\w+)\x01.*\x01h\x02([^']*)' (\d+)")


class Lines(NamedTuple):
    """Verilator counts each `always` block, and each arm of an `if` or a `?:`."""

    points: int
    missed: list[str]


def measure_lines(config: Config) -> Lines:
    core = with_memory(make_core(config))
    verilog = design_of(core).text
    rounds = [*cluster_rounds(config, 0), *random_rounds(config, 0), *directed_rounds(config, 0)]
    with tempfile.TemporaryDirectory() as folder:
        counts = Path(folder, "coverage.dat")
        with Bench(Simulator(verilog, config, core.patience, None, coverage=True), coverage=counts) as bench:
            if any(bench.play(round).failed for round in rounds):
                raise AssertionError("the core disagrees with the golden model")
        points = _POINT.findall(counts.read_text(encoding="utf-8"))
    points = [point for point in points if set(point[2].split(".")).isdisjoint(MODEL_PARTS)]
    source = verilog.splitlines()
    missed = [
        f"{where.partition('.')[2]}, {arm}: {source[int(line) - 1].strip()}"
        for line, arm, where, count in points
        if count == "0"
    ]
    return Lines(len(points), missed)
