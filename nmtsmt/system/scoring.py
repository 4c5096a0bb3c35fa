"""Adding the reranking features to anyone's n-best list."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Self

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, several
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import format_nbest
from nmtsmt.core.shard import Shard
from nmtsmt.core.spool import write_whole
from nmtsmt.features.base import Feature, add_features
from nmtsmt.features.consensus import ConsensusFeature
from nmtsmt.features.neural import NeuralFeature
from nmtsmt.nmt.devices import check_device, check_no_gpu_asked
from nmtsmt.nmt.huggingface.loading import check_languages_used, is_huggingface
from nmtsmt.nmt.model_text import ModelText, find_text_pair, pieces_folder
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.sourced import sourced_blocks
from nmtsmt.system.description import BLOCK_LINES, TEXT_FOLDER, Description, FeatureSpec, reads_raw
from nmtsmt.system.scorers import check_device_of, load_feature
from nmtsmt.text.processor import TextPair

logger = logging.getLogger(__name__)


class Scorer:
    """Features, and the text processing that their models expect. Rows keep their own text.

    ``raw_features`` have tokenisers of their own, and get the text as it is.
    """

    def __init__(
        self,
        features: Iterable[Feature],
        text: ModelText | None = None,
        raw_features: Iterable[Feature] = (),
    ) -> None:
        self._raw_features = list(raw_features)
        self._features = list(features)
        self._text = text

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
        features: Iterable[Feature] = (),
        languages: str | None = None,
        tokenized: bool = False,
        threads: int | None = None,
        device: Device = "auto",
    ) -> Self:
        """The features of a model folder, or else those of the given models and LEN.

        Text is processed as the folder or the neural models say, unless it is ``tokenized``.
        ``languages`` is ``SRC-TGT``, for the Hugging Face models among ``l2r``.
        """
        threads = threads or available_cpus()
        check_languages_used(languages, [*several(l2r, "models"), *several(r2l, "models")])
        raw: list[Feature] = []
        if model is not None:
            if l2r or r2l or lex or lm:
                raise InputError(
                    "a model folder has its own scoring models",
                    remedy="Give --model, or else any of --l2r, --r2l, --lex and --lm.",
                )
            folder = Path(model)
            parts = [(s, [folder / m for m in s.models]) for s in Description.load(folder).features]
            check_device_of((spec for spec, _ in parts), device)
            for spec, paths in parts:
                if reads_raw(spec):
                    _check_raw(paths[0], tokenized)
                    raw.append(load_feature(spec, paths, threads, device))
            parts = [part for part in parts if not reads_raw(part[0])]
            loaded: list[Feature] = []
            text: ModelText | None = TextPair.load(folder / TEXT_FOLDER)
        else:
            if l2r or r2l:
                check_device(device)
            else:
                check_no_gpu_asked(device, "without a neural model")
            raw = list(_pretrained(l2r, r2l, languages, tokenized, threads, device))
            loaded = [*_neural("L2R", l2r, threads, device), *_neural("R2L", r2l, threads, device)]
            own = [path for path in (*l2r, *r2l) if not is_huggingface(path)]
            text = _common_text(own, words_needed=bool(lex or lm))
            if raw and text is None and (loaded or lex or lm):
                logger.warning(
                    "The Hugging Face models need raw text, and nothing tokenises it for the "
                    "other models. Put a neural model with a text/ folder first among those."
                )
            parts = [
                (spec, [Path(path)])
                for spec, path in (
                    (FeatureSpec(kind="lex", name="LEX", models=("lex",)), lex),
                    (FeatureSpec(kind="lm", name="LM", models=("lm",)), lm),
                )
                if path is not None
            ]
            parts.append((FeatureSpec(kind="len", name="LEN"), []))
        loaded += [load_feature(spec, paths, threads, device) for spec, paths in parts]
        if consensus and not any(isinstance(feature, ConsensusFeature) for feature in loaded):
            loaded.append(ConsensusFeature(threads=threads))
        return cls([*loaded, *features], None if tokenized else text, raw)

    def score(self, nbest: NBest, sources: Sequence[str]) -> NBest:
        """The list with the features added. ``sources`` has a line for each of its segments."""
        nbest = add_features(nbest, sources, self._raw_features)
        if self._text is None:
            return add_features(nbest, sources, self._features)
        distinct = list(dict.fromkeys(nbest.texts))
        tokens = dict(zip(distinct, self._text.target.encode(distinct), strict=True))
        tokenized = replace(nbest, texts=[tokens[text] for text in nbest.texts])
        scored = add_features(tokenized, list(self._text.source.encode(sources)), self._features)
        return replace(scored, texts=nbest.texts)

    def score_file(
        self, nbest: StrPath, source: StrPath, out: StrPath, shard: Shard | None = None
    ) -> None:
        """Write a scored copy of a list file, holding only a block of segments at a time."""
        with sourced_blocks(nbest, source, shard, BLOCK_LINES) as blocks:
            write_whole(out, format_nbest(starmap(self.score, blocks)))


def _pretrained(
    l2r: Sequence[StrPath],
    r2l: Sequence[StrPath],
    languages: str | None,
    tokenized: bool,
    threads: int,
    device: Device,
) -> Iterator[Feature]:
    for path in filter(is_huggingface, r2l):
        raise InputError("this model writes left to right", path=path, remedy="Give it with --l2r.")
    for number, path in enumerate(l2r, 1):
        if not is_huggingface(path):
            continue
        _check_raw(path, tokenized)
        from nmtsmt.nmt.huggingface.model import HuggingFaceModel

        model = HuggingFaceModel.load(path, languages, device)
        model.warn_if_unused(languages, path)
        yield NeuralFeature(model, f"L2R{number}", threads=threads)


def _check_raw(model: StrPath, tokenized: bool) -> None:
    if tokenized:
        raise InputError(
            "a Hugging Face model reads raw text",
            path=model,
            remedy="Detokenise the source and the list, and leave out --tokenized.",
        )


def _neural(
    direction: str, paths: Sequence[StrPath], threads: int, device: Device
) -> Iterator[Feature]:
    for number, path in enumerate(paths, 1):
        if is_huggingface(path):
            continue
        from nmtsmt.nmt.model import NmtModel

        model = NmtModel.load(path, device)
        if model.right_to_left != (direction == "R2L"):
            raise InputError(
                f"this model writes {'right to left' if model.right_to_left else 'left to right'}",
                path=path,
                remedy=f"Give it with {'--r2l' if model.right_to_left else '--l2r'}. Marian "
                "records the direction as `right-left` in the MODEL.npz.yml beside the model.",
            )
        yield NeuralFeature(model, f"{direction}{number}", threads=threads)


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
