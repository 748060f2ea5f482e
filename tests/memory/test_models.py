"""The models of external memory that the back ends put behind a core."""

from dataclasses import replace

import numpy as np
import pytest
from port_core import PortCore, Script

from neural_cortex.golden.errors import RunError
from neural_cortex.hdl.memory.models import axi as ddr
from neural_cortex.hdl.memory.models.storage import JUNK
from neural_cortex.hdl.memory.port import LONGEST_REQUEST, ExternalMemory
from neural_cortex.sim import compare
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.base.vectors import Vectors
from neural_cortex.sim.benches import check_core

IMAGE = bytes(range(256))
MEMORIES = {
    "sdram": ExternalMemory("sdram", 1 << 24, image=lambda: IMAGE),
    "axi": ExternalMemory("axi", 1 << 29, axi_width=128, axi_base=0xF_0000_1000, image=lambda: IMAGE),
}
each_kind = pytest.mark.parametrize("kind", MEMORIES)


def run(backend, script):
    commands, expected = script.take()
    words, cycles = backend.exchange(commands)
    assert np.array_equal(words, expected)
    return cycles.tolist()


def mixed_cycles(simulator, memory):
    with open_backend(simulator, PortCore(memory)) as backend:
        script = Script(memory, IMAGE)
        cycles = run(backend, script.read(3, 100).mix(40))
        backend.reset()
        return cycles + run(backend, script.read(0, 128).settle())


@each_kind
@pytest.mark.parametrize("simulator", ["icarus", "verilator", pytest.param("cxxrtl", marks=pytest.mark.slow)])
def test_every_simulator_gives_the_same_words_on_the_same_clocks(simulator, kind):
    cycles = mixed_cycles(simulator, MEMORIES[kind])
    assert sum(cycles) > ddr.REFRESH_INTERVAL and cycles == mixed_cycles("amaranth", MEMORIES[kind])


@pytest.mark.slow
@pytest.mark.needs_compiler
def test_a_waveform_on_cxxrtl_shows_the_chips_pins(trained, tmp_path):
    state = trained(memory="sdram")
    options = dict(backend="cxxrtl", waves=tmp_path / "run.vcd", contents=state.contents)
    compare(state.config, random=3, **options).assert_equal()
    assert "ras_n" in (tmp_path / "run.vcd").read_text()


@each_kind
@pytest.mark.needs_verilator
def test_long_random_traffic_with_the_longest_requests(kind):
    with open_backend("verilator", PortCore(MEMORIES[kind])) as backend:
        script = Script(MEMORIES[kind], seed=1)
        run(backend, script.mix(5000).mix(60, span=LONGEST_REQUEST))


@each_kind
@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_the_storage_is_loaded_and_read_between_exchanges(simulator, kind):
    memory = MEMORIES[kind]
    with open_backend(simulator, PortCore(memory)) as backend:
        script = Script(memory, IMAGE[::-1] + bytes([JUNK] * 8))
        backend.storage.load(IMAGE[::-1])
        run(backend, script.read(120, 12).write(memory.words - 2, 2).settle())
        assert list(backend.storage.read(memory.size - 4, 4)) == list(script.bytes.values())[-4:]
        with pytest.raises(ValueError, match="do not fit"):
            backend.storage.load(IMAGE, memory.size - 1)


@pytest.mark.needs_verilator
@pytest.mark.parametrize(
    ("kind", "length", "least", "most"),
    [("sdram", 32, 0.92, 0.96), ("sdram", 512, 0.97, 0.99), ("axi", 64, 0.9, 0.99)],
)
def test_scattered_reads_get_most_of_the_bandwidth_but_not_all(kind, length, least, most):
    memory = MEMORIES[kind]
    script, requests = Script(memory, bytes([JUNK] * 2 * length)), 50_000 // length
    with open_backend("verilator", PortCore(memory)) as backend:
        for _ in range(requests):
            script.read(0, length)
        commands = script.config.command_layout.unpack(script.settle().take()[0])
        commands["number"] = np.random.default_rng(0).integers(1 << 15, size=requests + 1) * length
        words, (cycles,) = backend.exchange(script.config.command_layout.pack(requests + 1, commands))
    assert len(words) == requests * length + 1 and least < len(words) / cycles < most


@pytest.mark.needs_verilator
@pytest.mark.parametrize(("kind", "latency"), [("sdram", 12), ("axi", ddr.LATENCY)])
def test_a_read_waits_out_the_latency_and_any_change_of_row_or_refresh(kind, latency):
    memory, other_row = MEMORIES[kind], 1 << 16
    with open_backend("verilator", PortCore(memory)) as backend:
        script = Script(memory, IMAGE).write(other_row, 1)
        for address in (0, 0, other_row, *[0] * 100):
            script.read(address, 1).settle()
        _, same, changed, _, *repeated = run(backend, script)
    assert same > latency and changed == same + 3
    assert min(repeated) == same and max(repeated) > changed


@each_kind
def test_the_stress_bench_resets_the_core_in_the_middle_of_bursts(kind):
    memory = replace(MEMORIES[kind], words=1 << 14)

    def make_vectors(config, operations, seed, contents):
        return Vectors(*Script(memory, seed=seed).mix(operations, span=20).take())

    core = PortCore(memory)
    check_core(core.config, operations=80, core=core, make_vectors=make_vectors)


def test_an_address_beyond_the_memory_is_no_silent_wrap():
    sdram, axi = (ExternalMemory(kind, 3000) for kind in MEMORIES)
    commands, _ = Script(sdram).write(2999, 2).settle().take()
    with (
        open_backend("amaranth", PortCore(sdram)) as backend,
        pytest.raises(RunError, match="beyond the end"),
    ):
        backend.exchange(commands)
    with open_backend("amaranth", PortCore(axi)) as backend:
        assert Script(axi).config.result_layout.unpack(backend.exchange(commands).words)["fault"].all()
