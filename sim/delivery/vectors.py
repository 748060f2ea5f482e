"""What an exported testbench sends, and the golden model's answers."""

import dataclasses
from typing import Any

import numpy as np

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.classifier.words import answer_rows, encode_rows
from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import make_model
from neural_cortex.golden.encoders import NumericColumn, TableEncoder
from neural_cortex.golden.encoders.projection import first_rows
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.patterns import Integers
from neural_cortex.hdl.export.bench import BenchVectors

from ..base.design import Workload
from ..base.vectors import Vectors
from ..designs import design_named, vectors

_FEWEST_OPERATIONS, _MOST_OPERATIONS = 8, 200
_BENCH_BEATS = 4000
_ROWS = 12


def bench_vectors(
    config: Config, contents: Contents | None, classifier: ClassifierConfig | None
) -> BenchVectors:
    """One golden model answers them all: first what changes nothing, and then random operations."""
    design, model = design_named(config.table), make_model(config, contents)
    rows = _rows(classifier, model, contents) if classifier and contents else None
    parts = [] if contents is None else [design.inspection(model, contents)]
    # The workload is given no contents, because it would begin by reading them all again.
    parts += design.vectors(model, Workload({}, _random_operations(config), seed=0))
    return BenchVectors(Vectors.joined(config, parts), rows)


def _random_operations(config: Config) -> int:
    """As many as keep the testbench small."""
    few = vectors(config, _FEWEST_OPERATIONS, seed=0)
    count = _FEWEST_OPERATIONS * _BENCH_BEATS // (len(few.commands) + len(few.results))
    return min(max(count, _FEWEST_OPERATIONS), _MOST_OPERATIONS)


def _rows(config: ClassifierConfig, model: IndexModel, contents: Contents) -> Vectors:
    """Queries of stored rows. Every third has a sample changed, and the last two have a gap and a far one."""
    encoder, rng = config.encoder, np.random.default_rng(0)
    stored = patterns_of(contents).matrix(config.index.regions)
    features = rng.choice(stored, _ROWS) if len(stored) else np.zeros((_ROWS, config.index.regions), int)
    levels = (
        _levels_projecting_near(encoder, features, rng) if encoder.projection else _digits(encoder, features)
    )
    for row in range(0, _ROWS, 3):
        levels[rng.integers(len(levels))][row] = rng.integers(encoder.levels)

    data: dict[str, Any] = {}
    for column, level in zip(encoder.fields, levels, strict=True):
        if isinstance(column, NumericColumn):
            lowest = [min(column.edges, default=1) - 1, *column.edges]
            data[column.name] = np.array(lowest, float).take(level, mode="clip")
        else:
            data[column.name] = np.array([*column.categories, ""]).take(level // column.spacing, mode="clip")
    if config.packs:  # only a whole row can be packed
        watched = zip(encoder.watched, encoder.fences[len(encoder.fields) :], strict=True)
        data |= {
            column.name: np.full(_ROWS, fence.centre / 10.0**column.decimals) for column, fence in watched
        }
    for column in [each for each in encoder.fields if isinstance(each, NumericColumn)][-1:]:
        data[column.name][-2:] = np.nan, encoder.sample_limit

    # The numbers above are samples already, and no longer measurements or dates.
    fields = (
        dataclasses.replace(each, decimals=0, dates=False) if isinstance(each, NumericColumn) else each
        for each in encoder.fields
    )
    config = dataclasses.replace(config, encoder=dataclasses.replace(encoder, fields=tuple(fields)))
    return Vectors(encode_rows(config, data), answer_rows(config, model, data))


def _digits(encoder: TableEncoder, features: Integers) -> list[Integers]:
    """Each field's levels."""
    return [
        features[:, region] // encoder.levels**power % encoder.levels
        for region, group in enumerate(encoder.groups)
        for power in reversed(range(len(group)))
    ]


def _levels_projecting_near(
    encoder: TableEncoder, features: Integers, rng: np.random.Generator
) -> list[Integers]:
    """Each field's levels: random categories, and the numbers nearest their fills that give the features."""
    projection, fields = encoder.projection, encoder.fields
    assert projection
    is_number, counts = np.array([[isinstance(each, NumericColumn), each.levels] for each in fields]).T
    levels = np.where(is_number, projection.fills, rng.integers(counts, size=(len(features), len(fields))))
    wanted = features[:, : projection.outputs] % encoder.levels - encoder.combine(levels)
    weights = (
        projection.matrix[first_rows(fields)[:-1]] * is_number[:, None] / 2.0 ** np.array(projection.shifts)
    )
    return list(np.rint(levels + wanted @ np.linalg.pinv(weights)).clip(0, counts - 1).astype(np.int64).T)
