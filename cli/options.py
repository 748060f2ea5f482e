"""Options that several commands share, so that they are spelled and checked alike."""

import argparse
import os
from pathlib import Path

from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import load_config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.state import State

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


def add_backend(parser: argparse.ArgumentParser, default: str = "rtl") -> None:
    parser.add_argument(
        "--backend",
        default=default,
        help="golden, amaranth, cxxrtl, verilator, icarus, serial:PORT, serial:sim, "
        "or rtl for the fastest simulator at hand (default: %(default)s)",
    )


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=FORMATS, default="table", help="shape of the results (default: %(default)s)"
    )


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", type=output_file, metavar="FILE", help="write a JSON summary")


def add_save(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--save", type=output_file, metavar="STATE", help="save what was learned")


def add_config(parser: argparse.ArgumentParser) -> None:
    """CONFIG and `--load`, which `config_and_state` reads."""
    parser.add_argument("config", nargs="?", type=Path, metavar="CONFIG", help="a TOML configuration")
    parser.add_argument("--load", type=Path, metavar="STATE", help="start from a saved state")


def config_and_state(arguments: argparse.Namespace) -> tuple[Config | None, State | None]:
    """CONFIG, or else the saved state's configuration; and that state, moved to CONFIG if both are given."""
    config = load_config(arguments.config) if arguments.config else None
    if not arguments.load:
        return config, None
    state = State.load(arguments.load)
    if config is not None:
        state = state.moved_to(config)
    return state.config, state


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
    group.add_argument(
        "--group",
        type=int,
        choices=(1, 2, 3),
        default=1,
        help="index single words, pairs or triplets of neighbours",
    )
    group.add_argument("--hash", action="store_true", help="hash words into columns, and keep no vocabulary")


def add_waves(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--waves", type=output_file, metavar="FILE", help="write the RTL's waveforms to a .vcd file"
    )


def refuse_overwriting_inputs(arguments: argparse.Namespace) -> None:
    """A command may not write a file twice, or one that it reads, except that `--save` may renew `--load`."""
    given = vars(arguments)
    read = [given.get(key) for key in ("config", "ops", "verilog", "train", "test")]
    read += [path for key in ("store", "learn", "query") for path in given.get(key) or ()]
    outputs: dict[Path, str] = {}
    for key in ("save", "report", "plot", "waves", "output"):
        if not (written := given.get(key)):
            continue
        if (first := outputs.setdefault(written.resolve(), key)) != key and not written.is_char_device():
            raise InputError(f"--{first} and --{key} would both write {written}")
        if written.exists():
            for path in read if key == "save" else [*read, given.get("load")]:
                if path and path.exists() and written.samefile(path):
                    raise InputError(f"--{key} would overwrite the input {path}")
