"""`neural-cortex verilog`: a core as files for someone else's design."""

import argparse
from pathlib import Path

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import replaceable_of
from neural_cortex.hdl.export.buses import BUSES
from neural_cortex.hdl.export.names import DEFAULT_NAME
from neural_cortex.sim.delivery import write_verilog

from .. import options
from ..output import notice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "config", "--load", "--names", "--replace")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write")
    parser.add_argument(
        "--name",
        default=DEFAULT_NAME,
        metavar="TOP",
        help="the top module, and the start of every other module's and file's name (default: %(default)s)",
    )
    parser.add_argument(
        "--bus",
        choices=BUSES,
        default="native",
        help="valid/ready streams, AXI4-Stream with AXI4-Lite registers, or a memory-mapped peripheral on "
        "AXI4-Lite or Wishbone (default: %(default)s)",
    )
    parser.add_argument(
        "--bus-clock",
        action="store_true",
        help="give a memory-mapped bus a clock that is separate from the core's",
    )


def run(arguments: argparse.Namespace) -> int:
    config, state = options.config_and_state(arguments)
    if config is None:
        raise InputError("give CONFIG, or a saved state with --load")
    if state and isinstance(config, IndexConfig) and config.replaces:
        protected = len(state.contents["names"]) - len(replaceable_of(config, state.contents))
        if protected == config.names:
            notice(f"all {protected:,} names are protected, so the core has no room to learn; raise --names")
    chosen = {"name": arguments.name, "bus": arguments.bus, "bus_clock": arguments.bus_clock}
    for path in write_verilog(state or config, arguments.output, **chosen, notice=notice):
        print(path)
    return 0
