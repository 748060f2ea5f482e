"""`neural-cortex sweep`: a grid of configurations, seeds and boards, and its best trade-offs."""

import argparse
from pathlib import Path
from typing import Any

from neural_cortex.sim.sweep import Grid, run_sweep

from .. import options
from ..output import notice, progress, write_report, write_rows
from ..plots import figure
from ..runs.index_inputs import read_inputs

_FIGURES = (
    *("seed", "board", "status", "cycles", "compared", "luts", "block_rams", "mhz", "per_second"),
    *("method", "best", "bitstream", "error"),
)
_AXIS_TITLES = {
    "luts": "LUTs",
    "capacity": "names or modules",
    "per_second": "queries or patterns a second",
    "cycles": "clocks a query or pattern",
    "block_rams": "block RAMs",
}
_MOST_LABELS = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="SWEEP", help="a TOML file with the grid")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask cluster")
    parser.add_argument(
        "--jobs", type=options.whole_number, metavar="N", help="local processes (default: one a core)"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help="where finished jobs, bitstreams and the plot are kept (default: SWEEP's name, with .results)",
    )
    options.add_plot(parser, "where to draw the trade-offs (default: in DIR)")
    options.add_inputs(parser)
    options.add(parser, "--format", "--report")


def run(arguments: argparse.Namespace) -> int:
    grid = Grid.load(arguments.config)
    folder = arguments.output or arguments.config.with_suffix(".results")
    rows = run_sweep(
        grid,
        folder,
        data=read_inputs(arguments).operations if options.has_inputs(arguments) else None,
        processes=arguments.jobs,
        scheduler=arguments.scheduler,
        progress=lambda jobs: progress(jobs, "sweeping", "job"),
    )
    columns = [*grid.axes, *(key for key in _FIGURES if any(row.get(key) is not None for row in rows))]
    write_rows(rows, arguments.format, columns)
    failed = sum(row["status"] == "failed" for row in rows)
    write_report(arguments.report, {"points": len(rows), "failed": failed, "rows": rows})
    _plot(rows, grid, arguments.plot or folder / "tradeoffs.png")
    if failed:
        notice(f"{failed:,} of {len(rows):,} points failed; the same command tries only those again")
    return 1 if failed else 0


def _plot(rows: list[dict[str, Any]], grid: Grid, path: Path) -> None:
    rows = [row for row in rows if row["status"] == "ok"]
    x = "luts" if grid.boards else "capacity"
    y = next((key for key in ("per_second", "cycles", "block_rams") if rows and key in rows[0]), None)
    if y is None:
        notice("there are no figures to plot")
        return
    with figure(path) as drawing:
        axes = drawing.subplots()
        for number, board in enumerate(grid.boards or [None]):
            for best in (False, True):
                chosen = [row for row in rows if row["board"] == board and row["best"] == best]
                colours = {"edgecolors": f"C{number}", "facecolors": f"C{number}" if best else "none"}
                places = ([row[key] for row in chosen] for key in (x, y))
                axes.scatter(*places, label=board if best else None, **colours)  # type: ignore[arg-type]
        # Seeds of one configuration lie close together, and share a label.
        labelled = {
            (row["board"], " ".join(str(row[key]) for key in grid.axes)): row for row in rows if row["best"]
        }
        for (_, label), row in list(labelled.items())[:_MOST_LABELS]:
            axes.annotate(label, (row[x], row[y]), xytext=(5, 3), textcoords="offset points", fontsize=8)
        method = f" ({rows[0]['method']})" if grid.boards else ""
        axes.set(xlabel=_AXIS_TITLES[x] + method, ylabel=_AXIS_TITLES[y])
        axes.set_title(f"Best trade-offs are filled, and labelled with: {', '.join(grid.axes)}", fontsize=10)
        axes.margins(0.12)
        axes.grid(alpha=0.3)
        if grid.boards:
            axes.legend()
    notice(f"the plot is in {path}")
