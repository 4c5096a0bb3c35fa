"""What people think of `combine`'s choices, and the fit of its built-in prior.

    python benchmarks/human_choice.py DATA [--write-prior] [--check SET...]

DATA holds a file TASK.SRC-TGT.jsonl.xz for each set. A line is a segment: `source`, `reference`,
each system's text in `outputs` and its error points in `errors`, a `half` (0 or 1), and perhaps
`qe`, with each quality estimator's score for each system.

A combiner is fitted on one half and chooses on the other, both ways round. A set's figure is the
chosen outputs' mean error points over those of all its systems. Its prior is fitted without its
task. The n-gram model is fitted once for each half, and serves all settings; `--check` shows on
some sets that a whole combiner gives the same choices and confidences.
"""

import argparse
import json
import logging
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from nmtsmt.core.lines import read_lines
from nmtsmt.core.segments import side_by_side
from nmtsmt.metrics.statistics import Bleu
from nmtsmt.selection.combine.score_tables import with_score
from nmtsmt.selection.combine.selector import LearnedSelector
from nmtsmt.selection.combine.shortlist import with_voters
from nmtsmt.selection.inputs import outputs_as_nbest
from nmtsmt.selection.quality.confidence import BIAS, confidences, doubts
from nmtsmt.selection.quality.evidence import Evidence, centred
from nmtsmt.selection.quality.inputs import NOT_BLEUS_CHOICE, ExpectedBleu, Inputs, Scales
from nmtsmt.selection.quality.prior import PRIOR_FILE, SPREAD, Prior
from nmtsmt.selection.quality.ratings import Ratings
from nmtsmt.selection.quality.traits import traits
from nmtsmt.selection.quality.weights import fit_weights
from nmtsmt.selection.screening import Batch, checks_for, screen_whole
from nmtsmt.system.combiner import Combiner
from nmtsmt.system.combiner_features import CombinerFeatures
from nmtsmt.system.combiner_fitting import FitOptions, fit_prepared, prepare

NON_COMMERCIAL = "2022.en-zh"
CREDIT = (
    "Fitted by benchmarks/human_choice.py to people's judgements of WMT submissions. It holds no "
    "text or rating. MQM: translators engaged by Google (Freitag et al. 2021; the WMT23 and WMT24 "
    "metrics tasks) and linguists with medical experience (Zouhar et al. 2024). ESA: annotators "
    "engaged by WMT24. DA+SQM: linguists engaged by Unbabel for the WMT24 chat task."
)
# Users have fewer systems than these sets do, so the prior also sees draws of two and of three.
DRAWS, DRAW_WEIGHT, DRAW_SEGMENTS = (2, 3), 1 / 8, 600
# Ridge penalties, as shares of an input's variance. There are few systems to learn traits from.
OUTPUT_PENALTY, TRAIT_PENALTY = 0.05, {"with_references": 0.05, "without_references": 0.5}
# This is set, not fitted. It keeps a point of BLEU, and people find no more errors.
BLEU_BONUS = 0.06
FEW_RATED, RATED_DRAWS = 100, 3
# What following the references more closely would cost.
MORE_FOR_BLEU = (1, 3, 5)


@dataclass(eq=False)
class Half:
    """Some segments of a set, with some of its systems."""

    languages: str
    records: list[dict]
    systems: list[str]
    with_qe: bool = False

    def columns(self, key):
        return {name: [record[key][name] for record in self.records] for name in self.systems}

    @cached_property
    def errors(self):
        return np.array(list(self.columns("errors").values()), float).T

    @property
    def sources(self):
        return [record["source"] for record in self.records]

    @property
    def references(self):
        return [[record["reference"] for record in self.records]]

    @property
    def scores(self):
        return {
            score: {name: [r["qe"][score].get(name) for r in self.records] for name in self.systems}
            for score in (self.records[0]["qe"] if self.with_qe else ())
        }

    def batch(self, references=()):
        segments = side_by_side(self.columns("outputs"), self.sources, references)
        nbest = outputs_as_nbest(self.systems, segments, blank_if_absent=True)
        for name, columns in self.scores.items():
            nbest = with_score(nbest, name, columns)
        return Batch(nbest, segments)

    @property
    def features(self):
        return CombinerFeatures.named((), *self.languages.split("-"), 1)


class Direction:
    """What the selector sees of a half that it is fitted on, and of the one that it chooses on."""

    def __init__(self, fitted, scored):
        self.fitted, self.scored = fitted, scored
        self.prepared = prepare(fitted.batch(fitted.references), fitted.features, (), FitOptions())
        trial = self.prepared.trial
        self.kept = [segment.id for segment in self.prepared.segments]
        self.seen = Evidence(trial.taken, trial.model.depths)
        scales = Scales.of(self.seen)
        self.seen_inputs = Inputs(self.seen, scales, ExpectedBleu(trial.gains, trial.lengths))
        nbest, segments = screen_whole(scored.batch(), checks_for(scored.languages))
        weighed = LearnedSelector(fitted=trial.model).weigh(with_voters(nbest), segments)
        expected = ExpectedBleu(
            weighed.decider.gains(trial.model.token_cost), weighed.table.lengths
        )
        self.evidence = Evidence(weighed.taken, trial.model.depths)
        self.inputs = Inputs(self.evidence, scales, expected)
        self.for_bleu = weighed.decider.select(trial.model.token_cost)
        self.best = trial.model.best
        if trial.model.report.mode == "best":
            self.for_bleu[self.evidence.eligible[:, self.best]] = self.best
        self.tokenizer = trial.model.report.tokenizer

    def ratings(self, draw=None):
        """All of the fitted half's, or those of a few segments."""
        ratings = -self.fitted.errors[self.kept]
        if draw is not None:
            ratings[np.random.default_rng(draw).permutation(len(ratings))[FEW_RATED:]] = np.nan
        return ratings

    def costs(self, prior, ratings=None):
        if ratings is not None:
            ratings = Ratings(ratings, self.prepared.segments, self.seen.segments)
        return self.inputs.costs(fit_weights(self.seen, self.seen_inputs, prior, ratings))

    def doubts(self, prior):
        """With references: the chosen outputs' measures, and their error points."""
        chosen = (costs := self.costs(prior)).argmin(axis=1)
        errors = self.scored.errors[np.arange(len(chosen)), chosen]
        return doubts(self.evidence, chosen, costs), errors

    def regressors(self, kind):
        """By name, what the prior weighs."""
        own = {name: self.inputs.table[..., n] for n, name in enumerate(self.inputs.names)}
        if kind == "with_references":
            names, seen = [*self.inputs.faults, "expected BLEU lost"], (self.seen, self.seen_inputs)
        else:
            names, seen = list(self.inputs.faults), (self.evidence, self.inputs)
        found = traits(*seen, np.ones(len(seen[1].table), bool))
        shape, eligible = self.inputs.eligible.shape, self.inputs.eligible
        of_systems = {n: centred(np.broadcast_to(v, shape), eligible) for n, v in found.items()}
        return {name: own[name] for name in names}, of_systems


class Judged:
    """One set."""

    def __init__(self, path):
        self.name = path.name.removesuffix(".jsonl.xz")
        self.task, languages = self.name.split(".")
        records = [json.loads(line) for line in read_lines(path)]
        systems = sorted(records[0]["outputs"])
        self.halves = [
            Half(languages, [r for r in records if r["half"] == n], systems) for n in (0, 1)
        ]
        self.directions = both_ways(self.halves)
        self.errors = np.vstack([way.scored.errors for way in self.directions])
        self.with_qe = None
        if "qe" in records[0]:
            self.with_qe = both_ways([replace(half, with_qe=True) for half in self.halves])
        groups = [(1.0, self.directions)]
        generator = np.random.default_rng(0)
        for size in DRAWS if self.name != NON_COMMERCIAL else ():
            drawn = sorted(generator.permutation(systems)[:size].tolist())
            steps = -(-len(records) // DRAW_SEGMENTS)
            halves = [Half(languages, half.records[::steps], drawn) for half in self.halves]
            groups.append((DRAW_WEIGHT, both_ways(halves)))
        self.draws = [directions for _, directions in groups[1:]]
        self.moments = {kind: self._moments(kind, groups) for kind in TRAIT_PENALTY}

    def _moments(self, kind, groups):
        """The names, their penalties, and the regression's weighted products, with errors last."""
        spread = np.abs(self.errors - self.errors.mean(axis=1, keepdims=True)).mean()
        products = 0
        for weight, directions in groups:
            rows = []
            for way in directions:
                of_outputs, of_systems = way.regressors(kind)
                eligible = way.inputs.eligible
                errors = (centred(way.scored.errors, eligible) / spread).clip(-4, 4)
                columns = [*of_outputs.values(), *of_systems.values(), SPREAD * errors]
                rows.append(np.stack(columns, axis=2)[eligible])
            rows = np.vstack(rows)
            products = products + weight * rows.T @ rows / len(rows)
        penalties = dict.fromkeys(of_outputs, OUTPUT_PENALTY)
        return penalties | dict.fromkeys(of_systems, TRAIT_PENALTY[kind]), products

    def figure(self, chosen):
        return figure(self.directions, chosen)

    @cached_property
    def _statistics(self):
        metric = Bleu(self.directions[0].tokenizer)
        halves = [way.scored for way in self.directions]
        lists = [list(zip(*half.columns("outputs").values(), strict=True)) for half in halves]
        rows = [metric.statistics(own, h.references) for own, h in zip(lists, halves, strict=True)]
        return np.vstack(rows).reshape(*self.errors.shape, -1)

    def bleu(self, chosen):
        chosen = np.concatenate(chosen)
        return Bleu().score(self._statistics[np.arange(len(chosen)), chosen].sum(axis=0))


def figure(directions, chosen):
    """``chosen`` has the outputs of each direction."""
    errors, chosen = np.vstack([way.scored.errors for way in directions]), np.concatenate(chosen)
    return errors[np.arange(len(chosen)), chosen].mean() / errors.mean()


def both_ways(halves):
    return [Direction(*halves), Direction(*halves[::-1])]


def fit_prior(sets):
    """Sets of one task are alike, so together they count as the root of their number."""
    sets = [one for one in sets if one.name != NON_COMMERCIAL]
    sizes = Counter(one.task for one in sets)
    shares = [sizes[one.task] ** -0.5 for one in sets]
    found = {}
    for kind in TRAIT_PENALTY:
        penalties = sets[0].moments[kind][0]
        products = np.tensordot(shares, [one.moments[kind][1] for one in sets], 1)
        square, targets = products[:-1, :-1], products[:-1, -1]
        # Each input is a sign of errors, so no weight may be negative.
        ridge = np.diag(square.diagonal() * list(penalties.values()) + 1e-12)
        root = np.linalg.cholesky(square + ridge)
        weights = nnls(root.T, np.linalg.solve(root, targets))[0].round(3).tolist()
        found[kind] = {name: w for name, w in zip(penalties, weights, strict=True) if w}
    found["with_references"][NOT_BLEUS_CHOICE] = BLEU_BONUS
    prior = Prior(credit=CREDIT, confidence={}, **found)
    return prior.model_copy(update={"confidence": fit_confidence(sets, shares, prior)})


def fit_confidence(sets, shares, prior):
    """Poisson regression of the chosen outputs' errors, with a level of its own for each set."""
    tables = []
    for one in sets:
        measures, errors = zip(*(way.doubts(prior) for way in one.directions), strict=True)
        names = [name for name in measures[0] if name != BIAS]
        rows = np.vstack([np.column_stack([part[name] for name in names]) for part in measures])
        tables.append((rows, np.concatenate(errors)))
    weights = np.zeros(len(names))
    for _ in range(8):
        gradient, curvature = -1e-3 * weights, 1e-3 * np.eye(len(names))
        for share, (rows, errors) in zip(shares, tables, strict=True):
            expected = np.exp(rows @ weights)
            expected /= expected.sum()
            deviations = rows - expected @ rows
            gradient += share * errors @ deviations / errors.sum()
            curvature += share * (deviations.T * expected) @ deviations
        weights += np.linalg.solve(curvature, gradient)
    level = np.average(
        [np.log(np.exp(rows @ weights).mean()) for rows, _ in tables], weights=shares
    )
    return dict(zip([BIAS, *names], np.round([-level, *weights], 3).tolist(), strict=True))


def unfitted_choices(half, prior):
    options = {"languages": half.languages, "scores": half.scores, "threads": 1}
    results = Combiner(prior=prior).explain(half.columns("outputs"), half.sources, **options)
    return np.array([half.systems.index(result.system or half.systems[0]) for result in results])


def bleu_best(way):
    return np.full(len(way.scored.records), way.best)


def best_rated(way, ratings):
    return np.full(len(way.scored.records), np.nanmean(ratings, axis=0).argmax())


def worst_fifth(order, errors):
    return errors[np.argsort(order, kind="stable")[: round(len(errors) / 5)]].sum() / errors.sum()


def measure(one, prior):
    """The set's figures, by name."""
    ways = one.directions
    choices = {
        "nothing": [unfitted_choices(way.scored, prior) for way in ways],
        "BLEU-best system": [bleu_best(way) for way in ways],
        "--objective bleu": [way.for_bleu for way in ways],
        "references": [way.costs(prior).argmin(axis=1) for way in ways],
        "best-rated system": [best_rated(way, way.ratings()) for way in ways],
        "ratings": [way.costs(prior, way.ratings()).argmin(axis=1) for way in ways],
    }
    for more in MORE_FOR_BLEU:
        weights = dict(prior.with_references)
        weights["expected BLEU lost"] += more
        bent = prior.model_copy(update={"with_references": weights})
        choices[f"references, BLEU's weight +{more}"] = [way.costs(bent).argmin(1) for way in ways]
    found = {name: one.figure(chosen) for name, chosen in choices.items()}
    few = [[(way, way.ratings(draw)) for way in ways] for draw in range(RATED_DRAWS)]
    found["best-rated on 100"] = np.mean([one.figure([best_rated(*p) for p in own]) for own in few])
    found["100 ratings"] = np.mean(
        [one.figure([way.costs(prior, r).argmin(axis=1) for way, r in own]) for own in few]
    )
    found |= {f"BLEU: {name}": one.bleu(chosen) for name, chosen in choices.items()}

    measures, errors = zip(*(way.doubts(prior) for way in ways), strict=True)
    sure = np.concatenate([confidences(part, prior.confidence) for part in measures])
    lengths = np.array([len(source) for way in ways for source in way.scored.sources])
    found["errors in the least confident fifth"] = worst_fifth(sure, np.concatenate(errors))
    found["errors in the longest fifth"] = worst_fifth(-lengths, np.concatenate(errors))

    for ways in one.draws:
        label = f"{len(ways[0].scored.systems)} systems"
        found[f"{label}: nothing"] = figure(ways, [unfitted_choices(w.scored, prior) for w in ways])
        found[f"{label}: BLEU-best system"] = figure(ways, list(map(bleu_best, ways)))
        found[f"{label}: references"] = figure(ways, [way.costs(prior).argmin(1) for way in ways])

    if ways := one.with_qe:
        for name, chosen in {
            "nothing": [unfitted_choices(way.scored, prior) for way in ways],
            "references": [way.costs(prior).argmin(axis=1) for way in ways],
            "ratings": [way.costs(prior, way.ratings()).argmin(axis=1) for way in ways],
        }.items():
            found[f"qe sets: {name}"] = found[name]
            found[f"qe sets: {name}, with qe"] = one.figure(chosen)
        fewer = 1 - found["qe sets: ratings, with qe"] / found["best-rated system"]
        found["qe sets: fewer errors than the best-rated"] = fewer
    return found


def check(one, prior):
    """Whether a whole combiner agrees with the shortcut, on one half."""
    way = (one.with_qe or one.directions)[0]
    half = way.scored
    for label, ratings in [("references", None), ("100 ratings", way.ratings(0))]:
        model, _ = fit_prepared(way.prepared._replace(ratings=ratings), FitOptions(), prior)
        combiner = Combiner(model, half.features, prior)
        results = combiner.explain(half.columns("outputs"), half.sources, scores=half.scores)
        chosen = (costs := way.costs(prior, ratings)).argmin(axis=1)
        same = [half.systems[n] == result.system for n, result in zip(chosen, results, strict=True)]
        sure = confidences(doubts(way.evidence, chosen, costs), prior.confidence)
        gap = np.abs(sure - [result.confidence for result in results]).max()
        print(f"{one.name}, {label}: {np.mean(same):.1%} alike; confidence within {gap:.4f}")


def report(sets, checked=()):
    tasks = sorted({one.task for one in sets})
    priors = {task: fit_prior([one for one in sets if one.task != task]) for task in tasks}
    figures = defaultdict(dict)
    shown = ["nothing", "references", "100 ratings", "ratings", "best-rated system"]
    print(f"{'':<16}{''.join(f'{name:>18}' for name in shown)}  BLEU gain with references")
    for one in sets:
        for name, value in (found := measure(one, priors[one.task])).items():
            figures[name][one.name] = value
        gain = found["BLEU: references"] - found["BLEU: BLEU-best system"]
        print(f"{one.name:<16}{''.join(f'{found[name]:18.3f}' for name in shown)}  {gain:+.2f}")
    print(f"\n{'':<44}{'mean':>8}{'least':>8}{'most':>8}")
    for name, found in figures.items():
        values = np.array(list(found.values()))
        print(f"{name:<44}{values.mean():8.4f}{values.min():8.3f}{values.max():8.3f}")
    for one in sets:
        if one.name in checked:
            check(one, priors[one.task])


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--write-prior", action="store_true", help="replace the built-in prior")
    parser.add_argument("--check", nargs="+", default=(), metavar="SET")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    sets = [Judged(path) for path in sorted(arguments.data.glob("*.jsonl.xz"))]
    if len({one.task for one in sets if one.name != NON_COMMERCIAL}) < 2:
        parser.error("DATA needs sets of two or more tasks")
    if unknown := set(arguments.check) - {one.name for one in sets}:
        parser.error(f"no such set: {', '.join(unknown)}")
    if arguments.write_prior:
        PRIOR_FILE.write_text(fit_prior(sets).model_dump_json(indent=1) + "\n", "utf-8")
    report(sets, arguments.check)


if __name__ == "__main__":
    main()
