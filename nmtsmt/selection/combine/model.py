"""A fitted combination: store it, load it, and apply it to new outputs."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from pydantic import ValidationError

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, batched
from nmtsmt.core.listing import check_files
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.core.progress import Progress
from nmtsmt.core.systems import Segment
from nmtsmt.selection.combine.decision import Decider, Piece
from nmtsmt.selection.combine.inputs import Outputs, Scores, segments_from_lists
from nmtsmt.selection.combine.ngrams import NgramTable
from nmtsmt.selection.combine.posterior import Posterior, find_frequent_words
from nmtsmt.selection.combine.stored import StoredModel
from nmtsmt.selection.combine.validation import Report

logger = logging.getLogger(__name__)

MODEL_FILE = "combiner.json"

_KIND = "combiner"
_FORMAT, _VERSION = "nmtsmt-combiner", 1
_BLOCK_SEGMENTS = 500
# Fewer segments do not show which words are function words, and fusion's safeguards need those.
_FUSION_SEGMENTS = 50


def claim_combiner(folder: StrPath, inputs: Iterable[StrPath], force: bool) -> FolderClaim:
    """Stop if anything is in the way of a combiner."""
    return FolderClaim(folder, _KIND, [MODEL_FILE], inputs, force=force)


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

    report: Report
    posterior: Posterior
    order_weights: np.ndarray
    token_cost: float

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
        ordered = {name: systems[name] for name in self.systems}
        segments = segments_from_lists(ordered, sources, scores=scores)
        return [result for _, result in self.combine(segments, threads)]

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
        if unknown := set(names) - set(self.posterior.score_scales):
            raise InputError(
                f"the model was not fitted with the score {min(unknown)!r}",
                remedy=f"Its scores are: {', '.join(self.posterior.score_scales) or 'none'}. "
                "Name a table as NAME=FILE, or fit again with it.",
            )

    def combine(
        self, segments: Iterable[Segment], threads: int | None = None
    ) -> Iterator[tuple[Segment, Combined]]:
        """Stream segments, whose outputs are in the order of ``systems``, with their results."""
        progress = Progress("Combining")
        unseen, empty, words = set(self.posterior.score_scales), True, None
        for block in batched(segments, _BLOCK_SEGMENTS):
            unseen -= {name for segment in block for scores in segment.scores for name in scores}
            table = NgramTable(block, self.report.tokenizer)
            if empty and self.report.mode == "fusion":
                words = self._function_words(table)
            empty = False
            yield from zip(block, self._combine_block(table, words, threads), strict=True)
            progress.advance(len(block))
        if unseen and not empty:
            raise InputError(
                f"the model was fitted with the score {min(unseen)!r}, which no output has",
                remedy="Give the same scores as when fitting.",
            )

    def _function_words(self, first_block: NgramTable) -> Sequence[str] | None:
        """Those remembered, or else those of the text at hand; None if it is too short to tell."""
        if self.posterior.memory:
            return self.posterior.frequent_words
        if len(first_block.segments) >= _FUSION_SEGMENTS:
            return find_frequent_words(first_block)
        logger.warning(
            "selecting without fusion, which needs %d segments to tell function words from others. "
            "Give more at once, or fit with --remember.",
            _FUSION_SEGMENTS,
        )
        return None

    def _combine_block(
        self, table: NgramTable, words: Sequence[str] | None, threads: int | None
    ) -> list[Combined]:
        """Fuses if it is given the function ``words``."""
        mode, tokenizer, segments = self.report.mode, self.report.tokenizer, table.segments
        best = self.systems.index(self.report.best_system)
        probabilities = self.posterior.predict(table, np.arange(len(table)))
        decider = Decider(table, probabilities, self.order_weights, best)
        chosen = decider.select(self.token_cost)
        if mode == "best":
            chosen[table.lengths[:, best] > 0] = best
        fusion = None
        if words is not None:
            fusion = decider.fuse(self.token_cost, words, tokenizer, threads or available_cpus())

        results = []
        for index, (segment, system) in enumerate(zip(segments, chosen.tolist(), strict=True)):
            if not (segment.source or "").strip() or not table.lengths[index, system]:
                results.append(Combined("", None, []))
                continue
            whole = [Piece(system, segment.outputs[system])]
            pieces = whole if fusion is None else fusion.pieces(index)
            named = [(self.systems[piece.system], piece.text) for piece in pieces]
            results.append(
                Combined("".join(text for _, text in named), self.systems[system], named)
            )
        return results

    def save(self, folder: StrPath, *, force: bool = False) -> None:
        """Write the model into ``folder``. Only ``force`` replaces a changed or foreign file."""
        with claim_combiner(folder, (), force).draft() as draft:
            self.write(draft)

    def write(self, folder: Path) -> None:
        """Write the model's file into a folder that exists."""
        stored = StoredModel.of(self.report, self.posterior, self.order_weights, self.token_cost)
        write_manifest(folder / MODEL_FILE, _FORMAT, _VERSION, stored.model_dump())

    @classmethod
    def load(cls, folder: StrPath) -> Self:
        """Read a model that ``save`` or ``combine fit`` wrote."""
        path = Path(folder) / MODEL_FILE
        remedy = "Give a folder that `nmtsmt combine fit` wrote."
        check_files(Path(folder), _KIND)
        if not path.is_file():
            raise InputError(f"there is no {MODEL_FILE} in it", path=folder, remedy=remedy)
        try:
            stored = StoredModel.model_validate(read_manifest(path, _FORMAT, _VERSION))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "model"
            cause = f"the model is damaged ({place}: {fault['msg']})"
            raise InputError(cause, path=path, remedy=remedy) from None
        weights = np.array(stored.order_weights)
        return cls(stored.report, stored.posterior(), weights, stored.token_cost)
