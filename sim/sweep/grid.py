"""What a sweep file asks for: its points, and the jobs that each needs."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import DESIGNS, config_from_tables, load_tables
from neural_cortex.golden.errors import InputError, about
from neural_cortex.golden.index.operations import Operations
from neural_cortex.hdl.boards.flow import buildable
from neural_cortex.hdl.devices.catalog import Board, board_named

from ..backends.simulators import SIMULATORS
from ..designs import design_named
from .jobs import STEPS, Job

MAX_POINTS = 100_000
MAX_OPERATIONS = 10**8
_DESIGNS = [table for table in DESIGNS if design_named(table).benchmark]
_TABLES = " or ".join(f"[{table}]" for table in _DESIGNS)
_BOARD_STEPS = ("estimate", "build")
_KEYS = ("seeds", "boards", "steps", "operations", "backend")


class Point(NamedTuple):
    """One row of the results. `error` says why its values make no configuration."""

    values: dict[str, Any]
    seed: int
    board: str | None
    jobs: tuple[Job, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Grid:
    """The keys of `base`, in the table `design`, with every combination of those in `axes`."""

    design: str
    base: Mapping[str, Any]
    axes: Mapping[str, list[Any]] = field(default_factory=dict)
    seeds: list[int] = field(default_factory=lambda: [1])
    boards: list[str] = field(default_factory=list)
    steps: list[str] | None = None
    operations: int = 1000
    backend: str = "rtl"
    folder: Path = Path()
    """What the path of a board's file is relative to."""

    def __post_init__(self) -> None:
        if self.design not in _DESIGNS:
            raise InputError(f"a sweep varies the table {_TABLES}, not [{self.design}]")
        for key, values in self.axes.items():
            if not isinstance(values, list) or not values:
                raise InputError(f"[grid] {key} must be a list of values, not {values!r}")
        if self.steps is None:
            object.__setattr__(self, "steps", ["simulate", "compare", *(["build"] if self.boards else [])])
        _check_list("seeds", self.seeds, range(1 << 31), int)
        _check_list("steps", self.steps, list(STEPS), str)
        if not isinstance(self.boards, list) or not all(
            isinstance(each, str | PathLike) for each in self.boards
        ):
            raise InputError(f"[sweep] boards must be a list of names or paths, not {self.boards!r}")
        object.__setattr__(self, "boards", [str(board) for board in self.boards])
        with about("[sweep] boards"):
            for board in self._boards.values():
                if "build" in (self.steps or ()):
                    buildable(board)
        _check("operations", self.operations, range(1, MAX_OPERATIONS + 1), int)
        _check("backend", self.backend, ["rtl", *SIMULATORS], str)
        if bool(self.boards) != any(step in _BOARD_STEPS for step in self.steps or ()):
            raise InputError("[sweep] boards and the steps 'estimate' or 'build' need each other")
        count = math.prod(map(len, self.axes.values())) * len(self.seeds) * max(len(self.boards), 1)
        if count > MAX_POINTS:
            raise InputError(f"the sweep has {count:,} points; the limit is {MAX_POINTS:,}")

    @cached_property
    def _boards(self) -> dict[str | None, Board]:
        """Each is read once, and jobs carry it, because a cluster's worker may not have its file."""
        return {name: board_named(name, self.folder) for name in self.boards}

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return load_tables(path, lambda tables: cls._from_tables(tables, Path(path).parent))

    @classmethod
    def _from_tables(cls, tables: dict[str, Any], folder: Path) -> Self:
        for key, value in tables.items():
            if not isinstance(value, dict):
                raise InputError(f"the key {key!r} must stand under [grid], [sweep], {_TABLES}")
        axes, options = tables.pop("grid", {}), tables.pop("sweep", {})
        if len(tables) != 1:
            raise InputError(
                f"besides [grid] and [sweep] a sweep has one table, {_TABLES}, not {list(tables)}"
            )
        for key in options:
            if key not in _KEYS:
                raise InputError(f"[sweep] has no key {key!r}; the keys are {', '.join(_KEYS)}")
        ((design, base),) = tables.items()
        return cls(design, base, axes, **options, folder=folder)

    def points(self, data: Operations | None = None) -> list[Point]:
        """A combination that makes no configuration fails alone, unless they all do."""
        if data is not None and "operations" not in design_named(self.design).inputs:
            raise InputError(f"a sweep of [{self.design}] takes no inputs")
        points = list(self._points(data))
        if all(point.error for point in points):
            raise InputError(points[0].error)
        return points

    def _points(self, data: Operations | None) -> Iterator[Point]:
        boards: list[str | None] = [*self.boards] or [None]
        for combination in itertools.product(*self.axes.values()):
            values = dict(zip(self.axes, combination, strict=True))
            places = itertools.product(self.seeds, boards)
            try:
                config = config_from_tables({self.design: {**self.base, **values}})
            except InputError as error:
                yield from (Point(values, seed, board, error=str(error)) for seed, board in places)
                continue
            for seed, board in places:
                yield Point(values, seed, board, tuple(self._jobs(config, seed, board, data)))

    def _jobs(self, config: Config, seed: int, board: str | None, data: Operations | None) -> Iterator[Job]:
        """A job holds only its step's inputs, so that points share it and other edits do not rerun it."""
        for step in STEPS:
            if step in (self.steps or ()):
                if step in _BOARD_STEPS:
                    yield Job(step, config, seed=seed if step == "build" else 0, board=self._boards[board])
                else:
                    yield Job(step, config, seed, operations=self.operations, backend=self.backend, data=data)


def _check(key: str, value: Any, allowed: range | list[str], kind: type) -> None:
    if type(value) is not kind or value not in allowed:
        choices = f"{allowed[0]:,} to {allowed[-1]:,}" if isinstance(allowed, range) else ", ".join(allowed)
        raise InputError(f"[sweep] {key} takes {choices}, not {value!r}")


def _check_list(key: str, values: Any, allowed: range | list[str], kind: type) -> None:
    if not isinstance(values, list) or not values:
        raise InputError(f"[sweep] {key} must be a list of values, not {values!r}")
    for value in values:
        _check(key, value, allowed, kind)
