"""Random tiny models that score and decode by plain enumeration."""

import math
import random
from itertools import product

import numpy as np
from hypothesis import strategies as st

from nmtsmt.smt.ini import default_ini

SEEDS = st.integers(0, 10**6)
EVERYTHING = {"stack_size": 10**5, "beam_threshold": 0}


class RandomLm:
    """Any order, with n-grams whose endings are missing as after pruning."""

    def __init__(self, rng, path, words="xyz", *, order=None, gaps=None, share=0.6):
        self.order, self.words = order or rng.randint(1, 4), list(words)
        gaps = rng.random() < 0.5 if gaps is None else gaps
        levels = [[(word,) for word in ["<s>", "</s>", "<unk>", *words]]]
        for _ in range(1, self.order):
            longer = [(*start, word) for start in levels[-1] for word in ["</s>", *words]]
            allowed = [ngram for ngram in longer if gaps or ngram[1:] in levels[-1]]
            levels.append([ngram for ngram in allowed if rng.random() < share])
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

    def score(self, words, end=("</s>",)):
        words = ["<s>", *(w if w in self.words else "<unk>" for w in words), *end]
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
