import itertools
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.images.config import ImageConfig
from neural_cortex.golden.images.rings import ring_codes
from neural_cortex.golden.images.sketch import sketch
from neural_cortex.sim import Images
from neural_cortex.sim.images.stimulus import random_pictures

PICTURES = random_pictures(120)
KNOWN, UNSEEN = PICTURES[:60], PICTURES[60:]


def codes_by_the_paper(picture):
    padded, codes = np.pad(picture, 8), []
    angles = [2 * math.pi * point / 64 for point in range(64)]
    for row, column in np.argwhere(padded).tolist():
        ring = [padded[row + round(8 * math.sin(a)), column + round(8 * math.cos(a))] for a in angles]
        if not all(ring):
            runs = [min(len(list(run)), 63) for _, run in itertools.groupby(ring)]
            codes.append((runs if ring[0] else [0, *runs])[:16])
    return codes or [[]]


def test_ring_codes_follow_the_paper():
    dot = np.zeros((24, 24), bool)
    dot[5, 5] = True
    noise = np.random.default_rng(0).random((24, 24)) < 0.5
    pictures = np.array([dot & False, dot, dot | True, noise, dot & False, random_pictures(1, 24)[0]])
    expected = [codes_by_the_paper(picture) for picture in pictures]
    nested = ring_codes(pictures)
    assert expected[1] == [[0, 63]]
    assert nested.bottom.tolist() == [code for codes in expected for code in codes]
    assert np.diff(nested.groups[0]).tolist() == [len(codes) for codes in expected]


def test_a_sketch_ignores_position_and_specks_but_its_checksum_does_not():
    picture = np.pad(random_pictures(1, 64)[0], 32)
    specked = picture.copy()
    specked[3, 3] = True
    rows = sketch(np.array([picture, np.roll(picture, (9, -7), axis=(0, 1)), specked])).bottom.matrix(128)
    assert (rows[:, :-4] == rows[0, :-4]).all()
    assert len(np.unique(rows[:, -4:], axis=0)) == 3


@pytest.fixture(scope="module")
def compact():
    images = Images(backend="golden")
    assert images.store(KNOWN).name.tolist() == list(range(len(KNOWN)))
    return images


def test_compact_identifies_noisy_pictures_and_finds_halves(compact):
    noisy = KNOWN ^ (np.random.default_rng(0).random(KNOWN.shape) < 0.01)
    assert compact.query(noisy).name.tolist() == list(range(len(KNOWN)))
    halves = KNOWN & (np.arange(128) < 64)
    assert (compact.query(halves).match_names[:, 0] == np.arange(len(KNOWN))).mean() >= 0.9


def test_compact_rejects_unseen_pictures(compact):
    assert set(compact.query(UNSEEN).status) == {"unknown"}


def test_compact_keeps_near_duplicates_and_the_simplest_pictures_apart():
    pictures = np.zeros((6, 128, 128), bool)
    pictures[0, 64, 64] = pictures[1, 64, :] = pictures[2] = pictures[3:, 8:120, 8:120] = True
    pictures[4, 50, 50] = pictures[5, 60, 60] = False
    images = Images(backend="golden")
    assert set(images.store(pictures).status) == {"stored"}
    assert images.query(pictures).name.tolist() == list(range(6))


def test_compact_identifies_moved_hairline_drawings():
    outlines = KNOWN & ~(np.roll(KNOWN, 1, axis=1) & np.roll(KNOWN, 1, axis=2))
    images = Images(backend="golden")
    images.store(outlines)
    assert images.query(np.roll(outlines, 2, axis=2)).name.tolist() == list(range(len(KNOWN)))


def test_the_paper_takes_a_simple_shape_for_one_that_contains_its_features():
    square = np.zeros((128, 128), bool)
    square[10:50, 10:50] = True
    busy = square | np.pad(random_pictures(1, 56)[0], ((70, 2), (70, 2)))
    learned = Images(preset="paper", backend="golden").learn([busy, square, KNOWN[0]])
    assert learned.status.tolist() == ["stored", "identified", "stored"]


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_a_blank_picture_is_not_stored(preset):
    images, blank = Images(preset=preset, backend="golden"), np.zeros((128, 128), bool)
    assert images.store(blank).status == "invalid"
    assert images.query(blank).status == "unknown"
    assert len(images.query([])) == 0


@pytest.mark.parametrize(
    "pictures", [np.zeros((1, 64, 64)), np.full((128, 128), 255), [[0], [0, 1]], "a.png"]
)
def test_bad_pixels_are_refused(compact, pictures):
    with pytest.raises(InputError, match=r"128|pixel"):
        compact.query(pictures)


@pytest.mark.parametrize(
    "keys", [{"side": 100}, {"codes": 5}, {"preset": "best"}, {"margin": 101}, {"names": 0}]
)
def test_a_bad_key_is_named(keys):
    with pytest.raises(InputError, match=rf"\[images\] {next(iter(keys))}"):
        ImageConfig(**keys)


def test_learned_patch_features_beat_raw_pixels_after_a_shift():
    example = Path(__file__).parents[2] / "examples" / "pm_index.py"
    lines = subprocess.run([sys.executable, example], check=True, capture_output=True, text=True).stdout
    worst = {line[:18].strip(): float(line.split()[-1].rstrip("%")) for line in lines.splitlines()[1:]}
    assert worst["PM modules"] > 20 + max(worst["raw pixels"], worst["random modules"])


def test_a_picture_stored_again_keeps_its_name_and_is_still_identified_under_noise(tmp_path):
    first, second, third = random_pictures(3, seed=31)
    images = Images(backend="golden")
    stored = images.store([first, second, first])
    assert (stored.status.tolist(), stored.name.tolist()) == (["stored", "stored", "identified"], [0, 1, 0])
    images.save(tmp_path / "state")
    loaded = Images.load(tmp_path / "state", backend="golden")
    assert loaded.store([second, third]).name.tolist() == [1, 2]
    noisy = np.array([first, second]) ^ (np.random.default_rng(0).random((2, 128, 128)) < 0.01)
    assert loaded.query(noisy).name.tolist() == [0, 1]
    loaded.forget(0)
    assert loaded.store(first).status.tolist() == ["stored"]
