"""Check the estimates of `neural-cortex size` against synthesis and simulation, or fit them afresh.

python benchmarks/estimates.py resources    # on configurations that the weights were not fitted to
python benchmarks/estimates.py cycles
python benchmarks/estimates.py fit          # prints LUTS_PER_PART; needs SciPy
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import config_from_tables
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.boards.flow import count_resources, synthesise
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.devices.catalog import BOARDS, Board, Resources
from neural_cortex.hdl.devices.pll import choose_pll
from neural_cortex.hdl.devices.top import BoardTop
from neural_cortex.hdl.estimate import estimate_resources
from neural_cortex.hdl.estimate.cycles import query_cycles
from neural_cortex.hdl.estimate.logic import PARTS
from neural_cortex.hdl.estimate.resources import parts_of
from neural_cortex.sim import Index

FAMILIES = [BOARDS[name] for name in ("icebreaker", "ulx3s-85f", "tang-nano-9k")]


def pm(**table: object) -> Config:
    return config_from_tables({"pm": table})


FITTED = [
    IndexConfig(8, 16, 256, lanes=1),
    IndexConfig(16, 64, 512, lanes=4),
    IndexConfig(1, 1024, 128, max_features=32, lanes=2, top_k=4),
    IndexConfig(1, 500, 200, max_features=40, postings=2000, rank="jaccard"),
    IndexConfig(12, 30, 300, lanes=2, radius=3, top_k=3, label_bits=4),
    IndexConfig(8, 32, 128, engine="bitmap", lanes=16),
    IndexConfig(6, 16, 64, engine="bitmap", lanes=8, radius=1, top_k=2),
    pm(modules=4, inputs=4),
    pm(modules=6, inputs=16),
]
HELD_OUT = [
    (IndexConfig(20, 50, 3000, lanes=12), "ulx3s-85f"),
    (IndexConfig(1, 8192, 1000, max_features=100, postings=20_000, top_k=8, margin=20), "ulx3s-45f"),
    (IndexConfig(36, 128, 900, lanes=3, radius=12, top_k=5, label_bits=3, context_bits=2), "ulx3s-45f"),
    (IndexConfig(16, 64, 288, engine="bitmap", lanes=36), "ulx3s-25f"),
    (pm(modules=8, inputs=4), "ulx3s-25f"),
    (IndexConfig(10, 100, 1500, lanes=3), "icebreaker"),
    (IndexConfig(1, 2048, 700, max_features=16, lanes=1, top_k=2), "icebreaker"),
    (IndexConfig(24, 20, 600, lanes=5, rank="jaccard"), "tang-nano-9k"),
    (IndexConfig(1, 3000, 250, max_features=50, postings=4000, lanes=2), "tang-nano-9k"),
]
TIMED = [
    (IndexConfig(14, 80, 2500, lanes=10), "uniform"),
    (IndexConfig(7, 600, 300, lanes=3), "uniform"),
    (IndexConfig(20, 40, 1500, lanes=4, top_k=6), "skewed"),
    (IndexConfig(24, 100, 700, lanes=2, radius=7, top_k=3), "uniform"),
    (IndexConfig(18, 250, 900, lanes=6, rank="jaccard"), "uniform"),
    (IndexConfig(1, 6000, 800, max_features=70, lanes=5), "skewed"),
    (IndexConfig(1, 5000, 900, max_features=60, postings=40_000, top_k=2), "uniform"),
    (IndexConfig(10, 50, 200, engine="bitmap", lanes=20), "uniform"),
    (IndexConfig(9, 40, 400, engine="bitmap", lanes=8, top_k=3, radius=2), "uniform"),
]


def label(config: Config) -> str:
    plain = {"index": IndexConfig(2, 1, 1), "pm": pm(modules=2, inputs=4)}[config.table].to_table()
    return " ".join(f"{key}={value}" for key, value in config.to_table().items() if value != plain.get(key))


def synthesised(config: Config, board: Board) -> Resources:
    with tempfile.TemporaryDirectory() as folder:
        synthesise(
            BoardTop(make_core(config), board, choose_pll(board, board.clock_mhz)), board, Path(folder)
        )
        return count_resources(board, Path(folder))


def fit() -> None:
    from scipy.optimize import nnls

    for board in FAMILIES:
        luts = np.array([synthesised(config, board).luts for config in FITTED])
        parts = np.array([[parts_of(config, board)[part] for part in PARTS] for config in FITTED])
        weights, _ = nnls(parts / luts[:, None], np.ones(len(luts)))
        print(board.family, dict(zip(PARTS, weights.round(2).tolist(), strict=True)))
        print("  errors:", *(f"{error:+.0%}" for error in parts @ weights / luts - 1), flush=True)


def resources() -> None:
    for config, board in HELD_OUT:
        guess, built = estimate_resources(config, board), synthesised(config, BOARDS[board])
        print(f"{board}: {label(config)}")
        for name in ("luts", "flip_flops", "block_rams", "sprams"):
            if actual := getattr(built, name):
                estimate = getattr(guess, name)
                print(
                    f"  {name:<11}{estimate:>7,} for {actual:>7,} {estimate / actual - 1:+5.0%}", flush=True
                )


def patterns(config: IndexConfig, count: int, spread: str, source: np.random.Generator) -> Patterns:
    weights = 1 / np.arange(1, config.columns + 1) ** (spread == "skewed")
    rows = source.choice(config.columns, (count, config.longest), p=weights / weights.sum())
    if config.ordered:
        return Patterns.from_matrix(rows)
    return Patterns.of([row[: source.integers(5, config.longest)].tolist() for row in rows]).distinct()


def cycles() -> None:
    source = np.random.default_rng(1)
    for config, spread in TIMED:
        stored, queries = (patterns(config, count, spread, source) for count in (config.names, 200))
        with Index(config, backend="rtl") as index:
            index.store(stored)
            actual = index.query(queries).cycles[20:].mean()
        estimate = query_cycles(config, stored, queries[20:])
        print(f"{estimate:9,.1f} for {actual:9,.1f} {estimate / actual - 1:+5.0%} {spread}, {label(config)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("resources", "cycles", "fit"))
    {"resources": resources, "cycles": cycles, "fit": fit}[parser.parse_args().what]()
