import csv
import gzip
import io
import json
from xml.sax.saxutils import escape

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import split_pair
from nmtsmt.text.corpus.formats import read_units
from nmtsmt.text.corpus.units import Layout, one_line

PAIRS = [("Hola, mundo", "Olá, mundo"), ('Di "sí"', 'Diz "sim"'), ("Adiós", "Adeus")]


def tmx(*units, top=""):
    variants = (
        "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit.items())
        for unit in units
    )
    body = "".join(f"<tu>{unit}</tu>\n" for unit in variants)
    return f'{top}<tmx version="1.4"><header/><body>\n{body}</body></tmx>'


def xliff(pairs):
    units = (f"<source>{escape(s)}</source><target>{escape(t)}</target>" for s, t in pairs)
    body = "".join(f"<trans-unit>{unit}</trans-unit>\n" for unit in units)
    return f'<xliff><file source-language="es" target-language="pt">{body}</file></xliff>'


def table(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def po(language, pairs):
    entries = (f'msgid "{polib.escape(a)}"\nmsgstr "{polib.escape(b)}"\n\n' for a, b in pairs)
    return f'msgid ""\nmsgstr "Language: {language}\\n"\n\n' + "".join(entries)


WRITERS = {
    "a.tmx": lambda pairs: tmx(*({"es": escape(s), "pt": escape(t)} for s, t in pairs)),
    "a.xlf": xliff,
    "b.xliff": lambda pairs: (
        xliff([(t, s) for s, t in pairs])
        .replace("<xliff>", '<xliff srcLang="pt" trgLang="es">')
        .replace(' source-language="es" target-language="pt"', "")
        .replace("<trans-unit>", "<unit><segment>")
        .replace("</trans-unit>", "</segment></unit>")
    ),
    "a.po": lambda pairs: po("pt", pairs),
    "a.csv": lambda pairs: table([("es", "pt"), *pairs]),
    "b.csv": lambda pairs: table([("pt", "es"), *((t, s) for s, t in pairs)], delimiter=";"),
    "a.tsv": lambda pairs: table([("source", "target"), *pairs], delimiter="\t"),
    "a.jsonl": lambda pairs: "".join(json.dumps({"pt": t, "es": s}) + "\n" for s, t in pairs),
}
TEXT = st.text("aé猫 \"',;\t\n\r\\<&#\u2028\x85\xa0", min_size=1, max_size=8).filter(one_line)


@pytest.mark.parametrize("name", WRITERS)
@given(pairs=st.lists(st.tuples(TEXT, TEXT), max_size=5))
def test_every_format_gives_back_what_was_saved(read, name, pairs):
    assert read({name: WRITERS[name](pairs)}) == [(one_line(s), one_line(t)) for s, t in pairs]


@pytest.mark.parametrize("name", WRITERS)
def test_packed_windows_files_read_the_same(read, name):
    text = "\ufeff" + WRITERS[name](PAIRS).replace("\r", "").rstrip().replace("\n", "\r\n")
    assert read({f"{name.upper()}.gz": gzip.compress(text.encode())}) == PAIRS


def test_tmx_drops_markup_matches_codes_and_counts_the_rest(read):
    marked = '<bpt i="1">&lt;b></bpt>Hola<ept i="1">&lt;/b></ept><ph>&lt;br/></ph><hi>mundo</hi>'
    units = [
        {"ES-es": marked, "en": "Hello", "pt_BR": "Olá<!-- sic --> mundo"},
        {"es": "solo"},
        {"pt-PT": "ecrã", "pt": "tela", "es": "<![CDATA[<pantalla>]]>"},
        {"es": "<ph>{1}</ph>", "pt": "x"},
    ]
    assert read({"a.tmx": tmx(*units)}) == [("Hola mundo", "Olá mundo"), ("<pantalla>", "tela")]
    assert read.skipped == {"no pt text": 1, "no es text": 1}
    assert read({"a.tmx": tmx(*units)}, ("pt", "pt-PT")) == [("tela", "ecrã")]


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ('Name<ph>&lt;mq:ch val="&amp;#9;" /&gt;</ph>Price', "Name Price"),
        ('Keep dry<ph x="1" type="1"/>Store cold', "Keep dry Store cold"),
        ('Left<ph type="x-tab"/>Right', "Left Right"),
        ("Done.<ph>&lt;img/></ph><hi>Next</hi>", "Done. Next"),
        ("Hello <ph>{0}</ph>, you have <ph>%d</ph> messages.", "Hello {0}, you have %d messages."),
        ('Hello <ph>&lt;mq:rxt displaytext="n" val="${name}" /></ph>!', "Hello ${name}!"),
        ("Hello <ph/>, press (<ph/>Start<ph/>).", "Hello, press (Start)."),
        ("H<ph>&lt;sub></ph>2<ph>&lt;/sub></ph>O", "H2O"),
        ("<bpt>{1}</bpt>F<ept>{2}</ept>i<ph>&amp;</ph>le", "File"),
        ("one<ept>&lt;/li></ept><bpt>&lt;li></bpt>two", "one two"),
        ("R<ph>&amp;amp;</ph>D<ph>\\n</ph>team", "R&D team"),
        ("See <ph>&lt;img alt='<sub>a cat</sub>'></ph> here", "See here"),
        ("打开<ph/>文件", "打开文件"),
    ],
)
def test_tmx_keeps_variables_and_words_apart(read, marked, plain):
    assert read({"a.tmx": tmx({"es": marked, "pt": "x"})}) == [(plain, "x")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "shift_jis"])
@given(
    character=st.sampled_from(["&#x1E;", "&#31;", "&#x0000b;", "&#xD83D;", "&#xFFFF;", "\v"]),
    chunk=st.integers(4, 40),
)
def test_a_forbidden_character_costs_one_unit(read, monkeypatch, encoding, character, chunk):
    monkeypatch.setattr("nmtsmt.core.xml_stream._CHUNK_BYTES", chunk)
    top = f'<?xml version="1.0" encoding="{encoding.replace("16-be", "16BE")}"?>'
    texts = ["猫&#xE9;&#9;&amp;#x1E;", f"non{character}stick", "&#x1F600;"]
    content = tmx(*({"es": text, "pt": "x"} for text in texts), top=top).encode(encoding)
    assert read({"a.tmx": content}) == [("猫é &#x1E;", "x"), ("😀", "x")]
    assert read.skipped == {"with a character that XML forbids": 1}


def test_an_undefined_entity_is_named_in_a_long_file(read):
    units = [{"es": "a&nbsp;b", "pt": "x"}] + [{"es": "a", "pt": "x"}] * 2000
    with pytest.raises(InputError, match=r"line 2: .*'nbsp' not defined"):
        read({"a.tmx": tmx(*units)})


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-1"])
def test_tmx_follows_its_declaration_and_needs_no_dtd(read, encoding):
    top = f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    text = tmx({"es": "café", "pt": "chá"}, top=top)
    assert read({"a.tmx": text.encode(encoding)}) == [("café", "chá")]


def test_tmx_reads_no_other_file(read, tmp_path):
    (tmp_path / "own.txt").write_text("private")
    (tmp_path / "own.dtd").write_text('<!ENTITY e "private">')
    for top, cause in {
        f'<!DOCTYPE tmx [<!ENTITY e SYSTEM "{tmp_path}/own.txt">]>': "declares the entity e",
        f'<!DOCTYPE tmx SYSTEM "{tmp_path}/own.dtd">': "line 2: it uses the entity &e;",
        "": "line 2: not well-formed XML .*'e' not defined",
    }.items():
        with pytest.raises(InputError, match=cause):
            read({"a.tmx": tmx({"es": "&e;", "pt": "x"}, top=top)})


CATALOGUE = """#no space
msgid "file"
msgid_plural "files"
msgstr[0] "ficheiro"
msgstr[1] "ficheiros"

#, fuzzy, c-format
msgid "guess"
msgstr "talvez"

msgctxt "menu"
msgid "open"
msgstr ""
"ab"
"rir"

msgid "new"
msgstr ""

#~ msgid "old"
#~ msgstr "velho"
#,
"""


def test_po_entries(read):
    pairs = [("file", "ficheiro"), ("files", "ficheiros"), ("open", "abrir")]
    assert read({"a.po": CATALOGUE}, ("en", "pt")) == pairs
    assert read.skipped == {"marked fuzzy": 1, "untranslated": 1, "obsolete": 1}
    assert read({"pt/LC_MESSAGES/a.po": CATALOGUE}, ("pt", "en")) == [p[::-1] for p in pairs]


def test_catalogues_of_both_languages_are_joined(read, caplog):
    files = {
        "0.po": po("es_AR", [("dog", "pichicho")]),
        "1.po": po("pt_BR", [("cat", "gato"), ("dog", "cão")]),
        "2.po": po("es", [("sun", "sol"), ("dog", "perro")]),
        "3.po": po("de", [("dog", "Hund")]),
        "4.po": po("en", [("cat", "kitten"), ("dog", "")]),
    }
    assert read(files) == [("perro", "cão")]
    assert read.skipped == {
        "in the catalogue of another language or variety": 4,
        "no es text": 1,
        "no pt text": 1,
    }
    assert read(files, ("pt", "en")) == [("gato", "kitten"), ("cão", "dog")]
    assert not caplog.text
    read({"1.po": files["1.po"]})
    assert "each msgid is taken as es text" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "layout"),
    [
        ("a.tsv", "".join(f"{s}\t{t}\n" for s, t in PAIRS), {}),
        ("a.txt", table(PAIRS, delimiter="\t"), {}),
        ("a.csv", table(PAIRS, quoting=csv.QUOTE_ALL), {}),
        ("a.csv", table(PAIRS, delimiter=";"), {}),
        ("a.csv", table(PAIRS, delimiter="|"), {"delimiter": "|"}),
        ("a.csv", table([("", "", ""), *((*p, "") for p in PAIRS), ()]), {}),
        ("a.csv", table([("Glossary",), (), ("Spanish", "Portuguese (Brazil)"), *PAIRS]), {}),
        ("a.csv", table([("id", " PT-br", "ES"), *((7, t, s) for s, t in PAIRS)]), {}),
        ("a.csv", table([("x", "y"), *PAIRS]), {"columns": ("X", "y")}),
        ("a.csv", table((7, t, s) for s, t in PAIRS), {"columns": ("3", "2")}),
        ("a.csv", table([("es", "pt"), PAIRS[0], ("es", "pt"), *PAIRS[1:]]), {}),
    ],
)
def test_tables_as_people_save_them(read, name, text, layout):
    assert read({name: text}, **layout) == PAIRS


@pytest.mark.parametrize(
    "header",
    [("Português", "Español"), ("text_pt", "es.text"), ("por", "spa"), ("por_Latn", "spa_Latn")],
)
def test_headings_in_other_words(read, header):
    assert read({"a.csv": table([header, *(pair[::-1] for pair in PAIRS)])}) == PAIRS


def test_a_column_of_ids_is_not_taken_for_the_source(read):
    with pytest.raises(InputError, match="first column holds numbers"):
        read({"a.tsv": "1\tHola\n2\tAdiós\n3\tSí\n"})


def test_quotes_in_a_corpus_tsv_are_text(read):
    text = '"Ven\t"Vem\nya", dijo\tjá", disse\n"No"\t"Não"\n'
    assert read({"a.tsv": text}) == [
        ('"Ven', '"Vem'),
        ('ya", dijo', 'já", disse'),
        ('"No"', '"Não"'),
    ]


def test_a_row_with_a_stray_delimiter_is_skipped(read):
    assert read({"a.tsv": "a\tb\nc\td\te\nf\tg\nh\n"}) == [("a", "b"), ("f", "g")]
    assert read.skipped == {"with more cells than the table has columns": 1, "no pt text": 1}


def test_json_records(read):
    records = [
        {"id": 1, "translation": {"es": "uno\ndos", "pt": "um"}},
        {"source": "web", "target": "news", "es": "tres", "pt-BR": "três"},
        {"src": "a", "tgt": "b"},
        {"es": "solo", "pt": None},
    ]
    text = "\n\n".join(map(json.dumps, records))
    assert read({"a.jsonl": text}) == [("uno dos", "um"), ("tres", "três"), ("a", "b")]
    assert read.skipped == {"no pt text": 1}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tmx", tmx({"es": "a", "pt": "b"})[:-9], "line 3: not well-formed XML"),
        ("a.tmx", "<xliff/>", "it is <xliff>, not <tmx>"),
        ("a.tmx", "", "not well-formed XML"),
        ("a.tmx", tmx({"es": "café"}).encode("latin-1"), "line 2: .*(UTF-8|encoding)"),
        ("a.po", 'msgid "a"\nmsgstr "b', "line 2: expected a PO keyword"),
        ("a.po", 'msgid "a"\nmsgstr "b"\nmsgid "c"', "line 3: an entry is incomplete"),
        ("a.csv", 'es,pt\na,b\n"c,d\ne,f\n', "line 3: a cell's quotes are not closed"),
        ("a.csv", "a, b;c\nd;e, f\n", "could end at ',' or at ';'"),
        ("a.csv", "es,pt\ra,b\rc,d\r", "carriage return alone"),
        ("a.csv", "uno\ndos, tres\ncuatro\n", "most of its rows do not have"),
        ("a.tsv", "1\ta\tb\n2\tc\td\n", "no header names the columns es and pt.*--columns"),
        ("a.tsv", "en\tde\na\tb\n", "the first row has: en, de"),
        ("a.tsv", "eng\tdeu\na\tb\n", "the first row has: eng, deu"),
        ("a.tsv", "a,b\nc,d\n", "not a table whose cells end at"),
        ("a.jsonl", '{"es": "a", "pt": "b"}\n{"es"', "line 2: not JSON"),
        ("a.jsonl", '[{"es": "a"}]', "line 1: not a JSON object"),
        ("a.jsonl", '{"es": ["a"], "pt": "b"}', '"es" is not a string'),
        ("a.jsonl", '{"es": "\\ud83d", "pt": "b"}', "half of a surrogate pair"),
        ("a.jsonl", '{"en": "a", "de": "b"}', "no record has both es and pt; the last has en, de"),
    ],
    ids=lambda value: value if value in WRITERS else "",
)
def test_damaged_and_unclear_files_stop(read, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read({name: text})


@pytest.mark.parametrize(
    "codes", [("es", "pt"), ("en-US", "pt-BR"), ("en", "zh_Hans"), ("EN", "JA"), ("en-us", "pt-br")]
)
def test_language_pairs(codes):
    assert split_pair("-".join(codes)) == codes


def test_a_tmx_unit_has_the_date_of_its_last_change(tmp_path):
    text = tmx(*[{"es": "a", "pt": "b"}] * 3).replace("<tu>", '<tu creationdate="1">', 2)
    (path := tmp_path / "a.tmx").write_text(text.replace('"pt"', '"pt" changedate="2"', 1))
    assert [unit.changed for unit in read_units([path], Layout(("es", "pt")))] == ["2", "1", ""]
