"""The selector alone, fed rows in any order, with gaps, and queries back to back."""

from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest
from amaranth.sim import Simulator

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.selection import Selector

READ_LATENCY = 3


class Query(NamedTuple):
    size: int
    scores: np.ndarray
    sizes: np.ndarray
    rows: list
    """The order in which rows are sent. None is an idle clock."""


class Run(NamedTuple):
    rankings: list
    ranked_at: list
    least_scores: list
    """On each clock, the number of the query that is arriving, and `least_score`."""
    stalls: int


def best_matches(config, query):
    def merit(name):
        score, size = int(query.scores.flat[name]), int(query.sizes.flat[name])
        union = (config.radius + 1) * (query.size + size) - score
        return -(Fraction(score, union) if config.rank == "jaccard" else score), size, name

    sent = [name for name in np.flatnonzero(query.scores) if name // config.lanes in query.rows]
    best = sorted(sent, key=merit)[: config.ranks]
    return [(name, query.scores.flat[name], query.sizes.flat[name]) for name in best]


def simulate(config, queries):
    selector = Selector(config, READ_LATENCY)
    size_bits, key_bits = config.longest.bit_length(), selector.sort_keys.shape().elem_shape.size
    waiting = [
        (query, row, place == len(query.rows) - 1)
        for query in queries
        for place, row in enumerate(query.rows)
    ][::-1]
    rankings, ranked_at, least_scores, stalls = [], [], [], []

    async def bench(ctx):
        ctx.set(selector.radius, config.radius)
        on_its_way, arriving = [None] * READ_LATENCY, 0
        for clock in range(len(waiting) * (config.lanes + config.ranks) + 100):
            stalls.append(bool(waiting) and clock > 0 and not ctx.get(selector.has_space))
            on_its_way.append(waiting.pop() if waiting and ctx.get(selector.has_space) else None)
            query, row, last = on_its_way.pop(0) or (None, None, False)
            ctx.set(selector.valid, row is not None)
            if row is not None:
                keys = query.scores[row] << size_bits | ~query.sizes[row] % (1 << size_bits)
                ctx.set(
                    selector.sort_keys.as_value(), sum(int(k) << i * key_bits for i, k in enumerate(keys))
                )
                ctx.set(selector.row, int(row))
                ctx.set(selector.last, last)
                ctx.set(selector.query_size, query.size)
            least_scores.append((arriving, ctx.get(selector.least_score)))
            arriving += last
            if ctx.get(selector.ranked):
                ranked_at.append(clock)
                rankings.append((ctx.get(selector.ranked_size), []))
            match = ctx.get(selector.match)
            if ranked_at and clock < ranked_at[-1] + config.ranks and match.score:
                rankings[-1][1].append((match.name, match.score, match.size))
            if len(ranked_at) == len(queries) and clock >= ranked_at[-1] + config.ranks:
                break
            await ctx.tick()

    simulator = Simulator(selector)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()

    expected = [best_matches(config, query) for query in queries]
    assert rankings == [(query.size, best) for query, best in zip(queries, expected, strict=True)]
    assert all(later - earlier >= config.ranks for earlier, later in pairwise(ranked_at))
    for number, least in least_scores:
        best = expected[number] if number < len(queries) else []
        assert least <= (min(score for _, score, _ in best) if len(best) == config.ranks else 1)
    return Run(rankings, ranked_at, least_scores, sum(stalls))


def random_query(config, rng):
    shape, size = (config.rows, config.lanes), int(rng.integers(1, config.longest + 1))
    sizes = rng.integers(rng.choice([1, config.longest]), config.longest + 1, shape)
    most = np.minimum((config.radius + 1) * np.minimum(sizes, size), rng.choice([1, 2, config.max_score]))
    scores = rng.integers(0, most + 1) * (rng.random(shape) < rng.choice([0, 0.1, 1, 1, 1]))
    rows = list(rng.permutation(config.rows)[: rng.choice([1, 2, config.rows, config.rows, config.rows])])
    for _ in range(rng.choice([0, 0, 3, 40])):
        rows.insert(rng.integers(len(rows)), None)
    return Query(size, scores, sizes, rows)


@pytest.mark.parametrize(
    "table",
    [
        dict(lanes=1, names=6, top_k=1),
        dict(lanes=4, names=96, top_k=3),
        dict(lanes=9, names=45, top_k=7, radius=2),
        dict(lanes=3, names=3, margin=5),
        dict(lanes=7, names=84, top_k=3, regions=12),
        dict(lanes=2, names=24, top_k=1),
        dict(lanes=5, names=50, top_k=2, rank="jaccard", regions=12),
        dict(lanes=3, names=60, top_k=3, rank="jaccard", radius=1),
        dict(lanes=2, names=40, top_k=1, rank="jaccard", regions=90),
    ],
    ids=str,
)
def test_rows_in_any_order_give_the_best_matches(table):
    config, rng = IndexConfig(**{"regions": 3, "columns": 4, **table}), np.random.default_rng(1)
    run = simulate(config, [random_query(config, rng) for _ in range(24)])
    assert any(matches for _, matches in run.rankings)


@pytest.mark.parametrize("rank, least", [("frequency", 6), ("jaccard", 4)])
def test_the_least_score_follows_the_last_place(rank, least):
    config = IndexConfig(regions=8, columns=4, names=8, lanes=4, top_k=2, rank=rank)
    query = Query(8, np.array([[1, 6, 2, 7], [0, 0, 0, 0]]), np.full((2, 4), 8), [0, *[None] * 50, 1])
    run = simulate(config, [query])
    assert [score for number, score in run.least_scores if number == 0][-1] == least


def test_ties_with_the_last_place_cost_no_clocks_in_rising_order():
    config = IndexConfig(regions=3, columns=4, names=16 * 40, lanes=16, top_k=3)
    ones = np.ones((config.rows, config.lanes), int)
    run = simulate(config, [Query(3, ones, 3 * ones, list(range(config.rows)))])
    assert run.ranked_at[0] <= config.rows + 32


def test_queries_of_one_row_follow_as_fast_as_their_matches_leave():
    config = IndexConfig(regions=3, columns=4, names=2, lanes=2, top_k=4)
    run = simulate(config, [Query(3, np.array([[1, 2]]), np.array([[3, 3]]), [0])] * 8)
    assert set(np.diff(run.ranked_at)) == {4}


def test_rising_scores_cost_a_few_clocks_a_row():
    config = IndexConfig(regions=255, columns=4, names=255, lanes=32, top_k=3)
    rising = np.arange(config.rows * config.lanes).reshape(config.rows, -1)
    run = simulate(config, [Query(255, rising, np.full_like(rising, 255), list(range(config.rows)))])
    assert run.ranked_at[0] <= 4 * config.rows + 20


def test_by_jaccard_few_names_need_the_exact_test():
    config = IndexConfig(
        regions=1, columns=512, names=512, max_features=100, lanes=8, top_k=3, rank="jaccard"
    )
    rng = np.random.default_rng(2)
    sizes = rng.integers(30, 101, (config.rows, config.lanes))
    run = simulate(config, [Query(50, rng.binomial(sizes, 0.2), sizes, list(range(config.rows)))] * 3)
    assert np.diff(run.ranked_at).max() <= 1.2 * config.rows
