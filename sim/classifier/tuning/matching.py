"""Searching encoded rows on the golden model, with each query kept from finding itself."""

import numpy as np

from neural_cortex.golden.index import batch_search
from neural_cortex.golden.index.acceptance import Matches
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import MAX_TOP_K, IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import NO_NAME, Operations
from neural_cortex.golden.index.patterns import GAP, Array, Integers, Patterns

from .recipe import Encoding


def config_for(encoding: Encoding, names: int, labels: Integers, top_k: int) -> IndexConfig:
    return IndexConfig(
        regions=encoding.encoder.regions,
        columns=encoding.encoder.columns,
        names=names,
        top_k=top_k,
        radius=encoding.radius,
        accept="query",
        # A spare label lets trained hardware learn a new class.
        label_bits=min((int(labels.max()) + 1).bit_length(), 16),
    )


def matches_among_others(
    config: IndexConfig,
    features: Array,
    stored: Integers,
    queries: Integers,
    labels: Array | None = None,
    *,
    taught: bool = False,
) -> tuple[Integers, Matches]:
    """The rows that each query finds, shaped (ranks, queries), and their matches.

    `stored` and `queries` are rows of `features`. A query never finds itself, however often it is stored.
    """
    sizes = (features != GAP).sum(axis=1)
    stored = stored[sizes[stored] > 0]
    model = IndexModel(config.changed({"names": max(len(stored), 1)}))
    tags = {"label": 0 if labels is None else labels[stored], "taught": int(taught)}
    model.run(Operations.of(Op.STORE, Patterns.from_matrix(features[stored]), **tags))
    held = np.full(len(model.memory.sizes), NO_NAME, np.int32)
    held[: len(stored)], own = stored, queries.astype(np.int32)
    asked = Patterns.from_matrix(features[queries]).matrix(config.regions), sizes[queries], 0 * queries
    names, scores = batch_search.search(
        config, model.memory, config.radius, *asked, visible=lambda rows: held != own[rows, None]
    )
    return held[names].astype(np.int64), model.memory.matches(names, scores, sizes[queries], config.radius)


def best_matches(
    encoding: Encoding, stored: Integers, queries: Integers, ranks: int
) -> tuple[Integers, Integers]:
    """Each query's best matches among the other stored rows, and their scores. An empty place scores 0."""
    config = config_for(encoding, len(stored), np.zeros(1, np.int64), min(ranks, MAX_TOP_K - 1))
    rows, matches = matches_among_others(config, encoding.features, stored, queries)
    return rows.T, matches.scores.T
