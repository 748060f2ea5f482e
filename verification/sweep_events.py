"""The corners of the list engine's sweep and dense columns, which `events` adds to its own."""

from collections.abc import Iterator
from typing import Any

from amaranth import Cat, Module

from neural_cortex.hdl.index.engines.lists.banks import CounterBanks
from neural_cortex.hdl.index.engines.lists.dense import DenseColumns
from neural_cortex.hdl.index.engines.lists.sweep import CounterSweep
from neural_cortex.hdl.lib.pipeline import delay

from .parts import Part


def _banks(m: Module, banks: Part) -> Iterator[tuple[str, Any]]:
    ports, ahead, counts = banks.ports, banks.probes.ahead, banks.probes.valids[1]
    for distance, same in ahead.items():
        nearer = Cat(ahead[less] for less in range(1, distance)).any()
        yield f"hazards: a bank's word is raised again after {distance}", counts & same & ~nearer
    yield (
        "never: a bank is swept while it counts",
        ports.posting.valid & ports.swept.bit_select(ports.bank, 1),
    )
    if len(ports.swept) > 1:
        yield "hazards: one bank counts while the other is swept", ports.posting.valid & ports.swept.any()


def _sweep(m: Module, sweep: Part) -> Iterator[tuple[str, Any]]:
    counted = sweep.probes.counted
    yield "full: a search waits for a bank", sweep.probes.needs_bank & counted[-1]
    yield "never: a search has no bank", sweep.ports.walked & counted[-1]
    yield "reset: during a sweep", sweep.probes.read


def _dense(m: Module, dense: Part) -> Iterator[tuple[str, Any]]:
    ports, probes = dense.ports, dense.probes
    for name, length in (("none", 0), ("one", 1), ("two", 2), ("all that it can", probes.most)):
        yield f"dense: a query has {name}", probes.listed & (probes.length == length)
    holds_name = delay(m, ports.holds_name, 2)
    yield "dense: a bit is set", probes.edits & holds_name
    yield "dense: a bit is cleared", probes.edits & ~holds_name
    yield "dense: two queries wait for their bursts", probes.waiting[-1]
    yield "never: a query's dense columns overwrite another's", probes.listed & probes.waiting[-1]


SWEEP_WATCHERS = {CounterBanks: _banks, CounterSweep: _sweep, DenseColumns: _dense}
