"""Adding the reranking features to anyone's n-best list."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Any, Self

from nmtsmt.core.component import RAW, WORDS, build, is_file, parameters
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import split_pair
from nmtsmt.core.lines import StrPath, several
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import format_nbest
from nmtsmt.core.output import write_whole
from nmtsmt.core.shard import Shard
from nmtsmt.features.base import Feature
from nmtsmt.features.consensus import ConsensusFeature
from nmtsmt.features.language_model import LanguageModelFeature
from nmtsmt.features.length import LengthFeature
from nmtsmt.features.lexical import LexicalFeature
from nmtsmt.features.neural import NeuralFeature
from nmtsmt.features.registry import FEATURES
from nmtsmt.nmt.devices import check_device, check_no_gpu_asked
from nmtsmt.nmt.huggingface.loading import check_languages_used, is_huggingface, takes_raw_text
from nmtsmt.nmt.model_text import ModelText, find_text_pair, pieces_folder
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.sourced import sourced_blocks
from nmtsmt.system.components import DEFAULT_CONTEXT, with_features
from nmtsmt.system.description import BLOCK_LINES
from nmtsmt.system.system import System
from nmtsmt.system.views import Block, Views

logger = logging.getLogger(__name__)


class Scorer:
    """Features, each of which reads its own view of the rows. Rows keep their own text."""

    def __init__(self, features: Iterable[Feature], views: Views | None = None) -> None:
        self._features, self._views = list(features), views or Views(lambda _: None)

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
    ) -> Self:
        """The features of a model folder, or else those of the given models and LEN.

        Text is processed as the folder or the neural models say, unless it is ``tokenized``.
        ``languages`` is ``SRC-TGT``, for the models that have language tags. A feature may be
        named as for ``load_feature``.
        """
        threads, features = threads or available_cpus(), list(features)
        neural = [*several(l2r, "models"), *several(r2l, "models")]
        named = [feature for feature in features if isinstance(feature, str)]
        if not named:
            check_languages_used(languages, neural)
        source, target = split_pair(languages) if languages and named else (None, None)
        if model is not None:
            if l2r or r2l or lex or lm:
                raise InputError(
                    "a model folder has its own scoring models",
                    remedy="Give --model, or else any of --l2r, --r2l, --lex and --lm.",
                )
            check_device(device, marian=True)
            system = System(Path(model), threads, device)
            views, specs = system.views, system.description.features
            if not named:
                system.check_device(*specs)
            if any(spec.view != WORDS for spec in specs):
                _check_raw(model, tokenized)
            loaded = list(map(system.load, specs))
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
            if raw and text is None and (loaded or lex or lm):
                logger.warning(
                    "The pretrained models need raw text, and nothing tokenises it for the "
                    "other models. Put a neural model with a text/ folder first among those."
                )
            views = Views({WORDS: text}.get)
            loaded += [LexicalFeature(Path(lex))] if lex else []
            loaded += [LanguageModelFeature(Path(lm), threads)] if lm else []
            loaded = [*raw, *loaded, LengthFeature()]
        if consensus and not any(isinstance(feature, ConsensusFeature) for feature in loaded):
            loaded.append(ConsensusFeature(threads=threads))
        context: dict[str, Any] = {"source_language": source, "target_language": target}
        context |= {"threads": threads, "device": device}
        loaded += [load_feature(f, context) if isinstance(f, str) else f for f in features]
        return cls(loaded, None if tokenized else views)

    def score(self, nbest: NBest, sources: Sequence[str]) -> NBest:
        """The list with the features added. ``sources`` has a line for each of its segments."""
        block = Block(sources, nbest.first_id, self._views)
        scored = with_features(replace(nbest, views={}), block, self._features)
        return replace(scored, views=nbest.views)

    def score_file(
        self, nbest: StrPath, source: StrPath, out: StrPath, shard: Shard | None = None
    ) -> None:
        """Write a scored copy of a list file, holding only a block of segments at a time."""
        with sourced_blocks(nbest, source, shard, BLOCK_LINES) as blocks:
            write_whole(out, format_nbest(starmap(self.score, blocks)))


def parse_feature(argument: str) -> tuple[str, dict[str, str], dict[str, Path]]:
    """The kind, settings and files in ``NAME`` or ``module:Class``, with any ``,KEY=VALUE``."""
    kind, *pairs = argument.split(",")
    known, given = parameters(FEATURES.get(kind)), dict(p.partition("=")[::2] for p in pairs)
    files = {key: Path(given.pop(key)) for key in [*given] if key in known and is_file(known[key])}
    for path in (path for path in files.values() if not path.exists()):
        raise InputError("there is no such file or folder", path=path, remedy="Check the path.")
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
