"""The bytes of a simulated external memory. storage.h serves the same bytes to the compiled simulators."""

import mmap
from pathlib import Path
from typing import Any, Self

import numpy as np

from neural_cortex.golden.errors import RunError
from neural_cortex.hdl.memory.models.core import storage_bits
from neural_cortex.hdl.memory.models.storage import JUNK
from neural_cortex.hdl.memory.port import ExternalMemory, memory_of

STORAGE_VARIABLE = "NEURAL_CORTEX_STORAGE"
"""It names the storage's file to a simulator in another process."""


class Storage:
    """What an external memory holds. Only the pages that are used take time or space.

    `load` and `read` may be called between exchanges. They take no clock.
    """

    def __init__(self, pages: mmap.mmap, word_bytes: int) -> None:
        self._pages, self._word_bytes = pages, word_bytes
        self.array = np.frombuffer(pages, np.uint8)
        """The bytes as the model keeps them: XORed with `JUNK`."""

    @classmethod
    def of(cls, core: Any, file: Path | None = None) -> Self | None:
        """The storage for a core's memory port, with its image. Other processes can open a `file`."""
        memory: ExternalMemory | None = memory_of(core)
        if memory is None:
            return None
        word_bytes = storage_bits(memory) // 8
        size = -(-memory.size // word_bytes) * word_bytes
        try:
            if file is None:
                storage = cls(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), word_bytes)
            else:
                with file.open("wb") as opened:
                    opened.truncate(size)
                storage = cls.in_file(file, word_bytes)
        except OSError as error:
            raise RunError(f"cannot simulate a memory of {size:,} bytes: {error.strerror}") from None
        if memory.image:
            storage.load(memory.image())
        return storage

    @classmethod
    def in_file(cls, file: Path, word_bytes: int) -> Self:
        with file.open("r+b") as opened:
            return cls(mmap.mmap(opened.fileno(), 0), word_bytes)

    def load(self, image: bytes, start: int = 0) -> None:
        """Replace the bytes from `start` on."""
        np.bitwise_xor(np.frombuffer(image, np.uint8), JUNK, out=self._span(start, len(image)))

    def read(self, start: int, count: int) -> bytes:
        return bytes((self._span(start, count) ^ JUNK).data)

    def serve(self, address: int, data: int, mask: int) -> int:
        """One enabled clock of the model's storage port. Returns its next `word`."""
        start, count = address * self._word_bytes, self._word_bytes
        if start >= len(self._pages):
            raise RunError("the core used an address beyond the end of its memory")
        word = int.from_bytes(self._pages[start : start + count], "little")
        for byte in range(mask.bit_length()):
            if mask >> byte & 1:
                self._pages[start + byte] = data >> 8 * byte & 0xFF
        return word

    def _span(self, start: int, count: int) -> Any:
        if not 0 <= start <= start + count <= len(self.array):
            raise ValueError(f"{count:,} bytes from {start:,} do not fit a memory of {len(self.array):,}")
        return self.array[start : start + count]
