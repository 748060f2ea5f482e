"""The corners of the external engine, which `events` adds to its own."""

from collections.abc import Iterator
from typing import Any

from amaranth import Module

from neural_cortex.hdl.index.engines.external.backlog import Backlog
from neural_cortex.hdl.index.engines.external.editor import Editor
from neural_cortex.hdl.index.engines.external.fetcher import Fetcher
from neural_cortex.hdl.index.engines.external.finder import Finder
from neural_cortex.hdl.index.engines.external.sweep import Sweep
from neural_cortex.hdl.lib.pipeline import delay_flag

from .formal.streams import moves
from .parts import Part

_Named = Iterator[tuple[str, Any]]


def _backlog(m: Module, backlog: Part) -> _Named:
    yield "never: a backlog overflows", backlog.ports.level > backlog.ports._depth


def _fetcher(m: Module, fetcher: Part) -> _Named:
    ports = fetcher.ports
    follows = fetcher["unanswered"].ports.push & ~delay_flag(m, moves(ports.burst))
    yield "external: a list goes on in an older chunk", follows
    held_up = ports.burst.valid & ~ports.burst.ready
    # Following a pointer holds a burst up too, but for one clock only.
    yield "external: the most bursts are under way", held_up & delay_flag(m, held_up)
    yield "never: a sound pointer is taken for a wrong one", ports.corrupted


def _editor(m: Module, editor: Part) -> _Named:
    yield "external: a chunk is freed", editor.states["RELEASE"]
    yield "external: a freed chunk is used again", editor.states["REUSE"]


def _finder(m: Module, finder: Part) -> _Named:
    yield "external: a slow reader pauses the memory", finder.ports.pause


def _sweep(m: Module, sweep: Part) -> _Named:
    ports, counters = sweep.ports, sweep["counters"].ports
    yield "external: a later segment has a contender", ports.wanted.valid & (ports.segment != 0)
    was_swept = delay_flag(m, counters.swept, 2)
    yield "external: a row's entries are not read", was_swept & ~sweep["unranked"].ports.push
    is_held_up = delay_flag(m, ports.sweeping) & counters.waiting & ~counters.pop
    yield "external: the most rows wait for their entries", ports.sweeping & is_held_up


EXTERNAL_WATCHERS = {Backlog: _backlog, Fetcher: _fetcher, Editor: _editor, Finder: _finder, Sweep: _sweep}
