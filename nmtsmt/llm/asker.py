"""What the generator and the judge share: their settings, and asking for many answers."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import english_name
from nmtsmt.llm.answers import CUT, Answer
from nmtsmt.llm.client import Request
from nmtsmt.llm.endpoints import Endpoints
from nmtsmt.llm.prompts import Messages
from nmtsmt.llm.settings import MAX_TOKENS, Effort, MaxTokens, ModelName

logger = logging.getLogger(__name__)

T = TypeVar("T")

_HOPELESS_SOURCES = 20
"""A model that has no usable answer for so many sources is not paid for more."""


@dataclass(eq=False, kw_only=True)
class Asker:
    """A component that calls the endpoint which the user has given in its ``name``."""

    name: str
    model: ModelName
    instructions: str = ""
    max_tokens: MaxTokens = MAX_TOKENS
    reasoning_effort: Effort = None
    source_language: str | None = None
    target_language: str | None = None
    llm_endpoints: Endpoints = field(default_factory=Endpoints)

    unreadable: ClassVar[str]
    """What is wrong with an answer in which nothing is found."""

    def __post_init__(self) -> None:
        self.languages = self._named(self.source_language), self._named(self.target_language)
        self._warned: set[str] = set()
        self._has_answered = False

    def _named(self, code: str | None) -> str:
        if not code:
            raise InputError(f"{self.name} needs the languages", remedy="Give --lang SRC-TGT.")
        if not (name := english_name(code)) and not self.instructions:
            cause = f"{self.name} cannot tell the model which language {code!r} is"
            raise InputError(cause, remedy="Use a standard code, or explain it in instructions.")
        return name or code

    def request(self, messages: Messages, draw: int | None = None, **fields: Any) -> Request:
        """A field that is None is left to the server."""
        fields |= {"max_tokens": self.max_tokens, "reasoning_effort": self.reasoning_effort}
        sent = {name: value for name, value in fields.items() if value is not None}
        return Request({"model": self.model, "messages": messages, **sent}, draw)

    def read(
        self,
        answers: Sequence[Answer | None],
        sources: Sequence[str],
        parse: Callable[[str, str], T | None],
        shown: Sequence[str] = (),
    ) -> list[T | None]:
        """What ``parse`` finds in each answer, given its source or else all that was ``shown``.

        The first answers that are lost for each reason are reported.
        """
        found: list[T | None] = []
        faults: Counter[str] = Counter()
        for answer, text in zip(answers, shown or sources, strict=True):
            found.append(parse(answer.text, text) if answer and not answer.fault else None)
            if answer and found[-1] is None:
                faults[answer.fault or self.unreadable] += 1
        self._has_answered |= faults.total() < len(answers)
        if not self._has_answered and len(set(sources)) >= _HOPELESS_SOURCES:
            fault = faults.most_common(1)[0][0]
            cause = f"none of the {len(answers)} answers to {self.name} is usable: most are {fault}"
            remedy = "Raise max_tokens." if fault == CUT else "Try another model, or instructions."
            raise InputError(cause, remedy=remedy)
        for fault in sorted(faults.keys() - self._warned):
            logger.warning(
                "%s: %d of the last %d answers are %s. Such answers are left out%s",
                *(self.name, faults[fault], len(answers), fault),
                "; raise max_tokens." if fault == CUT else ".",
            )
        self._warned |= faults.keys()
        return found
