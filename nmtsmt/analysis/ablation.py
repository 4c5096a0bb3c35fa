"""Ablation: retune with fewer features or generators, on lists that are scored already."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from nmtsmt.analysis.ablation_result import ALL, DEV, Ablation, Scores
from nmtsmt.analysis.candidates import Candidates, Part
from nmtsmt.analysis.evaluation import warn_of_mismatches
from nmtsmt.analysis.groups import feature_groups, owner, with_totals
from nmtsmt.analysis.oracle import oracle_curves
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.progress import Progress, silenced, track
from nmtsmt.core.threads import ThreadPool
from nmtsmt.core.weights import Weights
from nmtsmt.metrics import metric_named, significance
from nmtsmt.metrics.statistics import References
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.selection.columns import DesignMatrix
from nmtsmt.selection.rerank import Tuner, best_rows, lists_differ
from nmtsmt.tuning import OPTIMIZERS

MODES = ("leave-out", "keep-only", "greedy")

# One tuning keeps about this many threads busy; with more, several seeds run at once.
_THREADS_PER_TUNING = 4


@dataclass(frozen=True)
class Options:
    """How to ablate. Each setting is tuned with ``seeds`` seeds, counting up from ``seed``."""

    modes: Sequence[str] = ("leave-out",)
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    seeds: int = 5
    seed: int = 0
    optimizer: str = "kbmira"
    metric: str = "bleu"
    test: str = "randomization"
    tuning: str = DEV
    """The set that is tuned on."""
    threads: int | None = None

    def __post_init__(self) -> None:
        for mode in self.modes:
            if mode not in MODES:
                raise InputError(
                    f"there is no mode called {mode!r}",
                    remedy=f"Give a list with any of: {', '.join(MODES)}.",
                )
        if self.seeds < 1:
            raise InputError(f"{self.seeds} seeds are too few", remedy="Give one or more.")
        OPTIMIZERS.get(self.optimizer)
        metric_named(self.metric)
        significance.check_test(self.test)


def ablate(
    lists: Mapping[str, NBest],
    references: Mapping[str, References],
    target_language: str,
    *,
    tokenize: str | None = None,
    **options: Any,
) -> Ablation:
    """Tune on the set ``dev`` with fewer features or generators, and score every set.

    The options are ``modes``, ``groups``, ``seeds``, ``seed``, ``optimizer``, ``metric``, ``test``
    and ``threads``, as for the command.
    """
    settings = Options(**options)
    if DEV not in lists or lists.keys() != references.keys():
        raise InputError(
            f"there are lists for {', '.join(lists)} and references for {', '.join(references)}",
            remedy=f"Give both for each set, and call one of the sets {DEV}.",
        )
    tokenize = tokenize or tokenizer_for(target_language)
    threads = settings.threads or available_cpus()
    sets = {}
    for name, nbest in lists.items():
        renamed = _like(lists[DEV], nbest, name)
        sets[name] = Candidates(renamed, references[name], tokenize, threads=threads)
    for name, nbest in lists.items():
        warn_of_mismatches({f"the lists of {name}": nbest.texts}, references[name])
    return ablate_sets(sets, settings, lists_differ(lists[DEV]))


def ablate_sets(sets: Mapping[str, Candidates], options: Options, indicators: bool) -> Ablation:
    """As ``ablate``. ``indicators`` says whether each origin gets a weight."""
    study = Study(sets[options.tuning], options, indicators)
    settings = {ALL: study.everything}
    for mode in dict.fromkeys(options.modes):
        settings |= study.settings(mode)
    runs: dict[str, list[list[np.ndarray]]] = {name: [] for name in sets}
    for setting in track(settings.values(), "Ablating", len(settings)):
        weights = study.tune(setting, options.seeds)
        for name, candidates in sets.items():
            runs[name].append(study.apply(setting, weights, candidates))

    results: dict[str, dict[str, Scores]] = {label: {} for label in settings}
    for name, candidates in sets.items():
        test = None if name == options.tuning else options.test
        for label, scores in zip(settings, _summaries(candidates, runs[name], test), strict=True):
            results[label][name] = scores
    tests = [name for name in sets if name != options.tuning] or list(sets)
    return Ablation(
        ablations=results,
        oracle={name: oracle_curves(sets[name]) for name in tests},
        groups=study.groups,
        generators=list(study.lists),
        seeds=list(range(options.seed, options.seed + options.seeds)),
        optimizer=options.optimizer,
        metric=options.metric,
        test=options.test,
        tuning=options.tuning,
    )


class Setting(NamedTuple):
    """The columns and origins that take part."""

    features: frozenset[str]
    generators: frozenset[str]


class _Axis(NamedTuple):
    """Things that can be left out, by label, and the setting that keeps some of their members."""

    items: Mapping[str, Collection[str]]
    keeping: Callable[[Collection[str]], Setting]


class Study:
    """Finds the settings of each mode, and tunes each setting once for each seed."""

    def __init__(self, dev: Candidates, options: Options, indicators: bool) -> None:
        self._dev, self._options, self._indicators = dev, options, indicators
        self._names = dev.nbest.origin_names
        self._tuned: dict[Setting, list[Weights]] = {}
        self.groups = feature_groups(dev.nbest, options.groups)
        self.everything = Setting(frozenset(dev.nbest.features), frozenset(self._names))
        self.lists = {
            f"{name} list" if name in self.groups else name: [name] for name in self._names
        }
        self._axes = [
            _Axis(self.groups, lambda kept: self.setting(kept, self._names)),
            _Axis(self.lists, lambda kept: self.setting(dev.nbest.features, kept)),
        ]

    def settings(self, mode: str) -> dict[str, Setting]:
        """The settings of a mode by label, without those that leave no candidate."""
        found: dict[str, Setting] = {}
        for axis in self._axes:
            if mode == "greedy":
                found |= self._greedy(axis) if len(axis.items) > 1 else ()
                continue
            members = {member for item in axis.items.values() for member in item}
            for label, item in axis.items.items():
                if mode == "leave-out":
                    found[f"-{label}"] = axis.keeping(members - with_totals(item, self._names))
                elif len(axis.items) > 1:
                    found[f"only:{label}"] = axis.keeping(item)
        return {label: setting for label, setting in found.items() if setting.generators}

    def tune(self, setting: Setting, seeds: int) -> list[Weights]:
        """The weights for each of the first seeds."""
        options, done = self._options, self._tuned.setdefault(setting, [])
        if len(done) < seeds:
            part = self._part(setting, self._dev)
            statistics = self._dev.row_statistics(options.metric)[part.rows]
            metric = metric_named(options.metric)
            tuner = Tuner(part.nbest, statistics, metric, options.optimizer, None, self._indicators)
            threads = options.threads or available_cpus()
            workers = min(max(threads // _THREADS_PER_TUNING, 1), seeds - len(done))
            wanted = range(options.seed + len(done), options.seed + seeds)
            with silenced(), ThreadPool(workers) as pool:
                fits = pool.map(lambda seed: tuner.fit(seed, threads // workers), wanted)
                done += [weights for weights, _ in fits]
        return done[:seeds]

    def apply(
        self, setting: Setting, weights: Sequence[Weights], candidates: Candidates
    ) -> list[np.ndarray]:
        """What each seed's weights choose in a set."""
        part = self._part(setting, candidates)
        design = DesignMatrix(part.nbest)
        return [part.choices(best_rows(part.nbest, row, design)) for row in weights]

    def _part(self, setting: Setting, candidates: Candidates) -> Part:
        rows = candidates.allowed(np.flatnonzero(candidates.rows_of(setting.generators)))
        names = [name for name in self._names if name in setting.generators]
        return candidates.part(rows, setting.features, names)

    def setting(self, features: Collection[str], generators: Collection[str]) -> Setting:
        """Those of them that could work without the rest."""
        kept = self._dev.usable(generators)
        owners = {*kept, None}
        return Setting(frozenset(f for f in features if owner(f, self._names) in owners), kept)

    def _greedy(self, axis: _Axis) -> Iterator[tuple[str, Setting]]:
        """Add what does best on dev with the first seed, and again, until all is in."""
        waiting, kept = dict(axis.items), set[str]()
        progress = Progress("Adding greedily", len(waiting))
        while waiting:
            trials = {label: axis.keeping({*kept, *item}) for label, item in waiting.items()}
            useful = [label for label in trials if trials[label] != axis.keeping(kept)] or [*trials]
            best = max(useful, key=lambda label: self.dev_score(trials[label]))
            kept.update(waiting.pop(best))
            progress.advance()
            yield f"+{best}", trials[best]

    def dev_score(self, setting: Setting, seeds: int = 1) -> float:
        """The mean over the first seeds, on the set that is tuned on."""
        runs = self.apply(setting, self.tune(setting, seeds), self._dev)
        return float(np.mean([self._dev.score(run, self._options.metric) for run in runs]))


def _summaries(
    candidates: Candidates, runs: list[list[np.ndarray]], test: str | None
) -> list[Scores]:
    """Each setting's scores over its seeds, compared with those of the first setting."""
    summaries: list[Scores] = [{} for _ in runs]
    counted = [[candidates.statistics(choices) for choices in seeds] for seeds in runs]
    for column, metric in enumerate(candidates.metrics):
        statistics = np.array([[run[column] for run in seeds] for seeds in counted])
        scores = metric.scores(statistics.sum(axis=2))
        # A segment's outputs under all seeds move together: more seeds are not more test data.
        pooled = statistics.mean(axis=1).transpose(1, 0, 2)
        trials = significance.TRIALS[test] if test else 0
        tests = significance.compare(test, pooled, metric.scores, 0, trials) if test else {}
        for number, (summary, row) in enumerate(zip(summaries, scores, strict=True)):
            extras = {
                "sd": float(row.std(ddof=1)) if len(row) > 1 else None,
                "runs": row.tolist(),
                "change": float(row.mean() - scores[0].mean()),
                **tests.get(number, {}),
            }
            summary[metric.name] = float(row.mean())
            summary |= {f"{metric.name}_{key}": value for key, value in extras.items()}
    return summaries


def _like(dev: NBest, nbest: NBest, name: str) -> NBest:
    """A set's list under dev's names, or the reason why dev's weights would not fit it."""
    if not len(nbest):
        raise InputError(f"the list of {name} is empty", remedy="Give a list with candidates.")
    if len(dev.origin_names) == len(nbest.origin_names) == 1:
        nbest = replace(nbest, origin_names=dev.origin_names)
    if set(nbest.origin_names) != set(dev.origin_names):
        raise InputError(
            f"{DEV} has the lists {', '.join(dev.origin_names)}, "
            f"and {name} has {', '.join(nbest.origin_names)}",
            remedy="Give both the same lists, named alike by NAME=FILE if need be.",
        )
    if differing := dev.features.items() ^ nbest.features.items():
        raise InputError(
            f"{DEV} and {name} differ in the feature {min(differing)[0]}",
            remedy="Score both with the same features.",
        )
    return nbest
