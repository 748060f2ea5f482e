"""A core on the far side of a link, as a `Backend`."""

import dataclasses
from typing import Any

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.layout import Words, is_last
from neural_cortex.golden.link.commands import abandoning_beat, pack_commands
from neural_cortex.golden.link.frames import Kind
from neural_cortex.golden.link.results import ResultReader

from ..contract import Answer, Progress
from ..resource import Closing
from .connection import Connection, Hang
from .port import Line


class SerialBackend(Closing):
    """Takes over a running board, which keeps what it has learned. Closing it closes `line`.

    With `config`, it checks that the board was built for that, and gives the board its settings.
    An answer's `cycles` run from an operation's first beat to its result, at the link's pace.
    """

    def __init__(self, line: Line, config: Config | None = None) -> None:
        self.name = line.name
        self.line = line
        self.storage = getattr(line, "storage", None)  # Only a simulated board has one.
        self._interrupted = False
        self._closed = False
        try:
            self.connection = Connection(line)
            self.config = self.connection.description.config
            self.settings = list(self.connection.description.settings)
            """The run-time settings that the board was last given here, or else was built with."""
            self._finish_old_work()
            if config is not None:
                self._configure(config)
        except BaseException:
            line.close()
            raise

    def exchange(self, commands: Words, progress: Progress | None = None) -> Answer:
        if self._closed:
            raise RunError(f"the connection to {self.name} is closed; open a new one")
        if len(commands) and not is_last(commands)[-1]:
            raise ValueError("commands must be whole operations, but the final beat lacks `last`")
        if self._interrupted:
            self._restart(Kind.RESTART)
        self._interrupted = True
        operations = int(is_last(commands).sum())
        replies = self.connection.transfer(pack_commands(commands, self.config.command_layout.width))
        results = ResultReader(self.config.result_layout)
        while (finished := results.operations) < operations:
            try:
                results.feed(next(replies).payload)
            except Hang as hang:
                where = f"at operation {finished + 1:,} of {operations:,}"
                raise RunError(f"the core hung on {self.name} {where}: {hang}") from None
            if progress and results.operations > finished:
                progress(results.operations - finished)
        # The last results can arrive before the acknowledgement of their commands.
        while not self.connection.delivered and operations:
            next(replies)
        self._interrupted = False
        return Answer(results.words(), results.cycles())

    def reset(self) -> None:
        self._restart(Kind.RESET)

    def close(self) -> None:
        self._closed = True
        self.line.close()

    def _restart(self, kind: Kind) -> None:
        self.connection.restart(kind)
        self._finish_old_work()
        self._interrupted = False

    def _finish_old_work(self) -> None:
        """Let the core finish what an earlier host left, and void an operation that it only began."""
        if self._drain(b""):
            self._drain(pack_commands(abandoning_beat(self.config), self.config.command_layout.width))

    def _drain(self, commands: bytes) -> bool:
        """Discard results until the board is idle, and say if it is in the middle of an operation."""
        replies = self.connection.transfer(commands)
        try:
            idle = next(r for r in replies if r.idle and not r.payload and self.connection.delivered)
        except Hang as hang:
            raise RunError(f"the core on {self.name} has hung ({hang}); reset or program it again") from None
        return idle.mid_operation

    def _configure(self, config: Config) -> None:
        """An earlier host may have changed the settings, so they are always sent."""
        if self.config.keep_on_reset:  # a build with `--load` sets it, and it changes no answer
            config = dataclasses.replace(config, keep_on_reset=True)
        if differences := _differences(self.config, config):
            raise InputError(
                f"the board on {self.name} was built with {', '.join(differences)}; "
                "leave the configuration out to use the board's, or build again"
            )
        if config != self.config:
            self.settings = [setting.initial for setting in config.settings]
        ops = [setting.op for setting in config.settings]
        if ops:
            fields: dict[str, Any] = {"last": 1, "op": ops, "argument": self.settings}
            self.exchange(config.command_layout.pack(len(ops), fields))


def _differences(built: Config, wanted: Config) -> list[str]:
    """What `wanted` asks for that run-time settings cannot give."""
    if built.table != wanted.table:
        return [f"a [{built.table}] table, not [{wanted.table}]"]
    same_words = (
        built.command_layout.fields == wanted.command_layout.fields
        and built.result_layout.fields == wanted.result_layout.fields
    )
    settable = {
        have.name
        for have, want in zip(built.settings, wanted.settings, strict=False)
        if have.name == want.name and want.initial <= have.maximum and not have.sizes_results
    }
    values = [
        (field.name, getattr(built, field.name), getattr(wanted, field.name))
        for field in dataclasses.fields(built)
    ]
    differing = [(key, have, want) for key, have, want in values if have != want]
    fixed = [item for item in differing if item[0] not in settable] or ([] if same_words else differing)
    return [f"{key} = {have!r}, not {want!r}" for key, have, want in fixed]
