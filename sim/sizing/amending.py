"""Changing some keys of a configuration or of a saved state, and the keys that must follow them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.moves import with_given_settings
from neural_cortex.golden.state import State
from neural_cortex.hdl.index.engines import engine_record

from .room import is_external

ConfigT = TypeVar("ConfigT", bound=Config)


def amended(config: ConfigT, keys: Mapping[str, Any]) -> ConfigT:
    """An index keeps its lanes unless its engine or memory changes, and a pool grows with its names."""
    if not isinstance(config, IndexConfig) or keys.get("memory", config.memory) != config.memory:
        return config.changed(keys)
    following: dict[str, Any] = {
        "lanes": config.lanes if keys.get("engine", config.engine) == config.engine else None
    }
    if isinstance(names := keys.get("names"), int) and names > config.names:
        following["postings"] = (
            -(-config.lane_postings * names // config.names) * config.lanes
            if config.pooled and config.postings
            else None
        )
    return config.changed({**following, **keys})


def amended_state(state: State, keys: Mapping[str, Any]) -> State:
    """The same contents with `keys` changed. A run-time setting among them replaces the saved value."""
    config = state.config
    if isinstance(config, IndexConfig) and is_external(keys) and not (config.external or "dense" in keys):
        # Other columns are worth a bitmap in external memory than in block RAM.
        plain = amended(config, {**keys, "dense": ()})
        (config,) = engine_record(plain).shapes(plain, patterns_of(state.contents))
    else:
        config = amended(config, keys)
    if isinstance(config, IndexConfig) and config.names < (held := len(state.contents["names"])):
        raise InputError(f"the saved state holds {held:,} names, so names cannot be {config.names:,}")
    moved = state.moved_to(config)
    return State(config, with_given_settings(moved.contents, config, keys), state.encoder)
