"""A real server with a key and several models, as clients use it."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlencode

import pytest

from nmtsmt import Translator

from ..cli.clean_files import REFERENCE, SOURCE
from ..mock_llm import MockLlm
from .conftest import serving, until, write_description

KEY, SECRET = "k3y-of-the-server", "Geheimniskraemerei"
SPANISH = {"source": "es", "target": "pt", "api_key": KEY}
SHOUTED = {"source": "en", "target": "de", "api_key": KEY}
ASKED = {"source": "fr", "target": "zh", "api_key": KEY}


@pytest.fixture(scope="module")
def llm():
    pytest.importorskip("httpx2", reason="needs the extra llm")
    with MockLlm() as mock:
        yield mock


@pytest.fixture(scope="module")
def api(tmp_path_factory, model, llm):
    folder = tmp_path_factory.mktemp("api")
    write_description(folder / "asking", "fra_Latn", "zh_CN", "llm", "gpt", settings={"model": "m"})
    options = ["--model", model, "asking", "--endpoint", f"gpt={llm.url},retries=0"]
    options += ["--max-characters", 6000, "--max-queue", 20, "--protect", "té verde"]
    options += ["--device", "cpu", "--glossary", "es-pt:terms.tsv", "--memory", "en-de:known.tsv"]
    (folder / "terms.tsv").write_text("es\tpt\nleche\tleite\n")
    (folder / "known.tsv").write_text("en\tde\nGood morning\tGuten Morgen\n")
    with serving(folder, *options, NMTSMT_API_KEY=KEY, XDG_CACHE_HOME=f"{folder}/cache") as server:
        yield server


@pytest.fixture(scope="module")
def translator(model):
    return Translator(model, threads=1, protect=["té verde"])


def translated(api, q, languages=SPANISH, **fields):
    status, answer = api.ask("/translate", {"q": q, **languages, **fields})
    assert status == 200, answer
    return answer["translatedText"]


def test_a_real_client(api, monkeypatch):
    from libretranslatepy import LibreTranslateAPI

    monkeypatch.setenv("no_proxy", "*")
    client = LibreTranslateAPI(api.url, KEY)
    assert client.translate(SOURCE[0], "es", "pt") == REFERENCE[0]
    assert client.translate(SOURCE[1], "auto", "pt") == REFERENCE[1]
    assert client.detect("Where is the nearest railway station?")[0]["language"] == "en"
    assert client.languages() == [
        {"code": "es", "name": "Spanish", "targets": ["pt"]},
        {"code": "pt", "name": "Portuguese", "targets": []},
        {"code": "fr", "name": "French", "targets": ["zh-Hans"]},
        {"code": "zh-Hans", "name": "Chinese (simplified)", "targets": []},
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "de", "name": "German", "targets": []},
    ]
    # It closes its connection, and is still sending when the answer is ready.
    for text, key, status in (("a", "wrong", 403), ("a" * 20_000_000, KEY, 413)):
        with pytest.raises(HTTPError) as refusal:
            LibreTranslateAPI(api.url, key).translate(text, "es", "pt")
        assert refusal.value.code == status and json.load(refusal.value)["error"]


def test_each_answer_is_that_of_translate_whatever_is_batched_with_it(api, translator):
    texts = [
        *SOURCE,
        "",
        " ",
        "el gato\n\n  la niña\r\n",
        "El niño bebe %s. La niña come <b>pan</b>.",
    ]
    texts += ["la niña bebe té verde", "el gato" + " " * 4000 + "bebe agua", "😀"]
    expected = [next(translator.translate([text])) for text in texts]
    assert expected[5] == "o gato\n\n  a menina\r\n" and expected[7].endswith("té verde")
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda text: translated(api, text), texts * 3)) == expected * 3
    assert translated(api, texts) == expected
    assert translated(api, []) == []


def test_alternatives_and_detected_languages_take_the_shape_of_q(api, translator):
    fields = SPANISH | {"source": "auto", "alternatives": 2}
    _, one = api.ask("/translate", fields | {"q": SOURCE[0]})
    assert [one["translatedText"], *one["alternatives"]] == next(
        translator.nbest(SOURCE[:1], 3)
    ).texts
    assert one["alternatives"] and one["detectedLanguage"]["language"] == "es"
    assert api.ask("/translate", fields | {"q": SOURCE[:1]})[1] == {k: [one[k]] for k in one}
    assert api.ask("/translate", SPANISH | {"q": SOURCE[0]})[1] == {"translatedText": REFERENCE[0]}


def test_a_text_in_the_target_language_stays(api):
    text = "A menina não bebe água, porque o gato comeu o pão e ela está muito zangada com ele."
    assert translated(api, text, source="auto") == translated(api, text, source="pt") == text


def test_detection_names_only_listed_languages_and_doubts_others(api):
    def first(text):
        return api.ask("/detect", {"q": text, "api_key": KEY})[1][0]

    assert first("¿Dónde está la estación de tren más cercana, por favor?")["language"] == "es"
    assert first("最近的火车站在哪里？")["language"] == "zh-Hans"
    assert first("Wo ist bitte der nächste Bahnhof in dieser Stadt?")["confidence"] > 80
    assert first("Missä on lähin rautatieasema tässä kaupungissa?")["confidence"] < 5
    assert first("")["confidence"] == first("12")["confidence"] == 0


def test_a_form_and_the_address_give_the_same_as_json(api):
    fields = SPANISH | {"q": SOURCE[0]}
    part = '--x\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
    multipart = "".join(part.format(*item) for item in fields.items()) + "--x--\r\n"
    answers = [
        api.ask(
            "/translate", multipart.encode(), **{"Content-Type": "multipart/form-data; boundary=x"}
        ),
        api.ask("/translate", f"{urlencode(SPANISH)}&q={SOURCE[0]}".encode()),
        api.ask(f"/translate?{urlencode(fields)}", b""),
    ]
    assert answers == [(200, {"translatedText": REFERENCE[0]})] * 3


@pytest.mark.parametrize("target", ["pt-BR", "PT_br", "pb", "por"])
def test_a_code_may_be_spelt_otherwise(api, target):
    assert translated(api, SOURCE[0], target=target) == REFERENCE[0]


def test_html(api):
    page = (
        '<!DOCTYPE html><script>el = "<p>el gato"</script>\n<P class=a>el ni&ntilde;o\n  come '
        "<A HREF='a>b'>pan</A></P><p>la niña bebe <span translate=no>el <i>agua</i></span>"
        "<p class='x notranslate'>el gato<p>el gato &amp; la niña"
    )
    assert translated(api, page, format="html") == (
        '<!DOCTYPE html><script>el = "<p>el gato"</script>\n<P class=a>o menino come '
        "<A HREF='a>b'>pão</A></P><p>a menina bebe <span translate=no>el <i>agua</i></span>"
        "<p class='x notranslate'>el gato<p>o gato &amp; a menina"
    )


def test_a_glossary_and_a_memory(api):
    assert translated(api, "el gato bebe leche") == "o gato bebe leite"
    assert translated(api, "Good morning", SHOUTED) == "Guten Morgen"


def test_a_command_keeps_line_breaks_and_does_not_get_the_key(api):
    assert translated(api, "one\r\n\ntwo\u2028three\n", SHOUTED) == "ONE\r\n\nTWO\u2028THREE\n"


@pytest.mark.parametrize(
    ("change", "status", "phrase"),
    [
        ({"q": None}, 400, "missing q"),
        ({"q": ["a", 1]}, 400, "list of texts"),
        ({"q": "a\0"}, 400, "NUL"),
        ({"q": "\ud800"}, 400, "surrogate"),
        ({"target": "de"}, 400, "es to pt"),
        ({"source": "auto", "target": "es"}, 400, "not supported"),
        ({"source": "fr", "target": "zt"}, 400, "not supported"),
        ({"api_key": None}, 403, "api_key"),
        ({"api_key": KEY[:-1] + "é"}, 403, "Invalid API key"),
        ({"api_key": [KEY]}, 403, "Invalid API key"),
        ({"q": ["a" * 3000, "b" * 3001]}, 413, "6,000"),
        ({"q": [""] * 1001}, 413, "1,000"),
    ],
)
def test_refusals(api, change, status, phrase):
    found, answer = api.ask("/translate", SPANISH | {"q": "a"} | change)
    assert found == status and phrase in answer["error"]


def test_the_longest_text_fits_in_its_longest_spelling(api):
    assert translated(api, "😀" * 6000, source="pt") == "😀" * 6000


def test_a_large_body_is_refused_before_it_ends(api):
    declared = api.send("/translate", b"", **{"Content-Length": "1000000000"})
    chunked = api.send("/translate", method="POST", **{"Transfer-Encoding": "chunked"})
    chunked.send((b"10000\r\n" + b"a" * 0x10000 + b"\r\n") * 3)
    assert [api.answer(connection)[0] for connection in (declared, chunked)] == [413, 413]


def test_headers_that_never_end(api):
    with socket.create_connection(("127.0.0.1", api.port), timeout=60) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nA: ".ljust((64 << 10) + 1, b"a"))
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_routes_without_a_key(api):
    assert api.ask("/frontend/settings")[1]["keyRequired"] is True
    assert api.ask("/detect", {"q": "a"})[0] == 403
    assert [api.ask(path)[0] for path in ("/translate", "/docs")] == [405, 404]
    assert set(api.ask("/suggest", {})[1]) == {"error"}


def test_a_web_page_that_has_the_key_may_ask(api):
    headers = {"Origin": "https://page.example", "Host": "server.example"}
    response = api.send("/translate", SPANISH | {"q": "a"}, **headers).getresponse()
    assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (200, "*")


def test_a_busy_model_holds_up_nothing_else_and_its_queue_is_bounded(api):
    with api.held(SHOUTED) as first:
        waiting = [api.send("/translate", SHOUTED | {"q": f"text {n}"}) for n in range(19)]
        assert api.ask("/health") == (200, {"status": "ok"})
        assert translated(api, SOURCE[0]) == REFERENCE[0]
        response = api.send("/translate", SHOUTED | {"q": "a"}).getresponse()
        assert (response.status, response.headers["Retry-After"]) == (429, "1")
        assert b"20 requests" in response.read()
        waiting.pop().close()
        until(lambda: api.ask("/translate", SHOUTED | {"q": []})[0] == 200)
    assert api.answer(first)[1] == {"translatedText": "PLEASE WAIT"}
    assert [api.answer(c)[1]["translatedText"] for c in waiting] == [f"TEXT {n}" for n in range(18)]
    assert "text 18" not in (api.folder / "seen").read_text()


def test_a_long_text_does_not_hold_up_short_ones(api):
    with api.held(SHOUTED | {"q": "wait " * 1000}) as long:
        assert translated(api, "short", SHOUTED) == "SHORT"
    assert api.answer(long)[1] == {"translatedText": "WAIT " * 1000}


def test_no_text_reaches_the_log_or_the_disk(api, llm):
    assert translated(api, SECRET, ASKED).lower() == f"re: {SECRET}".lower()
    llm.script = [(400, {}, {"error": f"bad prompt: {SECRET}"})]
    assert api.ask("/translate", ASKED | {"q": SECRET})[0] == 500
    assert api.ask("/translate", SHOUTED | {"q": f"poison {SECRET}"})[0] == 500
    assert api.ask(f"/translate?q={SECRET}&api_key={KEY}", {"source": SECRET})[0] == 400
    assert api.ask(f"/{SECRET}")[0] == 404
    assert (
        api.ask("/detect", SECRET, **{"Content-Type": "multipart/form-data; boundary=x"})[0] == 400
    )
    assert "ProgramError" in api.log and "InputError" in api.log
    assert SECRET not in api.log and KEY not in api.log and "Traceback" not in api.log
    assert list((api.folder / "cache/nmtsmt/llm").rglob("*.json")) == []
