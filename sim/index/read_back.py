"""Asking an index's RTL for everything that it holds."""

from collections.abc import Callable, Sequence

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import make_contents
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import GAP, Patterns, offsets_of
from neural_cortex.golden.index.words import decode_results, encode_operations
from neural_cortex.golden.layout import Words

Exchange = Callable[[Words], Words]
"""Sends an index its own command words, and gives its result words."""


def read_back(config: IndexConfig, exchange: Exchange, settings: Sequence[int]) -> Contents:
    """The settings cannot be read, so they are the host's record of what the core accepted."""
    contents = (_dump_lanes if config.engine_kind.has_dump else _read_names)(config, exchange, settings)
    if not config.replaces:
        return contents
    asked = queue_listing(len(contents["names"]))
    found = decode_results(config, asked, exchange(encode_operations(config, asked)))
    return {**contents, "replaceable": found.name[found.code == Status.DONE]}


def queue_listing(names: int) -> Operations:
    """Asks for each place in a queue of up to `names`, and for the place after them."""
    return Operations.of(Op.OLDEST, argument=np.arange(names + 1))


def _read_names(config: IndexConfig, exchange: Exchange, settings: Sequence[int]) -> Contents:
    reads = Operations.of(Op.READ, argument=np.arange(config.names))
    found = decode_results(config, reads, exchange(encode_operations(config, reads)))
    names = np.flatnonzero(found.code == Status.DONE)
    tags = found.label[names], found.context[names], found.taught[names]
    return make_contents(config, names, found.patterns[names], *tags, settings)


def dump_commands(config: IndexConfig) -> Words:
    lanes = np.arange(min(config.lanes, config.names))
    return config.command_layout.pack(len(lanes), {"last": 1, "op": Op.DUMP, "empty": 1, "argument": lanes})


def _dump_lanes(config: IndexConfig, exchange: Exchange, settings: Sequence[int]) -> Contents:
    """A `read` follows each of a name's chains to its end, so reading every name would be quadratic."""
    beats = config.result_layout.unpack(exchange(dump_commands(config)))
    if (beats["status"] == Status.FAULT).any():
        raise RunError("the index's external memory has failed, so its contents cannot be read; clear it")
    present = beats["present"] == 1
    regions = np.cumsum(~present)[present] % config.regions
    owners, features, labels, contexts = (beats[key][present] for key in ("name", "item", "label", "context"))
    names, firsts, rows = np.unique(owners, return_index=True, return_inverse=True)
    if config.ordered:
        vectors = np.full((len(names), config.regions), GAP)
        vectors[rows, regions] = features
        patterns = Patterns.from_matrix(vectors)
    else:
        patterns = Patterns(offsets_of(np.bincount(rows)), features[np.argsort(rows)].astype(np.int32))
    taught = beats["taught"][present][firsts] if config.taught_bit else None
    return make_contents(config, names, patterns, labels[firsts], contexts[firsts], taught, settings)
