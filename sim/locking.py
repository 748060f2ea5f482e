"""Letting threads share an object that keeps state between calls."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from neural_cortex.golden.index.operations import Results

Method = TypeVar("Method", bound=Callable[..., Any])


def exclusive(method: Method) -> Method:
    """The method runs while it holds its object's `_lock`, a `threading.RLock`."""

    @functools.wraps(method)
    def locked(self: Any, *arguments: Any, **keywords: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **keywords)

    return cast(Method, locked)


def lock_deferred_searches(results: Results, lock: AbstractContextManager[Any]) -> None:
    """A search that the golden model has put off reads its memory, which another thread may be writing."""

    def locked(search: Callable[[Results], None], results: Results) -> None:
        with lock:
            search(results)

    results._deferred[:] = [functools.partial(locked, search) for search in results._deferred]
