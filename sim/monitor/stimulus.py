"""Random commands for a monitor: signals with faults, among settings, reads, restores and mistakes."""

from collections.abc import Iterator

import numpy as np

from neural_cortex.golden.layout import Words, is_last
from neural_cortex.golden.monitor import words as codec
from neural_cortex.golden.monitor.codes import OP_BITS, Op
from neural_cortex.golden.monitor.config import MAX_SENSITIVITY, MonitorConfig
from neural_cortex.golden.monitor.contents import Part, sections, to_words
from neural_cortex.golden.monitor.model import MonitorModel, Samples

from ..base.vectors import Vectors, words_between

_LONGEST_RUN = 4096
_MADE_UP_PATTERNS = 3
_SENSITIVITIES = np.geomspace(2, MAX_SENSITIVITY, 14).astype(int).tolist()


class Sensors:
    """Channels that are each constant, noisy, drifting or periodic, at any scale that a sample allows."""

    def __init__(self, config: MonitorConfig, rng: np.random.Generator) -> None:
        self._rng, self._channels, self._limit = rng, config.channels, 1 << config.sample_bits - 1
        sizes = self._limit ** rng.uniform(0, 1, (4, config.channels)) * (
            rng.random((4, config.channels)) < 0.6
        )
        self._middle = sizes[0] * rng.choice([-1, 1], config.channels)
        self._noise, self._drift, self._swing = sizes[1] / 16, sizes[2] / 256, sizes[3] / 4
        self._periods = rng.uniform(2, max(config.window, 20), config.channels)
        self._row = 0

    def samples(self, rows: int, faults: float) -> Samples:
        """`faults` is the chance that a value is a spike, and also that it is a gap."""
        rng, shape = self._rng, (rows, self._channels)
        times, self._row = self._row + np.arange(rows)[:, None], self._row + rows
        middles = self._middle + (self._drift * rng.normal(size=shape)).cumsum(axis=0)
        self._middle = middles[-1]
        values = (
            middles + self._noise * rng.normal(size=shape) + self._swing * np.sin(6.3 * times / self._periods)
        )
        spikes = (4 * self._limit) ** rng.random(shape) * rng.choice([-1, 1], shape)
        values += spikes * (rng.random(shape) < faults)
        return Samples(
            values.clip(-self._limit, self._limit - 1).astype(np.int64), rng.random(shape) < faults
        )


def random_vectors(model: MonitorModel, count: int, seed: int) -> Iterator[Vectors]:
    """`count` operations, with the model's answers."""
    responder, episodes = codec.Responder(model), _episodes(model, np.random.default_rng(seed))
    while count:
        commands = next(episodes)
        if (operations := int(is_last(commands).sum())) > count:
            commands, operations = words_between(commands, 0, count), count
        count -= operations
        yield Vectors(commands, responder.answer(commands))


def _episodes(model: MonitorModel, rng: np.random.Generator) -> Iterator[Words]:
    """Each is answered before the next is made, so it may depend on what the model then holds."""
    config = model.config
    sensors = Sensors(config, rng)

    def watch(rows: int, faults: float) -> Iterator[Words]:
        for start in range(0, rows, _LONGEST_RUN):
            yield codec.watch_commands(config, sensors.samples(min(rows - start, _LONGEST_RUN), faults))

    # A short run would end before any calibration does, so it begins from a small state.
    yield from watch(4, 0.2)
    yield codec.commands(config, Op.READ)
    yield codec.commands(config, Op.RESTORE, made_up_state(config, rng))
    # Its distances may be far from its limits, so sweep the limits past them. Learning would make them 0.
    yield codec.commands(config, Op.SET_LEARNING, [0])
    for sensitivity in (*_SENSITIVITIES, *_SENSITIVITIES[::-1], config.sensitivity):
        yield codec.commands(config, Op.SET_SENSITIVITY, [sensitivity])
        yield from watch(1, 0.3)
    yield codec.commands(config, Op.SET_LEARNING, [1])
    for episode in iter(lambda: rng.integers(24), None):
        yield from watch(int(rng.geometric(0.1)), rng.choice([0, 0.02, 0.3]))
        if episode < 6:
            setting = config.settings[rng.integers(len(config.settings))]
            values = [
                setting.initial,
                0,
                setting.maximum,
                setting.maximum + 1,
                int(rng.integers(setting.maximum + 1)),
            ]
            yield codec.commands(config, setting.op, [rng.choice(values, p=[0.4, 0.1, 0.1, 0.1, 0.3])])
        elif episode < 9:
            yield _mistake(config, rng)
        elif episode < 12:
            yield codec.commands(config, Op.READ)
        elif episode < 14:
            yield from watch(min(2 * config.names, _LONGEST_RUN), 0.1)
        elif episode < 16:
            sensors = Sensors(config, rng)
            yield codec.commands(config, Op.CLEAR)
            yield from watch(config.calibration - int(rng.integers(20)), rng.choice([0, 0.01]))
        elif episode < 18:
            words = to_words(config, model.contents())
            if rng.random() < 0.3:
                words = [words[: rng.integers(len(words))], [config.calibration + 1]][
                    rng.integers(2)
                ] or words
            yield codec.commands(config, Op.RESTORE, words)
        elif episode == 18:
            yield codec.commands(config, Op.RESTORE, made_up_state(config, rng))


def _mistake(config: MonitorConfig, rng: np.random.Generator) -> Words:
    """An unknown operation, or a known one with a beat too many."""
    known = [Op.WATCH, Op.READ, Op.RESTORE, Op.CLEAR, *(setting.op for setting in config.settings)]
    if rng.random() < 0.5:
        return codec.commands(config, rng.choice(np.setdiff1d(np.arange(1 << OP_BITS), known)))
    return config.command_layout.pack(2, {"last": [0, 1], "op": rng.choice(known, 2)})


def made_up_state(config: MonitorConfig, rng: np.random.Generator) -> list[int]:
    """The words of a calibrated monitor with few patterns, and numbers of any size that it could hold."""
    contents = {}
    for section in sections(config)[1:]:
        shape = (_MADE_UP_PATTERNS if section.counted else section.rows, section.columns)
        words = rng.integers(section.highest + 1, size=shape)
        if section.part in (Part.STEPS, Part.USUAL):
            shifts = rng.integers(section.highest.bit_length(), size=shape) * (rng.random(shape) < 0.8)
            words = np.maximum(words >> shifts, 1)
        elif section.part is Part.ROW:
            words = np.maximum(words, config.calibration)
        elif section.part is Part.PATTERNS:
            words = np.unique(words, axis=0)
            stored = len(words)
        elif section.part in (Part.PROTECTED, Part.NEXT):
            words[:] = 1 if section.part is Part.PROTECTED else stored
        contents[section.key] = words
    return to_words(config, contents)
