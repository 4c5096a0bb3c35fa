"""The syntax of ICU messages: ``{n, plural, one {# file} other {# files}}``."""

import re

_SELECTOR = r"\s*+(?:=\d++|[\w-]++)\s*+\{"
_SYNTAX = re.compile(
    rf"""
      (?P<opening> \{{ \s*+ [\w.]++ \s*+ , \s*+ (?:plural|select|selectordinal) \s*+ ,
                   (?:\s*+ offset: \s*+ \d++)? {_SELECTOR} )
    | '[{{}}]++' | [{{}}]
    """,
    re.VERBOSE,
)
_AFTER_BRANCH = re.compile(rf"\}}(?:(?P<closing>\s*+\}})|{_SELECTOR})")


def icu_syntax(text: str) -> list[tuple[int, int]]:
    """Where the text of well-formed plural and select messages is not that of a branch."""
    if "plural" not in text and "select" not in text:
        return []
    found: list[tuple[int, int]] = []
    # For each open brace: a message's syntax so far, or None for an argument such as {name}.
    unclosed: list[list[tuple[int, int]] | None] = []
    position = 0
    while match := _SYNTAX.search(text, position):
        position = match.end()
        if match["opening"]:
            unclosed.append([match.span()])
        elif match[0] == "{":
            unclosed.append(None)
        elif match[0] == "}" and unclosed:
            message, after = unclosed.pop(), _AFTER_BRANCH.match(text, match.start())
            if message and after:
                message.append(after.span())
                position = after.end()
                if after["closing"]:
                    found += message
                else:
                    unclosed.append(message)
    return sorted(found)
