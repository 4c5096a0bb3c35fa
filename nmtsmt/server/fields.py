"""A request's parameters, from JSON, a form or the address."""

import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from python_multipart import FormParser
from python_multipart.multipart import File, parse_options_header

from nmtsmt.core.errors import InputError
from nmtsmt.core.json_text import parse_json
from nmtsmt.server.limits import MAX_ALTERNATIVES, MAX_TEXTS, Limits, Refusal

Fields = dict[str, Any]

_MAX_FIELDS = MAX_TEXTS + 100
_CODE = re.compile(r"[\w@.-]{1,35}", re.ASCII)


def parse_fields(body: bytes, content_type: str, query: bytes = b"") -> Fields:
    """A field that a form repeats becomes a list. The body's fields replace the address's."""
    try:
        kind, options = parse_options_header(content_type)
        kind = kind.lower()
        if kind == b"application/json" or kind.endswith(b"+json"):
            fields = _json(body)
        elif kind == b"multipart/form-data":
            fields = _gathered(_multipart(body, options.get(b"boundary")))
        else:
            fields = _form(body)
        return _form(query) | fields if query else fields
    except UnicodeError:
        raise _invalid("it is not in UTF-8") from None
    except ValueError:
        raise _invalid("its form cannot be read") from None


def _json(body: bytes) -> Fields:
    try:
        fields = parse_json(body.decode("utf-8-sig"), "the body", remedy="")
    except InputError as error:
        raise _invalid(str(error)) from None
    if not isinstance(fields, dict):
        raise _invalid("the body is not a JSON object")
    return fields


def _form(body: bytes) -> Fields:
    """Starlette would read unescaped UTF-8, which ``curl -d`` sends, as Latin-1."""
    if body.count(b"&") > _MAX_FIELDS:
        raise _too_many()
    text = body.decode("utf-8-sig")
    if text.lstrip().startswith("{"):
        raise _invalid("JSON needs the header Content-Type: application/json")
    return _gathered(parse_qsl(text, keep_blank_values=True, errors="strict"))


def _multipart(body: bytes, boundary: bytes | None) -> list[tuple[str, str]]:
    found: list[tuple[str, str]] = []

    def add(name: bytes | None, value: bytes | None) -> None:
        if len(found) >= _MAX_FIELDS:
            raise _too_many()
        found.append(((name or b"").decode(), (value or b"").decode()))

    def add_file(file: File) -> None:
        file.file_object.seek(0)
        add(file.field_name, file.file_object.read())

    parser = FormParser(
        "multipart/form-data",
        lambda field: add(field.field_name, field.value),
        add_file,
        boundary=boundary,
        config={"MAX_MEMORY_FILE_SIZE": len(body) + 1},
    )
    parser.write(body)
    parser.finalize()
    if b"--%s--" % (boundary or b"") not in body:
        raise _invalid("its form is cut off")
    return found


def _gathered(items: list[tuple[str, str]]) -> Fields:
    lists: dict[str, list[str]] = {}
    for name, value in items:
        if "\0" in value:
            raise _invalid("it holds a NUL")
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def texts_of(fields: Fields, limits: Limits) -> list[str]:
    """``q``, as a list."""
    given = _required(fields, "q")
    texts = given if isinstance(given, list) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise _invalid("q must be a text or a list of texts")
    if len(texts) > MAX_TEXTS:
        raise _too_many()
    if (size := sum(map(len, texts))) > limits.characters:
        message = f"The request has {size:,} characters, and the limit is {limits.characters:,}."
        raise Refusal(413, f"{message} Send it in parts.")
    return texts


class Order(NamedTuple):
    """What ``/translate`` is asked, beside the texts."""

    source: str
    target: str
    html: bool
    alternatives: int


def order_of(fields: Fields) -> Order:
    """Fields that LibreTranslate does not have are ignored, as they are there."""
    source, target = (_required(fields, name) for name in ("source", "target"))
    for name, code in (("source", source), ("target", target)):
        if not isinstance(code, str) or not _CODE.fullmatch(code):
            raise _invalid(f"{name} must be a language code")
    if (form := fields.get("format")) not in (None, "", "text", "html"):
        raise _invalid("format must be text or html")
    count = fields.get("alternatives")
    digits = "0" if count in (None, "") else str(count)
    if not re.fullmatch("[0-9]{1,9}", digits) or int(digits) > MAX_ALTERNATIVES:
        raise _invalid(f"alternatives must be a number from 0 to {MAX_ALTERNATIVES}")
    return Order(source, target, form == "html", int(digits))


def _required(fields: Fields, name: str) -> Any:
    if fields.get(name) is None:
        raise _invalid(f"missing {name} parameter")
    return fields[name]


def _invalid(cause: str) -> Refusal:
    return Refusal(400, f"Invalid request: {cause}")


def _too_many() -> Refusal:
    return Refusal(413, f"A request has at most {MAX_TEXTS:,} texts. Send it in parts.")
