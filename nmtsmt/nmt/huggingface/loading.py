"""Recognising a Hugging Face model, and loading it without running any code of its own."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError, require
from nmtsmt.core.lines import StrPath
from nmtsmt.nmt.layout import reads_raw_text

_KINDS = {
    "marian": "OPUS-MT",
    "m2m_100": "NLLB, M2M-100",
    "t5": "T5, MADLAD-400",
    "mbart": "mBART-50",
}
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_REMEDY = "Give a model folder, or a name on the Hugging Face Hub such as google-t5/t5-small."


def is_huggingface(model: StrPath) -> bool:
    """Whether this is a folder that transformers saved, or ``OWNER/NAME`` and no local path."""
    path = Path(model)
    if path.exists():
        return (path / "config.json").is_file() and not (path / "model.npz").exists()
    named = _HUB_NAME.fullmatch(path.as_posix()) and path.suffix != ".npz"
    return bool(named) and not path.parent.exists()


def takes_raw_text(model: StrPath) -> bool:
    """Whether a model of either format splits raw text by itself."""
    return is_huggingface(model) or reads_raw_text(model)


def check_languages_used(languages: str | None, models: Sequence[StrPath]) -> None:
    """Stop if languages are given that no model would read."""
    if languages is not None and not any(map(takes_raw_text, models)):
        cause = "--lang applies only to Hugging Face models and to Marian's with SentencePiece"
        raise InputError(cause, remedy="Leave it out.")


def check_tokenizer(tokenizer: Any, model: StrPath) -> None:
    """Without its files, transformers makes up a tokeniser that knows only special symbols."""
    if len(tokenizer) - len(set(tokenizer.all_special_ids)) < 2:
        raise InputError("it has no tokeniser", path=model, remedy="Save that in the folder too.")


def load_pretrained(model: StrPath) -> tuple[Any, Any]:
    """The network, in float32, and its tokeniser."""
    purpose, name = "A Hugging Face model", Path(model).as_posix()
    transformers = require("transformers", extra="hf", purpose=purpose)
    require("sentencepiece", extra="hf", purpose=purpose)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Otherwise a model without safetensors makes transformers ask the Hub to convert it.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "true")
    try:
        kind = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if kind not in _KINDS:
            supported = ", ".join(_KINDS.values())
            raise InputError(f"is a {kind} model", path=name, remedy=f"Give one of: {supported}.")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        network, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            name,
            trust_remote_code=False,
            weights_only=True,
            # Left to the model's configuration, this can name code to download.
            attn_implementation="eager",
            output_loading_info=True,
        )
    except InputError:
        raise
    except Exception as error:  # Each file format and the Hub have their own classes.
        reason = next(iter(str(error).strip().split("\n")), "") or type(error).__name__
        raise InputError(f"cannot be loaded ({reason})", path=name, remedy=_REMEDY) from None
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"it lacks the weights {missing[0]}", path=name, remedy=_REMEDY)
    check_tokenizer(tokenizer, name)
    if kind == "t5":
        _restore_unknown(tokenizer)
    return network.float().eval(), tokenizer


def _restore_unknown(tokenizer: Any) -> None:
    """T5's tokeniser class gives unknown characters the id 2, which is MADLAD-400's end symbol."""
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is not None and tokenizer.unk_token_id not in (2, None):
        state = json.loads(backend.to_str())
        if state["model"].get("unk_id") == 2 and tokenizer.unk_token_id < len(
            state["model"]["vocab"]
        ):
            state["model"]["unk_id"] = tokenizer.unk_token_id
            backend.model = type(backend).from_str(json.dumps(state)).model
