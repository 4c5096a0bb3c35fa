"""Moses' escapes for the characters that its file formats reserve."""

# The ampersand comes first, and last when undoing, so that text holding an entity survives.
_ESCAPES = (
    ("&", "&amp;"),
    ("|", "&#124;"),
    ("<", "&lt;"),
    (">", "&gt;"),
    ("'", "&apos;"),
    ('"', "&quot;"),
    ("[", "&#91;"),
    ("]", "&#93;"),
)


def escape(text: str) -> str:
    """Replace each reserved character by its entity."""
    for character, entity in _ESCAPES:
        text = text.replace(character, entity)
    return text


def unescape(text: str) -> str:
    """The inverse of ``escape``."""
    if "&" in text:
        for character, entity in reversed(_ESCAPES):
            text = text.replace(entity, character)
    return text
