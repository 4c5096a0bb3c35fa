"""Beam search with a Hugging Face model in CTranslate2. The scores are still torch's."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.nmt.ctranslate2.translator import ConvertedModel
from nmtsmt.nmt.huggingface import search
from nmtsmt.nmt.huggingface.model import HuggingFaceModel
from nmtsmt.nmt.lengths import LAST_FACTOR, USUAL_FACTOR, is_cut, must_end
from nmtsmt.nmt.settings import Device


def converted_search(model: HuggingFaceModel, device: Device = "auto") -> Callable[..., NBest]:
    """Convert the model, and return the equivalent of its ``beam_search``."""
    converted = ConvertedModel(partial(_convert, model), model.network.device, device)
    unwanted = [[str(index)] for index in search.unwanted_ids(model) if index < _size(model)]
    prefix = _names(model.prompt[1:])
    options: dict[str, Any] = {
        "min_decoding_length": len(prefix) + 1,
        "suppress_sequences": unwanted,
    }

    def find(
        model: HuggingFaceModel, encoded: dict[int, list[int]], beam: int, threads: int | None
    ) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        waiting = {index: _names(ids) for index, ids in encoded.items()}
        for factor in (USUAL_FACTOR, LAST_FACTOR):
            limits = (beam, model.max_target, threads, prefix, factor)
            results = dict(converted.search(waiting, *limits, **options))
            for index, result in results.items():
                found[index] = [text_of(names, len(waiting[index])) for names in result.hypotheses]
            best = {index: result.hypotheses[0] for index, result in results.items()}
            waiting = {i: names for i, names in waiting.items() if is_cut(best[i], len(names))}
        return found

    def text_of(names: list[str], source: int) -> str:
        """A loop ends where the search of transformers would have ended it."""
        ids = [int(name) for name in names[len(prefix) :]]
        stop = next((n for n in range(len(ids)) if must_end(ids[:n], source)), len(ids))
        return search.text_of(model, ids[:stop])

    return partial(search.beam_search, model, find=find)


def _names(ids: Iterable[int]) -> list[str]:
    """CTranslate2 gets ids for subwords: its converter misses some tokenisers' language tags."""
    return [str(index) for index in ids]


def _size(model: HuggingFaceModel) -> int:
    """The converter drops OPUS-MT's last subword, the padding that starts each translation."""
    config = model.network.config
    return config.vocab_size - 1 if config.model_type == "marian" else config.vocab_size


def _convert(model: HuggingFaceModel, folder: Path) -> None:
    """Give the converter the network that we have checked, so that it reads no file of its own."""
    from ctranslate2.converters import TransformersConverter

    network, kind = model.network, model.network.config.model_type

    class Converter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *_: Any, **__: Any) -> Any:
            return network

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return _numbering(model)

        def _load(self) -> Any:
            spec = super()._load()
            if kind == "marian":
                _keep_start(model, spec.decoder.position_encodings)
            if (
                kind == "mbart"
            ):  # The converter takes it for mBART-25 unless its configuration objects.
                spec.config.decoder_start_token = str(model.prompt[0])
            return spec

    if kind == "mbart":  # transformers implements it so, and need not note it.
        network.config.normalize_before = network.config.normalize_embedding = True
    network.config.save_pretrained(folder)
    device = network.device
    try:
        network.cpu()
        Converter(str(folder)).convert(str(folder), force=True)
    except (ValueError, NotImplementedError, AttributeError, KeyError) as error:
        raise InputError(
            f"CTranslate2 cannot convert this {kind} model ({str(error).partition(' (')[0]})",
            remedy="Use the engine torch.",
        ) from None
    finally:
        network.to(device)


def _numbering(model: HuggingFaceModel) -> SimpleNamespace:
    """What the converter asks of a tokeniser, for subwords that are named by their ids."""
    tokenizer = model.tokenizer
    return SimpleNamespace(
        get_vocab=lambda: {str(index): index for index in range(_size(model))},
        convert_ids_to_tokens=str,
        special_tokens_map={},
        bos_token=str(model.prompt[0]),
        eos_token=str(tokenizer.eos_token_id),
        pad_token=str(tokenizer.pad_token_id),
        unk_token=str(tokenizer.unk_token_id),
        unk_token_id=tokenizer.unk_token_id,
    )


def _keep_start(model: HuggingFaceModel, positions: Any) -> None:
    """The converter takes the start's embedding for zero, which fine-tuning can change."""
    if model.prompt[0] != _size(model):
        raise ValueError("it does not start from its last subword")
    decoder = model.network.get_decoder()
    positions.encodings = positions.encodings.clone()
    positions.encodings[0] += decoder.embed_scale * decoder.embed_tokens.weight[model.prompt[0]]
