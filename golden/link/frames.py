"""Frames: the host's requests and the board's replies."""

import struct
import zlib
from enum import IntEnum
from typing import NamedTuple

BAUD = 3_000_000
LINE_BITS_PER_BYTE = 10
END = 0x7E
ESCAPE = 0x7D
ESCAPE_FLIP = 0x20
CRC_BYTES = 4
CRC_POLYNOMIAL = 0xEDB88320
CRC_RESIDUE = 0xDEBB20E3
"""What the CRC register holds after a whole, undamaged frame."""
TAGS = 16
SHORT_REPLY_BYTES = 16
FRAMES_IN_FLIGHT = 4

REQUEST_HEADER = struct.Struct("<BH")
REPLY_HEADER = struct.Struct("<BBBH")


class Kind(IntEnum):
    DATA = 0
    """Carries commands, which the board takes if the tag is the one that it expects."""
    REWIND = 1
    """Asks again for the results that have not been acknowledged."""
    DESCRIBE = 2
    RESTART = 3
    """Empties the link's buffers and zeroes its counters, and leaves the core alone."""
    RESET = 4
    """Restarts the link and resets the core."""


class Control(NamedTuple):
    """The first byte of a request, which its reply repeats."""

    tag: int
    kind: int
    short: bool = False
    """Asks for at most `SHORT_REPLY_BYTES` of results, which have a better chance on a bad line."""

    def to_byte(self) -> int:
        return self.tag | self.kind << 4 | self.short << 7


class Reply(NamedTuple):
    control: Control
    expected_tag: int
    idle: bool
    """Every command received has been executed, and its results are buffered."""
    mid_operation: bool
    """The core has had the first beats of an operation, and not the last."""
    moved: bool
    """A beat has entered or left the core since the previous reply."""
    in_session: bool
    """The link has been restarted since the board came up. Until then it takes no commands."""
    consumed: int
    """The top eight bits of the command buffer's read pointer."""
    offset: int
    """Where the payload starts in the stream of results."""
    payload: bytes


def largest_payload(buffer_bytes: int) -> int:
    """The most that a host puts in a request, so that several fit the board's buffer at once."""
    return (buffer_bytes - 4 * CRC_BYTES) // FRAMES_IN_FLIGHT


def _escaped(byte: int) -> bytes:
    return bytes([ESCAPE, byte ^ ESCAPE_FLIP])


def encode_request(control: Control, acknowledged: int, payload: bytes = b"") -> bytes:
    body = REQUEST_HEADER.pack(control.to_byte(), acknowledged) + payload
    body += zlib.crc32(body).to_bytes(CRC_BYTES, "little")
    for special in (ESCAPE, END):
        body = body.replace(bytes([special]), _escaped(special))
    # The leading END separates this frame from any noise or broken frame before it.
    return bytes([END, *body, END])


def decode_reply(frame: bytes) -> Reply | None:
    """The bytes between two ENDs as a reply, or None if they are damaged."""
    for special in (END, ESCAPE):
        frame = frame.replace(_escaped(special), bytes([special]))
    body, crc = frame[:-CRC_BYTES], frame[-CRC_BYTES:]
    if len(body) < REPLY_HEADER.size or zlib.crc32(body) != int.from_bytes(crc, "little"):
        return None
    control, status, consumed, offset = REPLY_HEADER.unpack_from(body)
    return Reply(
        control=Control(control % TAGS, control >> 4 & 7, bool(control >> 7)),
        expected_tag=status % TAGS,
        idle=bool(status & 0x10),
        mid_operation=bool(status & 0x20),
        moved=bool(status & 0x40),
        in_session=bool(status & 0x80),
        consumed=consumed,
        offset=offset,
        payload=body[REPLY_HEADER.size :],
    )
