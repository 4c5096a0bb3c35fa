"""Bodies as clients send them."""

from contextlib import suppress
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.server.fields import order_of, parse_fields
from nmtsmt.server.limits import Refusal

JSON, FORM = "Application/JSON; charset=utf-8", "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=x"
PART = b'--x\r\nContent-Disposition: form-data; name="q"%s\r\n\r\n%s\r\n'


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=2))
def test_a_form_gives_its_texts_unchanged(texts):
    assert parse_fields(urlencode({"q": texts}, doseq=True).encode(), FORM) == {"q": texts}
    for file in (b"", b'; filename="a.txt"'):
        body = b"".join(PART % (file, text.encode()) for text in texts) + b"--x--"
        assert parse_fields(body, MULTIPART) == {"q": texts}


def test_json_with_a_byte_order_mark_beside_an_address():
    assert parse_fields('\ufeff{"q": "ñ"}'.encode(), JSON, b"q=a&b=c") == {"q": "ñ", "b": "c"}


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        (b'{"q": ', JSON, "not JSON"),
        (b"[]", JSON, "object"),
        (b"[" * 100_000, JSON, "nested"),
        (b'{"q": "\xf1"}', JSON, "UTF-8"),
        (b'{"q": "a"}', FORM, "application/json"),
        (b"q=%F1", FORM, "UTF-8"),
        (b"q=%00", FORM, "NUL"),
        (b"q=&" * 2000, FORM, "1,000"),
        (PART % (b"", b"a") * 2000, MULTIPART, "1,000"),
        (PART % (b"", b"a") * 2, MULTIPART, "cut off"),
        (PART % (b"", b"a"), "multipart/form-data", "cannot be read"),
    ],
    ids=range(11),
)
def test_a_bad_body(body, kind, message):
    with pytest.raises(Refusal, match=message):
        parse_fields(body, kind)


@pytest.mark.parametrize("name", ["source", "target", "format", "alternatives"])
@pytest.mark.parametrize("value", [True, 1.5, -1, 11, ["es"], {}, "a b", "9" * 5000], ids=range(8))
def test_a_bad_value(name, value):
    with pytest.raises(Refusal, match=name):
        order_of({"source": "es", "target": "pt", name: value})


@given(st.text(max_size=30))
def test_any_content_type_is_read_or_refused(ending):
    with suppress(Refusal):
        assert parse_fields(b"--x--", "multipart/form-data;" + ending) == {}
