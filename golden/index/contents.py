"""What an index has learned, as the named arrays that are saved and preloaded."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..config import Contents
from ..errors import InputError
from .codes import Op
from .config import IndexConfig
from .operations import Operations
from .patterns import GAP, Integers, Patterns
from .validation import check_patterns

_ARRAYS = ("names", "offsets", "features", "labels", "contexts", "settings")


def make_contents(
    config: IndexConfig,
    names: Any,
    patterns: Patterns,
    labels: Any,
    contexts: Any,
    taught: Any,
    settings: Sequence[int],
    replaceable: Any = (),
) -> Contents:
    """Sets are kept in ascending order, so that every back end saves the same file."""
    patterns = patterns if config.ordered else patterns.sorted()
    return {
        "names": np.array(names, np.int64),
        "offsets": patterns.offsets,
        "features": patterns.features,
        "labels": np.array(labels, np.int64),
        "contexts": np.array(contexts, np.int64),
        "settings": np.array(settings, np.int64),
        **({"taught": np.array(taught, np.int64)} if config.taught_bit else {}),
        **({"replaceable": np.array(replaceable, np.int64)} if config.replaces else {}),
    }


def taught_of(contents: Contents) -> Integers:
    """1 for each name that was taught. Contents that were learned without `taught_bit` have none."""
    return contents.get("taught", np.zeros(len(contents["names"]), np.int64))


def replaceable_of(config: IndexConfig, contents: Contents) -> Integers:
    """The names that may be replaced, oldest first. Those learned without `when_full` are all protected."""
    given = contents.get("replaceable", ()) if config.replaces else ()
    return np.array(given, np.int64)


def writing_order(config: IndexConfig, contents: Contents) -> tuple[Integers, Integers]:
    """The rows of `contents` that hold protected names, and those of the others from the oldest on."""
    names, replaceable = contents["names"], replaceable_of(config, contents)
    by_name = np.argsort(names)
    return np.flatnonzero(~np.isin(names, replaceable)), by_name[np.searchsorted(names[by_name], replaceable)]


def patterns_of(contents: Contents) -> Patterns:
    return Patterns(contents["offsets"].astype(np.int64), contents["features"].astype(np.int32))


def loading_operations(config: IndexConfig, contents: Contents) -> Operations:
    """The operations that bring an empty index to these contents."""
    settings = Operations.of([setting.op for setting in config.settings], argument=contents["settings"])
    restores = Operations.of(
        Op.RESTORE,
        patterns_of(contents),
        argument=contents["names"],
        label=contents["labels"],
        context=contents["contexts"],
        taught=taught_of(contents),
    )
    if not config.replaces:
        return Operations.concatenate([settings, restores])
    protected, replaceable = writing_order(config, contents)
    return Operations.concatenate(
        [settings, restores[protected], Operations.of(Op.PROTECT), restores[replaceable]]
    )


def check_contents(config: IndexConfig, contents: Contents) -> None:
    """Raise `InputError` unless an index of this configuration can hold exactly these contents."""
    _check_shapes(config, contents)
    for array, key, limit in (
        ("names", "names", config.names),
        ("features", "columns", config.columns),
        ("labels", "label_bits", 1 << config.label_bits),
        ("contexts", "context_bits", 1 << config.context_bits),
    ):
        if (highest := int(contents[array].max(initial=0))) >= limit:
            raise InputError(
                f"the saved {array} go up to {highest:,}, beyond [index] {key} = {getattr(config, key):,}"
            )
    if (taught := np.count_nonzero(taught_of(contents))) and not config.taught_bit:
        raise InputError(f"{taught:,} of the saved names were taught, which needs [index] taught_bit = true")
    for setting, value in zip(config.settings, contents["settings"], strict=True):
        if not setting.allows(value):
            raise InputError(
                f"the saved {setting.name}, {value}, is outside {setting.minimum} to {setting.maximum}"
            )
    saved = patterns_of(contents)
    patterns, sizes, valid = check_patterns(config, saved)
    if (largest := sizes.max(initial=0)) > config.max_features:
        raise InputError(f"a saved pattern has {largest:,} features, beyond [index] max_features")
    if not (valid & (sizes > 0) & (patterns.lengths == saved.lengths)).all():
        raise InputError(f"the saved patterns are not those of an index with regions = {config.regions}")
    lanes = contents["names"].astype(np.int64) % config.lanes
    if config.free_columns:
        sizes = sizes - saved.count(np.isin(saved.features, config.free_columns))
    if (needed := int(np.bincount(lanes, sizes).max(initial=0))) <= config.lane_postings:
        return
    if config.external:
        raise InputError(
            f"the saved patterns need {needed:,} postings, and [index] names = {config.names:,} with "
            f"columns = {config.columns:,} leave room for {config.lane_postings:,}; lower those, "
            f"or {config.way_to_more_room}"
        )
    raise InputError(f"the saved patterns need more [index] postings than {config.lane_postings:,} a lane")


def _check_shapes(config: IndexConfig, contents: Contents) -> None:
    for key in (*_ARRAYS, *contents.keys() & {"taught", "replaceable"}):
        array = contents.get(key)
        if not isinstance(array, np.ndarray) or array.ndim != 1 or array.dtype.kind not in "iu":
            raise InputError(f"the saved contents lack {key!r} as a list of whole numbers")
        if array.min(initial=0) < (GAP if key == "features" else 0):
            raise InputError(f"the saved {key} hold a negative number")
    names, offsets, features, labels, contexts, settings = (contents[key] for key in _ARRAYS)
    replaceable = contents.get("replaceable", names[:0])
    if not (
        len(names) == len(np.unique(names)) == len(labels) == len(contexts) == len(offsets) - 1
        and len(taught_of(contents)) == len(names)
        and len(np.intersect1d(replaceable, names)) == len(replaceable)
        and len(settings) == len(config.settings)
        and (offsets[0], offsets[-1]) == (0, len(features))
        and (offsets[1:] >= offsets[:-1]).all()
    ):
        raise InputError("the saved contents are inconsistent: their arrays do not describe the same names")
