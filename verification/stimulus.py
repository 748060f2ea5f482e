"""Words for the bench: the product's own random vectors, with what a host never sends mixed in."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.index.codes import OP_BITS, PATTERN_OPS, Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of, taught_of
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations, is_one_of
from neural_cortex.golden.index.patterns import GAP, Integers, Patterns
from neural_cortex.golden.index.words import encode_operations, encode_results
from neural_cortex.golden.layout import Words, is_last
from neural_cortex.golden.monitor import words as monitor_words
from neural_cortex.golden.monitor.codes import Op as MonitorOp
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.contents import to_words
from neural_cortex.golden.monitor.model import MonitorModel
from neural_cortex.golden.monitor.views import LEVELS
from neural_cortex.golden.pm import words as pm_words
from neural_cortex.golden.pm.codes import Op as PMOp
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.sim.base.vectors import Vectors
from neural_cortex.sim.designs import vectors
from neural_cortex.sim.index.random_mix import mixed_operations
from neural_cortex.sim.monitor.stimulus import Sensors, made_up_state

_DUMPS = 4
_DUMPED_SETS = 100
_SPARSE_QUERIES = 12
_STORES_A_FORGET = 4
_SWEPT_QUERIES = 6
_BALLOTS = 8


def make_vectors(
    config: Config, count: int, seed: int, burst: int = 1, *, any_order: bool = False
) -> Vectors:
    """An index is also asked to dump a lane from time to time, which the golden model cannot do.

    The order of a dump from external memory depends on timing, so that needs `any_order`. A monitor first
    calibrates, so that even a few operations use every stage.
    """
    if isinstance(config, MonitorConfig):
        return monitored(config, [*calibrations(config, 1, seed), vectors(config, count, seed).commands])
    if not isinstance(config, IndexConfig):
        return vectors(config, count, seed)
    model, commands, results = IndexModel(config), [], []
    stored: list[int] = []
    mixed = mixed_operations(config, count, np.random.default_rng(seed), burst)
    for number, operations in enumerate(mixed.batches(-(-count // _DUMPS))):
        answers = model.run(operations)
        # The postings of a relabelled name stay as they are.
        stored += answers.name[(answers.code == Status.STORED) & ~answers.relabelled].tolist()
        is_valid = number and (any_order or not config.external)
        name = (seed + number) % config.names if is_valid else config.names
        commands += [encode_operations(config, operations), _dump(config, name)]
        results += [encode_results(config, answers), _dumped(config, model.contents(), stored, name)]
    return Vectors(np.concatenate(commands), np.concatenate(results))


def long_dump(config: IndexConfig, seed: int) -> Vectors:
    """Many sets are stored and dumped, so that a slow reader holds the dump up."""
    model, rng = IndexModel(config), np.random.default_rng(seed)
    stores = Operations.of(Op.STORE, rng.integers(config.columns, size=(_DUMPED_SETS, config.longest)))
    answers = model.run(stores)
    dumped = _dumped(config, model.contents(), answers.name[answers.code == Status.STORED].tolist(), 0)
    return Vectors(
        np.concatenate([encode_operations(config, stores), _dump(config, 0)]),
        np.concatenate([encode_results(config, answers), dumped]),
    )


def _dump(config: IndexConfig, lane_of: int) -> Words:
    return config.command_layout.pack(1, {"last": 1, "op": Op.DUMP, "empty": 1, "argument": lane_of})


def _dumped(config: IndexConfig, contents: Contents, stored: Sequence[int], lane_of: int) -> Words:
    """Column by column, and within one the newest posting first."""
    if config.engine != "list" or lane_of >= config.names:
        return config.result_layout.pack(1, {"last": 1, "status": Status.INVALID})
    age = {name: -time for time, name in enumerate(stored)}
    tags = {"label": contents["labels"], "context": contents["contexts"]}
    tags |= {"taught": taught_of(contents)} if config.taught_bit else {}
    beats = [(region, config.columns, 0, 0, *[0] * len(tags)) for region in range(config.regions)]
    for name, pattern, *tag in zip(
        contents["names"].tolist(), patterns_of(contents).tolist(), *tags.values(), strict=True
    ):
        if (name - lane_of) % config.lanes == 0:
            beats += [
                (place * config.ordered, feature, age[name], name, *tag)
                for place, feature in enumerate(pattern)
                if feature is not None
            ]
    _, features, _, *columns = np.array(sorted(beats)).T
    present, last = features < config.columns, np.arange(len(beats)) == len(beats) - 1
    fields = {"last": last, "status": last * Status.DONE, "present": present, "item": features * present}
    return config.result_layout.pack(len(beats), fields | dict(zip(("name", *tags), columns, strict=True)))


def answered(config: IndexConfig, parts: Iterable[Operations]) -> Vectors:
    operations = Operations.concatenate(list(parts))
    results = IndexModel(config).run(operations)
    return Vectors(encode_operations(config, operations), encode_results(config, results))


def monitored(config: MonitorConfig, parts: Iterable[Words]) -> Vectors:
    commands = np.concatenate(list(parts))
    return Vectors(commands, monitor_words.Responder(MonitorModel(config)).answer(commands))


def calibrations(config: MonitorConfig, count: int, seed: int) -> Iterator[Words]:
    """Each is of other sensors, and a read shows the scales that it found."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        samples = Sensors(config, rng).samples(config.calibration + config.names, rng.choice([0, 0.03]))
        yield monitor_words.watch_commands(config, samples)
        yield monitor_words.commands(config, [MonitorOp.READ, MonitorOp.CLEAR], [0, 0])


def restores(config: MonitorConfig, count: int, seed: int) -> Iterator[Words]:
    """Each operation in turn interrupts a restore, which begins again or goes on. Then it is used."""
    rng = np.random.default_rng(seed)
    others = [op for op in MonitorOp if op != MonitorOp.RESTORE]
    for op in np.resize(others, count):
        words = made_up_state(config, rng)
        cut = rng.integers(len(words))
        yield monitor_words.commands(config, MonitorOp.RESTORE, words[:cut])
        yield monitor_words.commands(config, op)
        is_abandoned = op in (MonitorOp.WATCH, MonitorOp.READ, MonitorOp.CLEAR)
        yield monitor_words.commands(config, MonitorOp.RESTORE, words if is_abandoned else words[cut:])
        yield monitor_words.commands(config, MonitorOp.READ)
        yield monitor_words.watch_commands(config, Sensors(config, rng).samples(4, 0.1))


def far_samples(config: MonitorConfig, count: int, seed: int) -> Iterator[Words]:
    """Only the highest levels are stored, and the steps are short, so distances and their sum grow large."""
    rng = np.random.default_rng(seed)
    yield monitor_words.commands(config, MonitorOp.SET_LEARNING, [0])
    for _ in range(count):
        model, words = MonitorModel(config), made_up_state(config, rng)
        monitor_words.Responder(model).answer(monitor_words.commands(config, MonitorOp.RESTORE, words))
        contents = dict(model.contents())
        for view in config.views:
            patterns, steps = f"{view.name}_patterns", f"{view.name}_steps"
            contents[patterns] = LEVELS - 1 - np.indices(contents[patterns].shape)[0]
            contents[steps] = rng.integers(1, 64, contents[steps].shape)
        yield monitor_words.commands(config, MonitorOp.RESTORE, to_words(config, contents))
        yield monitor_words.watch_commands(config, Sensors(config, rng).samples(2 * config.window, 0.3))


def learn_thresholds(config: IndexConfig) -> Iterator[Operations]:
    """At every percent, each beginning of one stored pattern is learned and forgotten."""
    whole = (np.arange(config.longest) % config.columns).tolist()
    steps = [(op, whole[: size + 1]) for size in range(len(whole)) for op in (Op.LEARN, Op.FORGET)]
    ops, patterns = zip(*steps, strict=True)
    yield Operations.of(Op.STORE, [whole])
    for percent in range(101):
        yield Operations.of(Op.SET_LEARN_THRESHOLD, argument=percent)
        yield Operations.of(ops, patterns, argument=1)


def sparse_searches(config: IndexConfig, count: int, seed: int) -> Iterator[Operations]:
    """Queries with gaps, on nearly empty indexes. Lanes fall idle in mid-search, and must not end it."""
    rng = np.random.default_rng(seed)
    for _ in range(count // _SPARSE_QUERIES):
        names = config.lanes if rng.random() < 0.5 else rng.integers(1, 3 * config.lanes)
        stored = rng.integers(config.columns, size=(names, config.longest))
        copies = rng.choice(stored, _SPARSE_QUERIES)
        changed = rng.random(copies.shape) < rng.choice([0, 0, 0.5])
        queries = Patterns.from_matrix((copies + changed) % config.columns)
        kept = rng.random(len(queries.features)) < rng.uniform(0.3, 1)
        gapped = Patterns(queries.offsets, np.where(kept, queries.features, GAP))
        yield Operations.of(Op.CLEAR)
        yield Operations.of(Op.RESTORE, stored, argument=rng.integers(config.names, size=len(stored)))
        yield Operations.of(Op.QUERY, gapped if config.ordered else queries.where(kept))


def full_pools(config: IndexConfig, count: int, seed: int) -> Iterator[Operations]:
    """Fills the pool `count` times, forgetting on the way. A wrong count of room shows only at the brim."""
    rng = np.random.default_rng(seed)
    stores = config.lanes * config.lane_postings
    listed = np.setdiff1d(np.arange(config.columns), config.dense)  # a dense column takes no room
    for _ in range(count):
        yield Operations.of(Op.CLEAR)
        for stored in range(_STORES_A_FORGET, stores, _STORES_A_FORGET):
            yield Operations.of(Op.STORE, rng.choice(listed, (_STORES_A_FORGET, config.longest)))
            yield Operations.of(Op.FORGET, argument=rng.integers(min(stored, config.names)))


def threshold_sweeps(config: PMConfig, seed: int) -> Words:
    """Queries on random weights at every threshold, so that each sum meets the one that it just passes."""
    rng = np.random.default_rng(seed)
    sent = []
    for level in config.levels:
        places = np.arange(level.inputs)
        for module in range(level.span.start, level.span.stop):
            weights = rng.integers(config.lowest_weight, config.weight_limit + 1, size=level.inputs)
            sent.append(pm_words.write_commands(config, "weights", module, places, weights))
        inputs = rng.random((_SWEPT_QUERIES, config.inputs)) < 0.5
        for threshold in rng.permutation(config.full(level) + 1):
            sent.append(pm_words.commands(config, PMOp.SET_THRESHOLD_0 + level.number, argument=threshold))
            sent.append(pm_words.commands(config, PMOp.QUERY, inputs=inputs))
    return np.concatenate(sent)


def elections(config: IndexConfig, count: int, seed: int) -> Iterator[Operations]:
    """Queries on a few parts of one pattern, under few labels. Votes are close, or very heavy."""
    rng = np.random.default_rng(seed)

    def parts(op: Op, whole: Integers, number: int, **fields: Any) -> Operations:
        shape = (number, len(whole))
        kept = rng.random(shape) < rng.uniform(0.1, 1.3, (number, 1))
        moved = rng.integers(config.radius + 1, size=shape) * (rng.random(shape) < 0.2)
        features = Patterns.from_matrix(np.where(kept, np.maximum(whole - moved, 0), GAP).astype(np.int32))
        return Operations.of(op, features if config.ordered else features.where(kept.reshape(-1)), **fields)

    for _ in range(count // _BALLOTS):
        length = config.longest if config.ordered else min(config.longest, config.columns)
        whole = rng.choice(config.columns, length, replace=config.ordered)
        names = rng.choice(
            config.names, min(int(rng.integers(2, config.ranks + 2)), config.names), replace=False
        )
        labels = rng.choice(rng.integers(1 << config.label_bits, size=3), len(names))
        taught = rng.integers(2, size=len(names)) if config.taught_bit else 0
        yield parts(Op.RESTORE, whole, len(names), argument=names, label=labels, taught=taught)
        if config.witnesses:
            yield Operations.of(Op.SET_QUORUM, argument=rng.integers(config.witnesses + 1))
        yield parts(Op.QUERY, whole, _BALLOTS)
        yield Operations.of(Op.FORGET, argument=names)


def with_noise(config: Config, commands: Words, seed: int) -> Words:
    """The same operations, with junk in every field that the core must ignore."""
    rng, layout = np.random.default_rng(seed), config.command_layout
    if isinstance(config, PMConfig):
        # Beats before the last are ignored.
        copies = np.repeat(np.arange(len(commands)), 1 + (rng.random(len(commands)) < 0.1))
        early = np.diff(copies, append=-1) == 0
        noisy = commands[np.where(early, rng.integers(len(commands), size=len(copies)), copies)]
        noisy[early, 0] &= ~np.uint32(1)
        return noisy
    fields = layout.unpack(commands)

    def redraw(name: str, where: Any, least: Any = 0) -> None:
        top = 1 << layout[name].width
        junk = rng.integers(np.minimum(least, top - 1), top, fields[name].shape)
        fields[name] = np.where(where, junk, fields[name])

    if not isinstance(config, IndexConfig):
        is_sample = fields["op"] == MonitorOp.WATCH
        redraw("argument", np.isin(fields["op"], (MonitorOp.WATCH, MonitorOp.READ, MonitorOp.CLEAR)))
        for name in ("gap", "value"):
            redraw(name, ~is_sample[:, None])
        return layout.pack(len(commands), fields)

    # A host sends few values out of range, so spread them over all that there are.
    limits = np.full(1 << OP_BITS, config.names)
    limits[[setting.op for setting in config.settings]] = [each.maximum + 1 for each in config.settings]
    for name, limit in (("argument", limits[fields["op"]]), ("feature", config.columns)):
        redraw(name, fields[name] >= limit, limit)
    early, empty = ~is_last(commands), fields["empty"][:, None] == 1
    redraw("feature", empty | (fields["present"] == 0))
    redraw("present", empty)
    redraw("empty", ~early & ~is_one_of(fields["op"], PATTERN_OPS))
    for name in ("op", "argument", "label", "context", *["taught"] * config.taught_bit):
        redraw(name, early)
    return layout.pack(len(commands), fields)
