"""A scoreboard that works out for itself what an index must answer."""

from typing import Any

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_results
from neural_cortex.golden.layout import from_integers

from .scoreboard import Scoreboard


class IndexScoreboard(Scoreboard):
    """Runs the golden model on each operation that the core takes, whatever part of the design sent it."""

    def __init__(
        self,
        core: Any,
        config: IndexConfig,
        contents: Contents | None = None,
        *,
        clock: Any = None,
        reset: Any = None,
    ) -> None:
        super().__init__(core, config, clock=clock, reset=reset)
        self.model = IndexModel(config, contents)
        self._config = config
        self._retains = config.retains(contents)
        self._beats: list[int] = []

    def _on_reset(self) -> None:
        super()._on_reset()
        if not self._retains:
            self.model = IndexModel(self._config)
        self._beats.clear()

    def _on_command(self, beat: int) -> None:
        super()._on_command(beat)
        self._beats.append(beat)
        if beat & 1:
            self.expect(encode_results(self._config, self.model.run(self._operation())))
            self._beats.clear()

    def _operation(self) -> Operations:
        layout = self._config.command_layout
        fields = layout.unpack(from_integers(self._beats, layout.limbs))
        carried = fields["empty"] == 0
        features, present = (np.ravel(fields[name][carried]).tolist() for name in ("feature", "present"))
        pattern = [feature if here else None for feature, here in zip(features, present, strict=True)]
        names = fields.keys() & {"argument", "label", "context", "taught"}
        closing = {name: int(fields[name][-1]) for name in names}
        return Operations.of(int(fields["op"][-1]), [pattern], **closing)
