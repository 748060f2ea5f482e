"""Test vectors for any design: random operations, with the words that the golden model answers."""

from collections.abc import Callable, Iterator
from typing import Any

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import ModelMaker, make_model
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.words import encode_operations, encode_results

from .hierarchy.stimulus import hierarchy_batches
from .images.stimulus import image_batches
from .index.stimulus import random_batches
from .pm.stimulus import pm_batches
from .vectors import Vectors


def _index_batches(model: IndexModel, count: int, seed: int) -> Iterator[Vectors]:
    config = model.config
    for operations in random_batches(config, count, seed, contents=model.contents()):
        yield Vectors(encode_operations(config, operations), encode_results(config, model.run(operations)))


_MAKERS: dict[str, Callable[[Any, int, int], Iterator[Vectors]]] = {
    "index": _index_batches,
    "pm": pm_batches,
    "hierarchy": hierarchy_batches,
    "images": image_batches,
}


def vector_batches(
    config: Config, count: int, seed: int, contents: Contents | None = None, model: ModelMaker | None = None
) -> Iterator[Vectors]:
    """`count` operations, in batches of bounded size, for a core that starts empty or with `contents`."""
    return _MAKERS[config.table](make_model(config, contents, kind=model), count, seed)


def vectors(
    config: Config, count: int, seed: int, contents: Contents | None = None, model: ModelMaker | None = None
) -> Vectors:
    return Vectors.joined(config, vector_batches(config, count, seed, contents, model))
