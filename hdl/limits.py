"""The largest design that can be turned into RTL."""

from typing import cast

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig

MAX_RTL_NAMES = 1 << 23
MAX_MEMORY_BITS = 3_000_000_000
"""Yosys has 4 GB of address space, and takes more than a byte for each bit of each memory."""
LARGEST_MEMORY_COPIES = 5
"""It also makes copies of the memory that it is working on, so the largest counts this many times."""
MAX_MEMORY_WORDS = 1 << 27
"""Amaranth keeps a list with an entry for each word."""
_SURELY_SMALL = 1 << 21


def check_index_sizes(config: Config) -> None:
    """Refuse at once a design whose parts, which are indexes, would run a tool out of memory later."""
    indexes = cast(tuple[IndexConfig, ...], config.parts)
    if sum(max(each.names, each.lanes) * each.regions * each.columns for each in indexes) < _SURELY_SMALL:
        return  # without the time that the import below takes

    from .index.rams import index_rams

    rams = [ram for each in indexes for ram in index_rams(each)]
    sizes, words = [ram.width * ram.depth for ram in rams], sum(ram.depth for ram in rams)
    bits = sum(sizes) + (LARGEST_MEMORY_COPIES - 1) * max(sizes)
    if (names := max(each.names for each in indexes)) > MAX_RTL_NAMES:
        excess = f"{names:,} names, and the limit is {MAX_RTL_NAMES:,}"
    elif bits > MAX_MEMORY_BITS:
        excess = (
            f"{bits:,} bits of memory, with the largest memory counted {LARGEST_MEMORY_COPIES} times, "
            f"and the limit is {MAX_MEMORY_BITS:,}"
        )
    elif words > MAX_MEMORY_WORDS:
        excess = f"{words:,} words of memory, and the limit is {MAX_MEMORY_WORDS:,}"
    else:
        return
    raise InputError(
        f"this [{config.table}] is too large for RTL: it has {excess}; "
        "lower its names or columns, or run it on the golden back end"
    )
