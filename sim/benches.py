"""cocotb benches that hold any design's emitted Verilog to its golden model, on Icarus or Verilator."""

import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path

from neural_cortex.golden.config import Config, Contents
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.memory.models.core import modelled

from .backends.storage import STORAGE_VARIABLE, Storage
from .base.vectors import Vectors
from .designs import vectors
from .testbench import run_bench
from .testbench.stress_plan import PACES, PLAN_VARIABLE, Plan, Round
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
    count, paces = -(-operations // len(PACES)), enumerate(PACES)
    if retains := config.retains(contents):
        whole = make_vectors(config, count * len(PACES), seed, contents)
        rounds = [Round(*whole, *pace).between(n * count, (n + 1) * count) for n, pace in paces]
    else:
        rounds = [
            Round(*make_vectors(config, count, seed * len(PACES) + n, None), *pace) for n, pace in paces
        ]
    plan = Plan(config, core.patience, seed, rounds, retains)
    with tempfile.TemporaryDirectory(prefix="neural-cortex-") as folder:
        file = Path(folder, "plan.pickle")
        file.write_bytes(pickle.dumps(plan))
        storage_file = Path(folder, "storage")
        Storage.of(core, storage_file)
        run_bench(
            f"{__package__}.testbench.stress",
            design_of(modelled(core)),
            simulator=simulator,
            environment={PLAN_VARIABLE: str(file), STORAGE_VARIABLE: str(storage_file)},
        )
