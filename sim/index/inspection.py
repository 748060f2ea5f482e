"""Operations that show what a trained index core starts with, and change none of it."""

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import Integers
from neural_cortex.golden.index.words import encode_operations, encode_results

from ..base.vectors import Vectors
from .read_back import dump_commands, queue_listing

_QUERY_CLOCKS = 400_000
"""Stored patterns are also queried, as many as take about this long at worst."""
_FEWEST_QUERIES = 4
_MOST_EXTERNAL_READS = 16
"""An external memory may hold millions of postings, which its image shows, so only a sample is read."""
_CLOCKS_PER_COLUMN = 50
"""What a `read` from external memory takes. The sample is no larger than takes `_QUERY_CLOCKS`."""


def inspection(model: IndexModel, contents: Contents) -> Vectors:
    if model.config.external:
        count = min(_QUERY_CLOCKS // (_CLOCKS_PER_COLUMN * model.config.columns), _MOST_EXTERNAL_READS)
        names = contents["names"][_spread(len(contents["names"]), max(count, 1))]
        reads = _answered(model, Operations.of(Op.READ, argument=names))
        return Vectors.joined(model.config, [reads, _queries(model, contents)])
    ages = [_answered(model, queue_listing(len(contents["names"])))] if model.config.replaces else []
    return Vectors.joined(model.config, [listing(model, contents), *ages, _queries(model, contents)])


def _spread(rows: int, most: int) -> Integers:
    return np.arange(0, rows, max(-(-rows // most), 1))


def _answered(model: IndexModel, operations: Operations) -> Vectors:
    config, results = model.config, model.run(operations)
    return Vectors(encode_operations(config, operations), encode_results(config, results))


def _queries(model: IndexModel, contents: Contents) -> Vectors:
    config, patterns = model.config, patterns_of(contents)
    count = max(_QUERY_CLOCKS // config.lane_postings, _FEWEST_QUERIES)
    rows = _spread(len(patterns), count)
    queries = Operations.of(Op.QUERY, patterns[rows], context=contents["contexts"][rows])
    return _answered(model, queries)


def listing(model: IndexModel, contents: Contents) -> Vectors:
    """Each stored pattern, with its label and context, by the operations that `read_back` uses."""
    config = model.config
    if not config.engine_kind.has_dump:
        return _answered(model, Operations.of(Op.READ, argument=contents["names"]))

    # A lane's dump goes region by region and column by column, newest posting first. A beat ends each region.
    commands, patterns = dump_commands(config), patterns_of(contents)
    posted = patterns.features >= 0
    owner, feature = patterns.owners[posted], patterns.features[posted]
    region = patterns.places[posted] if config.ordered else 0
    section = contents["names"][owner] % config.lanes * config.regions + region
    order = np.lexsort((-owner, feature, section))
    tags = {key: contents[f"{key}s"][owner[order]] for key in ("name", "label", "context")}
    postings = config.result_layout.pack(len(order), {"present": 1, "item": feature[order], **tags})
    sections = np.arange(len(commands) * config.regions)
    last = sections % config.regions == config.regions - 1
    ends = config.result_layout.pack(len(sections), {"last": last, "status": last * Status.DONE})
    places = np.searchsorted(section[order], sections, side="right")
    return Vectors(commands, np.insert(postings, places, ends, axis=0))
