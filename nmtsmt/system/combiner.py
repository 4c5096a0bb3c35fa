"""``combine``: the learned selector over anyone's candidates, with a folder of its own."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationError

from nmtsmt.checks.checks import Checks, flag_names
from nmtsmt.checks.flags import Flag
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language
from nmtsmt.core.lines import StrPath
from nmtsmt.core.listing import check_files
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.nbest import NBest
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.core.progress import Progress
from nmtsmt.core.segments import Segment, side_by_side
from nmtsmt.core.system_names import match_names
from nmtsmt.llm.endpoints import GivenEndpoints
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.combine.direction import check_direction
from nmtsmt.selection.combine.fitting import HeldOut, fit_model, usable_segments
from nmtsmt.selection.combine.posterior import find_frequent_words
from nmtsmt.selection.combine.score_tables import Columns, with_score
from nmtsmt.selection.combine.selector import BLOCK_SEGMENTS, LearnedSelector
from nmtsmt.selection.combine.shortlist import score_columns, shortlist, with_voters
from nmtsmt.selection.combine.stored import StoredModel
from nmtsmt.selection.combine.validation import FitReport
from nmtsmt.selection.inputs import outputs_as_nbest
from nmtsmt.selection.screening import (
    Batch,
    Languages,
    checks_for,
    language_pair,
    screen,
    screen_whole,
    set_aside,
)
from nmtsmt.system.combiner_features import CombinerFeatures
from nmtsmt.system.migrate import current_combiner

logger = logging.getLogger(__name__)

Outputs = Mapping[str, Sequence[str | None]]
"""Each system's text for each segment; None where it has none."""
Scores = Mapping[str, Columns]

MODEL_FILE = "combiner.json"

_KIND = "combiner"
_FORMAT, _VERSION = "nmtsmt-combiner", 2
# Fewer segments do not show which words are function words, and fusion's safeguards need those.
_FUSION_SEGMENTS = 50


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
    """

    flags: Sequence[str] = ()
    set_aside: Mapping[str, Sequence[str]] = MappingProxyType({})

    def as_json(self) -> dict[str, object]:
        """The record that ``apply --explain`` prints."""
        return {
            "text": self.text,
            "system": self.system,
            "pieces": [{"system": system, "text": text} for system, text in self.pieces],
            "flags": list(self.flags),
            "set_aside": dict(self.set_aside),
        }


@dataclass(frozen=True, eq=False)
class Combiner:
    """Makes one translation from the outputs of the systems that it was fitted on."""

    model: StoredModel
    features: CombinerFeatures = field(default_factory=CombinerFeatures)

    @property
    def report(self) -> FitReport:
        """What fitting found."""
        return self.model.report

    @property
    def systems(self) -> list[str]:
        """The names of the systems that were fitted."""
        return list(self.report.systems)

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
        options: dict[str, Any] = {"threads": threads, "languages": languages, "checks": checks}
        return [result.text for result in self.explain(systems, sources, scores=scores, **options)]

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
        """As ``apply``, with the systems that each translation came from, and its flags."""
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
        return [result for _, result in self.combine(batches, checker, threads)]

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
            cause = f"the model's feature {specs[0].name} is computed with the source"
            raise InputError(cause, remedy="Give it with --source.")

    def check_scores(self, names: Collection[str]) -> None:
        """Stop at a score that was not fitted, as it would change nothing."""
        if unknown := set(names) - set(self.model.score_scales):
            raise InputError(
                f"the model was not fitted with the score {min(unknown)!r}",
                remedy=f"Its scores are: {', '.join(self.model.score_scales) or 'none'}. "
                "Name a table as NAME=FILE, or fit again with it.",
            )

    def combine(
        self, batches: Iterable[Batch], checks: Checks | None, threads: int | None = None
    ) -> Iterator[tuple[Segment, Combined]]:
        """Stream segments with their results."""
        threads, progress = threads or available_cpus(), Progress("Combining")
        selector = LearnedSelector(fitted=self.model, threads=threads)
        names, words = selector.output_names, self.model.function_words
        origins: set[str] = set()
        unseen = set(self.model.score_scales)
        known = (self._known_rows(batch, origins) for batch in batches)
        for number, batch in enumerate(screen(known, checks)):
            nbest, segments = with_voters(batch.nbest), batch.segments
            nbest = self.features.added_to(nbest, segments, threads)
            unseen -= score_columns(nbest).keys()
            weighed = selector.weigh(nbest, segments)
            if number == 0 and words is None and self.report.mode == "fusion":
                words = find_frequent_words(weighed.table) if _enough_to_fuse(segments) else None
            flags, losers = nbest.row_flags, set_aside(batch.nbest)
            for index, (output, pieces) in enumerate(selector.decide(weighed, words)):
                row = weighed.rows[index, output]
                mask = int(flags[row]) if row >= 0 else Flag.BLANK * bool(checks)
                named = [(names[piece.system], piece.text) for piece in pieces]
                text = "".join(piece.text for piece in pieces)
                result = Combined(text, names[output] if pieces else None, named)
                result.flags, result.set_aside = flag_names(mask), losers[index]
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
        content = self.features.described.model_dump(mode="json") | self.model.model_dump()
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
            model = StoredModel.model_validate(document)
            return cls(model, CombinerFeatures.stored(document, Path(folder), endpoints, device))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "model"
            cause = f"the model is damaged ({place}: {fault['msg']})"
            raise InputError(cause, path=path, remedy=remedy) from None


def _warn_unknown(name: str) -> None:
    logger.warning("the model was not fitted with %s, so it is left out. Fit again with it.", name)


def _enough_to_fuse(segments: Sequence[Segment]) -> bool:
    if len(segments) < _FUSION_SEGMENTS:
        logger.warning(
            "selecting without fusion, which needs %d segments to tell function words from others. "
            "Give more at once, or fit with --remember.",
            _FUSION_SEGMENTS,
        )
    return len(segments) >= _FUSION_SEGMENTS


def fit_combiner(
    systems: Outputs,
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    target_language: str,
    *,
    fuse: bool = False,
    remember: bool = False,
    scores: Scores | None = None,
    seed: int = 0,
    threads: int | None = None,
    source_language: str | None = None,
    checks: bool = True,
) -> Combiner:
    """Learn to combine named systems' outputs. ``references`` is a list of lists of lines.

    With ``remember`` the combiner keeps hashes of the references, from which they can be guessed.
    With ``checks``, outputs that fail them take no part.
    """
    batch = _from_lists(systems, sources, references, scores)
    options: dict[str, Any] = {"fuse": fuse, "remember": remember, "seed": seed, "threads": threads}
    features = CombinerFeatures.named((), source_language or "", target_language, threads)
    return fit_batch(batch, features, scores or (), checks, **options)[0]


def fit_batch(
    batch: Batch,
    features: CombinerFeatures,
    given_scores: Collection[str],
    checks: bool,
    **options: Any,
) -> tuple[Combiner, HeldOut]:
    """As ``fit_combiner``. A score among ``given_scores`` must be able to change something."""
    if len(batch.nbest.origin_names) < 2 and batch.nbest.sizes.max(initial=0) < 2:
        remedy = "Give at least two systems, or an n-best list."
        raise InputError("there is nothing to combine", remedy=remedy)
    source, target = features.described.source_language or None, features.described.target_language
    threads = options["threads"] = options["threads"] or available_cpus()
    depths = dict.fromkeys(sorted(batch.nbest.origin_names), 1)
    first_rows = shortlist(*batch, depths, np.zeros(len(batch.nbest.texts))).segments
    nbest = with_voters(screen_whole(batch, checks_for((source, target), checks, threads)).nbest)
    nbest, segments = usable_segments(nbest, first_rows)
    check_direction(segments, target, source)
    nbest = features.added_to(nbest, segments, threads)
    _check_scores_differ(nbest, given_scores)
    model, held_out = fit_model(nbest, segments, target, store_words=options["remember"], **options)
    return Combiner(model, features), held_out


def _check_scores_differ(nbest: NBest, given: Collection[str]) -> None:
    for name in sorted(nbest.features):
        values, starts = nbest.feature(name), nbest.offsets[:-1]
        if not (np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts) > 1e-12).any():
            cause = f"the score {name!r} never differs between the outputs of a segment"
            if name in given:
                raise InputError(cause, remedy="Give it for two or more systems, or leave it out.")
            logger.warning("%s, so it changes nothing.", cause)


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
