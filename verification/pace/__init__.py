"""The rules of logic that only saves time, restated so that the suite can check them on every clock.

A weak floor, a loose bound or a needless pause changes no result. Each rule here works out what is due from
what a part has been given, by plain counting and comparing, and any other behaviour is a fault. The rules
include the parts' latencies, so a change that moves a register must move it here too.
"""

from typing import Any

from neural_cortex.hdl.index.engines.lists.sweep import CounterSweep
from neural_cortex.hdl.index.engines.packed.engine import PackedEngine
from neural_cortex.hdl.index.selection import Selector
from neural_cortex.hdl.lib.queue import Queue

from .packed import packed_rules
from .queue import queue_rules
from .selector import selector_rules
from .sweep import sweep_rules

PACE_WATCHERS: dict[type, Any] = {
    Queue: queue_rules,
    Selector: selector_rules,
    PackedEngine: packed_rules,
    CounterSweep: sweep_rules,
}
