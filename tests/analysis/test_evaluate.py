import csv
import json
import random

import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

import nmtsmt
from nmtsmt.metrics import significance

WORDS = [f"w{number}" for number in range(40)]


def noisy(lines, rate, seed):
    generator = random.Random(seed)
    return [
        " ".join(generator.choice(WORDS) if generator.random() < rate else w for w in line.split())
        for line in lines
    ]


REFERENCE = noisy(["x " * (4 + number % 7) for number in range(90)], 1, 0)
SYSTEMS = {
    name: noisy(REFERENCE, rate, name)
    for name, rate in {"base": 0.3, "alike": 0.3, "near": 0.26, "good": 0.1}.items()
}


def write(folder, **files):
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))


def test_scores_and_signatures_are_sacrebleus():
    references = [REFERENCE, noisy(REFERENCE, 0.2, 1)]
    result = nmtsmt.evaluate(SYSTEMS, references, "pt")
    for key, metric in {"bleu": BLEU(), "chrf": CHRF(), "ter": TER()}.items():
        for name, lines in SYSTEMS.items():
            expected = metric.corpus_score(lines, references).score
            assert result.systems[name][key] == pytest.approx(expected, abs=1e-9)
        assert result.signatures[key] == str(metric.get_signature())


@pytest.mark.parametrize(("test", "theirs"), [("bootstrap", "bs"), ("randomization", "ar")])
def test_p_values_and_intervals_are_sacrebleus(test, theirs, monkeypatch):
    monkeypatch.setattr(significance, "_DRAWS_AT_ONCE", 9000)
    metrics = {"bleu": BLEU(), "chrf": CHRF(), "ter": TER()}
    paired = PairedTest(list(SYSTEMS.items()), metrics, [REFERENCE], theirs, n_samples=1000)
    _, *columns = paired()[1].values()
    ours = nmtsmt.evaluate(SYSTEMS, [REFERENCE], "pt", test=test, trials=1000).systems
    for key, (_, *results) in zip(metrics, columns, strict=True):
        for name, result in zip(list(SYSTEMS)[1:], results, strict=True):
            # TER's counts are whole numbers over one length, so trials often tie.
            slack = 0.07 if key == "ter" else 0.005
            assert ours[name][f"{key}_p"] == pytest.approx(result.p_value, abs=slack)
            if result.ci is not None:
                width = ours[name][f"{key}_high"] - ours[name][f"{key}_low"]
                assert width / 2 == pytest.approx(result.ci, abs=1e-3)
    assert ours["good"]["bleu_p_holm"] < 0.05 < ours["alike"]["bleu_p_holm"]


@pytest.mark.parametrize("test", significance.TRIALS)
def test_a_system_does_not_differ_from_itself_or_by_one_segment(test):
    base = SYSTEMS["base"]
    systems = {"base": base, "copy": base, "one": [*base[:-1], REFERENCE[-1]]}
    result = nmtsmt.evaluate(systems, [REFERENCE], "pt", test=test).systems
    assert [result["copy"][f"{metric}_p"] for metric in ("bleu", "chrf", "ter")] == [1, 1, 1]
    assert result["one"]["bleu"] > result["base"]["bleu"]
    assert result["one"]["bleu_p"] > 0.05


def test_randomization_finds_one_false_difference_in_twenty():
    generator = np.random.default_rng(0)
    p_values = [
        significance.paired_test(
            "randomization", generator.normal(size=(30, 2, 1)), lambda s: s[..., 0], 0, 199, seed
        )[1]
        for seed in range(600)
    ]
    assert 0.03 < np.mean(np.array(p_values) <= 0.05) < 0.07


def test_holm():
    adjusted = significance.holm(np.array([0.04, 0.01, 0.03, 0.6, 0.005]))
    assert adjusted == pytest.approx([0.09, 0.04, 0.09, 0.6, 0.025])


def test_the_command_prints_every_format_and_names_stay_text(command, tmp_path):
    names = ["=1+1", "a_b%", "[x]|<b>--\\"]
    write(tmp_path, ref=REFERENCE, **dict(zip(names, SYSTEMS.values(), strict=False)))
    arguments = ["evaluate", "--systems", *names, "--ref", "ref", "--lang", "es-pt"]
    arguments += ["--baseline", "a_b%", "--trials", 100]
    document = json.loads(command(*arguments, "--json"))
    assert list(document["systems"]) == names
    assert "bleu_p" not in document["systems"]["a_b%"]
    bleu = document["systems"]["=1+1"]["bleu"]

    rows = list(csv.DictReader(command(*arguments, "--format", "csv").splitlines()))
    assert [row["system"] for row in rows] == ["'=1+1", *names[1:]]
    assert (float(rows[0]["bleu"]), rows[1]["bleu_p"]) == (bleu, "")
    latex = command(*arguments, "--format", "latex")
    assert "    =1+1 & " in latex
    assert r"    a\_b\% & " in latex
    assert r"against a\_b\%" in latex
    assert r"{[}x{]}\textbar{}\textless{}b\textgreater{}-{}-\textbackslash{} & " in latex
    assert r"| \[x\]\|\<b\>--\\ | " in command(*arguments, "--format", "markdown")
    text = command(*arguments)
    assert f"{bleu:.2f}" in text
    assert document["signatures"]["ter"] in text


def test_json_lines_are_joined_by_id_and_an_absent_one_is_empty(command, tmp_path, caplog):
    lines = SYSTEMS["good"]
    records = [json.dumps({"id": n, "text": lines[n]}) for n in range(len(lines)) if n != 3]
    write(tmp_path, ref=REFERENCE, plain=[*lines[:3], "", *lines[4:]], **{"a.jsonl": records[::-1]})
    arguments = ["--systems", "plain", "a.jsonl", "--ref", "ref", "--lang", "es-pt", "--json"]
    systems = json.loads(command("evaluate", *arguments, "--metrics", "chrF,ter"))["systems"]
    assert systems["plain"].items() < systems["a"].items()
    assert "bleu" not in systems["a"]
    assert "lacks 1 of the segments" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--systems", "short"], "ref has 90, a has 90, short has 2"),
        (["--systems", "ref", "--baseline", "b"], "Choose one of: a"),
        (["--metrics", "meteor"], "no metric called 'meteor'"),
        (["--comet", "model"], "COMET needs the source"),
        (["--systems", "ref", "--test", "t"], "randomization or bootstrap"),
        (["--format", "xls"], "no format called 'xls'"),
        (["--json", "--format", "csv"], "disagree"),
        (["--tokenize", "x"], "no tokeniser called 'x'"),
    ],
)
def test_mistakes_are_named(command, tmp_path, arguments, message):
    write(tmp_path, ref=REFERENCE, a=REFERENCE, short=["a", "b"])
    with pytest.raises(nmtsmt.InputError, match=message):
        command("evaluate", "--systems", "a", "--ref", "ref", "--lang", "es-pt", *arguments)


def test_tokenised_output_gets_a_warning_unless_the_references_are_tokenised(caplog):
    systems = {"raw": ["A cat."], "split": ["A cat ."]}
    nmtsmt.evaluate(systems, [["The cat ."]], "en", trials=1)
    assert not caplog.text
    nmtsmt.evaluate(systems, [["The cat."]], "en", trials=1)
    assert "most full stops of split follow a space" in caplog.text


def test_decomposed_accents_get_a_warning(caplog):
    nmtsmt.evaluate({"a": ["café"], "b": ["cafe\u0301"]}, [["café"]], "pt", trials=1)
    assert "(NFD) in b but not in the references" in caplog.text


def test_blank_text_gives_finite_scores_and_no_text_an_error():
    result = nmtsmt.evaluate({"a": ["", ""], "b": ["x", ""]}, [["", ""]], "pt")
    assert [(s["bleu"], s["ter"]) for s in result.systems.values()] == [(0, 0), (0, 100)]
    assert "NaN" not in result.format("json")
    with pytest.raises(nmtsmt.InputError, match="nothing to score"):
        nmtsmt.evaluate({"a": []}, [[]], "pt")


@pytest.mark.parametrize("task", ["2022.en-ja", "2023.ja-en"])
def test_wmt_systems_get_their_languages_tokenisers(shared, task):
    pytest.importorskip("MeCab", reason='needs pip install ".[ja]"')
    folder, language = shared / "data/wmt" / task, task[-2:]
    reference = list(nmtsmt.read_lines(folder / "ref.A.txt.xz"))[::60]
    files = sorted(folder.glob("systems/*"))[:3]
    systems = {path.name: list(nmtsmt.read_lines(path))[::60] for path in files}
    result = nmtsmt.evaluate(systems, [reference], language, trials=100)
    asian = language == "ja"
    metrics = BLEU(trg_lang=language), CHRF(), TER(normalized=asian, asian_support=asian)
    for key, metric in zip(result.signatures, metrics, strict=True):
        for name, lines in systems.items():
            expected = metric.corpus_score(lines, [reference]).score
            assert result.systems[name][key] == pytest.approx(expected, abs=1e-9)
        assert result.signatures[key] == str(metric.get_signature())
