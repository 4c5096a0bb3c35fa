"""An unsupervised system's folder: a phrase-based model, and perhaps a way to respell words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nmtsmt.core.output import write_lines
from nmtsmt.smt.ini import (
    LANGUAGE_MODEL,
    PHRASE_TABLE,
    Feature,
    MosesIni,
    default_ini,
)
from nmtsmt.smt.spelling.decoder import SPELLING, SpellingDecoder, stub_line
from nmtsmt.usmt.spelling import WEIGHTS, SpellingTable

SPELLING_FOLDER = "spelling"
INDUCED, REFINED = "Induced0", "Refined0"


@dataclass(frozen=True)
class Table:
    """A phrase table, with a first weight for each of its scores."""

    name: str
    path: Path
    weights: tuple[float, ...]


def spelling_stub(folder: Path) -> Table:
    """A table that stands in the model for the one that is made for each text."""
    write_lines(folder / "stub", [stub_line(len(WEIGHTS))])
    return Table(SPELLING, folder / "stub", tuple(WEIGHTS.values()))


def model_ini(
    tables: Sequence[Table],
    reordering: Path | None,
    lms: Sequence[Path],
    order: int,
    distortion_limit: int,
    reordering_type: str,
) -> MosesIni:
    """Moses' usual features, where any one of the tables may supply a phrase."""
    usual = default_ini(
        "",
        reordering,
        lms,
        order,
        distortion_limit=distortion_limit,
        reordering_type=reordering_type,
    )
    others = [feature for feature in usual.features if feature.kind != PHRASE_TABLE]
    own = [Feature(PHRASE_TABLE, table.name, len(table.weights), table.path) for table in tables]
    return replace(
        usual,
        features=(*own, *others),
        weights={t.name: t.weights for t in tables}
        | {f.name: usual.weights[f.name] for f in others},
        decoding_paths=tuple((number,) for number in range(len(tables))),
    )


def inherit_weights(ini: MosesIni, earlier: MosesIni) -> MosesIni:
    """Take an earlier model's weights for the features that both have, on the scale of ``ini``."""

    def lm_weight(model: MosesIni) -> float:
        return sum(abs(model.weights[lm.name][0]) for lm in model.of_kind(LANGUAGE_MODEL))

    scale = lm_weight(ini) / (lm_weight(earlier) or 1)
    shared = [f.name for f in ini.features if f.tuneable and f.name in earlier.weights]
    return ini.with_weights({name: [scale * w for w in earlier.weights[name]] for name in shared})


class UsmtDecoder(SpellingDecoder):
    """Decodes on either engine, with up to ``spellings`` respellings of each word."""

    def __init__(self, folder: Path, spellings: int) -> None:
        table = SpellingTable(folder / SPELLING_FOLDER, spellings) if spellings else None
        super().__init__(folder, table)
