"""The two kinds of failure that reach a user as a message rather than a traceback, and common checks."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral


class InputError(ValueError):
    """An argument, configuration or file is unusable. Commands exit with status 2."""


class RunError(RuntimeError):
    """Usable input led to a hang, a missed clock, a misfit or a failed tool. Commands exit with status 1."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """An `InputError` from within the block names `subject`, such as a file, before its message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


def whole(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value
