"""Language codes as people write them: ``pt``, ``pt-BR``, ``PT_br``."""

import re

from nmtsmt.core.errors import InputError

_CODE = r"[a-z]{2,3}(?:_[A-Za-z0-9]+|-[A-Z][A-Za-z0-9]+|-\d{3})*"
_PAIR = f"({_CODE})-({_CODE})"


def split_pair(pair: str) -> tuple[str, str]:
    """The two codes of ``en-ja``, ``en-zh_CN`` or ``en-US-pt-BR``, as they are written."""
    match = re.fullmatch(_PAIR, pair) or re.fullmatch(_PAIR, pair, re.IGNORECASE)
    if match and pair.count("-") == 3 and not re.fullmatch(_PAIR, pair):
        match = re.fullmatch(r"(\w+-\w+)-(\w+-\w+)", pair)
    if not match:
        raise InputError(
            f"{pair!r} is not a pair of languages", remedy="Write it as SRC-TGT, such as en-ja."
        )
    return match[1], match[2]


def subtags(code: str) -> list[str]:
    """``["pt", "br"]`` for ``pt-BR`` or ``PT_br``."""
    return re.split("[-_@]", code.strip().lower())


def base_language(code: str) -> str:
    """``pt`` for ``pt-BR`` or ``PT_br``."""
    return subtags(code)[0]
