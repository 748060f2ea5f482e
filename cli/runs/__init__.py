"""`run` and `compare` on users' inputs: a module for each design, named after its table.

That module is the design's record in this layer. It has `run(arguments, config, state)` and
`compare(arguments, config, state)`, which each give the exit status.
"""

import argparse
import importlib
from types import ModuleType

from neural_cortex.golden.config import Config
from neural_cortex.golden.state import State
from neural_cortex.sim.backends.serial import board_config

from ..options import config_and_state


def chosen_design(arguments: argparse.Namespace) -> tuple[ModuleType, Config | None, State | None]:
    """The design's module, its configuration unless that is to be sized from the inputs, and its state."""
    config, state = config_and_state(arguments)
    if not arguments.config and (on_board := board_config(arguments.backend)):
        config, state = on_board, state and state.moved_to(on_board, keep_settings=True)
    return importlib.import_module(f"{__name__}.{config.table if config else 'index'}"), config, state
