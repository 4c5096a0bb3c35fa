"""Language codes as LibreTranslate's clients expect and send them."""

from functools import lru_cache

from langcodes import standardize_tag

from nmtsmt.core.languages import english_name, variety_distance

_OLD_CODES = {"pb": "pt-BR", "zt": "zh-Hant"}
_CHINESE = {"zh": "zh-Hans", "zh-CN": "zh-Hans", "zh-TW": "zh-Hant"}
_NAMES = {"zh-Hans": "Chinese (simplified)", "zh-Hant": "Chinese (traditional)"}
_MODIFIERS = {"latin": "Latn", "cyrillic": "Cyrl"}


def listed_code(code: str) -> str:
    """A model's language in BCP 47: ``pt-BR`` for ``pt_br``, and ``es`` for ``spa_Latn``."""
    if not english_name(code):
        return code
    locale, _, modifier = code.partition("@")
    language, *rest = locale.replace("_", "-").split("-")
    script = _MODIFIERS.get(modifier.lower())
    tags = [language, script, *rest] if script else [language, *rest, modifier]
    try:
        standard = standardize_tag("-".join(filter(None, tags)), macro=True)
    except ValueError:
        return code
    return _CHINESE.get(standard, standard)


def listed_name(code: str) -> str:
    """The name of a listed code, in English."""
    return _NAMES.get(code) or english_name(code) or code


@lru_cache(maxsize=4096)
def distance(asked: str, listed: str) -> int | None:
    """How well a model's language fits a request's, from 0, or None if it does not."""
    if asked.casefold() == listed.casefold():
        return 0
    found = variety_distance(_OLD_CODES.get(asked.lower(), asked), listed)
    return None if found is None else found + 1
