"""The C++ loops against plain Python, on seeded random texts."""

import re
from functools import cache
from itertools import accumulate, groupby
from random import Random
from statistics import median_high, median_low

import numpy as np
import pytest

from nmtsmt.checks._digits import nonzero_digits, values
from nmtsmt.checks._letters import Letters, Matches, medians
from nmtsmt.checks.characters import Mark, describe
from nmtsmt.checks.texts import Texts

PIECES = [*"abA é漢字二のก0019٣５  .,:'’-/?！؟(*\n\0\ud800😀\u202f", "000", "again and "]
seeded = pytest.mark.parametrize("seed", range(16))


def random_text(random):
    return "".join(random.choices(PIECES, k=random.choice([0, 1, 3, 12, 40, 200])))


def random_texts(random):
    lists = [[random_text(random) for _ in range(random.randrange(5))] for _ in range(3)]
    lists[0] += [random_text(random) * 3, "again and " * 40]
    return Texts(lists, [random_text(random) for _ in lists])


@cache
def size_of(character):
    return describe(ord(character)) >> 8 & 0xFF


@cache
def letters_of(text):
    return [(describe(ord(c)) >> 16 & 0x7FFF, size_of(c)) for c in text if size_of(c)]


def grams_of(text):
    letters = letters_of(text)
    for start in range(len(letters)):
        gram = covered = 0
        for letter, size in (letters[start : start + 4] + [(0, 0)] * 3)[:4]:
            gram = (gram + letter * (covered < 40)) * 0x9E3779B1 % 2**32
            covered += size
        yield gram


def marks_of(text):
    """Each mark's next letter and its kind."""
    letter = 0
    for before, own, after in zip(f" {text}", text, f"{text} "[1:], strict=False):
        letter += size_of(own) > 0
        joins = (own in "-'’" and size_of(after)) or re.match("[.:][a-z/0-9]", own + after)
        if mark := describe(ord(own)) & 0xFF:
            yield letter, Mark.OTHER if size_of(before) and joins else mark


def repeats_of(keys, reach):
    periods = [keys.index(k, i + 1) - i if k in keys[i + 1 :] else 0 for i, k in enumerate(keys)]
    for again, places in groupby(range(len(keys)), lambda i: periods[i] > 0):
        start, *_ = run = list(places)
        length = len(run) + 39 // (reach[start + 1] - reach[start])
        if again and length >= (period := max(periods[i] for i in run)):
            yield (reach[min(start + length, len(keys))] - reach[start]) / 10, 1 + length / period


@seeded
def test_letters_and_gaps(seed):
    texts = random_texts(Random(seed))
    for number, text in enumerate(texts.plain):
        start, stop = texts.starts[number : number + 2]
        assert np.diff(texts.reach[start : stop + 1]).tolist() == [s for _, s in letters_of(text)]
        assert texts.hashes[number] == sum(grams_of(text))
        assert (texts.digits[number] > 0) == bool(re.search(r"\d", text))
        assert texts.questions[number] == len(re.findall("[?？؟]", text))
        assert texts.exclamations[number] == len(re.findall("[!！]", text))
        marks, gaps = list(marks_of(text)), {}
        for letter, mark in marks:
            gaps[start + letter] = gaps.get(start + letter, 0) | mark
        own = texts.gap_text == number
        assert texts.marks[number] == len(marks)
        assert [*zip(texts.gap_letter[own], texts.gap_marks[own], strict=True)] == [*gaps.items()]


def test_the_digits_hash_tells_numbers_apart_in_any_script():
    digits = Texts([["12 a", "b ١٢", "21", "1 2"]], None).digits
    assert digits[0] == digits[1]
    assert len({*digits[1:]}) == 4


@seeded
def test_shared_letters(seed):
    texts = random_texts(Random(seed))
    weights = [{c % 512: size // 7 for c, size in letters_of(text)} for text in texts.plain]
    every = np.arange(len(texts))
    shares = texts.shared(every, np.tile(every, (len(texts), 1)))
    for row, column in np.ndindex(len(texts), len(texts)):
        pair = own, other = weights[row], weights[column]
        both = sum(min(weight, other.get(letter, 0)) for letter, weight in own.items())
        assert shares[:, row, column].tolist() == [both / max(sum(w.values()), 1) for w in pair]


@seeded
def test_matches(seed):
    texts = random_texts(random := Random(seed))
    seats, allowed = (np.frombuffer(random.randbytes(len(texts)), np.uint8) for _ in range(2))
    matches = Matches(texts, texts.offsets, seats, allowed)
    keys = [[gram >> 6 for gram in grams_of(text)] for text in texts.plain]
    reaches = [[0, *accumulate(size for _, size in letters_of(text))] for text in texts.plain]
    holders = {}
    for text, reach in enumerate(reaches):
        for key, at in zip(keys[text], reach, strict=False):
            for zone, within in enumerate([at < 240, at >= reach[-1] - 240, True]):
                name = texts.segment[text], key, zone
                holders[name] = holders.get(name, 0) | int(seats[text]) * within

    for text, reach in enumerate(reaches):
        start, stop = texts.starts[text : text + 2]
        *edges, held = ([holders[texts.segment[text], k, z] for k in keys[text]] for z in range(3))
        shared = [sum(byte >> seat & 1 for byte in held) for seat in range(8)]
        assert matches.shared.reshape(-1, 8)[text].tolist() == shared
        votes = [(byte & int(allowed[text])).bit_count() for byte in held]
        assert np.diff(matches.votes[start : stop + 1]).tolist() == votes
        assert np.diff(matches.supported[start : stop + 1]).tolist() == [v > 0 for v in votes]
        longest = max(repeats_of(keys[text], reach), default=(0, 0))
        assert (matches.repeated[text], matches.copies[text]) == longest
        for end, edge in zip((False, True), edges, strict=True):
            letter = random.randint(0, len(edge))
            window = range(letter - 14 * end, letter + 14 * (not end))
            near = [i for i in range(len(edge)) if abs(reach[i] - reach[letter]) <= 140]
            alike = [edge[i] & allowed[text] > 0 for i in near if i in window]
            found = matches.like_edge(np.array([text]), np.array([start + letter]), end)
            assert found.tolist() == [sum(alike) / max(len(alike), 1)]


@seeded
def test_medians(seed):
    random = np.random.default_rng(seed)
    table, counted = random.integers(-3, 9, (2, 1 + seed % 8, 40)).transpose(0, 2, 1) / 2
    rows = [row[kept > 0].tolist() or [0] for row, kept in zip(table, counted, strict=True)]
    assert medians(table, counted > 0).tolist() == [
        [*map(median_low, rows)],
        [*map(median_high, rows)],
    ]


@seeded
def test_numbers(seed):
    random = Random(seed)
    for _ in range(50):
        text = random_text(random)
        numbers = re.findall(r"\d+(?:[.,'’٬ \u00a0\u2009\u202f，]\d{3}(?!\d))*", text)
        assert values(text) == {str(int(re.sub(r"\D", "", n))) for n in numbers} - {"0"}
        digits = re.findall(r"\d", text.replace("二", "2"))
        assert nonzero_digits(text) == "".join(str(int(d)) for d in digits if int(d))


def test_every_decimal_digit_is_read():
    every = "".join(map(chr, range(0x110000)))
    text = re.sub("[一二两兩三四五六七八九]", "", every)
    assert nonzero_digits(text) == "".join(str(int(c)) for c in text if c.isdecimal() and int(c))
    assert nonzero_digits("一二两兩三四五六七八九十〇") == "12223456789"


def test_what_is_out_of_bounds_is_refused():
    texts = Texts([["one", "two"]], None)
    seats, first = np.zeros(len(texts), np.uint8), np.array([0])
    matches = Matches(texts, texts.offsets, seats, seats)
    for fault, call in [
        ("a place", lambda: Letters(("a",), np.zeros(9, np.uint32), describe)),
        ("no string", lambda: Letters((b"a",), np.zeros(0x110000, np.uint32), describe)),
        ("no such text", lambda: texts.shared(first, np.array([[-1]]))),
        ("a row", lambda: texts.shared(first, np.array([[0], [0]]))),
        ("offsets", lambda: Matches(texts, np.array([0, 9]), seats, seats)),
        ("its seats", lambda: Matches(texts, texts.offsets, seats[:1], seats)),
        ("no such text", lambda: matches.like_edge(first + 3, first, False)),
        ("outside", lambda: matches.like_edge(first, first + 4, True)),
        ("shapes", lambda: medians(np.zeros((2, 2)), np.zeros((1, 2), bool))),
        ("more columns", lambda: medians(np.zeros((1, 9)), np.zeros((1, 9), bool))),
    ]:
        with pytest.raises(ValueError, match=fault):
            call()
