"""Reading a simulated core's ports from cocotb, and serving its memory model's storage."""

import os
from pathlib import Path
from typing import Any, Self

from cocotb.triggers import RisingEdge

from neural_cortex.golden.errors import RunError

from .storage import STORAGE_VARIABLE, Storage


def known(port: Any) -> int:
    bits = str(port.value)
    try:
        return int(bits, 2)
    except ValueError:
        raise RunError(f"on icarus the core's {port._name} is undefined: {bits}") from None


class StoragePort:
    """Joins a top module's storage port to the file that the environment names."""

    def __init__(self, top: Any) -> None:
        self._top = top
        self._storage = Storage.in_file(Path(os.environ[STORAGE_VARIABLE]), len(top.storage_word) // 8)
        top.storage_word.value = 0

    @classmethod
    def of(cls, top: Any) -> Self | None:
        return cls(top) if hasattr(top, "storage_word") else None

    def serve(self) -> None:
        """Call this at each rising edge of the clock."""
        top = self._top
        if known(top.storage_enable):
            mask = known(top.storage_mask)
            data = known(top.storage_data) if mask else 0
            top.storage_word.value = self._storage.serve(known(top.storage_address), data, mask)

    async def serve_each_clock(self) -> None:
        while True:
            await RisingEdge(self._top.clk)
            self.serve()
