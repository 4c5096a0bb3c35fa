"""Reading what a server returns: the completion, and the translation or score in it."""

import re
from typing import Any, NamedTuple

from nmtsmt.llm.prompts import restored

CUT, REFUSED, TOO_LONG = "cut off by the token limit", "refused", "too long for the model's context"
_FAULTS = {"length": CUT, "model_length": CUT, "content_filter": REFUSED}

_NO_TEXT = re.compile("[\0\ud800-\udfff]")
# Some chat templates open the block themselves, so an answer may have only its end.
_REASONING_END = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]")
_REASONING_START = re.compile(r"\s*(?:<(?:think|thinking|thought|reasoning)>|\[THINK\])")
_FENCE = re.compile(r"```\w*")
# Any other first line, such as a letter's greeting, may be part of the translation.
_HEADING = re.compile(
    r"(?i).*(transl|tradu|übersetz|перевод|翻[译訳譯]|번역|^\W*(here|sure)\b).*[:：]\**"
)
_QUOTED = re.compile(r'["“«„「]([^"“”«»„「」]+)["”»“」]')

_NUMBER = r"([-+−]?\d+(?:[.,]\d+)*)"
_SCALE = r"(?: ?(?:/|out of|of) ?(\d+))"
_ENDS = r"(?![.,]?\d|\w| ?[-–/] ?\d| (?:to|or|of|out) )"
_SCORE = re.compile(
    rf"^ ?{_NUMBER}{_SCALE}?[ .%]*$"
    rf"|\b(?:score|rating)(?: is| of)?[ :=]+{_NUMBER}{_SCALE}?{_ENDS}"
    rf"|(?<![\w.,/–-]){_NUMBER} ?(?:/|out of) ?(100){_ENDS}",
    re.IGNORECASE | re.MULTILINE,
)


class Answer(NamedTuple):
    """A model's text, as it came. With a ``fault``, that is not to be used."""

    text: str
    fault: str | None = None


def read_completion(document: Any) -> Answer | None:
    """The first choice of a chat completion, or None if the document is no finished one."""
    match document:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            content, reason = message.get("content"), str(choice.get("finish_reason"))
        case _:
            return None
    if reason in ("error", "abort"):
        return None
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
        content = "".join(str(part.get("text", "")) for part in parts)
    text = _NO_TEXT.sub("", content) if isinstance(content, str) else ""
    return Answer(text, REFUSED if message.get("refusal") else _FAULTS.get(reason))


def _lines(text: str) -> list[str]:
    """Those that have text, without reasoning and code fences."""
    text = _REASONING_END.split(text)[-1]
    lines = [] if _REASONING_START.match(text) else map(str.strip, restored(text).splitlines())
    return [line for line in lines if line and not _FENCE.fullmatch(line)]


def read_translation(text: str, source: str) -> str | None:
    """The translation of a one-line source, without a heading and quotes that the model added.

    Further lines may be a note or the rest of the translation, so they stay for the checks to see.
    """
    lines = _lines(text)
    if len(lines) > 1 and _HEADING.fullmatch(lines[0]) and not {*":："} & {*source}:
        del lines[0]
    line = " ".join(lines)
    if (quoted := _QUOTED.fullmatch(line)) and not re.match("\\W*[\"'“‘«»„「『—–]", source):
        line = quoted[1].strip()
    return line or None


def read_score(text: str, judged: str = "") -> float | None:
    """The one score from 0 to 100 that an answer states.

    Other numbers do not count, and nor does a score that may be quoted from the ``judged`` text.
    Two different scores, or one on another scale, are no score.
    """
    quoted = {_stated(match) for match in _SCORE.finditer(_plain(judged)) if not match[1]}
    matches = _SCORE.finditer("\n".join(map(_plain, _lines(text))))
    stated = {_stated(match) for match in matches if match[1] or _stated(match) not in quoted}
    return stated.pop() if len(stated) == 1 else None


def _plain(text: str) -> str:
    """Without the marks of Markdown and JSON."""
    return " ".join(re.sub(r"[*_`#\"\\{}\[\]]", "", text).split())


def _stated(match: re.Match[str]) -> float | None:
    number, *scale = filter(None, match.groups())
    if scale not in ([], ["100"]) or not re.fullmatch(r"\d{1,3}(\.\d+|,\d\d?)?", number):
        return None
    return score if (score := float(number.replace(",", "."))) <= 100 else None
