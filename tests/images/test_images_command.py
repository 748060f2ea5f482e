import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from neural_cortex.cli.main import main
from neural_cortex.golden.state import State
from neural_cortex.sim import Images
from neural_cortex.sim.images.stimulus import random_pictures


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, picture in zip("abcdef", random_pictures(6, 112), strict=True):
        folder = Path("known" if name < "e" else "more")
        folder.mkdir(exist_ok=True)
        Image.fromarray(~np.pad(picture, 8)).save(folder / f"{name}.png")
    Path("small.toml").write_text("[images]\nside = 40\nnames = 8\ntop_k = 2\n")


@pytest.fixture
def images(capsys):
    def run(arguments, status=0, backend="golden"):
        assert main(["images", *arguments.split(), "--backend", backend, "--format", "jsonl"]) == status
        out, run.notices = capsys.readouterr()
        return {line["file"]: (line["status"], line["best"]) for line in map(json.loads, out.splitlines())}

    return run


ALL_FOUND = {f"{name}.png": ("identified", f"{name}.png") for name in "abcd"}


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_a_folder_is_learned_and_found(images, preset):
    assert images(f"--learn known --query known --preset {preset} --report r.json") == ALL_FOUND
    assert json.loads(Path("r.json").read_text())["stored"] == 4
    assert {status for status, _ in images(f"--learn known --query more --preset {preset}").values()} == {
        "unknown"
    }


def test_other_sizes_and_margins_are_identified(images):
    Path("asked").mkdir()
    Image.open("known/a.png").convert("RGB").resize((400, 400)).save("asked/large.jpg")
    ImageOps.expand(Image.open("known/b.png").convert("L"), (150, 20, 40, 60), "white").save("asked/page.png")
    assert images("--learn known --query asked") == {
        "large.jpg": ("identified", "a.png"),
        "page.png": ("identified", "b.png"),
    }


def test_bad_pictures_are_named_and_the_rest_run(images):
    Image.new("L", (9, 9)).save("known/blank.png")
    Path("known/broken.jpg").write_text("?")
    bad = dict.fromkeys(["blank.png", "broken.jpg"], ("invalid", None))
    assert images("--learn known --query known", status=2) == ALL_FOUND | bad
    assert "blank.png is blank" in images.notices
    assert "broken.jpg is unreadable" in images.notices


def test_a_folder_with_nothing_usable_still_answers(images):
    Path("bad").mkdir()
    Path("bad/x.png").touch()
    assert images("--learn known --query bad --plot p.png", status=2) == {"x.png": ("invalid", None)}
    assert set(images("--learn bad --query more --preset paper", status=2).values()) == {("unknown", None)}


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_a_saved_state_keeps_file_names_and_goes_on_learning(images, preset):
    images(f"--learn known --save state --preset {preset}")
    shutil.move("known", "moved")
    found = images("--load state --learn more --query moved --query more --plot sheet.png")
    assert found == ALL_FOUND | {name: ("identified", name) for name in ("e.png", "f.png")}
    assert Image.open("sheet.png").width > 500


def test_learning_a_folder_again_adds_only_what_is_new(images):
    images("--learn known --query known --save state --plot sheet.png")
    saved = Images.load("state", backend="golden")
    assert saved.config.top_k == 1
    saved.forget([0])
    saved.save("state")
    shutil.copy("more/e.png", "known")
    images("--load state --learn known --report r.json")
    assert json.loads(Path("r.json").read_text())["learned"] == {"stored": 2}


@pytest.mark.parametrize("learned", ["known --learn known", "known --learn copies", "copies --load state"])
def test_a_picture_learned_twice_is_still_identified_under_noise(images, learned):
    images("--learn known --save state")
    Path("copies").mkdir()
    Image.open("known/a.png").save("copies/other name.bmp")
    noise = np.random.default_rng(1).random((128, 128)) < 0.01
    Image.fromarray(np.asarray(Image.open("known/a.png")) ^ noise).save("noisy.png")
    assert images(f"--learn {learned} --query noisy.png") == {"noisy.png": ("identified", "a.png")}
    assert "already learned" in images.notices


def test_files_of_one_name_are_shown_with_their_folders(images):
    shutil.move("more/e.png", "more/a.png")
    images("--learn known --learn more --save state")
    assert images("--load state --query known --query more") == {
        name: ("identified", name)
        for name in ("known/a.png", "more/a.png", "b.png", "c.png", "d.png", "f.png")
    }


@pytest.fixture
def sheet(monkeypatch):
    rows = []
    monkeypatch.setattr("neural_cortex.cli.runs.images.plot_matches", lambda path, drawn: rows.extend(drawn))
    return rows


def saved_paths(state):
    return [path for _, path, *_ in State.load(state).encoder["pictures"]]


def test_a_state_names_no_folder_above_its_pictures(images, tmp_path, tmp_path_factory):
    Path("models").mkdir()
    far = tmp_path_factory.mktemp("far") / "state"
    images(f"--learn {tmp_path / 'known/a.png'} --save models/state")
    images(f"--load models/state --learn more/e.png --save {far}")
    assert saved_paths("models/state") == ["../known/a.png"]
    assert saved_paths(far) == ["known/a.png", "more/e.png"]


@pytest.mark.parametrize("absolute", [False, True])
def test_a_state_finds_its_pictures_from_another_folder(images, sheet, absolute, monkeypatch):
    images("--learn known/a.png --save state")
    if absolute:
        state = State.load("state")
        state.encoder["pictures"][0][1] = str(Path("known/a.png").absolute())
        state.save("state")
    monkeypatch.chdir("more")
    found = images("--load ../state --query ../known/a.png --plot p.png --save ../state")
    assert found == {"a.png": ("identified", "a.png")}
    assert (sheet[0][0].picture == sheet[0][1].picture).all()
    assert saved_paths("../state") == ["known/a.png"]


def test_the_plot_draws_the_try_that_matched(images, sheet):
    ImageOps.expand(Image.open("known/b.png").convert("L"), (150, 20, 40, 60), "white").save("page.png")
    assert images("--learn known --query page.png --plot p.png") == {"page.png": ("identified", "b.png")}
    assert sheet[0][0].picture.sum() == pytest.approx(sheet[0][1].picture.sum(), rel=0.1)


def test_a_state_is_refused_at_another_side(images):
    images("--learn known --save state")
    images("--config small.toml --load state --query known", status=2)
    assert "side = 128, not 40" in images.notices


def test_run_reports_its_operations():
    inputs = ["--learn", "known", "--query", "more"]
    assert main(["run", "small.toml", *inputs, "--backend", "golden", "--report", "r.json"]) == 0
    assert json.loads(Path("r.json").read_text())["operations"] == 6


def test_a_full_memory_names_what_it_left_out(images):
    Path("three.toml").write_text("[images]\nnames = 3\n")
    images("--config three.toml --learn known", status=1)
    assert "d.png was not stored" in images.notices


@pytest.mark.parametrize(
    "arguments",
    [
        "--query known",
        "--learn nowhere",
        "--learn known --query more --plot known/a.png",
        "--learn known --report known/a.png",
        "--learn known --save known/a.png",
        "--learn known --config small.toml --preset paper",
    ],
)
def test_unusable_arguments_give_a_message(images, arguments):
    assert images(arguments, status=2) == {}
    assert images.notices.startswith("neural-cortex: ")


@pytest.mark.needs_compiler
def test_the_rtl_runs_saves_and_compares(images):
    run = "--config small.toml --learn known --query known --save state --report r.json"
    assert images(run, backend="rtl") == ALL_FOUND
    assert json.loads(Path("r.json").read_text())["cycles"] > 8 * 40 * 40
    assert images("--load state --query known") == ALL_FOUND
    assert main(["compare", "small.toml", "--learn", "known", "--query", "more"]) == 0


@pytest.mark.needs_compiler
def test_a_trained_core_is_written_as_verilog(images):
    images("--config small.toml --learn known --save state")
    assert main(["verilog", "--load", "state", "-o", "out"]) == 0
    assert "module neural_cortex" in Path("out/neural_cortex.v").read_text()
    assert main(["compare", "--load", "state", "--query", "known"]) == 0
