"""The native code against plain enumeration, on random tiny models."""

import math
import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.smt import decoder as decoder_module
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import default_ini
from nmtsmt.smt.lm.model import LanguageModel
from nmtsmt.smt.search_settings import SearchSettings

SEEDS = st.integers(0, 10**6)
EVERYTHING = {"stack_size": 10**5, "beam_threshold": 0}


class RandomLm:
    """Any order, with n-grams whose endings are missing as after pruning."""

    def __init__(self, rng, path):
        self.order, gaps = rng.randint(1, 4), rng.random() < 0.5
        levels = [[(word,) for word in ["<s>", "</s>", "<unk>", "x", "y", "z"]]]
        for _ in range(1, self.order):
            longer = [(*start, word) for start in levels[-1] for word in ["</s>", "x", "y", "z"]]
            allowed = [ngram for ngram in longer if gaps or ngram[1:] in levels[-1]]
            levels.append([ngram for ngram in allowed if rng.random() < 0.6])
        self.entries = {}
        lines = ["\\data\\", *(f"ngram {n}={len(level)}" for n, level in enumerate(levels, 1))]
        for n, level in enumerate(levels, 1):
            lines.append(f"\\{n}-grams:")
            for ngram in level:
                backoff = rng.choice([0, -rng.random()]) if n < self.order else 0
                self.entries[ngram] = (probability := -2 * rng.random(), backoff)
                lines.append(f"{probability}\t{' '.join(ngram)}\t{backoff or ''}")
        path.write_text("\n".join([*lines, "\\end\\"]))

    def word(self, ngram):
        if ngram in self.entries:
            return self.entries[ngram][0]
        return self.entries.get(ngram[:-1], (0, 0))[1] + self.word(ngram[1:])

    def score(self, words):
        words = ["<s>", *(w if w in ("x", "y", "z") else "<unk>" for w in words), "</s>"]
        ends = range(2, len(words) + 1)
        return math.log(10) * sum(self.word(tuple(words[max(0, e - self.order) : e])) for e in ends)


class RandomModel:
    def __init__(self, seed, tmp_path):
        rng = self.rng = random.Random(seed)
        (folder := tmp_path / str(seed)).mkdir(exist_ok=True)
        self.lms = [RandomLm(rng, folder / f"lm{i}") for i in range(rng.randint(0, 2))]
        self.ways = rng.choice([3, 4])
        self.phrases, self.reordering = {}, {}
        for source in [*product("abc"), *product("abc", repeat=2)]:
            for _ in range(rng.randint(0, 2)):
                pair = source, tuple(rng.choices("xyzw", k=rng.randint(1, 3)))
                self.phrases[pair] = [rng.uniform(0.05, 1) for _ in range(3)]
                if rng.random() < 0.8:
                    self.reordering[pair] = [rng.uniform(0.05, 1) for _ in range(2 * self.ways)]
        self.phrases[("d",), ("x",)] = [1] * 3
        self.reordering[("d",), ("x",)] = [1] * 2 * self.ways
        for name, table in {"pt": self.phrases, "rt": self.reordering}.items():
            rows = [(*pair, map(str, scores)) for pair, scores in table.items()]
            rng.shuffle(rows)
            (folder / name).write_text("\n".join(" ||| ".join(map(" ".join, r)) for r in rows))
        ini = default_ini(
            folder / "pt",
            folder / "rt",
            [folder / f"lm{i}" for i in range(len(self.lms))],
            0,
            distortion_limit=rng.choice([-1, 0, 1, 2, 3]),
            scores=3,
            reordering_type=f"wbe-{'msd' if self.ways == 3 else 'mslr'}-bidirectional-fe",
        )
        tuned = [feature for feature in ini.features if feature.tuneable]
        self.ini = ini.with_weights(
            {f.name: [rng.uniform(-0.2, 1) for _ in range(f.width)] for f in tuned}
        )
        self.source = rng.choices("abc", k=rng.randint(0, 4))

    def steps(self, covered):
        """Each free span with each of its translations; an unknown word has no scores."""
        for start in range(len(self.source)):
            for end in range(start + 1, len(self.source) + 1):
                if end - 1 in covered:
                    break
                source = tuple(self.source[start:end])
                pairs = [pair for pair in self.phrases if pair[0] == source]
                for pair in pairs or ([(source, source)] if len(source) == 1 else []):
                    yield start, end, pair

    def step_score(self, previous, step):
        (last_start, last_end, last_pair), (start, end, pair) = previous, step
        weights = self.ini.weights
        score = weights["PhrasePenalty0"][0] - len(pair[1]) * weights["WordPenalty0"][0]
        score -= abs(start - last_end) * weights["Distortion0"][0]
        score += np.log(self.phrases.get(pair, [1] * 3)) @ weights["TranslationModel0"]
        way = 0 if start == last_end else 1 if end == last_start else 3 if start > last_end else 2
        way = min(way, self.ways - 1)
        for owner, slot in ((pair, way), (last_pair, self.ways + way)):
            if owner in self.reordering:
                score += weights["LexicalReordering0"][slot] * math.log(
                    self.reordering[owner][slot]
                )
        return score

    def lm_score(self, words):
        return sum(self.ini.weights[f"LM{i}"][0] * lm.score(words) for i, lm in enumerate(self.lms))

    def derivations(self, covered=frozenset(), previous=(0, 0, None), words=(), score=0):
        if len(covered) == len(self.source):
            yield score + self.lm_score(words), " ".join(words)
            return
        limit, gap = self.ini.distortion_limit, min(set(range(len(self.source))) - covered)
        for step in self.steps(covered):
            start, end, pair = step
            if 0 <= limit < max(abs(start - previous[1]), 0 if start == gap else end - gap):
                continue
            added = self.step_score(previous, step) - 100 * (pair not in self.phrases)
            now = covered | set(range(start, end))
            yield from self.derivations(now, step, words + pair[1], score + added)

    def forced(self, rest, costs, covered=frozenset(), previous=(0, 0, None)):
        if not rest:
            return costs["Dropped"][0] * (len(self.source) - len(covered))
        insertion = costs["Inserted"][0] - self.ini.weights["WordPenalty0"][0]
        scores = [insertion + self.forced(rest[1:], costs, covered, previous)]
        for step in self.steps(covered):
            start, end, pair = step
            if rest[: len(pair[1])] == pair[1]:
                score = self.step_score(previous, step)
                score += costs["Copied"][0] * (pair not in self.phrases)
                now = covered | set(range(start, end))
                scores.append(score + self.forced(rest[len(pair[1]) :], costs, now, step))
        return max(scores)


@given(seed=SEEDS, words=st.lists(st.sampled_from(["x", "y", "z", "w", "<s>", "</s>", "<unk>"])))
def test_language_model(tmp_path, seed, words):
    oracle = RandomLm(random.Random(seed), tmp_path / f"lm{seed}")
    model = LanguageModel(tmp_path / f"lm{seed}")
    assert model.score([" ".join(words)])[0] == pytest.approx(oracle.score(words), rel=1e-5)


@given(seed=SEEDS)
def test_lists_are_the_best_derivations(tmp_path, seed):
    model = RandomModel(seed, tmp_path)
    decoder, source = Decoder(model.ini), [" ".join(model.source)]
    derivations = sorted(model.derivations(), reverse=True)
    best_of = {text: score for score, text in reversed(derivations)}
    for pops in (None, 10**5):
        search = SearchSettings(**EVERYTHING, cube_pruning=pops, fill_nbest=True)
        plain = decoder.decode(source, search, 30, distinct=False)
        assert plain.totals == pytest.approx([score for score, _ in derivations[:30]], abs=1e-3)
        unknown = np.array([sum(w in "abc" for w in text.split()) for text in plain.texts])
        weighted = plain.values @ decoder.weights.vector(plain.features)
        assert weighted - 100 * unknown == pytest.approx(plain.totals, abs=1e-3)

        full = decoder.decode(source, search, 30)
        assert full.totals == pytest.approx(sorted(best_of.values(), reverse=True)[:30], abs=1e-3)
        assert full.totals == pytest.approx([best_of[text] for text in full.texts], abs=1e-3)
        assert len(set(full.texts)) == len(full.texts)


@given(seed=SEEDS)
def test_ceilings_never_discard_the_best(tmp_path, seed):
    """In the last stack a rank is a score, so one word needs a stack of only one."""
    model = RandomModel(seed, tmp_path)
    model.source = model.source[:1]
    found = Decoder(model.ini).decode([" ".join(model.source)], SearchSettings(stack_size=1))
    assert found.totals[0] == pytest.approx(max(model.derivations())[0], abs=1e-3)


@given(seed=SEEDS)
def test_forced_decoding_finds_the_best_derivation(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(decoder_module, "_FORCED_STACK_SIZE", 10**4)
    model = RandomModel(seed, tmp_path)
    limited = tuple(replace(feature, table_limit=1) for feature in model.ini.features)
    decoder = Decoder(replace(model.ini, features=limited))
    reachable = model.rng.choice(list(model.derivations()))[1].split()
    targets = [reachable, reachable[1:], [*reachable, "v"], model.rng.choices("xyzwa", k=4), []]
    rows = decoder.force([" ".join(model.source)], [[" ".join(words) for words in targets]])
    costs = decoder.forced_weights
    expected = [model.forced(tuple(words), costs) + model.lm_score(words) for words in targets]
    assert rows @ np.concatenate(list(costs.values())) == pytest.approx(expected, abs=1e-3)
