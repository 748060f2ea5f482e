"""The figures of docs/external-memory.md.

uv run --group bench python benchmarks/external.py MOLECULES [--only TABLE] [--publish]

MOLECULES is an .npz file in which set i is features[offsets[i]:offsets[i+1]]. Each design is the one that
`size` chooses, and every result of the RTL must be the golden model's. It all takes about ten CPU minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path

import numpy as np
import peers
from amaranth import Cat, Module, Signal
from measure import build_by_default
from page import ROOT, markdown, publish

from neural_cortex.cli.plots import figure
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.contents import make_contents
from neural_cortex.golden.index.external import WORD_BITS, WORD_BYTES
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.golden.index.patterns import Patterns, offsets_of
from neural_cortex.golden.index.words import encode_results
from neural_cortex.golden.state import State
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.devices.catalog import BOARDS
from neural_cortex.hdl.estimate.cycles import query_cycles
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.sim import Index
from neural_cortex.sim.sizing.board import size_index
from neural_cortex.sim.sizing.external import most_names

BOARD, CLOCK_HZ = "ulx3s-85f", 100e6
ROOM, STORED_IN_RTL, QUERIES = 400_000, 7_000, 100
SEARCH = {"top_k": 10, "rank": "jaccard"}
MILLION = (4_000, 16_000, 64_000, 250_000, 1_000_000)
SMALL_SETS = {"uniform": 0, "Zipf": 1}
OTHER_SETS = {  # names, columns, the mean number of draws, and the exponent of their frequencies
    "like baskets": (88_000, 16_000, 10, 0.9),
    "like paragraphs": (50_000, 50_000, 80, 1.05),
    "uniform": (100_000, 4_096, 32, 0),
}


class MeteredIndex(Core):
    """The index, with the status of a `set` followed by the number of words that it has read."""

    def __init__(self, config, contents):
        self.index = IndexCore(config, contents)
        super().__init__(config, patience=self.index.patience, **self.index.extra_ports)

    def elaborate(self, platform):
        m = Module()
        m.submodules.index = self.index
        forward(m, self, self.index, ("command", "result", *self.extra_ports))
        beat, read, words = self.result.payload, self.index.memory.read, Signal(32)
        m.d.sync += words.eq(words + (read.valid & read.ready))
        with m.If(self.index.result.payload.status == Status.DONE):
            m.d.comb += [Cat(beat.score, beat.item, beat.name).eq(words)]
        return m


def words_read(index):
    layout = index.config.result_layout
    command = index.config.command_layout.pack(1, {"last": 1, "empty": 1, "op": Op.SET_MARGIN})
    beat = layout.unpack(index._runner.backend.exchange(command).words)
    name, item, score = (int(beat[field][0]) for field in ("name", "item", "score"))
    return (name << layout["item"].width | item) << layout["score"].width | score


def sized(stored, queries, **keys):
    operations = Operations.concatenate([Operations.of(Op.STORE, stored), Operations.of(Op.QUERY, queries)])
    return size_index(operations, False, BOARD, **SEARCH, **keys)[0]


def holding(config, stored):
    names, none = np.arange(len(stored)), np.zeros(len(stored), int)
    return make_contents(config, names, stored, none, none, none, config.starting_settings(None))


def checked(index, golden, operations):
    """The results of the RTL, which is given one operation at a time."""
    found = []
    for operation in operations.batches(1):
        found.append(index.run(operation))
        if not np.array_equal(
            *(encode_results(index.config, each) for each in (found[-1], golden.run(operation)))
        ):
            raise RunError(f"a core for {index.config} differs from the golden model")
    return Results.concatenate(found)


def simulated(config, stored, *batches):
    contents = holding(config, stored)
    with (
        Index(config, contents=contents) as index,
        Index(config, contents=contents, backend="golden") as golden,
    ):
        return [checked(index, golden, operations) for operations in batches]


def scan_clocks(config, stored):
    """Every feature in as few bits as it can have, at a word on every clock."""
    return len(stored.features) * (config.columns - 1).bit_length() / WORD_BITS


def cpu_seconds(*arguments):
    """Of a command, on its second run, when its simulator is compiled."""
    for _ in range(2):
        before = sum(os.times()[:4])
        subprocess.run(
            [Path(sys.executable).with_name("neural-cortex"), *arguments], check=True, capture_output=True
        )
    return sum(os.times()[:4]) - before


def drawn(count, columns, sizes, exponent, seed):
    """The n-th column is drawn n to the power of `exponent` times less often than the first."""
    rng, weights = np.random.default_rng(seed), np.arange(1.0, columns + 1) ** -exponent
    offsets = offsets_of(np.broadcast_to(sizes, count))
    features = rng.choice(columns, offsets[-1], p=weights / weights.sum())
    return Patterns(offsets, features.astype(np.int32)).distinct()


def figures(rows):
    return markdown([{"what": what, "figure": value} for what, value in rows.items()])


class Benchmark:
    def __init__(self, path, plot):
        with np.load(path) as arrays:
            self.molecules = Patterns(arrays["offsets"].astype(np.int64), arrays["features"].astype(np.int32))
        self.queries = self.molecules[np.random.default_rng(0).choice(len(self.molecules), QUERIES, False)]
        self.plot = plot

    @cached_property
    def config(self):
        return sized(self.molecules, self.queries, memory="sdram", names=ROOM)

    def design(self):
        built, config = build_by_default(self.config, BOARD), self.config
        return figures(
            {
                "dense columns": f"{len(config.dense)} of {config.columns:,}",
                "clock of the bitstream": f"{built['clock_mhz']:.0f} MHz, routed at {built['fmax_mhz']:.0f}",
                "LUTs": f"{built['luts']:,}",
                "block RAMs": f"{built['block_rams']:,}",
            }
        )

    def search(self):
        config, stored, queries = self.config, self.molecules, self.queries
        contents = holding(config, stored)
        with (
            Index(config, contents=contents, core=MeteredIndex) as index,
            Index(config, contents=contents, backend="golden") as golden,
        ):
            checked(index, golden, Operations.of(Op.QUERY, queries[:1]))  # This one waits for start-up.
            before = words_read(index)
            found = checked(index, golden, Operations.of(Op.QUERY, queries))
            words = (words_read(index) - before) / len(queries)
        peers.check_with_rdkit(config, stored, queries, found.match_names)
        clocks, rates = found.cycles.mean(), peers.rates(config, stored, queries[:20])
        scan, spread = scan_clocks(config, stored), f"{found.cycles.min():,} to {found.cycles.max():,}"
        return figures(
            {
                "queries/s": f"**{CLOCK_HZ / clocks:.0f}**",
                "clocks a query": f"{clocks:,.0f} on average, from {spread}",
                "the estimate of `size`": f"{query_cycles(config, stored, queries):,.0f} clocks",
                "read a query": f"{words * WORD_BYTES / 1e3:.0f} kB",
                "share of the memory's 200 MB/s": f"{words / clocks:.0%}",
                "a scan at the full 200 MB/s, by its formula": f"{CLOCK_HZ / scan:.0f} queries/s",
                "÷ that scan": f"{scan / clocks:.1f}×",
                **{f"{name}, one CPU thread": f"{rate:,.0f} queries/s" for name, rate in rates.items()},
            }
        )

    def room(self):
        config, count = self.config, len(self.molecules)
        many = self.molecules[np.arange(ROOM) % count]
        names = np.linspace(0, ROOM - 1, 5).astype(int)
        stores, queries, reads, forgets = simulated(
            config,
            many[:-STORED_IN_RTL],
            Operations.of(Op.STORE, many[-STORED_IN_RTL:]),
            Operations.of(Op.QUERY, self.queries[:10]),
            *(Operations.of(op, argument=names) for op in (Op.READ, Op.FORGET)),
        )
        if (stores.code != Status.STORED).any():
            raise RunError(f"the memory has no room for {ROOM:,} molecules")
        rows = {"room in 32 MB": f"{most_names(config, self.molecules, BOARDS[BOARD]):,} molecules"}
        for name, results in {"store": stores, "query": queries, "read": reads, "forget": forgets}.items():
            clocks = results.cycles.mean()
            rows[f"`{name}`"] = f"{clocks:,.0f} clocks, or {CLOCK_HZ / clocks:,.0f} a second"
        return figures(rows)

    def simulation(self):
        with tempfile.TemporaryDirectory() as folder:
            state, queries, saved = (str(Path(folder, name)) for name in ("state", "queries.jsonl", "saved"))
            State(self.config, holding(self.config, self.molecules)).save(state)
            lines = (f'{{"op": "query", "features": {query}}}\n' for query in self.queries.tolist())
            Path(queries).write_text("".join(lines))
            rows = {
                f"`run --load` with {QUERIES} queries": cpu_seconds("run", "--load", state, "--ops", queries)
            }
            with Index.load(state) as index:
                start = time.process_time()
                index.save(saved)
                rows["saving all the molecules from the RTL"] = time.process_time() - start
            if any(
                (State.load(saved).contents[key] != array).any()
                for key, array in State.load(state).contents.items()
            ):
                raise RunError("the RTL saves other contents than it was given")
        return figures({what: f"{seconds:.0f} CPU seconds" for what, seconds in rows.items()})

    def others(self):
        rows = []
        for name, (names, columns, mean, exponent) in OTHER_SETS.items():
            sizes = (
                np.random.default_rng(0).geometric(1 / mean, names + 20).clip(max=8 * mean)
                if exponent
                else mean
            )
            sets = drawn(names + 20, columns, sizes, exponent, seed=1)
            stored, queries = sets[:names], sets[names:]
            config = sized(stored, queries, memory="sdram")
            clocks = self._query_clocks(config, stored, queries)
            rows.append(
                {
                    "sets": name,
                    "names": f"{names:,}",
                    "columns": f"{columns:,}",
                    "mean size": f"{stored.lengths.mean():.0f}",
                    "queries/s": f"{CLOCK_HZ / clocks:,.0f}",
                    "estimated by `size`": f"{CLOCK_HZ / query_cycles(config, stored, queries):,.0f}",
                    "÷ scan": f"{scan_clocks(config, stored) / clocks:.0f}×",
                }
            )
        return markdown(rows)

    def million(self):
        curves = {}
        for name, exponent in SMALL_SETS.items():
            stored, queries = (
                drawn(count, 1 << 16, 8, exponent, seed) for seed, count in enumerate((MILLION[-1], 20))
            )
            config = sized(stored, queries, memory="axi")
            curves[name] = [self._query_clocks(config, stored[:names], queries) for names in MILLION]
        curves["a scan, by its formula"] = [8 * names for names in MILLION]
        if self.plot:
            self._draw(curves)
        return markdown(
            [
                {"clocks a query": name}
                | {f"{names:,} names": f"{each:,.0f}" for names, each in zip(MILLION, clocks, strict=True)}
                for name, clocks in curves.items()
            ]
        )

    def _query_clocks(self, config, stored, queries):
        """The first query of all waits for start-up, so one is sent ahead."""
        _, found = simulated(
            config, stored, *(Operations.of(Op.QUERY, each) for each in (queries[:1], queries))
        )
        return found.cycles.mean()

    def _draw(self, curves):
        with figure(self.plot, 6, 3.6) as drawing:
            axes = drawing.subplots()
            for (name, clocks), colour in zip(curves.items(), ("#0072b2", "#e69f00", "#999999"), strict=True):
                axes.loglog(MILLION, clocks, "o-", color=colour, label=name)
            axes.set(xlabel="names stored", ylabel="clocks a query")
            axes.spines[["top", "right"]].set_visible(False)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter("{x:,.0f}")
            drawing.legend(loc="outside lower center", ncols=3, frameon=False)


TABLES = ("design", "search", "room", "simulation", "others", "million")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("molecules", type=Path)
    parser.add_argument("--only", action="append", choices=TABLES)
    parser.add_argument("--publish", action="store_true", help="rewrite the page's tables and plot")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.molecules, arguments.publish and ROOT / "docs/images/external-memory.png")
    for name in arguments.only or TABLES:
        table = getattr(benchmark, name)()
        print(table, end="\n\n", flush=True)
        if arguments.publish:
            publish({name: table}, "external-memory.md")


if __name__ == "__main__":
    main()
