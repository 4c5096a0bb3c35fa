"""XML input on the Moses engine."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.decoding._decoder import MAX_WORDS
from nmtsmt.smt.ini import read_ini
from nmtsmt.smt.markup import ForcedPhrase, MarkedSentence
from nmtsmt.smt.moses_decoder import MosesDecoder
from nmtsmt.smt.moses_input import input_line, xml_mode
from nmtsmt.smt.xml_input import read_xml_input

LINES = [
    'el <n translation="tiger||lion" prob="0.9||0.001">gato</n> rojo ve un perro',
    'el <n translation="cat">gato</n> <wall/> rojo ve un perro',
    "el gato <zone> rojo ve </zone> un perro",
    '<b> el <n translation="&quot; cat">gato rojo</n> ve un libro </b>',
    "el perro viejo ve un gato",
    'el gato rojo ve <n translation="a\\ english=">un perro</n>',
]

spans = st.tuples(st.integers(0, 2), st.integers(3, 5))
translations = st.sampled_from(["x", "x y", "&gt;", "\\", "prob=", "'"])


@given(
    st.lists(st.tuples(spans, translations, st.sampled_from([0, 1e-9, 0.25, 1])), max_size=3),
    st.sets(st.integers(0, 4)),
    st.lists(spans, unique=True, max_size=3),
)
def test_the_line_says_what_the_sentence_does(phrases, walls, zones):
    def forced(end):
        return [ForcedPhrase(*span, text + end, chance) for span, text, chance in phrases]

    line = input_line(MarkedSentence("a b\tc > e", forced(""), sorted(walls), zones), 1)
    (read,) = read_xml_input([line], "exclusive")
    assert read == MarkedSentence("a b c > e", forced(" "), sorted(walls), zones)


def test_marks_are_cropped_with_the_line():
    last = MAX_WORDS - 1
    phrases, zones = [ForcedPhrase(last, last + 2, "x")], [(1, last + 2), (last + 1, last + 2)]
    line = input_line(MarkedSentence("a " * (last + 2), phrases, [last + 1], zones), 1)
    assert line == "a " * MAX_WORDS + f'<zone span="1-{last}"/>'


@pytest.mark.parametrize("translation", ['a "', "a/>", "<b", "a|b", "[X]"])
def test_a_translation_that_moses_would_misread_stops(translation):
    with pytest.raises(InputError, match=r"line 7: Moses .*Escape"):
        input_line(MarkedSentence("a", [ForcedPhrase(0, 1, translation)]), 7)


def test_moses_has_one_mode_at_a_time():
    phrases = [ForcedPhrase(0, 1, "x")]
    inclusive = MarkedSentence("a", phrases, mode="inclusive")
    assert xml_mode([MarkedSentence("a"), inclusive]) == "inclusive"
    with pytest.raises(InputError, match="cannot mix the modes exclusive and inclusive"):
        xml_mode([MarkedSentence("a", phrases), inclusive])


@pytest.mark.parametrize("mode", ["exclusive", "inclusive", "constraint", "ignore"])
def test_both_decoders_follow_the_markup_alike(moses, richer_model, mode):
    sentences = list(read_xml_input(LINES, mode))
    theirs = MosesDecoder(moses, read_ini(richer_model)).decode(sentences)
    ours = Decoder.load(richer_model).decode(sentences)
    assert theirs.texts == ours.texts
    assert theirs.totals == pytest.approx(ours.totals, abs=1e-2)
    if mode == "exclusive":
        assert "tiger" in theirs.texts[0] and theirs.texts[1] == "the cat red sees a dog"
        assert theirs.texts[5].endswith("a\\ english=")


def test_the_command_takes_markup_to_moses(moses, call, richer_model):
    command = ["smt", "decode", "--ini", richer_model, "--engine", "moses"]
    result = call(*command, "--xml-input", "exclusive", stdin=LINES[3] + "\n\n")
    assert result.stdout == "the &quot; cat sees a book\n\n"
    result = call(*command, stdin="el\n" + LINES[3])
    assert result.returncode == 2 and "line 2" in result.stderr
    for flags, repeats in (([], True), (["--distinct"], False)):
        lines = call(*command, "--nbest", 3, *flags, stdin=LINES[4]).stdout.splitlines()
        assert (len({line.split("|||")[1] for line in lines}) < len(lines)) == repeats
