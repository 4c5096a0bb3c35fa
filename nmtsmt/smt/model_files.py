"""Which files a moses.ini stands for, and which decoder can read them."""

from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import open_bytes
from nmtsmt.smt.ini import LANGUAGE_MODEL, Feature, MosesIni

KENLM_MAGIC = b"mmap lm http://kheafield.com/code"


def stored_file(feature: Feature) -> Path:
    """A feature's file. As in Moses, a table's path may leave out ``.gz``."""
    packed = Path(f"{feature.file}.gz")
    is_table = feature.kind != LANGUAGE_MODEL
    return packed if is_table and not feature.file.exists() and packed.exists() else feature.file


def _first_bytes(feature: Feature) -> bytes:
    with open_bytes(stored_file(feature)) as stream:
        return stream.read(256)


def is_kenlm_binary(feature: Feature) -> bool:
    """Whether this is a language model that Moses can read and the built-in decoder cannot."""
    return feature.kind == LANGUAGE_MODEL and _first_bytes(feature).startswith(KENLM_MAGIC)


def check_text_model(ini: MosesIni) -> None:
    """Stop at a file that Moses cannot read, such as one compiled for the built-in decoder."""
    for feature in ini.features:
        if feature.path and not is_kenlm_binary(feature) and b"\0" in _first_bytes(feature):
            raise InputError(
                "is a compiled file, which Moses cannot read",
                path=feature.file,
                remedy="Give the model's text form, or use the built-in engine.",
            )
