"""Adding the reranking features to anyone's n-best list."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Self

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, several
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import format_nbest, read_nbest_blocks
from nmtsmt.core.progress import Progress, silenced
from nmtsmt.core.shard import Shard, blocks_within, shard_lines
from nmtsmt.core.spool import write_whole
from nmtsmt.features.base import Feature, add_features
from nmtsmt.features.consensus import ConsensusFeature
from nmtsmt.features.neural import NeuralFeature
from nmtsmt.nmt.huggingface.loading import check_languages_used, is_huggingface
from nmtsmt.system.description import BLOCK_LINES, TEXT_FOLDER, Description, FeatureSpec, reads_raw
from nmtsmt.system.scorers import load_feature
from nmtsmt.text.processor import TextPair

logger = logging.getLogger(__name__)


class Scorer:
    """Features, and the text processing that their models expect. Rows keep their own text.

    ``raw_features`` have tokenisers of their own, and get the text as it is.
    """

    def __init__(
        self,
        features: Iterable[Feature],
        text: TextPair | None = None,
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
            for spec, paths in parts:
                if reads_raw(spec):
                    _check_raw(paths[0], tokenized)
                    raw.append(load_feature(spec, paths, threads))
            parts = [part for part in parts if not reads_raw(part[0])]
            loaded: list[Feature] = []
            text: TextPair | None = TextPair.load(folder / TEXT_FOLDER)
        else:
            raw = list(_pretrained(l2r, r2l, languages, tokenized, threads))
            loaded = [*_neural("L2R", l2r, threads), *_neural("R2L", r2l, threads)]
            text = _common_text([path for path in (*l2r, *r2l) if not is_huggingface(path)])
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
        loaded += [load_feature(spec, paths, threads) for spec, paths in parts]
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
        if str(nbest) == str(source) == "-":
            raise InputError("only one file can be standard input", remedy="Save the other.")

        def blocks(sources: Iterator[str], count: int | None, total: int | None) -> Iterator[NBest]:
            progress = Progress("Scoring", count)
            whole = read_nbest_blocks(nbest, BLOCK_LINES, expected=total, source=source)
            for block in blocks_within(whole, shard.of(total or 0)) if shard else whole:
                with silenced():
                    yield self.score(block, list(islice(sources, len(block))))
                progress.advance(len(block))

        with shard_lines(source, shard) as (sources, _, count, total):
            write_whole(out, format_nbest(blocks(sources, count, total)))


def _pretrained(
    l2r: Sequence[StrPath],
    r2l: Sequence[StrPath],
    languages: str | None,
    tokenized: bool,
    threads: int,
) -> Iterator[Feature]:
    for path in filter(is_huggingface, r2l):
        raise InputError("this model writes left to right", path=path, remedy="Give it with --l2r.")
    for number, path in enumerate(l2r, 1):
        if not is_huggingface(path):
            continue
        _check_raw(path, tokenized)
        from nmtsmt.nmt.huggingface.model import HuggingFaceModel

        yield NeuralFeature(HuggingFaceModel.load(path, languages), f"L2R{number}", threads=threads)


def _check_raw(model: StrPath, tokenized: bool) -> None:
    if tokenized:
        raise InputError(
            "a Hugging Face model reads raw text",
            path=model,
            remedy="Detokenise the source and the list, and leave out --tokenized.",
        )


def _neural(direction: str, paths: Sequence[StrPath], threads: int) -> Iterator[Feature]:
    for number, path in enumerate(paths, 1):
        if is_huggingface(path):
            continue
        from nmtsmt.nmt.model import NmtModel

        model = NmtModel.load(path)
        if model.right_to_left != (direction == "R2L"):
            raise InputError(
                f"this model writes {'right to left' if model.right_to_left else 'left to right'}",
                path=path,
                remedy=f"Give it with {'--r2l' if model.right_to_left else '--l2r'}. Marian "
                "records the direction as `right-left` in the MODEL.npz.yml beside the model.",
            )
        yield NeuralFeature(model, f"{direction}{number}", threads=threads)


def _common_text(models: Sequence[StrPath]) -> TextPair | None:
    """The first model's text processing serves every feature."""
    if not models:
        return None
    from nmtsmt.nmt.generate import find_text_pair

    return find_text_pair(models[0])
