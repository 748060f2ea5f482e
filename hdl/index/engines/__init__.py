"""The ways to keep an index's columns: a folder and a record for each. All give the same answers."""

from collections.abc import Callable
from typing import NamedTuple

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import BITMAP, LIST

from ..engine import Engine
from .bitmap.engine import BitmapEngine
from .lists.engine import ListEngine


class EngineRecord(NamedTuple):
    rtl: Callable[[IndexConfig, Contents | None], Engine]


RECORDS = {LIST.name: EngineRecord(ListEngine), BITMAP.name: EngineRecord(BitmapEngine)}


def engine_record(config: IndexConfig) -> EngineRecord:
    return RECORDS[config.engine]
