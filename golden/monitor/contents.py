"""What a monitor holds, as `Contents` and as the list of words that `read` gives and `restore` takes.

Beside `settings`, the contents have a 2-D array for each section. A monitor that is still calibrating has
only its `buffer`, and one that has finished has all the others.
"""

from collections.abc import Generator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..config import Contents
from ..errors import InputError
from .config import MonitorConfig
from .views import LEVELS


class Part(IntEnum):
    BUFFER = 0
    ROW = 1
    RESTING = 2
    MEANS = 3
    ORIGINS = 4
    STEPS = 5
    HISTORY = 6
    PATTERNS = 7
    PROTECTED = 8
    NEXT = 9
    USUAL = 10


class Section(NamedTuple):
    """An array of words. If it is `counted`, a word before it gives its rows, of which `rows` is the most."""

    key: str
    part: Part
    view: int
    rows: int
    columns: int
    highest: int
    counted: bool = False


def sections(config: MonitorConfig) -> list[Section]:
    """In the order of the words. A count of `calibration` stands for no buffer, and all the others."""
    channels, mean = config.channels, (1 << config.mean_bits) - 1
    usual = (1 << config.distance_bits + config.usual_fraction_bits) - 1
    listed = [
        Section("buffer", Part.BUFFER, 0, config.calibration, channels, (2 << config.sample_bits) - 1, True),
        Section("row", Part.ROW, 0, 1, 1, (1 << config.row_bits) - 1),
        Section("resting", Part.RESTING, 0, 1, 1, config.rest),
    ]
    for number, view in enumerate(config.views):
        shapes = {
            Part.MEANS: (1, channels, mean),
            Part.ORIGINS: (1, channels, mean),
            Part.STEPS: (1, channels, mean),
            Part.HISTORY: (view.reach, channels, LEVELS - 1),
            Part.PATTERNS: (view.names, view.regions, LEVELS - 1),
            Part.PROTECTED: (1, 1, view.names // 2),
            Part.NEXT: (1, 1, view.names - 1),
            Part.USUAL: (1, 1, usual),
        }
        listed += [
            Section(f"{view.name}_{part.name.lower()}", part, number, *shape, counted=part is Part.PATTERNS)
            for part, shape in shapes.items()
        ]
    return listed


def is_calibrated(contents: Contents) -> bool:
    return "buffer" not in contents


def to_words(config: MonitorConfig, contents: Contents) -> list[int]:
    if not is_calibrated(contents):
        return [len(contents["buffer"]), *contents["buffer"].ravel().tolist()]
    words = [config.calibration]
    for section in sections(config)[1:]:
        words += [len(contents[section.key])] * section.counted + contents[section.key].ravel().tolist()
    return words


def word_reader(config: MonitorConfig) -> Generator[None, int, Contents | None]:
    """Send it words until it stops. It returns their contents without settings, or None for a bad count."""
    contents = {}
    for section in sections(config):
        rows = (yield) if section.counted else section.rows
        if rows > section.rows:
            return None
        if section.part is Part.BUFFER and rows == config.calibration:
            continue
        words = np.zeros(rows * section.columns, np.int64)
        for place in range(len(words)):
            words[place] = yield
        contents[section.key] = words.reshape(rows, section.columns)
        if section.part is Part.BUFFER:
            break
    return contents


def check_contents(config: MonitorConfig, contents: Contents) -> None:
    """Refuse contents that no monitor with this configuration could hold."""
    listed = sections(config)
    for section in listed[1:] if is_calibrated(contents) else listed[:1]:
        _check_section(section, contents)
    settings = contents.get("settings", np.zeros(0))
    if settings.shape != (len(config.settings),) or settings.dtype.kind not in "iu":
        raise InputError(f"the monitor's state must have {len(config.settings)} settings")
    for setting, value in zip(config.settings, settings.tolist(), strict=True):
        setting.number(value)
    if not is_calibrated(contents):
        return
    for view in config.views:
        patterns, protected, following, steps = (
            contents[f"{view.name}_{key}"] for key in ("patterns", "protected", "next", "steps")
        )
        in_order = protected <= following and (len(patterns) == view.names or following == len(patterns))
        distinct = len(np.unique(patterns, axis=0)) == len(patterns)
        if not (in_order and distinct and steps.all() and contents["row"] >= config.calibration):
            raise InputError(
                f"the monitor's state has a view {view.name!r} that no monitor could have learned"
            )


def _check_section(section: Section, contents: Contents) -> None:
    if (words := contents.get(section.key)) is None:
        raise InputError(f"the monitor's state has no {section.key!r}")
    most_rows = section.rows - (section.part is Part.BUFFER)
    rows = min(len(words), most_rows) if section.counted and words.ndim else section.rows
    if words.shape != (rows, section.columns) or words.dtype.kind not in "iu":
        raise InputError(
            f"the monitor's {section.key!r} must be whole numbers shaped {(rows, section.columns)} for this "
            f"configuration, not {words.dtype} shaped {words.shape}"
        )
    if ((words < 0) | (words > section.highest)).any():
        raise InputError(f"the monitor's {section.key!r} must be from 0 to {section.highest:,}")
