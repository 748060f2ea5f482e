"""cocotb benches that hold any design's emitted Verilog to its golden model, on Icarus or Verilator."""

import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path

from neural_cortex.golden.config import Config, Contents
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.designs import make_core

from .base.vectors import Vectors
from .designs import vectors
from .testbench import run_bench
from .testbench.stress_plan import PLAN_VARIABLE, Plan
from .toolchain.verilog_source import design_of


def check_core(
    config: Config,
    simulator: str = "icarus",
    *,
    operations: int = 120,
    seed: int = 0,
    contents: Contents | None = None,
    core: Core | None = None,
    make_vectors: Callable[[Config, int, int, Contents | None], Vectors] = vectors,
) -> None:
    """Run about this many random operations under idles, stalls and resets, or raise `AssertionError`."""
    core = make_core(config, contents) if core is None else core
    plan = Plan.make(config, core.patience, operations, seed, contents, make_vectors)
    with tempfile.TemporaryDirectory(prefix="neural-cortex-") as folder:
        file = Path(folder, "plan.pickle")
        file.write_bytes(pickle.dumps(plan))
        run_bench(
            f"{__package__}.testbench.stress",
            design_of(core),
            simulator=simulator,
            environment={PLAN_VARIABLE: str(file)},
        )
