"""kNN-MT on a user's text: raw if the model has its text processing, and otherwise tokenised."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines, read_parallel
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.metrics import Bleu
from nmtsmt.nmt.generate import generate_blocks
from nmtsmt.nmt.knn.datastore import FILES, KIND, Datastore, build_datastore
from nmtsmt.nmt.knn.settings import IndexSettings, Vote
from nmtsmt.nmt.knn.tuning import tune_vote
from nmtsmt.nmt.model import NmtModel, model_files
from nmtsmt.nmt.model_text import find_text_pair
from nmtsmt.nmt.search import beam_search, check_ensemble
from nmtsmt.nmt.settings import Device
from nmtsmt.nmt.text_check import check_for_model
from nmtsmt.text.faults.alarms import Alarms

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
    force: bool = False,
    alarms: Alarms | None = None,
) -> None:
    """Write a datastore."""
    loaded, threads = NmtModel.load(model, device), threads or available_cpus()
    claim = FolderClaim(out, KIND, FILES, [*pair, *model_files(model)[0].values()], force=force)
    with _tokenized(model, loaded, pair, threads, alarms) as tokens, claim.draft() as folder:
        build_datastore(loaded, tokens, folder, settings, threads, index_options=index_options)


def tune_on_files(
    models: Sequence[StrPath],
    store: StrPath,
    dev: Pair,
    threads: int | None = None,
    device: Device = "auto",
    alarms: Alarms | None = None,
) -> Vote:
    """The vote with the best tokenised BLEU."""
    threads = threads or available_cpus()
    loaded, datastore = _load(models, store, threads, device)
    if len({tuple(model.source.vocabulary.tokens) for model in loaded}) > 1:
        raise InputError(
            "the models have different source vocabularies", remedy="Tune with the first alone."
        )
    with _tokenized(models[0], loaded[0], dev, threads, alarms) as tokens:
        references = [list(read_lines(tokens[1], "utf-8"))]
        bleu = partial(Bleu("none").corpus_score, references=references)
        return tune_vote(loaded, datastore, tokens, bleu, threads=threads)[0]


def generate_lists(
    models: Sequence[StrPath],
    store: StrPath,
    vote: Vote,
    lines: Iterable[str],
    beam: int,
    nbest: int = 1,
    threads: int | None = None,
    device: Device = "auto",
) -> Iterator[NBest]:
    """Beam lists, a block at a time. The models' probabilities are averaged."""
    threads = threads or available_cpus()
    loaded, datastore = _load(models, store, threads, device)
    knn_search = partial(beam_search, loaded, ensemble="average", adjust=datastore.adjust(vote))
    search = partial(knn_search, beam=max(beam, nbest), nbest=nbest, threads=threads)
    return generate_blocks(lines, find_text_pair(models[0]), search)


def _load(
    models: Sequence[StrPath], store: StrPath, threads: int, device: Device
) -> tuple[list[NmtModel], Datastore]:
    loaded = [NmtModel.load(model, device) for model in models]
    check_ensemble(loaded)
    return loaded, Datastore(store, loaded[0], threads)


@contextmanager
def _tokenized(
    model: StrPath, loaded: NmtModel, pair: Pair, threads: int, alarms: Alarms | None
) -> Iterator[tuple[Path, Path]]:
    text = find_text_pair(model)
    check_for_model(loaded, text, pair, alarms)
    if not any(all(map(str.strip, row)) for row in read_parallel(*pair)):
        raise InputError(f"{pair[0]} and {pair[1]} hold no sentence pair", remedy="Give text.")
    with TemporaryDirectory() as scratch:
        copies = Path(scratch, "source"), Path(scratch, "target")
        for path, copy in zip(pair, copies, strict=True):
            lines = read_lines(path)
            write_lines(copy, getattr(text, copy.name).encode(lines, threads) if text else lines)
        yield copies
