"""A text in two spellings is brought to that of a sample."""

import random

import pytest

from nmtsmt.usmt.variants import find_variants, respell

SYLLABLES = [c + v for c in "bdflmnprst" for v in "aeiou"]


def dated(word):
    return word.replace("á", "a").replace("l", "ll").replace("f", "ph")


@pytest.fixture(scope="module")
def words():
    draw = random.Random(0)
    made = ("".join(draw.choices(SYLLABLES, k=4)) for _ in range(600))
    return [word.replace("a", "á", number % 2) for number, word in enumerate(made)]


def lines(words, count, seed, spell=str):
    draw, weights = random.Random(seed), [1 / (rank + 10) for rank in range(len(words))]
    return [" ".join(map(spell, draw.choices(words, weights, k=14))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(2))
def test_the_samples_spelling_wins_even_where_it_is_the_rarer(words, seed):
    text = lines(words, 1500, seed, dated) + lines(words, 700, seed + 10)
    variants = find_variants(text, lines(words, 40, "sample"))
    expected = {dated(word): word for word in words if dated(word) != word}
    assert variants.items() <= expected.items()
    assert len(variants) > 0.8 * len(expected)
    assert any("ph" in word for word in variants)


def test_a_sample_in_the_other_spelling_turns_it_round(words):
    text = lines(words, 1000, 1, dated) + lines(words, 1000, 2)
    variants = find_variants(text, lines(words, 40, "sample", dated))
    assert len(variants) > 100
    assert all(dated(word) == spelling for word, spelling in variants.items())


def test_words_that_differ_in_an_accent_are_kept_in_a_text_of_one_spelling(words):
    both = [form for word in words[:300] for form in dict.fromkeys([word, word.replace("á", "a")])]
    assert find_variants(lines(both, 2000, 1), lines(both, 40, "sample")) == {}


def test_a_word_that_the_sample_uses_is_kept(words):
    old = next(dated(word) for word in words if "l" in word)
    text = lines(words, 1000, 1, dated) + lines(words, 1000, 2)
    assert old in find_variants(text, lines(words, 40, "sample"))
    assert old not in find_variants(text, [*lines(words, 40, "sample"), f"{old} {old}"])


@pytest.mark.parametrize("text", [[], [""], ["1 2 ."], ["a"], ["日本 語"] * 20])
def test_texts_without_variants(text):
    assert find_variants(text, []) == find_variants(text, text) == {}


def test_only_whole_words_and_parts_between_hyphens_are_replaced():
    variants = {"fallou": "falou", "d’elle": "dele", "amp": "x"}
    text = ["fallou-lhe d&apos;elle d’elle &amp; fallou2 - --", ""]
    assert list(respell(text, variants)) == ["falou-lhe dele dele &amp; fallou2 - --", ""]
