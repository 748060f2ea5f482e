"""The SDRAM controller's pins under the timing checker, and each of that checker's rules."""

import random

import pytest
from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.sim import Simulator
from port_core import PortCore, Script

from neural_cortex.golden.layout import to_integers
from neural_cortex.hdl.memory.models.sdram import PadRegisters
from neural_cortex.hdl.memory.port import ExternalMemory
from neural_cortex.hdl.memory.sdram import Geometry, SdramController
from neural_cortex.sim.testbench import sdram_checker
from neural_cortex.sim.testbench.sdram_checker import Limits, Pins, SdramChecker, TimingError

ULX3S = Geometry()


def run_checked(mhz, geometry, requests, checker):
    """Random traffic from power-up on, with the checker as the chip. It has long stalls, and resets."""
    memory, chance, m, reset = ExternalMemory("sdram", geometry.words), random.Random(0), Module(), Signal()
    m.submodules.core = ResetInserter(reset)(core := PortCore(memory))
    m.submodules.controller = controller = SdramController(memory, geometry, mhz)
    m.submodules.pads = pads = PadRegisters(geometry)
    wiring.connect(m, core.memory, controller.port)
    wiring.connect(m, controller.pins, pads.inner)
    pins = pads.outer

    async def chip(context):
        levels = (pins.ras_n, pins.cas_n, pins.we_n, pins.ba, pins.a, pins.dqm, pins.dq_o, pins.dq_oe)
        async for _, _, *control, dq, driven in context.tick().sample(*levels):
            word = checker.edge(Pins(*control, dq if driven else None))
            context.set(pins.dq_i, 0xDEAD if word is None else word)

    async def exchange(context, script, pause, clocks=10**6):
        commands, expected = (to_integers(words)[::-1] for words in script.take())
        command, result = core.command, core.result
        offering = taking = True
        for clock in range(clocks):
            offering, taking = (state ^ (chance.random() < pause) for state in (offering, taking))
            context.set(command.valid, offering and bool(commands))
            context.set(command.payload.as_value(), commands[-1] if commands else 0)
            context.set(result.ready, taking)
            sampled = (command.valid & command.ready, result.valid & result.ready, result.payload.as_value())
            _, _, sent, received, word = await context.tick().sample(*sampled)
            del commands[len(commands) - sent :]
            assert not received or word == expected.pop(), clock
            if not expected:
                return True
        return False

    async def host(context):
        while not context.get(core.command.ready):
            await context.tick()
        script = Script(memory)
        for pause in (0, 0.3, 0.01):
            assert await exchange(context, script.mix(requests), pause)
        # Refreshes fall due on each clock of a change of row.
        rows = (0, memory.words // 2)
        script.write(rows[1], 1)
        for number in range(800):
            script.read(rows[number % 2], 1)
        assert await exchange(context, script.settle(), 0)
        for _ in range(requests // 4):
            await exchange(context, Script(memory, seed=chance.random()).mix(20, 6), 0, chance.randrange(200))
            context.set(reset, 1)
            await context.tick()
            context.set(reset, 0)
        assert await exchange(context, Script(memory).mix(requests), 0)

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(chip, background=True)
    simulator.add_testbench(host)
    simulator.run()


@pytest.mark.parametrize(
    ("mhz", "geometry", "requests"),
    [
        (100, ULX3S, 40),
        (16, Geometry(11, 8), 20),
        pytest.param(100, ULX3S, 250, marks=pytest.mark.slow),
        pytest.param(66, Geometry(13, 10), 100, marks=pytest.mark.slow),
    ],
)
def test_the_pins_obey_every_rule_from_power_up_on(mhz, geometry, requests):
    checker = SdramChecker(mhz, geometry.column_bits)
    run_checked(mhz, geometry, requests, checker)
    assert min(checker.commands[each] for each in ("activate", "precharge", "read", "write")) > requests
    assert checker.commands["refresh"] > Limits().first_refreshes + 4


def test_a_controller_made_for_a_slower_clock_is_caught():
    with pytest.raises(TimingError, match="tRP"):
        run_checked(16, ULX3S, 20, SdramChecker(100, limits=Limits(power_up=0)))


def test_the_checker_imports_nothing_of_the_project():
    with open(sdram_checker.__file__) as source:  # noqa: PTH123
        imported = {line.split()[1] for line in source if line.startswith(("import ", "from "))}
    assert imported == {"math", "collections", "typing"}


def activate(bank=0):
    return Pins(0, 1, 1, bank)


def precharge(bank=0):
    return Pins(0, 1, 0, bank)


READ, WRITE = Pins(1, 0, 1, dqm=0), Pins(1, 0, 0, dqm=0, dq=7)
CLOSE_ALL, REFRESH, MODE = Pins(0, 1, 0, a=1 << 10), Pins(0, 0, 1), Pins(0, 0, 0, a=0x20)
START = [100, CLOSE_ALL, 1, *[REFRESH, 6] * 8, MODE, 1]
SHORT = Limits(power_up=1000)


def play(steps, limits=SHORT, mhz=100):
    """A number stands for that many clocks with no command."""
    checker = SdramChecker(mhz, limits=limits)
    return [
        checker.edge(pins)
        for step in steps
        for pins in ([step] if isinstance(step, Pins) else [Pins()] * step)
    ]


@pytest.mark.parametrize(
    ("rule", "before", "least", "after", "limits"),
    [
        ("power-up", [], 20_000, CLOSE_ALL, Limits()),
        ("tRP", [100, CLOSE_ALL], 1, REFRESH, SHORT),
        ("tRP", [*START, activate(), 9, precharge()], 1, activate(), SHORT),
        ("tRFC", [*START, REFRESH], 6, activate(), SHORT),
        ("tMRD", START[:-1], 1, activate(), SHORT),
        ("tRCD", [*START, activate()], 1, READ, SHORT),
        ("tRCD", [*START, activate()], 1, WRITE, SHORT),
        ("tRAS", [*START, activate()], 4, precharge(), SHORT),
        ("tRAS", [*START, activate(2)], 4, CLOSE_ALL, SHORT),
        ("tWR", [*START, activate(), 9, WRITE], 1, precharge(), SHORT),
        ("tRC", [*START, activate(), 4, precharge()], 2, activate(), SHORT._replace(tRC=80)),
        ("tRRD", [*START, activate()], 1, activate(1), SHORT),
        ("turnaround", [*START, activate(), 1, READ], 3, WRITE, SHORT),
    ],
)
def test_a_shortest_time_passes_exactly_and_fails_a_clock_sooner(rule, before, least, after, limits):
    play([*before, least, after], limits)
    with pytest.raises(TimingError) as error:
        play([*before, least - 1, after], limits)
    assert error.value.rule == rule


@pytest.mark.parametrize(
    ("rule", "before", "most", "after", "limits"),
    [
        ("tREFI", [*START, REFRESH], 780, REFRESH, SHORT),
        ("tRAS_max", [*START, activate()], 9999, precharge(), SHORT._replace(tREFI=1e9)),
    ],
)
def test_a_longest_time_passes_exactly_and_fails_a_clock_later(rule, before, most, after, limits):
    play([*before, most, after], limits)
    with pytest.raises(TimingError) as error:
        play([*before, most + 1, after], limits)
    assert error.value.rule == rule


@pytest.mark.parametrize(
    ("rule", "steps", "mhz"),
    [
        ("power-up", [Pins(dqm=0)], 100),
        ("sequence", [100, REFRESH], 100),
        ("sequence", [100, precharge()], 100),
        ("sequence", [*START[:-2], activate()], 100),
        ("sequence", [*START[:3], *START[5:], activate()], 100),
        ("state", [*START, READ], 100),
        ("state", [*START, activate(), 9, activate()], 100),
        ("state", [*START, activate(), 9, REFRESH], 100),
        ("state", [*START, activate(), 9, MODE], 100),
        ("mode", [*START, Pins(0, 0, 0, a=0x10)], 100),
        ("mode", [*START, activate(), 1, READ._replace(a=1 << 10)], 100),
        ("data", [*START, activate(), 1, WRITE._replace(dq=None)], 100),
        ("turnaround", [*START, activate(), 1, READ, WRITE], 100),
        (
            "tWR",
            [*START, MODE._replace(a=0x22), 1, activate(), 9, WRITE, 2, precharge()._replace(dqm=0)],
            100,
        ),
        ("tCK", [200, CLOSE_ALL, 9, MODE], 110),
    ],
)
def test_a_wrong_command_is_caught(rule, steps, mhz):
    with pytest.raises(TimingError) as error:
        play(steps, mhz=mhz)
    assert error.value.rule == rule


def test_a_word_comes_back_after_the_cas_latency_that_was_set():
    for latency in (2, 3):
        words = play([*START, MODE._replace(a=latency << 4), 1, activate(), 1, WRITE, READ, Pins(dqm=0), 2])
        assert words[-4:] == [7 if clock == latency - 1 else None for clock in range(4)]
