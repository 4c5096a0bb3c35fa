"""What a model folder may say about an LLM, and the ``Endpoint``, which only its user may give.

No message here repeats a value, since a key may have been pasted in the wrong place.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from nmtsmt.core.errors import InputError

JUDGE = "JUDGE"
MAX_TOKENS = 1024
SAMPLING_TEMPERATURE = 0.7

_URL = re.compile(
    r"(?P<origin>(?P<scheme>https?)://(?P<host>[\w-]{1,63}(\.[\w-]{1,63})*|\[[\da-f:.]+\])"
    r"(:(?P<port>\d{1,5}))?)(/[\w.~%:@+/-]*)?",
    re.ASCII | re.IGNORECASE,
)
_PATH = "/chat/completions"

_Nullable = BeforeValidator(lambda value: None if value in ("null", "") else value)
ModelName = Annotated[str, Field(min_length=1)]
Samples = Annotated[int, Field(ge=1, le=128)]
Temperature = Annotated[Annotated[float, Field(ge=0, le=2)] | None, _Nullable]
TopP = Annotated[Annotated[float, Field(gt=0, le=1)] | None, _Nullable]
MaxTokens = Annotated[Annotated[int, Field(ge=1)] | None, _Nullable]
Effort = Annotated[Annotated[str, Field(pattern="^[a-z]+$")] | None, _Nullable]


class Endpoint(BaseModel):
    """Where a server is, and how to call it."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    url: str = Field(description="The server's base address, which usually ends in /v1.")
    key_env: str | None = Field(
        default=None, description="The environment variable that holds the key."
    )
    parallel: int = Field(default=4, ge=1, le=128, description="Requests in flight, at most.")
    timeout: float = Field(default=300, gt=0, le=86_400, description="Seconds without an answer.")
    retries: int = Field(default=8, ge=0, le=100, description="Further tries of a failed request.")
    insecure: bool = Field(default=False, description="Send the key over http to another machine.")

    @model_validator(mode="before")
    @classmethod
    def _no_key(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and {"key", "api_key", "token"} & {*given}:
            raise ValueError(
                "a key is read only from the environment. Name its variable as key_env."
            )
        return given

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        if re.search(r"//[^/]*@|[?#]", url):
            raise ValueError(
                "the address cannot hold a user, a password or a query. "
                "Put a key into an environment variable, and name that as key_env."
            )
        if not (match := _URL.fullmatch(url)) or int(match["port"] or 0) > 65535:
            raise ValueError("that is no address such as http://127.0.0.1:8080/v1.")
        return match["origin"].lower() + url[match.end("origin") :].rstrip("/").removesuffix(_PATH)

    @field_validator("key_env")
    @classmethod
    def _variable(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch("[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the name of a variable, in capitals, and not the key itself.")
        return name

    @model_validator(mode="after")
    def _key_stays_secret(self) -> Self:
        exposed = bool(self.key_env) and not self.is_encrypted and not self.is_local
        if exposed and not self.insecure:
            raise ValueError(
                "http would carry the key to another machine unencrypted. "
                "Use https, or set insecure=true on a network that you trust."
            )
        if self.insecure and not exposed:
            raise ValueError("insecure has no effect unless http carries a key to another machine.")
        return self

    def _part(self, name: str) -> str:
        match = _URL.fullmatch(self.url)
        assert match
        return match[name]

    @property
    def completions(self) -> str:
        """The one address that is called."""
        return self.url + _PATH

    @property
    def origin(self) -> str:
        """The scheme, host and port."""
        return self._part("origin")

    @property
    def is_encrypted(self) -> bool:
        return self._part("scheme") == "https"

    @property
    def is_local(self) -> bool:
        """Whether the host is on loopback. No name is looked up to tell."""
        with suppress(ValueError):
            return ip_address(self._part("host").strip("[]")).is_loopback
        return self._part("host") == "localhost"


GivenEndpoint = str | Mapping[str, Any] | Endpoint
"""``URL[,KEY=VALUE...]``, or a mapping with the same keys and ``url``."""


def parse_endpoint(name: str, given: GivenEndpoint) -> Endpoint:
    """The endpoint that a user gives for a component."""
    if isinstance(given, str):
        url, *pairs = map(str.strip, given.split(","))
        fields = [("url", url), *(pair.partition("=")[::2] for pair in pairs)]
        if len(given := dict(fields)) < len(fields):
            raise InputError(f"the endpoint of {name} has a setting twice", remedy="Give it once.")
    try:
        return Endpoint.model_validate(given)
    except ValidationError as failure:
        error = failure.errors()[0]
    if error["type"] == "extra_forbidden":
        remedy = f"It takes: {', '.join(Endpoint.model_fields)}."
        raise InputError(f"the endpoint of {name} has an unknown setting", remedy=remedy)
    reason = error["msg"].removeprefix("Value error, ")
    raise InputError(": ".join([f"the endpoint of {name}", *map(str, error["loc"]), reason]))
