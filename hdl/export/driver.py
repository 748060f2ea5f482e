"""The C driver of a core on a memory-mapped bus: its files, and the format in which it saves contents.

A saved buffer is a header of three 32-bit words (`MAGIC`, the core's fingerprint and the buffer's length),
a list of numbers, and a CRC-32 of all that. Words are little-endian. A number takes seven bits a byte, lowest
first, with the top bit set in all but its last byte. The run-time settings come first, and then the contents.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.hierarchy.contents import split_levels
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of, taught_of, writing_order
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.contents import sections, to_words
from neural_cortex.golden.pm.codes import WRITES
from neural_cortex.golden.pm.config import PMConfig

MAGIC = int.from_bytes(b"NCB1", "little")
_HEADER, _CHECKSUM = struct.Struct("<3I"), struct.Struct("<I")
_END, _FEATURE_OFFSET = 0, 2
"""A 0 ends a pattern or a list of them. Features are saved plus 2, which makes a gap 1, and names plus 1."""
_BUS_CLOCKS = 256
"""More than the queues, the encoder and a clock crossing add to the core's own time."""

_ERRORS = {
    "NO_CORE": "there is no Neural Cortex core at that address",
    "OTHER_MODEL": "the core or the buffer has another configuration, encoder or list of classes",
    "TIMEOUT": "the core did not answer in time, and the operation may or may not have taken effect",
    "BUSY": "an operation that was sent beat by beat is unfinished, or its result is unread",
    "INVALID": "a value is out of range, a name is not in use, or there is nothing to store or receive",
    "FULL": "the core has no room for the pattern",
    "TOO_SMALL": "the buffer is too small for the contents",
    "DAMAGED": "the buffer is truncated, damaged or not a saved one",
    "FAULT": "the external memory has failed, and the contents are lost; clear the core to go on",
}
"""They are numbered from -1 downward, so a new one goes last."""

_TEMPLATES = {
    "_driver.h": "driver/driver.h.j2",
    "_driver.c": "driver/driver.c.j2",
    "_host.c": "driver/host.c.j2",
    "_verilator.cpp": "driver/verilator.cpp.j2",
}


def driver_files(contents: Contents | None) -> dict[str, str]:
    """The template for each of the driver's files, by the ending of the file's name."""
    return _TEMPLATES | ({} if contents is None else {"_model.c": "driver/model.c.j2"})


def driver_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """What those templates need beyond `values`, which all templates share."""
    config, contents = values["config"], values["contents"]
    return {
        "errors": _ERRORS,
        "commands": {field.name for field in config.command_layout.fields if field.bits},
        "results": {field.name for field in config.result_layout.fields if field.bits},
        "levels": _levels(config),
        "writes": _module_writes(config) if isinstance(config, PMConfig) else [],
        "magic": MAGIC,
        "save_bytes": save_bytes(config),
        "model": b"" if contents is None else saved_buffer(config, contents, values["fingerprint"]),
        "crc_table": [f"0x{zlib.crc32(bytes([n << 4])) ^ zlib.crc32(bytes(1)):08X}u" for n in range(16)],
        # A result may wait on every beat in the queue, and a poll takes at least a clock.
        "timeout": min((values["patience"] + _BUS_CLOCKS) * values["queue_words"], 2**32 - 1),
    }


def saved_buffer(config: Config, contents: Contents, fingerprint: int) -> bytes:
    """What the driver's `save` writes for a core that holds `contents`."""
    body = _packed(config.starting_settings(contents)) + _packed(_numbers(config, contents))
    start = _HEADER.pack(MAGIC, fingerprint, _HEADER.size + len(body) + _CHECKSUM.size) + body
    return start + _CHECKSUM.pack(zlib.crc32(start))


def save_bytes(config: Config) -> int:
    """The length of the longest buffer that a core of this configuration can save."""

    def size(*numbers: int) -> int:
        return len(_packed(numbers))

    total = _HEADER.size + size(*(setting.maximum for setting in config.settings)) + _CHECKSUM.size
    if isinstance(config, PMConfig):
        module = sum(count * size(2**field.width - 1) for _, field, count in _module_writes(config))
        total += config.total_modules * module
    if isinstance(config, MonitorConfig):
        buffer, *learned = (
            size(each.rows) + each.rows * each.columns * size(each.highest) for each in sections(config)
        )
        total += max(buffer, size(config.calibration) + sum(learned))
    for level in _levels(config):
        record = (
            size(level.names, _END, 2**level.label_bits - 1, 2**level.context_bits - 1) + level.taught_bit
        )
        places = level.names * (level.regions if level.ordered else level.longest)
        bounded = level.pooled and not level.free_columns
        places = min(places, level.lanes * level.lane_postings) if bounded else places
        total += level.names * record + places * size(level.columns - 1 + _FEATURE_OFFSET)
        total += (1 + level.replaces) * size(_END)
    return total


def _numbers(config: Config, contents: Contents) -> Iterable[int]:
    if isinstance(config, MonitorConfig):
        return to_words(config, contents)
    if isinstance(config, PMConfig):
        return _module_numbers(config, contents)
    return _level_numbers(_levels(config), contents)


def _levels(config: Config) -> list[IndexConfig]:
    return [part for part in config.parts if isinstance(part, IndexConfig)]


def _level_numbers(configs: list[IndexConfig], contents: Contents) -> Iterator[int]:
    for config, level in zip(configs, split_levels(contents), strict=True):
        patterns, taught = patterns_of(level), taught_of(level)
        protected, replaceable = writing_order(config, level)
        for rows in (protected[np.argsort(level["names"][protected])], *[replaceable] * config.replaces):
            for row in rows:
                features = patterns.features[patterns.offsets[row] : patterns.offsets[row + 1]]
                yield int(level["names"][row]) + 1
                yield from (features + _FEATURE_OFFSET).tolist()
                yield from (_END, int(level["labels"][row]), int(level["contexts"][row]))
                if config.taught_bit:
                    yield int(taught[row])
            yield _END


def _module_writes(config: PMConfig) -> list[tuple[Any, Any, int]]:
    """Each part of a module's state: the operation that writes it, its field in a result, and its length."""
    fields = {op: config.result_layout[part] for op, part in WRITES.items()}
    return [(op, field, field.count or 1) for op, field in fields.items() if field.width]


def _module_numbers(config: PMConfig, contents: Contents) -> list[int]:
    parts = [
        contents[field.name].reshape(config.total_modules, -1).astype(np.int64) % 2**field.width
        for _, field, _ in _module_writes(config)
    ]
    return list(np.hstack(parts).ravel().tolist())


def _packed(numbers: Iterable[int]) -> bytes:
    packed = bytearray()
    for number in numbers:
        while number > 0x7F:
            packed.append(number & 0x7F | 0x80)
            number >>= 7
        packed.append(number)
    return bytes(packed)
