"""What ``fit`` found, as it is stored and printed."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Mode = Literal["best", "selection", "fusion"]
Objective = Literal["quality", "bleu", "chrf"]

LABELS = {"rating": "Rating", "errors": "Errors", "bleu": "BLEU", "chrf": "chrF"}


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Score(_Record):
    """A corpus score, its gain over the best system, and that gain's 95% interval."""

    score: float
    gain: float
    low: float
    high: float


class Result(_Record):
    """How one way of translating did, by the references and by the ratings, where it has those."""

    bleu: Score | None = None
    chrf: Score | None = None
    rating: Score | None = None

    @property
    def scores(self) -> dict[str, Score]:
        """Those that it has, by their key in ``LABELS``."""
        found = {"bleu": self.bleu, "chrf": self.chrf, "rating": self.rating}
        return {name: score for name, score in found.items() if score is not None}


class SystemResult(Result):
    """``weight`` is what its vote adds to an n-gram's probability; ``chosen`` is a share.

    ``errors`` are predicted, as a share of the average system's. ``without`` is how each of
    selection's figures would change if the system were left out.
    """

    weight: float | None = None
    chosen: float
    errors: float | None = None
    without: dict[Annotated[str, Field(pattern="^(rating|errors|bleu|chrf)$")], float] = {}


class FitReport(_Record):
    """What ``fit`` found. ``methods`` has selection, fusion if it was asked for, and the oracle.

    Gains are over ``best_system``, and those in ratings over ``best_rated``.
    """

    segments: int
    folds: int
    tokenizer: Annotated[str, Field(pattern="^(13a|zh|char|ja-mecab|ko-mecab)$")] = "13a"
    objective: Objective = "bleu"
    best_system: str
    best_rated: str | None = None
    rated_segments: int = 0
    mode: Mode
    reason: str
    systems: dict[str, SystemResult]
    methods: dict[str, Result]

    @property
    def has_references(self) -> bool:
        """Whether there are figures in BLEU and chrF."""
        return "bleu" in self.methods["selection"].scores

    @property
    def ranked(self) -> dict[str, SystemResult]:
        """The systems, the best first."""
        key = (
            "rating" if not self.has_references else "chrf" if self.objective == "chrf" else "bleu"
        )

        def place(name: str) -> float:
            score = self.systems[name].scores.get(key)
            return -score.score if score else float("inf")

        return {name: self.systems[name] for name in sorted(self.systems, key=place)}

    @property
    def verdict(self) -> str:
        """What ``apply`` will do, and why."""
        return f"Using {self.best_system if self.mode == 'best' else self.mode}: {self.reason}."

    def __str__(self) -> str:
        width = max(map(len, [*self.systems, *self.methods, "System"])) + 2
        parts = [self._system_lines(width), self._left_out_lines(width)]
        if self.has_references:
            held_out = f"{self.segments} segments, BLEU tokeniser {self.tokenizer}"
            parts.append(self._gain_lines(width, held_out, self.best_system, ["bleu", "chrf"]))
        if self.best_rated:
            held_out = f"{self.rated_segments} rated segments"
            parts.append(self._gain_lines(width, held_out, self.best_rated, ["rating"]))
        return "\n\n".join("\n".join(lines) for lines in [*parts, [self.verdict]] if lines)

    def _system_lines(self, width: int) -> list[str]:
        rows = {
            name: {
                **{LABELS[key]: f"{score.score:.2f}" for key, score in system.scores.items()},
                **({} if system.errors is None else {"Errors": f"{system.errors:.0%}"}),
                **({} if system.weight is None else {"Weight": f"{system.weight:.3f}"}),
                "Chosen": f"{system.chosen:.0%}",
            }
            for name, system in self.ranked.items()
        }
        return _table("System", rows, width)

    def _left_out_lines(self, width: int) -> list[str]:
        rows = {
            name: {
                LABELS[key]: format(change, change_format(key))
                for key, change in system.without.items()
            }
            for name, system in self.ranked.items()
            if system.without
        }
        title = "What leaving out one system would change in selection:"
        return [title, *_table("Without", rows, max(width, 9))] if rows else []

    def _gain_lines(self, width: int, held_out: str, best: str, keys: Sequence[str]) -> list[str]:
        def line(name: str, scores: Sequence[str], gains: Sequence[str]) -> str:
            cells = "".join(f"{score:>7}" for score in scores)
            return f"{name:<{width - 1}}{cells}  {''.join(f'{g:<26}' for g in gains)}".rstrip()

        labels = [LABELS[key] for key in keys]
        lines = [
            f"Held out ({self.folds} folds of {held_out}), with gains over {best} "
            "and 95% intervals:",
            line("", labels, [f"{label} gain" for label in labels]),
        ]
        for name, method in self.methods.items():
            if scores := [method.scores[key] for key in keys if key in method.scores]:
                gains = [f"{s.gain:+.2f} [{s.low:+.2f}, {s.high:+.2f}]" for s in scores]
                lines.append(line(name, [f"{s.score:.2f}" for s in scores], gains))
        return lines if len(lines) > 2 else ["No held-out choice has a rating to compare."]


def change_format(key: str) -> str:
    """How a change in one of ``LABELS`` is written."""
    return "+z.1%" if key == "errors" else "+z.2f"


def _table(corner: str, rows: dict[str, dict[str, str]], width: int) -> list[str]:
    order = ["BLEU", "chrF", "Rating", "Errors", "Weight", "Chosen"]
    columns = [name for name in order if any(name in cells for cells in rows.values())]
    return [
        f"{name:<{width - 2}}" + "".join(f"{cells.get(column, '-'):>8}" for column in columns)
        for name, cells in [(corner, {column: column for column in columns}), *rows.items()]
    ]
