import json

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.recipes.parts.filter_steps import filter_lengths, filter_pairs, hold_out
from nmtsmt.text.language_id import LanguageFilter
from nmtsmt.text.pieces import Pieces, learn_pieces
from nmtsmt.text.recase import Recaser

pytest.importorskip("sentencepiece", reason='needs pip install ".[wmt23]"')
fasttext = pytest.importorskip("fasttext", reason='needs pip install ".[wmt23]"')


def test_each_filter_removes_its_pairs(toy_pairs, tmp_path):
    (japanese, english), good = toy_pairs[0], toy_pairs[:400]
    wrong = [(english, english), (english, japanese)]
    lengths = [(japanese * 30, english * 30), ("猫を見る", f"{english} " * 3)]
    pairs = [*good, *good[:3], *wrong, *lengths, (toy_pairs[501][0], "the black cat.")]
    sides = [tmp_path / "ja", tmp_path / "en"]
    for path, lines in zip(sides, zip(*pairs, strict=True), strict=True):
        write_lines(path, lines)
    filtered, out = tmp_path / "filtered", tmp_path / "split"
    filter_pairs(filtered, sides, None, [None, None], ["ja", "en"], 0, [False, True], 1)
    assert list(read_lines(filtered / "target"))[-1] == "The black cat."
    for side in ("source", "target"):
        learn_pieces(read_lines(filtered / side), tmp_path / f"{side}.spm", 60, 1, fold=False)
    filter_lengths(kept := tmp_path / "kept", filtered, tmp_path, 100, 6)
    hold_out(out, [kept / "source", kept / "target"], kept / "filters.json", 50, 100, 1)
    table = json.loads((out / "filters.json").read_text())
    assert [row["removed"] for row in table] == [0, 3, 2, 1, 1, 50]
    trained = set(read_lines(out / "source"))
    held = set(read_lines(out / "held.source"))
    assert len(trained) == table[-1]["left"] == 351 and len(held) == 50 and not held & trained
    with pytest.raises(InputError, match="no training pair is left after the filter for length"):
        filter_lengths(out, filtered, tmp_path, 1, 3)


def test_bokmal_and_filipino_find_the_labels_that_lid_176_gives_them(tmp_path):
    lines = {"no": "katten sover", "tl": "ang pusa"}
    write_lines(tmp_path / "text", [f"__label__{k} {line}" for k, line in lines.items()] * 50)
    model = fasttext.train_supervised(str(tmp_path / "text"), dim=4, lr=1, thread=1, verbose=0)
    model.save_model(str(tmp_path / "lid.bin"))
    judge, pair = LanguageFilter.load(tmp_path / "lid.bin", ["nb", "fil"]), (*lines.values(),)
    assert judge.accepts([pair, pair[::-1]], 0) == [True, False]


def test_a_given_identifier_also_finds_third_languages(tmp_path):
    lines = {"en": "the cat", "ja": "猫 です", "de": "die Katze"}
    write_lines(tmp_path / "text", [f"__label__{k} {line}" for k, line in lines.items()] * 50)
    model = fasttext.train_supervised(str(tmp_path / "text"), dim=4, lr=1, thread=1, verbose=0)
    model.save_model(str(tmp_path / "lid.bin"))
    judge = LanguageFilter.load(tmp_path / "lid.bin", ["ja", "en-US"])
    assert judge.accepts([("猫 です", "the cat"), ("猫 です", "die Katze")], 0) == [True, False]
    with pytest.raises(InputError, match="no label __label__ko"):
        LanguageFilter.load(tmp_path / "lid.bin", ["ko", "en"])
    with pytest.raises(InputError, match="not a fastText model"):
        LanguageFilter.load(tmp_path / "text", ["ja", "en"])


def test_pieces_keep_a_target_s_characters_and_fold_a_source_s(tmp_path):
    lines = ["本当？ see 東京 today", "x@@ y@@ </s> café"] * 20
    for fold, mark in {False: "？", True: "?"}.items():
        learn_pieces(lines, tmp_path / "model", 100, 1, fold=fold)
        pieces = Pieces(tmp_path / "model")
        encoded = pieces.encode("本当？\u2028see\t東京 x@@  cafe\u0301")
        assert pieces.decode(encoded) == f"本当{mark} see 東京 x@@ café"
        assert "@@" not in encoded and pieces.tokens[:2] == ["</s>", "<unk>"]
    with pytest.raises(InputError, match="cannot learn 5 pieces"):
        learn_pieces(lines, tmp_path / "model", 5, 1, fold=False)


def test_only_lower_case_lines_are_recased():
    recaser = Recaser(["Yes, I'm in Tokyo with Tom.", "so tokyo it is", "so tokyo it was"])
    assert recaser.apply("well,  i'm in tokyo. is tom?") == "Well,  I'm in Tokyo. Is Tom?"
    assert [recaser.apply(line) for line in ("So tokyo", "猫", "")] == ["So tokyo", "猫", ""]
