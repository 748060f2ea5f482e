"""Each design's record, and test vectors for any design."""

import importlib
from collections.abc import Iterator
from typing import cast

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import ModelMaker, make_model

from .base.design import Design, Workload
from .base.vectors import Vectors


def design_named(table: str) -> Design:
    """The record in the folder that is named after a configuration's table. Only that one is imported."""
    return cast(Design, importlib.import_module(f"{__package__}.{table}.design").DESIGN)


def vector_batches(
    config: Config, count: int, seed: int, contents: Contents | None = None, model: ModelMaker | None = None
) -> Iterator[Vectors]:
    """`count` random operations, in bounded batches, for a core that starts empty or with `contents`."""
    workload = Workload({}, count, seed, contents=contents)
    return design_named(config.table).vectors(make_model(config, contents, kind=model), workload)


def vectors(
    config: Config, count: int, seed: int, contents: Contents | None = None, model: ModelMaker | None = None
) -> Vectors:
    return Vectors.joined(config, vector_batches(config, count, seed, contents, model))
