"""`neural-cortex compare`: the RTL beside the golden model, on given or random operations."""

import argparse
import signal
import sys
from pathlib import Path

from neural_cortex.golden.errors import InputError

from .. import options
from ..runs import chosen_design
from ..runs.comparing import run_comparison
from ..signals import handling


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "config", "--load")
    options.add_inputs(parser)
    options.add_search(parser)
    parser.add_argument(
        "--random", type=options.whole_number, metavar="N", help="use N random operations as the input"
    )
    parser.add_argument(
        "--seed", type=options.whole_number, default=0, metavar="S", help="their seed (default: 0)"
    )
    parser.add_argument(
        "--verilog",
        type=Path,
        metavar="FILE",
        help="check this file, written by `verilog` for the same CONFIG and --load",
    )
    parser.add_argument(
        "--replays",
        type=Path,
        metavar="DIR",
        help="where to save the input that replays a mismatch (default: the temporary folder)",
    )
    options.add(parser, "--backend", "--format", "--report", "--waves")


# Leaving by an exception lets a comparison restore what a board had learned.
@handling(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
def run(arguments: argparse.Namespace) -> int:
    design, config, state = chosen_design(arguments)
    if options.has_inputs(arguments) == bool(arguments.random):
        raise InputError(
            "give either --random N, with N above 0, or inputs: --ops, --store, --learn or --query"
        )
    if config is None and arguments.verilog:
        raise InputError("--verilog needs the CONFIG that the file was written for")
    if arguments.replays:
        arguments.replays.mkdir(parents=True, exist_ok=True)
    if not arguments.random:
        return int(design.compare(arguments, config, state))
    count = arguments.random
    config = config or design.example(arguments.keys)
    return run_comparison(arguments, config, state, count, random=count, seed=arguments.seed)
