"""The index's memories by formula, for searches that try hundreds of sizes. A test holds it to the RTL."""

from amaranth.utils import ceil_log2

from neural_cortex.golden.index.config import IndexConfig

from ..devices.tiling import RamShape
from ..index.engines.lists.counters import entry_layout
from ..index.engines.lists.geometry import Geometry
from ..index.name_writer import GROUP
from ..index.selection import needs_sweep


def _list_engine(config: IndexConfig) -> list[RamShape]:
    geometry = Geometry(config)
    feature_bits = ceil_log2(config.columns)
    counter_bits = entry_layout(config).size + config.max_score.bit_length() + config.epoch_bits
    lane = [
        RamShape(geometry.link.size, geometry.links.words, spram_able=True),
        RamShape(counter_bits, config.rows),
    ]
    shared = [
        RamShape(max(feature_bits + config.ordered, 1), 2 << ceil_log2(geometry.places)),
        RamShape(geometry.head.size * config.lanes, geometry.heads.words),
    ]
    if not config.ordered:
        shared += [RamShape(1, config.columns), RamShape(max(feature_bits, 1), config.longest)]
    if config.pooled:
        page_bits, row_bits = (max(ceil_log2(count), 1) for count in (geometry.pages, config.rows))
        shared.append(RamShape(page_bits, config.names))
        lane += [RamShape(page_bits, geometry.pages), RamShape(row_bits, geometry.pages)]
    return shared + lane * config.lanes


def _bitmap_engine(config: IndexConfig) -> list[RamShape]:
    depth = min(config.columns << ceil_log2(config.rows), config.rows << ceil_log2(config.columns))
    size_bits = config.longest.bit_length()
    entry_bits = (
        ceil_log2((1 << size_bits) - 1 if needs_sweep(config) else config.longest) + config.context_bits
    )
    regions = [RamShape(config.lanes, depth)] * config.regions
    return regions + [RamShape(max(entry_bits, 1), config.rows)] * config.lanes


def index_rams(config: IndexConfig) -> list[RamShape]:
    tag_bits = config.label_bits + config.context_bits
    tags = [RamShape(tag_bits, config.names)] if tag_bits else []
    engine = _bitmap_engine if config.engine == "bitmap" else _list_engine
    return [*engine(config), RamShape(GROUP, -(-config.names // GROUP)), *tags]
