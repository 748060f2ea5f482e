"""What to watch inside the RTL: corners that the tests must reach, and faults that must never occur."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module

from neural_cortex.golden.index.codes import Status
from neural_cortex.hdl.index.control import Control
from neural_cortex.hdl.index.engines.lists.column_memory import ColumnMemory
from neural_cortex.hdl.index.engines.lists.counters import FrequencyCounters
from neural_cortex.hdl.index.engines.lists.maintenance import Maintenance
from neural_cortex.hdl.index.engines.lists.repeats import RepeatFilter
from neural_cortex.hdl.index.engines.lists.scrubber import Scrubber
from neural_cortex.hdl.index.engines.lists.slots import PagedSlots
from neural_cortex.hdl.index.name_queue import Change, NameQueue
from neural_cortex.hdl.index.name_writer import NameWriter
from neural_cortex.hdl.lib.pipeline import delay
from neural_cortex.hdl.lib.queue import Queue
from neural_cortex.hdl.pm.levels import LevelPipeline
from neural_cortex.hdl.pm.module import PMModule
from neural_cortex.hdl.pm.network import Networks

from .external_events import EXTERNAL_WATCHERS
from .formal.queues import backlog, fits
from .monitor_events import MONITOR_WATCHERS
from .pace import PACE_WATCHERS
from .parts import Part
from .ranking_events import RANKING_WATCHERS
from .rig import Events
from .sweep_events import SWEEP_WATCHERS

NEVER = "never"
RESET = "reset"
"""Events are named `group: what`. Those of this group are states, and count only if a reset strikes there."""

_Named = Iterator[tuple[str, Any]]


def watch(m: Module, core: Part, *, pace: bool = True) -> Events:
    """An event occurs if it does in any copy of its part. The rules of `pace` slow a simulation."""
    found, tables = defaultdict(list), (_WATCHERS, PACE_WATCHERS if pace else {})
    for part in core:
        kind = type(part.ports)
        machine = kind.__module__.removeprefix("neural_cortex.hdl.")
        for state, ongoing in part.states.items():
            found[f"{RESET}: {machine} in {state}"].append(ongoing)
        for watcher in (table[kind] for table in tables if kind in table):
            for name, event in watcher(m, part):
                found[name].append(event.bool())
    return {name: reduce(or_, events) for name, events in found.items()}


def _queue(m: Module, queue: Part) -> _Named:
    yield f"{NEVER}: a queue overflows", ~fits(queue)


def _control(m: Module, control: Part) -> _Named:
    config, engine, names = control.probes.config, control.ports.engine, control.ports.name_writer
    result, results = control.ports.result, control["results"]
    for status in config.possible_statuses:
        if status != Status.UNCERTAIN or config.label_bits:
            given = result.valid & result.payload.last & (result.payload.status == status)
            yield f"results: {status.name.lower()}", given
    yield "results: the largest score", result.valid & (result.payload.score == config.max_score)
    yield f"{RESET}: during a search", control.probes.searches != 0
    yield f"{RESET}: with a result on offer", result.valid
    yield "full: no name is free", control.states["STORE"] & names.full
    yield "full: the result queue", backlog(results["queue"]) + result.valid == results.probes.capacity
    if config.pooled:
        refused = control.states["STORE"] & (control.probes.countdown == 0) & ~names.full & ~engine.fits
        yield "full: no room for the postings", refused
    yield "hazards: searches overlap", control.probes.searches > 1
    if "top_k" in control.probes.settings:
        lowered = control.probes.settings["top_k"] < config.top_k
        yield "ranking: top_k is lowered at run time", lowered & (control.probes.searches != 0)
    yield from _evidence(control)
    yield (
        "hazards: a write waits for a search",
        engine.request.valid & ~engine.request.payload.query & (control.probes.searches != 0),
    )


def _evidence(control: Part) -> _Named:
    config, acceptance, states = control.probes.config, control.ports.acceptance, control.states
    beat, decided = acceptance.beat, acceptance.valid & acceptance.beat.last
    if config.witnesses:
        quorum, uncertain = acceptance.quorum, decided & (beat.status == Status.UNCERTAIN)
        identified = decided & (beat.status == Status.IDENTIFIED)
        yield "evidence: the quorum is met exactly", identified & (beat.agreement == quorum)
        yield "evidence: the quorum is missed by one", uncertain & (beat.agreement + 1 == quorum)
        yield "evidence: every witness agrees", decided & (beat.agreement == config.witnesses)
        if config.taught_bit:
            yield "evidence: a taught copy needs no quorum", identified & (beat.agreement < quorum)
    if config.taught_bit:
        yield "evidence: a copy that was not taught", decided & acceptance.exact & ~beat.taught
        yield "evidence: teach relabels a copy", states["REPLY"] & control.ports.storing


def _name_writer(m: Module, writer: Part) -> _Named:
    passes = writer.states["SCAN"] & writer.probes.scanned & ~writer.probes.has_free
    yield "full: a word of the name writer", passes


def _name_queue(m: Module, queue: Part) -> _Named:
    ports = queue.ports
    removes, is_oldest = ports.start & (ports.change == Change.REMOVE), ports.queued == ports.name
    yield "replace: the oldest name makes room", ports.start & (ports.change == Change.RENEW)
    yield "replace: the oldest name is forgotten", removes & ports.present & is_oldest
    yield "replace: another name is forgotten", removes & ports.present & ~is_oldest
    yield "replace: a name is forgotten while all are protected", removes & ~ports.present


def _counters(m: Module, counters: Part) -> _Named:
    ports, ahead, stored = counters.ports, counters.probes.ahead, counters.probes.stored
    valids = counters.probes.valids
    adds = [delay(m, ports.valid & (ports.weight != 0), clocks) for clocks in range(ports.LATENCY + 2)]
    for distance, same in ahead.items():
        nearer = Cat(ahead[less] for less in range(1, distance)).any()
        yield (
            f"hazards: a counter is raised again after {distance}",
            adds[1] & adds[distance + 1] & same & ~nearer,
        )
    yield "hazards: a counter is raised five clocks running", adds[1] & Cat(ahead.values()).all()

    from_ram = valids[2] & ~delay(m, Cat(ahead.values()).any()) & ~counters.probes.allocating
    holds_a_score = from_ram & (stored.score != 0)
    yield "hazards: a counter is raised from RAM", holds_a_score & adds[2] & (stored.epoch == ports.epoch)
    yield "epochs: a posting meets an old score", holds_a_score & adds[2] & (stored.epoch != ports.epoch)
    last_chance = stored.epoch == (ports.epoch + 1)[: len(ports.epoch)]
    yield "epochs: a score is scrubbed just before its epoch returns", holds_a_score & ~adds[2] & last_chance

    total = counters.probes.old_score + delay(m, ports.weight, 3)
    yield f"{NEVER}: a score overflows", adds[3] & (total > ports._config.max_score)


def _column_memory(m: Module, columns: Part) -> _Named:
    yield "full: a lane's queue of chains holds up the prober", columns.ports.almost_full
    yield f"{NEVER}: a sound search runs out of time", columns.ports.abort & columns.probes.following


def _scrubber(m: Module, scrubber: Part) -> _Named:
    yield "epochs: the epoch wraps", scrubber.ports.started & scrubber.ports.epoch.all()
    if scrubber.probes.wait:
        yield "epochs: scrubbing holds up a search", scrubber.probes.countdown != 0


def _maintenance(m: Module, maintenance: Part) -> _Named:
    ports, states = maintenance.ports, maintenance.states
    unlinks = states["FREE_SLOT"] & ports.access.replace
    yield "forget: the newest posting of a column", unlinks & ports.at_head & ~ports.access.word.end
    yield "forget: a posting in the middle", unlinks & ~ports.at_head & ~ports.access.word.end
    yield "forget: the oldest posting", unlinks & ~ports.at_head & ports.access.word.end
    yield "forget: the only posting", unlinks & ports.at_head & ports.access.word.end


def _repeats(m: Module, repeats: Part) -> _Named:
    same = repeats.probes.same
    for distance in range(1, len(same) + 1):
        yield f"repeats: after {distance}", repeats.ports.valid & (same[:distance] == 1 << distance - 1)
    marked = repeats.probes.valids[2] & ~repeats.probes.recent & repeats.probes.seen
    yield "repeats: found in RAM", marked
    yield "repeats: in a set that is already at max_features", marked & ~repeats.probes.has_space
    yield "repeats: a feature too many", repeats.ports.distinct & ~repeats.probes.has_space


def _pool(m: Module, slots: Part) -> _Named:
    ports, most = slots.ports, slots.ports._geometry.config.lane_postings
    yield (
        "full: a store takes the last posting",
        ports.close & ports.is_new & (slots.probes.lane_taken + ports.size == most),
    )
    yield "full: a name runs on to another page", ports.step & slots.probes.offset.all()
    yield f"{NEVER}: a pool is overdrawn", Cat(taken > most for taken in slots.probes.taken).any()


def _module(m: Module, module: Part) -> _Named:
    config, moved, stores = module.ports._config, module.probes.moved[-1], delay(m, module.ports.move)
    weight = module.ports.new_code.weights[-1].as_signed()
    yield "pm: a weight is clipped at the top", stores & (moved > config.weight_limit)
    yield "pm: a weight is clipped at the bottom", stores & (moved < config.lowest_weight)
    yield "pm: a weight decays", module.ports.move & module.probes.decays & (module.probes.step != 0)
    yield "pm: a step is damped", module.ports.move & (module.ports.stored_verdict.halvings != 0)
    yield "pm: a prediction passes 1", module.ports.move & (module.probes.prediction > config.one)
    yield f"{NEVER}: a weight leaves its range", stores & (abs(weight) > config.weight_limit)
    if config.attention:
        yield "pm: a module is added", module.ports.move & module.probes.added
        yield "pm: a module is reclaimed", module.ports.move & module.probes.reclaimed


def _networks(m: Module, networks: Part) -> _Named:
    fired, fires = networks.ports.fired, networks.probes.fires_of[0]
    yield "pm: two modules of a network fire together", fired.valid & (sum(fires) > 1)
    yield "pm: a stall reaches a level", fired.valid & ~fired.ready
    yield f"{RESET}: while weights adapt", networks.probes.adapting.active[-1]


def _levels(m: Module, pipeline: Part) -> _Named:
    if pipeline.ports._config.feedback:
        levels = pipeline.all(Networks)
        bottom, top = levels[0].ports, levels[-1].ports
        guided = bottom.pattern.valid & bottom.pattern.ready & bottom.pattern.payload.guided
        yield "pm: feedback primes the level below", delay(m, guided) & bottom.expected.any()
        yield "pm: two levels work at once", ~bottom.idle & ~top.idle


_WATCHERS: dict[type, Any] = {
    Queue: _queue,
    Control: _control,
    NameWriter: _name_writer,
    NameQueue: _name_queue,
    FrequencyCounters: _counters,
    ColumnMemory: _column_memory,
    Scrubber: _scrubber,
    Maintenance: _maintenance,
    RepeatFilter: _repeats,
    PagedSlots: _pool,
    **RANKING_WATCHERS,
    **SWEEP_WATCHERS,
    **EXTERNAL_WATCHERS,
    **MONITOR_WATCHERS,
    PMModule: _module,
    Networks: _networks,
    LevelPipeline: _levels,
}
