import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.text.processor import TextPair, TextProcessor
from nmtsmt.text.truecase import Truecaser, detruecase, train_truecaser


@pytest.fixture
def model(tmp_path):
    text = ["The cat saw the Paris of The Times .", "&quot; Only the iPhone ! Cat , 12 cat"]
    train_truecaser(text, tmp_path / "model")
    return tmp_path / "model"


def test_the_model_is_in_moses_format_and_skips_sentence_starts(model):
    assert model.read_text() == (
        "cat (2/2)\niPhone (1/1)\nof (1/1)\nParis (1/1)\nsaw (1/1)\n"
        "the (2/3) The (1)\nTimes (1/1)\n"
    )


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("The Dog saw The CAT", "the Dog saw The cat"),
        ("Paris ? ( &quot; The iphone", "Paris ? ( &quot; the iPhone"),
        ("¿ The cat : The cat", "¿ the cat : The cat"),
        ("", ""),
    ],
)
def test_truecasing(model, line, expected):
    assert Truecaser(model).apply(line) == expected


def test_detruecasing():
    line = "¿ él ? &quot; sí : no . iPhone . setup.py . 3 días"
    assert detruecase(line) == "¿ Él ? &quot; Sí : no . iPhone . setup.py . 3 días"


def test_a_model_saved_on_windows_reads_and_another_file_does_not(model):
    model.write_bytes("\ufeffthe (2/3) The (1)\r\n\r\n".encode())
    assert Truecaser(model).apply("The") == "the"
    model.write_text("the (2/3)\nplain text\n")
    with pytest.raises(InputError, match="line 2: not a line of a truecasing model"):
        Truecaser(model)


@given(st.lists(st.text("aAbBé(/1). \u00a0")))
def test_any_trained_model_reads_back_and_changes_only_case(tmp_path, lines):
    train_truecaser(lines, tmp_path / "any")
    truecaser = Truecaser(tmp_path / "any")
    for line in lines:
        assert truecaser.apply(line).lower().split() == line.lower().split()


def test_a_saved_pair_stands_alone(model, tmp_path):
    TextPair(TextProcessor("es"), TextProcessor("en", model)).save(tmp_path / "saved")
    model.unlink()
    pair = TextPair.load(shutil.move(tmp_path / "saved", tmp_path / "moved"))
    raw = ["The cat's in Paris.", "", "¿The end?"]
    tokens = list(pair.target.encode(raw))
    assert tokens == ["the cat &apos;s in Paris .", "", "¿ the end ?"]
    assert list(pair.target.decode(tokens)) == raw
    assert list(pair.source.decode(pair.source.encode(["sin mayúscula."]))) == ["sin mayúscula."]


def test_a_damaged_pair_is_refused(tmp_path):
    (tmp_path / "text.json").write_text('{"format": "nmtsmt-text", "version": 1, "source": 3}')
    with pytest.raises(InputError, match="does not describe the source language"):
        TextPair.load(tmp_path)
