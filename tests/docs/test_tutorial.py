"""The tutorial's shell commands run in order, and print what the page shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# A step is a block of commands and the block of output after it. Blocks marked `sh no-run` are left out.
STEPS = re.findall(
    r"^```sh\n(.*?)^```\n\n```text( figures-vary)?\n(.*?)^```",
    (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"),
    re.MULTILINE | re.DOTALL,
)


def lines_of(output, figures_vary):
    output = re.sub(r"on (verilator|cxxrtl|icarus|amaranth)", "on a simulator", output)
    if figures_vary:
        output = re.sub(r"\d[\d,.]*", "N", output)
    return [line.split() for line in output.splitlines() if line != "..."]


def follow(steps, clone):
    shutil.copytree(ROOT / "examples", clone / "examples")
    folder = clone / "tutorial"
    folder.mkdir()
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for commands, figures_vary, shown in steps:
        done = subprocess.run(
            ["sh", "-ec", commands], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, commands + done.stderr
        printed = lines_of(done.stdout, figures_vary)
        for line in lines_of(shown, figures_vary):
            assert line in printed, commands + done.stdout
    return folder


def test_every_block_of_commands_is_a_step():
    assert len(STEPS) == (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").count("```sh\n")


def test_the_table_is_made_and_learned(tmp_path):
    assert (follow(STEPS[:2], tmp_path) / "motors.state").exists()


@pytest.mark.slow
def test_all_the_steps_with_the_bitstream(tmp_path):
    folder = follow(STEPS, tmp_path)
    assert "command_valid" in (folder / "motors.vcd").read_text(encoding="utf-8")
    assert "module motors(" in (folder / "core/motors.v").read_text(encoding="utf-8")
    assert (folder / "bitstream/neural_cortex.bin").stat().st_size > 100_000
