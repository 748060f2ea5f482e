"""Hands a model's inner loops to Numba, once a job has shown that it is long enough to gain."""

import functools
import inspect
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

Function = Callable[..., Any]

seconds_before_compiling = 0.2
"""How much longer this process may spend in the NumPy forms. Numba takes up to a second to load."""


def is_compiling() -> bool:
    return seconds_before_compiling <= 0


def compiled(loop: Function, *, calls: tuple[Function, ...]) -> Callable[[], Function]:
    """A function that gives the compiled `loop`. `calls` lists each of our functions that it reaches."""

    @functools.cache
    def load() -> Function:
        import numba

        for function in calls:
            _let_loops_call(function)
        # Numba watches only the loop's own file, so the name that it caches under stands for the others.
        sources = b"".join(Path(inspect.getfile(function)).read_bytes() for function in calls)
        loop.__qualname__ += f"_{zlib.crc32(sources):08x}"
        try:
            return numba.njit(loop, cache=True)
        except RuntimeError:  # No folder for the cache can be written.
            return numba.njit(loop)

    return load


def faster_as(loop: Function, *, calls: tuple[Function, ...]) -> Callable[[Function], Function]:
    """Decorates a NumPy function that `loop`, which takes the same arguments, replaces in a long job."""
    load = compiled(loop, calls=calls)

    def decorate(plain: Function) -> Function:
        @functools.wraps(plain)
        def either(*arguments: Any) -> Any:
            global seconds_before_compiling
            if is_compiling():
                return load()(*arguments)
            start = time.thread_time()
            result = plain(*arguments)
            seconds_before_compiling -= time.thread_time() - start
            return result

        return either

    return decorate


@functools.cache
def _let_loops_call(function: Function) -> None:
    import numba.extending

    numba.extending.register_jitable(function)
