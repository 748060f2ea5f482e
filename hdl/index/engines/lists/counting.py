"""What the list engine asks of its counters and ranking, whether it tracks the best name or sweeps."""

from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig

from ...engine import ranking_ports, size_shape
from .counters import entry_layout


def posting_layout(config: IndexConfig) -> data.StructLayout:
    """`weight` is less one, so that without a radius it takes no bits."""
    return data.StructLayout({"valid": 1, "row": range(config.rows), "weight": range(config.radius + 1)})


class Counting(wiring.Component):
    """Counts the lanes' `postings`, keeps each name's entry, and ranks the names.

    `start` begins a search, and the prober may begin at `probing_starts`. From two clocks after `start`,
    `entry` is the query's. `walked` says that the last posting has come, and `searched` that the next search
    may start. The matches leave as `Engine` describes.

    Other jobs are about the name at `row` of the `selected` lane, whose size soon appears on `size`. `write`
    gives it the `entry` of the next clock. A wipe selects every lane and has an `entry` of 0, and `wiping` is
    high for at least a clock a row. The last memory is written up to `edit_clocks` after the columns are.
    """

    edit_clocks = 0

    def __init__(self, config: IndexConfig, **more: wiring.Member) -> None:
        self._config = config
        super().__init__(
            {
                "start": In(1),
                "probing_starts": Out(1),
                "entry": In(entry_layout(config)),
                "postings": In(data.ArrayLayout(posting_layout(config), config.lanes)),
                "walked": In(1),
                "searched": Out(1),
                "row": In(range(config.rows)),
                "selected": In(config.lanes),
                "size": Out(size_shape(config)),
                "write": In(1),
                "wiping": In(1),
                **ranking_ports(config),
                **more,
            }
        )
