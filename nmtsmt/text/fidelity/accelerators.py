"""The mark before a label's access key: ``_File``, ``E&xit``, ``~Open``, ``ファイル(&F)``."""

from typing import NamedTuple

import regex

_LONGEST_LABEL = 80
_MARKS = regex.compile(r"[_~]|&(?!\s)")
_INSIDE = regex.compile(
    r"""(?<![\w~&./=-]) (?P<mark>.) (?P<key>\p{L}) (?!\w*[./]\w)
      | (?<=\b\p{Lu}\p{Ll}*|\p{L}(?=&)) (?P<mark>.) (?P<key>\p{Ll})""",
    regex.VERBOSE,
)
_FULL_STOP = regex.compile(r"(?r)[^.]\.")
_APPENDED = regex.compile(r"\((?P<mark>[_&~])(?P<key>[A-Za-z0-9])\)")
_LETTER = regex.compile(r"[\p{Lu}\p{Ll}]")
_ENDING = regex.compile(r"(?r)[\s.…:：]*$")


class Accelerator(NamedTuple):
    """``appended`` if the key stood in brackets after the label."""

    mark: str
    key: str
    appended: bool

    def put_into(self, text: str, shadow: str) -> str:
        """Mark the same letter, else the first. In a script without case, append the key."""
        if not self.appended or not regex.search(r"\p{Lo}", shadow):
            key = regex.escape(self.key)
            for pattern in (rf"\b{key}", rf"(?i)\b{key}", rf"(?i){key}"):
                if letter := regex.search(pattern, shadow):
                    return text[: letter.start()] + self.mark + text[letter.start() :]
            if not regex.search(r"\p{Lo}", shadow) and (letter := _LETTER.search(shadow)):
                return text[: letter.start()] + self.mark + text[letter.start() :]
        end = _ENDING.search(shadow).start()
        return f"{text[:end]}({self.mark}{self.key.upper()}){text[end:]}"


def without_accelerator(label: str, shadow: str) -> tuple[str, str, Accelerator | None]:
    """A label and its shadow without the accelerator, if it has just one."""
    is_label = len(label) <= _LONGEST_LABEL and not _FULL_STOP.match(label)
    if is_label and len(marks := list(_MARKS.finditer(shadow))) == 1:
        at = marks[0].start()
        if match := _APPENDED.match(shadow, max(at - 1, 0)):
            (start, end), appended = match.span(), True
        elif match := _INSIDE.match(shadow, at):
            (start, end), appended = match.span("mark"), False
        if match:
            found = Accelerator(match["mark"], match["key"], appended)
            return label[:start] + label[end:], shadow[:start] + shadow[end:], found
    return label, shadow, None
