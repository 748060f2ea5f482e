"""The core for any configuration."""

from collections.abc import Callable
from typing import Any

from neural_cortex.golden.config import Config, Contents

from .core import Core
from .hierarchy.core import HierarchyCore
from .images.core import ImageCore
from .index.core import IndexCore
from .lib.retention import RetainingCore
from .limits import check_rtl_size
from .pm.core import PMCore

_CORES: dict[str, Callable[[Any, Contents | None], Core]] = {
    "index": IndexCore,
    "pm": PMCore,
    "hierarchy": HierarchyCore,
    "images": ImageCore,
}


def make_core(
    config: Config, contents: Contents | None = None, *, kind: Callable[..., Core] | None = None
) -> Core:
    """A core that starts empty, or with `contents`. `kind` makes it in place of the design's own class."""
    check_rtl_size(config)
    make: Callable[..., Core] = kind or _CORES[config.table]
    core = make(config) if contents is None else make(config, contents)
    return RetainingCore(core, preloaded=contents is not None) if config.retains(contents) else core
