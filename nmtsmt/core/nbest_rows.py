"""The rows of an n-best file in the file's order: Moses' and Marian's format, or fairseq's."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from operator import not_
from typing import NamedTuple, Self

import numpy as np

from nmtsmt.core import _nbest_text
from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import (
    FACTORS,
    MOSES,
    PIECES,
    RAW,
    SAMPLE_ROWS,
    Form,
    Words,
    recognize,
    token_form,
)
from nmtsmt.core.lines import MAX_CANDIDATES, StrPath, batched, carriage_returns, read_lines
from nmtsmt.core.nbest import NBest

logger = logging.getLogger(__name__)

FORM_LABEL = "form_"
"""With ``raw`` or ``moses``, a label among a row's features."""
OWN_PIECES = "own pieces"
"""The view of a list's rows as its file has them, if that holds SentencePiece's pieces."""

_LINES_PER_BATCH = SAMPLE_ROWS
_IDS_AHEAD = 1 << 18
_FAIRSEQ_LINE = re.compile(r"([HD])-([0-9]{1,8})\t")
_FORMAT = "Write each line as: id ||| text ||| Name= value ... ||| total."


class Rows(NamedTuple):
    """Rows not yet grouped: ``columns`` holds them all as one segment."""

    ids: np.ndarray
    lines: np.ndarray
    columns: NBest

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """Join batches, of which there must be at least one."""
        ids, lines, columns = zip(*batches, strict=True)
        return cls(np.concatenate(ids), np.concatenate(lines), NBest.concatenate(columns))

    def take(self, rows: np.ndarray) -> Self:
        """Only ``rows``, in that order."""
        return type(self)(self.ids[rows], self.lines[rows], self.columns.take(rows))

    def by_id(self) -> Self:
        """The rows sorted by id, and else in the file's order."""
        if (np.diff(self.ids) >= 0).all():
            return self
        return self.take(np.argsort(self.ids, kind="stable"))

    def error(self, row: int | np.integer, path: StrPath, cause: str, remedy: str) -> InputError:
        """An error that names the line of ``row``."""
        return InputError(cause, path=path, line=int(self.lines[row]), remedy=remedy)


def read_rows(
    path: StrPath,
    origin: str,
    encoding: str | None,
    form: str | None = None,
    *,
    any_order: bool = False,
) -> Iterator[Rows]:
    """Yield a file's rows in batches, with their subwords joined. ``form`` is the declared one.

    fairseq writes its segments in any order, so unless that will do, they come as one sorted batch.
    """
    batches = batched(read_lines(path, encoding), _LINES_PER_BATCH)
    first = next(batches, None)
    if first is None:
        return
    if re.search(r"(\|\|\| *[-+.\deE]+ *|^[^|]*\|\|\|[^|]*)\r\d+ *\|\|\|", first[0]):
        raise carriage_returns(path)
    batches, joiner = chain([first], batches), _Joiner(path, form)
    if not re.match(r"\s*\d+\s*\|\|\|", first[0]) and any(map(_FAIRSEQ_LINE.match, first)):
        rows = map(joiner.joined, _fairseq_rows(chain.from_iterable(batches), path, origin))
        yield from rows if any_order else [Rows.join(list(counted(rows, path))).by_id()]
        return
    parser = _nbest_text.Parser(origin)
    for lines in batches:
        try:
            ids, numbers, texts, verbatim, values, totals, origins = parser.parse(lines)
        except ValueError as error:
            raise InputError(
                str(error), path=path, line=parser.line_number, remedy=_FORMAT
            ) from None
        if not texts:
            continue
        columns = NBest(
            offsets=np.array([0, len(texts)]),
            texts=texts,
            features=dict(parser.features),
            values=values,
            totals=totals,
            origins=origins,
            origin_names=tuple(parser.origin_names),
            merged=parser.merged,
        )
        label = parser.form_label.removeprefix(FORM_LABEL)
        yield joiner.joined(Rows(ids, numbers, columns), verbatim.tolist(), label)


@dataclass
class _Joiner:
    """Settles a file's form at its first batch, and joins the subwords of each."""

    path: StrPath
    declared: str | None
    form: Form | None = None

    def joined(self, rows: Rows, verbatim: Sequence[int] = (), label: str = "") -> Rows:
        """``label`` is the form that the file has stated so far."""
        texts, kept = rows.columns.texts, verbatim or [False] * len(rows.ids)
        free, lines = texts, rows.lines
        if any(kept):
            free, lines = list(compress(texts, map(not_, kept))), lines[np.logical_not(kept)]
        if self.form is None:
            self.form = self._settle(free, texts, label)
            if self.form.units == FACTORS:
                logger.warning("%s has factors, as in word|POS. Only the first is kept.", self.path)
        form = self.form
        if self.declared not in (RAW, PIECES):
            form.check_unmixed(free, self.path, lines)
        if label and self.declared != RAW and (label == RAW) == (form.words is Words.TOKENS):
            cause = f"nmtsmt labelled it {FORM_LABEL}{label}, but it "
            cause += (
                f"is declared as {self.declared}" if self.declared else "starts in another form"
            )
            remedy = f"Give --form {label}, and do not join lists of different forms in one file."
            raise rows.error(int(np.argmax(kept)), self.path, cause, remedy)
        views = {OWN_PIECES: texts} if form.units == PIECES else {}
        if form.has_units and (form.units or any("@@" in text for text in texts)):
            pairs = zip(texts, kept, strict=True)
            texts = [text if keep else form.joined(text) for text, keep in pairs]
        return rows._replace(columns=replace(rows.columns, texts=texts, form=form, views=views))

    def _settle(self, unlabelled: Sequence[str], texts: Sequence[str], label: str) -> Form:
        if label == MOSES and self.declared != RAW:
            return token_form(texts)
        return recognize(unlabelled, self.declared or label or None, self.path)


def counted(batches: Iterable[Rows], path: StrPath) -> Iterator[Rows]:
    """Pass on rows with ids in any order, and stop at the first that is too many for its id."""
    counts = np.zeros(0, np.int32)
    for rows in batches:
        ids, sizes = np.unique(rows.ids, return_counts=True)
        if ids[-1] >= len(counts):
            earlier, counts = counts, np.zeros(ids[-1] + _IDS_AHEAD, np.int32)
            counts[: len(earlier)] = earlier
        if len(full := ids[counts[ids] + sizes > MAX_CANDIDATES]):
            row = min(np.flatnonzero(rows.ids == n)[MAX_CANDIDATES - counts[n]] for n in full)
            raise too_many_candidates(rows, row, path)
        counts[ids] += sizes
        yield rows


def too_many_candidates(rows: Rows, row: int, path: StrPath) -> InputError:
    """The error for the row that takes its segment past the limit."""
    cause = f"id {rows.ids[row]} has more than {MAX_CANDIDATES:,} candidates"
    return rows.error(row, path, cause, "Check the ids, or keep only the best candidates.")


def _fairseq_rows(lines: Iterable[str], path: StrPath, origin: str) -> Iterator[Rows]:
    """The hypotheses of a ``fairseq-generate`` log."""
    ids: list[int] = []
    numbers: list[int] = []
    scores: list[float] = []
    texts: list[str] = []

    def batch() -> Rows:
        columns = NBest.from_lists(
            [texts], features={"Fairseq": 1}, values=scores, totals=scores, origin=origin
        )
        return Rows(np.array(ids, np.int64), np.array(numbers, np.int64), columns)

    for number, line in enumerate(lines, 1):
        if not (match := _FAIRSEQ_LINE.match(line)):
            continue
        score, _, text = line[match.end() :].partition("\t")
        if match[1] == "H":
            if len(ids) == _LINES_PER_BATCH:
                yield batch()
                ids, numbers, scores, texts = [], [], [], []
            ids.append(int(match[2]))
            numbers.append(number)
            scores.append(_fairseq_score(score, path, number))
            texts.append(text.strip(" \t"))
        elif ids and ids[-1] == int(match[2]):  # The detokenised form of the line before.
            texts[-1] = text.strip(" \t")
    if not ids:
        raise InputError("it has no H- lines", path=path, remedy="Keep all of fairseq's output.")
    yield batch()


def _fairseq_score(text: str, path: StrPath, line: int) -> float:
    try:
        if math.isfinite(score := float(text)):
            return score
    except ValueError:
        pass
    raise InputError(
        f"feature Fairseq has the value {text[:40]!r}, which is not a finite number",
        path=path,
        line=line,
        remedy="Write each hypothesis as H-id, its score and its text, with tabs between.",
    )
