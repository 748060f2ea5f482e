"""A monitor's commands and results as stream words, and the golden model's answer to any commands."""

import itertools
from collections.abc import Generator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..config import Contents
from ..errors import RunError
from ..layout import Words, is_last
from .codes import Op, Status
from .config import MonitorConfig
from .contents import to_words, word_reader
from .model import MonitorModel, Readings, Samples


def commands(config: MonitorConfig, op: ArrayLike, arguments: ArrayLike = (0,)) -> Words:
    """A command with no sample for each of `arguments`."""
    return config.command_layout.pack(np.size(arguments), {"last": 1, "op": op, "argument": arguments})


def watch_commands(config: MonitorConfig, samples: Samples) -> Words:
    fields: dict[str, ArrayLike] = {
        "last": 1,
        "op": Op.WATCH,
        "gap": samples.gaps,
        "value": samples.values % (1 << config.sample_bits),
    }
    return config.command_layout.pack(len(samples.values), fields)


def loading_commands(config: MonitorConfig, contents: Contents) -> Words:
    """They give `contents` to a monitor in any state."""
    settings = commands(config, [each.op for each in config.settings], config.starting_settings(contents))
    return np.concatenate(
        [commands(config, Op.CLEAR), settings, commands(config, Op.RESTORE, to_words(config, contents))]
    )


def decode_readings(config: MonitorConfig, results: Words) -> Readings:
    fields = config.result_layout.unpack(results)
    return Readings(
        fields["status"] == Status.CALIBRATING, fields["novelty"], fields["alarm"] == 1, fields["causes"]
    )


def decode_contents(config: MonitorConfig, results: Words) -> Contents:
    """From the result of a read, without the settings."""
    reader = word_reader(config)
    next(reader)
    try:
        for word in config.result_layout.unpack(results[:-1])["word"].tolist():
            reader.send(word)
    except StopIteration as end:
        if end.value is not None:
            return dict(end.value)
    raise RunError("the core's answer to a read is not a monitor's state")


class Responder:
    """Answers command words as a core must. An operation of more than one beat is invalid."""

    def __init__(self, model: MonitorModel) -> None:
        self.model, self._config = model, model.config
        self._restore: Generator[None, int, Contents | None] | None = None

    def answer(self, words: Words) -> Words:
        config, ends = self._config, np.flatnonzero(is_last(words))
        fields = config.command_layout.unpack(words[ends])
        ops = np.where(np.diff(ends, prepend=-1) == 1, fields["op"], -1).tolist()
        sign = 1 << config.sample_bits - 1
        samples = Samples((fields["value"] ^ sign) - sign, fields["gap"] == 1)
        results, stop = [config.result_layout.pack(0, {})], 0
        for op, run in itertools.groupby(ops):
            start, stop = stop, stop + len(list(run))
            if op in (Op.WATCH, Op.READ, Op.CLEAR):
                self._restore = None  # An unfinished restore has left the monitor cleared.
            if op == Op.WATCH:
                results.append(self._watch(samples.rows(start, stop)))
            elif op == Op.READ:
                results += [self._read()] * (stop - start)
            else:
                results.append(
                    self._statuses([self._act(op, each) for each in fields["argument"][start:stop].tolist()])
                )
        return np.concatenate(results)

    def _statuses(self, statuses: Sequence[Status]) -> Words:
        return self._config.result_layout.pack(len(statuses), {"last": 1, "status": statuses})

    def _watch(self, samples: Samples) -> Words:
        calibrating, novelty, alarm, causes, _ = self.model.watch(samples)
        status = np.where(calibrating, Status.CALIBRATING, np.where(alarm, Status.ALARM, Status.NORMAL))
        fields = {"status": status, "novelty": novelty, "alarm": alarm, "causes": causes}
        return self._config.result_layout.pack(len(status), {"last": 1, **fields})

    def _read(self) -> Words:
        words = to_words(self._config, self.model.contents())
        beats = self._config.result_layout.pack(len(words), {"word": words})
        return np.concatenate([beats, self._statuses([Status.DONE])])

    def _act(self, op: int, argument: int) -> Status:
        if op == Op.RESTORE:
            return self._take_word(argument)
        if op == Op.CLEAR:
            self.model.clear()
            return Status.DONE
        for setting in self._config.settings:
            if op == setting.op and setting.allows(argument):
                self.model.set(setting.name, argument)
                return Status.DONE
        return Status.INVALID

    def _take_word(self, word: int) -> Status:
        if self._restore is None:
            self.model.clear()
            self._restore = word_reader(self._config)
            next(self._restore)
        try:
            self._restore.send(word)
        except StopIteration as end:
            self._restore = None
            if end.value is None:
                return Status.INVALID
            self.model.load(end.value)
            return Status.DONE
        return Status.RESTORING
