"""Check the estimates of `neural-cortex size` against synthesis and simulation, or fit them afresh.

python benchmarks/estimates.py resources    # on configurations that the weights were not fitted to
python benchmarks/estimates.py artix        # the same, against synth_xilinx; artix_flat adds -flatten
python benchmarks/estimates.py clocks       # the first clock, against routing
python benchmarks/estimates.py cycles
python benchmarks/estimates.py fit          # prints LUTS_PER_PART

What synthesis and routing find is cached, and is measured again only for a design whose RTL has changed.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from synthesis import routed_mhz, synthesised, xilinx_cells, xilinx_resources

from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import config_from_tables
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.devices.catalog import Board, Resources, board_named
from neural_cortex.hdl.estimate import estimate_resources
from neural_cortex.hdl.estimate.clock import first_clock_mhz
from neural_cortex.hdl.estimate.cycles import query_cycles
from neural_cortex.hdl.estimate.resources import LUTS_PER_PART, parts_of
from neural_cortex.sim import Index

PULL = 0.08
ARTIX = board_named("xc7a200t")
FAMILIES = [*map(board_named, ("icebreaker", "ulx3s-85f", "tang-nano-9k")), ARTIX]


def pm(**table: object) -> Config:
    return config_from_tables({"pm": table})


def packed(regions: int, columns: int, names: int, **keys: object) -> IndexConfig:
    return IndexConfig(regions, columns, names, engine="packed", **keys)


def dense_sets(columns: int, names: int, dense: int, **keys: object) -> IndexConfig:
    return IndexConfig(1, columns, names, dense=tuple(range(0, 3 * dense, 3)), **keys)


FITTED = [
    IndexConfig(8, 16, 256, lanes=1),
    IndexConfig(16, 64, 512, lanes=4),
    IndexConfig(1, 500, 200, max_features=40, postings=2000, lanes=1, rank="jaccard"),
    IndexConfig(12, 30, 300, lanes=2, radius=3, top_k=3, label_bits=4),
    dense_sets(1024, 128, 16, max_features=32, lanes=2, top_k=4),
    IndexConfig(8, 32, 128, engine="bitmap", lanes=16),
    IndexConfig(16, 64, 288, engine="bitmap", lanes=36, top_k=5),
    packed(4, 16, 64, lanes=2),
    packed(8, 32, 512, lanes=4, radius=5, top_k=3),
    pm(modules=4, inputs=4),
]
HELD_OUT = [
    (IndexConfig(20, 50, 3000, lanes=12), "ulx3s-85f"),
    (IndexConfig(1, 8192, 1000, max_features=100, postings=20_000, top_k=8, margin=20), "ulx3s-45f"),
    (IndexConfig(36, 128, 900, lanes=3, radius=12, top_k=5, label_bits=3, context_bits=2), "ulx3s-45f"),
    (IndexConfig(12, 40, 200, engine="bitmap", lanes=20, top_k=3), "ulx3s-25f"),
    (packed(12, 62, 3000, lanes=8, radius=11, top_k=5, label_bits=5), "ulx3s-45f"),
    (dense_sets(2048, 1024, 128, max_features=64, lanes=4, top_k=5, rank="jaccard"), "ulx3s-85f"),
    (pm(modules=8, inputs=4), "ulx3s-25f"),
    (IndexConfig(10, 100, 1500, lanes=3), "icebreaker"),
    (packed(6, 20, 400, lanes=2, radius=4, top_k=2), "icebreaker"),
    (dense_sets(300, 100, 8, max_features=16, lanes=1), "icebreaker"),
    (IndexConfig(24, 20, 600, lanes=5, rank="jaccard"), "tang-nano-9k"),
    (packed(13, 16, 300, lanes=4, radius=6, top_k=3, label_bits=2), "tang-nano-9k"),
    (dense_sets(3000, 250, 32, max_features=50, postings=4000, lanes=2), "tang-nano-9k"),
    (
        IndexConfig(9, 40, 500, lanes=2, top_k=3),
        Path(__file__).parents[1] / "examples/boards/tang-primer-25k.toml",
    ),
]
HELD_OUT_FOR_ARTIX = [
    IndexConfig(3, 20, 100, lanes=1),
    *(config for config, _ in HELD_OUT[:7]),
    config_from_tables({"images": {"preset": "compact", "names": 64}}),
]
CLOCKED = [
    (packed(6, 20, 100, lanes=1, radius=4), "icebreaker"),
    (packed(8, 32, 512, lanes=4, radius=5, top_k=3), "ulx3s-25f"),
    (dense_sets(1024, 128, 16, max_features=32, lanes=2, top_k=4), "ulx3s-25f"),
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
    (packed(5, 50, 1500, lanes=8, radius=12, top_k=3), "skewed"),
    (packed(9, 30, 1100, lanes=4, radius=4), "uniform"),
    (dense_sets(900, 700, 64, max_features=40, lanes=4, top_k=3), "skewed"),
]


def label(config: Config) -> str:
    plain = {**IndexConfig(2, 1, 1).to_table(), **pm(modules=2, inputs=4).to_table()}
    table = {key: value for key, value in config.to_table().items() if value != plain.get(key)}
    return " ".join(f"{key}={len(value) if key == 'dense' else value}" for key, value in table.items())


def fit() -> None:
    """There are few designs for each weight, so the weights are also pulled towards their present values."""
    for board in FAMILIES:
        present = LUTS_PER_PART[board.family]
        luts = np.array([synthesised(config, board).luts for config in FITTED])
        parts = np.array([[parts_of(config, board)[part] for part in present] for config in FITTED])
        weights = np.array(list(present.values()))
        shares = parts * weights / luts[:, None]
        wanted = [1] * len(luts) + [PULL] * len(weights)
        weights *= np.linalg.lstsq(np.vstack([shares, PULL * np.eye(len(weights))]), wanted)[0]
        print(board.family, dict(zip(present, weights.round(2).tolist(), strict=True)))
        print("  errors:", *(f"{error:+.0%}" for error in parts @ weights / luts - 1), flush=True)


def print_errors(config: Config, board: Board, built: Resources) -> None:
    print(f"{board.name}: {label(config)}")
    for name, estimate, actual in zip(
        Resources._fields[:4], estimate_resources(config, board), built, strict=False
    ):
        if estimate or actual:
            error = f"{estimate / actual - 1:+5.0%}" if actual else ""
            print(f"  {name:<11}{estimate:>7,} for {actual:>7,} {error}", flush=True)


def resources() -> None:
    for config, name in HELD_OUT:
        print_errors(config, board := board_named(name), synthesised(config, board))


def artix(options: str = "") -> None:
    for config in HELD_OUT_FOR_ARTIX:
        print_errors(config, ARTIX, xilinx_resources(xilinx_cells(config, options)))


def clocks() -> None:
    for config, name in CLOCKED:
        board = board_named(name)
        mhz = first_clock_mhz(config, board)
        print(f"{name}: {mhz:g} MHz first, {routed_mhz(config, board, mhz):.1f} routed: {label(config)}")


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
    flattened = partial(artix, "-flatten")
    checks = dict(
        resources=resources, artix=artix, artix_flat=flattened, clocks=clocks, cycles=cycles, fit=fit
    )
    parser.add_argument("what", choices=checks)
    checks[parser.parse_args().what]()
