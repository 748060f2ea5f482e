"""The words that the parts of the packed engine exchange."""

from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...engine import score_shape, size_shape
from .geometry import Geometry


def levels_layout(geometry: Geometry) -> data.ArrayLayout:
    return data.ArrayLayout(geometry.level_bits, geometry.config.regions)


def entry_layout(geometry: Geometry) -> data.StructLayout:
    """One name or corner in a lane's memory. A free name has only gaps, and a size of 0.

    `is_box` is stored so that it need not be sent across the chip to every scorer.
    """
    config = geometry.config
    return data.StructLayout(
        {
            "levels": levels_layout(geometry),
            "size": size_shape(config),
            "context": config.context_bits,
            "is_box": int(geometry.bounded),
        }
    )


def reaches_layout(geometry: Geometry) -> data.ArrayLayout:
    """What each region of a query scores on an exact hit: R + 1, or 0 for a gap."""
    return data.ArrayLayout(range(geometry.config.radius + 2), geometry.config.regions)


def bounds_layout(geometry: Geometry) -> data.ArrayLayout:
    return data.ArrayLayout(score_shape(geometry.config), geometry.boxes_per_word)


def seeds_layout(geometry: Geometry) -> data.ArrayLayout:
    """Each seed's row number, divided by the number of seeds."""
    return data.ArrayLayout(
        range(geometry.box_words * geometry.boxes_per_word // geometry.seeds), geometry.seeds
    )


def schedule_ports(geometry: Geometry) -> dict[str, wiring.Member]:
    """The ports of a part that decides which rows a search reads.

    `start` offers a search, and `takes` is high for one clock when the part turns to it. Each of its rows is
    then asked for on a clock with `valid`, no sooner than a clock later, and the final one has `last`. With
    `blank`, that row must score nothing. No name is stored beyond `top_row`. Rows are asked for only until a
    clock after `has_space` falls. With `free`, which `takes` implies, no search has rows left to ask for.
    """
    rows = range(geometry.config.rows)
    return {
        "start": In(1),
        "takes": Out(1),
        "free": Out(1),
        "top_row": In(rows),
        "has_space": In(1),
        "valid": Out(1),
        "row": Out(rows),
        "last": Out(1),
        "blank": Out(1),
    }
