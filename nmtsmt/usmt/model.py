"""An unsupervised system's folder: a phrase-based model, and perhaps a way to respell words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.lines import split_tokens
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines
from nmtsmt.core.progress import silenced
from nmtsmt.core.weights import Weights
from nmtsmt.smt.compile import compile_table
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.engine import load_decoder
from nmtsmt.smt.ini import (
    LANGUAGE_MODEL,
    PHRASE_TABLE,
    Feature,
    MosesIni,
    default_ini,
    read_ini,
    write_ini,
)
from nmtsmt.smt.markup import MarkedSentence
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import MOSES_FOLDER
from nmtsmt.usmt.spelling import WEIGHTS, SpellingTable

SPELLING_FOLDER = "spelling"
INDUCED, REFINED, SPELLING = "Induced0", "Refined0", "Spelling0"


@dataclass(frozen=True)
class Table:
    """A phrase table, with a first weight for each of its scores."""

    name: str
    path: Path
    weights: tuple[float, ...]


def spelling_stub(folder: Path) -> Table:
    """A table that stands in the model for the one that is made for each text."""
    write_lines(folder / "stub", [". ||| . |||" + " 1" * len(WEIGHTS)])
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


class UsmtDecoder:
    """Decodes on either engine, with up to ``spellings`` respellings of each word."""

    def __init__(self, folder: Path, spellings: int) -> None:
        self._table = SpellingTable(folder / SPELLING_FOLDER, spellings) if spellings else None
        self._on_moses = not isinstance(load_decoder(folder), Decoder)
        self._form = MOSES_FOLDER if self._on_moses else "."
        self._ini = read_ini(folder / self._form / "moses.ini")
        self.features = self._ini.tuneable
        self.weights = Weights(self._ini.weights)

    def decode(
        self,
        sentences: Sequence[str | MarkedSentence],
        search: SearchSettings | None = None,
        nbest: int = 1,
        *,
        threads: int = 1,
        first_id: int = 0,
    ) -> NBest:
        """Up to ``nbest`` translations of each tokenised sentence, best first."""
        with TemporaryDirectory(prefix="usmt-") as name:
            texts = (item if isinstance(item, str) else item.text for item in sentences)
            self.prepare(texts, Path(name), threads)
            decoder = load_decoder(Path(name))
            return decoder.decode(sentences, search, nbest, threads=threads, first_id=first_id)

    def prepare(self, sentences: Iterable[str], out: Path, threads: int = 1) -> None:
        """Make ``out`` an ordinary model for these sentences: links, and their spelling table."""
        ini, folder = self._ini.with_weights(self.weights), out / self._form
        folder.mkdir(parents=True, exist_ok=True)

        def place(feature: Feature, _: int) -> Path:
            file = folder / feature.file.name
            if feature.name != SPELLING or not self._table:
                file.symlink_to(feature.file.resolve())
                return file
            words = dict.fromkeys(word for line in sentences for word in split_tokens(line))
            text = file if self._on_moses else file.with_suffix(".txt")
            write_lines(text, self._table.lines(words or ".", threads))
            if not self._on_moses:
                with silenced():
                    compile_table(replace(feature, path=text), file)
            return file

        write_ini(folder / "moses.ini", ini.with_files(place))
