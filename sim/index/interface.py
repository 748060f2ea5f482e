"""`Index`: one interface over the golden model, each simulator and a board."""

import os
import time
from typing import Any

import numpy as np

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import load_config
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.codes import SETTING_OPS, Op, Status
from neural_cortex.golden.index.config import ACCEPT_RULES, IndexConfig
from neural_cortex.golden.index.contents import loading_operations
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.golden.index.patterns import Integers, is_one_pattern
from neural_cortex.golden.index.validation import patterns_for
from neural_cortex.golden.index.words import decode_results, encode_operations

from ..backends.contract import Backend, Progress
from ..backends.serial import is_board
from ..interface import Interface, checked_names
from ..launch import CoreMaker, File, launch
from ..locking import exclusive, lock_deferred_searches
from .read_back import read_back


class Index(Interface):
    """An index on a back end: `golden`, `rtl` (the fastest simulator), a simulator's name or `serial:PORT`.

    `config` is an `IndexConfig` or a TOML file, and keywords such as `names=1024` give or change its keys.
    With neither, a board reports its own. `core` makes the RTL in place of `IndexCore`, and `waves` is a
    VCD file to write.

    Patterns are a 2-D array, or a list of lists or sets. None, NaN and masked cells are gaps. Each
    operation returns `Results`, with one entry per pattern or name.
    """

    config: IndexConfig

    _config_type = IndexConfig

    def __init__(
        self,
        config: IndexConfig | File | None = None,
        *,
        backend: str = "rtl",
        contents: Contents | None = None,
        core: CoreMaker | None = None,
        waves: File | None = None,
        **keys: Any,
    ) -> None:
        super().__init__(config, keys, backend=backend, core=core)
        self.seconds = 0.0
        """The time spent running operations, without compiling or loading."""
        self._rtl: Backend | None = None
        self._model: IndexModel | None = None  # on an RTL back end, a copy of its contents to look inside
        self._settings = {setting.name: setting.initial for setting in self.config.settings}
        if backend == "golden":
            if core or waves:
                raise InputError("the golden back end has no RTL, so it takes no core and writes no waves")
            self._model = IndexModel(self.config)
        contents = self._starting(contents, keys)
        if backend != "golden":
            self._rtl = launch(backend, self.config, core=core, waves=waves)
        if contents is not None:
            self._load(contents, clear=is_board(backend))

    @property
    def backend(self) -> str:
        """The back end's name, with `rtl` resolved to a simulator."""
        return self._rtl.name if self._rtl else "golden"

    def query(self, patterns: Any, *, context: Any = 0) -> Results:
        return self._offer(Op.QUERY, patterns, context=context)

    def store(self, patterns: Any, labels: Any = 0, *, context: Any = 0) -> Results:
        return self._offer(Op.STORE, patterns, label=labels, context=context)

    def learn(self, patterns: Any, labels: Any = 0, *, context: Any = 0) -> Results:
        """Store each pattern unless it is identified at `learn_threshold`."""
        return self._offer(Op.LEARN, patterns, label=labels, context=context)

    def teach(self, patterns: Any, labels: Any, *, context: Any = 0) -> Results:
        """Store each pattern unless the index already gets its label right."""
        if not self.config.label_bits:
            raise InputError("teach needs labels, but [index] label_bits is 0")
        return self._offer(Op.TEACH, patterns, label=labels, context=context)

    def restore(self, names: Any, patterns: Any, labels: Any = 0, *, context: Any = 0) -> Results:
        return self._offer(Op.RESTORE, patterns, argument=checked_names(names), label=labels, context=context)

    def forget(self, names: Any) -> Results:
        return self.run(Operations.of(Op.FORGET, argument=checked_names(names)))

    def read(self, names: Any) -> Results:
        """The patterns are in the result's `features`."""
        return self.run(Operations.of(Op.READ, argument=checked_names(names)))

    def clear(self) -> Results:
        return self.run(Operations.of(Op.CLEAR))

    @property
    def settings(self) -> dict[str, int | str]:
        """The run-time settings as they stand."""
        return {**self._settings, "accept": ACCEPT_RULES[self._settings["accept"]]}

    def set(self, **values: int | str) -> None:
        """Change `threshold`, `learn_threshold`, `accept`, `radius` or `margin` at run time."""
        settings = {setting.name: setting for setting in self.config.settings}
        numbers = []
        for key, value in values.items():
            if key not in settings:
                raise InputError(f"{key!r} is no run-time setting; those are {', '.join(settings)}")
            choices = ACCEPT_RULES if key == "accept" else range(settings[key].maximum + 1)
            if value not in choices:
                joint = "or" if key == "accept" else "to"
                raise InputError(
                    f"{key} can be {choices[0]!r} {joint} {choices[-1]!r} in this index, not {value!r}"
                )
            numbers.append(list(choices).index(value))
        self.run(Operations.of([settings[key].op for key in values], argument=numbers))

    @exclusive
    def run(self, operations: Operations, progress: Progress | None = None, *, lazy: bool = True) -> Results:
        """Run a batch of any operations, in order. `lazy` is as for `IndexModel.run`."""
        start = time.perf_counter()
        if self._rtl is None:
            results = self._inside().run(operations, progress, lazy=lazy)
            lock_deferred_searches(results, self._lock)
        else:
            if operations.op.any():  # anything but queries
                self._model = None
            answer = self._rtl.exchange(encode_operations(self.config, operations), progress)
            results = decode_results(self.config, operations, *answer)
        self.seconds += time.perf_counter() - start
        if set(operations.op.tolist()).intersection(SETTING_OPS):
            for setting in self.config.settings:
                for value in operations.argument[
                    (operations.op == setting.op) & (results.code == Status.DONE)
                ][-1:]:
                    self._settings[setting.name] = int(value)
        return results

    @exclusive
    def contents(self) -> Contents:
        if self._rtl is None:
            return self._inside().contents()
        return read_back(self.config, self._rtl, list(self._settings.values()))

    @exclusive
    def column(self, region: int = 0, feature: int | None = None) -> Integers:
        """The names in one column, in ascending order. A set index has only region 0."""
        if feature is None:
            raise InputError(
                "name the column's feature, as in column(region=3, feature=17) or column(feature=17)"
            )
        return self._inside().column(region, feature)

    @exclusive
    def scores(self, query: Any, *, context: Any = 0) -> Integers:
        """Every name's score for one query, or a row of them for each of several, counted on the host."""
        scores = self._inside().scores(patterns_for(self.config, query), context)
        return scores[0] if is_one_pattern(query) else scores

    @exclusive
    def __len__(self) -> int:
        return len(self._inside())

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"Index({self.config}, backend={self.backend!r})"

    @exclusive
    def close(self) -> None:
        if self._rtl:
            self._rtl.close()

    @classmethod
    def _is_whole(cls, keys: dict[str, Any]) -> bool:
        return False

    @classmethod
    def _configured(cls, config: Config | File | None, keys: dict[str, Any]) -> IndexConfig:
        return index_config(config, keys)

    def _offer(self, op: Op, patterns: Any, **fields: Any) -> Results:
        if not self.config.ordered and getattr(patterns, "dtype", None) == np.bool_:
            raise InputError(
                "a set lists its features; for rows of True and False give numpy.flatnonzero(row)"
            )
        return self.run(Operations.of(op, patterns_for(self.config, patterns), **fields))

    def _inside(self) -> IndexModel:
        if self._model is None:
            self._model = IndexModel(self.config, self.contents())
        return self._model

    def _load(self, contents: Contents, *, clear: bool) -> None:
        if clear:
            self.clear()
        codes = self.run(loading_operations(self.config, contents)).code
        self.seconds = 0.0
        if refused := np.count_nonzero((codes != Status.STORED) & (codes != Status.DONE)):
            self.close()
            raise RunError(f"the core on {self.backend} refused {refused:,} parts of the saved state")


def index_config(config: Config | File | None, keys: dict[str, Any] | None = None) -> IndexConfig:
    """A configuration or its file, checked to be an index's, with `keys` changed."""
    if config is None:
        return IndexConfig.from_table(keys or {})
    if isinstance(config, str | os.PathLike):
        config = load_config(config)
    if not isinstance(config, IndexConfig):
        raise InputError(f"an index needs an [index] configuration, not {getattr(config, 'table', config)!r}")
    if not keys:
        return config
    # Keys that were left to their defaults follow the changed ones.
    table = config.to_table()
    for derived in ("epoch_bits", "lanes", "max_features"):
        others = {key: value for key, value in table.items() if key != derived}
        if _is_same(config, others):
            table = others
    return IndexConfig.from_table(table | keys)


def _is_same(config: IndexConfig, table: dict[str, Any]) -> bool:
    try:
        return IndexConfig.from_table(table) == config
    except InputError:
        return False
