"""Placeholders, tags, links and other protected spans that a candidate loses or doubles."""

import re
from collections.abc import Sequence

from nmtsmt.checks.texts import plain
from nmtsmt.text.fidelity.spans import SpanFinder

# A translator may rightly change these, as Ctrl to Strg, so they are due only if most peers agree.
_ADAPTABLE = frozenset(
    {"key", "unit", "path", "foreign", "entity", "emoji", "code", "long", "escape"}
)
# So is what may be a price as well as a placeholder.
_PRICE = re.compile(r"\$\d")
_TOKENISED = re.compile(r"@@ |@-@|[▁￭]|&(?:apos|quot|lt|gt|amp|#91|#124);| [.,](?: |$)")
_SPACING = re.compile(r"[\s▁￭]+")


def damaged_spans(
    finder: SpanFinder, texts: Sequence[str], source: str | None, peers: Sequence[str]
) -> list[bool]:
    """Whether each text has some span more or less often than is due.

    Without a source, that is as often as most ``peers`` have it.
    """
    models = peers[:2] if source is None else [source]
    spans = {text[start:end]: kind for text in models for start, end, kind in finder.find(text)}
    if not spans:
        return [False] * len(texts)
    damaged = dict.fromkeys(texts, False)
    tokenised = {text for text in texts if _TOKENISED.search(text)}
    if 2 * len(tokenised) > len(texts):
        tokenised = set(texts)
    joined = {text: _joined(text) for text in tokenised}
    for span, kind in spans.items():
        loose, adaptable = _joined(span), kind in _ADAPTABLE or _PRICE.fullmatch(span)
        for model in models:
            due = model.count(span), _joined(model).count(loose)
            if adaptable and not due[0]:
                continue
            kept = {
                text: text.count(span) == due[0]
                or (text in joined and joined[text].count(loose) == due[1])
                for text in texts
            }
            agreed = 2 * sum(kept[peer] for peer in peers) > max(len(peers), 2)
            if agreed or (source is not None and not adaptable):
                damaged |= {text: True for text in texts if not kept[text]}
    return list(damaged.values())


def _joined(text: str) -> str:
    return _SPACING.sub("", plain(text)).casefold()
