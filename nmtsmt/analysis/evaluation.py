"""Scoring systems' outputs, with confidence intervals and tests against a baseline."""

import logging
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nmtsmt.analysis.figures import Cell, Number, Table
from nmtsmt.analysis.formats import Printable
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.lines import StrPath, unequal_lengths
from nmtsmt.core.progress import track
from nmtsmt.core.segments import read_segments, reference_lines
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.metrics import Bleu, Chrf, Metric, significance
from nmtsmt.metrics.report import signatures
from nmtsmt.metrics.statistics import References, check_references
from nmtsmt.metrics.ter import Ter
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.nmt.devices import check_device, check_no_gpu_asked
from nmtsmt.nmt.settings import Device

logger = logging.getLogger(__name__)

LABELS = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER", "comet": "COMET"}
DEFAULT_METRICS = ("bleu", "chrf", "ter")
ONE_SYSTEM = "with one system, since nothing is compared"


@dataclass(frozen=True)
class Evaluation(Printable):
    """For each system and metric, such as ``bleu``: the score, ``bleu_low`` and ``bleu_high``.

    All systems but the baseline also have ``bleu_p`` and the adjusted ``bleu_p_holm``.
    """

    systems: dict[str, dict[str, float]]
    signatures: dict[str, str]
    segments: int
    baseline: str
    test: str
    trials: int
    seed: int

    def records(self) -> list[dict[str, Any]]:
        return [{"system": name, **scores} for name, scores in self.systems.items()]

    def tables(self) -> list[Table]:
        compared = len(self.systems) > 1
        columns = ["System"]
        rows: list[list[Cell]] = [[name] for name in self.systems]
        for metric in self.signatures:
            columns += [LABELS[metric], "±", "p"] if compared else [LABELS[metric], "±"]
            best = (min if metric == Ter.name else max)(s[metric] for s in self.systems.values())
            for row, scores in zip(rows, self.systems.values(), strict=True):
                row.append(Number(scores[metric], bold=compared and scores[metric] == best))
                row.append((scores[f"{metric}_high"] - scores[f"{metric}_low"]) / 2)
                if compared:
                    row.append(p_cell(scores.get(f"{metric}_p_holm")))
        note = "± is half of the 95% bootstrap interval."
        if compared:
            note += f" {p_note(self.baseline, self.test, self.trials)}"
        note += "".join(f"\n{LABELS[metric]}: {text}" for metric, text in self.signatures.items())
        return [Table(f"Scores on {self.segments:,} segments", columns, rows, note)]


def p_cell(p: float | None) -> Cell:
    """A p-value, with a star if it is significant. One above zero is never shown as zero."""
    if p is None:
        return None
    return Number(max(p, 1e-4), ".4f", mark="*" if p < significance.LEVEL else " ")


def p_note(baseline: str, test: str, trials: int) -> str:
    """What a column of ``p_cell`` means."""
    return (
        f"p is against {baseline}, by {significance.TEST_NAMES[test]} with {trials:,} trials and "
        f"Holm's correction; * marks p < {significance.LEVEL}."
    )


def evaluate(
    systems: Mapping[str, Sequence[str]],
    references: References,
    target_language: str,
    *,
    sources: Sequence[str] | None = None,
    metrics: Sequence[str] = DEFAULT_METRICS,
    comet: StrPath | None = None,
    tokenize: str | None = None,
    baseline: str | None = None,
    test: str = "randomization",
    trials: int | None = None,
    seed: int = significance.SEED,
    threads: int | None = None,
    device: Device = "auto",
) -> Evaluation:
    """Score named systems' raw lines, and test each against ``baseline``, by default the first.

    ``references`` holds one list of lines for each reference translation. ``comet`` is a COMET
    model's folder or hub name, needs ``sources``, and runs on ``device``.
    ``tokenize`` replaces BLEU's tokeniser.
    """
    names = list(systems)
    segments = _check_sizes(systems, references, sources)
    if len(names) == 1 and (trials or test == "bootstrap"):
        raise UnusedOptionError("--trials" if trials else "--test", ONE_SYSTEM)
    if tokenize is not None and Bleu.name not in metrics:
        raise UnusedOptionError("--tokenize", "without the metric bleu")
    if comet is None:
        check_no_gpu_asked(device, "without --comet")
    else:
        check_device(device)
    baseline = names[0] if baseline is None else baseline
    if baseline not in systems:
        raise InputError(
            f"the baseline {baseline!r} is not one of the systems",
            remedy=f"Choose one of: {', '.join(names)}.",
        )
    significance.check_test(test)
    trials = trials or significance.TRIALS[test]
    threads = threads or available_cpus()
    scorers = [_metric(name, target_language, tokenize, len(references)) for name in metrics]
    if comet is not None:
        if sources is None:
            raise InputError("COMET needs the source text", remedy="Give it with --source.")
        from nmtsmt.analysis.comet import Comet

        model = Comet(str(comet), sources, threads, device)
        scorers.append((model, model.signature(len(references))))

    warn_of_mismatches(systems, references)
    lists = list(zip(*systems.values(), strict=True))
    results: dict[str, dict[str, float]] = {name: {} for name in names}
    for metric, _ in track(scorers, "Scoring", len(scorers)):
        rows = metric.statistics(lists, references, threads=threads)
        statistics = rows.astype(np.float64).reshape(segments, len(names), -1)
        scores = metric.scores(statistics.sum(axis=0)).tolist()
        ends = significance.intervals(statistics, metric.scores, seed=seed).tolist()
        tests = significance.compare(
            test, statistics, metric.scores, names.index(baseline), trials, seed
        )
        for number, result in enumerate(results.values()):
            extras = {"low": ends[number][0], "high": ends[number][1], **tests.get(number, {})}
            result[metric.name] = scores[number]
            result |= {f"{metric.name}_{key}": value for key, value in extras.items()}
    described = {metric.name: signature for metric, signature in scorers}
    return Evaluation(results, described, segments, baseline, test, trials, seed)


def read_outputs(
    systems: Mapping[str, StrPath],
    references: Sequence[StrPath],
    source: StrPath | None,
    opened: TextFiles | None = None,
) -> tuple[dict[str, list[str]], References, list[str] | None]:
    """The systems, references and sources for ``evaluate``. An absent record counts as empty."""
    segments = list(read_segments(systems, source, references, opened))
    if not segments:
        raise InputError("it is empty", path=references[0], remedy="Give at least one segment.")
    outputs = {}
    for column, (name, path) in enumerate(systems.items()):
        outputs[name] = [segment.outputs[column] or "" for segment in segments]
        if absent := sum(segment.outputs[column] is None for segment in segments):
            logger.warning("%s lacks %d of the segments, which are scored as empty", path, absent)
    lines = reference_lines(segments)
    return outputs, lines, None if source is None else [s.source or "" for s in segments]


def _check_sizes(
    systems: Mapping[str, Sequence[str]], references: References, sources: Sequence[str] | None
) -> int:
    lists = [*systems.items(), *([] if sources is None else [("the source", sources)])]
    if not systems or any(isinstance(lines, str) for _, lines in lists):
        raise InputError(
            "there is no list of lines to score", remedy="Map each system's name to its lines."
        )
    if len({len(lines) for _, lines in lists}) > 1:
        raise unequal_lengths((name, len(lines)) for name, lines in lists)
    check_references(references, segments := len(lists[0][1]))
    if not segments:
        raise InputError("there is nothing to score", remedy="Give at least one segment.")
    return segments


def warn_of_mismatches(systems: Mapping[str, Sequence[str]], references: References) -> None:
    """Point out outputs that lose score by their form alone."""
    _warn_of_accents(systems, references)
    if not any(map(_looks_tokenized, references)) and (
        tokenized := [name for name, lines in systems.items() if _looks_tokenized(lines)]
    ):
        logger.warning(
            "most full stops of %s follow a space, unlike the references'. "
            "If the text is tokenised, detokenise it before scoring.",
            ", ".join(tokenized),
        )


def _looks_tokenized(lines: Sequence[str]) -> bool:
    spaced = [line.endswith(" .") for line in lines if line.endswith(".")]
    return 2 * sum(spaced) > len(spaced)


def _warn_of_accents(systems: Mapping[str, Sequence[str]], references: References) -> None:
    """sacreBLEU compares code points, so "é" does not match "e" and a combining accent."""

    def decomposed(lines: Sequence[str]) -> bool:
        return any(len(unicodedata.normalize("NFC", line)) < len(line) for line in lines)

    theirs = any(map(decomposed, references))
    if outputs := ", ".join(name for name in systems if decomposed(systems[name]) != theirs):
        logger.warning(
            "there are decomposed accents (NFD) in %s but not in %s, and as in sacreBLEU the two "
            "forms do not match. Convert the files to NFC.",
            *(("the references", outputs) if theirs else (outputs, "the references")),
        )


def _metric(
    name: str, language: str, tokenize: str | None, reference_count: int
) -> tuple[Metric, str]:
    """A metric as it suits the language, and its signature."""
    if name == Ter.name:
        ter = Ter(asian=tokenizer_for(language) in ("zh", "ja-mecab"))
        return ter, ter.signature(reference_count)
    if name not in DEFAULT_METRICS:
        raise InputError(
            f"there is no metric called {name!r}",
            remedy=f"Choose from {', '.join(DEFAULT_METRICS)}. For COMET, name a model: --comet.",
        )
    # chrF has no tokeniser, and so must not wait for MeCab.
    tokenize = tokenize or tokenizer_for(language) if name == Bleu.name else "none"
    metric = Bleu(tokenize) if name == Bleu.name else Chrf()
    return metric, signatures(language, reference_count, tokenize)[name]
