"""Moving contents to another configuration: what must stay the same, and which settings they get."""

import dataclasses
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .config import Config, Contents, Setting
from .errors import InputError
from .hierarchy.contents import level_prefixes
from .index.config import IndexConfig
from .monitor.config import MonitorConfig


def moved(contents: Contents, old: Config, new: Config, *, keep_settings: bool = False) -> Contents:
    """Unless `keep_settings`, a run-time setting in which the two differ takes the new one's value."""
    if new.table != old.table:
        raise InputError(f"the saved state is of [{old.table}], the configuration of [{new.table}]")
    for (what, before), after in zip(old.meaning.items(), new.meaning.values(), strict=False):
        if before != after:
            raise InputError(
                f"the saved state was learned with {what} {before}, not {after}, and would mean something "
                "else; keep that as it was, or learn again"
            )
    renewed = dict(contents)
    for prefix, before, after in zip(level_prefixes(len(new.parts)), old.parts, new.parts, strict=True):
        key = f"{prefix}settings"
        if key in contents:
            renewed[key] = _moved_settings(contents[key], before, after, keep_settings)
    if isinstance(new, MonitorConfig) and "resting" in contents:
        renewed["resting"] = np.minimum(contents["resting"], new.rest)
    return renewed


def _moved_settings(values: Any, old: Config, new: Config, keep: bool) -> NDArray[np.int64]:
    saved = {
        setting.name: (setting.initial, value) for setting, value in zip(old.settings, values, strict=True)
    }

    def value_of(setting: Setting) -> int:
        initial, value = saved.get(setting.name, (setting.initial, setting.initial))
        stays = initial == setting.initial or (keep and not setting.sizes_results)
        return value if stays else setting.initial

    return np.array([value_of(setting) for setting in new.settings], np.int64)


def from_format_1(contents: Contents, config: Config) -> Contents:
    """Format 1 has no run-time `top_k`, which comes last. A core then always used the configured one."""
    renewed = dict(contents)
    for prefix, part in zip(level_prefixes(len(config.parts)), config.parts, strict=True):
        if added := [setting.initial for setting in part.settings if setting.name == "top_k"]:
            renewed[f"{prefix}settings"] = np.append(contents[f"{prefix}settings"], added)
    return renewed


def from_format_2(config: Config, encoder: Mapping[str, Any] | None) -> Config:
    """A classifier gains `taught_bit`, so that teaching takes. No answer changes until it is taught."""
    if isinstance(config, IndexConfig) and config.label_bits and encoder and encoder.get("classes"):
        return dataclasses.replace(config, taught_bit=True)
    return config


def with_given_settings(contents: Contents, config: Config, keys: Mapping[str, Any]) -> Contents:
    """The `keys` that made `config` were given explicitly, so they override the saved settings."""
    parts = config.parts
    tables = keys.get("levels", [*[{}] * (len(parts) - 1), keys])
    renewed = dict(contents)
    for prefix, part, table in zip(level_prefixes(len(parts)), parts, tables, strict=True):
        saved, named = contents.get(f"{prefix}settings"), table if isinstance(table, Mapping) else {}
        if saved is not None and np.shape(saved) == (len(part.settings),):
            pairs = zip(part.settings, saved, strict=True)
            values = [
                setting.initial if _is_named(setting.name, named) else value for setting, value in pairs
            ]
            renewed[f"{prefix}settings"] = np.array(values, np.int64)
    return renewed


def _is_named(setting: str, keys: Collection[str]) -> bool:
    """PM's one key `threshold` gives the settings `threshold_0`, `threshold_1` and so on."""
    return setting in keys or re.sub(r"_\d+$", "", setting) in keys
