"""The synthetic tables of docs/performance.md: the bitmap and list engines beside an exhaustive scan.

uv run python benchmarks/performance.py [--publish] [--only DESIGN] [--route DESIGN ...]
uv run --group bench python benchmarks/performance.py --golden

Rates are the routed clock over the simulated clocks a query. A first run takes about an hour of CPU, nearly
all of it routing; later ones redo only the designs whose RTL has changed.
"""

import argparse
import dataclasses
import subprocess
import sys
from typing import NamedTuple

from measure import drawn, implement, simulate
from page import ROOT, markdown, publish
from scan import ScanCore

from neural_cortex.golden.designs import load_config
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.designs import make_core

DATA = {"uniform": "uniform", "zipf": "Zipf"}
CM1K_RATE = 27e6 / (16 + 37)
"""From its manual: 27 MHz, a clock a component, and 37 clocks to read the best match."""


class Design(NamedTuple):
    """`target_mhz` is what the router aims for. A `batch` makes it a scan."""

    config: IndexConfig
    board: str
    target_mhz: int
    batch: int | None = None
    lookups: int | None = None

    @property
    def kind(self):
        return "scan" if self.batch else self.config.engine

    @property
    def title(self):
        width = f"{self.lookups} lookups" if self.lookups else f"{self.config.lanes} lanes"
        batch = f", batch of {self.batch}" if self.batch else ""
        return f"{self.kind}, {width}{batch}" + (
            f", top {self.config.top_k}" if self.config.top_k > 1 else ""
        )

    def core(self):
        return ScanCore(self.config, self.batch, self.lookups) if self.batch else make_core(self.config)


def vectors(names, lanes, engine):
    return IndexConfig(regions=16, columns=64, names=names, lanes=lanes, engine=engine)


def sets(lanes):
    return IndexConfig(regions=1, columns=4096, names=2048, max_features=32, lanes=lanes)


BITMAP = load_config(ROOT / "examples/bitmap-45f.toml")
DESIGNS = {
    "bitmap-45f": Design(BITMAP, "ulx3s-45f", 170),
    "bitmap-top-5": Design(dataclasses.replace(BITMAP, top_k=5), "ulx3s-45f", 150),
    "bitmap-85f": Design(load_config(ROOT / "examples/bitmap-85f.toml"), "ulx3s-85f", 100),
    **{f"scan-{batch}": Design(vectors(1024, 16, "bitmap"), "ulx3s-45f", 170, batch) for batch in (2, 4)},
    "list-85f": Design(vectors(4096, 8, "list"), "ulx3s-85f", 140),
    "list-sets": Design(sets(8), "ulx3s-45f", 150),
    "scan-sets": Design(sets(1), "ulx3s-45f", 150, batch=31, lookups=8),
}


class Measured(NamedTuple):
    design: Design
    built: dict | None
    runs: dict

    def rate(self, data):
        return self.built["fmax_mhz"] * 1e6 / self.runs[data]["query_clocks"]

    def per_lut(self, data):
        """Names searched a second per LUT, which compares designs of different capacity."""
        return self.rate(data) * self.design.config.names / self.built["luts"]

    def bits(self, data):
        """A scan's batch shares the stored features. For sets, each query also reads a bit for each."""
        design, bits = self.design, self.runs[data]["bits"]
        if not design.batch:
            return bits["index"]
        return (
            bits["scan"] / design.batch + bool(design.lookups) * design.config.names * design.config.longest
        )


def measured(name, routed):
    design = DESIGNS[name]
    print(f"measuring {name}", file=sys.stderr, flush=True)
    config, batch = design.config, design.batch or 1
    runs = {data: simulate(design.core, config, *drawn(config, data), batch) for data in DATA}
    built = implement(design.core, design.board, design.target_mhz) if routed else None
    return Measured(design, built, runs)


def both(figure_for):
    """One figure if the data makes no difference, and otherwise uniform / Zipf."""
    return " / ".join(dict.fromkeys(figure_for(data) for data in DATA))


def build_row(core):
    design, built = core.design, core.built
    return {
        "core": design.title,
        "holds": f"{design.config.names:,} {'vectors' if design.config.ordered else 'sets'}",
        "ECP5": design.board.removeprefix("ulx3s-").upper(),
        "MHz": f"{built['fmax_mhz']:.0f}",
        "LUTs": f"{built['luts']:,}",
        "flip-flops": f"{built['flip_flops']:,}",
        "block RAMs": f"{built['block_rams']:,}",
        "clocks a store, at most": f"{max(run['store_clocks'] for run in core.runs.values())}",
    }


def speed_row(core):
    def millions(figure_for):
        return both(lambda data: f"{figure_for(data) / 1e6:.3g}") if core.built else "not routed"

    return {
        "core": core.design.title,
        "names": f"{core.design.config.names:,}",
        "clocks a query": both(lambda data: f"{core.runs[data]['query_clocks']:,.1f}"),
        "million queries/s": millions(core.rate),
        "latency, clocks": both(lambda data: f"{core.runs[data]['latency_clocks']:,}"),
        "million names/s per LUT": millions(core.per_lut),
        "bits read a query": both(lambda data: f"{core.bits(data):,.0f}"),
    }


def ratio_rows(cores):
    """Each engine over the best scan of the same kind of pattern, so that below 1 is a loss."""
    contests = {
        "bitmap-45f": ("bitmap, vectors: queries/s per LUT", Measured.per_lut),
        "list-85f": ("list, vectors: names/s per LUT", Measured.per_lut),
        "list-sets": ("list, sets: queries/s", Measured.rate),
    }
    rows = []
    for name, (title, score) in contests.items():
        ordered = DESIGNS[name].config.ordered
        scans = [
            core for core in cores.values() if core.design.batch and core.design.config.ordered == ordered
        ]
        if name in cores and scans:
            ratios = {
                data: score(cores[name], data) / max(score(scan, data) for scan in scans) for data in DATA
            }
            rows.append({"engine ÷ scan": title} | {DATA[data]: f"{ratios[data]:.2f}×" for data in DATA})
    return rows


def tables(cores):
    routed = {name: core for name, core in cores.items() if core.built}
    found = {"builds": markdown([build_row(core) for core in routed.values()])} if routed else {}
    for name, ordered in (("vectors", True), ("sets", False)):
        if rows := [speed_row(core) for core in cores.values() if core.design.config.ordered == ordered]:
            found[name] = markdown(rows)
    if rows := ratio_rows(routed):
        found["ratios"] = markdown(rows)
    if "bitmap-45f" in routed:
        found["cm1k"] = (
            f"That is {CM1K_RATE / 1e6:.2f} million queries/s, and the 45F bitmap core's rate is "
            f"{cores['bitmap-45f'].rate('uniform') / CM1K_RATE:.0f} times as high."
        )
    return found


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--publish", action="store_true", help="rewrite the page's tables")
    parser.add_argument("--only", action="append", choices=DESIGNS)
    parser.add_argument("--route", nargs="*", choices=DESIGNS, default=DESIGNS, help="just simulate the rest")
    parser.add_argument("--golden", action="store_true", help="then race the golden model: golden_speed.py")
    arguments = parser.parse_args()

    cores = {name: measured(name, name in arguments.route) for name in arguments.only or DESIGNS}
    found = tables(cores)
    print("\n\n".join(found.values()), flush=True)
    if arguments.publish:
        publish(found)
    if arguments.golden:
        sys.exit(subprocess.call([sys.executable, ROOT / "benchmarks/golden_speed.py"]))


if __name__ == "__main__":
    main()
