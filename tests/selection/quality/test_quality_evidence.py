"""The signs of errors, and the prior that weighs them."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import side_by_side
from nmtsmt.selection.combine.shortlist import choose_depths, list_ranks, shortlist
from nmtsmt.selection.merge import merge
from nmtsmt.selection.quality.confidence import doubts
from nmtsmt.selection.quality.evidence import Evidence
from nmtsmt.selection.quality.inputs import ExpectedBleu, Inputs, Scales
from nmtsmt.selection.quality.prior import built_in_prior
from nmtsmt.selection.quality.traits import traits
from nmtsmt.selection.quality.words import WordTable

SOURCE, GOOD = "The 3 cats sleep under the table.", "Die 3 Katzen schlafen unter dem Tisch."


def evidence(lists, source=SOURCE, references=()):
    """One segment, with a list for each system."""
    nbest = merge({f"s{n}": NBest.from_lists([own], origin=f"s{n}") for n, own in enumerate(lists)})
    depths, segments = choose_depths(nbest), side_by_side({}, [source], references)
    return Evidence(shortlist(nbest, segments, depths, -list_ranks(nbest)), depths)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.lists(st.sampled_from("ab1.猫")), min_size=3, max_size=3), min_size=1))
def test_words_are_counted_as_a_counter_would(segments):
    table = WordTable([[" ".join(words) for words in own] for own in segments])
    shared = table.total(table.held[:, :1] & table.held)
    for found, own in zip(shared.tolist(), segments, strict=True):
        counts = [Counter(word for word in words if word != ".") for words in own]
        assert found == [(counts[0] & other).total() for other in counts]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Die 3 Hunde schlafen unter dem Tisch.", "words of its own"),
        ("Die 3 Katzen schlafen dem Tisch.", "missing words"),
        ("Die 3 Katzen schlafen.", "shortness"),
        ("Die 3 cats schlafen unter dem Tisch.", "untranslated words"),
        ("Die 3 Katzen sleep under dem Tisch.", "likeness to the source"),
        ("Die 8 Katzen schlafen unter dem Tisch.", "other numbers"),
        ("Die 3 Katzen schlafen unter unter dem Tisch.", "repeated words"),
        ("Die 3 Katzen schlafen unter dem Tisch?", "other question marks"),
        ("die 3 Katzen schlafen unter dem Tisch.", "lower-case start"),
        ("Drei Kater ruhen.", "disagreement"),
    ],
)
def test_each_sign_points_at_its_output(text, fault):
    spoiled, *others = evidence([[text], [GOOD], [GOOD]]).faults()[fault][0].astype(float)
    assert spoiled > others[0] == others[1]


def test_known_values():
    faults = evidence([["a b c x"], ["a b c d"], ["a b c d"]], "q").faults()
    assert faults["words of its own"][0] == pytest.approx([1 / 6, 0, 0])
    assert faults["missing words"][0] == pytest.approx([1 / 6, 1 / 12, 1 / 12])


def test_a_list_has_one_vote_and_does_not_support_itself():
    rows = [f"Die 3 Hunde schlafen unter dem {word}." for word in ("Tisch", "Bett", "Dach")]
    listed, plain = (evidence([own, [GOOD], [GOOD]]).faults() for own in (rows, rows[:1]))
    assert listed["words of its own"][0, 0] == pytest.approx(plain["words of its own"][0, 0])
    assert listed["missing words"][0, 1] < 1.7 * plain["missing words"][0, 1]


def test_the_prior_names_only_what_is_measured():
    prior, seen = built_in_prior(), evidence([[GOOD], ["Drei Katzen."]], references=[[GOOD]])
    inputs = Inputs(seen, Scales.of(seen), ExpectedBleu(np.ones((1, 2)), np.ones((1, 2))))
    names = {*inputs.names, *traits(seen, inputs, np.ones(1, bool))}
    weights = [*prior.without_references.items(), *prior.with_references.items()]
    assert all(name in names and weight > 0 for name, weight in weights)
    assert prior.confidence.keys() == doubts(seen, np.zeros(1, int), np.zeros((1, 2))).keys()
    assert 24 < len(weights) + len(prior.confidence) < 72
