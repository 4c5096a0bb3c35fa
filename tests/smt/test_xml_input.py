import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.markup import ForcedPhrase, MarkedSentence
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.xml_input import read_xml_input


def parse(line, mode="exclusive"):
    (sentence,) = read_xml_input([line], mode, path="in", first_id=6)
    return sentence


def test_what_a_line_says():
    line = """<zone>a<n translation="x y||&amp; >" prob="0.8||.2">b\tc</n><wall /></zone>"""
    line += """ < & <b>d</b> <np span="0" english='z'/>"""
    phrases = [ForcedPhrase(1, 3, "x y", 0.8), ForcedPhrase(1, 3, "&amp; >", 0.2)]
    limits = {"walls": [3], "zones": [(0, 3)]}
    text = "a b c < & d"
    assert parse(line) == MarkedSentence(text, [*phrases, ForcedPhrase(0, 1, "z")], **limits)
    assert parse(line, "ignore") == MarkedSentence(text, **limits)
    assert parse(line, "pass-through") == line


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('<n translation="x">a', "<n> is not closed"),
        ("a </n>", "no tag is open"),
        ("<n><m>a</n></m>", "</n>, and <m> is still open"),
        ("<n translation=x>a</n>", "malformed"),
        ("a <b", "malformed"),
        ('<n translation="x||y" prob="1">a</n>', "2 translations and 1 probabilities"),
        ('<n translation="x" prob="0,5">a</n>', "prob='0,5' is not numbers"),
        ('<n translation="x" prob="-1">a</n>', "-1.0 is not a probability"),
        ('<n translation="x" prob="nan">a</n>', "nan is not a probability"),
        ('<n translation="x||">a</n>', "a translation needs words"),
        ('a <n translation="x"/>', "holds no words"),
        ("<zone></zone>", "holds no words"),
        ('a <wall span="0-999999999"/>', "not a span of the sentence's 1"),
        ('<ne translation="@n@" entity="1">@n@</ne>', "entity"),
        ('<weight-overwrite weights="LM0= 1"/> a', "not supported"),
    ],
)
def test_bad_markup_is_named(line, message):
    with pytest.raises(InputError, match=f"^in, line 7: .*{message}"):
        parse(line)


def test_the_command_in_each_mode(cli, toy_model):
    text = '\ufeffla <n translation="lar" prob="1e-9">casa</n> verde\r\n\n'
    text += '<n translation="a">la</n> <n translation="x y">?</n>'

    def decode(*options):
        return cli("smt", "decode", "--ini", toy_model, *options, stdin=text).stdout

    toy_model.write_text(toy_model.read_text() + "[xi]\nexclusive\n")
    assert decode() == "a lar verde\n\na x y\n"
    assert decode("--xml-input", "inclusive") == "a casa verde\n\na x y\n"
    assert decode("--xml-input", "ignore") == "a casa verde\n\na ?\n"
    listed = decode("--xml-input", "constraint", "--nbest", 99).splitlines()
    assert all("lar" in line for line in listed if line.startswith("0 "))

    result = cli("smt", "decode", "--ini", toy_model, stdin="la\n" * 999 + "<n>\n")
    assert (result.returncode, result.stdout) == (2, "")
    assert "standard input, line 1000: <n> is not closed" in result.stderr


def test_a_forced_phrase_is_always_used(toy_model):
    """However long or improbable it is, and though copying words costs nothing."""
    decoder = Decoder.load(toy_model, {"UnknownWordPenalty0": [0]})
    sentence = MarkedSentence("la " + "casa " * 30, [ForcedPhrase(1, 31, " x\ty ", 0)])
    found = decoder.decode([sentence, "casa"], nbest=9)
    marked, plain = found.lists()
    assert sorted(marked) == ["a x y", "o x y"] and plain == ["casa", "lar"]


def test_marks_that_overlap_leave_a_word_to_be_copied(toy_model):
    sentence = MarkedSentence("la casa verde", [ForcedPhrase(0, 2, "x"), ForcedPhrase(1, 3, "y")])
    assert Decoder.load(toy_model).decode([sentence]).texts[0] in ("x verde", "la y")


def test_a_dead_end_falls_back_on_the_source_order(toy_model):
    """Only a start at q survives, and no other word lies in both of its zones."""
    decoder, search = Decoder.load(toy_model, {"Distortion0": [-0.5]}), SearchSettings(stack_size=1)
    phrases = [ForcedPhrase(1, 2, "a")]
    assert decoder.decode([MarkedSentence("p q r", phrases)], search).texts[0].startswith("a")
    sentence = MarkedSentence("p q r", phrases, zones=[(0, 2), (1, 3)])
    assert decoder.decode([sentence], search).texts == ["p a r"]


def test_markup_past_the_cropped_end(toy_model):
    phrases = [ForcedPhrase(0, 2047, "x"), ForcedPhrase(2047, 70_000, "y")]
    sentence = MarkedSentence("la " * 70_000, phrases, [2048, 66_000], [(5, 70_000), (3000, 3001)])
    assert Decoder.load(toy_model).decode([sentence]).texts[0] in ("x a", "x o")


@pytest.mark.parametrize(
    "fields",
    [{"phrases": [ForcedPhrase(1, 3, "x")]}, {"zones": [(1, 1)]}, {"walls": [-1]}, {"mode": "all"}],
)
def test_a_marked_sentence_checks_itself(fields):
    with pytest.raises(InputError):
        MarkedSentence("la casa", **fields)
