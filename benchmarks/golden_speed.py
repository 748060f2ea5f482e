"""The golden model's queries/s beside search libraries, on one thread, and how its learning scales.

uv run --group bench python benchmarks/golden_speed.py [--only WORKLOAD] [--queries N]

Every contender finds each query's best score, and must find the golden model's. A library is timed on
queries already in its own format; the golden model is timed from a NumPy array to its full results.
"""

import argparse
import itertools
import multiprocessing
import statistics
import time
import tracemalloc
from typing import NamedTuple

import faiss
import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

from neural_cortex.golden import compiler
from neural_cortex.sim import Index

SMALL_BATCHES = (1, 20, 100)
SECONDS_PER_TRIAL = 0.5
PROBE_QUERIES = 100  # A library under half as fast as another on this many is not given larger batches.
PAIRS_PER_CHUNK = 1 << 21


class Workload(NamedTuple):
    regions: int
    columns: int
    size: int
    names: int
    queries: int

    def draw(self, count, rng):
        """Uniform vectors, or sets of distinct features drawn with Zipf exponent 1."""
        if self.regions > 1:
            return rng.integers(self.columns, size=(count, self.size))
        weights = 1 / np.arange(1, self.columns + 1)
        draws = rng.choice(self.columns, (count, 4 * self.size), p=weights / weights.sum())
        return np.array([list(dict.fromkeys(row))[: self.size] for row in draws.tolist()])

    def index(self, names):
        return Index(
            regions=self.regions, columns=self.columns, names=names, max_features=self.size, backend="golden"
        )

    def one_hot(self, patterns, dtype):
        columns = np.sort(patterns + (np.arange(self.size) * self.columns if self.regions > 1 else 0))
        parts = np.ones(columns.size, dtype), columns.ravel(), np.arange(len(patterns) + 1) * self.size
        return sparse.csr_matrix(parts, shape=(len(patterns), self.regions * self.columns))

    def packed(self, patterns):
        chunks = (self.one_hot(patterns[at : at + 4096], bool) for at in range(0, len(patterns), 4096))
        return np.concatenate([np.packbits(chunk.toarray(), axis=1) for chunk in chunks])


WORKLOADS = {
    "vectors-4096": Workload(16, 64, 16, 4096, 20_000),
    "vectors-65536": Workload(16, 64, 16, 65_536, 4000),
    "vectors-1000000": Workload(16, 64, 16, 1_000_000, 2000),
    "zipf-100000": Workload(1, 4096, 32, 100_000, 4000),
}


# A contender builds its index, and gives a function that prepares queries and one that scores them.
def golden_model(work, stored):
    index = work.index(len(stored))
    index.store(stored)
    return (lambda queries: queries), (lambda queries: index.query(queries).score)


def in_chunks(work, queries, dtype):
    step = max(PAIRS_PER_CHUNK // work.names, 1)
    return [work.one_hot(queries[at : at + step], dtype) for at in range(0, len(queries), step)]


def scipy_sparse(work, stored):
    columns = work.one_hot(stored, np.int8).T.tocsr()

    def best(product):
        return np.maximum.reduceat(product.data, product.indptr[:-1])

    return (lambda queries: in_chunks(work, queries, np.int8)), (
        lambda chunks: np.concatenate([best(chunk @ columns) for chunk in chunks])
    )


def scipy_dense_columns(work, stored):
    columns = np.ascontiguousarray(work.one_hot(stored, np.int8).T.tocsr().toarray())
    return (lambda queries: in_chunks(work, queries, np.int8)), (
        lambda chunks: np.concatenate([(chunk @ columns).max(axis=1) for chunk in chunks])
    )


def sparse_dot_topn(work, stored):
    columns = work.one_hot(stored, np.int32).T.tocsr()
    return (lambda queries: work.one_hot(queries, np.int32)), (
        lambda queries: sp_matmul_topn(queries, columns, top_n=1).data
    )


def faiss_binary(work, stored):
    index = faiss.IndexBinaryFlat(work.regions * work.columns)
    index.add(work.packed(stored))
    return work.packed, lambda queries: work.size - index.search(queries, 1)[0][:, 0] // 2


def scikit_learn(work, stored):
    finder = NearestNeighbors(n_neighbors=1, algorithm="brute", metric="cosine")
    finder.fit(work.one_hot(stored, np.float32))
    return (lambda queries: work.one_hot(queries, np.float32)), (
        lambda queries: np.rint(work.size * (1 - finder.kneighbors(queries)[0][:, 0]))
    )


LIBRARIES = {
    "scipy.sparse, dense columns": scipy_dense_columns,
    "scipy.sparse, sparse columns": scipy_sparse,
    "sparse_dot_topn": sparse_dot_topn,
    "faiss IndexBinaryFlat": faiss_binary,
    "scikit-learn NearestNeighbors": scikit_learn,
}


def seconds(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def rate(contender, queries, expected, batch):
    """Queries per CPU second: the median over successive batches, for half a second and at least twice."""
    prepare, search = contender
    starts, times = itertools.cycle(range(0, len(queries) - batch + 1, batch)), []
    while len(times) < 2 or (sum(times) < SECONDS_PER_TRIAL and len(times) < 1000):
        start = next(starts)
        elapsed, scores = seconds(search, prepare(queries[start : start + batch]))
        if not np.array_equal(scores, expected[start : start + batch]):
            raise SystemExit("a contender's scores differ from the golden model's")
        times.append(elapsed)
    return batch / statistics.median_low(times)


def race(name, work, batches):
    rng = np.random.default_rng(1)
    stored, queries = work.draw(work.names, rng), work.draw(max(work.queries, *batches), rng)
    golden = golden_model(work, stored)
    expected = golden[1](queries)
    while not compiler.is_compiling():  # The figures are those of a long job, with its loops loaded.
        golden[1](queries)
    golden[1](queries[:1])
    ours, rates, fastest = {}, {}, 0
    for library, build in LIBRARIES.items():
        contender = build(work, stored)
        probe = rate(contender, queries, expected, PROBE_QUERIES)
        fastest, rates[library] = max(fastest, probe), {}
        for batch in batches:
            if batch not in ours:  # It is timed next to its closest rival, so both meet the same load.
                ours[batch] = rate(golden, queries, expected, batch)
            if batch == PROBE_QUERIES:
                rates[library][batch] = probe
            elif batch < PROBE_QUERIES or probe > fastest / 2:
                rates[library][batch] = rate(contender, queries, expected, batch)

    def show(title, cells):
        print(f"{title:34}" + "".join(f"{cell:>12}" for cell in cells), flush=True)

    show(f"\n{name}: queries/s".ljust(35), (f"in {batch:,}s" if batch > 1 else "singly" for batch in batches))
    for contender, speeds in {"golden model": ours, **rates}.items():
        show(f"  {contender}", (f"{speeds[batch]:,.0f}" if batch in speeds else "" for batch in batches))
    leads = (ours[batch] / max(speeds.get(batch, 0) for speeds in rates.values()) for batch in batches)
    show("  lead over the fastest", (f"{lead:.1f}x" for lead in leads))


def fill(work, operation, count, traced):
    """The CPU seconds, or if `traced` the peak bytes, that it takes to fill an index."""
    patterns = work.draw(count, np.random.default_rng(2))
    if traced:
        tracemalloc.start()
    index = work.index(count)
    elapsed, _ = seconds(getattr(index, operation), patterns)
    return tracemalloc.get_traced_memory()[1] if traced else elapsed


def fresh_fill(*arguments):
    """In a process of its own, so that a small run does not get its memory free from an earlier large one."""
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(fill, arguments)


def scaling(name, work, operation, small):
    counts = (small, 10 * small)
    times = np.median(
        [[fresh_fill(work, operation, count, False) for count in counts] for _ in range(3)], axis=0
    )
    peaks = [fresh_fill(work, operation, count, True) for count in counts]
    print(
        f"  {name:8}{operation:6}{small:8,} -> {10 * small:9,}: {times[0]:.3f} -> {times[1]:.3f} s "
        f"({times[1] / times[0]:.1f}x), "
        f"{peaks[0] / 1e6:.0f} -> {peaks[1] / 1e6:.0f} MB ({peaks[1] / peaks[0]:.1f}x)",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", action="append", choices=[*WORKLOADS, "scaling"])
    parser.add_argument(
        "--queries", type=int, action="append", metavar="N", help="a batch size, in place of the usual four"
    )
    arguments = parser.parse_args()
    chosen = arguments.only or [*WORKLOADS, "scaling"]
    multiprocessing.set_forkserver_preload(
        ["faiss", "sklearn.neighbors", "neural_cortex.sim.index.interface"]
    )
    faiss.omp_set_num_threads(1)
    with threadpool_limits(1):
        for name, work in WORKLOADS.items():
            if name in chosen:
                race(name, work, arguments.queries or (*SMALL_BATCHES, work.queries))
    if "scaling" in chosen:
        print("\nTen times the patterns: CPU time and peak memory")
        for operation in ("store", "learn"):
            scaling("vectors", WORKLOADS["vectors-4096"], operation, 100_000)
            scaling("sets", WORKLOADS["zipf-100000"], operation, 10_000)


if __name__ == "__main__":
    main()
