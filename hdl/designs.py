"""One record for each kind of design, and the core for any configuration."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.state import State

from .core import Core
from .hierarchy.core import HierarchyCore
from .images.core import ImageCore
from .index.core import IndexCore
from .lib.retention import RetainingCore
from .limits import check_index_sizes
from .monitor.core import MonitorCore
from .pm.core import PMCore


class Design(NamedTuple):
    """What this layer knows of one kind of design."""

    core: Callable[..., Core]
    check_size: Callable[[Any], None] | None
    """Refuses a configuration that is too large for RTL. None if its own limits already keep it small."""
    has_names: bool = True
    """Whether it stores patterns under names. If so, its core takes `counts_names`."""


DESIGNS = {
    "index": Design(IndexCore, check_index_sizes),
    "pm": Design(PMCore, None, has_names=False),
    "hierarchy": Design(HierarchyCore, check_index_sizes),
    "images": Design(ImageCore, check_index_sizes),
    "monitor": Design(MonitorCore, None, has_names=False),
}


def parts_of(design: Config | State) -> tuple[Config, Contents | None, dict[str, Any] | None]:
    """The configuration, the contents and the saved encoder of a blank or a trained design."""
    return (
        (design.config, design.contents, design.encoder)
        if isinstance(design, State)
        else (design, None, None)
    )


def check_size(config: Config) -> None:
    """Refuse a configuration that is too large for RTL."""
    if check := DESIGNS[config.table].check_size:
        check(config)


def make_bare_core(
    config: Config, contents: Contents | None = None, *, kind: Callable[..., Core] | None = None
) -> Core:
    """Like `make_core`, without the wrapper that keeps contents through reset."""
    check_size(config)
    make = kind or DESIGNS[config.table].core
    return make(config) if contents is None else make(config, contents)


def make_core(
    config: Config, contents: Contents | None = None, *, kind: Callable[..., Core] | None = None
) -> Core:
    """A core that starts empty, or with `contents`. `kind` makes it in place of the design's own class."""
    core = make_bare_core(config, contents, kind=kind)
    return RetainingCore(core, contents) if config.retains(contents) else core


def make_counting_core(config: Config, contents: Contents | None = None) -> Core:
    """Like `make_core`, with the output `names_used` if the design has names. It counts the top level's."""
    design = DESIGNS[config.table]
    kind = partial(design.core, counts_names=True) if design.has_names else None
    return make_core(config, contents, kind=kind)
