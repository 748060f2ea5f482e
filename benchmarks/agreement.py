"""The RTL against the golden model: on a real table, on random operations, and in a long soak.

python benchmarks/agreement.py --letter FOLDER --random 360000 --soak 1000000 --seed 17
"""

import argparse
import resource
import sys
import time
from pathlib import Path

from neural_cortex.cli.readers.patterns import PatternReader
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.hdl.index.engines import engine_record
from neural_cortex.sim import compare

INDEXES = {
    "every size 1": {"regions": 1, "columns": 1, "names": 1, "max_features": 1},
    "one name, one column": {"regions": 2, "columns": 1, "names": 1},
    "one posting": {"regions": 1, "columns": 5, "names": 3, "postings": 1},
    "the paper's 16 x 64": {"regions": 16, "columns": 64, "names": 256},
    "odd vectors": {"regions": 7, "columns": 11, "names": 37, "lanes": 3},
    "more lanes than names": {"regions": 3, "columns": 5, "names": 2, "lanes": 3, "top_k": 3},
    "short vectors": {"regions": 9, "columns": 6, "names": 20, "max_features": 4, "accept": "query"},
    "vectors, 2-bit epoch": {"regions": 4, "columns": 8, "names": 50, "lanes": 2, "epoch_bits": 2},
    "sets, 1-bit epoch": {"regions": 1, "columns": 19, "names": 21, "max_features": 5, "epoch_bits": 1},
    "sets": {"regions": 1, "columns": 1024, "names": 128, "max_features": 32},
    "odd sets": {"regions": 1, "columns": 77, "names": 45, "max_features": 13, "lanes": 5, "top_k": 2},
    "sparse sets": {"regions": 1, "columns": 5000, "names": 30, "max_features": 20, "learn_threshold": 60},
    "tight pool": {"regions": 1, "columns": 40, "names": 30, "max_features": 12, "postings": 61},
    "pool in lanes": {
        "regions": 1,
        "columns": 99,
        "names": 24,
        "max_features": 40,
        "postings": 301,
        "lanes": 3,
    },
    "top 16": {"regions": 5, "columns": 4, "names": 40, "top_k": 16, "threshold": 60},
    "radius": {"regions": 6, "columns": 30, "names": 33, "radius": 3, "learn_threshold": 85},
    "jaccard and margin": {
        "regions": 1,
        "columns": 50,
        "names": 26,
        "max_features": 10,
        "rank": "jaccard",
        "margin": 20,
        "threshold": 40,
    },
    "labels and contexts": {
        "regions": 4,
        "columns": 10,
        "names": 28,
        "top_k": 5,
        "radius": 2,
        "threshold": 50,
        "label_bits": 3,
        "context_bits": 2,
    },
    "taught": {"regions": 4, "columns": 5, "names": 25, "top_k": 3, "label_bits": 2, "taught_bit": True},
    "everything, sets": {
        "regions": 1,
        "columns": 33,
        "names": 19,
        "max_features": 9,
        "postings": 100,
        "lanes": 2,
        "top_k": 3,
        "rank": "jaccard",
        "margin": 10,
        "label_bits": 16,
        "context_bits": 7,
        "epoch_bits": 2,
    },
    "bitmap, one name": {"regions": 2, "columns": 1, "names": 1, "engine": "bitmap"},
    "bitmap, 16 x 64": {"regions": 16, "columns": 64, "names": 64, "lanes": 16, "engine": "bitmap"},
    "bitmap, everything": {
        "regions": 5,
        "columns": 13,
        "names": 23,
        "lanes": 3,
        "engine": "bitmap",
        "top_k": 4,
        "radius": 2,
        "rank": "jaccard",
        "margin": 15,
        "threshold": 50,
        "label_bits": 2,
        "context_bits": 1,
    },
    "bitmap, top 5": {"regions": 8, "columns": 4, "names": 90, "lanes": 16, "top_k": 5, "engine": "bitmap"},
    "dense": {"regions": 1, "columns": 60, "names": 150, "max_features": 12, "dense": [0, 2, 3, 31, 59]},
    "dense, jaccard": {
        "regions": 1,
        "columns": 300,
        "names": 520,
        "max_features": 20,
        "lanes": 4,
        "dense": range(0, 300, 7),
        "top_k": 5,
        "rank": "jaccard",
        "threshold": 40,
    },
    "packed, no bounds": {"regions": 5, "columns": 9, "names": 31, "radius": 10, "engine": "packed"},
    "packed, witnesses": {
        "regions": 4,
        "columns": 12,
        "names": 70,
        "lanes": 8,
        "engine": "packed",
        "top_k": 3,
        "radius": 1,
        "label_bits": 2,
        "taught_bit": True,
        "witnesses": 5,
    },
    "packed, 32 lanes": {
        "regions": 4,
        "columns": 30,
        "names": 2100,
        "lanes": 32,
        "engine": "packed",
        "top_k": 5,
        "radius": 6,
        "label_bits": 3,
    },
    "packed, everything": {
        "regions": 5,
        "columns": 13,
        "names": 400,
        "max_features": 4,
        "lanes": 6,
        "engine": "packed",
        "top_k": 3,
        "radius": 2,
        "rank": "jaccard",
        "margin": 15,
        "threshold": 50,
        "label_bits": 2,
        "context_bits": 1,
    },
    "replacing": {"regions": 1, "columns": 30, "names": 21, "max_features": 6, "when_full": "replace"},
    "packed, replacing": {
        "regions": 4,
        "columns": 12,
        "names": 37,
        "engine": "packed",
        "when_full": "replace",
    },
    "SDRAM, tight": {
        "regions": 1,
        "columns": 24,
        "names": 150,
        "max_features": 8,
        "postings": 400,
        "dense": [1, 23],
        "top_k": 3,
        "rank": "jaccard",
        "context_bits": 1,
        "memory": "sdram",
        "segment": 64,
    },
    "AXI, long bitmaps": {
        "regions": 1,
        "columns": 50,
        "names": 2500,
        "max_features": 12,
        "dense": [0, 7],
        "top_k": 2,
        "label_bits": 2,
        "memory": "axi",
        "segment": 2048,
    },
}
CONFIGS = {name: IndexConfig(**table) for name, table in INDEXES.items()} | {
    "monitor": MonitorConfig(3, 80, names=32, window=20, rest=3, lanes=4, sample_bits=10),
    "monitor, frozen": MonitorConfig(5, 100, frozen=True, names=16),
}
SOAK = IndexConfig(regions=4, columns=24, names=100, lanes=2, epoch_bits=4)
SOAK_BURST = 40


def shown(name, comparison):
    outcome = "agree" if comparison.equal else "MISMATCH"
    print(
        f"{name:24}{comparison.operations:12,} operations{comparison.cycles:15,} clocks  {outcome}",
        flush=True,
    )
    if not comparison.equal:
        print(comparison.config, comparison, sep="\n")
    return comparison


def letter(folder, backend):
    train, test = (
        PatternReader(["label"]).read(folder / f"letter-{part}.csv").patterns for part in ("train", "test")
    )
    configs = (IndexConfig(16, 16, 16384, lanes=8), IndexConfig(16, 16, 16384, lanes=16, engine="bitmap"))
    done = [
        shown(f"Letter, {config.engine}", compare(config, learn=train, query=test, backend=backend))
        for config in configs
    ]
    # Stored in this order, most rows are skipped.
    packed = IndexConfig(16, 16, 16384, lanes=16, engine="packed", radius=3, top_k=5)
    ordered = train[engine_record(packed).storing_order(packed, train)]
    return [*done, shown("Letter, packed", compare(packed, store=ordered, query=test, backend=backend))]


def random_operations(count, seed, backend):
    share = -(-count // len(CONFIGS))
    done = [
        shown(name, compare(config, random=share, seed=seed, backend=backend))
        for name, config in CONFIGS.items()
    ]
    operations, cycles = sum(each.operations for each in done), sum(each.cycles for each in done)
    print(f"{f'{len(done)} configurations':24}{operations:12,} operations{cycles:15,} clocks")
    return done


def soak(count, seed, backend):
    peaks, finished = {}, 0

    def note_memory(operations):
        nonlocal finished
        finished += operations
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peaks.setdefault(10 * finished // count, peak / (1e6 if sys.platform == "darwin" else 1e3))

    outcome = compare(SOAK, random=count, seed=seed, burst=SOAK_BURST, backend=backend, progress=note_memory)
    shown("soak", outcome)
    print("Peak memory after each tenth, MB:", *(f"{peak:.0f}" for tenth, peak in peaks.items() if tenth))
    return [outcome]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--letter", type=Path, metavar="FOLDER", help="holds letter-train.csv and letter-test.csv"
    )
    parser.add_argument(
        "--random", type=int, default=0, metavar="N", help="operations, over all configurations"
    )
    parser.add_argument("--soak", type=int, default=0, metavar="N", help="operations in one unbroken run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--backend", default="rtl")
    arguments = parser.parse_args()
    if not (arguments.letter or arguments.random or arguments.soak):
        parser.error("give at least one of --letter, --random and --soak")

    start, done = time.perf_counter(), []
    if arguments.soak:  # first, so that no earlier peak hides a growth in memory
        done += soak(arguments.soak, arguments.seed, arguments.backend)
    if arguments.letter:
        done += letter(arguments.letter, arguments.backend)
    if arguments.random:
        done += random_operations(arguments.random, arguments.seed, arguments.backend)
    print(f"On {done[0].backend}, in {time.perf_counter() - start:.0f} s.")
    return 0 if all(each.equal for each in done) else 1


if __name__ == "__main__":
    sys.exit(main())
