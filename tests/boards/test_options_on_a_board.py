"""A board keeps the keys that it was built with, and outlasts the command that changes a setting."""

import json

import pytest
from boards.lines import plugged_in

from neural_cortex.cli.main import main
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.designs import make_core
from neural_cortex.sim.backends.serial.simulated import SimulatedBoard


@pytest.mark.needs_compiler
def test_an_option_changes_a_setting_for_one_run_and_no_built_key(tmp_path, monkeypatch, capsys):
    cable = plugged_in(
        SimulatedBoard(make_core(IndexConfig(regions=2, columns=8, names=8))), monkeypatch, tmp_path
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / "whole.csv").write_text("1,2\n")
    (tmp_path / "half.csv").write_text("1,7\n")

    def run(options):
        return main(f"run --query half.csv --backend {cable.name} --format jsonl {options}".split())

    def answer(options):
        assert run(options) == 0
        found = json.loads(capsys.readouterr().out.splitlines()[-1])
        return found["status"], found["lines"]

    assert answer("--store whole.csv --threshold 50") == ("identified", ["1,2"])
    assert answer("--rank frequency") == ("unknown", ["1,2"])
    assert run("--rank jaccard") == 2
    assert "built with rank = frequency" in capsys.readouterr().err
