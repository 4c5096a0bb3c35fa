"""One request over HTTP, tried again as the server asks. Only this module sees the key."""

import logging
import os
import random
import re
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import responses
from threading import Event
from typing import Any

from nmtsmt.core.errors import InputError, ProgramError, require
from nmtsmt.llm.answers import REFUSED, TOO_LONG, Answer, read_completion
from nmtsmt.llm.settings import Endpoint

logger = logging.getLogger(__name__)

_FIRST_WAIT, _LONGEST_BACKOFF, _LONGEST_WAIT = 1.0, 60.0, 3600.0
_CONNECT_SECONDS = 15.0
_NOTABLE_WAIT = 10.0
_QUOTED_CHARACTERS = 300
_KEPT = "The answers so far are cached, so run the same command again later."
_REJECTIONS = {
    "content_filter": REFUSED,
    "content_policy_violation": REFUSED,
    "invalid_prompt": REFUSED,
    "context_length_exceeded": TOO_LONG,
    "exceed_context_size_error": TOO_LONG,
}
"""Errors that concern one text, by their code or type. The other texts go on."""


class _Transient(Exception):
    """A failure that may pass. ``wait`` is the seconds that the server asks for, if it does."""

    def __init__(self, cause: str, wait: float | None = None, status: int = 0) -> None:
        self.cause, self.wait, self.status = cause, wait, status


class Connection:
    """Threads share it. Making one reads the key, and calls nothing."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self._httpx = httpx = require("httpx2", extra="llm", purpose="An LLM endpoint")
        self._label, self._endpoint = f"the endpoint of {name}, {endpoint.url},", endpoint
        self._key = _read_key(name, endpoint.key_env)
        self._resume_at, self._answered = 0.0, 0
        try:
            self._client = httpx.Client(
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=httpx.Timeout(
                    endpoint.timeout, connect=min(endpoint.timeout, _CONNECT_SECONDS)
                ),
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
                follow_redirects=False,
                verify=httpx.create_ssl_context(),
                # A proxy would read the key and the text, unless TLS passes through it.
                trust_env=endpoint.is_encrypted and not endpoint.is_local,
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            # The library's message could hold a proxy's password.
            cause = "the environment's proxy or certificate settings cannot be used"
            remedy = "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE. SOCKS needs httpx2[socks]."
            raise InputError(cause, remedy=remedy) from None
        weakref.finalize(self, self._client.close)

    def complete(self, body: Mapping[str, Any], stop: Event) -> tuple[Answer, bool] | None:
        """The answer, and whether the model gave it. None if ``stop`` is set before it is sent."""
        failures, answered = 0, self._answered
        while self._wait(stop):
            try:
                result = self._post(body)
            except _Transient as failure:
                # A rate limit that lets other requests through is no reason to give up.
                limited = failure.status == 429 and self._answered > answered
                failures, answered = failures + (not limited), self._answered
                self._back_off(failure, failures)
            else:
                self._answered += 1
                return result
        return None

    def _wait(self, stop: Event) -> bool:
        while (seconds := self._resume_at - time.monotonic()) > 0 and not stop.wait(seconds):
            pass
        return not stop.is_set()

    def _back_off(self, failure: _Transient, failures: int) -> None:
        """Hold back all threads, or give up."""
        cause, wait = f"{self._label} {failure.cause}", failure.wait
        if failures > self._endpoint.retries:
            tries = f", on each of {failures} tries" if failures > 1 else ""
            raise ProgramError(f"{cause}{tries}. {_KEPT}") from None
        if wait is None:
            wait = min(_FIRST_WAIT * 2 ** (failures - 1), _LONGEST_BACKOFF) * random.uniform(0.7, 1)
        if wait > _LONGEST_WAIT:
            raise ProgramError(f"{cause}, and asks to wait {wait / 60:.0f} min. {_KEPT}") from None
        now = time.monotonic()
        if now + wait >= max(self._resume_at, now) + _NOTABLE_WAIT:
            logger.warning("%s. Trying again in %.0f s.", cause, wait)
        self._resume_at = max(self._resume_at, now + wait)

    def _post(self, body: Mapping[str, Any]) -> tuple[Answer, bool]:
        httpx = self._httpx
        try:
            response = self._client.post(self._endpoint.completions, json=body)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            cause = f"cannot be reached ({self._quoted(error)})"
            if self._answered:
                raise _Transient(cause) from None
            remedy = "Check the address, and that the server runs."
            raise InputError(f"{self._label} {cause}", remedy=remedy) from None
        except httpx.TimeoutException:
            cause = f"gave no answer within its timeout of {self._endpoint.timeout:g} s"
            raise _Transient(cause) from None
        except httpx.HTTPError as error:
            raise _Transient(f"broke off ({self._quoted(error)})") from None
        document = None
        with suppress(ValueError, RecursionError):
            document = response.json()
        if response.is_success and (answer := read_completion(document)):
            return answer, True
        return Answer("", self._rejection(response.status_code, response.headers, document)), False

    def _rejection(self, status: int, headers: Mapping[str, str], document: Any) -> str:
        """Why the server declines this one text. Any other failure is raised."""
        message, codes = read_error(document)
        cause = f"answered {status} {responses.get(status, '')}".rstrip()
        variable = self._endpoint.key_env
        if status in (401, 403):  # Servers repeat a part of the key here.
            remedy = f"Check the key in {variable}, and that it may use this model."
            remedy = remedy if variable else "Name the variable that holds your key as key_env."
            raise InputError(f"{self._label} {cause}", remedy=remedy)
        for code in codes & _REJECTIONS.keys():
            return _REJECTIONS[code]
        cause += f" ({self._quoted(message)})" if message else ""
        # A gateway that has already sent 200 reports a later failure in the body.
        failed_late = (
            status < 300 and isinstance(document, dict) and {"error", "choices"} & {*document}
        )
        if "insufficient_quota" in codes or status == 402:
            remedy = "Add credit. The answers so far are cached."
        elif status in (408, 429) or status >= 500 or failed_late:
            cause += " without a completion" if failed_late else ""
            raise _Transient(cause, asked_wait(headers, time.time()), status)
        elif 300 <= status < 400:
            remedy = "A redirect is not followed. Give the server's final address."
        elif status < 300 or status in (404, 405):
            cause += ", but no chat completion" if status < 300 else ""
            remedy = "Check the model's name, and the address, which usually ends in /v1."
        else:
            remedy = (
                "Check the model's name. For a server that rejects one of these fields, set "
                "max_tokens=null, temperature=null or send_seed=false."
            )
        raise InputError(f"{self._label} {cause}", remedy=remedy)

    def _quoted(self, message: object) -> str:
        """Another program's words, as one short line without the key."""
        text = str(message).replace(self._key, "***") if self._key else str(message)
        printable = "".join(c if c.isprintable() else " " for c in text[: 4 * _QUOTED_CHARACTERS])
        return " ".join(printable.split())[:_QUOTED_CHARACTERS].rstrip(".")


def _read_key(name: str, variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not re.fullmatch("[!-~]+", key):
        fault = "has a space or another character that no key has" if key else "is not set"
        cause = f"the variable {variable}, for the key of {name}, {fault}"
        raise InputError(cause, remedy="Export it with the key as its value.")
    return key


def read_error(document: Any) -> tuple[str, set[str]]:
    """The message and the codes in an error's body, as the usual servers lay it out."""
    if isinstance(document, list) and document:
        document = document[0]
    if not isinstance(document, dict):
        return "", set()
    error = inner if isinstance(inner := document.get("error"), dict) else document
    message = error.get("message") or error.get("error") or error.get("detail") or ""
    return str(message), {str(error.get(field)) for field in ("code", "type")}


def asked_wait(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that ``Retry-After`` asks for. A date counts from the server's own clock."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip(), re.ASCII):
            return float(value) * unit
    if (then := _timestamp(headers.get("retry-after", ""))) is None:
        return None
    return max(then - (_timestamp(headers.get("date", "")) or now), 0)


def _timestamp(date: str) -> float | None:
    with suppress(ValueError, OverflowError, IndexError):
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
