"""The small designs that coverage and mutation run on. Between them they have every option."""

from neural_cortex.golden.config import Config
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.pm.config import PMConfig

_RANKED = {"top_k": 3, "margin": 10, "label_bits": 2, "context_bits": 1, "threshold": 50}
_TAUGHT = {"label_bits": 2, "taught_bit": True, "threshold": 50}

DESIGNS: dict[str, Config] = {
    "list": IndexConfig(regions=10, columns=3, names=23, lanes=2, epoch_bits=2),
    "pool": IndexConfig.from_table(
        {"regions": 1, "columns": 12, "names": 30, "max_features": 7, "postings": 90, "lanes": 3}
        | {"rank": "jaccard", **_RANKED}
    ),
    "list-radius": IndexConfig(
        regions=4, columns=6, names=20, max_features=3, lanes=2, radius=2, epoch_bits=1
    ),
    "list-ranked": IndexConfig(regions=4, columns=6, names=20, lanes=2, radius=1, top_k=2),
    # The low bits of some sparse columns are those of dense ones.
    "dense": IndexConfig(
        regions=1, columns=14, names=62, max_features=6, lanes=2, dense=(0, 1, 2, 5, 7), context_bits=1
    ),
    "bitmap": IndexConfig(regions=5, columns=3, names=18, lanes=4, engine="bitmap"),
    "bitmap-radius": IndexConfig.from_table(
        {"regions": 3, "columns": 6, "names": 40, "lanes": 5, "engine": "bitmap", "radius": 1, **_RANKED}
        | {"taught_bit": True}
    ),
    "bitmap-ranked": IndexConfig.from_table(
        {"regions": 5, "columns": 3, "names": 22, "lanes": 4, "engine": "bitmap", **_RANKED}
    ),
    "packed": IndexConfig(
        regions=3, columns=13, names=525, lanes=8, engine="packed", radius=3, top_k=2, context_bits=1
    ),
    "packed-scan": IndexConfig(
        regions=3, columns=6, names=20, lanes=3, engine="packed", radius=2, top_k=2, rank="jaccard"
    ),
    "packed-jaccard": IndexConfig(
        regions=3, columns=9, names=259, lanes=4, engine="packed", radius=2, top_k=2, rank="jaccard"
    ),
    "witnesses": IndexConfig.from_table(
        {"regions": 3, "columns": 5, "names": 20, "lanes": 4, "engine": "packed", "radius": 1}
        | {"top_k": 3, "witnesses": 5, **_TAUGHT}
    ),
    "taught": IndexConfig.from_table(
        {"regions": 3, "columns": 4, "names": 12, "lanes": 2, "context_bits": 1, "witnesses": 3, **_TAUGHT}
    ),
    "replacing": IndexConfig.from_table(
        {"regions": 3, "columns": 4, "names": 11, "lanes": 2, "when_full": "replace", **_TAUGHT}
    ),
    "sdram": IndexConfig.from_table(
        {"regions": 1, "columns": 7, "names": 70, "max_features": 4, "postings": 120, "dense": (1, 5)}
        | {"memory": "sdram", "segment": 32, "top_k": 2, "rank": "jaccard", "context_bits": 1}
    ),
    # Its bitmaps take two bursts, and it has columns and rows enough to fill the engine's queues.
    "axi": IndexConfig.from_table(
        {"regions": 1, "columns": 18, "names": 1100, "max_features": 3, "postings": 400, "dense": (2,)}
        | {"memory": "axi", "axi_width": 32}
    ),
    # Only wide samples reach the farthest levels.
    "monitor": MonitorConfig(2, 40, names=16, window=3, rest=3, lanes=4, sample_bits=20),
    "monitor-frozen": MonitorConfig(1, 48, frozen=True, names=8, window=10, lanes=2, sample_bits=8),
    "pm": PMConfig(modules=4, inputs=4, fold=4),
    "pm-hierarchy": PMConfig(modules=(3, 2), inputs=4, fold=1, feedback=2, attention=40, start_modules=1),
    "pm-respond": PMConfig(modules=(4, 2), inputs=4, fold=2, respond=True),
}
