"""Finding and installing tools, and what still works without them."""

import json
import sys

import pytest

from neural_cortex.cli.main import main
from neural_cortex.sim.toolchain import tools
from neural_cortex.sim.toolchain.tools import fastest_simulator

posix = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in programs are shell scripts")


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with nothing on PATH but this folder, and nothing installed."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(tools.TOOLS_VARIABLE, str(tmp_path / "tools"))
    monkeypatch.setenv("NEURAL_CORTEX_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CXX", raising=False)
    return tmp_path


def stand_in(path, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho '{version}'\n")
    path.chmod(0o755)


def doctor(capsys, *options):
    assert main(["doctor", "--format", "jsonl", *options]) == 0
    return {row["tool"]: row["found"] for row in map(json.loads, capsys.readouterr().out.splitlines())}


@posix
def test_rtl_is_the_fastest_simulator_at_hand(bare):
    assert (fastest_simulator(), fastest_simulator(for_verilog=True)) == ("amaranth", "icarus")
    stand_in(bare / "g++", "g++ 12.2.0")
    assert (fastest_simulator(), fastest_simulator(for_verilog=True)) == ("cxxrtl", "icarus")
    stand_in(bare / "verilator", "Verilator 5.040 2025-08-30")
    assert (fastest_simulator(), fastest_simulator(for_verilog=True)) == ("verilator", "verilator")


@posix
def test_doctor_installs_what_is_missing_or_too_old_and_only_once(bare, monkeypatch, capsys):
    stand_in(bare / "verilator", "Verilator 5.006 2023-01-22")
    asked = []

    def install(package, prefix):
        asked.append(package.split()[0])
        stand_in(prefix / "bin" / asked[-1], "version 13.1")

    monkeypatch.setattr(tools, "_install_from_conda_forge", install)
    before = doctor(capsys)
    assert (before["verilator"], before["icarus"], before["c++"], asked) == ("missing",) * 3 + ([],)
    doctor(capsys, "--install")
    after = doctor(capsys, "--install")
    assert (after["verilator"], after["icarus"], asked) == ("13.1", "13.1", ["iverilog", "verilator"])


@posix
def test_a_failed_download_is_a_message_and_installs_nothing(bare, monkeypatch, capsys):
    def fail_halfway(package, prefix):
        stand_in(prefix / "bin" / "iverilog", "version 13.1")
        raise ConnectionError("no route")

    monkeypatch.setattr(tools, "_install_from_conda_forge", fail_halfway)
    assert main(["doctor", "--install"]) == 1
    assert "could not install Icarus Verilog from conda-forge: no route" in capsys.readouterr().err
    assert tools.ICARUS.find() is None


@posix
def test_doctor_installs_what_there_is_and_names_the_rest(bare, monkeypatch, capsys):
    def install(package, prefix):
        if package.startswith("iverilog"):
            raise LookupError("No candidates were found")
        stand_in(prefix / "bin" / "verilator", "Verilator 5.040")

    monkeypatch.setattr(tools, "_install_from_conda_forge", install)
    assert main(["doctor", "--install"]) == 1
    table, message = capsys.readouterr()
    assert "5.040" in table and "install iverilog with your system's package manager" in message


def test_verilog_needs_no_tool_and_asking_for_one_says_how_to_get_it(bare, capsys):
    config = bare / "index.toml"
    config.write_text("[index]\nregions = 2\ncolumns = 2\nnames = 2\n")
    assert main(["verilog", str(config), "-o", str(bare / "out")]) == 0
    assert "| `store` | `stored` |" in (bare / "out/neural_cortex.md").read_text()
    for simulator in ("cxxrtl", "verilator"):
        assert main(["compare", str(config), "--random", "5", "--backend", simulator]) == 1
        assert "doctor --install" in capsys.readouterr().err
