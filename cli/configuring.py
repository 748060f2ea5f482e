"""What a command starts from. An option overrides CONFIG, and CONFIG overrides the saved state."""

import argparse
import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import DESIGNS, config_from_tables, design_table, load_tables
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.moves import with_given_settings
from neural_cortex.golden.state import State
from neural_cortex.sim.sizing.amending import amended_state
from neural_cortex.sim.sizing.room import is_external

KEY_OPTIONS = (
    "regions",
    "columns",
    "max_features",
    "names",
    "top_k",
    "threshold",
    "radius",
    "rank",
    "memory",
)
"""The keys that a command may also offer as options."""


class Start(NamedTuple):
    config: Config | None
    """None if an index is still to be sized, from the inputs and `keys`."""
    state: State | None
    """The state of `--load`, moved to `config`."""
    keys: dict[str, Any]
    """The keys that the user gave."""
    whole: bool = False
    """Whether CONFIG stands alone."""


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {key: value for key in KEY_OPTIONS if (value := getattr(arguments, key, None)) is not None}
    return given | ({"when_full": "replace"} if getattr(arguments, "replace", False) else {})


def starting_point(arguments: argparse.Namespace, *, sizes_index: bool = False) -> Start:
    """A CONFIG with all the required keys stands alone. Any other is completed from `--load`.

    With neither, the command must be one that `sizes_index` from its inputs.
    """
    options = given_options(arguments)
    state = State.load(arguments.load) if arguments.load else None

    def completed(table: str, written: Mapping[str, Any]) -> Start:
        keys = {**written, **options}
        if arguments.config and not _lacks_keys(table, written):
            return Start(config_from_tables({table: keys}), None, keys, whole=True)
        if state is not None:
            if table != state.config.table:
                raise InputError(f"the saved state is of [{state.config.table}], not [{table}]")
            moved = amended_state(state, keys) if keys else state
            return Start(moved.config, moved, keys)
        if arguments.config and not (sizes_index and table == IndexConfig.table):
            return Start(config_from_tables({table: keys}), None, keys)
        IndexConfig.check_keys(keys)
        return Start(None, None, {"regions": 1, **keys} if is_external(keys) else keys)

    if not arguments.config:
        return completed((state.config if state else IndexConfig).table, {})
    table, written = load_tables(arguments.config, design_table)
    try:
        start = completed(table, written)
    except ValueError as error:
        given = " ".join(
            "--replace" if key == "when_full" else f"--{key.replace('_', '-')} {value}"
            for key, value in options.items()
        )
        raise InputError(f"{arguments.config}{f' with {given}' if given else ''}: {error}") from None
    if state is None or start.config is None or not start.whole:
        return start
    config = start.config.following(state.config)
    contents = with_given_settings(state.moved_to(config).contents, config, options)
    return start._replace(config=config, state=State(config, contents, state.encoder))


def _lacks_keys(table: str, keys: Mapping[str, Any]) -> bool:
    fields = dataclasses.fields(DESIGNS[table].config)
    return any(field.default is dataclasses.MISSING and field.name not in keys for field in fields)
