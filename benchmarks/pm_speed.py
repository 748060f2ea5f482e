"""CPU time of a 2,000-epoch hierarchy run, reading every weight at each epoch's end, and clocks an input.

python benchmarks/pm_speed.py [--backends golden cxxrtl verilator] [--fold 40]
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from itertools import pairwise

from neural_cortex.sim import PM
from neural_cortex.sim.pm import defaults, patterns
from neural_cortex.sim.pm.experiments import run_experiment
from neural_cortex.sim.toolchain.cache import CACHE_VARIABLE


def cpu_seconds() -> float:
    """The compilers' too."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", default=["golden", "cxxrtl", "verilator"])
    parser.add_argument("--fold", type=int)
    parser.add_argument("--seeds", type=int, default=100, help="for the golden model to run together")
    arguments = parser.parse_args()
    shapes = patterns.shapes()
    config = replace(defaults.hierarchy(shapes > 0), fold=arguments.fold)

    for backend in arguments.backends:
        with tempfile.TemporaryDirectory() as os.environ[CACHE_VARIABLE]:
            times = [cpu_seconds()]
            PM(config, backend=backend).close()
            times.append(cpu_seconds())
            with PM(config, backend=backend) as pm:
                times.append(cpu_seconds())
                pm.train(shapes, epochs=2000)
                times.append(cpu_seconds())
                before = pm.cycles
                pm.learn(shapes.repeat(200, axis=0))
                clocks = "" if before is None else f"; {(pm.cycles - before) / 1800:.0f} clocks an input"
        first, cached, run = (later - earlier for earlier, later in pairwise(times))
        print(f"{backend}: {run:.1f} s to train; {first:.1f} s to open, {cached:.1f} s when cached{clocks}")

    if "golden" in arguments.backends:
        start = time.process_time()
        run_experiment("hierarchy", range(arguments.seeds))
        print(f"golden, {arguments.seeds} seeds together: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
