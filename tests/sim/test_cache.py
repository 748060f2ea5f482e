import os
import shutil
import subprocess
import sys

import pytest

from neural_cortex.cli.main import main
from neural_cortex.golden.errors import RunError
from neural_cortex.hdl.programs import wasm_environment
from neural_cortex.sim.toolchain.cache import CACHE_VARIABLE, cached

SLOW_BUILD = """
import time
from neural_cortex.sim.toolchain.cache import cached

def build(folder):
    print("built")
    time.sleep(0.5)
    (folder / "output").write_text("whole")

print((cached("test", ["input"], build) / "output").read_text())
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))


def test_each_input_is_built_once(tmp_path):
    built = []
    folders = [cached("test", inputs, built.append) for inputs in (["a", "b"], ["ab"], ["a", "b"])]
    assert len(built) == 2 and folders[0] == folders[2] != folders[1]
    assert folders[0].is_relative_to(tmp_path)


def test_of_concurrent_processes_one_builds_and_all_see_the_whole():
    processes = [
        subprocess.Popen([sys.executable, "-c", SLOW_BUILD], stdout=subprocess.PIPE) for _ in range(3)
    ]
    printed = b" ".join(process.communicate()[0] for process in processes).split()
    assert sorted(printed) == [b"built", b"whole", b"whole", b"whole"]


def test_an_interrupted_build_is_not_kept():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("test", [], interrupted)
    assert not list(cached("test", [], lambda folder: None).iterdir())


def test_a_new_build_drops_only_those_long_unused():
    unused, used = (cached("test", [name], lambda folder: None) for name in ("unused", "used"))
    for folder in (unused, used):
        os.utime(folder, (0, 0))
    cached("test", ["used"], pytest.fail)
    cached("test", ["new"], lambda folder: None)
    assert used.exists() and not unused.exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.write_bytes(b"who"),
        lambda model: model.write_bytes(b"whale"),
        lambda model: model.unlink(),
        lambda model: shutil.rmtree(model.parent),
        lambda model: model.parent.with_suffix(".checksums").write_text(""),
    ],
    ids=["truncated", "changed", "missing", "no folder", "no checksums"],
)
def test_a_damaged_build_is_built_again(damage):
    def build(folder):
        (folder / "model.so").write_bytes(b"whole")

    damage(cached("test", [], build) / "model.so")
    assert (cached("test", [], build) / "model.so").read_bytes() == b"whole"
    cached("test", [], pytest.fail)


READ_ONLY = """
from neural_cortex.sim.toolchain.cache import cached
print(cached("test", ["held"], None).name)
cached("test", ["new"], None)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="root gives up its right to write through setpriv")
def test_a_read_only_cache_serves_what_it_holds_and_says_how_to_build_more(tmp_path):
    held = cached("test", ["held"], lambda folder: None)
    held.parent.chmod(0o555)
    as_user = [] if os.getuid() else ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    done = subprocess.run([*as_user, sys.executable, "-c", READ_ONLY], capture_output=True, text=True)
    held.parent.chmod(0o755)
    assert done.stdout.strip() == held.name
    assert f"{RunError.__name__}: cannot write in {held.parent}" in done.stderr
    assert f"set {CACHE_VARIABLE}" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep caches elsewhere")
def test_the_packaged_tools_get_a_cache_when_the_home_has_no_room_for_one(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert wasm_environment("tool")["XDG_CACHE_HOME"] == str(tmp_path)
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file" / "cache"))
    assert os.access(wasm_environment("tool")["XDG_CACHE_HOME"], os.W_OK)


@pytest.mark.slow
def test_verilog_is_written_with_no_room_for_a_cache(tmp_path, monkeypatch):
    config = tmp_path / "index.toml"
    config.write_text("[index]\nregions = 2\ncolumns = 2\nnames = 2\n")
    monkeypatch.setenv("XDG_CACHE_HOME", str(config / "cache"))
    assert main(["verilog", str(config), "-o", str(tmp_path / "out")]) == 0
