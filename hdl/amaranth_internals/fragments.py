"""Reading and adjusting an elaborated design."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from types import SimpleNamespace
from typing import Any

from amaranth import Shape, Value
from amaranth.hdl._ir import PortDirection
from amaranth.hdl._xfrm import LHSMaskCollector
from amaranth.lib import wiring


def ports_of(component: Any) -> dict[str, tuple[Any, Any]]:
    """Each signal of a component's signature with its direction, under a plain name like `command_valid`."""
    return {
        "_".join(map(str, path)): (
            Value.cast(value),
            PortDirection.Input if member.flow == wiring.In else PortDirection.Output,
        )
        for path, member, value in component.signature.flatten(component)
    }


def fragments_in(fragment: Any) -> Iterator[Any]:
    yield fragment
    for child, *_ in fragment.subfragments:
        yield from fragments_in(child)


def driven_bits(fragments: Iterable[Any], domain: str) -> Any:
    """A mask for each signal that the fragments assign in `domain`."""
    collector = LHSMaskCollector()
    for fragment in fragments:
        for statement in fragment.statements.get(domain, ()):
            collector.visit_stmt(statement)
    return collector.lhs


def take_initial_words(memory: Any, **attributes: int) -> tuple[Sequence[int], int]:
    """Give a memory `attributes` in place of its initial words, and return those words and their width."""
    data = memory._data
    memory._attrs = {**memory._attrs, **attributes}
    memory._data = copy(data)
    memory._data._init = SimpleNamespace(_raw=())
    return data._init._raw, Shape.cast(data.shape).width
