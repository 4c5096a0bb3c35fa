"""kNN-MT on a user's text: raw if the model can split it, and otherwise tokenised."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.component import RAW
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.metrics import Bleu, Chrf
from nmtsmt.nmt.generate import generate_blocks, keeper_for
from nmtsmt.nmt.huggingface.loading import check_languages_used
from nmtsmt.nmt.knn.datastore import FILES, KIND, Datastore, build_datastore
from nmtsmt.nmt.knn.settings import IndexSettings, Vote
from nmtsmt.nmt.knn.tuning import tune_vote
from nmtsmt.nmt.model import NmtModel, model_files
from nmtsmt.nmt.model_text import find_text_pair
from nmtsmt.nmt.search import beam_search, check_ensemble
from nmtsmt.nmt.settings import Device
from nmtsmt.nmt.text_check import check_for_model
from nmtsmt.text.faults.alarms import Alarms
from nmtsmt.text.processor import TextPair

Pair = tuple[StrPath, StrPath]


def build_from_files(
    model: StrPath,
    pair: Pair,
    out: StrPath,
    settings: IndexSettings,
    threads: int | None = None,
    device: Device = "auto",
    *,
    index_options: Sequence[str] = (),
    languages: str | None = None,
    force: bool = False,
    alarms: Alarms | None = None,
) -> None:
    """Write a datastore."""
    check_languages_used(languages, [model])
    loaded, threads = NmtModel.load(model, device, languages), threads or available_cpus()
    claim = FolderClaim(out, KIND, FILES, [*pair, *model_files(model)[0].values()], force=force)
    with _tokenized(model, loaded, pair, threads, alarms) as tokens, claim.draft() as folder:
        build_datastore(loaded, tokens, folder, settings, threads, index_options=index_options)


class KnnModel:
    """Models whose probabilities are averaged, and the datastore that the first one built."""

    def __init__(
        self,
        paths: Sequence[StrPath],
        store: StrPath,
        threads: int | None,
        device: Device = "auto",
        languages: str | None = None,
    ) -> None:
        check_languages_used(languages, paths)
        self._languages = languages
        self._path, self._threads = paths[0], threads or available_cpus()
        self._models = [NmtModel.load(path, device, languages) for path in paths]
        check_ensemble(self._models)
        self._store = Datastore(store, self._models[0], self._threads)

    def tune(self, dev: Pair, alarms: Alarms | None = None) -> Vote:
        """The settings with the best tokenised BLEU, or chrF if the model writes raw text."""
        if len({tuple(model.source.vocabulary.tokens) for model in self._models}) > 1:
            raise InputError(
                "the models have different source vocabularies", remedy="Tune with the first alone."
            )
        with _tokenized(self._path, self._models[0], dev, self._threads, alarms) as tokens:
            references = [list(read_lines(tokens[1], "utf-8"))]
            metric = Chrf() if self._models[0].view == RAW else Bleu("none")
            quality = partial(metric.corpus_score, references=references)
            return tune_vote(self._models, self._store, tokens, quality, threads=self._threads)[0]

    def generate(self, lines: Iterable[str], vote: Vote, beam: int, nbest: int) -> Iterator[NBest]:
        """Beam lists, a block at a time."""
        adjust = self._store.adjust(vote)
        knn = partial(beam_search, self._models, ensemble="average", adjust=adjust)
        search = partial(knn, beam=max(beam, nbest), nbest=nbest, threads=self._threads)
        keeper = keeper_for(self._path, self._languages)
        return generate_blocks(lines, find_text_pair(self._path), search, keeper=keeper)


@contextmanager
def _tokenized(
    model: StrPath, loaded: NmtModel, pair: Pair, threads: int, alarms: Alarms | None
) -> Iterator[tuple[Path, Path]]:
    text = find_text_pair(model)
    opened = TextFiles(
        (text.source.language, text.target.language) if isinstance(text, TextPair) else None
    )
    check_for_model(loaded, text, pair, alarms, opened)
    columns = opened.columns_of(pair[0], pair[1:])
    if not any(all(map(str.strip, row)) for row in opened.rows(columns)):
        raise InputError(f"{pair[0]} and {pair[1]} hold no sentence pair", remedy="Give text.")
    with TemporaryDirectory() as scratch:
        copies = Path(scratch, "source"), Path(scratch, "target")
        for lines, copy in zip(opened.columns(columns)[:2], copies, strict=True):
            write_lines(copy, getattr(text, copy.name).encode(lines, threads) if text else lines)
        yield copies
