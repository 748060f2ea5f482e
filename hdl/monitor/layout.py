"""The words that the monitor's stages exchange, and the ports that read and restore their state."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

from amaranth import Module, Mux, Shape, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.contents import Part, is_calibrated
from neural_cortex.golden.monitor.views import LEVELS, View

from ..lib.pipeline import register, unique_name

LEVEL_BITS = (LEVELS - 1).bit_length()


class Stage(IntEnum):
    """What a value is for. The calibration goes through its buffer to measure, and again to learn."""

    MEASURE = 0
    SCALE = 1
    LEARN = 2
    LIVE = 3


def view_shape(config: MonitorConfig) -> range:
    return range(len(config.views))


def value_layout(config: MonitorConfig) -> data.StructLayout:
    """One channel of one sample, for one view. `row` counts within the calibration."""
    return data.StructLayout(
        {
            "value": config.sample_bits,
            "gap": 1,
            "channel": range(config.channels),
            "view": view_shape(config),
            "stage": Stage,
            "row": range(config.calibration),
        }
    )


def offset_layout(config: MonitorConfig) -> data.StructLayout:
    """A running mean less its origin, and the width of a level."""
    return data.StructLayout({"offset": Shape(config.mean_bits + 1, signed=True), "step": config.mean_bits})


def pattern_layout(config: MonitorConfig) -> data.ArrayLayout:
    """A view with fewer regions leaves the rest at 0."""
    return data.ArrayLayout(LEVEL_BITS, config.regions)


def search_layout(config: MonitorConfig) -> data.StructLayout:
    """A pattern to look up, and what to do with its distance. One that `is_older` follows its row's own."""
    flags = ("is_older", "calibrating", "adapts", "reports", "learns", "is_due", "protects")
    return data.StructLayout(
        {"pattern": pattern_layout(config), "view": view_shape(config), **dict.fromkeys(flags, 1)}
    )


def limit_bits(config: MonitorConfig) -> int:
    return max(view.floor + (view.gain << config.distance_bits - 1) for view in config.views).bit_length()


def finding_layout(config: MonitorConfig) -> data.StructLayout:
    return data.StructLayout(
        {"distance": config.distance_bits, "limit": limit_bits(config), "view": view_shape(config)}
    )


def place_layout(config: MonitorConfig) -> data.StructLayout:
    """A word of the state: `index` and `column` are its place in its section, unless it is the count."""
    rows = max(config.calibration, config.names)
    return data.StructLayout(
        {
            "part": Part,
            "view": view_shape(config),
            "is_count": 1,
            "index": range(rows + 1),
            "column": range(config.regions),
            "ends_row": 1,
        }
    )


def state_ports(config: MonitorConfig) -> dict[str, wiring.Member]:
    """An idle stage gives the word at `place` on `listed`, if it is one of its own, within `ACCESS_CLOCKS`.

    After that time `passes` pulses, and with `writes` the stage takes `word` for that place.
    """
    return {
        "idle": Out(1),
        "clear": In(1),
        "place": In(place_layout(config)),
        "passes": In(1),
        "writes": In(1),
        "word": In(config.word_bits),
        "listed": Out(config.word_bits),
    }


STATE_INPUTS = ("clear", "place", "passes", "writes", "word")
ACCESS_CLOCKS = 15


def saved(contents: Contents | None, key: str) -> Any:
    """That array of a calibrated monitor's contents, or else None."""
    return contents[key] if contents is not None and is_calibrated(contents) else None


def saved_number(contents: Contents | None, key: str) -> int:
    return 0 if (array := saved(contents, key)) is None else int(array.item())


def of_view(m: Module, config: MonitorConfig, number: Any, name: str, value: Callable[[View], Any]) -> Any:
    """A register that follows the `value` of the view with this `number`."""
    *others, chosen = (Value.cast(value(view)) for view in config.views)
    for other_number, other in enumerate(others):
        chosen = Mux(number == other_number, other, chosen)
    following = register(unique_name(m, name), chosen.shape())
    m.d.sync += following.eq(chosen)
    return following


def give_words(m: Module, stage: Any, words: dict[Part, Any]) -> None:
    """Drive a stage's `listed` from the word that it has for each of its parts."""
    listed = register("listed_word", len(stage.listed))
    m.d.comb += stage.listed.eq(listed)
    m.d.sync += listed.eq(0)
    with m.Switch(stage.place.part):
        for part, word in words.items():
            with m.Case(part):
                m.d.sync += listed.eq(word)
