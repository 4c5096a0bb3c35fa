"""The words with which people head a table's columns, without their accents."""

import unicodedata

_NAMES = {
    "ca": "català catalán catalão katalanisch catalano",
    "cs": "čeština checo tcheco tchèque tschechisch ceco",
    "de": "deutsch alemán alemão allemand tedesco duits немецкий ドイツ語 德语",
    "en": "inglés anglais englisch inglese engels английский 英語 英语 英文 영어",
    "es": "español castellano espanhol espagnol spanisch spagnolo spaans испанский スペイン語",
    "fr": "français francés französisch francese frans французский フランス語 法语",
    "gl": "galego gallego galicien galicisch",
    "it": "italiano italien italienisch italiaans итальянский",
    "ja": "日本語 japonés japonais japanisch giapponese японский 日语 일본어",
    "ko": "한국어 coreano coréen koreanisch 韓国語 韩语",
    "nl": "nederlands neerlandés holandés néerlandais niederländisch olandese",
    "pl": "polski polaco polonês polonais polnisch polacco",
    "pt": "português portugais portugiesisch portoghese portugees португальский",
    "ru": "русский ruso russo russe russisch",
    "sv": "svenska sueco suédois schwedisch svedese",
    "tr": "türkçe turco turc türkisch",
    "zh": "中文 chino chinês chinois chinesisch cinese китайский 中国語",
}
_SOURCE = """source src sourcetext srctext original term sourceterm término termo terme termine
    begriff origen origem quelle ausgangstext 原文 用語"""
_TARGET = """target tgt trg targettext tgttext translation reference ref targetterm traducción
    tradução traduction traduzione übersetzung destino cible ziel zieltext 訳文 訳語"""


def bare(heading: str) -> str:
    """In lower case, without accents, spaces, hyphens and underscores."""
    letters = unicodedata.normalize("NFD", heading.casefold())
    return "".join(c for c in letters if not (unicodedata.combining(c) or c.isspace() or c in "-_"))


LANGUAGES = {bare(name): code for code, names in _NAMES.items() for name in names.split()}
ROLES = tuple(set(map(bare, words.split())) for words in (_SOURCE, _TARGET))
"""The headings of a source and of a target."""
