"""Command beats as bytes: blocks of beats, which send only the bits that vary within the block."""

import numpy as np

from ..config import Config
from ..layout import Words

BLOCK_BEATS = 256


def pack_commands(commands: Words, width: int) -> bytes:
    """A block holds its length less one, a mask, its first beat, and the masked bits of its other beats."""
    packed = bytearray()
    for start in range(0, len(commands), BLOCK_BEATS):
        block = np.ascontiguousarray(commands[start : start + BLOCK_BEATS], "<u4")
        bits = np.unpackbits(block.view(np.uint8), axis=1, count=width, bitorder="little").view(np.bool_)
        varies = (bits != bits[0]).any(axis=0)
        packed.append(len(block) - 1)
        body = np.concatenate([varies, bits[0], bits[1:, varies].ravel()])
        packed += np.packbits(body, bitorder="little").tobytes()
    return bytes(packed)


def abandoning_beat(config: Config) -> Words:
    """A last beat with an unknown opcode, which makes a half-sent operation invalid and so harmless."""
    layout = config.command_layout
    unknown = max(set(range(1 << layout["op"].width)) - set(config.ops))
    return layout.pack(1, {"last": 1, "op": unknown})
