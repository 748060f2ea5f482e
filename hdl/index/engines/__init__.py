"""The ways to keep an index's columns. All give the same answers.

To add one, give it a folder with a `record.py`, list that record here, and add its `EngineKind` to
`golden/index/engines.py`.
"""

from neural_cortex.golden.index.config import IndexConfig

from .bitmap.record import BitmapRecord
from .external.record import ExternalRecord
from .lists.record import ListRecord
from .packed.record import PackedRecord
from .record import EngineRecord

RECORDS = {record.kind.name: record for record in (ListRecord(), BitmapRecord(), PackedRecord())}
"""Those that the key `engine` chooses among."""
_EXTERNAL = ExternalRecord()


def engine_record(config: IndexConfig) -> EngineRecord:
    return _EXTERNAL if config.external else RECORDS[config.engine]
