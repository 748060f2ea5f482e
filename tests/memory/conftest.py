import numpy as np
import pytest

from neural_cortex.sim import Index


@pytest.fixture(scope="session")
def trained():
    """Makes the state of a small index with these further keys."""

    def state(**keys):
        sizes = dict(regions=1, columns=12, names=40, max_features=5, segment=32, dense=[1, 5], top_k=3)
        index = Index(backend="golden", **sizes | keys)
        index.store(np.random.default_rng(0).integers(12, size=(34, 4)).tolist())
        return index.state()

    return state
