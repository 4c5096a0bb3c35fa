import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.text.fidelity.spans import SpanFinder

KINDS = {
    "placeholder": [
        *("%s", "%d", "%5.2f", "%-10s", "%lld", "%zu", "%@", "%1$s", "%2$@", "%(task_type)s"),
        *("%(n).1f", "%1", "%%", "%PRODUCTNAME", "%PATH%", "$1", "$name", "${name}", "$(HOME)"),
        *("{0}", "{}", "{0:N2}", "{cantidad:d}", "{usuario.nombre}", "{a!r}", "%{total}"),
        *("#{total}", "%<n>d", ":attribute", "#", "{{nombre}}", "{{{raw}}}", "{$n}"),
        *("{{ nombre }}", "{% if a %}", "<%= user %>", "{n, number, percent}", "{ $name }"),
    ],
    "tag": [
        *(
            "<b>",
            "</b>",
            "<br/>",
            "<br />",
            r"{\an8}",
            "<0>",
            "[b]",
            "<input disabled>",
            "<a %(attrs)s>",
        ),
        *('<div class="error de usuario" id="nuevo">', '<a href="/a?x=1&amp;y=2" title="a > b">'),
    ],
    "hashtag": ["#ff00aa", "#003366", "#FelizLunes"],
    "phone": ["+34 600 123 456", "+1 (555) 123-4567"],
    "entity": ["&copy;", "&#169;", "&#xA9;"],
    "url": [
        *("example.org/ayuda", "www.example.org", "example.com", "localhost:8000/admin"),
        *("https://example.org/página/ayuda", "https://example.org/a-b?id=42&lang=es#c"),
        *("https://es.wikipedia.org/wiki/Java_(isla)", "https://ja.wikipedia.org/wiki/東京"),
    ],
    "email": ["soporte@example.org", "a.b+c@mail.example.co.uk", "@usuario"],
    "path": [
        *("/etc/hosts", "~/.config/app.toml", "../datos/", "informe.pdf", "docs/guía.md", "*.txt"),
        *(r"C:\Program Files\nuevo\a.exe", ".gitignore", "/var/%s/registro"),
    ],
    "code": [
        *("`git commit -m`", "<code>rm el archivo</code>", "<!-- nota -->", "nombre_de_campo"),
        *("os.path.join()", "f(max_len=3)", "__init__", "MAX_SIZE", "std::vector", "--sin-color"),
        *("plone.app.event", "getElementById"),
    ],
    "unit": ["°C", "° F", "ºC"],
    "key": ["Ctrl+S", "Ctrl + Mayús + F5", "Ctrl-C", "Alt++", "⌘C"],
    "emoji": ["👍🏽", "❤️", "🇧🇷", "👨\u200d👩\u200d👧", "1️⃣", "🎉🎉"],
    "escape": [r"\n", r"\u00e9"],
    "foreign": [
        "Łódź",
        "Kılıçoğlu",
        "東京",
        "नमस्ते",
        "Иван Петров",
        "좋은 아침",
        "مرحبا، كيف حالك؟",
    ],
    "long": ["QUJD" * 40],
}
SPANS = [span for spans in KINDS.values() for span in spans]
PROSE = [
    "Un 50% de los votos, el 3 % más, un 20%de ellos y/o el 100%.",
    "En EE.UU. y en la U.E., p.ej. a 120 km/h, el 3/4/2020 a las 10:30.",
    "Si a < b y b > c, o x<y, entonces 2 * 3 + 1 = 7.",
    "Se acabó.Otra frase.es así, dijo:hola.",
    "Cuesta $5.50, US$20, $300 o R$ 10; el n.º 1, 2ª ed., 5 µg.",
    "Los archivo(s) del usuario/a, I+D, AT&T, R&D, un iPhone de McDonald's.",
    "«Sí»... ¿no? ¡Ação! El #1 [sic] (de 3) — fin -- o no.",
    "_Archivo, Gua_rdar y &Salir",
    "Hola.Cómo estás.Es tarde.",
    "Sube +3 o +12.000.000 en C#, 2*3*4, de ~5 a ~7, con *nota y otra *nota.",
]


def found(text, source="es", target="pt", patterns=()):
    spans = SpanFinder(source, target, patterns).find(text)
    return [(text[start:end], kind) for start, end, kind in spans]


@pytest.mark.parametrize(("kind", "span"), [(k, s) for k, spans in KINDS.items() for s in spans])
def test_a_span_is_found_whole(kind, span):
    frames = ["{}", "Vea {} ahora", "Vea {}.", "Vea ({}), o no", "Vea «{}»"]
    for frame in frames[:2] if kind == "long" else frames:
        assert found(frame.format(span)) == [(span, kind)]


@pytest.mark.parametrize("text", PROSE)
def test_prose_has_no_span(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        (
            "Visite www.a.com, ejemplo.es o (https://a.org/x).",
            ["www.a.com", "ejemplo.es", "https://a.org/x"],
        ),
        ("Entre en ejemplo.es hoy o vea beispiel.de.", ["ejemplo.es", "beispiel.de"]),
        ("Es *muy* _grave_, ***sí***", ["*", "*", "_", "_", "***", "***"]),
        ("~~texto viejo~~ y __texto nuevo__", ["~~", "~~", "__", "__"]),
        (
            "Use `a *b* c`, *.txt y *.md <!-- una nota -->",
            ["`a *b* c`", "*.txt", "*.md", "<!-- una nota -->"],
        ),
        ("%d%%", ["%d", "%%"]),
        (r"Uno\nhttps://a.org\nun_campo", [r"\n", "https://a.org", r"\n", "un_campo"]),
        ("Vea [la ayuda](ayuda.html) **hoy**", ["[", "](ayuda.html)", "**", "**"]),
        ("En `%(a)s.%(b)s` o .eh_frame", ["%(a)s", "%(b)s", ".eh_frame"]),
        ("No existe `%s' ni `%s'", ["%s", "%s"]),
        (
            "https://a.org/bを、%sとuser_idはa@b.orgへ。",
            ["https://a.org/b", "%s", "user_id", "a@b.org"],
        ),
    ],
)
def test_spans_that_touch_others_or_words(text, spans):
    assert [span for span, _ in found(text, "ja", "es")] == spans


def test_a_branch_of_an_icu_message_is_no_placeholder():
    assert found("{n, plural, =0 {Nada} other {# de {total}}}") == [
        ("{n, plural, =0 {", "icu"),
        ("} other {", "icu"),
        ("#", "placeholder"),
        ("{total}", "placeholder"),
        ("}}", "icu"),
    ]


@pytest.mark.parametrize(
    ("source", "target", "foreign"),
    [
        ("es", "pt", ["Łódź", "Москва", "東京"]),
        ("pl", "en", ["Москва", "東京"]),
        ("en", "ja", ["Москва"]),
        ("rus_Cyrl", "uk", ["Łódź", "東京"]),
        ("sr", "zh-TW", []),
        ("es", None, []),
        ("src", "tgt", []),
        ("es", "qqq", []),
    ],
)
def test_what_is_foreign_follows_the_languages(source, target, foreign):
    assert [span for span, _ in found("Łódź, Москва, 東京", source, target)] == foreign


def test_a_users_pattern_joins_the_span_that_it_overlaps():
    text = 'Acme Cloud y <a title="Acme Cloud">'
    assert found(text, patterns=["Acme Cloud"]) == [("Acme Cloud", "user"), (text[13:], "tag")]


@pytest.mark.parametrize(("pattern", "cause"), [("[a", "not a regular"), ("a*", "an empty text")])
def test_a_bad_pattern_is_refused(pattern, cause):
    with pytest.raises(InputError, match=cause):
        SpanFinder("es", "pt", [pattern])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(SPANS) | st.text(max_size=3)).map("".join))
def test_spans_are_in_order_and_apart(text):
    offsets = [offset for span in SpanFinder("es", "pt").find(text) for offset in span[:2]]
    assert offsets == sorted(offsets)
    assert all(0 <= offset <= len(text) for offset in offsets)


@pytest.mark.parametrize(
    "unit",
    [
        "a.",
        "a_",
        "<a ",
        '<a b="',
        "<code>",
        "{{a",
        "%(",
        "/a",
        "a@",
        "[",
        "`a ",
        "é",
        " *a",
        "~",
        "+1",
        "#1",
    ],
)
def test_time_is_linear(unit):
    finder = SpanFinder("es", "pt")
    start = time.process_time()
    finder.find(unit * (30_000 // len(unit)) + "_")
    assert time.process_time() - start < 2
