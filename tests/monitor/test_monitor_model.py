"""The monitor's rules, and what users may expect of its alarms, on the golden model."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from neural_cortex.golden import compiler
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.levels import levels_of
from neural_cortex.golden.monitor.means import GAP, running_means
from neural_cortex.golden.monitor.scale import Scale
from neural_cortex.golden.state import State
from neural_cortex.sim import Monitor
from neural_cortex.sim.monitor import signals

each_mode = pytest.mark.parametrize("frozen", [False, True], ids=["learning", "frozen"])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def fit(rows, **keys):
    return Monitor.fit(rows, backend="golden", **keys)


def alarms(found):
    return np.flatnonzero(found.alarm).tolist()


def same(first, second):
    return all(np.array_equal(*pair) for pair in zip(first[:4], second[:4], strict=True))


def test_a_running_mean_moves_by_its_share_and_waits_through_a_gap():
    values = np.array([[64, 0], [GAP, 0], [64, GAP]])
    assert running_means(np.array([0, 64]), values, 2).tolist() == [[16, 48], [16, 36], [28, 36]]


def test_levels_are_even_near_the_origin_and_then_take_eight_an_octave():
    steps = np.array([0, 1, 31, 32, 35, 36, 63, 64, 128, 2**17 - 1, 2**30])
    outward = [0, 1, 31, 32, 32, 33, 39, 40, 48, 127, 127]
    scale = Scale(np.array([1000]), np.array([7]))
    assert levels_of(1000 + 7 * steps[:, None] + 6, scale)[:, 0].tolist() == [128 + each for each in outward]
    assert levels_of(999 - 7 * steps[:, None], scale)[:, 0].tolist() == [127 - each for each in outward]


@each_mode
@pytest.mark.parametrize("channels", [1, 8])
def test_ever_farther_values_are_ever_more_novel(frozen, channels):
    calibrated, novelties = fit(noise(400, channels), frozen=frozen), []
    for far in (30, 300, 3000, -1e300):
        rows = noise(2, channels, seed=1)
        rows[1, 0] = far
        found = pickle.loads(pickle.dumps(calibrated)).watch(rows)
        assert alarms(found) == [1]
        novelties.append(found.novelty[1])
    assert novelties == sorted(set(novelties))


def test_a_learning_monitor_accepts_a_new_level_and_a_frozen_one_does_not():
    later = noise(3000, seed=1) + 20 * (np.arange(3000) >= 100)
    learning, frozen = (fit(noise(500), frozen=each).watch(later) for each in (False, True))
    assert alarms(learning)[0] == 100 and not learning.alarm[400:].any()
    assert alarms(frozen) == list(range(100, 3000))


@pytest.mark.parametrize("value", [5, 20], ids=["halfway", "twice the highest"])
def test_a_frozen_monitor_does_not_take_a_slow_switch_for_a_drift(value):
    switch = 10.0 * (np.arange(2000) // 300 % 2) + 0.05 * noise(2000)
    switch[1700:1720] = value
    found = alarms(fit(switch[:1000], frozen=True).watch(switch[1000:]))
    assert found[:20] == list(range(700, 720)) and found[-1] < 800


def test_a_cleared_monitor_finds_new_units(tmp_path):
    rows = 1e9 + 1e-3 * noise(900, 2)
    rows[700, 1] += 0.02
    monitor = fit(noise(400, 2))
    monitor.clear()
    monitor.save(tmp_path / "state")
    monitor = Monitor.load(tmp_path / "state", backend="golden")
    with pytest.raises(InputError, match="only 10 rows, and the calibration takes 400"):
        monitor.watch(rows[:10])
    assert alarms(monitor.watch(rows[:600])) == [] and alarms(monitor.watch(rows[600:])) == [100]


@each_mode
@pytest.mark.parametrize("start", range(100, 132, 8))
def test_a_lasting_shift_in_one_channel_of_32_raises_the_alarm(frozen, start):
    rows = noise(600, 32)
    rows[400 + start :, 7] += 12
    assert start <= alarms(fit(rows[:400], frozen=frozen).watch(rows[400:]))[0] < start + 32


def test_the_compiled_distance_gives_the_same_answers(monkeypatch):
    rows, found = noise(400, 32) * np.geomspace(1, 1e9, 400).clip(min=1e3)[:, None], []
    for seconds in (np.inf, 0):
        monkeypatch.setattr(compiler, "seconds_before_compiling", seconds)
        found.append(fit(rows[:100], window=4).watch(rows[100:]))
    assert same(*found) and found[0].novelty.max() > 5000


def test_paused_learning_stores_nothing():
    monitor = fit(noise(500))
    monitor.set(learning=False)
    before = monitor.contents()
    assert alarms(monitor.watch(np.full(100, 20))) == [0, 33, 66, 99]
    assert all(np.array_equal(monitor.contents()[key], before[key]) for key in before if "patterns" in key)


def test_sensitivity_scales_the_limits():
    later, counts = noise(3000, seed=1) * np.linspace(1, 3, 3000), []
    for sensitivity in (0, 50, 100, 200, 1000):
        monitor = fit(noise(500), frozen=True)
        monitor.set(sensitivity=sensitivity)
        counts.append(monitor.watch(later).alarm.sum())
    assert counts[0] == 0 and counts == sorted(set(counts))
    with pytest.raises(InputError, match="sensitivity must be a whole number from 0 to 1,000"):
        monitor.set(sensitivity=1.5)


@each_mode
@pytest.mark.parametrize("seed", range(3))
def test_a_window_finds_the_faults_that_stay_within_the_range(frozen, seed):
    pump, start = signals.faulty_pump(seed), signals.CALIBRATION
    found = fit(pump.pressure[:start], window=signals.PERIOD, frozen=frozen).watch(pump.pressure[start:])
    near = np.zeros(len(found.alarm), bool)
    for fault, row in pump.faults.items():
        assert found.alarm[row - start :][: signals.PERIOD].any(), fault
        near[row - start :][: 5 * signals.PERIOD] = True
    assert found.alarm[~near].sum() <= 1
    reversal = slice(pump.faults["reversed phase"] - start, None)
    assert found.causes[reversal][: signals.PERIOD].max() >= 4


def test_a_long_calibration_of_a_periodic_signal_covers_every_phase():
    signal = np.sin(2 * np.pi * np.arange(6000) / 16) + 0.02 * noise(6000)
    monitor = fit(signal[:4000], window=8, frozen=True)
    assert monitor.config.views[-1].thinning == 16
    assert monitor.watch(signal[4000:]).novelty.max() < 8


@each_mode
@pytest.mark.parametrize(("channels", "window"), [(1, 1), (1, 32), (8, 1)])
def test_steady_noise_is_quiet(frozen, channels, window):
    found = fit(noise(1000, channels), frozen=frozen, window=window).watch(noise(20_000, channels, seed=1))
    assert found.alarm.sum() <= 2


@pytest.mark.slow
def test_a_million_samples_of_noise_raise_fewer_than_ten_alarms():
    assert fit(noise(750)).watch(noise(10**6, seed=1)).alarm.sum() < 10


def test_a_full_memory_replaces_its_oldest_and_keeps_what_was_calibrated():
    monitor = fit(noise(100, 4), names=16)
    protected = monitor.contents()["value_patterns"]
    kept = len(protected)
    assert 4 <= kept <= 8
    monitor.watch(noise(2000, 4, seed=1))
    before = monitor.contents()
    assert len(before["value_patterns"]) == 16 and np.array_equal(before["value_patterns"][:kept], protected)
    monitor.watch(50 * np.eye(4))
    changed = np.flatnonzero((monitor.contents()["value_patterns"] != before["value_patterns"]).any(axis=1))
    assert changed.tolist() == sorted(
        kept + (before["value_next"].item() - kept + np.arange(4)) % (16 - kept)
    )


@each_mode
def test_the_answers_do_not_depend_on_batches_saving_or_the_unit(frozen, tmp_path):
    rows = noise(900, 3).cumsum(axis=0) * [1, 0, 1] + noise(900, 3, seed=1)
    rows[400:403, 1] = rows[0, 0] = np.nan
    rows[395:410, 2] += 100
    whole = fit(rows[:300], frozen=frozen, window=10).watch(rows[300:])
    assert whole.alarm.any()
    monitor, parts = fit(rows[:300], frozen=frozen, window=10), []
    for batch in np.split(rows[300:], [0, 1, 2, 101, 102, 377]):
        parts.append(monitor.watch(batch))
        monitor.save(tmp_path / "state")
        monitor = Monitor.load(tmp_path / "state", backend="golden")
    assert same(whole, [np.concatenate(each) for each in list(zip(*parts, strict=True))[:4]])
    scaled = rows * 2.0 ** np.array([-300, 0, 300])
    assert same(whole, fit(scaled[:300], frozen=frozen, window=10).watch(scaled[300:]))


@each_mode
def test_gaps_raise_no_alarm_and_hide_no_other_channel(frozen):
    rows = noise(900, 2) + 100
    rows[:20, 0] = rows[500:700, 1] = rows[750:760] = np.nan
    rows[600, 0] = 130
    found = fit(rows[:400], frozen=frozen).watch(rows[400:])
    assert alarms(found)[0] == 200 and not found.alarm[240:].any()


@each_mode
@pytest.mark.parametrize("value", [0, 0.1 + 0.2, -1e12])
def test_a_constant_channel_is_quiet_until_it_changes(frozen, value):
    rows = np.column_stack([noise(900), np.full(900, value)])
    rows[5::7, 1] *= 1 + 1e-15
    rows[700:, 1] += max(abs(value), 1) / 50
    assert alarms(fit(rows[:400], frozen=frozen).watch(rows[400:]))[0] == 300


@each_mode
def test_a_converters_flicker_is_no_alarm(frozen):
    monitor = Monitor(channels=1, calibration=64, frozen=frozen, sample_bits=12, backend="golden")
    found = monitor.watch([512] * 64 + [511, 512, 513, 512] * 20 + [520])
    assert found.calibrating.sum() == 64 and alarms(found) == [144]
    with pytest.raises(
        InputError, match=r"row 2, channel '1': 0\.5 is not a whole number from -2,048 to 2,047"
    ):
        monitor.watch([1, 0.5])


def test_a_frame_goes_by_its_names_and_leaves_its_times_out():
    times = pd.date_range("2024-01-01", periods=300, freq="s")
    frame = pd.DataFrame({"when": times, "a": noise(300), "b": noise(300, seed=1) + 50})
    monitor = fit(frame[:200])
    assert monitor.units.names == ("a", "b")
    expected = fit(frame[["a", "b"]].to_numpy()[:200]).watch(frame[["a", "b"]].to_numpy()[200:])
    assert same(monitor.watch(frame[["b", "when", "a"]].assign(note="fine")[200:]), expected)
    assert len(monitor.watch([0.1, 50]).alarm) == 1 and len(monitor.watch([]).alarm) == 0
    for sample in ({"b": 50, "a": 0.1}, frame[["b", "when", "a"]].iloc[0]):
        assert monitor.watch(sample).causes.tolist() == [0]
    for lacking in (frame[["a"]], pd.Series({"a": 0, "c": 50})):
        with pytest.raises(InputError, match="no column 'b'"):
            monitor.watch(lacking)
    with pytest.raises(InputError, match="the newest comes first"):
        monitor.watch(frame[::-1])


def test_a_column_that_is_only_guessed_to_be_times_is_remarked_on_and_can_be_kept(caplog):
    frame = pd.DataFrame({"energy": 0.5 * np.arange(100), "a": noise(100)})
    assert fit(frame, keep="energy").units.names == ("energy", "a") and not caplog.text
    assert fit(frame).units.names == ("a",) and "took 'energy' as times" in caplog.text


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (noise(31), {}, "31 rows is too short .* at least 32,"),
        ([], {}, "0 rows is too short"),
        (noise(100), {"window": 26}, "at least 104 with a window of 26"),
        (np.zeros((1 << 17) + 1)[:, None].repeat(32, 1), {}, "too long"),
        (noise(40, 33), {}, "channels must be a whole number from 1 to 32"),
        (noise(40, 2) * [1, np.nan], {}, "channel '2' has no value"),
        ([*noise(40), np.inf], {}, "infinite in row 41"),
        ([*noise(40), -9999], {}, "-9999 in row 41 .* missing value"),
        (np.float32([*noise(40), 999.9]), {}, "999.9 in row 41 .* missing value"),
        (noise(40), {"calibration": 32}, "calibration must be 40"),
        (["a"] * 40, {}, "must hold real numbers"),
        (noise(40) * 1j, {}, "must hold real numbers"),
        (noise(40, 2, 2), {}, r"shaped \(rows,\)"),
        (noise(40), {"names": 100}, "names must be a power of two"),
        (noise(40, 32), {"window": 4, "lanes": 16}, "lanes must be a whole number from 1 to 8"),
        (noise(40), {"frozen": "yes"}, "frozen must be true or false"),
    ],
)
def test_what_cannot_be_calibrated_is_refused_with_the_reason(rows, keys, message):
    with pytest.raises(InputError, match=message):
        fit(rows, **keys)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("value_steps", lambda words: 0 * words, "no monitor could have learned"),
        ("value_patterns", lambda words: words[[0, 0]], "no monitor could have learned"),
        ("value_patterns", lambda words: words + 256, "from 0 to 255"),
        ("mean_means", lambda words: words.T, r"shaped \(1, 2\)"),
        ("settings", lambda words: words + 1, "learning must be"),
    ],
)
def test_a_state_that_no_monitor_could_hold_is_refused(key, change, message):
    state = fit(noise(100, 2)).state()
    with pytest.raises(InputError, match=message):
        State(state.config, {**state.contents, key: change(state.contents[key])})


def test_a_state_of_format_3_goes_on_as_it_did():
    """The file was saved 8 rows after an alarm, with all three memories full."""
    found = Monitor.load(Path(__file__).with_name("version-3.state"), backend="golden").watch(
        [[row % 5, 100 * (row > 15) + 900 * (row > 35)] for row in range(40)]
    )
    assert (alarms(found), found.novelty.sum()) == ([29], 2260)


def test_a_state_keeps_its_meaning_but_may_change_its_lanes():
    state = fit(noise(100, 2)).state()
    assert state.moved_to(MonitorConfig(2, 100, lanes=1)).config.lanes == 1
    with pytest.raises(InputError, match="learned with window 1, not 4"):
        state.moved_to(MonitorConfig(2, 100, window=4))
