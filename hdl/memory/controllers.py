"""The controller for each kind of memory, for estimating and routing a core with no board around it."""

from typing import Any

from .axi_master import AxiMaster
from .port import ExternalMemory
from .sdram import FASTEST_MHZ, Geometry, SdramController


def controller_for(memory: ExternalMemory) -> Any:
    """It serves its `port`. Its other ports face the memory."""
    return AxiMaster(memory) if memory.kind == "axi" else SdramController(memory, Geometry(), FASTEST_MHZ)
