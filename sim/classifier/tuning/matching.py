"""Searching encoded rows on the golden model, with each query kept from finding itself."""

import numpy as np

from neural_cortex.golden.index import batch_search
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import MAX_TOP_K, IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import NO_NAME, Operations
from neural_cortex.golden.index.patterns import GAP, Integers, Patterns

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


def best_matches(
    encoding: Encoding, stored: Integers, queries: Integers, ranks: int
) -> tuple[Integers, Integers]:
    """Each query's best matches among the other stored rows, and their scores. An empty place scores 0."""
    features, sizes = encoding.features, (encoding.features != GAP).sum(axis=1)
    config = config_for(encoding, len(stored), np.zeros(1, np.int64), min(ranks + 1, MAX_TOP_K))
    stored = stored[sizes[stored] > 0]
    model = IndexModel(config)
    model.run(Operations.of(Op.STORE, Patterns.from_matrix(features[stored])))
    asked = Patterns.from_matrix(features[queries]).matrix(config.regions), sizes[queries], 0 * queries
    names, scores = batch_search.search(config, model.memory, config.radius, *asked)
    rows, scores = np.append(stored, NO_NAME)[names.T], (scores * (names != NO_NAME)).T
    others = np.argsort(rows == queries[:, None], axis=1, kind="stable")[:, : config.top_k - 1]
    return np.take_along_axis(rows, others, 1), np.take_along_axis(scores, others, 1)
