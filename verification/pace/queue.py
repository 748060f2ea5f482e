"""A queue offers an item as soon as it has one."""

from amaranth import Module

from ..formal.queues import backlog
from ..parts import Part
from .logic import Rules, later


def queue_rules(m: Module, queue: Part) -> Rules:
    out = queue.ports.out
    due = later(m, backlog(queue).any() | (out.valid & ~out.ready))
    yield "never: a queue offers an item on the wrong clock", out.valid != due
