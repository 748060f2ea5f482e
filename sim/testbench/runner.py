"""Running a module of cocotb tests from Python, on a build that is cached."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from ..toolchain.cocotb_launch import RESULTS, simulation_command, simulation_environment
from ..toolchain.verilog_source import Design

_LOG_LINES = 60


def run_bench(
    module: str,
    sources: Sequence[str | os.PathLike[str]] | Design,
    top: str | None = None,
    *,
    simulator: str = "icarus",
    environment: Mapping[str, str] | None = None,
) -> str:
    """Run the cocotb tests in the importable `module` on module `top` of these Verilog files.

    Gives the log, or raises `AssertionError` with its end unless some test ran and all passed.
    """
    design = sources if isinstance(sources, Design) else Design.of_files(list(map(Path, sources)), top)
    command = simulation_command(simulator, design)
    with tempfile.TemporaryDirectory(prefix="neural-cortex-") as folder:
        results = Path(folder, RESULTS)
        settings = {"COCOTB_RESULTS_FILE": str(results), **(environment or {})}
        done = subprocess.run(
            command,
            env=simulation_environment(simulator, design, module) | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        # A simulator exits with 0 even when a test has failed or every test was skipped.
        tests = ElementTree.parse(results).findall(".//testcase") if results.exists() else []
    ran = [test for test in tests if test.find("skipped") is None]
    failed = any(child.tag in ("failure", "error") for test in ran for child in test)
    if done.returncode or failed or not ran:
        ending = "\n".join(done.stdout.splitlines()[-_LOG_LINES:])
        raise AssertionError(
            f"{module} failed on {simulator}{'' if ran else ', where no test ran'}:\n{ending}"
        )
    return done.stdout
