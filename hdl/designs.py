"""One record for each kind of design, and the core for any configuration."""

from collections.abc import Callable
from typing import Any, NamedTuple

from neural_cortex.golden.config import Config, Contents

from .core import Core
from .hierarchy.core import HierarchyCore
from .images.core import ImageCore
from .index.core import IndexCore
from .lib.retention import RetainingCore
from .limits import check_index_sizes
from .pm.core import PMCore


class Design(NamedTuple):
    """What this layer knows of one kind of design."""

    core: Callable[..., Core]
    check_size: Callable[[Any], None] | None
    """Refuses a configuration that is too large for RTL. None if its own limits already keep it small."""


DESIGNS = {
    "index": Design(IndexCore, check_index_sizes),
    "pm": Design(PMCore, None),
    "hierarchy": Design(HierarchyCore, check_index_sizes),
    "images": Design(ImageCore, check_index_sizes),
}


def make_core(
    config: Config, contents: Contents | None = None, *, kind: Callable[..., Core] | None = None
) -> Core:
    """A core that starts empty, or with `contents`. `kind` makes it in place of the design's own class."""
    design = DESIGNS[config.table]
    if design.check_size:
        design.check_size(config)
    make = kind or design.core
    core = make(config) if contents is None else make(config, contents)
    return RetainingCore(core, contents) if config.retains(contents) else core
