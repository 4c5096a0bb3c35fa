"""Who may ask: whoever has the key, or without one, programs on this machine."""

import hashlib
import hmac
import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_whole
from nmtsmt.server.limits import Refusal

KEY_VARIABLE = "NMTSMT_API_KEY"
_MAX_KEY_BYTES = 1 << 20
_HOST = re.compile(r"(?:\[([^\]]*)\]|([^:]*))(?::\d*)?")


def read_key(file: Path | None) -> str | None:
    """From the file, or else the environment, where outside commands then do not find it."""
    key = os.environ.pop(KEY_VARIABLE, None)
    if file:
        key = "\n".join(read_whole(file, _MAX_KEY_BYTES, "utf-8"))
    if key is not None and not re.fullmatch("[!-~]+", key := key.strip()):
        fault = "has a space or another character that no key has" if key else "is empty"
        remedy = "Give one key, of ASCII letters, digits and punctuation."
        raise InputError(f"the API key {fault}", path=file or KEY_VARIABLE, remedy=remedy)
    return key


def is_loopback(address: str) -> bool:
    """Whether this is a numeric address that only this machine can reach."""
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Access:
    """``host`` is the name that the server was told to listen on."""

    host: str
    key: str | None = field(default=None, repr=False)

    def check_sender(self, host: str | None, origin: str | None) -> None:
        """Without a key, refuse web pages: by their Origin, or by a name that was pointed here."""
        if self.key:
            return
        match = _HOST.fullmatch((host or self.host).lower())
        name = (match[1] or match[2] or "") if match else ""
        if origin is not None or not (
            name in ("localhost", self.host.lower()) or is_loopback(name)
        ):
            raise Refusal(
                403,
                "Without an API key, this server answers no web page, and only under a loopback "
                f"address. Start it with {KEY_VARIABLE} set.",
            )

    def check_key(self, given: object) -> None:
        """Takes the same time wherever the keys differ, and whatever the right one's length."""
        if not self.key:
            return
        if not given:
            raise Refusal(403, "This server needs an API key, in the parameter api_key.")
        if not isinstance(given, str) or not hmac.compare_digest(*map(_digest, (given, self.key))):
            raise Refusal(403, "Invalid API key")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
