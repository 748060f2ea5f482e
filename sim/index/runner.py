"""The host's side of an index core."""

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import loading_operations
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.golden.index.words import decode_results, encode_operations

from ..backends.contract import Progress
from ..base.runner import CoreRunner
from .read_back import read_back


class IndexRunner(CoreRunner):
    def run(self, operations: Operations, progress: Progress | None = None, *, lazy: bool = True) -> Results:
        if (operations.op != Op.QUERY).any():
            vars(self).pop("model", None)
        answer = self.backend.exchange(encode_operations(self.config, operations), progress)
        results = decode_results(self.config, operations, *answer)
        self.settings[0] |= accepted_settings(self.config, operations, results)
        return results

    def contents(self) -> Contents:
        settings = list(self.settings[0].values())
        return read_back(self.config, lambda commands: self.backend.exchange(commands).words, settings)

    def load(self, contents: Contents) -> None:
        if self.is_board:
            self.run(Operations.of(Op.CLEAR))
        check_loaded(self.name, self.run(loading_operations(self.config, contents)))


def accepted_settings(config: IndexConfig, operations: Operations, results: Results) -> dict[str, int]:
    """The last value that a core accepted for each setting that these operations change."""
    names = {setting.op: setting.name for setting in config.settings}
    done = results.code == Status.DONE
    accepted = operations.op[done].tolist(), operations.argument[done].tolist()
    return {names[op]: value for op, value in zip(*accepted, strict=True) if op in names}


def check_loaded(backend: str, results: Results) -> None:
    if refused := np.count_nonzero((results.code != Status.STORED) & (results.code != Status.DONE)):
        raise RunError(f"the core on {backend} refused {refused:,} parts of the saved state")
