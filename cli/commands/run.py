"""`neural-cortex run`: operations on one back end, with a line for each result."""

import argparse

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.sim.backends.serial import is_board

from .. import options
from ..runs import chosen_design


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "config", "--load")
    options.add_inputs(parser)
    options.add_search(parser)
    parser.add_argument(
        "--reorder",
        action="store_true",
        help="store and learn the rows in the order that makes the engine's searches quickest",
    )
    options.add(parser, "--save", "--backend", "--format", "--report", "--waves")
    options.add_plot(parser, "draw column heights, and cycles against names stored")


def run(arguments: argparse.Namespace) -> int:
    design, config, state = chosen_design(arguments)
    if arguments.reorder and (arguments.ops or not isinstance(config, IndexConfig | None)):
        raise InputError("--reorder is for the rows that an [index] is given by --store and --learn")
    uses_state = state and (arguments.save or arguments.plot or is_board(arguments.backend))
    if not options.has_inputs(arguments) and not uses_state:
        raise InputError("there is nothing to run: give --ops, or any of --store, --learn and --query")
    return int(design.run(arguments, config, state))
