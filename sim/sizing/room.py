"""An index in external memory with room for some sets. A run reads this too, so it needs no Amaranth."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import DEFAULT_BYTES, MOST_BYTES
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.index.engines import engine_record

Table = Mapping[str, Any]

_EXTERNAL_KEYS = ("memory", "memory_bytes", "segment", "axi_width", "axi_base", "postings")
_FEWEST_ADVISED = 1000


def is_external(keys: Table) -> bool:
    return bool(keys.get("memory", "block") != "block")


def on_chip(keys: Table) -> dict[str, Any]:
    """The keys of an index in block RAM that gives the same answers."""
    return {key: value for key, value in keys.items() if not (is_external(keys) and key in _EXTERNAL_KEYS)}


def postings_per_name(config: IndexConfig, stored: Patterns | None) -> float:
    """The room that a set like those `stored` takes. Without any, it is that of the largest set."""
    if not stored:
        return config.longest
    return np.count_nonzero(~np.isin(stored.features, config.free_columns)) / len(stored)


def with_room(config: IndexConfig, per_name: float) -> IndexConfig | None:
    """`config`, if each name can take this much room. Giving `postings` gains some, by shorter chunks."""
    if (postings := round(config.names * per_name)) <= config.lane_postings:
        return config
    with suppress(InputError):
        return None if config.postings else replace(config, postings=postings)
    return None


def _with_dense_columns(
    tables: Sequence[Table], stored: Patterns | None, keys: Table
) -> Iterator[IndexConfig]:
    """Each of the `tables` that is valid with the `keys`. If none is, the last one's error is raised."""
    sizes: list[Table] = [{}]
    if keys["memory"] == "axi":  # A simulated memory, or the user's own, may be larger than the default.
        doublings = (MOST_BYTES["axi"] // DEFAULT_BYTES["axi"]).bit_length()
        sizes = [{"memory_bytes": DEFAULT_BYTES["axi"] << times} for times in range(doublings)]
    errors = []
    candidates = [{**table, "lanes": None, **size, **keys} for size in sizes for table in tables]
    for table in candidates:
        try:
            config = IndexConfig.from_table(table)
        except InputError as error:
            errors.append(error)
            continue
        yield config if "dense" in keys or not stored else engine_record(config).shapes(config, stored)[0]
    if len(errors) == len(candidates):
        raise errors[-1]


def first_with_room(tables: Sequence[Table], stored: Patterns | None, keys: Table) -> IndexConfig:
    """The first of the `tables` whose names could all be sets like those `stored`, or else the last."""
    with_shorter_chunks = None
    for config in _with_dense_columns(tables, stored, keys):
        if (roomy := with_room(config, postings_per_name(config, stored))) is config:
            return config
        with_shorter_chunks = roomy or with_shorter_chunks
    return with_shorter_chunks or config


def dense_advice(config: IndexConfig, stored: Patterns) -> str | None:
    """For a whole table that leaves out `dense`, which matters far more in external memory."""
    if config.dense or not config.external or len(stored) < _FEWEST_ADVISED:
        return None
    if not (dense := engine_record(config).shapes(config, stored)[0].dense):
        return None
    return (
        f"{len(dense):,} columns would be smaller and quicker as bitmaps. "
        f"`size --memory {config.memory}` with the data, and no CONFIG, lists them in [index] dense."
    )
