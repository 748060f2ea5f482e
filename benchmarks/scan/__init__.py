"""An exhaustive scan, as a baseline: the index's answers from comparing a query with every stored pattern.

Only the engine differs. The intake, control, name writer, acceptance, bit counter, tournament and RAM forms
are the index's own. `ScanCore` ranks the top 1 by frequency with no radius, and spends no logic on `read`.
"""

from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.index.engines.packed.engine import PackedEngine
from neural_cortex.hdl.index.engines.packed.geometry import Geometry

from .sets import SetScan
from .vectors import VectorScan


class ScanCore(IndexCore):
    """Each pass over the memory serves up to `batch` queries.

    A clock reads `config.lanes` vectors, or `lookups` features of a set.
    """

    def __init__(self, config, batch, lookups=None):
        if config.needs_sweep or config.radius or config.context_bits:
            raise ValueError("the scan ranks only the top 1 by frequency, with no radius or contexts")
        self._scan = VectorScan(config, batch) if config.ordered else SetScan(config, batch, lookups)
        super().__init__(config)

    def make_engine(self, config, contents):
        return self._scan


class PackedScanCore(IndexCore):
    """The packed engine with no bounds: a scan with every option, at `config.lanes` names a clock."""

    def make_engine(self, config, contents):
        return PackedEngine(Geometry(config, bounded=False), contents)
