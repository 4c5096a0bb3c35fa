"""``combine``: the learned selector over anyone's candidates, with a folder of its own."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationError

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.listing import check_files
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.nbest import NBest
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.core.progress import Progress
from nmtsmt.core.segments import Segment, side_by_side
from nmtsmt.selection.combine.direction import check_direction
from nmtsmt.selection.combine.fitting import HeldOut, fit_model, usable_segments
from nmtsmt.selection.combine.posterior import find_frequent_words
from nmtsmt.selection.combine.score_tables import Columns, with_score
from nmtsmt.selection.combine.selector import BLOCK_SEGMENTS, LearnedSelector
from nmtsmt.selection.combine.shortlist import score_columns, shortlist
from nmtsmt.selection.combine.stored import StoredModel
from nmtsmt.selection.combine.validation import FitReport
from nmtsmt.selection.inputs import Batch, outputs_as_nbest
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


class Combined(NamedTuple):
    """One segment's result. ``system`` is the one selected, None if the result is blank.

    ``pieces`` are pairs of a system and a text; joined, those texts are ``text``.
    """

    text: str
    system: str | None
    pieces: list[tuple[str, str]]

    def as_json(self) -> dict[str, object]:
        """The record that ``apply --explain`` prints."""
        pieces = [{"system": system, "text": text} for system, text in self.pieces]
        return {"text": self.text, "system": self.system, "pieces": pieces}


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
        sources: Sequence[str],
        *,
        scores: Scores | None = None,
        threads: int | None = None,
    ) -> list[str]:
        """One translation for each source, from each named system's outputs."""
        return [
            result.text for result in self.explain(systems, sources, scores=scores, threads=threads)
        ]

    def explain(
        self,
        systems: Outputs,
        sources: Sequence[str],
        *,
        scores: Scores | None = None,
        threads: int | None = None,
    ) -> list[Combined]:
        """As ``apply``, with the systems that each translation came from."""
        self.check_systems(systems)
        self.check_scores(scores or ())
        nbest, segments = _from_lists(systems, sources, (), scores)
        batches = (
            Batch(nbest.block(n, n + BLOCK_SEGMENTS), segments[n : n + BLOCK_SEGMENTS])
            for n in range(0, len(nbest), BLOCK_SEGMENTS)
        )
        return [result for _, result in self.combine(batches, threads)]

    def check_systems(self, names: Collection[str]) -> None:
        """Stop unless these are the systems that were fitted, in any order."""
        unknown = [f"{name!r} is unknown" for name in names if name not in self.systems]
        absent = [f"{name!r} is missing" for name in self.systems if name not in names]
        if unknown or absent:
            raise InputError(
                f"the systems are not those of the model: {', '.join(unknown + absent)}",
                remedy=f"It was fitted on {', '.join(self.systems)}. Name a file as NAME=FILE.",
            )

    def check_scores(self, names: Collection[str]) -> None:
        """Stop at a score that was not fitted, as it would change nothing."""
        if unknown := set(names) - set(self.model.score_scales):
            raise InputError(
                f"the model was not fitted with the score {min(unknown)!r}",
                remedy=f"Its scores are: {', '.join(self.model.score_scales) or 'none'}. "
                "Name a table as NAME=FILE, or fit again with it.",
            )

    def combine(
        self, batches: Iterable[Batch], threads: int | None = None
    ) -> Iterator[tuple[Segment, Combined]]:
        """Stream segments with their results."""
        threads, progress = threads or available_cpus(), Progress("Combining")
        selector = LearnedSelector(fitted=self.model, threads=threads)
        names, words = selector.output_names, self.model.function_words
        origins: set[str] = set()
        unseen = set(self.model.score_scales)
        for number, (nbest, segments) in enumerate(batches):
            if len(nbest.origin_names) == len(self.systems) == 1:  # A lone list needs no name.
                nbest = replace(nbest, origin_names=tuple(self.systems))
            origins |= {*nbest.origin_names}
            # A missing one is an error only at the end, as its list may start late.
            if not origins <= {*self.systems}:
                self.check_systems(sorted(origins))
            nbest = self.features.added_to(nbest, segments, threads)
            unseen -= score_columns(nbest).keys()
            weighed = selector.weigh(nbest, segments)
            if number == 0 and words is None and self.report.mode == "fusion":
                words = find_frequent_words(weighed.table) if _enough_to_fuse(segments) else None
            decided = selector.decide(weighed, words)
            for segment, (output, pieces) in zip(segments, decided, strict=True):
                named = [(names[piece.system], piece.text) for piece in pieces]
                text = "".join(piece.text for piece in pieces)
                yield segment, Combined(text, names[output] if pieces else None, named)
            progress.advance(len(segments))
        if origins:
            self.check_systems(origins)
        if origins and unseen:
            raise InputError(
                f"the model was fitted with the score {min(unseen)!r}, which no output has",
                remedy="Give the same scores as when fitting.",
            )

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
    def load(cls, folder: StrPath) -> Self:
        """Read a model that ``save`` or ``combine fit`` wrote."""
        path = Path(folder) / MODEL_FILE
        remedy = "Give a folder that `nmtsmt combine fit` wrote."
        check_files(Path(folder), _KIND)
        if not path.is_file():
            raise InputError(f"there is no {MODEL_FILE} in it", path=folder, remedy=remedy)
        document = current_combiner(read_manifest(path, _FORMAT, _VERSION))
        try:
            model = StoredModel.model_validate(document)
            return cls(model, CombinerFeatures.stored(document, Path(folder)))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "model"
            cause = f"the model is damaged ({place}: {fault['msg']})"
            raise InputError(cause, path=path, remedy=remedy) from None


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
) -> Combiner:
    """Learn to combine named systems' outputs. ``references`` is a list of lists of lines.

    With ``remember`` the combiner keeps hashes of the references, from which they can be guessed.
    """
    batch = _from_lists(systems, sources, references, scores)
    options: dict[str, Any] = {"fuse": fuse, "remember": remember, "seed": seed, "threads": threads}
    return fit_batch(batch, CombinerFeatures(), scores or (), (None, target_language), **options)[0]


def fit_batch(
    batch: Batch,
    features: CombinerFeatures,
    given_scores: Collection[str],
    languages: tuple[str | None, str],
    **options: Any,
) -> tuple[Combiner, HeldOut]:
    """As ``fit_combiner``. A score among ``given_scores`` must be able to change something."""
    if len(batch.nbest.origin_names) < 2 and batch.nbest.sizes.max(initial=0) < 2:
        remedy = "Give at least two systems, or an n-best list."
        raise InputError("there is nothing to combine", remedy=remedy)
    source, target = languages
    threads = options["threads"] = options["threads"] or available_cpus()
    nbest, segments = usable_segments(*batch)
    depths = dict.fromkeys(nbest.origin_names, 1)
    first_rows = shortlist(nbest, segments, depths, np.zeros(len(nbest.texts))).segments
    check_direction(first_rows, target, source)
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
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    scores: Scores | None,
) -> Batch:
    segments = side_by_side(systems, sources, references)
    nbest = outputs_as_nbest(list(systems), segments, blank_if_absent=True)
    for name, columns in (scores or {}).items():
        nbest = with_score(nbest, name, columns)
    return Batch(nbest, segments)
