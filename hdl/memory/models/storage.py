"""The port through which a model reaches its bytes."""

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

STORAGE = "storage"
"""Its name among a simulated core's `extra_ports`."""
JUNK = 0xA5
"""What a byte holds until it is written."""


def storage_signature(bits: int) -> wiring.Signature:
    """A synchronous RAM of words this wide, as the model sees it.

    A clock with `enable` writes those bytes of `data` that `mask` selects. From the next clock on, `word` is
    what was at `address` before.
    """
    return wiring.Signature(
        {"enable": Out(1), "address": Out(64), "data": Out(bits), "mask": Out(bits // 8), "word": In(bits)}
    )
