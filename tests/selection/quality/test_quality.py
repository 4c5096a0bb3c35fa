"""Selection by predicted errors: with nothing, with references, with ratings and with scores."""

import json
import random

import numpy as np
import pytest

from nmtsmt.core.component import build
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines
from nmtsmt.selection.base import SELECTORS
from nmtsmt.selection.combine import sample
from nmtsmt.selection.merge import merge
from nmtsmt.system.combiner import MODEL_FILE, Combiner, fit_combiner

WORDS = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "bdfgklmnprst"]
RATES = {"a": 0.1, "b": 0.12, "c": 0.15, "d": 0.3}


class Corpus:
    """Systems that each get their own random words wrong. ``errors`` counts those."""

    def __init__(self, seed, rates=RATES, size=100):
        rng = random.Random(seed)
        lines = [rng.choices(WORDS, k=rng.randint(8, 18)) for _ in range(size)]
        self.sources = [" ".join(words).upper()[::-1] for words in lines]
        self.references = [" ".join(words) for words in lines]
        self.systems, self.errors = {}, {}
        for name, rate in rates.items():
            own = [[rng.choice(WORDS) if rng.random() < rate else w for w in ws] for ws in lines]
            self.systems[name] = list(map(" ".join, own))
            self.errors[name] = [sum(map(str.__ne__, *p)) for p in zip(own, lines, strict=True)]

    def fit(self, references=True, **options):
        texts = self.systems, self.sources, [self.references] * references
        return fit_combiner(*texts, "de", threads=1, **options)

    def explain(self, combiner, **options):
        return combiner.explain(self.systems, self.sources, threads=1, **options)

    def chosen_errors(self, combiner, **options):
        results = self.explain(combiner, **options)
        return np.array([self.errors[result.system][n] for n, result in enumerate(results)])

    def ratings(self, liked="c"):
        """People see the wrong words, and much that is good in one system and shows nowhere."""
        return {
            name: [90 - e + 5 * (name == liked) for e in own] for name, own in self.errors.items()
        }


@pytest.fixture(scope="module")
def fitted():
    return Corpus(0).fit()


def share_of(name, results):
    return np.mean([result.system == name for result in results])


def test_with_nothing_or_references_it_beats_the_best_system(fitted):
    new = Corpus(1)
    best = min(map(np.mean, new.errors.values()))
    assert new.chosen_errors(Combiner(), languages="en-de").mean() < 0.6 * best
    assert new.chosen_errors(fitted).mean() < 0.6 * best
    report = fitted.report
    assert (report.objective, report.mode) == ("quality", "selection")
    assert report.systems["a"].errors < 1 < report.systems["d"].errors
    assert report.systems["a"].without["errors"] > report.systems["d"].without["errors"] >= 0
    assert report.systems["a"].without["bleu"] < -1


def echoed(seed, good=0.08):
    """One good system, and four that are small variants of one bad one."""
    corpus, rng = Corpus(seed, {"good": good, "bad": 0.4}), random.Random(seed)
    bad = corpus.systems.pop("bad")
    for name in "wxyz":
        varied = ([rng.choice(WORDS) if rng.random() < 0.05 else w for w in t.split()] for t in bad)
        corpus.systems[name] = list(map(" ".join, varied))
    return corpus


@pytest.mark.parametrize(("good", "least"), [(0, 0.95), (0.08, 0.95), (0.28, 0.6)])
def test_weak_systems_that_echo_each_other_do_not_outvote_the_references(good, least):
    combiner = echoed(0, good).fit()
    assert share_of("good", echoed(1, good).explain(combiner)) > least
    systems = combiner.report.systems
    assert min(systems, key=lambda name: systems[name].errors) == "good"


def test_nor_do_they_outvote_a_judge_or_make_right_ratings_look_reversed(caplog):
    corpus = echoed(0)
    judged = {name: [90 if name == "good" else 40] * 100 for name in corpus.systems}
    results = corpus.explain(Combiner(), languages="en-de", scores={"JUDGE": judged})
    assert share_of("good", results) > 0.9
    corpus.fit(ratings=judged)
    assert "minus sign" not in caplog.text


def test_a_flagged_line_is_the_least_confident():
    corpus = Corpus(0)
    corpus.sources[7] = "please close the door now"
    for texts in corpus.systems.values():
        texts[7] = corpus.sources[7]
    results = corpus.explain(Combiner(), languages="en-de")
    assert min(results, key=lambda result: result.confidence) is results[7]
    assert results[7].flags == ["copied"]


def test_references_tell_two_systems_apart():
    rates = {"a": 0.3, "b": 0.05}
    assert share_of("b", Corpus(1, rates).explain(Corpus(0, rates).fit())) > 0.9


@pytest.mark.parametrize("references", [False, True])
@pytest.mark.parametrize("rated", ["all", "some segments", "one output a segment"])
def test_ratings_teach_what_shows_nowhere(rated, references, fitted):
    corpus = Corpus(0, size=200 if rated == "one output a segment" else 100)
    ratings = corpus.ratings()
    for number, own in enumerate(ratings.values()):
        for n in range(len(own)):
            if {"all": False, "some segments": n % 5}.get(rated, n % 4 != number):
                own[n] = None
    combiner = corpus.fit(references, ratings=ratings)
    assert (
        share_of("c", Corpus(1).explain(combiner)) > share_of("c", Corpus(1).explain(fitted)) + 0.2
    )
    report = combiner.report
    assert (report.best_rated, report.has_references) == ("c", references)
    assert report.systems["c"].without["rating"] < -1
    assert "with gains over c and 95% intervals" in str(report)


def test_the_ratings_scale_does_not_matter_and_their_gain_is_held_out(caplog):
    corpus = Corpus(0)
    ratings = corpus.ratings(liked=None)
    scaled = {name: [r / 50 - 7 for r in own] for name, own in ratings.items()}
    one, other = (corpus.fit(False, ratings=given) for given in (ratings, scaled))
    assert one.model.weights == pytest.approx(other.model.weights, abs=1e-6)
    best = one.report.systems[one.report.best_rated].rating.score
    assert best == pytest.approx(max(map(np.mean, ratings.values())))
    gain = one.report.methods["selection"].rating
    assert 0 < gain.low < gain.gain < gain.high and not caplog.text

    rng = np.random.default_rng(0)
    noise = {name: rng.random(100).tolist() for name in RATES}
    scores = {f"s{n}": {name: rng.random(100).tolist() for name in RATES} for n in range(40)}
    report = corpus.fit(False, ratings=noise, scores=scores).report
    assert report.methods["selection"].rating.low < 0

    corpus.fit(False, ratings=corpus.errors)
    assert "Higher must be better" in caplog.text


@pytest.mark.parametrize("given", ["nothing", "references", "ratings"])
@pytest.mark.parametrize("sign", [1, -100])
def test_a_score_joins_in_whatever_its_sign_and_noise_does_no_harm(given, sign):
    rates = {"a": 0.25, "b": 0.25, "c": 0.25}
    old, new = Corpus(0, rates), Corpus(1, rates)

    def errors(score):
        if given == "nothing":
            return new.chosen_errors(Combiner(), scores=score(new)).mean()
        ratings = old.ratings(None) if given == "ratings" else None
        combiner = old.fit(not ratings, ratings=ratings, scores=score(old))
        return new.chosen_errors(combiner, scores=score(new)).mean()

    def knowing(corpus):
        return {"qe": {name: [sign * e for e in own] for name, own in corpus.errors.items()}}

    rng = np.random.default_rng(0)
    plain = errors(lambda _: {})
    assert errors(knowing) < plain
    assert errors(lambda _: {"qe": {name: rng.random(100) for name in rates}}) < 1.1 * plain


@pytest.mark.parametrize("options", [{}, {"objective": "bleu"}, {"fuse": True}])
def test_the_least_confident_segments_hold_the_most_errors(options):
    new, hard = Corpus(1), Corpus(2, dict.fromkeys(RATES, 0.4), size=25)
    systems = {name: texts + hard.systems[name] for name, texts in new.systems.items()}
    systems = {name: [*texts, "", ""] for name, texts in systems.items()}
    sources = [*new.sources, *hard.sources, "", "LOST"]
    *found, blank, lost = (r.confidence for r in Corpus(0).fit(**options).explain(systems, sources))
    assert (blank, lost) == (1, 0) and 0 < min(found) < max(found) < 1
    assert np.mean(np.argsort(found)[:25] >= 100) > 0.6


def test_an_output_that_fails_a_check_loses_however_well_rated():
    corpus = Corpus(0)
    combiner, new = corpus.fit(ratings=corpus.ratings()), Corpus(1)
    new.systems["c"] = [f"{text} {text} {text}" for text in new.systems["c"]]
    assert share_of("c", new.explain(combiner)) == 0


@pytest.mark.parametrize("count", [1, 2, 20])
def test_any_number_of_systems_with_gaps_and_no_source(count):
    systems = {f"s{n}": ["猫が眠る。", None, "", f"猫が{n}匹いる。", "…"] for n in range(count)}
    systems["s0"][1] = "แมวนอนหลับ"
    results = Combiner().explain(systems, checks=False)
    assert [result.text for result in results[:3]] == ["猫が眠る。", "แมวนอนหลับ", ""]
    assert all(0 <= result.confidence <= 1 for result in results)
    assert Combiner().apply({name: [""] for name in systems}, [""]) == [""]
    assert Combiner().apply({name: [] for name in systems}, []) == []


def test_a_short_last_block_has_what_the_one_before_showed():
    corpus = Corpus(0, {"a": 0.1, "b": 0.1, "c": 0.1}, size=501)
    for texts, text in zip(corpus.systems.values(), ("bab", "dad", "faf"), strict=True):
        texts[-1] = f"{corpus.references[-1]} {text}"
    for best in "abc":
        qe = {name: [*own[:-1], 9 * (name != best)] for name, own in corpus.errors.items()}
        assert corpus.explain(Combiner(), scores={"qe": qe}, checks=False)[-1].system == best


def test_a_fitted_model_holds_only_weights_and_decides_line_by_line(tmp_path):
    files = []
    for seed in (0, 1):
        combiner = Corpus(seed).fit(ratings=Corpus(seed).ratings())
        combiner.save(tmp_path / str(seed))
        text = (tmp_path / str(seed) / MODEL_FILE).read_text()
        files.append(json.loads(text, parse_float=lambda _: "weight"))
        del files[-1]["ngrams"]["report"], files[-1]["report"]["best_system"]
    assert files[0] == files[1]
    new, loaded = Corpus(2, size=12), Combiner.load(tmp_path / "1")
    for n, result in enumerate(new.explain(combiner)):
        line = {name: texts[n : n + 1] for name, texts in reversed(new.systems.items())}
        (alone,) = loaded.explain(line, new.sources[n : n + 1])
        assert alone.as_json() == result.as_json()

    path = tmp_path / "1" / MODEL_FILE
    path.write_text(json.dumps(json.loads(text) | {"weights": {}}))
    with pytest.raises(InputError, match="do not fit"):
        Combiner.load(path.parent)


def test_rated_segments_come_first_in_a_sample(monkeypatch):
    monkeypatch.setattr(sample, "_MAX_OUTPUT_BYTES", 6000)
    corpus = Corpus(0)
    ratings = {name: [None] * 80 + own[80:] for name, own in corpus.ratings().items()}
    report = corpus.fit(False, ratings=ratings).report
    assert report.rated_segments == 20 < report.segments < 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"references": False}, "nothing to learn from"),
        ({"objective": "ter"}, "Choose one of: quality, bleu, chrf"),
        ({"objective": "quality", "fuse": True}, "--fuse has no effect with --objective quality"),
        ({"references": False, "ratings": {}, "remember": True}, "--remember has no effect"),
        ({"references": False, "ratings": {}, "objective": "bleu"}, "bleu needs references"),
        ({"ratings": {"a": [1] * 100, "b": [1] * 100}}, "all the same"),
        ({"ratings": {"a": range(100)}}, "only one system has ratings"),
        ({"ratings": {"z": range(100)}}, "the rating names 'z'"),
        ({"ratings": {"a": [1]}}, "the rating of a has 1"),
    ],
)
def test_what_cannot_take_effect_stops(options, message):
    with pytest.raises(InputError, match=message):
        Corpus(0).fit(**options)


def test_as_a_selector_over_lists():
    def lists(corpus):
        rows = {"nmt": ("d", "a", "b"), "llm": ("c",)}
        return merge(
            {
                name: NBest.from_lists(
                    list(zip(*map(corpus.systems.get, own), strict=True)), origin=name
                )
                for name, own in rows.items()
            }
        )

    def made(**settings):
        return build(SELECTORS.get("quality"), "quality", settings, {}, {"target_language": "de"})

    old, new = Corpus(0), Corpus(1)
    stored = json.dumps(made().fit(lists(old), old.sources, [old.references]), allow_nan=False)
    selector, nbest = made(**json.loads(stored)), lists(new)
    rows = selector.select(nbest, new.sources)
    chosen = [nbest.texts[row] for row in rows]
    wrong = sum(
        len({*a.split()} - {*b.split()}) for a, b in zip(chosen, new.references, strict=True)
    )
    assert wrong < min(map(sum, new.errors.values()))
    ranks = selector.rank(nbest, new.sources)
    assert [nbest.texts[row] for row in nbest.best_rows(ranks)] == chosen


def test_the_commands(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = Corpus(0)
    for name, lines in {**corpus.systems, "source": corpus.sources}.items():
        write_lines(name, lines)
    ratings = {name: own[:30] + [None] * 70 for name, own in corpus.ratings().items()}
    rows = ("\t".join(str(r or "") for r in row) for row in zip(*ratings.values(), strict=True))
    write_lines("ratings.tsv", ["\t".join(ratings), *rows])
    texts = ["--systems", *corpus.systems, "--source", "source"]
    fit = call(
        "combine", "fit", *texts, "--ratings", "ratings.tsv", "--lang", "en-de", "--out", "m"
    )
    combiner = corpus.fit(False, ratings=ratings)
    assert fit.stdout == f"{combiner.report}\n"
    page = (tmp_path / "m.report.html").read_text()
    assert "Held-out ratings" in page and "Leaving out one system" in page

    for options, expected in [(["--model", "m"], combiner), (["--lang", "en-de"], Combiner())]:
        printed = call("combine", "apply", *texts, *options, "--explain").stdout.splitlines()
        results = enumerate(corpus.explain(expected, languages="en-de"))
        assert list(map(json.loads, printed)) == [{"id": n} | r.as_json() for n, r in results]
    failed = call("combine", "apply", *texts)
    assert failed.returncode == 2 and "neither a model nor" in failed.stderr

    texts += ["--feature", "REPEATS"]
    assert len(call("combine", "apply", *texts, "--lang", "en-de").stdout.splitlines()) == 100
    assert "--feature has no effect" in call("combine", "apply", *texts, "--model", "m").stderr


def test_people_prefer_it_on_a_set_that_the_prior_has_not_seen(shared):
    path = shared / "data/judged/2022.en-zh.jsonl.xz"
    records = [json.loads(line) for line in read_lines(path)][::3]
    names = list(records[0]["outputs"])
    systems = {name: [record["outputs"][name] for record in records] for name in names}
    qe = {name: [record["qe"]["MetricX-23-QE"][name] for record in records] for name in names}
    sources, average = (
        [r["source"] for r in records],
        np.mean([[*r["errors"].values()] for r in records]),
    )
    for scores, most in [({}, 0.93), ({"qe": qe}, 0.85)]:
        results = Combiner().explain(systems, sources, scores=scores, languages="en-zh", threads=1)
        errors = [record["errors"][r.system] for record, r in zip(records, results, strict=True)]
        assert np.mean(errors) < most * average
