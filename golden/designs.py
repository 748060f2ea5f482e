"""One record for each kind of design, and configuration files."""

import re
import textwrap
import tomllib
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import tomli_w

from .config import Config, Contents
from .errors import InputError
from .files import File
from .hierarchy import contents as hierarchy
from .hierarchy.config import HierarchyConfig
from .hierarchy.model import HierarchyModel
from .images.config import ImageConfig
from .images.model import ImageModel
from .index import contents as index
from .index.config import IndexConfig
from .index.model import IndexModel
from .monitor import contents as monitor
from .monitor.config import MonitorConfig
from .monitor.model import MonitorModel
from .pm import contents as pm
from .pm.config import PMConfig
from .pm.model import PMModel

MAX_CONFIG_BYTES = 1 << 20
Loaded = TypeVar("Loaded")
Chosen = TypeVar("Chosen", bound=Config)

ModelMaker = Callable[..., Any]
"""Takes a configuration, and the contents if there are any, and gives a golden model. A class will do."""


class Design(NamedTuple):
    """What this layer knows of one kind of design."""

    config: type[Config]
    model: ModelMaker
    check_contents: Callable[[Any, Contents], object]
    """Raises `InputError` unless a configuration can hold the given contents."""


DESIGNS = {
    "index": Design(IndexConfig, IndexModel, index.check_contents),
    "pm": Design(PMConfig, PMModel, pm.check_contents),
    "hierarchy": Design(HierarchyConfig, HierarchyModel, hierarchy.check_contents),
    "images": Design(ImageConfig, ImageModel, hierarchy.check_contents),
    "monitor": Design(MonitorConfig, MonitorModel, monitor.check_contents),
}
"""By the name of the configuration's table."""


def make_model(config: Config, contents: Contents | None = None, *, kind: ModelMaker | None = None) -> Any:
    """A golden model that starts empty, or with `contents`. `kind` makes it in place of the design's own."""
    make = kind or DESIGNS[config.table].model
    return make(config) if contents is None else make(config, contents)


def check_contents(config: Config, contents: Contents) -> None:
    DESIGNS[config.table].check_contents(config, contents)


def design_table(tables: Mapping[str, Any]) -> tuple[str, Mapping[str, Any]]:
    """The name and the keys of a configuration's one table."""
    expected = " or ".join(f"[{table}]" for table in DESIGNS)
    for key, value in tables.items():
        if not isinstance(value, Mapping):
            raise InputError(f"the key {key!r} must stand under a table heading, {expected}")
        if key not in DESIGNS:
            raise InputError(f"there is no table [{key}]; a configuration has {expected}")
    if len(tables) != 1:
        raise InputError(f"a configuration has exactly one table, {expected}; this has {len(tables)}")
    ((table, values),) = tables.items()
    return table, values


def config_from_tables(tables: Mapping[str, Any]) -> Config:
    table, values = design_table(tables)
    return DESIGNS[table].config.from_table(values)


def load_config(path: File) -> Config:
    return load_tables(path, config_from_tables)


def configured(kind: type[Chosen], config: Config | File | None, keys: Mapping[str, Any]) -> Chosen:
    """A configuration or its file, checked to be of this `kind`, with `keys` changed; or `keys` alone."""
    if config is None:
        return kind.from_table(keys)
    if isinstance(config, str | PathLike):
        config = load_config(config)
    if not isinstance(config, kind):
        found = f"[{config.table}]" if isinstance(config, Config) else repr(config)
        raise InputError(f"this needs a configuration with the table [{kind.table}], not {found}")
    return config.changed(keys) if keys else config


def load_tables(path: File, interpret: Callable[[dict[str, Any]], Loaded]) -> Loaded:
    """What `interpret` makes of a TOML file. Every message names the file."""
    if Path(path).stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(
            f"{path}: too large for a configuration, which is at most {MAX_CONFIG_BYTES:,} bytes"
        )
    try:
        return interpret(_parsed(Path(path).read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path}: a configuration is TOML, saved as UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _parsed(text: str) -> dict[str, Any]:
    """tomllib's message gives only a line's number, so the line is added to show the key."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1 if number else -1].strip()
        is_bad_value = "=" in line and str(error).startswith(("Invalid value", "Expected newline"))
        hint = "; text needs straight quotes, and a number takes no unit or comma" if is_bad_value else ""
        raise InputError(f"{error}, in {line[:80]!r}{hint}" if line else str(error)) from None


def config_to_toml(config: Config) -> str:
    def fill(numbers: re.Match[str]) -> str:
        return (
            textwrap.fill(" ".join(numbers[0].split()), 100, initial_indent="    ", subsequent_indent="    ")
            + "\n"
        )

    # tomli_w gives each number of a list a line, and `dense` can have thousands.
    return re.sub(r"(?<=dense = \[\n)[ \d,\n]+", fill, tomli_w.dumps({config.table: config.to_table()}))
