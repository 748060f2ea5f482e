"""Options that several commands share, so that they are spelled and checked alike."""

import argparse
import os
from pathlib import Path
from typing import Any

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.state import State

from .configuring import starting_point

FORMATS = ("table", "csv", "jsonl")


def output_file(text: str) -> Path:
    """An argument type that refuses an unwritable place before the work, rather than after it."""
    path = Path(text)
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is a folder, not a file")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder {path.parent} does not exist")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"{text} cannot be written")
    return path


def whole_number(text: str) -> int:
    """An argument type for counts and seeds."""
    if not text.replace("_", "").isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def percent(text: str) -> int:
    number = text.removesuffix("%")
    if not number.isdecimal() or int(number) > 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole percent from 0 to 100, such as 70")
    return int(number)


_SHARED: dict[str, dict[str, Any]] = {
    "config": dict(nargs="?", type=Path, metavar="CONFIG", help="a TOML configuration"),
    "--load": dict(type=Path, metavar="STATE", help="start from a saved state"),
    "--save": dict(type=output_file, metavar="STATE", help="save what was learned"),
    "--backend": dict(
        default="rtl",
        help="golden, amaranth, cxxrtl, verilator, icarus, serial:PORT, serial:sim, "
        "or rtl for the fastest simulator at hand (default: %(default)s)",
    ),
    "--format": dict(choices=FORMATS, default="table", help="shape of the results (default: %(default)s)"),
    "--report": dict(type=output_file, metavar="FILE", help="write a JSON summary"),
    "--waves": dict(type=output_file, metavar="FILE", help="write the RTL's waveforms to a .vcd file"),
    "--names": dict(
        type=whole_number, metavar="N", help="room for this many patterns in all, with those learned later"
    ),
    "--replace": dict(
        action="store_true",
        help="when full, replace the oldest pattern learned later, and never a trained one",
    ),
    "--top-k": dict(type=whole_number, metavar="K", help="how many of the best matches to report"),
    "--threshold": dict(
        type=percent, metavar="P", help="the percent of the full score at which a query is identified"
    ),
    "--radius": dict(type=whole_number, metavar="R", help="how far apart two vectors' features still score"),
    "--memory": dict(
        choices=("block", "axi", "sdram"),
        help="where the columns of sets are kept: in block RAM, behind an AXI4 master, or in a board's SDRAM",
    ),
    "--rank": dict(
        choices=("frequency", "jaccard"), help="rank by the score, or by the score over both patterns' union"
    ),
}


def add(parser: "argparse._ActionsContainer", *names: str) -> None:
    for name in names:
        parser.add_argument(name, **_SHARED[name])


def add_search(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("keys of the index", "each overrides CONFIG and --load")
    add(group, "--top-k", "--threshold", "--rank", "--radius", "--names", "--memory")


def add_plot(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--plot", type=output_file, metavar="FILE", help=meaning)


def config_and_state(arguments: argparse.Namespace) -> tuple[Config | None, State | None]:
    """The configuration from the options, CONFIG and `--load`; and that state, moved to it."""
    return starting_point(arguments)[:2]


def add_inputs(parser: argparse.ArgumentParser) -> None:
    """INPUTS. Each option but `--ops` may be repeated, and gives a list."""
    group = parser.add_argument_group(
        "inputs", "--ops, or any of --store, --learn and --query, run in that order"
    )
    group.add_argument("--ops", type=Path, metavar="FILE", help="operations, one JSON object a line")
    for operation in ("store", "learn", "query"):
        group.add_argument(
            f"--{operation}",
            type=Path,
            action="append",
            default=[],
            metavar="FILE",
            help=f"patterns to {operation}: a table, a workbook, .npy or .txt, or - for standard input",
        )
    group.add_argument(
        "--drop", action="append", default=[], metavar="COLUMN", help="leave a table's column out"
    )
    group.add_argument("--sets", action="store_true", help="read each row of a table as an unordered set")
    group.add_argument(
        "--group",
        type=int,
        choices=(1, 2, 3),
        default=1,
        help="index single words, pairs or triplets of neighbours",
    )
    group.add_argument("--hash", action="store_true", help="hash words into columns, and keep no vocabulary")


def pattern_files(arguments: argparse.Namespace) -> list[tuple[str, Path]]:
    """Each file of `--store`, `--learn` and `--query` in the order of running, after its operation's name."""
    files = [(op.upper(), path) for op in ("store", "learn", "query") for path in getattr(arguments, op)]
    if files and arguments.ops:
        raise InputError("give either --ops, or any of --store, --learn and --query, but not both")
    return files


def has_inputs(arguments: argparse.Namespace) -> bool:
    return bool(pattern_files(arguments) or arguments.ops)
