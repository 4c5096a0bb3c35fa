"""How each kind of model is told what to translate from and into."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import split_pair
from nmtsmt.core.lines import StrPath
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.nmt.tags import matching_codes, model_code, opus_tags, unknown_language

_T5_TASK = re.compile(r"translation_(\w+)_to_(\w+)")
_NLLB_TAG = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
_MADLAD_TAG = re.compile(r"<2(\w*)>")
# MADLAD-400 also has tags for scripts, regions and tasks.
_LANGUAGE = re.compile(r"[a-z]{2,3}(_\w+)?")
_MANIFEST, _FORMAT, _VERSION = "nmtsmt.json", "nmtsmt-pretrained", 1


@dataclass(frozen=True)
class Direction:
    """What goes before each source and each translation. Neither is scored."""

    source_prefix: str = ""
    target_tag: int | None = None
    tags: tuple[int, ...] = ()
    """Every language's tag. None of them belongs in a translation."""


def save_languages(folder: Path, languages: str | None) -> None:
    """Note in a model's folder what it translates, so that it need not be told again."""
    write_manifest(folder / _MANIFEST, _FORMAT, _VERSION, {"languages": languages})


def saved_languages(model: StrPath) -> str | None:
    """The languages that ``save_languages`` noted, if it did."""
    if not (path := Path(model, _MANIFEST)).is_file():
        return None
    languages = read_manifest(path, _FORMAT, _VERSION).get("languages")
    return None if languages is None else str(languages)


def set_direction(config: Any, tokenizer: Any, languages: str | None, name: str) -> Direction:
    """Prepare the tokeniser for ``SRC-TGT``."""
    source, target = ("", "") if languages is None else split_pair(languages)
    vocabulary = tokenizer.get_vocab()
    if config.model_type == "t5":
        return _madlad(vocabulary, target, name) or _t5_task(config, source, target, name)
    if config.model_type == "marian":
        opus = opus_tags(vocabulary)
        prefix = f"{opus[model_code(target, opus, name)]} " if opus else ""
        return Direction(prefix, tags=tuple(vocabulary[tag] for tag in opus.values()))
    if config.model_type == "mbart" and not type(tokenizer).__name__.startswith("MBart50"):
        raise InputError(
            "its tokeniser is not mBART-50's, and other mBART models place their tags differently",
            path=name,
            remedy="Give an mBART-50 model.",
        )
    tags = getattr(tokenizer, "lang_code_to_id", None) or {
        token: index for token, index in vocabulary.items() if _NLLB_TAG.fullmatch(token)
    }
    source, target = (model_code(code, tags, name) for code in (source, target))
    tokenizer.src_lang, tokenizer.tgt_lang = source, target
    return Direction(target_tag=tags[target], tags=tuple(tags.values()))


def _madlad(vocabulary: dict[str, int], target: str, name: str) -> Direction | None:
    tags = {
        m[1]: index for token, index in vocabulary.items() if (m := _MADLAD_TAG.fullmatch(token))
    }
    if not (codes := list(filter(_LANGUAGE.fullmatch, tags))):
        return None
    return Direction(f"<2{model_code(target, codes, name)}> ", tags=tuple(tags.values()))


def _t5_task(config: Any, source: str, target: str, name: str) -> Direction:
    tasks = getattr(config, "task_specific_params", None) or {}
    pairs = {m.groups(): task for key, task in tasks.items() if (m := _T5_TASK.fullmatch(key))}
    if not pairs:
        return Direction()
    sources = matching_codes(source, {pair[0] for pair in pairs})
    targets = matching_codes(target, {pair[1] for pair in pairs})
    if (pair := (*sources, *targets)) not in pairs or len(sources) != 1:
        asked = f"{source}-{target}" if source else ""
        raise unknown_language(asked, ["-".join(pair) for pair in pairs], name)
    return Direction(pairs[pair].get("prefix", ""))
