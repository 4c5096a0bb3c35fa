"""Gaps, strays and bad numbers in n-best lists, weights and tables."""

import gzip
import json
import re
from pathlib import Path

import pytest


def test_a_gap_in_the_ids_stops(desk, list_reader):
    desk.write("x.nbest", [line for line in desk.lines("x.nbest") if line[0] != "1"])
    desk.stops(list_reader, "x.nbest", "id 1 has no candidates")


@pytest.mark.parametrize(
    "words",
    ["merge", "mbr", "rerank --weights weights", "tune --ref ref --optimizer pro --out out"],
)
def test_another_list_may_fill_a_gap(desk, words):
    desk.write("x.nbest", [line for line in desk.lines("x.nbest") if line[0] != "1"])
    made = desk.result(f"{words} --nbest x.nbest y.nbest")
    assert re.search("^(1 [|]{3} )?uma menina bebe chá" if words[0] != "t" else "F0=", made, re.M)
    desk.write("y.nbest", desk.lines("y.nbest")[::2])
    desk.stops(f"{words} --nbest x.nbest y.nbest", "x.nbest", "y.nbest", "id 1")


def test_an_id_that_comes_back_is_regrouped_or_stops(desk, list_reader):
    clean = desk.clean_result(list_reader)
    lines = desk.lines("x.nbest")
    lines.insert(5, lines.pop(2))
    desk.write("x.nbest", lines)
    if list_reader in ("tune", "ablate"):
        assert desk.result(list_reader) == clean
    else:
        desk.stops(list_reader, "x.nbest, line 6", "id 0 comes after id 1")


def test_an_id_out_of_range_stops(desk, list_reader):
    desk.edit("x.nbest", lambda text: text + "7 ||| fora ||| F0= 0 G= 0 0 ||| 0\n")
    desk.stops(list_reader, "x.nbest, line 10", "7")


@pytest.mark.parametrize("name", ["score", "tune", "mbr-nbest", "ablate", "drnmt-apply"])
def test_a_list_that_ends_early_stops(desk, name):
    desk.write("x.nbest", desk.lines("x.nbest")[:6])
    desk.stops(name, "x.nbest", "id 2 has no candidates")


def test_an_empty_hypothesis_is_kept(desk, list_reader):
    lines = desk.lines("x.nbest")
    desk.write("x.nbest", ["0 |||  ||| F0= -1 G= 1 2 ||| -1", *lines[3:]])
    made = desk.output(list_reader)
    assert not re.search(r"(?i)\b(nan|inf)\b", " ".join(made))
    if list_reader not in ("tune", "ablate", "drnmt-train"):
        assert made[0].startswith("0 |||  ||| F0= -1 ") if "|" in made[1] else made[0] == ""


def test_empty_hypotheses_score_zero(desk):
    desk.write("a.txt", ["", "", ""])
    scores = json.loads(desk.result("evaluate"))["systems"]["a"]
    assert (scores["bleu"], scores["chrf"]) == (0, 0)


@pytest.mark.parametrize("value", ["nan", "-inf", "--"])
def test_a_score_that_is_not_finite_stops(desk, list_reader, value):
    desk.edit("x.nbest", lambda text: text.replace("F0= -2", f"F0= {value}"))
    desk.stops(list_reader, "x.nbest, line 2", "feature F0", value)


@pytest.mark.parametrize("value", ["nan", "-inf", "--"])
def test_a_table_score_that_is_not_finite_stops(desk, value):
    lines = f"el ||| o ||| 1 1 1 1\npan ||| pão ||| 1 {value} 1 1\n"
    Path("smt/phrase-table.gz").write_bytes(gzip.compress(lines.encode()))
    desk.stops("smt-decode", "phrase-table.gz, line 2", "TranslationModel0", value)


def test_weights_for_an_absent_feature_stop(desk):
    desk.edit(["weights", "model/weights.txt"], lambda text: text + "LM0= 1\n")
    for words in (
        "rerank",
        "translate",
        "tune --nbest x.nbest --ref ref --start weights --out out",
    ):
        desk.stops(words, "LM0")


@pytest.fixture
def uneven(desk):
    """Three, one and five candidates. The best of each is last, and has the lowest scores."""
    lists = [["o cão", "um bolo"], [], ["o rato", "o gato", "gato bebe", "bebe água"]]
    lines = [
        f"{segment} ||| {text} ||| F0= -{rank} G= -{rank % 2} -1 ||| -{rank}"
        for segment, (others, best) in enumerate(zip(lists, desk.lines("ref"), strict=True))
        for rank, text in enumerate([*others, best], 1)
    ]
    desk.write("x.nbest", lines)


@pytest.mark.parametrize("optimizer", ["kbmira", "mert", "pro", "risk"])
def test_tuning_on_uneven_lists(desk, uneven, optimizer):
    desk.write(
        "weights", desk.output(f"tune --nbest x.nbest --ref ref --optimizer {optimizer} --out out")
    )
    assert desk.output("rerank") == desk.lines("ref")


def test_drnmt_on_uneven_lists(desk, uneven):
    assert "Dev BLEU" in desk.result("drnmt-train")
    lists = [[row.split(" ||| ")[1] for row in desk.lines("x.nbest") if row[0] == n] for n in "012"]
    assert all(text in own for text, own in zip(desk.output("drnmt-apply"), lists, strict=True))


def test_in_uneven_lists_only_real_candidates_vote(desk, uneven):
    together = [
        json.loads(line)["scores"] for line in desk.output("mbr-nbest", "--scores", "--no-checks")
    ]
    assert list(map(len, together)) == [3, 1, 5]
    desk.write("x.nbest", desk.lines("x.nbest")[:3])
    assert (
        json.loads(desk.result("mbr --nbest x.nbest --scores --no-checks"))["scores"] == together[0]
    )
