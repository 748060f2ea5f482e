"""The index's memories by formula, for searches that try hundreds of sizes. A test holds it to the RTL."""

from neural_cortex.golden.index.config import IndexConfig

from ..devices.tiling import RamShape
from .engines import engine_record
from .name_queue import ring_bits
from .name_writer import GROUP


def index_rams(config: IndexConfig) -> list[RamShape]:
    tags = [RamShape(config.tag_bits, config.names)] if config.tag_bits else []
    ring = [RamShape(ring_bits(config), 1 << ring_bits(config), spram_able=True)] if config.replaces else []
    return [*engine_record(config).rams(config), RamShape(GROUP, -(-config.names // GROUP)), *tags, *ring]
