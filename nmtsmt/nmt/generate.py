"""Raw text in, detokenised n-best lists out, a block at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import PIECES, RAW_TEXT, Form, Words, recognize
from nmtsmt.core.languages import split_pair
from nmtsmt.core.lines import StrPath, batched
from nmtsmt.core.nbest import NBest
from nmtsmt.nmt.engine import EngineName, engine_named, pretrained_beam_search
from nmtsmt.nmt.huggingface.loading import check_languages_used, is_huggingface, takes_raw_text
from nmtsmt.nmt.layout import Layout, reads_raw_text
from nmtsmt.nmt.model_text import ModelText, find_text_pair
from nmtsmt.nmt.settings import Device
from nmtsmt.text.faithful import Keeper, Split

_LINES_PER_BLOCK = 500

Search = Callable[..., NBest]
"""From a block's lines, and the keyword ``first_id``, to their lists."""


@dataclass(frozen=True)
class Draws:
    """Sampling in place of a beam."""

    top_p: float = 1.0
    epsilon: float = 0.0
    seed: int = 1


def load_search(
    paths: Sequence[StrPath],
    method: int | Draws,
    nbest: int,
    *,
    languages: str | None = None,
    average: bool = False,
    engine: EngineName = "torch",
    device: Device = "auto",
    threads: int | None = None,
) -> tuple[ModelText | None, Search]:
    """The text processing that some models need, and a search with a beam size or by sampling."""
    check_languages_used(languages, paths)
    if engine == "ctranslate2":
        from nmtsmt.nmt.ctranslate2.translator import find_ctranslate2

        if len(paths) > 1 or isinstance(method, Draws):
            raise InputError(
                "CTranslate2 can search with only one model, and cannot sample by our seeds",
                remedy="Leave out --engine.",
            )
        find_ctranslate2()
    if engine == "marian" and (
        average or isinstance(method, Draws) or any(map(is_huggingface, paths))
    ):
        raise InputError(
            "Marian cannot sample by our seeds, average probabilities or run a Hugging Face model",
            remedy="Leave out --engine.",
        )
    sample: Search
    if pretrained := [path for path in paths if is_huggingface(path)]:
        if len(paths) > 1:
            raise InputError(
                "a Hugging Face model cannot be part of an ensemble",
                path=pretrained[0],
                remedy="Generate with each model alone, and merge the lists.",
            )
        from nmtsmt.nmt.huggingface import search as pretrained_search
        from nmtsmt.nmt.huggingface.model import HuggingFaceModel

        model, text = HuggingFaceModel.load(paths[0], languages, device), None
        model.warn_if_unused(languages, paths[0])
        beam_search = pretrained_beam_search(model, engine, device)
        sample = partial(pretrained_search.sample, model)
    else:
        from nmtsmt.nmt import search

        models = [engine_named(engine).load(path, device, languages) for path in paths]
        search.check_ensemble([model.checked for model in models] if engine == "marian" else models)
        text = find_text_pair(paths[0])
        ensemble: search.Ensemble = "average" if average else "log-sum"
        beam_search = partial(search.beam_search, models, ensemble=ensemble)
        if engine != "torch":
            beam_search = partial(engine_named(engine).beam_search, models)
        sample = partial(search.sample, models, ensemble=ensemble)
    if isinstance(method, Draws):
        return text, partial(sample, count=nbest, **asdict(method), threads=threads)
    return text, partial(beam_search, beam=method, nbest=nbest, threads=threads)


def own_beam(model: StrPath) -> int | None:
    """The beam size that a Marian model with SentencePiece comes with."""
    return Layout.find(model).beam if not is_huggingface(model) and reads_raw_text(model) else None


def keeper_for(model: StrPath, languages: str | None) -> Keeper | None:
    """What keeps spans and layout for a model that splits raw text by itself."""
    if not takes_raw_text(model):
        return None
    return Keeper(*split_pair(languages)) if languages else Keeper(None, None)


def generate_blocks(
    lines: Iterable[str],
    text: ModelText | None,
    search: Search,
    first_id: int = 0,
    keeper: Keeper | None = None,
) -> Iterator[NBest]:
    """Apply ``search`` to each block's tokenised lines and the id of its first.

    Raw lines, those for a model with ``text`` or a ``keeper``, keep their spans and layout.
    """
    if text and not keeper:
        source, target = (getattr(side, "language", None) for side in (text.source, text.target))
        keeper = Keeper(source, target)

    def plain(sentences: Sequence[str], first_id: int) -> NBest:
        if not text:
            return search(sentences, first_id=first_id)
        nbest = search(list(text.source.encode(sentences)), first_id=first_id)
        distinct = list(dict.fromkeys(nbest.texts))
        raw = dict(zip(distinct, text.target.decode(distinct), strict=True))
        return replace(nbest, texts=[raw[tokens] for tokens in nbest.texts])

    for number, block in enumerate(batched(lines, _LINES_PER_BLOCK)):
        start = first_id + number * _LINES_PER_BLOCK
        if keeper:
            found = Split(block, start, keeper.splitter).apply(partial(keeper.search, plain))
            yield replace(found, form=RAW_TEXT)
        else:
            found = plain(block, start)
            # A model that was trained on pieces writes them, and they need no label.
            pieces = recognize(found.texts).units == PIECES
            yield replace(found, form=Form(Words.DOUBTFUL if pieces else Words.TOKENS))
