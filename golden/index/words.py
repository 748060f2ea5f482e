"""Operations and results as the words that travel on the index's streams."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..layout import Words, is_last
from .codes import PATTERN_OPS, UNUSED_OPCODES, Op, Status
from .config import IndexConfig
from .operations import NO_NAME, Operations, Results, is_one_of
from .patterns import GAP, Flags, Integers, Patterns, offsets_of


def encode_operations(config: IndexConfig, operations: Operations) -> Words:
    """A value too large for its field is sent as all ones, which the core itself finds out of range."""
    operations.check_sendable(config)
    layout, width = config.command_layout, config.features_per_beat
    patterns = operations.patterns
    has_pattern = is_one_of(operations.op, PATTERN_OPS)
    if patterns.lengths[~has_pattern].any():
        patterns = patterns.where(has_pattern[patterns.owners])
    beats = np.maximum(-(-patterns.lengths // width), 1)
    starts = offsets_of(beats)
    places = np.full(starts[-1] * width, GAP, np.int32)
    places[np.repeat(starts[:-1] * width, patterns.lengths) + patterns.places] = patterns.features
    places = places.reshape(-1, width)

    def saturated(field: str, values: NDArray[Any]) -> NDArray[Any]:
        return values.clip(0, (1 << layout[field].width) - 1)

    words = layout.pack(len(places), {"present": places != GAP, "feature": saturated("feature", places)})
    closing = {
        field: saturated(field, getattr(operations, field)) for field in ("argument", "label", "context")
    }
    if config.taught_bit:
        closing["taught"] = operations.taught != 0
    # A dump is not for users, so it is sent as an unknown operation.
    closing["op"] = np.where(operations.op == Op.DUMP, UNUSED_OPCODES[0], operations.op)
    words[starts[1:] - 1] |= layout.pack(
        len(operations), {"last": 1, "empty": patterns.lengths == 0, **closing}
    )
    return words


def encode_results(config: IndexConfig, results: Results) -> Words:
    """The words that a correct core gives, bit for bit."""
    layout, searched = config.result_layout, results.searched
    beats = np.where(searched, config.top_k, np.maximum(results.patterns.lengths, 1))
    starts = offsets_of(beats)
    items, scores = np.full(starts[-1], -1), np.zeros(starts[-1], np.int64)
    match_beats = np.repeat(searched, beats)
    items[match_beats] = results.match_names[searched].reshape(-1)
    scores[match_beats] = results.match_scores[searched].reshape(-1)
    items[np.repeat(results.patterns.lengths > 0, beats)] = results.patterns.features
    words = layout.pack(len(items), {"present": items >= 0, "item": np.maximum(items, 0), "score": scores})
    closing: dict[str, Any] = {
        "last": 1,
        "status": results.code,
        "name": np.maximum(results.name, 0),
        "label": results.label,
        "context": results.context,
        **results.evidence,
        **({"replaced": results.replaced} if config.replaces else {}),
    }
    words[starts[1:] - 1] |= layout.pack(len(results), closing)
    return words


def decode_results(
    config: IndexConfig, operations: Operations, words: Words, cycles: Integers | None = None
) -> Results:
    """Make what sense can be made of any core's words, so that a wrong answer can be shown too."""
    fields = config.result_layout.unpack(words)
    last = is_last(words).nonzero()[0]
    results = Results(config, operations.op)
    results.cycles = cycles
    results.code[:] = fields["status"][last]
    named = (results.code == Status.IDENTIFIED) | (results.code == Status.STORED)
    if config.replaces:
        named |= (operations.op == Op.OLDEST) & (results.code == Status.DONE)
        results.replaced[:] = fields["replaced"][last]
    results.name[named] = fields["name"][last[named]]
    results.context[:] = fields["context"][last]
    evidence = {field: fields[field][last] for field in config.evidence}
    results.set_labels(slice(None), fields["label"][last], **evidence)

    offsets = np.concatenate([[0], last + 1])
    items = Patterns(offsets, np.where(fields["present"], fields["item"], GAP).astype(np.int32))
    scores = Patterns(offsets, fields["score"].astype(np.int32))
    searched = results.searched
    names = items[searched].matrix(config.top_k).astype(np.int64)
    results.set_matches(searched, names, np.where(names == NO_NAME, 0, scores[searched].matrix(config.top_k)))
    was_read: Flags = (operations.op == Op.READ) & (results.code == Status.DONE)
    kept = was_read[items.owners]
    results.patterns = items.where(kept if config.ordered else kept & (items.features != GAP))
    return results
