"""The monitor's RTL against its golden model."""

import numpy as np
import pytest

from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.model import MonitorModel
from neural_cortex.hdl.monitor.cycles import most_cycles, sample_cycles
from neural_cortex.sim import Monitor, compare
from neural_cortex.sim.benches import check_core

TINY = MonitorConfig(2, 32, window=3, names=8, sample_bits=10, rest=2)
CONFIGS = {
    "one channel": MonitorConfig(1, 100),
    "window": MonitorConfig(3, 40, names=16, window=5, rest=3, lanes=4),
    "frozen": MonitorConfig(2, 80, frozen=True, window=20, names=16, sample_bits=8, lanes=1),
    "many channels": MonitorConfig(17, 33, window=8, names=8, sample_bits=12),
}


def series(rows, channels):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, channels)) + 0.1 * rng.normal(size=(rows, channels)).cumsum(axis=0)
    values[rows // 2 :: 37, 0] += 40
    values[rows // 3 :: 29, -1] = np.nan
    values[:, -1] += 30 * (np.arange(rows) // 50 % 2)  # a slow switch
    return values


@pytest.mark.needs_verilator
@pytest.mark.parametrize("name", CONFIGS)
def test_random_operations_agree(name):
    compare(CONFIGS[name], random=15_000, backend="verilator").assert_equal()


def test_no_undefined_word_reaches_a_result():
    compare(TINY, random=400, seed=1, backend="icarus").assert_equal()


def test_idles_stalls_and_resets_change_nothing():
    check_core(TINY, "icarus", operations=400)


def test_a_changed_rule_is_noticed():
    class Lenient(MonitorModel):
        def exceeds(self, distances, limits):
            return super().exceeds(distances, 2 * limits)

    assert not compare(TINY, random=400, model=Lenient, backend="icarus")


@pytest.mark.parametrize("rows", [0, 10, 90], ids=["blank", "calibrating", "calibrated"])
def test_a_core_that_starts_with_a_state_goes_on_from_it(rows):
    golden = Monitor(TINY, backend="golden")
    golden.watch(np.rint(10 * series(100, 2))[:rows])
    compare(TINY, contents=golden.contents(), random=6, backend="icarus").assert_equal()
    with Monitor(TINY, backend="icarus", contents=golden.contents()) as rtl:
        later = np.rint(10 * series(100, 2))[60:]
        assert np.array_equal(rtl.watch(later).novelty, golden.watch(later).novelty)


@pytest.mark.needs_verilator
@pytest.mark.parametrize("name", ["window", "frozen"])
def test_a_state_passes_between_the_model_and_the_rtl_in_mid_stream(name, tmp_path):
    config = CONFIGS[name]
    rows, start = series(600, config.channels), config.calibration
    whole = Monitor.fit(rows[:start], config, backend="golden")
    expected = whole.watch(rows[start:])
    assert expected.alarm.any()
    with Monitor.fit(rows[:start], config, backend="verilator") as monitor:
        monitor.save(tmp_path / "state")
    found = []
    for turn, batch in enumerate(np.split(rows[start:], [3, 150, 151, 300])):
        with Monitor.load(tmp_path / "state", backend=["verilator", "golden"][turn % 2]) as monitor:
            found.append(monitor.watch(batch))
            monitor.save(tmp_path / "state")
            last = monitor.contents()
    for field in ("novelty", "alarm", "causes"):
        assert np.array_equal(
            np.concatenate([getattr(each, field) for each in found]), getattr(expected, field)
        )
    assert all(np.array_equal(last[key], words) for key, words in whole.contents().items())


def test_the_serial_link_carries_a_monitor():
    rows = series(80, 2)
    golden = Monitor.fit(rows[:32], TINY, backend="golden")
    with Monitor.fit(rows[:32], TINY, backend="serial:sim") as board:
        assert np.array_equal(board.watch(rows[32:]).novelty, golden.watch(rows[32:]).novelty)
        assert all(np.array_equal(board.contents()[key], words) for key, words in golden.contents().items())


@pytest.mark.needs_verilator
@pytest.mark.parametrize("name", ["window", "many channels"])
def test_the_estimate_of_the_clocks_holds_for_a_full_memory(name):
    config = CONFIGS[name]
    rows = np.random.default_rng(0).normal(size=(config.calibration + 600, config.channels))
    with Monitor(config, backend="verilator") as monitor:
        cycles = monitor.watch(np.rint(20 * rows).clip(-128, 127)).cycles
    assert cycles.max() == cycles[config.calibration - 1] < most_cycles(config)
    assert cycles[-200:].mean() == pytest.approx(sample_cycles(config), rel=0.1)
