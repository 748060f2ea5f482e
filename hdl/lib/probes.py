"""Internal signals that a component exposes to the proofs and coverage of `verification/`."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any


class Probed:
    """A component that names some of its internals in `probes`, as it elaborates. Probes add no logic."""

    @cached_property
    def probes(self) -> SimpleNamespace:
        return SimpleNamespace()

    def probe(self, **internals: Any) -> None:
        vars(self.probes).update(internals)
