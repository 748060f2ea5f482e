"""Moving contents to another configuration: what must stay the same, and which settings they get."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from .config import Config, Contents
from .errors import InputError
from .hierarchy.contents import level_prefixes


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
    if keep_settings:
        return contents
    changed = [
        {
            now.name
            for was, now in zip(before.settings, after.settings, strict=True)
            if was.initial != now.initial
        }
        for before, after in zip(old.parts, new.parts, strict=True)
    ]
    return _with_initial_settings(contents, new, changed)


def with_given_settings(contents: Contents, config: Config, keys: Mapping[str, Any]) -> Contents:
    """The `keys` that made `config` were given explicitly, so they override the saved settings."""
    parts = config.parts
    tables = keys.get("levels", [*[{}] * (len(parts) - 1), keys])
    return _with_initial_settings(contents, config, [t if isinstance(t, Mapping) else {} for t in tables])


def _with_initial_settings(contents: Contents, config: Config, keys: list[Any]) -> Contents:
    """For each part, the settings that `keys` names take the configuration's values."""
    parts, renewed = config.parts, dict(contents)
    for prefix, part, named in zip(level_prefixes(len(parts)), parts, keys, strict=True):
        saved = contents.get(f"{prefix}settings")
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
