"""A combiner's folder can be passed on: it holds nothing of the text that it was fitted on."""

import json
import random
import re
import tarfile
from pathlib import Path

import pytest

from nmtsmt.core.lines import read_lines
from nmtsmt.core.segments import side_by_side
from nmtsmt.selection.combine.decision import Decider
from nmtsmt.selection.combine.ngrams import NgramTable
from nmtsmt.system import combiner as model
from nmtsmt.system.combiner import MODEL_FILE, Combiner, fit_combiner


def corpus(secret, size=100):
    """Every word starts with ``secret``, and one is frequent."""
    rng = random.Random(secret)
    words = [secret + a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "bdfgklmnprst"]
    lines = [[f"{secret}the", *rng.choices(words, k=14)] for _ in range(size)]
    systems = {
        name: [
            " ".join(rng.choice(words) if rng.random() < rate else word for word in line)
            for line in lines
        ]
        for name, rate in {"a": 0.1, "b": 0.14, "c": 0.16, "d": 0.2}.items()
    }
    return systems, [f"{secret} {n}" for n in range(size)], [" ".join(line) for line in lines]


def fit(secret, **options):
    systems, sources, references = corpus(secret)
    return fit_combiner(systems, sources, [references], "de", fuse=True, threads=1, **options)


def fit_command(call, folder, *options):
    systems, sources, references = corpus("zq")
    for name, lines in {**systems, "source": sources, "ref": references}.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    texts = ["--systems", *(folder / name for name in systems), "--source", folder / "source"]
    result = call("combine", "fit", *texts, "--ref", folder / "ref", "--lang", "en-de", *options)
    assert result.returncode == 0, result.stderr
    return result


def test_fits_on_different_text_differ_only_in_weights(tmp_path):
    files = []
    for secret in ("zq", "xj"):
        fit(secret).save(tmp_path / secret)
        files.append((tmp_path / secret / MODEL_FILE).read_text())
    assert files[0] != files[1]
    first, second = (json.loads(text, parse_float=lambda _: "weight") for text in files)
    assert first == second


@pytest.mark.parametrize("remember", [False, True])
def test_words_and_hashes_are_stored_only_on_request(call, tmp_path, remember):
    options = ["--fuse", "--remember"] if remember else ["--fuse"]
    result = fit_command(call, tmp_path, "--out", "m.v1", *options)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "m.v1").iterdir()).decode()
    systems, sources, references = corpus("zq")
    keys = NgramTable(side_by_side(systems, sources, [references]), "13a").reference_key
    hashes = set(re.findall("[0-9a-f]{16}", stored)) & {f"{key:016x}" for key in keys.tolist()}
    assert ("zq" in stored, bool(hashes), "can be guessed" in result.stderr) == (remember,) * 3

    assert references[0] in (tmp_path / "m.v1.report.html").read_text()
    assert (tmp_path / "m.v1.plots/oracle-bleu.pdf").is_file()
    assert f"{tmp_path / 'm.v1.report.html'}. It holds your" in result.stderr


def test_the_report_lies_beside_the_working_directory(call, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    fit_command(call, tmp_path, "--out", ".")
    assert (tmp_path / "here.report.html").is_file()
    assert (tmp_path / "here" / MODEL_FILE).is_file()
    assert not list((tmp_path / "here").rglob("*.html"))


def test_the_held_out_gain_owes_nothing_to_memory():
    """Only the word itself tells that the references prefer "Sie" to "Die"."""
    _, sources, stems = corpus("zq")
    rng = random.Random(0)
    pairs = [rng.sample(["Sie", "Die"], 2) for _ in stems]
    systems = {
        name: [f"{pair[side]} {stem}" for pair, stem in zip(pairs, stems, strict=True)]
        for side, name in enumerate("ab")
    }
    texts = systems, sources, [[f"Sie {stem}" for stem in stems]]
    plain, remembering = (
        fit_combiner(*texts, "de", remember=remember, threads=1).report.methods["selection"].bleu
        for remember in (False, True)
    )
    assert remembering.score == pytest.approx(100)
    assert plain.score < 98


def test_fusion_takes_its_function_words_from_the_text_at_hand(monkeypatch, caplog):
    plain, remembering = fit("zq"), fit("zq", remember=True)
    used, fuse = [], Decider.fuse

    def spy(self, cost, words, *others):
        used.append(list(words))
        return fuse(self, cost, words, *others)

    monkeypatch.setattr(Decider, "fuse", spy)
    monkeypatch.setattr(model, "BLOCK_SEGMENTS", 60)
    plain.apply(*corpus("xj", 61)[:2])
    assert "xjthe" in used[0] and used == [used[0]] * 2
    remembering.apply(*corpus("xj", 3)[:2])
    assert "zqthe" in used[2]
    assert "without fusion" not in caplog.text

    plain.apply(*corpus("xj", 49)[:2])
    assert len(used) == 3
    assert "selecting without fusion" in caplog.text


def test_a_released_combiner_keeps_its_memory_and_its_outputs(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "release/stored/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    replies = json.loads((tmp_path / "replies.json").read_bytes())
    (printed,) = (r["stdout"] for r in replies if r["command"].startswith("combine apply"))
    smt, nmt, sources = (
        list(read_lines(tmp_path / "data" / name)) for name in ("test.pt", "other.pt", "test.es")
    )
    combiner = Combiner.load(tmp_path / "combiner")
    assert combiner.apply({"smt": smt, "nmt": nmt}, sources) == printed.splitlines()
    combiner.save(tmp_path / "again")
    old, new = (json.loads((tmp_path / n / MODEL_FILE).read_bytes()) for n in ("combiner", "again"))
    assert old["memory"] and (old | {"version": 2}).items() <= new.items()
