"""Every proof. The quick ones need only tools from PyPI; the slow ones fetch ABC if it is not at hand."""

import pytest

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
