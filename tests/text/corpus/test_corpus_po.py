import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.text.corpus.keys import is_key

SLOVENIAN = "n%100==1 ? 1 : n%100==2 ? 2 : n%100==3 || n%100==4 ? 3 : 0"
ARABIC = "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5"
RUSSIAN = "n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2"


def header(language, rule="n != 1", charset="UTF-8"):
    fields = [f"Language: {language}", f"Content-Type: text/plain; charset={charset}"]
    fields += [f"Plural-Forms: nplurals=6; plural={rule};"] if rule else []
    return 'msgid ""\nmsgstr ""\n' + "".join(f'"{field}\\n"\n' for field in fields)


def entries(*pairs):
    return "".join(f'\nmsgid "{msgid}"\nmsgstr "{text}"\n' for msgid, text in pairs)


def plural(forms, msgid="file", msgid_plural="files"):
    texts = "".join(f'msgstr[{n}] "{text}"\n' for n, text in enumerate(forms))
    return f'\nmsgid "{msgid}"\nmsgid_plural "{msgid_plural}"\n{texts}'


@pytest.mark.parametrize(
    ("rule", "forms", "expected"),
    [
        (SLOVENIAN, "abcd", "ba"),
        (ARABIC, "abcdef", "be"),
        (RUSSIAN, "abc", "ac"),
        ("0", "a", "a"),
        ("EXPRESSION", "ab", "ab"),
        (None, "ab", "ab"),
        (None, "abc", ""),
    ],
)
def test_plural_forms_follow_the_header(read, rule, forms, expected):
    found = read({"a.po": header("sl", rule) + plural(forms)}, ("en", "sl"))
    assert found == list(zip(["file", "files"], expected, strict=False))


@given(st.permutations(range(3)), st.permutations(range(3)))
def test_the_order_of_forms_changes_nothing(read, first, second):
    files = {}
    for language, order in (("es", first), ("pt", second)):
        rule = "n==1 ? {} : n==2 ? {} : {}".format(*order)
        forms = [f"{language} {('one', 'two', 'many')[order.index(n)]}" for n in range(3)]
        files[f"{language}.po"] = header(language, rule) + plural(forms, "n.files", "n.files")
    assert read(files) == [("es one", "pt one"), ("es many", "pt many")]


@pytest.mark.parametrize("rule", ["print(n)", "n/0", "n + !n", "(n", ""])
def test_a_broken_rule_stops_only_where_it_is_needed(read, rule):
    top = header("pt", rule or " ")
    assert read({"a.po": top + entries(("a", "b"))}) == [("a", "b")]
    with pytest.raises(InputError, match=r"a.po, line 5: its Plural-Forms header has no valid"):
        read({"a.po": top + plural("ab")})


KEYED = {
    "es.po": header("es") + entries(("menu.open", "Abrir"), ("menu.help", "Ayuda"), ("ok", "Sí")),
    "en.po": header("en") + entries(("menu.open", "Open a file")),
}


def test_keys_pair_through_the_other_catalogue(read):
    assert read(KEYED, ("en", "es")) == [("Open a file", "Abrir")]
    assert read.skipped == {"no en text": 2}
    assert read(KEYED, ("es", "en")) == [("Abrir", "Open a file")]


def test_keys_alone_stop(read):
    message = r"es.po, line 7: its msgids are keys, such as menu.open, .* Add the en catalogue"
    with pytest.raises(InputError, match=message):
        read({"es.po": KEYED["es.po"]}, ("en", "es"))


def test_a_few_keys_are_skipped_unless_they_have_a_default(read):
    text = header("es") + entries(("Open", "Abrir"), ("label_save", "Guardar"))
    text += '\n#. Default: "Quit now"\n#: a.pt:1' + entries(("label_quit", "Salir ya"))
    assert read({"a.po": text}, ("en", "es")) == [("Open", "Abrir"), ("Quit now", "Salir ya")]
    assert read.skipped == {"whose msgid is a key": 1}


@pytest.mark.parametrize(
    "pair", ["E_xit=_Salir", "a.m.=de la mañana", "notes.txt=notas.txt", "Node.js=El Node.js"]
)
def test_texts_that_only_resemble_keys(pair):
    assert not is_key(*pair.split("="))


@pytest.mark.parametrize(
    ("charset", "encoding", "text"),
    [
        ("ISO-8859-1", "latin-1", "Página"),
        ("KOI8-R", "koi8-r", "Страница"),
        ("Shift_JIS", "shift_jis", "表示"),  # The second byte of 表 is a backslash.
        ("utf-8", "utf-8-sig", "Página"),
        ("CHARSET", "utf-8", "Página"),
        ("ASCII", "utf-8", "Página"),
    ],
)
def test_the_declared_charset_is_used(read, charset, encoding, text):
    content = (header("pt", charset=charset) + entries(("Page", text))).encode(encoding)
    assert read({"a.po": content}) == [("Page", text)]


def test_a_file_that_was_saved_again_as_utf8_stops(read):
    content = (header("pt", charset="ISO-8859-1") + entries(("Page", "Página"))).encode()
    with pytest.raises(InputError, match="UTF-8 text, but its header declares ISO-8859-1"):
        read({"a.po": content}, ("en", "pt"))


@pytest.mark.parametrize(
    ("charset", "message"),
    [
        ("UTF-8", "line 8: the file is not UTF-8 text, as its header declares"),
        ("UTF-9", "line 4: its header declares the charset UTF-9"),
        ("UTF-16", "line 4: its header declares the charset UTF-16"),
        ("unicode_escape", "line 4: its header declares"),
        ("hex", "line 4: its header declares"),
    ],
)
def test_a_wrong_charset_stops(read, charset, message):
    content = (header("pt", charset=charset) + entries(("Page", "Página"))).encode("latin-1")
    with pytest.raises(InputError, match=message):
        read({"a.po": content})


def test_a_language_in_the_name_counts_without_a_header(read):
    files = {name: entries(("a", name)) for name in ("de.po", "zh_TW.po", "app.zh_CN.po")}
    assert read(files, ("en", "zh")) == [("a", "app.zh_CN.po")]
    assert read({"zh_TW.po": entries(("a", "b"))}, ("en", "zh")) == []
    assert read({"my.po": entries(("a", "b"))}, ("en", "zh")) == [("a", "b")]
