"""What the drivers do about bad input, interruptions and a Marian that fails."""

import json
import shutil
import sys

import numpy as np
import pytest

from nmtsmt.core.errors import InputError, MissingDependencyError, ProgramError
from nmtsmt.nmt.marian import train
from nmtsmt.nmt.marian.model import MarianModel
from nmtsmt.nmt.marian.program import find_marian, run_marian
from nmtsmt.nmt.marian.search import beam_search
from nmtsmt.nmt.npz import read_npz


def test_blank_and_long_lines_keep_their_places(marian, toy, caplog):
    model = MarianModel.load(toy.model("marian-r2l"))
    sources = ["el gato", "", "no " * 2000, " ", "perro no"]
    nbest = beam_search([model], sources, 1, threads=1, first_id=4)
    assert nbest.first_id == 4 and nbest.sizes.tolist() == [1] * 5
    assert [nbest.texts[i] for i in (0, 1, 3, 4)] == ["o gato", "", "", "cão não"]
    assert "Line 7 has" in caplog.text
    assert beam_search([model], [""], 2).texts == [""]


def test_a_beam_may_be_wider_than_the_vocabulary(marian, toy):
    nbest = beam_search([MarianModel.load(toy.model("marian-l2r"))], ["el gato"], 100, 100)
    assert nbest.texts[0] == "o gato" and len(nbest.texts) > 10
    assert "<unk>" not in " ".join(nbest.texts) and nbest.totals.min() > -100


def test_the_training_record_has_the_curves_and_no_path(marian, toy):
    folder = toy.model("marian-l2r")
    files = sorted(file.name for file in folder.iterdir())
    assert files == ["bpe.codes", "model.npz", "training.json", "vocab.yml"]
    record = json.loads((folder / "training.json").read_bytes())
    assert [point["update"] for point in record["training"]] == [100, 200, 300]
    assert [point["update"] for point in record["validation"]] == [150, 300]
    assert record["validation"][-1]["subword_bleu"] > 50
    assert not any(b"a folder" in (folder / name).read_bytes() for name in files)


def test_a_log_line_that_a_kill_cut_short_is_passed_over(tmp_path):
    line = "[2026-01-01 10:00:00] Ep. 1 : Up. {} : Sen. 9 : Cost 5.25 : Time 2s : L.r. 1.2e-03"
    cut = line.format(100)[:-2] + "[2026-01-01 10:05:00] [marian] Marian v1.12"
    (tmp_path / "log").write_text(f"{cut}\n{line.format(200)}\n")
    point = {"update": 200, "cross_entropy": 5.25, "rate": 0.0012}
    assert train._read_curves(tmp_path / "log") == {"training": [point], "validation": []}


def test_training_continues_only_from_its_own_checkpoint(marian, toy, tmp_path, caplog):
    def interrupted(action, options, folder, on_message):
        run_marian(action, {**options, "after-batches": 4}, folder)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(train, "run_marian", interrupted)
        toy.train("marian", tmp_path / "same", max_updates=8, accumulate=2)
    shutil.copytree(tmp_path / "same", tmp_path / "other")

    def validations(name, **settings):
        out = toy.train("marian", tmp_path / name, max_updates=8, accumulate=2, **settings)
        return [p["update"] for p in json.loads((out / "training.json").read_bytes())["validation"]]

    assert validations("same") == [4, 8]
    assert validations("other", dropout=0.1, source_word_dropout=0.1) == [8]
    assert "of other data or settings" in caplog.text


def test_marian_starts_from_the_copying_weights(marian, toy, tmp_path):
    settings = {"initialisation": "copy", "max_updates": 1, "learning_rate": 1e-6}
    ours, theirs = (
        read_npz(toy.train(engine, tmp_path / engine, **settings) / "model.npz")[1]
        for engine in ("torch", "marian")
    )
    for name, weight in ours.items():
        assert theirs[name] == pytest.approx(weight, abs=1e-5)


def test_a_model_file_cannot_give_marian_options(marian, toy, tmp_path):
    folder = shutil.copytree(toy.model("torch-l2r"), tmp_path / "model")
    arrays = dict(np.load(folder / "model.npz"))
    text = arrays["special:model.yml"].tobytes().rstrip(b"\0")
    text += f"input: ['touch {tmp_path}/ran |']\n\0".encode()
    np.savez(folder / "model.npz", **arrays | {"special:model.yml": np.frombuffer(text, np.int8)})
    assert beam_search([MarianModel.load(folder)], ["el gato"], 2, threads=1).texts == ["o gato"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "options", [{"input": "date |"}, {"input": "--help"}, {"valid-script-path": "x"}]
)
def test_only_known_options_and_plain_names_are_passed(options, marian, tmp_path):
    with pytest.raises(ValueError, match=next(iter(options))):
        run_marian("decode", options, tmp_path)


def test_an_abort_shows_marians_reason(marian, tmp_path):
    options = {"models": "absent.npz", "vocabs": ("a.yml", "b.yml"), "cpu-threads": 1}
    with pytest.raises(ProgramError, match=r"Error: .*absent\.npz"):
        run_marian("decode", options, tmp_path)


@pytest.mark.parametrize(
    ("output", "fault"),
    [("0 ||| o ||| F0= -1 ||| -1", "translated 1 of 2 lines"), ("nonsense", "no row")],
)
def test_a_wrong_output_is_an_error_with_the_last_lines(output, fault, toy, tmp_path, monkeypatch):
    folder, fake = toy.model("torch-l2r"), tmp_path / "marian"
    fake.write_text(f"#!{sys.executable} -S\nimport os\nprint({output!r})\nos.write(2, b'Tired')\n")
    fake.chmod(0o755)
    monkeypatch.setenv("MARIAN_HOME", str(tmp_path))
    model = MarianModel.load(folder)
    with pytest.raises(ProgramError, match=rf"(?s){fault}.*Tired"):
        beam_search([model], ["el", "no"], 2)
    with pytest.raises(ProgramError, match=r"(?s)1 results for 2 inputs.*Tired"):
        model.score(["el"], [["o", "não"]])


def test_a_missing_marian_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MARIAN_HOME", str(tmp_path))
    with pytest.raises(MissingDependencyError, match="MARIAN_HOME is"):
        find_marian()
    monkeypatch.delenv("MARIAN_HOME")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("nmtsmt.nmt.marian.program.find_spec", lambda _: None)
    with pytest.raises(MissingDependencyError, match=r"\.\[marian\]"):
        find_marian()


def test_text_without_a_usable_pair_is_refused(marian, toy, tmp_path):
    (tmp_path / "blank").write_text("\n")
    with pytest.raises(InputError, match="hold no pair"):
        toy.train("marian", tmp_path / "out", files=(tmp_path / "blank",) * 2)
