"""Adding the reranking features to anyone's n-best list."""

import logging
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from nmtsmt.core.component import RAW, WORDS, build, is_file, parameters
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.forms import Form, Words
from nmtsmt.core.languages import split_pair
from nmtsmt.core.lines import StrPath, several
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import format_nbest
from nmtsmt.core.nbest_rows import OWN_PIECES
from nmtsmt.core.output import write_whole
from nmtsmt.core.shard import Shard
from nmtsmt.features.base import Feature
from nmtsmt.features.consensus import ConsensusFeature
from nmtsmt.features.language_model import LanguageModelFeature
from nmtsmt.features.length import LengthFeature
from nmtsmt.features.lexical import LexicalFeature
from nmtsmt.features.neural import NeuralFeature
from nmtsmt.features.registry import FEATURES
from nmtsmt.llm.endpoints import Endpoints, GivenEndpoints
from nmtsmt.nmt.devices import check_device, check_no_gpu_asked
from nmtsmt.nmt.huggingface.loading import is_huggingface, takes_raw_text
from nmtsmt.nmt.model_text import ModelText, find_text_pair, pieces_folder
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.sourced import sourced_blocks
from nmtsmt.system.components import DEFAULT_CONTEXT, with_features
from nmtsmt.system.description import BLOCK_LINES
from nmtsmt.system.system import System
from nmtsmt.system.views import Block, Views
from nmtsmt.text.processor import PlainWords, TextPair
from nmtsmt.text.raw import raw_beside, raw_rows

logger = logging.getLogger(__name__)


class Reading(NamedTuple):
    """How a list of tokens is read. The ``languages`` make it raw text, if they are known.

    Features read its ``own_tokens``, or its ``own_pieces``, for want of their models' text
    processing. If it is ``tokenized`` the user says that it holds tokens, and it keeps them.
    """

    languages: tuple[str | None, str | None] = (None, None)
    own_tokens: bool = True
    own_pieces: bool = False
    tokenized: bool = False


class Scorer:
    """Features, each of which reads its own view of the rows.

    Those that are ``implied``, and not asked for, leave the values that a list has as they are.
    """

    def __init__(
        self,
        features: Iterable[Feature],
        views: Views | None = None,
        reading: Reading | None = None,
        implied: Iterable[Feature] = (),
    ) -> None:
        self._features, self._views = list(features), views or Views(lambda _: None)
        self._reading, self._implied = reading or Reading(), list(implied)

    @classmethod
    def load(
        cls,
        model: StrPath | None = None,
        *,
        l2r: Sequence[StrPath] = (),
        r2l: Sequence[StrPath] = (),
        lex: StrPath | None = None,
        lm: StrPath | None = None,
        consensus: bool = False,
        features: Iterable[Feature | str] = (),
        languages: str | None = None,
        tokenized: bool = False,
        threads: int | None = None,
        device: Device = "auto",
        endpoints: GivenEndpoints = None,
    ) -> Self:
        """The features of a model folder, or else those of the given models and LEN.

        Text is processed as the folder or the neural models say, or else as the ``languages`` do,
        unless it is ``tokenized``. Those are ``SRC-TGT``, and also serve the models that have
        language tags. A feature may be named as for ``load_feature``. JUDGE needs an entry in
        ``endpoints``.
        """
        threads, features = threads or available_cpus(), list(features)
        endpoints = Endpoints.of(endpoints)
        neural = [*several(l2r, "models"), *several(r2l, "models")]
        named = [feature for feature in features if isinstance(feature, str)]
        source, target = split_pair(languages) if languages else (None, None)
        lang_used = bool(named or any(map(takes_raw_text, neural)))
        if languages and not lang_used and (model is not None or tokenized):
            reason = "with --tokenized" if tokenized else "with --model, which has its languages"
            raise UnusedOptionError("--lang", reason)
        if model is not None:
            if l2r or r2l or lex or lm:
                raise InputError(
                    "a model folder has its own scoring models",
                    remedy="Give --model, or else any of --l2r, --r2l, --lex and --lm.",
                )
            check_device(device, marian=True)
            system = System(Path(model), threads, device, endpoints=endpoints)
            views, specs = system.views, system.description.features
            if not named:
                system.check_device(*specs)
            if any(spec.view != WORDS for spec in specs):
                _check_raw(model, tokenized)
            loaded = list(map(system.load, specs))
            implied, reading = list(loaded) if features else [], Reading(own_tokens=False)
            source = source or system.description.source_language
            target = target or system.description.target_language
        else:
            if neural or named:
                check_device(device)
            else:
                check_no_gpu_asked(device, "without a neural model")
            models = {f"L2R{number}": path for number, path in enumerate(l2r, 1)}
            models |= {f"R2L{number}": path for number, path in enumerate(r2l, 1)}
            own = {name: path for name, path in models.items() if not takes_raw_text(path)}
            raw = [
                _pretrained(name, path, languages, tokenized, threads, device)
                for name, path in models.items()
                if name not in own
            ]
            loaded = [_neural(name, path, threads, device) for name, path in own.items()]
            text = _common_text(list(own.values()), words_needed=bool(lex or lm))
            if isinstance(text, TextPair):
                if languages and not lang_used:
                    raise UnusedOptionError("--lang", "with a model that has a text/ folder")
                source, target = source or text.source.language, target or text.target.language
            models_given = bool(own or lex or lm or any(parse_feature(f)[2] for f in named))
            reading = Reading(
                own_tokens=text is None and (models_given or not languages),
                own_pieces=text is None and bool(own),
            )
            if raw and text is None and not languages and (loaded or lex or lm):
                logger.warning(
                    "The pretrained models need raw text, and nothing tokenises it for the "
                    "other models. Give --lang, or put a neural model with a text/ folder first."
                )
            views = Views(
                {WORDS: text or TextPair(PlainWords(source or ""), PlainWords(target or ""))}.get
            )
            loaded += [LexicalFeature(Path(lex))] if lex else []
            loaded += [LanguageModelFeature(Path(lm), threads)] if lm else []
            implied = [LengthFeature()]
            loaded = [*raw, *loaded, *implied]
        if consensus:
            implied = [feature for feature in implied if not isinstance(feature, ConsensusFeature)]
            if not any(isinstance(feature, ConsensusFeature) for feature in loaded):
                loaded.append(ConsensusFeature(threads=threads))
        context: dict[str, Any] = {"source_language": source, "target_language": target}
        context |= {"threads": threads, "device": device, "llm_endpoints": endpoints}
        loaded += [load_feature(f, context) if isinstance(f, str) else f for f in features]
        loaded = endpoints.checked(loaded, Path(model) if model and not named else None)
        if tokenized:
            reading = Reading(own_pieces=True, tokenized=True)
        reading = reading._replace(languages=(source, target))
        return cls(loaded, None if tokenized else views, reading, implied)

    def score(self, nbest: NBest, sources: Sequence[str]) -> NBest:
        """The list with the features added. ``sources`` has a line for each of its segments.

        Tokens from a file come back as raw text if their language is known, unless ``tokenized``.
        """
        reading, (source, target) = self._reading, self._reading.languages
        scored, raw_sources = raw_rows(nbest, target), raw_beside(sources, nbest.form, source)
        views: dict[str, Sequence[str | None]] = {}
        if reading.own_tokens and scored is not nbest:
            views = {WORDS: nbest.texts}
        if reading.own_pieces and OWN_PIECES in nbest.views:
            views = {WORDS: nbest.views[OWN_PIECES]}
        block = Block(raw_sources, nbest.first_id, self._views)
        if reading.tokenized or (views and raw_sources is not sources):
            block.known[WORDS] = sources
        scored = replace(scored, views=views)
        for feature in self._features:
            if not any(feature is other for other in self._implied):
                scored = with_features(scored, block, [feature])
            elif not _is_complete(scored, getattr(feature, "name", "")):
                scored = _with_known_values(with_features(scored, block, [feature]), scored)
            elif not nbest.first_id:
                logger.info("The list has %s already, which stays.", getattr(feature, "name", ""))
        if reading.tokenized or not target:
            scored = replace(scored, texts=nbest.texts, form=nbest.form)
        if reading.tokenized and nbest.form and nbest.form.words is not Words.RAW:
            scored = replace(scored, form=Form(Words.TOKENS))
        return replace(scored, views=nbest.views)

    def score_file(
        self,
        nbest: StrPath,
        source: StrPath,
        out: StrPath | None,
        shard: Shard | None = None,
        form: str | None = None,
    ) -> None:
        """Write a scored copy of a list file, holding only a block of segments at a time.

        Without ``out`` it is only scored, for a dry run to count the requests.
        """
        checked = not self._reading.tokenized
        language, target = self._reading.languages
        with sourced_blocks(
            nbest, source, shard, BLOCK_LINES, form, checked, language, say=bool(target)
        ) as blocks:
            if out is None:
                deque(starmap(self.score, blocks), maxlen=0)
            else:
                write_whole(out, format_nbest(starmap(self.score, blocks)))


def _is_complete(nbest: NBest, name: str) -> bool:
    return name in nbest.features and not np.isnan(nbest.feature(name)).any()


def _with_known_values(scored: NBest, before: NBest) -> NBest:
    """``scored`` with the columns and values that it had ``before``, where their widths agree."""
    scored = scored.with_only({**before.features, **scored.features})
    for name, width in before.features.items():
        if scored.features[name] == width:
            known = before.feature(name)
            np.copyto(scored.feature(name), known, where=~np.isnan(known))
    return scored


def parse_feature(argument: str) -> tuple[str, dict[str, str], dict[str, Path]]:
    """The kind, settings and files in ``NAME`` or ``module:Class``, with any ``,KEY=VALUE``."""
    kind, *pairs = argument.split(",")
    known, given = parameters(FEATURES.get(kind)), dict(p.partition("=")[::2] for p in pairs)
    files = {key: Path(given.pop(key)) for key in [*given] if key in known and is_file(known[key])}
    for path in (path for path in files.values() if not path.exists()):
        remedy = "Check the path." + (" Give a name on the hub as hub=." if "hub" in known else "")
        raise InputError("there is no such file or folder", path=path, remedy=remedy)
    return kind, given, files


def load_feature(argument: str, context: Mapping[str, Any]) -> Feature:
    """The feature that ``parse_feature`` reads."""
    kind, settings, files = parse_feature(argument)
    maker, context = FEATURES.get(kind), {**DEFAULT_CONTEXT, **context}
    if (name := parameters(maker).get("name")) and name.default is name.empty:
        context["name"] = getattr(maker, "name", maker.__name__)
    feature: Any = build(maker, f"the feature {kind}", settings, files, context)
    feature.name = getattr(feature, "name", type(feature).__name__)
    return feature


def _pretrained(
    name: str, path: StrPath, languages: str | None, tokenized: bool, threads: int, device: Device
) -> Feature:
    if not is_huggingface(path):
        _check_raw(path, tokenized)
        return _neural(name, path, threads, device, languages)
    if name.startswith("R2L"):
        raise InputError("this model writes left to right", path=path, remedy="Give it with --l2r.")
    _check_raw(path, tokenized)
    from nmtsmt.nmt.huggingface.model import HuggingFaceModel

    model = HuggingFaceModel.load(path, languages, device)
    model.warn_if_unused(languages, path)
    return NeuralFeature(model, name, threads=threads, view=RAW)


def _check_raw(model: StrPath, tokenized: bool) -> None:
    if tokenized:
        raise InputError(
            "this model reads raw text",
            path=model,
            remedy="Detokenise the source and the list, and leave out --tokenized.",
        )


def _neural(
    name: str, path: StrPath, threads: int, device: Device, languages: str | None = None
) -> Feature:
    from nmtsmt.nmt.model import NmtModel

    model = NmtModel.load(path, device, languages)
    if model.right_to_left != name.startswith("R2L"):
        raise InputError(
            f"this model writes {'right to left' if model.right_to_left else 'left to right'}",
            path=path,
            remedy=f"Give it with {'--r2l' if model.right_to_left else '--l2r'}. Marian "
            "records the direction as `right-left` in the MODEL.npz.yml beside the model.",
        )
    return NeuralFeature(model, name, threads=threads, view=model.view)


def _common_text(models: Sequence[StrPath], words_needed: bool) -> ModelText | None:
    """The first model's text processing serves every feature."""
    kinds = {pieces_folder(model) for model in models}
    if any(kinds) and (len(kinds) > 1 or words_needed):
        raise InputError(
            "a wmt23 run's model reads pieces that no other model knows",
            path=next(filter(pieces_folder, models)),
            remedy="Score with that run's models alone, and then again with the others.",
        )
    return find_text_pair(models[0]) if models else None
