"""What a hierarchy has learned: each level's arrays, the lower levels' under a prefix."""

from collections.abc import Sequence

from ..config import Contents
from ..errors import InputError, about
from ..index import contents as index_contents
from .config import LayeredConfig
from .steps import Direct


def level_prefixes(count: int) -> list[str]:
    return [*(f"level{number}." for number in range(count - 1)), ""]


def join_levels(levels: Sequence[Contents]) -> Contents:
    prefixed = zip(level_prefixes(len(levels)), levels, strict=True)
    return {prefix + key: array for prefix, level in prefixed for key, array in level.items()}


def split_levels(contents: Contents) -> list[Contents]:
    top = {key: array for key, array in contents.items() if "." not in key}
    lower: list[Contents] = []
    while f"{(prefix := f'level{len(lower)}.')}names" in contents:
        lower.append({key.removeprefix(prefix): contents[key] for key in contents if key.startswith(prefix)})
    return [*lower, top]


def check_contents(config: LayeredConfig, contents: Contents) -> None:
    """Raise `InputError` unless these levels can hold exactly these contents."""
    levels = split_levels(contents)
    if len(levels) != len(config.levels):
        raise InputError(f"the saved state has {len(levels)} levels, the configuration {len(config.levels)}")
    for number, (level, held) in enumerate(zip(config.levels, levels, strict=True)):
        with about(f"[{config.table}] level {number}"):
            index_contents.check_contents(level, held)


def loading_steps(config: LayeredConfig, contents: Contents) -> list[Direct]:
    """The steps that bring an empty hierarchy to these contents."""
    levels = enumerate(zip(config.levels, split_levels(contents), strict=True))
    return [Direct(number, index_contents.loading_operations(*level)) for number, level in levels]
