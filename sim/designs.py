"""Each design's record, and test vectors for any design."""

import importlib
from typing import cast

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import make_model

from .base.design import Design, Workload
from .base.vectors import Vectors


def design_named(table: str) -> Design:
    """The record in the folder that is named after a configuration's table. Only that one is imported."""
    return cast(Design, importlib.import_module(f"{__package__}.{table}.design").DESIGN)


def vectors(config: Config, count: int, seed: int, contents: Contents | None = None) -> Vectors:
    """`count` random operations and their results, for a core that starts empty or with `contents`."""
    golden, workload = make_model(config, contents), Workload({}, count, seed, contents=contents)
    return Vectors.joined(config, design_named(config.table).vectors(golden, workload))
