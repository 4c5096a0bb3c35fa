"""Learned selection and fusion over lists of any length, with features as evidence."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from nmtsmt.core.component import build
from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.metrics.statistics import Bleu
from nmtsmt.selection.base import SELECTORS
from nmtsmt.selection.merge import merge

WORDS = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "bdfgklmnprst"]


def corpus(seed, sizes, segments=60):
    """Lists in no useful order. ``QE`` counts a row's errors, and is missing from some rows."""
    rng = random.Random(seed)
    sentences = [["the", *rng.choices(WORDS, k=13)] for _ in range(segments)]
    lists = {}
    for name, (fewest, most) in sizes.items():
        texts, values = [], []
        for words in sentences:
            texts.append([])
            for _ in range(rng.randint(fewest, most)):
                row = [rng.choice(WORDS) if rng.random() < 0.2 else word for word in words]
                texts[-1].append(" ".join(row))
                errors = sum(map(str.__ne__, row, words))
                values.append(np.nan if rng.random() < 0.1 else errors)
        lists[name] = NBest.from_lists(texts, features={"QE": 1}, values=values, origin=name)
    return merge(lists), ["source"] * segments, [" ".join(words) for words in sentences]


def fitted(nbest, sources, *references, **settings):
    """As a run makes it: fitted, and built again from the JSON that fitting gave."""

    def made(**more):
        context = {"target_language": "de", "seed": 1, "threads": 1}
        return build(SELECTORS.get("learned"), "learned", settings | more, {}, context)

    stored = json.dumps(made().fit(nbest, sources, references), allow_nan=False)
    return made(**json.loads(stored)), stored


def texts(selector, nbest, sources):
    return [c if isinstance(c, str) else nbest.texts[c] for c in selector.select(nbest, sources)]


def bleu(lines, references):
    return Bleu().score(Bleu().statistics([[line] for line in lines], [references]).sum(axis=0))


def test_a_feature_leads_far_below_the_first_row_of_a_single_list():
    nbest, sources, references = corpus(0, {"only": (40, 60)})
    informed, _ = fitted(nbest, sources, references)
    blind, _ = fitted(nbest.with_only(()), sources, references)
    nbest, sources, references = corpus(1, {"only": (40, 60)})
    rows = informed.select(nbest, sources)
    assert np.median(rows - nbest.offsets[:-1]) > 10
    first = bleu([own[0] for own in nbest.lists()], references)
    without = bleu(texts(blind, nbest.with_only(()), sources), references)
    assert first + 10 < without < bleu(texts(informed, nbest, sources), references) - 5
    scores = informed.rank(nbest, sources)
    assert np.isfinite(scores).all()
    assert [nbest.texts[r] for r in nbest.best_rows(scores)] == [nbest.texts[r] for r in rows]


def test_fusion_gains_and_a_line_does_not_depend_on_the_others():
    sizes = {"a": (1, 3), "b": (1, 1), "splice": (0, 2)}
    selecting, _ = fitted(*corpus(0, sizes))
    fusing, stored = fitted(*corpus(0, sizes), fuse=True)
    model = json.loads(stored)["fitted"]
    assert "the" in model["function_words"] and len(model["function_words"]) < 10
    assert not model["memory"] and not model["habits"]
    nbest, sources, references = corpus(1, sizes)
    fused = texts(fusing, nbest, sources)
    assert bleu(fused, references) > bleu(texts(selecting, nbest, sources), references) + 2
    assert [texts(fusing, nbest.block(n, n + 1), ["source"])[0] for n in range(60)] == fused


@pytest.mark.parametrize("sizes", [{"a": (1, 1)}, {"a": (1, 200), "splice": (0, 0)}])
def test_a_tiny_set_with_blank_lines_and_two_references(sizes):
    nbest, sources, references = corpus(0, sizes, segments=20)
    sources[0], blank = "", nbest.sizes[0]
    nbest = replace(nbest, texts=[""] * blank + nbest.texts[blank:])
    selector, _ = fitted(nbest, sources, references, references[::-1], fuse=True)
    first, *others = texts(selector, nbest, sources)
    assert first == "" and all(others) and len(others) == 19
    assert selector.select(nbest.block(0, 1), [""]) == [0]
    assert np.isfinite(selector.rank(nbest.block(0, 1), [""])).all()
    assert selector.select(nbest.block(0, 0), []) == []


def test_it_must_be_fitted():
    with pytest.raises(InputError, match="not fitted"):
        SELECTORS.get("learned")().select(NBest.from_lists([["a"]]), ["b"])
