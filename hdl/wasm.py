"""The environment for the packaged Yosys and nextpnr, which are WebAssembly and cache their machine code."""

import atexit
import os
import shutil
import tempfile
from functools import cache

from platformdirs import user_cache_path


def wasm_environment(cache_name: str) -> dict[str, str]:
    """A tool that cannot make its folder `cache_name` in the user's cache would fail, so it gets another."""
    try:
        (user_cache_path() / cache_name).mkdir(parents=True, exist_ok=True)
    except OSError:
        return {**os.environ, "XDG_CACHE_HOME": _scratch()}
    return dict(os.environ)


@cache
def _scratch() -> str:
    folder = tempfile.mkdtemp(prefix="neural-cortex-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
