"""`neural-cortex run`: operations on one back end, with a line for each result."""

import argparse

from neural_cortex.golden.errors import InputError
from neural_cortex.sim.backends.serial import is_board

from .. import options
from ..runs import chosen_design, has_inputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_config(parser)
    options.add_inputs(parser)
    options.add_save(parser)
    options.add_backend(parser)
    options.add_format(parser)
    options.add_report(parser)
    options.add_waves(parser)
    parser.add_argument(
        "--plot",
        type=options.output_file,
        metavar="FILE",
        help="draw column heights, and cycles against names stored",
    )


def run(arguments: argparse.Namespace) -> int:
    design, config, state = chosen_design(arguments)
    if not has_inputs(arguments) and not (
        state and (arguments.save or arguments.plot or is_board(arguments.backend))
    ):
        raise InputError("there is nothing to run: give --ops, or any of --store, --learn and --query")
    return int(design.run(arguments, config, state))
