"""Words that belong to neither language of a pair, by their script or by their letters."""

from functools import cache

import regex

from nmtsmt.core.languages import base_language, subtags

# The letters beyond a to z, with those of common loans and older spellings.
_LATIN_LETTERS = {
    "af": "áâäèéêëíîïóôöúûüý",
    "ca": "àçèéíïòóúüŀ",
    "cs": "áčďéěíňóřšťúůýž",
    "da": "åæéø",
    "de": "àäéößü",
    "en": "àâæçèéêëïñôö",
    "es": "áéíïñóúü",
    "et": "äõöšüž",
    "eu": "çñü",
    "fi": "åäöšž",
    "fr": "àâæçèéêëîïôœùûüÿ",
    "gl": "áéíïñóúü",
    "hr": "čćđšž",
    "hu": "áéíóöőúüű",
    "id": "é",
    "is": "áæðéíóöúýþ",
    "it": "àèéìíîòóùú",
    "lt": "ąčęėįšųūž",
    "lv": "āčēģīķļņšūž",
    **dict.fromkeys(("nb", "nn", "no"), "àåæèéêòóôø"),
    "nl": "àáäçèéêëíîïĳóöúûü",
    "pl": "ąćęłńóśźż",
    "pt": "àáâãçèéêíòóôõúü",
    "ro": "ăâîșşțţ",
    "sk": "áäčďéíĺľňóôŕšťúýž",
    "sl": "čćđšž",
    "sv": "àåäéö",
    "tr": "âçğıİîöşûü",
}
_UNICODE_SCRIPTS = {
    "Hans": "Hani Latn",
    "Hant": "Hani Bopo Latn",
    "Jpan": "Hani Hira Kana Latn",
    "Kore": "Hang Hani Latn",
}
_OTHER_SCRIPTS = {
    **dict.fromkeys(("az", "bs", "kk", "sr", "tk", "tt", "uz"), "Cyrl Latn"),
    **dict.fromkeys(("ha", "ks", "ku", "ms", "pa"), "Arab"),
    "mn": "Mong",
    "sd": "Deva",
}


@cache
def foreign_words(source: str, target: str) -> regex.Pattern | None:
    """A pattern for such words, or None if a language's script is not known."""
    of_source, of_target = _scripts(source), _scripts(target)
    if not of_source or not of_target:
        return None
    own = "".join(rf"\p{{scx={script}}}" for script in sorted({*of_source, *of_target, "Zyyy"}))
    letter = rf"[\p{{L}}--[{own}]]"
    letter_or_punctuation = rf"[[\p{{L}}\p{{P}}]--[{own}]]"
    word = rf"{letter}(?:{letter_or_punctuation}|[\p{{M}}\u200c\u200d])*+"
    pattern = rf"{word}(?:[ -]{word}){{0,7}}"
    alphabets = [_LATIN_LETTERS.get(base_language(code)) for code in (source, target)]
    # Into another script a name is transliterated, whatever its letters.
    if all(alphabets) and of_source == of_target == {"Latn"}:
        letters = "".join(map(str, alphabets))
        strange = rf"[\p{{Latn}}--[a-zA-Zªº{letters}{letters.upper()}\ufb00-\ufb06\uff00-\uffef]]"
        latin = r"[\p{Latn}\p{M}]"
        pattern += rf"|(?<!{latin})(?={latin}*?{strange}){latin}++"
    try:
        return regex.compile(pattern, regex.VERSION1)
    except regex.error:  # ISO 15924 has codes for scripts that Unicode lacks.
        return None


def _scripts(code: str) -> set[str]:
    base, *others = subtags(code)
    if base in _LATIN_LETTERS and not any(len(subtag) == 4 for subtag in others):
        return {"Latn"}
    import langcodes

    try:
        language = langcodes.Language.get(code.partition("@")[0])
    except ValueError:
        return set()
    likely = language.maximize()
    # A language that CLDR does not know is given the script and region of English.
    if not language.script and (likely.script, likely.territory) == ("Latn", "US"):
        return set()
    script = likely.script or ""
    scripts = (
        f"{_UNICODE_SCRIPTS.get(script, script)} {_OTHER_SCRIPTS.get(likely.language or '', '')}"
    )
    return {*scripts.split(), *(["Latn"] if "latin" in others else [])}
