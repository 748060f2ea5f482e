"""Every proof. The quick ones need only tools from PyPI; the slow ones fetch ABC if it is not at hand."""

import pytest
from amaranth import Const

from neural_cortex.hdl.index import contenders
from neural_cortex.hdl.index.engines.bitmap import recounter
from neural_cortex.hdl.index.engines.packed import maintenance, picker
from verification.formal.harness import Harness
from verification.formal.proofs import PROOFS

QUICK = ["queue", "counters", "short-chain-queue", "list-stall", "bitmap-stall", "pm-update"]


def proofs(is_quick):
    return [pytest.param(name, marks=() if is_quick(name) else pytest.mark.slow) for name in PROOFS]


@pytest.mark.parametrize("name", proofs(lambda name: name in QUICK))
def test_the_claims_hold(name):
    verdict = PROOFS[name].check_claims()
    assert verdict.passed, verdict.detail


@pytest.mark.parametrize("name", proofs(lambda name: name in QUICK and PROOFS[name].has_quick_covers))
def test_the_covers_are_reached(name):
    verdict = PROOFS[name].check_covers()
    assert verdict.passed, verdict.detail


def test_a_queue_pushed_past_its_capacity_is_refuted(monkeypatch):
    monkeypatch.setattr(Harness, "assume", lambda *_, **__: None)
    verdict = PROOFS["queue"].check_claims()
    assert not verdict.passed
    assert "nothing_is_lost_or_made_up" in verdict.detail


@pytest.mark.parametrize("name", [name for name in PROOFS if name not in QUICK])
def test_the_other_proofs_still_find_their_signals(name):
    harness = PROOFS[name].make()
    assert harness.covers
    assert harness.rtlil(harness.claims, "$assert").count("cell $assert") == len(harness.claims) > 0


def _ties_are_skipped(monkeypatch):
    monkeypatch.setattr(picker, "exceeds", lambda floor, bound: floor >= bound)


def _a_box_ignores_the_lowest_bit(monkeypatch):
    monkeypatch.setattr(maintenance, "exceeds", lambda level, other: level[1:] > other[1:])


def _a_floor_outlives_its_query(monkeypatch):
    monkeypatch.setattr(contenders, "outstanding", lambda m, begins, *_: begins)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plant", "name", "claim"),
    [
        (_ties_are_skipped, "packed-skips", "a_skipped_name_is_below_the_floor"),
        (_a_box_ignores_the_lowest_bit, "packed-boxes", "a_name_stays_in_its_box"),
        (_a_floor_outlives_its_query, "floor", "k_better_names_have_arrived"),
    ],
)
def test_a_planted_fault_in_skipping_is_refuted(plant, name, claim, monkeypatch):
    plant(monkeypatch)
    verdict = PROOFS[name].check_claims()
    assert not verdict.passed
    assert f"{claim} fails" in verdict.detail


@pytest.mark.slow
def test_a_recounter_that_does_not_space_its_rankings_is_refuted(monkeypatch):
    monkeypatch.setattr(recounter, "high_after", lambda *_: Const(0))
    verdict = PROOFS["recounter"].check_claims()
    assert not verdict.passed
    assert "rankings_are_spaced" in verdict.detail
