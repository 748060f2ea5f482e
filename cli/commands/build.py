"""`neural-cortex build`: a bitstream for a board."""

import argparse
import shlex
from pathlib import Path

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.link.frames import BAUD
from neural_cortex.hdl.boards.build import build, loader_command, program, route_block
from neural_cortex.hdl.boards.flow import buildable
from neural_cortex.hdl.devices.catalog import BOARDS, board_named

from .. import options
from ..output import notice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "config", "--load")
    parser.add_argument("--board", required=True, help=f"{', '.join(BOARDS)}, or a board's TOML file")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="where the bitstream and report.json go",
    )
    parser.add_argument(
        "--clock",
        type=float,
        metavar="MHZ",
        help="the rate to meet or fail (default: one that the design meets)",
    )
    parser.add_argument(
        "--baud", type=options.whole_number, default=BAUD, help="the link's rate (default: %(default)s)"
    )
    parser.add_argument(
        "--seed", type=options.whole_number, default=1, help="for placement (default: %(default)s)"
    )
    outcome = parser.add_mutually_exclusive_group()
    outcome.add_argument("--program", action="store_true", help="then load the board through openFPGALoader")
    outcome.add_argument(
        "--block",
        action="store_true",
        help="route a classifier's encoder and core together, for their clock rate and area; no bitstream",
    )


def run(arguments: argparse.Namespace) -> int:
    board = buildable(board_named(arguments.board))
    config, state = options.config_and_state(arguments)
    if config is None:
        raise InputError("give a CONFIG, or a saved state with --load")
    if arguments.block:
        if state is None:
            raise InputError("--block needs a classifier's saved state, with --load")
        how = {"clock_mhz": arguments.clock, "seed": arguments.seed, "notice": notice}
        print(route_block(state, board, arguments.output, **how))
        return 0
    if arguments.program:
        loader_command(board)  # Check this before the long build.

    report = build(
        config,
        board,
        arguments.output,
        contents=state.contents if state else None,
        clock_mhz=arguments.clock,
        baud=arguments.baud,
        seed=arguments.seed,
        notice=notice,
    )
    bitstream = arguments.output / report.bitstream
    print(f"{report}\nbitstream: {bitstream}")
    backend = "serial:PORT" if arguments.baud == BAUD else f"serial:PORT@{arguments.baud}"
    if state and not report.preloaded:
        memory = "SDRAM" if config.external else "SPRAM"
        notice(
            f"This design needs the {memory}, which a bitstream cannot fill, so the board starts empty. "
            "After each power-on, load it over the link:\n"
            f"  neural-cortex run --load {shlex.quote(str(arguments.load))} --backend {backend}"
        )
    if arguments.program:
        notice(program(board, bitstream))
        notice(f"{board.name} is programmed; use it with --backend {backend}")
    return 0
