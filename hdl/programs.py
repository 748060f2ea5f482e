"""Running other programs: simulators, compilers, Yosys and nextpnr."""

import atexit
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from neural_cortex.golden.errors import RunError


class ToolError(RunError):
    def __init__(self, program: str, output: str, status: int) -> None:
        self.excerpt, self.status = "\n".join(output.strip().splitlines()[:12]), status
        super().__init__(f"{program} failed:\n{self.excerpt}")


def run_tool(
    command: Sequence[str | Path],
    directory: Path,
    *,
    log: str = "",
    environment: Mapping[str, str] | None = None,
) -> str:
    """All that the command prints, which also goes to the file `log`. Raises `ToolError` if it fails."""
    program = Path(command[0])
    with (directory / log).open("w+b") if log else tempfile.TemporaryFile() as output:
        status = subprocess.call(
            command,
            cwd=directory,
            env=environment or environment_for(program),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        output.seek(0)
        printed = output.read().decode(errors="replace")
    if status:
        raise ToolError(program.name, printed, status)
    return printed


def environment_for(program: Path) -> dict[str, str]:
    """A program from conda-forge finds its own Perl, make and linker beside it."""
    return {**os.environ, "PATH": os.pathsep.join([os.environ.get("PATH", os.defpath), str(program.parent)])}


def wasm_environment(cache_name: str) -> dict[str, str]:
    """For the packaged Yosys and nextpnr, which are WebAssembly and cache their machine code.

    One that cannot make its folder `cache_name` in the user's cache would fail, so it gets another.
    """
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
