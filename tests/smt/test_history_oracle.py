"""Hierarchical reordering, operation sequences and markup against plain enumeration."""

import math
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.smt import decoder as decoder_module
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import OPERATION_SEQUENCE, REORDERING, Feature, read_ini
from nmtsmt.smt.markup import ForcedPhrase, MarkedSentence
from nmtsmt.smt.search_settings import SearchSettings

from .random_models import EVERYTHING, SEEDS, RandomLm, RandomModel


def generated(source, target, links):
    """A pair's words as (source position or None, operation), in the order of the target."""

    def unaligned_from(s):
        while s < len(source) and all(s != i for i, _ in links):
            yield s, f"_INS_{source[s]}"
            s += 1

    yield from unaligned_from(0)
    for t, word in enumerate(target):
        sources, targets = set(), {t}
        for _ in links:
            sources |= {i for i, j in links if j in targets}
            targets |= {j for i, j in links if i in sources}
        if not sources:
            yield None, f"_DEL_{word}"
        elif t == min(targets):
            e = "^_^".join(target[j] for j in sorted(targets))
            f = "^_^".join(source[i] for i in sorted(sources))
            first = "_TRANS_SLF_" if word in "abc" else f"_TRANS_{e}_TO_{f}"
            for s in sorted(sources):
                yield s, first if s == min(sources) else "_CONT_CEPT_"
                yield from unaligned_from(s + 1)


def operations(words):
    """Durrani's algorithm, with its stack of gaps: the sequence, and the four counts."""
    sequence, counts, gaps, done, j, end = [], np.zeros(4), set(), set(), 0, 0
    for position, operation in words:
        if position is not None:
            moves = []
            if j != position and j not in done and (j < end or j < position):
                moves, gaps = ["_INS_GAP_"], gaps | {j}
            if j < position:
                moves, j = (moves, position) if j == end else ([*moves, "_JMP_FWD_"], end)
            if position < j:
                j = max(gap for gap in gaps if gap <= position)
                moves.append(f"_JMP_BCK_{sum(gap >= j for gap in gaps)}")
                gaps -= {j}
            if j < position:
                moves, gaps = [*moves, "_INS_GAP_"], gaps | {j}
            width = position - min(set(range(position + 1)) - done)
            width *= operation != "_CONT_CEPT_"
            counts += width, "_INS_GAP_" in moves, len(gaps), operation.startswith("_INS_")
            sequence += moves
            done.add(position)
            j, end = position + 1, max(end, position + 1)
        sequence.append(operation)
    return sequence, counts


def block_orientations(spans):
    """Each span's backward orientation, and the forward one of the span before it."""
    stack, covered = [], set()
    for number, (start, end) in enumerate(spans):
        left, right = stack[-1] if stack else (0, 0)
        backward = 0 if start == right else 1 if end == left else 3 if start > right else 2
        left, right = spans[number - 1]
        if start >= right:
            forward = 3 if right in covered else 0
        else:
            forward = 2 if left - 1 in covered else 1
        yield backward, forward
        covered |= set(range(start, end))
        while stack and (stack[-1][1] == start or stack[-1][0] == end):
            left, right = stack.pop()
            start, end = min(left, start), max(right, end)
        stack.append((start, end))


class HistoryModel(RandomModel):
    """Adds a hierarchical table, an operation sequence model or both."""

    def __init__(self, seed, tmp_path):
        super().__init__(seed, tmp_path)
        rng, folder = self.rng, tmp_path / str(seed)
        self.source = rng.choices("abc", k=rng.randint(2, 4))
        for start in range(len(self.source) - 2):
            pair = tuple(self.source[start : start + 3]), tuple(rng.choices("xyzw", k=3))
            self.phrases[pair] = [0.9] * 3
        self.links = {
            pair: [link for link in product(*map(range, map(len, pair))) if rng.random() < 0.35]
            for pair in self.phrases
        }
        self.blocks = {pair: [rng.uniform(0.05, 1) for _ in range(8)] for pair in self.reordering}
        for name, table in {"pt": self.phrases, "hier": self.blocks}.items():
            rows = [
                (*pair, map(str, scores), [f"{i}-{j}" for i, j in self.links[pair]])
                for pair, scores in table.items()
            ]
            (folder / name).write_text("\n".join(" ||| ".join(map(" ".join, r)) for r in rows))
        known = {op for pair, links in self.links.items() for _, op in generated(*pair, links)}
        known |= {"_TRANS_SLF_", "_INS_GAP_", "_JMP_FWD_", "_JMP_BCK_1", "_JMP_BCK_2"}
        self.osm = RandomLm(rng, folder / "osm", sorted(known), order=3, share=0.15)
        hier = Feature(REORDERING, "Hier", 8, folder / "hier", type="hier-mslr-bidirectional-fe")
        osm = Feature(OPERATION_SEQUENCE, "Osm", rng.choice([1, 5, 5]), folder / "osm")
        added = rng.choice([[hier], [osm], [hier, osm], [hier, osm]])
        self.ini = replace(self.ini, features=(*self.ini.features, *added)).with_weights(
            {f.name: [rng.uniform(-0.3, 1) for _ in range(f.width)] for f in added}
        )
        self.marked = MarkedSentence(" ".join(self.source))

    def add_markup(self, mode):
        rng, length = self.rng, len(self.source)
        cuts = sorted({0, length, *rng.sample(range(length), 2)})
        phrases = [
            ForcedPhrase(start, end, rng.choice(["x", "y", "z w", "v"]), rng.random())
            for start, end in rng.sample([*pairwise(cuts)], k=1 + len(cuts) // 4)
            for _ in range(rng.randint(1, 2))
        ]
        zones = [tuple(sorted(rng.sample(range(length + 1), 2)))][: rng.randint(0, 1)]
        walls = rng.sample(range(length), rng.randint(0, 1))
        self.marked = MarkedSentence(self.marked.text, phrases, walls, zones, mode)

    def options(self, covered):
        """As ``steps``, with each one's probability if the markup gives it."""
        marks, mode = self.marked.phrases, self.marked.mode
        for start, end, pair in self.steps(covered):
            spans = {(m.start, m.end) for m in marks if m.start < end and start < m.end}
            held = {
                (m.start, m.end)
                for m in marks
                if start <= m.start and m.end <= end and m.translation in " ".join(pair[1])
            }
            if mode == "inclusive":
                allowed = pair in self.phrases or (start, end) not in spans
            else:
                allowed = not spans or (mode == "constraint" and spans == held)
            if allowed:
                yield (start, end, pair), None
        for mark in marks:
            if not covered & set(range(mark.start, mark.end)):
                pair = tuple(self.source[mark.start : mark.end]), tuple(mark.translation.split())
                yield (mark.start, mark.end, pair), mark.probability

    def may_follow(self, covered, last_end, start, end):
        free = set(range(len(self.source))) - covered
        limit, span = self.ini.distortion_limit, set(range(start, end))
        if 0 <= limit < max(abs(start - last_end), 0 if start == min(free) else end - min(free)):
            return False
        walls = set(self.marked.walls)
        for left, right in self.marked.zones:
            zone, inner = set(range(left, right)), {wall for wall in walls if left < wall < right}
            walls -= inner
            if zone & free and zone & covered and not zone & span:
                return False
            if zone & span and start > min(free) and 0 <= limit < right - min(free):
                return False
            passed = [min(start, wall) for wall in {*inner, right} if wall < end]
            if zone & span and min(zone & free) < max(passed, default=0):
                return False
        return not any(min(free) < min(start, wall) and wall < end for wall in walls)

    def history_values(self, path):
        words, hier = [], np.zeros(8)
        for (start, _, pair), given_probability in path:
            links = self.links.get(pair, [(0, 0)]) if given_probability is None else []
            words += [(None if s is None else start + s, op) for s, op in generated(*pair, links)]
        sequence, counts = operations(words)
        pairs = [pair for (_, _, pair), _ in path]
        ways = block_orientations([step[:2] for step, _ in path])
        for before, pair, (backward, forward) in zip([None, *pairs], pairs, ways, strict=False):
            for owner, slot in ((pair, backward), (before, 4 + forward)):
                hier[slot] += math.log(self.blocks.get(owner, [1] * 8)[slot])
        values = {"Hier": hier, "Osm": [self.osm.score(sequence, end=()) / math.log(10), *counts]}
        return {f.name: values[f.name][: f.width] for f in self.ini.features if f.name in values}

    def paths(self, covered=frozenset(), path=(), score=0):
        """Each derivation's score and text."""
        if len(covered) == len(self.source):
            words = [word for (_, _, pair), _ in path for word in pair[1]]
            for name, values in self.history_values(path).items():
                score += np.dot(values, self.ini.weights[name])
            yield score + self.lm_score(words), " ".join(words)
            return
        previous = path[-1][0] if path else (0, 0, None)
        for step, probability in self.options(covered):
            start, end, pair = step
            if not self.may_follow(covered, previous[1], start, end):
                continue
            added = self.step_score(previous, step)
            if probability is not None:
                scores = math.log(probability) / 3 - np.log(self.phrases.get(pair, [1] * 3))
                added += scores @ self.ini.weights["TranslationModel0"]
            elif pair not in self.phrases:
                added -= 100
            now = covered | set(range(start, end))
            yield from self.paths(now, (*path, (step, probability)), score + added)


def assert_best_derivations(model):
    decoder = Decoder(model.ini)
    expected = sorted((score for score, _ in model.paths()), reverse=True)[:40]
    for pops in (None, 10**5):
        search = SearchSettings(**EVERYTHING, cube_pruning=pops)
        found = decoder.decode([model.marked], search, 40, distinct=False)
        assert found.totals == pytest.approx(expected, abs=1e-3)
        unknown = np.array([sum(w in "abc" for w in text.split()) for text in found.texts])
        weighted = found.values @ decoder.weights.vector(found.features)
        assert weighted - 100 * unknown == pytest.approx(found.totals, abs=1e-3)


def test_the_reference_on_a_sequence_worked_by_hand():
    words = generated("pqr", "uvw", [(2, 0), (0, 2)])
    sequence, counts = operations(words)
    assert " ".join(sequence) == "_INS_GAP_ _TRANS_u_TO_r _DEL_v _JMP_BCK_1 _TRANS_w_TO_p _INS_q"
    assert list(counts) == [2, 1, 1, 1]


@given(seed=SEEDS)
def test_lists_are_the_best_derivations(tmp_path, seed):
    assert_best_derivations(HistoryModel(seed, tmp_path))


@given(seed=SEEDS, mode=st.sampled_from(["exclusive", "inclusive", "constraint"]))
def test_lists_keep_to_the_markup(tmp_path, seed, mode):
    model = HistoryModel(seed, tmp_path)
    model.add_markup(mode)
    if seed % 3 == 0:  # A plain model has a search of its own.
        kept = tuple(f for f in model.ini.features if f.name not in ("Hier", "Osm"))
        model.ini = replace(model.ini, features=kept)
    assert_best_derivations(model)


@given(seed=SEEDS)
def test_ceilings_discard_nothing_that_could_survive(tmp_path, seed):
    """Cube pruning has no ceilings, and with pops for every cell it applies only the beam."""
    model = HistoryModel(seed, tmp_path)
    decoder, source = Decoder(model.ini), [" ".join(model.source * 2)]
    stack, cube = (
        decoder.decode(source, SearchSettings(stack_size=10**5, beam_threshold=0.1, cube_pruning=n))
        for n in (None, 10**5)
    )
    assert stack.totals == pytest.approx(cube.totals, abs=1e-3)


@given(seed=SEEDS)
def test_forced_decoding_finds_the_best_derivation(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(decoder_module, "_FORCED_STACK_SIZE", 10**4)
    costs = {"Inserted": 99, "Dropped": 99, "Copied": 0}
    monkeypatch.setattr(decoder_module, "_FORCED_PENALTIES", costs)
    model = HistoryModel(seed, tmp_path)
    model.ini = replace(model.ini, distortion_limit=-1)
    best = {text: score for score, text in sorted(model.paths())}
    texts = model.rng.sample(sorted(best), min(len(best), 5))
    decoder = Decoder(model.ini)
    rows = decoder.force([model.marked.text], [texts])
    scores = rows[:, :-3] @ decoder.weights.vector(decoder.features) - 100 * rows[:, -1]
    assert scores == pytest.approx([best[text] for text in texts], abs=1e-3)


def with_osm(toy_model):
    added = "[feature]\nOpSequenceModel path=lm.arpa\n[weight]\nOpSequenceModel0= 1 0 0 0 0\n"
    toy_model.write_text(toy_model.read_text() + added)
    return toy_model


def test_a_compiled_model_keeps_the_word_alignments(toy_model, tmp_path):
    without = read_ini(compile_model(toy_model, tmp_path / "plain")).features[3]
    ini = read_ini(with_osm(toy_model))
    compiled = Decoder.load(compile_model(toy_model, tmp_path / "out"))
    found = compiled.decode(["la"], nbest=2)
    assert found.values == pytest.approx(Decoder(ini).decode(["la"], nbest=2).values)
    assert dict(zip(found.texts, found.values[:, -1], strict=True)) == {"a": 0, "o": 1}
    features = tuple(without if f.name == without.name else f for f in ini.features)
    with pytest.raises(
        InputError, match=r"phrases0\.bin: was compiled without the word alignments"
    ):
        Decoder(replace(ini, features=features))


def test_dropped_and_inserted_words_leave_no_gaps(toy_model):
    toy_model.write_text(toy_model.read_text().replace("wbe", "hier"))
    decoder = Decoder.load(with_osm(toy_model))
    sources = ["la verde", "? la ? verde", "la verde verde", "la verde"]
    rows = decoder.force(sources, [["a verde"], ["a verde"], ["a verde"], ["a ! verde"]])
    assert rows[:, -3:-1].tolist() == [[0, 0], [0, 2], [0, 1], [1, 0]]
    reordering, operation_model = rows[:, 6:14], rows[:, -8:-3]
    assert (reordering == reordering[0]).all() and (operation_model == operation_model[0]).all()


@pytest.mark.parametrize("links", ["0-1", "1-0", "0", "0-", "-0", "0-0-0", "0-99999999999", "(0)"])
def test_a_bad_word_alignment_matters_only_to_an_operation_model(toy_model, links):
    table = toy_model.with_name("phrases")
    table.write_text(table.read_text().replace("0-0", links))
    assert Decoder.load(toy_model).decode(["la"]).texts == ["a"]
    with pytest.raises(InputError, match="phrases, line 1: expected the pair's word alignment"):
        Decoder.load(with_osm(toy_model))


def test_a_table_without_alignments_gives_a_warning(toy_model, caplog):
    table = toy_model.with_name("phrases")
    table.write_text(table.read_text().replace("0-0", ""))
    Decoder.load(with_osm(toy_model))
    assert "phrases has no word alignments" in caplog.text
