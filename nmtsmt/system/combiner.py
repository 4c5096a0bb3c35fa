"""``combine``: a learned selector over anyone's candidates, with a folder of its own."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Self

import numpy as np
from pydantic import ValidationError

from nmtsmt.checks.checks import Checks, flag_names
from nmtsmt.checks.flags import Flag
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language, language_pair
from nmtsmt.core.lines import StrPath
from nmtsmt.core.listing import check_files
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.core.progress import Progress
from nmtsmt.core.segments import Segment, side_by_side
from nmtsmt.core.system_names import match_names
from nmtsmt.llm.endpoints import GivenEndpoints
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.combine.blockwise import BLOCK_SEGMENTS, ShortlistSelector
from nmtsmt.selection.combine.fitting import HeldOut
from nmtsmt.selection.combine.report import FitReport
from nmtsmt.selection.combine.score_tables import RATINGS, Columns, with_score
from nmtsmt.selection.combine.selector import LearnedSelector
from nmtsmt.selection.combine.shortlist import output_origins, score_columns, with_voters
from nmtsmt.selection.combine.stored import StoredModel
from nmtsmt.selection.inputs import outputs_as_nbest
from nmtsmt.selection.quality.prior import Prior, built_in_prior
from nmtsmt.selection.quality.selector import QualitySelector, confidence_in
from nmtsmt.selection.quality.stored import QualityModel
from nmtsmt.selection.screening import (
    Batch,
    Languages,
    checks_for,
    screen,
    set_aside,
)
from nmtsmt.system.combiner_features import CombinerFeatures
from nmtsmt.system.combiner_fitting import FitOptions, choose_objective, fit_prepared, prepare
from nmtsmt.system.migrate import current_combiner

logger = logging.getLogger(__name__)

Outputs = Mapping[str, Sequence[str | None]]
"""Each system's text for each segment; None where it has none."""
Scores = Mapping[str, Columns]

MODEL_FILE = "combiner.json"

_IF_FLAGGED = 0.1
_KIND = "combiner"
_FORMAT, _VERSION = "nmtsmt-combiner", 2


def claim_combiner(
    folder: StrPath, features: CombinerFeatures, inputs: Iterable[StrPath], force: bool
) -> FolderClaim:
    """Stop if anything is in the way of a combiner with these features."""
    return FolderClaim(folder, _KIND, [MODEL_FILE, *features.files], inputs, force=force)


class _Result(NamedTuple):
    text: str
    system: str | None
    pieces: list[tuple[str, str]]


class Combined(_Result):
    """One segment's result. ``system`` is the one selected, None if the result is blank.

    ``pieces`` are pairs of a system and a text; joined, those texts are ``text``. Beside the tuple,
    ``flags`` names the checks that it fails, and ``set_aside`` those that other systems lost by.
    ``confidence`` is from 0 to 1, and lower where more errors are likely.
    """

    confidence: float | None = None
    flags: Sequence[str] = ()
    set_aside: Mapping[str, Sequence[str]] = MappingProxyType({})

    def as_json(self) -> dict[str, object]:
        """The record that ``apply --explain`` prints."""
        return {
            "text": self.text,
            "system": self.system,
            "confidence": self.confidence,
            "pieces": [{"system": system, "text": text} for system, text in self.pieces],
            "flags": list(self.flags),
            "set_aside": dict(self.set_aside),
        }


@dataclass(frozen=True, eq=False)
class Combiner:
    """Makes one translation from several systems' outputs. ``Combiner()`` needs no fitting."""

    model: StoredModel | QualityModel | None = None
    features: CombinerFeatures = field(default_factory=CombinerFeatures)
    prior: Prior = field(default_factory=built_in_prior, repr=False)

    @property
    def report(self) -> FitReport:
        """What fitting found."""
        return self._fitted.report

    @property
    def systems(self) -> list[str]:
        """The names of the systems that were fitted. Without a model there are none, and any do."""
        return list(self.model.depths) if self.model else []

    @property
    def _fitted(self) -> StoredModel | QualityModel:
        if self.model is None:
            raise InputError("this combiner is not fitted", remedy="Make one with fit_combiner.")
        return self.model

    def apply(
        self,
        systems: Outputs,
        sources: Sequence[str] | None = None,
        *,
        scores: Scores | None = None,
        threads: int | None = None,
        languages: Languages = None,
        checks: bool = True,
    ) -> list[str]:
        """One translation for each segment, from the named systems' outputs that pass the checks.

        ``languages``, such as "en-ja", are needed only if the model does not have them.
        """
        results = self._results(systems, sources, scores, threads, languages, checks, False)
        return [result.text for result in results]

    def explain(
        self,
        systems: Outputs,
        sources: Sequence[str] | None = None,
        *,
        scores: Scores | None = None,
        threads: int | None = None,
        languages: Languages = None,
        checks: bool = True,
    ) -> list[Combined]:
        """As ``apply``, with each translation's origin, flags and confidence."""
        return self._results(systems, sources, scores, threads, languages, checks, True)

    def _results(
        self,
        systems: Outputs,
        sources: Sequence[str] | None,
        scores: Scores | None,
        threads: int | None,
        languages: Languages,
        checks: bool,
        confidence: bool,
    ) -> list[Combined]:
        fitted = dict(zip(systems, match_names(list(systems), self.systems), strict=True))
        systems = {fitted[name]: texts for name, texts in systems.items()}
        unknown = self.unknown_systems(systems)
        self.check_scores(scores or ())
        self.check_source(sources is not None)
        checker = checks_for(self.languages(languages), checks, threads or available_cpus())
        known = {name: texts for name, texts in systems.items() if name not in unknown}
        absent = {*self.systems, *unknown} - {*known}
        scores = {
            score: {
                own: values
                for name, values in columns.items()
                if (own := fitted.get(name, name)) not in absent
            }
            for score, columns in (scores or {}).items()
        }
        whole = _from_lists(known, sources, (), scores)
        starts = range(0, len(whole.nbest), BLOCK_SEGMENTS)
        batches = (whole.within(range(n, n + BLOCK_SEGMENTS)) for n in starts)
        return [result for _, result in self.combine(batches, checker, threads, confidence)]

    def languages(self, given: Languages) -> tuple[str | None, str | None]:
        """The languages that were fitted. Those ``given`` must agree, and fill any gap."""
        described = self.features.described
        fitted, pair = (described.source_language, described.target_language), language_pair(given)
        for ours, theirs in zip(fitted, pair, strict=True):
            if ours and theirs and base_language(ours) != base_language(theirs):
                cause = f"the model was fitted for {'-'.join(filter(None, fitted))}"
                raise InputError(cause, remedy="Give those languages, or none.")
        return pair[0] or fitted[0] or None, pair[1] or fitted[1] or None

    def unknown_systems(self, names: Collection[str]) -> list[str]:
        """Those that were not fitted, each with a warning. Stop if no other is left."""
        if not self.model:
            if not names:
                raise InputError("there are no candidates", remedy="Give at least one system.")
            return []
        unknown = [name for name in names if name not in self.systems]
        if len(unknown) == len(names):
            raise InputError(
                f"the model knows none of the systems: {', '.join(names) or 'there are none'}",
                remedy=f"It was fitted on {', '.join(self.systems)}. Name a file as NAME=FILE.",
            )
        for name in unknown:
            _warn_unknown(name)
        return unknown

    def check_source(self, given: bool) -> None:
        """Stop if the source is not given and a feature may read it."""
        if not given and (specs := self.features.described.features):
            cause = f"the feature {specs[0].name} is computed with the source"
            raise InputError(cause, remedy="Give it with --source.")

    def check_scores(self, names: Collection[str]) -> None:
        """Stop at a score that was not fitted, as it would change nothing."""
        if self.model and (unknown := set(names) - set(self.model.score_scales)):
            raise InputError(
                f"the model was not fitted with the score {min(unknown)!r}",
                remedy=f"Its scores are: {', '.join(self.model.score_scales) or 'none'}. "
                "Name a table as NAME=FILE, or fit again with it.",
            )

    def combine(
        self,
        batches: Iterable[Batch],
        checks: Checks | None,
        threads: int | None = None,
        confidence: bool = False,
    ) -> Iterator[tuple[Segment, Combined]]:
        """Stream segments with their results, which have a ``confidence`` on request."""
        threads, progress = threads or available_cpus(), Progress("Combining")
        selector = self._selector(threads)
        origins: set[str] = set()
        unseen = set(self.model.score_scales if self.model else ())
        known = (self._known_rows(batch, origins) for batch in batches) if self.model else batches
        for batch in screen(known, checks):
            nbest, segments = with_voters(batch.nbest), batch.segments
            nbest = self.features.added_to(nbest, segments, threads)
            unseen -= score_columns(nbest).keys()
            decision = selector.decide(nbest, segments)
            names = [list(decision.depths)[origin] for origin in output_origins(decision.depths)]
            flags, losers, results = nbest.row_flags, set_aside(batch.nbest), list(decision.results)
            if confidence:
                chosen = np.array([output for output, _ in results])
                by_quality = isinstance(selector, QualitySelector)
                confidences = confidence_in(decision, chosen, by_quality, self.prior).tolist()
            for index, (output, pieces) in enumerate(results):
                row = decision.taken.rows[index, output]
                mask = int(flags[row]) if row >= 0 else Flag.BLANK * bool(checks)
                named = [(names[piece.system], piece.text) for piece in pieces]
                text = "".join(piece.text for piece in pieces)
                result = Combined(text, names[output] if pieces else None, named)
                result.flags, result.set_aside = flag_names(mask), losers[index]
                if confidence:
                    result.confidence = round(confidences[index] * (_IF_FLAGGED if mask else 1), 4)
                yield segments[index], result
            progress.advance(len(segments))
        # Only the end shows that a system is missing, as its list may start late.
        if origins and not origins & {*self.systems}:
            self.unknown_systems(sorted(origins))
        if origins and (absent := [name for name in self.systems if name not in origins]):
            logger.warning("the model was fitted with %s too; going on without.", ", ".join(absent))
        elif origins and unseen:
            raise InputError(
                f"the model was fitted with the score {min(unseen)!r}, which no output has",
                remedy="Give the same scores as when fitting.",
            )

    def _selector(self, threads: int) -> ShortlistSelector:
        if isinstance(self.model, StoredModel):
            return LearnedSelector(fitted=self.model, threads=threads)
        selector = QualitySelector(fitted=self.model, threads=threads)
        selector.prior = self.prior
        return selector

    def _known_rows(self, batch: Batch, origins: set[str]) -> Batch:
        """The batch without systems that were not fitted. All are added to ``origins``."""
        nbest = batch.nbest
        if len(nbest.origin_names) == len(self.systems) == 1:  # A lone list needs no name.
            nbest = replace(nbest, origin_names=tuple(self.systems))
        for name in sorted({*nbest.origin_names} - origins - {*self.systems}):
            _warn_unknown(name)
        origins |= {*nbest.origin_names}
        if not {*nbest.origin_names} <= {*self.systems}:
            nbest = nbest.take(nbest.rows_of(*self.systems))
        return Batch(nbest, batch.segments)

    def save(self, folder: StrPath, *, force: bool = False) -> None:
        """Write the model into ``folder``. Only ``force`` replaces a changed or foreign file."""
        with claim_combiner(folder, self.features, (), force).draft() as draft:
            self.features.copy_to(draft)
            self.write(draft)

    def write(self, folder: Path) -> None:
        """Write the model's file into a folder that has its features' files."""
        content = self.features.described.model_dump(mode="json")
        content |= self._fitted.model_dump(exclude_unset=True)
        write_manifest(folder / MODEL_FILE, _FORMAT, _VERSION, content)

    @classmethod
    def load(
        cls, folder: StrPath, *, endpoints: GivenEndpoints = None, device: Device = "auto"
    ) -> Self:
        """Read a model that ``save`` or ``combine fit`` wrote. JUDGE needs its endpoint."""
        path = Path(folder) / MODEL_FILE
        remedy = "Give a folder that `nmtsmt combine fit` wrote."
        check_files(Path(folder), _KIND)
        if not path.is_file():
            raise InputError(f"there is no {MODEL_FILE} in it", path=folder, remedy=remedy)
        document = current_combiner(read_manifest(path, _FORMAT, _VERSION))
        try:
            kind = QualityModel if "weights" in document else StoredModel
            model = kind.model_validate(document)
            return cls(model, CombinerFeatures.stored(document, Path(folder), endpoints, device))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "model"
            cause = f"the model is damaged ({place}: {fault['msg']})"
            raise InputError(cause, path=path, remedy=remedy) from None


def _warn_unknown(name: str) -> None:
    logger.warning("the model was not fitted with %s, so it is left out. Fit again with it.", name)


def fit_combiner(
    systems: Outputs,
    sources: Sequence[str],
    references: Sequence[Sequence[str]] | None,
    target_language: str,
    *,
    objective: str | None = None,
    ratings: Columns | None = None,
    fuse: bool = False,
    remember: bool = False,
    scores: Scores | None = None,
    seed: int = 0,
    threads: int | None = None,
    source_language: str | None = None,
    checks: bool = True,
) -> Combiner:
    """Learn to combine named systems' outputs. ``references`` is a list of lists of lines.

    ``ratings`` are each system's, higher being better and None where there is none; with them,
    ``references`` may be None. The ``objective`` is quality, bleu or chrf: by default quality, or
    bleu with ``fuse``. With ``remember`` the combiner keeps hashes of the references, from which
    they can be guessed. With ``checks``, outputs that fail them take no part.
    """
    chosen = choose_objective(
        objective,
        fuse=fuse,
        remember=remember,
        references=bool(references),
        ratings=ratings is not None,
    )
    options = FitOptions(chosen, fuse, remember, checks, seed, threads or available_cpus())
    batch = _from_lists(systems, sources, references or (), scores)
    if ratings is not None:
        batch = Batch(with_score(batch.nbest, RATINGS, ratings), batch.segments)
    features = CombinerFeatures.named((), source_language or "", target_language, threads)
    return fit_batch(batch, features, scores or (), options)[0]


def fit_batch(
    batch: Batch, features: CombinerFeatures, given_scores: Collection[str], options: FitOptions
) -> tuple[Combiner, HeldOut]:
    """As ``fit_combiner``. A score among ``given_scores`` must be able to change something."""
    prepared = prepare(batch, features, given_scores, options)
    model, held_out = fit_prepared(prepared, options, built_in_prior())
    return Combiner(model, features), held_out


def _from_lists(
    systems: Outputs,
    sources: Sequence[str] | None,
    references: Sequence[Sequence[str]],
    scores: Scores | None,
) -> Batch:
    if sources is None:
        segments = side_by_side(systems, [""] * max(map(len, systems.values())))
        segments = [replace(segment, source=None) for segment in segments]
    else:
        segments = side_by_side(systems, sources, references)
    nbest = outputs_as_nbest(list(systems), segments, blank_if_absent=True)
    for name, columns in (scores or {}).items():
        nbest = with_score(nbest, name, columns)
    return Batch(nbest, segments)
