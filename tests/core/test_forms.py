"""The layouts and forms of n-best files, as they are read and written."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core import nbest_rows
from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import RAW_TEXT, Words, recognize, token_form
from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import format_nbest, read_nbest, read_nbest_blocks
from nmtsmt.text.raw import form_beside, raw_rows, text_form


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_nbest(tmp_path / "list", **options)

    return read


def listed(*texts):
    return "".join(f"{n} ||| {text} ||| F0= -1 ||| -1\n" for n, text in enumerate(texts))


@pytest.mark.parametrize(
    ("content", "lists", "features", "totals"),
    [
        ("0 ||| a\n0 ||| \n1 ||| 7\n1 |||", [["a", ""], ["7", ""]], {}, [0] * 4),
        ("0 ||| a ||| -1.5\n1 |||  ||| -2\n", [["a"], [""]], {"Score": 1}, [-1.5, -2]),
        (
            "\n0 ||| a ||| F= 1 ||| 1\n\n \n1 ||| b ||| F= 2 ||| 2\n\n",
            [["a"], ["b"]],
            {"F": 1},
            [1, 2],
        ),
        (
            "0 ||| a ||| F0= 1 WordScores= -1 -2 ||| 1\n0 ||| b ||| WordScores= -inf F0= 2 ||| 2",
            [["a", "b"]],
            {"F0": 1},
            [1, 2],
        ),
    ],
)
def test_layouts(read, content, lists, features, totals):
    nbest = read(content)
    assert (nbest.lists(), nbest.features, nbest.totals.tolist()) == (lists, features, totals)
    assert nbest.values.ravel().tolist() == (totals if features else [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0 ||| a ||| F= 1 ||| 1\n\n1 ||| b", "line 3: .*fewer than four"),
        ("0 ||| a ||| F= 1 ||| 1\n1 ||| b ||| 1", "line 2: .*fewer than four"),
        ("0 ||| a ||| F= 1", "line 1: .*fewer than four"),
        ("0 ||| a ||| 1\n1 ||| b", "line 2: .*three fields, as the first"),
        ("0 ||| a ||| 1\n1 ||| b |||", "line 2: .*total score"),
        ("0 ||| a\n1 ||| b ||| F= 1 ||| 1", "line 2: .*two fields, as the first"),
        ("0 ||| a\n1", "line 2: .*two fields"),
        ("0 ||| a\r0 ||| b\n", "line 1: .*carriage return"),
        ("0 ||| a ||| form_raw= 0 ||| 1\n1 ||| b ||| form_moses= 0 ||| 1", "line 2: .*label"),
    ],
)
def test_a_file_has_one_layout(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("text", "joined", "words"),
    [
        ("▁El ▁tren ▁sal e . </s>", "El tren sale.", Words.RAW),
        ("<s> ▁ 猫 が ▁G PU 。", "猫が GPU。", Words.RAW),
        ("deu_Latn ▁Ein ▁ <0xE2> <0x82> <0xAC> <0x0A> </s> <pad>", "Ein €", Words.RAW),
        ("▁it ▁& apos ; s ▁here ▁.", "it &apos;s here .", Words.TOKENS),
        ("el tr@@ en sale .", "el tren sale .", Words.TOKENS),
        ("El tr@@ en sale.", "El tren sale.", Words.RAW),
        ("el|DET tren|N sale|V .|PUNCT", "el tren sale .", Words.TOKENS),
        ("Start|Hilfe Ja|Nein", None, Words.EITHER),
        ("Start|Hilfe Ja|Nein Rot|Gelb|Blau", None, Words.EITHER),
        ("▁El ▁tren ▁sal e ▁.", "El tren sale .", Words.DOUBTFUL),
        ("a well @-@ known cat", None, Words.TOKENS),
        ("猫 が ▁ GPU ￭/￭ CPU 。", None, Words.TOKENS),
        ("Tom &amp; Jerry .", None, Words.TOKENS),
        ("El tren sale .", None, Words.DOUBTFUL),
        ("Tom &amp; Jerry", None, Words.EITHER),
        ("Il a dit : « Pourquoi ? »", None, Words.EITHER),
        ("He said &quot; no, thanks.", None, Words.RAW),
        ("Write @@ -1 +1 @@ or </s>, then a|b.", None, Words.RAW),
    ],
)
def test_a_form_is_recognised(read, text, joined, words):
    nbest = read(listed(text))
    assert (nbest.texts, nbest.form.words) == ([joined or text], words)


def test_many_rows_make_a_form_certain_and_outweigh_strays(read):
    tokens, raw = ([f"Line {n} is here{stop}" for n in range(60)] for stop in (" .", "."))
    assert recognize([*tokens, "and so on etc."]).words is Words.TOKENS
    assert recognize(tokens + raw).words is Words.MIXED
    assert recognize(["a &quot; b &quot; .", "and so on etc."]).words is Words.DOUBTFUL
    strays = ["▁▂▃ is a chart", "user@@ host", "a &quot; b ."]
    nbest = read(listed(*raw, *strays))
    assert (nbest.texts, nbest.form) == (raw + strays, RAW_TEXT)


def test_a_declared_form_counts_unless_it_is_impossible(read):
    assert read(listed("▁a b@@ c ."), form="raw").texts == ["▁a b@@ c ."]
    assert read(listed("a ?"), form="bpe").form.words is Words.TOKENS
    for text, form in [("a b", "pieces"), ("▁ab ▁cd .", "moses"), ("a", "spm")]:
        with pytest.raises(InputError, match="--form"):
            read(listed(text), form=form)
    with pytest.raises(InputError, match="line 1: nmtsmt labelled it form_raw"):
        read("0 ||| a . ||| form_raw= 0 ||| 0", form="moses")


def test_the_first_rows_settle_the_form_of_all(read, tmp_path, monkeypatch):
    monkeypatch.setattr(nbest_rows, "_LINES_PER_BATCH", 2)
    assert read(listed("▁a b", "▁c", "▁d e")).texts == ["ab", "c", "de"]
    assert [b.texts for b in read_nbest_blocks(tmp_path / "list", 2)] == [["ab", "c"], ["de"]]
    with pytest.raises(InputError, match=r"line 3: .* starts in another form"):
        read(listed("One.", "Two.") + "2 ||| three . ||| F0= -1 form_moses= 0 ||| -1")


@pytest.mark.parametrize("batch", [2, 100])
def test_pieces_and_whole_words_do_not_mix(read, monkeypatch, batch):
    monkeypatch.setattr(nbest_rows, "_LINES_PER_BATCH", batch)
    pieces, raw = ["▁Das ▁ist ▁gut .", "<s> ▁ 猫 が G PU 。"], ["Bis morgen!", "Er kam heute."]
    for texts in ([*pieces, raw[0]], [*raw, pieces[0]], [*raw, pieces[1].replace("G", "好 ▁G")]):
        with pytest.raises(InputError, match="line 3: it has both whole words and"):
            read(listed(*texts))
        assert read(listed(*texts), form="raw").texts == texts
    assert read(listed(*pieces, "deu_Latn Ja </s>")).texts[2] == "Ja"
    assert read(listed(*pieces, "mor gen"), form="pieces").texts[2] == "morgen"
    for stray in ("▁Hello there, Anna.", "Use ▁a and ▁b.", "▁ ▂ ▃ ▁ ▂"):
        assert read(listed(*raw, stray)).texts[2] == stray


def test_factors_are_dropped_with_a_warning(read, caplog):
    menu = ["Start|Hilfe", "Ja|Nein", "Ein|Aus"]
    assert read(listed(*menu)).texts == menu and not caplog.text
    assert read(listed("a|X b|Y c|Z")).texts == ["a b c"] and "has factors" in caplog.text


parts = ["a", "B", " ", " ", ".", ",", "▁", "@@", "@-@", "&apos;", "&amp;", "|", "￭", "</s>", "猫"]
texts = st.lists(st.lists(st.sampled_from(parts), max_size=8).map("".join), min_size=1, max_size=6)


@given(texts, st.sampled_from(["raw", "moses"]), st.integers(0, 5))
def test_any_part_of_a_written_list_has_its_form(read, texts, form, start):
    nbest = NBest.from_lists([texts], features={"F": 1}, values=[0] * len(texts))
    lines = b"".join(format_nbest([nbest], form)).splitlines(keepends=True)
    start %= len(lines)
    again = read(b"".join(lines[start:]))
    assert (again.texts, again.features) == (texts[start:], {"F": 1})
    if form == "raw":
        assert again.form.words in (Words.RAW, Words.EITHER)
    elif again.form.words is not Words.TOKENS:
        as_tokens = raw_rows(replace(again, form=token_form(again.texts)), "en")
        assert [text.split() for text in as_tokens.texts] == [text.split() for text in again.texts]
    # Moses takes a name with an underscore for a sparse feature, and needs all others in each row.
    labels = {word for line in lines for word in line.split(b"|||")[-2].split()[::2]}
    assert {label for label in labels if b"_" not in label} == {b"F="}


def test_a_list_in_memory_is_written_in_the_form_that_it_shows(read):
    tokens = NBest.from_lists([["it &apos;s here .", "here"]])
    assert b"".join(format_nbest([tokens])).count(b"form_moses= 0") == 1
    assert read(b"".join(format_nbest([replace(tokens, form=RAW_TEXT)]))).form == RAW_TEXT


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("golden/moses/dev.nbest.gz", None),
        ("data/formats/marian/transformer-bpe.nbest", "bpe"),
        ("data/formats/fairseq/generate-head.txt", "bpe"),
    ],
)
def test_real_lists_are_known_as_truecased_tokens(shared, name, units):
    assert read_nbest(shared / name, allow_gaps=True).form[:3] == (Words.TOKENS, units, True)


def test_no_real_output_is_taken_for_tokens(shared):
    outputs = [list(read_lines(path)) for path in shared.glob("data/wmt/*/systems/*")]
    for pair in ("2024.en-hi", "2024.en-zh", "2021bio.en-fr", "2024chat.en-ko"):
        rows = list(map(json.loads, read_lines(shared / f"data/judged/{pair}.jsonl.xz")))
        outputs += [[row["outputs"][name] for row in rows] for name in rows[0]["outputs"]]
    assert len(outputs) > 60
    assert {recognize(lines[:300]) for lines in outputs} == {RAW_TEXT}
    assert {form_beside(text_form(lines[:64]), None) for lines in outputs} == {RAW_TEXT}
