"""How each kind of model is told what to translate from and into."""

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import split_pair
from nmtsmt.core.lines import StrPath
from nmtsmt.core.manifest import read_manifest, write_manifest

_T5_TASK = re.compile(r"translation_(\w+)_to_(\w+)")
_NLLB_TAG = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
_OPUS_TAG = re.compile(r">>(\w+)<<")
_MOST_LISTED = 12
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
    """Prepare the tokeniser for ``SRC-TGT``, in the model's own codes."""
    source, target = ("", "") if languages is None else split_pair(languages)
    if config.model_type == "t5":
        tasks = getattr(config, "task_specific_params", None) or {}
        prefixes = {
            f"{match[1]}-{match[2]}": task.get("prefix", "")
            for key, task in tasks.items()
            if (match := _T5_TASK.fullmatch(key))
        }
        return Direction(prefixes[_known(languages or "", prefixes, name)] if prefixes else "")
    vocabulary = tokenizer.get_vocab()
    if config.model_type == "marian":
        tags = {
            m[1]: index for token, index in vocabulary.items() if (m := _OPUS_TAG.fullmatch(token))
        }
        prefix = f">>{_known(target, tags, name)}<< " if tags else ""
        return Direction(prefix, tags=tuple(tags.values()))
    tags = getattr(tokenizer, "lang_code_to_id", None) or {
        token: index for token, index in vocabulary.items() if _NLLB_TAG.fullmatch(token)
    }
    tokenizer.src_lang, tokenizer.tgt_lang = (_known(c, tags, name) for c in (source, target))
    return Direction(target_tag=tags[target], tags=tuple(tags.values()))


def _known(code: str, codes: Collection[str], name: str) -> str:
    if code in codes:
        return code
    listed = sorted(codes)
    if len(listed) > _MOST_LISTED:
        alike = [other for other in listed if code and other.startswith(code[:2])]
        listed = difflib.get_close_matches(code, alike, _MOST_LISTED, 0) or listed[:_MOST_LISTED]
    raise InputError(
        f"the model does not know {code}" if code else "the model needs to be told the languages",
        path=name,
        remedy="Give --lang SRC-TGT, or its key languages in a recipe, in its own codes, "
        f"which include {', '.join(listed)}.",
    )
