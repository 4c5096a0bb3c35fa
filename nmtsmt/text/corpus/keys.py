"""Telling a message's key, such as ``menu.open``, from its text."""

import re

_KEY = re.compile(
    r"""
      (?! [A-Z][a-z]*_[a-z]+ \Z )                          # not an accelerator, as in E_xit
      [A-Za-z][A-Za-z0-9:/-]*+ (?: [._]++ [A-Za-z0-9:/-]++ )++
    | [a-z]{2,}+ (?: [A-Z][a-z0-9]++ )++
    """,
    re.VERBOSE,
)


def is_key(original: str, translation: str) -> bool:
    """Whether only the original is an identifier. A file's name stays one when it is translated."""
    if not _KEY.fullmatch(original) or original in translation:
        return False
    return not _KEY.fullmatch(translation)
