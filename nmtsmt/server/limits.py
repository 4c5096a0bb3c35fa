"""How much the server takes, and how it says no."""

from dataclasses import dataclass

MAX_TEXTS = 1000
MAX_ALTERNATIVES = 10
MAX_HEAD_BYTES = 64 << 10
BODY_SECONDS = 30


@dataclass(frozen=True)
class Limits:
    """The ``characters`` of one request's texts, and the requests in one model's ``queue``."""

    characters: int = 100_000
    queue: int = 256

    @property
    def body_bytes(self) -> int:
        """Room for any text within the limit: JSON and forms spell an emoji in 12 bytes."""
        return 12 * self.characters + (64 << 10)


class Refusal(Exception):
    """An answer with an error. The message goes to the client, and into no log."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
