"""Connecting only some of a component's ports."""

from collections.abc import Collection
from types import SimpleNamespace
from typing import Any

from amaranth import Module
from amaranth.lib import wiring


def subset(component: wiring.Component, names: Collection[str]) -> Any:
    """An interface of these ports alone, for `wiring.connect`."""
    signature = wiring.Signature({name: component.signature.members[name] for name in names})
    return SimpleNamespace(signature=signature, **{name: getattr(component, name) for name in names})


def forward(m: Module, parent: wiring.Component, child: wiring.Component, names: Collection[str]) -> None:
    """Connect ports of `child` to the ports of `parent` that have the same names."""
    wiring.connect(m, wiring.flipped(subset(parent, names)), subset(child, names))
