"""Exact search libraries on one CPU thread, beside the cores. Each is timed on queries in its own format."""

import time

import faiss
import numpy as np
from FPSim2.FPSim2lib import GenericSearch
from rdkit import DataStructs
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations

TRIALS = 5
_TANIMOTO = 0


def rates(config, stored, queries):
    """Queries a CPU second, at best, for each library that suits the job."""
    if config.ordered:
        searches = _vector_searches(config, stored, queries)
    else:
        searches = _set_searches(config, stored, queries)
    with threadpool_limits(1):
        return {
            name: len(queries) / min(_seconds(search) for _ in range(TRIALS))
            for name, search in searches.items()
        }


def _seconds(search):
    start = time.process_time()
    search()
    return time.process_time() - start


def _vector_searches(config, stored, queries):
    """No library clips each distance at a radius, so they find the nearest by plain L1 or L2 distance."""
    known, asked = (patterns.matrix(config.regions).astype(np.float32) for patterns in (stored, queries))
    searches = {}
    for metric, name in ((faiss.METRIC_L1, "L1"), (faiss.METRIC_L2, "L2")):
        flat = faiss.IndexFlat(config.regions, metric)
        flat.add(known)
        searches[f"faiss, {name}"] = lambda flat=flat: flat.search(asked, config.top_k)
    for algorithm, name in (("kd_tree", "k-d tree"), ("brute", "brute force")):
        for power in (1, 2):
            peer = NearestNeighbors(n_neighbors=config.top_k, algorithm=algorithm, p=power).fit(known)
            searches[f"scikit-learn, {name}, L{power}"] = lambda peer=peer: peer.kneighbors(asked)
    return searches


def _set_searches(config, stored, queries):
    """Each search returns every query's best similarity, which must be the golden model's."""
    model = IndexModel(config)
    model.run(Operations.of(Op.STORE, stored))
    found = model.run(Operations.of(Op.QUERY, queries))
    known, asked = (
        sparse.csr_matrix(
            (np.ones(len(sets.features), np.int32), sets.features, sets.offsets), (len(sets), config.columns)
        )
        for sets in (stored.distinct(), queries.distinct())
    )
    expected = found.score
    if config.rank == "jaccard":
        expected = expected / (asked.getnnz(1) + known.getnnz(1)[found.match_names[:, 0]] - expected)
        searches = {
            "FPSim2": _fpsim2(known, asked, config.top_k),
            "RDKit": _rdkit(known, asked, config.top_k),
        }
    else:
        columns = known.T.tocsr()
        searches = {
            "sparse_dot_topn": lambda: (
                sp_matmul_topn(asked, columns, config.top_k).max(axis=1).toarray()[:, 0]
            )
        }
    for name, search in searches.items():
        if not np.allclose(search(), expected):
            raise RunError(f"{name} and the golden model find different best matches")
    return searches


def _fpsim2(known, asked, top_k):
    """Its search kernel, on rows of a number, the fingerprint and its count of ones."""

    def rows(sets):
        words = np.packbits(sets.astype(bool).toarray(), axis=1)
        words = np.pad(words, ((0, 0), (0, -words.shape[1] % 8))).view(np.uint64)
        return np.column_stack(
            [np.arange(len(words), dtype=np.uint64), words, sets.getnnz(1).astype(np.uint64)]
        )

    database, wanted = rows(known), rows(asked)
    return lambda: [
        GenericSearch(row, database, 0, top_k, _TANIMOTO, 0, len(database))["coeff"][0] for row in wanted
    ]


def _rdkit(known, asked, top_k):
    database, wanted = (_fingerprints(sets.indices, sets.indptr, sets.shape[1]) for sets in (known, asked))

    def best(query):
        return np.partition(DataStructs.BulkTanimotoSimilarity(query, database), -top_k)[-top_k:].max()

    return lambda: [best(query) for query in wanted]


def _fingerprints(features, offsets, columns):
    fingerprints = [DataStructs.ExplicitBitVect(columns) for _ in offsets[1:]]
    for fingerprint, bits in zip(fingerprints, np.split(features, offsets[1:-1]), strict=True):
        fingerprint.SetBitsFromList(bits.tolist())
    return fingerprints


def check_with_rdkit(config, stored, queries, match_names):
    """Each query's matches must have the highest of RDKit's Tanimoto similarities, in falling order."""
    database, wanted = (
        _fingerprints(sets.features, sets.offsets, config.columns) for sets in (stored, queries)
    )
    for query, names in zip(wanted, match_names, strict=True):
        similarities = np.array(DataStructs.BulkTanimotoSimilarity(query, database))
        if (
            len(set(names)) < len(names)
            or (similarities[names] != np.sort(similarities)[::-1][: len(names)]).any()
        ):
            raise RunError("RDKit ranks the molecules differently")
