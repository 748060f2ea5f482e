"""A `Queue` has no back-pressure: that it works within its capacity, and that senders stay within it."""

from typing import Any

from amaranth import Signal

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.engines.lists.column_memory import ColumnMemory
from neural_cortex.hdl.index.engines.lists.geometry import Geometry
from neural_cortex.hdl.index.engines.lists.heads import head_latency
from neural_cortex.hdl.index.selection import Selector
from neural_cortex.hdl.lib.pipeline import delay_flag
from neural_cortex.hdl.lib.queue import Queue

from ..parts import Part
from .harness import Harness, implies
from .streams import ends, holds_under_stall, moves


def backlog(queue: Part) -> Any:
    """The items in a `Queue`'s memory; one more may be on offer."""
    written = queue.probes.written
    return (written - queue.probes.taken)[: len(written)]


def fits(queue: Part) -> Any:
    return backlog(queue) <= queue.probes.depth


def stand_in_for_queue(h: Harness, path: str) -> tuple[Any, Any]:
    """Let the solver stand in for a queue, as `queue_keeps_order` allows. It may not invent a `last` item.

    Returns the queue's ports, and the number of such items that it holds.
    """
    queue = h.stand_in_for(path)
    queued = h.count(queue.push & queue.item.last, ends(queue.out), 2)
    h.assume(queued != 0, when=queue.out.valid & queue.out.payload.last)
    return queue, queued


def queue_keeps_order(capacity: int) -> Harness:
    """Any one item, chosen by the solver, comes out unchanged after exactly those before it."""
    h = Harness(Queue(2, capacity))
    m, queue, out = h.m, h.design, h.design.ports.out
    held = h.count(queue.ports.push, moves(out), capacity)
    h.assume(~queue.ports.push, when=held == capacity)
    h.claim("nothing_is_lost_or_made_up", (held == backlog(queue) + out.valid) & (held <= capacity))
    h.claim("a_waiting_item_is_offered", out.valid, when=h.past(backlog(queue) != 0))
    h.claim("it_never_overflows", fits(queue))
    holds_under_stall(h, "item", out)

    watching, item, ahead = Signal(), Signal.like(out.payload), Signal.like(held)
    with m.If(~watching):
        m.d.sync += [watching.eq(queue.ports.push & h.any(1)), item.eq(queue.ports.item)]
        m.d.sync += ahead.eq(held - moves(out))
    with m.Elif(moves(out)):
        m.d.sync += [watching.eq(ahead != 0), ahead.eq(ahead - 1)]
    offered = out.valid & (ahead == 0)
    place = (queue.probes.taken + ahead - out.valid).as_unsigned()
    h.claim("order_is_kept", out.payload == item, when=watching & offered)
    h.claim("order_is_kept", (queue.word(place) == item) & (ahead < held), when=watching & ~offered)
    h.cover("the_last_item_of_a_full_queue_waits", watching & (ahead == capacity - 1))
    return h


def _flight(config: IndexConfig) -> int:
    """Clocks from issuing a probe to its head's arrival, as a column memory sees them."""
    return 1 + head_latency(config) + (2 if config.radius else 0)


def probes_keep_pace(h: Harness, columns: Any, config: IndexConfig) -> Any:
    """What a column memory relies on. The list engine's own proof shows that it holds."""
    return (
        implies(columns.issued, ~delay_flag(h.m, columns.almost_full, 2))
        & (columns.head_valid == delay_flag(h.m, columns.issued, _flight(config)))
        & implies(columns.access.probe, columns.head_valid)
    )


def chains_fit_their_queue(config: IndexConfig) -> Harness:
    """Whatever the heads and links hold."""
    h = Harness(ColumnMemory(Geometry(config), None))
    columns, waiting = h.design, h.design["waiting"]
    h.assume(probes_keep_pace(h, columns.ports, config))
    flying = sum(delay_flag(h.m, columns.ports.issued, clocks + 1) for clocks in range(_flight(config)))
    leaving = columns.probes.has_chain + columns.probes.empty_column + columns.probes.started
    held, pending = backlog(waiting) + waiting.ports.out.valid, columns.probes.pending
    h.claim("pending_is_exact", pending == flying + leaving + held)
    h.claim("chains_never_overflow", (pending <= columns.probes.capacity) & fits(waiting))
    h.cover("a_probe_reaches_an_almost_full_lane", columns.ports.almost_full & waiting.ports.push)
    return h


def rows_fit_their_queue(config: IndexConfig, read_latency: int, *, spaced: bool = False) -> Harness:
    h = Harness(Selector(config, read_latency, spaced=spaced))
    selector, rows = h.design["contenders"], h.design["contenders.rows"]
    h.assume(delay_flag(h.m, selector.ports.has_space, read_latency), when=h.design.ports.valid)
    waiting = selector.probes.waiting
    h.claim("waiting_is_exact", waiting == backlog(rows) + rows.ports.out.valid)
    h.claim("rows_never_overflow", (waiting <= selector.probes.capacity) & fits(rows))
    h.cover("a_row_arrives_with_no_room", rows.ports.push & ~selector.ports.has_space)
    return h
