"""The first tables of docs/performance.md: real jobs on an ECP5 85F, beside a scan and a CPU thread.

uv run --group bench python benchmarks/real_data.py TABLES MOLECULES [--only JOB] [--publish]

TABLES is a folder with letter-train.csv, letter-test.csv, satellite-train.csv and satellite-test.csv, whose
class is in the column `label`. MOLECULES is an .npz file in which set i is features[offsets[i]:offsets[i+1]].
Each design is the one that `classify`, `size` or `demo` chooses by default. A first run takes most of an hour
of CPU; later ones redo only the designs whose RTL has changed.
"""

import argparse
import dataclasses
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import peers
from measure import build_by_default, drawn, implement, simulate
from page import ROOT, markdown, publish
from scan import PackedScanCore, ScanCore
from scan.sets import MARK_GAP

from neural_cortex.cli.commands.demo import demo_index
from neural_cortex.cli.plots import figure
from neural_cortex.cli.readers.labelled import read_rows_to_predict, read_training
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.devices.catalog import BOARDS
from neural_cortex.sim import Classifier
from neural_cortex.sim.sizing.board import size_index

BOARD = "ulx3s-85f"
MOLECULES, MOLECULE_QUERIES = 2048, 2200
ZIPF = IndexConfig(regions=1, columns=4096, names=2048, max_features=32, lanes=1)
ZIPF_SCAN = {"lookups": 8, "batch": 81}
"""The fastest by the scan's formula among those that fit the 85F's block RAM."""
SCAN_TARGET_MHZ = 130
ROUTED_SCANS = ("Letter", "Zipf sets")


class Job(NamedTuple):
    task: str
    config: IndexConfig
    stored: Patterns
    queries: Patterns
    contents: dict | None = None
    """What the bitstream starts with."""


class Scan(NamedTuple):
    title: str
    clocks: float
    built: dict | None = None
    """None if it was not routed."""


def table_job(folder, name):
    train = read_training(folder / f"{name}-train.csv", "label", (), ())
    with Classifier.fit(train.data, train.labels, backend="golden", board=BOARD) as classifier:
        test = read_rows_to_predict(folder / f"{name}-test.csv", classifier.encoder)
        accuracy = np.mean(classifier.predict(test.data).label == test.labels)
        state = classifier.state()
        task = f"vote of {state.config.top_k}, {accuracy:.1%} right"
        return Job(
            task, state.config, patterns_of(state.contents), classifier.encode(test.data), state.contents
        )


def sized_job(task, stored, queries, **keys):
    operations = Operations.concatenate([Operations.of(Op.STORE, stored), Operations.of(Op.QUERY, queries)])
    return Job(task, size_index(operations, False, BOARD, **keys)[0], stored, queries)


def molecule_job(path):
    with np.load(path) as arrays:
        molecules = Patterns(arrays["offsets"].astype(np.int64), arrays["features"].astype(np.int32))
    stored, queries = molecules[:MOLECULES], molecules[MOLECULES : MOLECULES + MOLECULE_QUERIES]
    return sized_job("top 5 by Jaccard", stored, queries, top_k=5, rank="jaccard")


def demo_job():
    demo = demo_index()
    return Job("top 1", demo.config, Patterns.of(demo.stored), Patterns.of(demo.queries))


JOBS = {
    "Letter": lambda arguments: table_job(arguments.tables, "letter"),
    "Satellite": lambda arguments: table_job(arguments.tables, "satellite"),
    "molecules": lambda arguments: molecule_job(arguments.molecules),
    "demo": lambda arguments: demo_job(),
    "Zipf sets": lambda arguments: sized_job("top 1", *map(Patterns.of, drawn(ZIPF, "zipf"))),
}


def vector_scan(job, routed):
    """The same lanes with no bounds, and a quarter more of them for the logic that this and the link free."""
    config = dataclasses.replace(job.config, lanes=job.config.lanes * 5 // 4, epoch_bits=None)
    shuffled = job.stored[np.random.default_rng(0).permutation(len(job.stored))]  # Ranking is then quickest.
    clocks = simulate(lambda: PackedScanCore(config), config, shuffled, job.queries[:1000])["query_clocks"]
    built = implement(lambda: PackedScanCore(config), BOARD, 100) if routed else None
    return Scan(f"{config.lanes} lanes", clocks, built)


def zipf_scan(job):
    def core():
        return ScanCore(ZIPF, **ZIPF_SCAN)

    clocks = simulate(core, ZIPF, job.stored, job.queries, ZIPF_SCAN["batch"])["query_clocks"]
    return Scan(
        "{lookups} lookups, batch of {batch}".format(**ZIPF_SCAN),
        clocks,
        implement(core, BOARD, SCAN_TARGET_MHZ),
    )


def ideal_set_scan(job):
    """The set scan's formula, with no padding of short sets and every spare block RAM as a table."""
    block_bits, features = 18 << 10, len(job.stored.features)
    spare = BOARDS[BOARD].capacity.block_rams * block_bits - features * (job.config.columns - 1).bit_length()
    reading = features / (spare // job.config.columns)
    return Scan("by its formula", reading + 2 * job.queries.lengths.mean() + MARK_GAP)


class Measured(NamedTuple):
    job: Job
    built: dict
    run: dict
    scan: Scan
    peers: dict

    @property
    def rate(self):
        return self.built["fmax_mhz"] * 1e6 / self.run["query_clocks"]

    @property
    def scan_rate(self):
        """A scan that was not routed is given the index's clock."""
        return (self.scan.built or self.built)["fmax_mhz"] * 1e6 / self.scan.clocks

    @property
    def peer(self):
        return max(self.peers, key=self.peers.get)


def measured(name, arguments):
    print(f"measuring {name}", file=sys.stderr, flush=True)
    job = JOBS[name](arguments)
    config, routed = job.config, name in ROUTED_SCANS
    run = simulate(lambda: make_core(config), config, job.stored, job.queries)
    built = build_by_default(config, BOARD, job.contents)
    scan = vector_scan(job, routed) if config.ordered else zipf_scan(job) if routed else ideal_set_scan(job)
    return Measured(job, built, run, scan, peers.rates(config, job.stored, job.queries))


def summary_row(name, each):
    return {
        "job": name,
        "names": f"{len(each.job.stored):,}",
        "search": each.job.task,
        "clocks a query": f"{each.run['query_clocks']:.0f}",
        "million queries/s": f"{each.rate / 1e6:.2f}",
        "÷ scan": f"{each.rate / each.scan_rate:.1f}×" + ("" if each.scan.built else ", estimated"),
        "÷ one CPU thread": f"{each.rate / each.peers[each.peer]:.1f}×",
    }


def design_row(name, each):
    config, built = each.job.config, each.built
    dense = f", {len(config.dense)} dense columns" if config.dense else ""
    return {
        "job": name,
        "design": f"{config.engine}, {config.lanes} lanes{dense}",
        "MHz, routed": f"{built['fmax_mhz']:.0f}",
        "MHz, bitstream": f"{built['clock_mhz']:.0f}",
        "LUTs": f"{built['luts']:,}",
        "block RAMs": f"{built['block_rams']:,}",
        "latency, clocks": f"{each.run['latency_clocks']:,}",
        "clocks a store, at most": f"{each.run['store_clocks']:,}",
    }


def rival_row(name, each):
    built = each.scan.built
    return {
        "job": name,
        "scan": each.scan.title,
        "its clocks a query": f"{each.scan.clocks:.0f}",
        "its MHz, LUTs and block RAMs": (
            f"{built['fmax_mhz']:.0f}; {built['luts']:,}; {built['block_rams']}" if built else "not routed"
        ),
        "fastest library": each.peer,
        "its queries/s": f"{round(each.peers[each.peer], -3):,.0f}",
    }


def plot(path, jobs):
    rates = {
        "Neural Cortex": ("#0072b2", [each.rate for each in jobs.values()]),
        "scan on the same FPGA": ("#999999", [each.scan_rate for each in jobs.values()]),
        "fastest library, one CPU thread": ("#e69f00", [each.peers[each.peer] for each in jobs.values()]),
    }
    with figure(path, 8, 3.2) as drawing:
        axes = drawing.subplots()
        for offset, (title, (colour, heights)) in enumerate(rates.items(), -1):
            places = np.arange(len(jobs)) + 0.28 * offset
            bars = axes.bar(places, np.divide(heights, 1e6), 0.26, color=colour, label=title)
            axes.bar_label(bars, fmt="{:.2f}", padding=2, fontsize=8)
        axes.set_xticks(range(len(jobs)), jobs)
        axes.set_ylabel("million queries/s")
        axes.spines[["top", "right"]].set_visible(False)
        drawing.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=8)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", type=Path)
    parser.add_argument("molecules", type=Path)
    parser.add_argument("--only", action="append", choices=JOBS)
    parser.add_argument("--publish", action="store_true", help="rewrite the page's tables and plot")
    arguments = parser.parse_args()

    jobs = {name: measured(name, arguments) for name in arguments.only or JOBS}
    tables = {
        mark: markdown([row(name, each) for name, each in jobs.items()])
        for mark, row in (("jobs", summary_row), ("designs", design_row), ("rivals", rival_row))
    }
    print("\n\n".join(tables.values()))
    for name, each in jobs.items():
        print(f"{name}: " + "; ".join(f"{peer} {rate:,.0f}/s" for peer, rate in each.peers.items()))
    if arguments.publish:
        publish(tables)
        plot(ROOT / "docs/images/performance-real.png", jobs)


if __name__ == "__main__":
    main()
