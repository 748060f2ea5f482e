"""How fast operations pass through a board's serial link."""

from neural_cortex.golden.config import Config
from neural_cortex.golden.layout import Words, is_last
from neural_cortex.golden.link.commands import pack_commands
from neural_cortex.golden.link.frames import (
    CRC_BYTES,
    LINE_BITS_PER_BYTE,
    REPLY_HEADER,
    REQUEST_HEADER,
    largest_payload,
)
from neural_cortex.golden.link.results import CYCLE_BYTES, beat_bytes

CLOCKS_BETWEEN_BEATS = 3
CLOCKS_PER_RESULT_BYTE = 3
LATENCY_CLOCKS = 40
"""The extra clocks that an operation takes when it does not overlap with others."""
_ESCAPES = 1 + 2 / 256


def operations_per_second(
    config: Config,
    commands: Words,
    *,
    result_beats: float,
    cycles: float,
    clock_mhz: float,
    baud: float,
    buffer_bytes: int,
) -> float:
    """For operations like `commands`, each of which takes the core `cycles` and gives `result_beats`.

    The slowest of the two wires and the link's logic sets the rate. A USB bridge's delays can only lower it.
    """
    operations, width = int(is_last(commands).sum()), config.command_layout.width
    sent = len(pack_commands(commands, width)) / operations
    received = result_beats * beat_bytes(config.result_layout.width) + CYCLE_BYTES
    frames = max(sent / largest_payload(buffer_bytes), received / (buffer_bytes / 4))
    line_bytes = max(
        sent + frames * (REQUEST_HEADER.size + CRC_BYTES + 2),
        received + frames * (REPLY_HEADER.size + CRC_BYTES + 1),
    )
    feeding = len(commands) / operations * (width + CLOCKS_BETWEEN_BEATS)
    clocks = feeding + cycles + LATENCY_CLOCKS + received * CLOCKS_PER_RESULT_BYTE
    return min(baud / (LINE_BITS_PER_BYTE * _ESCAPES * line_bytes), clock_mhz * 1e6 / clocks)
