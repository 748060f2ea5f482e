"""`neural-cortex doctor`: list the tools that are installed, and install missing simulators."""

import argparse

from neural_cortex.golden.errors import RunError
from neural_cortex.sim.toolchain.survey import survey
from neural_cortex.sim.toolchain.tools import ICARUS, VERILATOR

from .. import options
from ..output import write_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--install",
        action="store_true",
        help="download any missing simulator from conda-forge; needs no root, and adds nothing to PATH",
    )
    options.add(parser, "--format")


def run(arguments: argparse.Namespace) -> int:
    failures = []
    for simulator in (ICARUS, VERILATOR) if arguments.install else ():
        try:
            simulator.install()
        except RunError as error:  # conda-forge may have only one of them for this machine.
            failures.append(str(error))
    write_rows((finding._asdict() for finding in survey()), arguments.format)
    if failures:
        raise RunError("\n".join(failures))
    return 0
