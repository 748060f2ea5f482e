"""The rules that make an operation `invalid` whatever the index holds."""

from collections.abc import Iterator, Set
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from .codes import NAMED_OPS, PATTERN_OPS, SETTING_OPS, WRITING_OPS, Op
from .config import IndexConfig
from .operations import Operations
from .patterns import GAP, Flags, Integers, Patterns

_OPS = {int(op): op for op in Op}
_FEWEST_FLAGS = 8  # A shorter row of ones and zeros may be a list of those two features.


class Checked(NamedTuple):
    """Patterns in the form in which they are stored: a vector padded to `regions`, a set without repeats."""

    patterns: Patterns
    sizes: Integers
    valid: Flags


def patterns_for(config: IndexConfig, given: Any) -> Patterns:
    """A user's patterns. A Python set is refused as a vector, since its order would be arbitrary."""
    if isinstance(given, np.ndarray):
        return Patterns.of(given)
    given = list(given) if isinstance(given, Iterator) else given
    rows = given if isinstance(given, list | tuple) else [given]
    if config.ordered and any(isinstance(row, Set) for row in rows):
        raise InputError(f"a set has no order, so it needs [index] regions = 1, not {config.regions}")
    return Patterns.of(given)


def are_flags(patterns: Patterns) -> bool:
    """Whether they are rows of 0 and 1, such as fingerprints. As sets, they would all be {0, 1}."""
    lengths, features = patterns.lengths, patterns.features
    if not len(lengths) or lengths[0] < _FEWEST_FLAGS or np.ptp(lengths):
        return False
    return bool(features.max() == 1 and features.min() == 0)


def check_patterns(config: IndexConfig, patterns: Patterns) -> Checked:
    gaps = patterns.count(patterns.features == GAP)
    valid = patterns.count(patterns.features >= config.columns) == 0
    if config.ordered:
        valid &= patterns.lengths <= config.regions
        sizes = patterns.lengths - gaps
        patterns = Patterns.from_matrix(patterns.matrix(config.regions))
    else:
        valid &= gaps == 0
        patterns = patterns.distinct()
        sizes = patterns.lengths
    return Checked(patterns, sizes, valid & (sizes <= config.max_features))


def check_operations(config: IndexConfig, operations: Operations) -> Checked:
    operations.check_sendable(config)
    patterns, sizes, usable = check_patterns(config, operations.patterns)
    valid = np.zeros(len(operations), bool)
    for code in set(operations.op.tolist()).intersection(_OPS):
        valid |= _valid_as(config, _OPS[code], operations, sizes, usable)
    return Checked(patterns, sizes, valid)


def _valid_as(config: IndexConfig, op: Op, operations: Operations, sizes: Integers, usable: Flags) -> Flags:
    """Which operations have this opcode and meet its conditions."""
    valid: Flags = operations.op == int(op)
    if op in PATTERN_OPS:
        valid &= usable & (operations.context < 1 << config.context_bits)
    if op in WRITING_OPS:
        valid &= (sizes > 0) & (operations.label < 1 << config.label_bits)
    if op in NAMED_OPS:
        valid &= operations.argument < config.names
    if op in SETTING_OPS:
        valid &= next((each.allows(operations.argument) for each in config.settings if each.op == op), False)
    if op == Op.TEACH:
        valid &= config.label_bits > 0
    if op in config.absent_ops:
        valid &= False
    return valid


def why_invalid(config: IndexConfig, operation: Operations) -> str:
    """In words, for one operation that an index found invalid."""
    op, patterns = int(operation.op[0]), operation.patterns
    size = int(check_patterns(config, patterns).sizes[0])
    ranges = {setting.op: f"{setting.minimum} to {setting.maximum}" for setting in config.settings}
    reasons = [
        (op not in _OPS, "there is no such operation"),
        (op in ranges, f"this index takes values from {ranges.get(op)} for that setting"),
        (op == Op.SET_TOP_K, "top_k can be changed only if [index] top_k is above 1"),
        (op == Op.SET_QUORUM, "a quorum needs [index] witnesses"),
        (op in config.absent_ops, "it needs [index] when_full = 'replace'"),
        (op == Op.OLDEST, "not that many names may be replaced"),
        (op in (Op.FORGET, Op.READ), "no pattern has that name"),
        (
            config.ordered and len(patterns.features) > config.regions,
            f"it has {len(patterns.features):,} places, and [index] regions = {config.regions:,}",
        ),
        (
            (patterns.features >= config.columns).any(),
            f"a feature is outside 0 to {config.columns - 1:,}, the range that [index] columns gives",
        ),
        (not config.ordered and GAP in patterns.features, "a set cannot have a gap"),
        (
            size > config.max_features,
            f"it has {size:,} features, and [index] max_features = {config.max_features:,}",
        ),
        (operation.context[0] >> config.context_bits, "its context does not fit [index] context_bits"),
        (size == 0, "a pattern with no feature cannot be stored"),
        (operation.label[0] >> config.label_bits, "its label does not fit [index] label_bits"),
        (op == Op.TEACH, "teach needs [index] label_bits"),
        (op == Op.RESTORE, "its name is out of range or in use"),
    ]
    return next((reason for applies, reason in reasons if applies), "the core says so, against the rules")
