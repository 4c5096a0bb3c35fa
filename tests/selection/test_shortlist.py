import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import read_weights
from nmtsmt.selection.linear import LinearSelector
from nmtsmt.selection.merge import merge
from nmtsmt.selection.shortlist import shortlist

ROWS = st.lists(st.sampled_from("abcdefgh"), min_size=1, max_size=7)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(ROWS, ROWS), min_size=1, max_size=4), st.integers(1, 5), st.randoms())
def test_it_keeps_the_best_texts_and_the_own_choices_with_all_their_rows(lists, size, random):
    first, second = map(NBest.from_lists, zip(*lists, strict=True))
    nbest = merge({"first": first, "second": second})
    scores = np.array([random.randrange(5) for _ in nbest.texts], float)
    kept = nbest.take(shortlist(nbest, scores, size)).lists()
    for number, (one, other) in enumerate(lists):
        pairs = zip(scores[nbest.rows(number)], one + other, strict=True)
        ranked = dict.fromkeys(text for _, text in sorted(pairs, key=lambda pair: -pair[0]))
        wanted = {*list(ranked)[:size], one[0], other[0]}
        assert kept[number] == [text for text in one + other if text in wanted]


def fitted(folder, cheap_knows):
    """Each segment has 12 rows, of which the costly feature always knows the right one."""
    random = np.random.default_rng(0)
    right = random.integers(12, size=60)
    texts = [[f"the word w{row} and w{row} of line {n}" for row in range(12)] for n in range(60)]
    costly = (np.arange(12) == right[:, None]).ravel() * 1.0
    cheap = random.normal(size=len(costly)) + 5 * cheap_knows * costly
    features = {"CHEAP": 1, "COSTLY": 1}
    nbest = NBest.from_lists(texts, features=features, values=np.column_stack([cheap, costly]))
    references = [[rows[row] for rows, row in zip(texts, right, strict=True)]]
    files = {"weights": folder / "weights.txt", "first_pass": folder / "shortlist.txt"}
    selector = LinearSelector(**files, costly=("COSTLY",), size=2, checks=False)
    return selector, nbest, selector.fit(nbest, [""] * 60, references)


def test_the_first_pass_needs_no_costly_feature(tmp_path):
    selector, nbest, learnt = fitted(tmp_path, cheap_knows=True)
    assert learnt == {"size": 2}
    assert "COSTLY" not in read_weights(tmp_path / "shortlist.txt")
    rows = selector.shortlist(nbest.with_only(["CHEAP"]))
    assert rows.tolist() == selector.shortlist(nbest).tolist()
    assert nbest.take(rows).sizes.max() <= 3
    assert nbest.feature("COSTLY")[rows].sum() == 60


def test_a_shortlist_that_loses_on_the_tuning_set_grows(tmp_path):
    assert fitted(tmp_path, cheap_knows=False)[2] == {"size": 16}
