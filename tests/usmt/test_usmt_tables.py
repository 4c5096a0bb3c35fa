"""Phrases, contexts, induced and refined tables, and the objective of round trips."""

import gzip
import math
from collections import Counter
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
import torch
from rapidfuzz.distance.Levenshtein import normalized_similarity
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from nmtsmt.core.errors import InputError
from nmtsmt.smt.counting.words import write_counts
from nmtsmt.smt.spelling.speller import train_speller
from nmtsmt.usmt.contexts import count_contexts
from nmtsmt.usmt.focus import like_lines
from nmtsmt.usmt.induction import compare, fit_beta, table_lines
from nmtsmt.usmt.phrases import find_phrases
from nmtsmt.usmt.refinement import select_pairs
from nmtsmt.usmt.round_trip import objective
from nmtsmt.usmt.settings import InductionSettings, PhraseSettings
from nmtsmt.usmt.space import phrase_vectors
from nmtsmt.usmt.spelling import SpellingTable
from nmtsmt.usmt.vector_files import Vectors

CPU = torch.device("cpu")


def text_file(folder, lines):
    (path := folder / "text").write_text("".join(f"{line}\n" for line in lines))
    return path


def test_pairs_are_joined_by_word2phrases_score(tmp_path):
    path = text_file(tmp_path, ["a b"] * 10 + ["a", "b", "c"] * 10)
    score = 50 * (10 - 2) / (20 * 20)

    def found(threshold):
        return find_phrases(path, PhraseSettings(passes=1, discount=2, threshold=threshold))

    assert found(score - 0.01) == {"a": 20, "b": 20, "c": 10, "a b": 10}
    assert "a b" not in found(score + 0.01)


def test_phrases_grow_to_their_limit_and_hold_no_digit(tmp_path):
    path = text_file(tmp_path, ["a b c d e f g h", "&#91; x_y 1984"] * 30)
    phrases = find_phrases(path, PhraseSettings(threshold=1))
    assert {"a b c d", "e f g h", "&#91; x_y"} <= set(phrases)
    assert max(len(phrase.split()) for phrase in phrases) <= 6
    assert not any("1984" in phrase for phrase in phrases)


def test_contexts_are_counted_as_a_plain_loop_would(tmp_path, languages):
    lines = list(languages.sentences(200, 1))
    path = text_file(tmp_path, lines)
    phrases = list(find_phrases(path, PhraseSettings(discount=1, threshold=5, min_count=2)))
    known = {"", *phrases}
    counts = count_contexts(path, phrases)
    expected = {phrase: Counter() for phrase in phrases}
    for words in (["", "", *line.split(), "", ""] for line in lines):
        for start, length in product(range(2, len(words) - 2), range(1, 7)):
            if (phrase := " ".join(words[start : start + length])) in expected:
                beside = words[start - 2 : start] + words[start + length :][:2]
                expected[phrase].update(cell for cell in enumerate(beside) if cell[1] in known)
    assert any(" " in phrase for phrase in phrases)
    for row, phrase in enumerate(phrases):
        assert sorted(counts[row].data) == sorted(expected[phrase].values())


def test_the_focus_avoids_common_words_that_the_sample_lacks(tmp_path):
    lines = ["ella vem", "ela vem", "ella fica hoje", "fica hoje"]
    chosen = like_lines(text_file(tmp_path, lines * 20), ["ela fica", "vem hoje"] * 20, 0.5)
    assert list(chosen) == ["ela vem", "fica hoje"] * 20


def inventory(seed, words, phrases):
    generator = np.random.default_rng(seed)
    names = sorted({"".join(generator.choice(list("abcd"), 5)) for _ in range(words)})
    lengths = generator.integers(2, 5, phrases)
    longer = {" ".join(sorted(generator.choice(names, n, replace=False))) for n in lengths}
    entries = generator.permutation([*names, *sorted(longer)]).tolist()
    vectors = Vectors(names, generator.normal(size=(len(names), 8)).astype(np.float32))
    return Vectors(entries, phrase_vectors(entries, vectors).numpy())


def unblocked(source, target, settings):
    """The table by the formulas, from whole matrices in double precision."""
    logits = settings.beta * source.matrix.astype(float) @ target.matrix.astype(float).T
    rows, columns = ([i for i, p in enumerate(v.words) if " " not in p] for v in (source, target))
    names = list(product((source.words[i] for i in rows), (target.words[j] for j in columns)))
    w_backward, w_forward = (
        dict(zip(names, softmax(logits[np.ix_(rows, columns)], axis).ravel(), strict=True))
        for axis in (0, 1)
    )
    pool = {"mean": np.mean, "max": max}[settings.lexical]
    backward, forward = softmax(logits, 0), softmax(logits, 1)
    table = {}
    for i, phrase in enumerate(source.words):
        for j in np.argsort(-logits[i])[: settings.targets]:
            fs, es = phrase.split(), target.words[j].split()
            scores = [
                backward[i, j],
                math.prod(max(pool([w_backward[f, e] for e in es]), 0.001) for f in fs),
                forward[i, j],
                math.prod(max(pool([w_forward[f, e] for f in fs]), 0.001) for e in es),
            ]
            for own, other in [(fs, es), (es, fs)] * settings.edit_distance:
                best = (max(normalized_similarity(a, b) for b in other) for a in own)
                scores.append(math.prod(max(value, 0.3) for value in best))
            table[phrase, target.words[j]] = scores
    return table


@pytest.mark.parametrize(
    ("tile", "settings"),
    [
        (17, InductionSettings(targets=5)),
        (40, InductionSettings(targets=1, beta=12, lexical="max", edit_distance=True)),
        (3, InductionSettings(targets=300, beta=10)),
    ],
)
def test_blocks_give_the_unblocked_tables(tile, settings):
    size = 8 if settings.targets > 100 else 45
    inventories = inventory(1, size, size // 2), inventory(2, size + 9, size // 3)
    with patch("nmtsmt.usmt.neighbours.TILE", tile):
        sides = compare(*inventories, settings.targets, settings.beta, CPU)
    for own, other in ((0, 1), (1, 0)):
        rows = [line.split(" ||| ") for line in table_lines(sides[own], sides[other], settings, {})]
        expected = unblocked(inventories[own], inventories[other], settings)
        assert [(source, target) for source, target, _ in rows] == list(expected)
        scores = [list(map(float, numbers.split())) for *_, numbers in rows]
        np.testing.assert_allclose(scores, list(expected.values()), rtol=1e-3)


def test_the_fitted_temperature_minimises_the_exact_loss():
    x, z = (torch.from_numpy(inventory(seed, 150, 0).matrix) for seed in (1, 2))
    cosines = (x @ z.T).double().numpy()

    def loss(beta):
        return -sum(
            log_softmax(beta * c, 0)[np.arange(len(c)), c.argmax(1)].sum()
            for c in (cosines, cosines.T)
        )

    assert fit_beta(x, z) == pytest.approx(minimize_scalar(loss, bounds=(1, 100)).x, rel=0.01)


def trained_tables(folder, entries):
    folder.mkdir()
    phrases = [f"{pair} ||| {scores} ||| 0-0 ||| 9 9 {n} ||| |||\n" for pair, scores, n in entries]
    (folder / "phrase-table.gz").write_bytes(gzip.compress("".join(phrases).encode()))
    moves = "".join(f"{pair} ||| {n}\n" for pair, _, n in entries)
    (folder / "reordering-table.gz").write_bytes(gzip.compress(moves.encode()))
    return folder


def test_joint_refinement_keeps_shared_pairs_and_each_sides_real_scores(tmp_path):
    first = [("a b ||| x", "1 2 3 4", 2), ("a ||| x", "1 2 3 4", 4), ("é ||| y", "1 2 3 4", 1)]
    second = [("a ||| w", "5 6 7 8", 3), ("a ||| x", "5 6 7 8", 3), ("é ||| y", "5 6 7 8", 3)]
    real_target = trained_tables(tmp_path / "first", first)
    real_source = trained_tables(tmp_path / "second", second)

    def written(name):
        return gzip.decompress((tmp_path / name).read_bytes()).decode()

    assert select_pairs(real_target, real_source, tmp_path, min_count=2, backed_off=True) == 1
    assert written("phrase-table.gz") == "a ||| x ||| 5 6 3 4 1.284 2.718\n"
    assert written("reordering-table.gz") == "a ||| x ||| 4\n"
    assert select_pairs(real_target, None, tmp_path, min_count=1, backed_off=False) == 3
    with pytest.raises(InputError, match=r"refinement\.min_count"):
        select_pairs(real_target, None, tmp_path, min_count=5, backed_off=False)


def test_round_trips_are_penalised_for_disfluency_and_padding():
    def score(entropy, length=100):
        trip = [length, 100, *[90] * 8]
        return objective(np.array([*trip, -50 * entropy, 50]), np.array(trip), real_entropy=5)

    assert score(4) == score(5) == pytest.approx(2)
    assert score(5.5) == pytest.approx(2 - 0.5**2)
    assert score(5, length=110) == pytest.approx(2 - (1.1**2 * 5 - 5) ** 2)


def test_a_name_is_not_respelt_into_a_word_that_the_target_text_lacks(tmp_path, languages):
    pairs = [(word, languages.translate(word)) for word in languages.words[1::2]]
    train_speller(pairs, [target for _, target in pairs], tmp_path / "speller", 1)
    write_counts(tmp_path / "source-words", {"luemada": 9})
    write_counts(tmp_path / "target-words", {"Dumala": 9})
    words = ["buemala", "Buemala", "Duemala", "Luemada"]
    found = {tuple(line.split(" ||| ")[:2]) for line in SpellingTable(tmp_path, 5).lines(words)}
    assert {("buemala", "bumala"), ("Duemala", "Dumala"), ("Luemada", "Lumada")} <= found
    assert {target for source, target in found if source == "Buemala"} == {"Buemala"}
