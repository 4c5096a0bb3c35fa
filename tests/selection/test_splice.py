from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.selection.splice import splices

sentences = st.lists(st.sampled_from("abcd"), max_size=8).map(" ".join)


def test_the_edit_with_most_votes_comes_first():
    donors = ["a canção é má", "a canção é boa", "a canção é boa hoje"]
    assert splices("a canción é boa", donors, 2) == [
        "a canción é boa",
        "a canção é boa",
        "a canción é má",
    ]


def test_neighbouring_words_are_also_tried_alone():
    assert splices("a b c", ["a x y"], 9) == ["a b c", "a x y", "a x c", "a b y"]


@given(sentences, st.lists(sentences, max_size=4), st.integers(0, 5))
def test_a_variant_differs_from_the_base_in_one_span_of_a_donor(base, donors, limit):
    first, *variants = splices(base, donors, limit)
    words = base.split()
    spans = [d.split()[i:j] for d in donors for i in range(9) for j in range(i, i + 5)]
    possible = {
        " ".join(words[:i] + span + words[j:])
        for span in spans
        for i in range(len(words) + 1)
        for j in range(i, i + 5)
    }
    assert first == base
    assert len(set(variants) - {base, ""}) == len(variants) <= limit
    assert set(variants) <= possible
