"""`neural-cortex images`: learn a folder of pictures, and identify others."""

import argparse
from pathlib import Path

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.images.config import PRESETS, ImageConfig
from neural_cortex.golden.images.fitting import fitting_config
from neural_cortex.golden.index.codes import Op
from neural_cortex.sim.backends.serial import board_config

from .. import options
from ..output import notice
from ..runs.album import Album
from ..runs.images import identify, read_stages, without_known

_PLOTTED_MATCHES = 3
_MOST_SIMULATED_BY_PAPER = 16
"""The time to simulate the paper's RTL grows with the square of the pictures, and is minutes at this many."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, purpose in (("learn", "pictures to learn"), ("query", "pictures to identify")):
        parser.add_argument(
            f"--{name}", type=Path, action="append", default=[], metavar="DIR", help=f"a folder of {purpose}"
        )
    parser.add_argument(
        "--preset",
        choices=PRESETS,
        help="compact fits one FPGA; paper is the published method (default: compact)",
    )
    parser.add_argument(
        "--config", type=Path, metavar="CONFIG", help="an [images] table, in place of a preset"
    )
    options.add(parser, "--load", "--save", "--backend", "--format", "--report", "--waves")
    parser.set_defaults(backend="auto", store=[], ops=None)
    options.add_plot(parser, "draw each query beside its best matches")


def run(arguments: argparse.Namespace) -> int:

    config, state = options.config_and_state(arguments)
    on_board = None if arguments.config else board_config(arguments.backend)
    config = on_board or config or ImageConfig(arguments.preset or PRESETS[0])
    if not isinstance(config, ImageConfig):
        raise InputError(f"images needs an [images] design, not [{config.table}]")
    if arguments.preset not in (None, config.preset):
        raise InputError(f"--preset is {arguments.preset}, but the given design's preset is {config.preset}")
    if not arguments.learn and not (arguments.query and (state or on_board)):
        raise InputError("give --learn DIR, or --query DIR with a state to --load")

    album = Album.of(state, config.side, arguments.load)
    stages = without_known(read_stages(arguments, config), album)
    adjustable = not arguments.config and not on_board
    if adjustable:
        new = [folder.pictures for op, folder in stages if op != Op.QUERY]
        config = fitting_config(config, new, state.contents if state else None)
    if arguments.backend == "auto":
        too_slow = config.preset == "paper" and config.names > _MOST_SIMULATED_BY_PAPER
        arguments.backend = "golden" if too_slow else "rtl"
        if too_slow:
            notice(
                "Using the golden model: so many pictures are slow in the paper's RTL. --backend rtl insists."
            )
    top_k = _PLOTTED_MATCHES if adjustable and arguments.plot else 1
    return identify(arguments, config, state and state.moved_to(config), album, stages, top_k)
