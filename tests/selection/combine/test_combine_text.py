"""Tokens, guards, the n-gram table and the safeguards of fusion."""

import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_zh import TokenizerZh

from nmtsmt.checks.guards import guarded_items
from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.core.segments import Segment
from nmtsmt.selection.combine import tokens as tokens_module
from nmtsmt.selection.combine.decision import Decider
from nmtsmt.selection.combine.ngrams import NgramTable
from nmtsmt.selection.combine.tokens import choose_tokenizer, tokenize

FREQUENT = ["the", "The", "a", "of", "in", "on", "it", "was", "we", "and", "but", "to", "at"]


def words_of(text, tokenizer="13a"):
    tokens = tokenize([text], tokenizer)
    return [tokens.vocabulary[word] for word in tokens.words]


def ngrams(words, order):
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


def table_of(outputs, reference, tokenizer="13a"):
    segment = Segment(0, "source", (reference,), tuple(outputs), ({},) * len(outputs))
    return NgramTable([segment], tokenizer)


def fuse(outputs, wanted, tokenizer="13a", frequent=FREQUENT):
    """Edit the first output, with a model that knows the reference to be ``wanted``."""
    table = table_of(outputs, wanted, tokenizer)
    decider = Decider(table, table.in_reference.astype(np.float32), np.ones(4), best=0)
    decider.select = lambda cost: np.array([0])
    return "".join(piece.text for piece in decider.fuse(0.3, frequent, tokenizer, 1).pieces(0))


@pytest.mark.parametrize(
    ("tokenizer", "peer", "text"),
    [
        (
            "13a",
            Tokenizer13a(),
            'He paid $1,760.50 (3-4 days) for "well-known" U.S. goods, it\'s so.',
        ),
        ("13a", Tokenizer13a(), "„Dobrý den“, řekl. Привет, мир! नमस्ते दुनिया।"),
        ("zh", TokenizerZh(), "他说：“GPT-4 在2024年很好。”"),
    ],
)
def test_tokens_are_bleus(tokenizer, peer, text):
    assert words_of(text, tokenizer) == peer(text).split()


@given(
    st.text("ae\u0301 \t\n.,1-東か\u3099น้ำ\u095c\u1100\u1161\u2028", max_size=20),
    st.sampled_from(["13a", "zh", "char"]),
)
def test_pieces_give_back_the_text_as_written(text, tokenizer):
    tokens = tokenize([text], tokenizer)
    pieces = "".join("".join(tokens.piece(0, position)) for position in range(len(tokens.words)))
    assert pieces.rstrip() == text.rstrip()


def test_thai_is_split_into_letters_with_their_marks():
    assert choose_tokenizer("th", ["แมวนอนที่หน้าต่าง"]) == "char"
    assert choose_tokenizer("hi", ["बिल्ली सो रही है"]) == "13a"
    assert words_of("ที่นี่ Google", "char") == ["ที่", "นี่", "Google"]


def test_without_mecab_japanese_is_split_into_characters(monkeypatch, caplog):
    def missing(name):
        raise MissingDependencyError("needs MeCab")

    monkeypatch.setattr(tokens_module, "load_tokenizer", missing)
    assert choose_tokenizer("ja", ["猫が窓辺で眠る。"]) == "char"
    assert "needs MeCab" in caplog.text


def test_guarded_items():
    text = 'It\'s "１２" (see https://a.b/c?d=1), a.b@c.de, {name} %(n)s %1$d <b>5% of'
    assert guarded_items(text) == [
        *['" opening', "12", '" closing', "(", "https://a.b/c?d=1", ")", "a.b@c.de"],
        *["{name}", "%(n)s", "%1$d", "<b>", "5"],
    ]


sentences = st.lists(st.sampled_from(["a", "the", *"xyzw7()."]), max_size=12).map(" ".join)


@given(st.lists(sentences, min_size=1, max_size=4), sentences)
def test_the_table_clips_as_bleu_does(outputs, reference):
    table = table_of(outputs, reference)
    found = table.by_position(table.in_reference.astype(np.float32))
    for order in range(4):
        wanted = ngrams(reference.split(), order + 1)
        matches = [(ngrams(text.split(), order + 1) & wanted).total() for text in outputs]
        assert table.by_output(found[:, order])[0].tolist() == matches


def test_decomposed_accents_vote_together():
    table = table_of(["café", unicodedata.normalize("NFD", "café")], "café")
    assert table.votes.toarray().tolist() == [[1, 1]]


def test_fusion_takes_the_good_parts_and_keeps_spacing():
    first = " The cafe\u0301  dog slept on the mat, and we left at noon. "
    second = "The cat slept on the mat, and we left at dawn!"
    wanted = "The café dog slept on the mat, and we left at dawn!"
    assert fuse([first, second], wanted) == first.replace("noon.", "dawn!")


def test_fusion_of_unspaced_text_adds_no_spaces():
    outputs = ["小猫今天在窗户旁边睡觉。天气很好。", "小狗今天在窗户旁边睡觉。 阳光很好。"]
    wanted = "小猫今天在窗户旁边睡觉。阳光很好。"
    assert fuse(outputs, wanted, "zh") == wanted


@pytest.mark.parametrize(
    ("base", "donor"),
    [
        ("we paid 15 coins to him", "we paid 50 coins to him"),
        ("we saw https://a.b/x in it", "we saw https://a.b/y in it"),
        ("we saw {name} in it", "we saw {nom} in it"),
        ("we saw it (the red one) in town", "we saw it (the red one in town"),
        ('we said "go home" to him', 'we said go home" to him'),
        ("we saw it in town, and dogs barked.", "we saw it in town."),
        ("we saw it in town.", "we saw it in town, and dogs barked."),
        ("we saw it in town.", "we saw it in the"),
        ("we saw it in town.\nThe end.", "we saw it in town. A end."),
        ("we saw it in town, it was red.", "we saw it in town. it was red."),
        ("we saw it in town. it was red.", "we saw it in town, it was red."),
        ("but we saw it in town.", "we saw it in town."),
    ],
)
def test_fusion_refuses_damage_that_would_raise_bleu(base, donor):
    assert fuse([base, donor], donor) == base


@pytest.mark.parametrize("space", ["\u3000", "\t", "\xa0"])
def test_a_donors_odd_space_is_not_taken(space):
    donor = f"we saw it in the{space}city at noon"
    assert fuse(["we saw it in the town at noon", donor], donor) == "we saw it in the city at noon"
    outputs = ["小猫今天在窗户旁边睡觉。天气很好。", f"小猫今天在窗户旁边睡觉。{space}阳光很好。"]
    assert fuse(outputs, outputs[1], "zh") == outputs[1].replace(space, "")


MIDDLE = "old red dogs saw big green birds"


@pytest.mark.parametrize(
    ("base", "donor", "frequent"),
    [
        # Half of a construction, within a clause
        ("though | is here .", "with | in place .", "though with is in"),
        # Two forms of address
        ("du | , p q du | .", "Sie | , p q Sie | .", "du Sie"),
        # Two levels of politeness, in different words
        ("| da . p q r ru .", "| desu . p q r masu .", "da ru desu masu"),
        ("「 | da 」 p q r ru .", "「 | desu 」 p q r masu .", "da ru desu masu"),
    ],
)
def test_two_changes_that_belong_together_are_not_parted(base, donor, frequent):
    base, donor = (t.replace("|", MIDDLE, 1).replace("|", "u v w x") for t in (base, donor))
    seam = " p q " if " p q " in base else " big "
    half = donor.partition(seam)[0] + seam + base.partition(seam)[2]
    assert fuse([base, donor], half, frequent=frequent.split()) != half
    assert fuse([base, donor], donor, frequent=frequent.split()) in (base, donor)


def test_a_modifier_is_not_dropped_or_added_along_with_another_change():
    long, short = "we saw the very old town of it", "we saw the old town in it"
    assert "very" in fuse([long, short], short)
    assert "very" not in fuse([short, long], long)


def test_a_connective_is_not_doubled():
    first, second = f"It was {MIDDLE}, so we u v w", f"As it was {MIDDLE}, we u v w"
    both, frequent = f"As it was {MIDDLE}, so we u v w", [*FREQUENT, "It", "As", "so"]
    assert fuse([first, second], both, frequent=frequent) != both
    assert fuse([second, first], both, frequent=frequent) != both
    first, second, both = (text.replace("birds", "birds 2-3 x") for text in (first, second, both))
    assert fuse([first, second], both, frequent=frequent) != both


def test_an_edit_stays_within_a_sentence():
    base, donor = f"{MIDDLE} in big towns. it was impossible.", f"{MIDDLE}. in big towns at noon."
    assert fuse([base, donor], donor) == base


def test_an_opening_phrase_is_not_doubled():
    base, donor = f"so {MIDDLE}, u v and I think w x", f"I think {MIDDLE}, u v and so w x"
    doubled = f"I think {MIDDLE}, u v and I think w x"
    outputs = [base, donor, "I think I think"]
    assert fuse(outputs, doubled, frequent=["so", "I", "think", "and"]) != doubled


def test_a_word_that_most_systems_have_is_not_dropped():
    base, donor = f"{MIDDLE} at the wet town gate", f"{MIDDLE} at the city gate"
    assert fuse([base, donor], donor) == donor
    assert fuse([base, base, base, donor], donor) == base


def test_the_worst_outputs_give_nothing():
    base, wanted = f"{MIDDLE} at noon", f"{MIDDLE} at dawn"
    assert fuse([base, "x big green birds at dawn"], wanted) == wanted
    assert fuse([*[base] * 4, "x big green birds at dawn"], wanted) == base


def test_a_moved_word_is_not_doubled():
    base = "yesterday we went to the old town in a bus and sang loudly"
    donor = "so we went to the old town in a bus and sang yesterday"
    wanted = "yesterday we went to the old town in a bus and sang yesterday"
    assert fuse([base, donor], wanted) == base


def test_words_that_no_system_uses_together_are_not_joined():
    middle = "it was raining all day in town"
    outputs = [f"Well {middle}, but we went"] * 14 + [f"Although {middle}, we went"] * 2
    wanted = f"Although {middle}, but we went"
    assert fuse(outputs, wanted) == outputs[0]
    assert fuse([*outputs, wanted], wanted) == wanted


@given(st.lists(sentences.filter(bool), min_size=2, max_size=4), sentences, sentences)
def test_fused_text_is_attested_and_keeps_its_guards(endings, opening, other):
    outputs = [f"{opening} p q r s {endings[0]}"]
    outputs += [f"{other} p q r s {ending}" for ending in endings[1:]]
    fused = fuse(outputs, f"{opening} p q r s {endings[-1]}")
    assert guarded_items(fused) == guarded_items(outputs[0])
    attested = {ngram for text in outputs for ngram in ngrams(["^", *text.split(), "$"], 4)}
    assert set(ngrams(["^", *fused.split(), "$"], 4)) <= attested
