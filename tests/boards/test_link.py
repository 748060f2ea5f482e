"""The link's RTL, driven at its pins by the host code that drives a real board."""

import itertools
import os
import random
import select
import threading
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from amaranth.sim import Simulator
from boards.echo_core import EchoConfig, EchoCore, Op, echo_vectors
from boards.lines import Borrowed, Doomed, Killed, Noisy

from neural_cortex.cli.main import main
from neural_cortex.golden.designs import DESIGNS, Design
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.codes import Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.link.commands import pack_commands
from neural_cortex.golden.link.description import Description
from neural_cortex.golden.link.frames import END, Control, Kind, encode_request
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.link import Link
from neural_cortex.hdl.link.uart import UartReceiver, UartTransmitter
from neural_cortex.sim import Index, compare
from neural_cortex.sim.backends.serial import SerialBackend, board_config
from neural_cortex.sim.backends.serial.port import Port
from neural_cortex.sim.backends.serial.simulated import SimulatedBoard, quick_link
from neural_cortex.sim.designs import vectors

pytestmark = pytest.mark.needs_compiler

ECHO = EchoConfig()
INDEX = IndexConfig(regions=4, columns=16, names=64, lanes=2, top_k=2)


@pytest.fixture(autouse=True)
def echo_is_a_design(monkeypatch):
    monkeypatch.setitem(DESIGNS, "echo", Design(EchoConfig, None, None))


@pytest.fixture
def board():
    board = SimulatedBoard(EchoCore(ECHO))
    yield board
    board.close()


def trained_contents():
    index = Index(INDEX, backend="golden")
    index.store([[9, 9, 9, 9]])
    index.set(threshold=70)
    return index.contents()


def trained_board():
    return SimulatedBoard(quick_link(make_core(INDEX, trained_contents()), trained_contents()))


def mixed_vectors(config=ECHO, count=200, seed=1):
    source = np.random.default_rng(seed)
    return echo_vectors(config, source.integers(1, 20, count), source.integers(1, 4, count), seed)


def total(host):
    """The echo core's sum, which a beat that was lost or executed twice would change."""
    answer = host.exchange(ECHO.command_layout.pack(1, {"last": 1}))
    return ECHO.result_layout.unpack(answer.words)["totals"].item()


def test_operations_and_results_may_be_far_longer_than_the_buffers(board):
    commands, results = echo_vectors(ECHO, [1, 16_384, 255, 256, 257, 1], [1000, 1, 2, 300, 1, 1], seed=1)
    host, finished = SerialBackend(board), []
    answer = host.exchange(commands, finished.append)
    assert np.array_equal(answer.words, results)
    assert sum(finished) == len(answer.cycles) == 6
    assert answer.cycles[0] == 1
    assert answer.cycles[1] > 16_384 * ECHO.command_layout.width
    assert host.connection.retries == 0
    assert len(host.exchange(commands[:0]).words) == 0


def test_words_of_hundreds_of_bits_at_a_real_ratio_of_clock_to_baud_rate():
    config = EchoConfig(count=42)
    commands, results = mixed_vectors(config, count=12)
    link = Link(EchoCore(config), clock_mhz=39, baud=3_000_000, buffer_bytes=2048)
    with SerialBackend(Noisy(SimulatedBoard(link), 0.001, seed=1)) as host:
        assert host.config == config
        assert np.array_equal(host.exchange(commands).words, results)


def test_a_clean_line_is_kept_busy(board):
    commands, _ = echo_vectors(ECHO, [16] * 500, [1] * 500, seed=1)
    host = SerialBackend(board)
    start = board.seconds()
    host.exchange(commands)
    byte_times = (board.seconds() - start) * 300_000
    assert byte_times < 1.2 * len(pack_commands(commands, ECHO.command_layout.width))


@pytest.mark.parametrize("rate", [0.0003, 0.003, 0.01])
def test_damage_changes_no_answer(board, rate):
    commands, results = mixed_vectors(count=400)
    line = Noisy(board, rate, seed=2)
    host = SerialBackend(line)
    assert np.array_equal(host.exchange(commands).words, results)
    assert line.faults > 10
    assert host.connection.retries > 5


def test_ten_thousand_index_operations_over_a_damaged_line():
    commands, results = vectors(INDEX, 10_000, seed=1, contents=trained_contents())
    line = Noisy(trained_board(), 0.001, seed=1)
    with SerialBackend(line) as host:
        assert np.array_equal(host.exchange(commands).words, results)
    assert line.faults > 500
    assert (INDEX.result_layout.unpack(results)["status"] == Status.STORED).sum() > 500


def test_a_repeated_frame_is_executed_once(board):
    class Stutters(Borrowed):
        def write(self, data):
            self.line.write(data * 2)

    commands, results = mixed_vectors()
    assert np.array_equal(SerialBackend(Stutters(board)).exchange(commands).words, results)


def test_a_frame_larger_than_the_buffer_or_with_no_header_is_ignored(board):
    host = SerialBackend(board)
    beats = pack_commands(mixed_vectors()[0], ECHO.command_layout.width)
    board.write(encode_request(Control(host.connection._expected_tag, Kind.DATA), 0, beats))
    board.write(bytes([END, 0, 0, 0, 0, END]))  # the CRC of nothing is 0
    assert len(beats) > host.connection.description.buffer_bytes
    while board.read():
        pass
    assert total(host) == 0


def test_a_new_host_carries_on_wherever_the_last_was_killed(board):
    for budget in range(1, 1500, 53):
        line = Doomed(board)
        killed = SerialBackend(line)
        killed.reset()
        commands, _ = echo_vectors(ECHO, [40, 1, 500, 3, 300], [1, 600, 1, 1, 1], seed=budget)
        line.budget = budget
        with pytest.raises(Killed):
            killed.exchange(commands)
        # The same object recovers too, as after Ctrl-C at a prompt.
        host = killed if budget % 2 else SerialBackend(Noisy(board, 0.002, seed=budget))
        sums = np.append(0, ECHO.command_layout.unpack(commands)["values"].cumsum() % (1 << 13))
        assert total(host) in sums
        assert total(host) == total(host)


def test_a_half_sent_store_is_not_stored_and_the_index_is_kept():
    board = trained_board()
    first = SerialBackend(Borrowed(board))
    store = INDEX.command_layout.pack(
        4, {"last": [0, 0, 0, 1], "op": 1, "present": 1, "feature": [[1], [2], [3], [4]]}
    )
    first.exchange(store)
    replies = first.connection.transfer(pack_commands(store[:2], INDEX.command_layout.width))
    assert any(next(replies).mid_operation for _ in range(10))

    with SerialBackend(board) as second:
        stored = INDEX.result_layout.unpack(second.exchange(store).words)
    assert (stored["status"].item(), stored["name"].item()) == (Status.STORED, 2)


def test_a_hang_is_reported_and_reset_clears_it(board):
    host = SerialBackend(board)
    commands = ECHO.command_layout.pack(3, {"last": 1, "op": [Op.ADD, Op.HANG, Op.ADD], "values": 5})
    with pytest.raises(RunError, match="hung on serial:sim at operation 2 of 3"):
        host.exchange(commands)
    with pytest.raises(RunError, match="has hung"):
        SerialBackend(Borrowed(board))
    host.reset()
    assert total(host) == 0


def test_a_board_that_lost_power_is_noticed(board):
    host = SerialBackend(board)
    host.exchange(mixed_vectors(count=5)[0])
    board.pins.reset()  # as after a power cut
    with pytest.raises(RunError, match="has restarted"):
        total(host)


@pytest.mark.parametrize(("heard", "message"), [(b"", "no board answers"), (b"login: " * 50, "too damaged")])
def test_a_line_with_no_board_is_given_up(heard, message, board):
    line = Borrowed(board)
    line.write, line.read = lambda data: None, lambda: heard
    with pytest.raises(RunError, match=message):
        SerialBackend(line)


def test_a_description_from_another_version_is_refused(monkeypatch):
    description = Description(INDEX, 40.5, 512, 1000, [90, 100, 0, 0, 0])
    data = description.to_bytes()
    assert Description.from_bytes(data) == description
    monkeypatch.setattr("neural_cortex.golden.link.description.VERSION", 2)
    for other in (data, b"\x01\x02"):
        with pytest.raises(RunError, match="another version"):
            Description.from_bytes(other)


@contextmanager
def on_a_terminal(board):
    """The simulated board at the far end of a pseudo-terminal, whose back end name is yielded."""
    near, far = os.openpty()
    stop = threading.Event()

    def serve():
        busy = False
        while not stop.is_set():
            if select.select([near], [], [], 0 if busy else 0.02)[0]:
                board.write(os.read(near, 4096))
            busy = os.write(near, board.read()) > 0

    pytest.importorskip("tty").setraw(far)
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield f"serial:{os.ttyname(far)}"
    finally:
        stop.set()
        thread.join()
        for end in (near, far):
            os.close(end)
        board.close()


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_through_pyserial_a_board_reports_its_configuration_and_keeps_what_it_learned():
    with on_a_terminal(trained_board()) as backend:
        assert board_config(backend) == INDEX
        with Index(backend=backend) as index:
            index.store([[1, 2, 3, 4], [5, 6, 7, 8]])
        with Index(INDEX, threshold=50, backend=backend) as index:
            assert index.query([[5, 6, 0, 0], [9, 9, 9, 9]]).name.tolist() == [2, 0]
        with Index(backend=backend) as index:  # the threshold is the saved 70 again
            assert index.query([[5, 6, 0, 0], [5, 6, 7, 0]]).status.tolist() == ["unknown", "identified"]
        compare(INDEX, random=30, backend=backend).assert_equal()
        with Index(backend=backend) as index:  # the comparison gave back what the board had learned
            assert index.query([[9, 9, 9, 9], [1, 2, 3, 4], [5, 6, 7, 8]]).name.tolist() == [0, 1, 2]
        with pytest.raises(InputError, match="built with names = 64, not 63"):
            Index(INDEX, names=63, backend=backend)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_state_loaded_over_the_link_into_a_board_built_for_it_survives_reset(tmp_path):
    index = Index(INDEX, backend="golden")
    index.store([[3, 1, 4, 1], [5, 9, 2, 6]])
    index.save(tmp_path / "state")
    with on_a_terminal(SimulatedBoard(make_core(replace(INDEX, keep_on_reset=True)))) as backend:
        assert main(["run", "--load", str(tmp_path / "state"), "--backend", backend]) == 0
        with SerialBackend(Port(backend.removeprefix("serial:"))) as host:
            host.reset()
        with Index(backend=backend) as index:
            assert index.query([[5, 9, 2, 6], [3, 1, 4, 1]]).name.tolist() == [1, 0]


@pytest.mark.parametrize(("text", "seconds_a_read"), [(b".", 0.05), (b"$GPGGA,1\r\n", 0.001), (b"~ ", 0.1)])
@pytest.mark.parametrize("pauses", [0, 8])
def test_a_device_that_prints_without_end_is_given_up_within_seconds(text, seconds_a_read, pauses):
    class Printer:
        name, now = "printer", 0.0
        reads = itertools.cycle([text, *[b""] * pauses])
        write = close = lambda self, *data: None

        def seconds(self):
            return self.now

        def read(self):
            data = next(self.reads)
            self.now += seconds_a_read if data else 0.11
            return data

    printer = Printer()
    with pytest.raises(RunError, match="not from a Neural Cortex board"):
        SerialBackend(printer)
    assert printer.now < 7


def test_a_port_that_cannot_be_used_is_named(tmp_path):
    with pytest.raises(InputError, match="no-such-port"):
        board_config(f"serial:{tmp_path / 'no-such-port'}")
    with pytest.raises(InputError, match="baud rate"):
        board_config(f"serial:{tmp_path / 'no-such-port'}@fast")


BYTES = [0x00, 0xFF, 0x55, 0xAA, *random.Random(1).randbytes(8)]
LEVELS = [level for byte in BYTES for level in (0, *(byte >> bit & 1 for bit in range(8)), 1)]


def simulate(component, bench):
    simulator = Simulator(component)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize("clocks_per_bit", [16.875 / 3, 40.5 / 3, 140 / 3])
@pytest.mark.parametrize("skew", [0.98, 1.02])
def test_the_receiver_ignores_a_glitch_and_allows_for_another_crystal(clocks_per_bit, skew):
    receiver, heard = UartReceiver(clocks_per_bit), []
    levels = [1, 1, *LEVELS, 1]

    async def bench(context):
        for clock in range(int(len(levels) * clocks_per_bit * skew)):
            context.set(receiver.rx, clock != 1 and levels[int(clock / clocks_per_bit / skew)])
            await context.tick()
            if context.get(receiver.byte.valid):
                heard.append(context.get(receiver.byte.payload))

    simulate(receiver, bench)
    assert heard == BYTES


@pytest.mark.parametrize("clocks_per_bit", [16.875 / 3, 40.5 / 3, 140 / 3])
def test_the_transmitter_sends_back_to_back_at_the_baud_rate(clocks_per_bit):
    transmitter, wire = UartTransmitter(clocks_per_bit), []

    async def bench(context):
        unsent = list(BYTES)
        for _ in range(int((len(LEVELS) + 4) * clocks_per_bit)):
            context.set(transmitter.byte.valid, bool(unsent))
            context.set(transmitter.byte.payload, unsent[0] if unsent else 0)
            *_, ready, level = await context.tick().sample(transmitter.byte.ready, transmitter.tx)
            del unsent[:ready]
            wire.append(level)

    simulate(transmitter, bench)
    start = 0
    for byte in range(len(BYTES)):
        found = wire.index(0, start)
        assert byte == 0 or found - start < 0.5 * clocks_per_bit + 2
        samples = [wire[found + int((bit + 0.5) * clocks_per_bit)] for bit in range(10)]
        assert samples == LEVELS[10 * byte : 10 * byte + 10]
        start = found + int(9.5 * clocks_per_bit)
