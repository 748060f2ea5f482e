"""The record that each design gives this layer, as `DESIGN` in the file `design.py` of its folder."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from neural_cortex.golden.config import Contents

from .runner import CoreRunner
from .vectors import Vectors


class Workload(NamedTuple):
    """What to run: the user's inputs, and then seeded random operations."""

    inputs: Mapping[str, Any]
    """Whichever of `compare`'s `store`, `learn`, `query` and `operations` were given, in that order."""
    random: int
    seed: int
    burst: int = 1
    contents: Contents | None = None
    """What the design holds at the start."""


class Benchmark(NamedTuple):
    """How a sweep measures a design."""

    cycles: Callable[[Any, Workload, str], float]
    """The mean clocks of a configuration's typical operation, on the named back end."""
    capacity: Callable[[Any], int]


class Design(NamedTuple):
    runner: type[CoreRunner]
    vectors: Callable[[Any, Workload], Iterator[Vectors]]
    """A workload's commands, with the results that a golden model gives, in batches of bounded size."""
    inspection: Callable[[Any, Contents], Vectors]
    """Operations that show all that a golden model was started with, and change none of it."""
    inputs: tuple[str, ...] = ()
    """The keys of `Workload.inputs` that the design takes."""
    replay: Callable[[Any, Workload], Iterator[dict[str, Any]]] | None = None
    """A configuration's workload as the lines of an operations file."""
    benchmark: Benchmark | None = None
