"""`run` and `compare` on users' inputs: a module for each design, named after its table.

That module is the design's record in this layer. It has `run(arguments, config, state)` and
`compare(arguments, config, state)`, which each give the exit status.
"""

import argparse
import importlib
from types import ModuleType

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.state import State
from neural_cortex.sim.backends.serial import board_config

from ..configuring import starting_point


def chosen_design(arguments: argparse.Namespace) -> tuple[ModuleType, Config | None, State | None]:
    """The design's module, its configuration unless that is to be sized from the inputs, and its state.

    The keys that the user gave are left in `arguments.keys`.
    """
    config, state, arguments.keys, whole = starting_point(arguments, sizes_index=True)
    if not whole and (on_board := board_config(arguments.backend)):
        check_fixed_keys(on_board, arguments.keys)
        config, state = on_board, state and state.moved_to(on_board, keep_settings=True)
    table = config.table if config else IndexConfig.table
    if arguments.sets and table != IndexConfig.table:
        raise InputError(f"--sets is for an [index], not for [{table}]")
    return importlib.import_module(f"{__name__}.{table}"), config, state


def check_fixed_keys(on_board: Config, keys: dict[str, object]) -> None:
    on_board.check_keys(keys)
    settings = {setting.name for setting in on_board.settings} if isinstance(on_board, IndexConfig) else ()
    for key, value in keys.items():
        if key not in settings and (built := getattr(on_board, key)) != value:
            raise InputError(
                f"the board was built with {key} = {built}; only a new bitstream can change that"
            )
