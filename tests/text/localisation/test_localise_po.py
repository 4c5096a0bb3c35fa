import gettext
import random
import re
from importlib.util import find_spec
from pathlib import Path

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt import InputError
from nmtsmt.text.corpus.po_entries import parse_catalogue
from nmtsmt.text.localisation.plurals import PLURAL_FORMS
from nmtsmt.text.localisation.po_lines import string_lines


def header(language="pt", rule="nplurals=2; plural=(n != 1);", charset="UTF-8"):
    fields = [f"Language: {language}", f"Content-Type: text/plain; charset={charset}"]
    fields += [f"Plural-Forms: {rule}"] if rule else []
    return 'msgid ""\nmsgstr ""\n' + "".join(f'"{field}\\n"\n' for field in fields)


def entry(msgid, flag=""):
    return f'\n{flag and f"#, {flag}-format"}\nmsgid "{polib.escape(msgid)}"\nmsgstr ""\n'


def plural(one, many, flag="", forms=("", "")):
    texts = "".join(f'msgstr[{n}] "{text}"\n' for n, text in enumerate(forms))
    return entry(one, flag).replace('msgstr ""\n', f'msgid_plural "{many}"\n{texts}')


def texts(catalogue):
    return [e.msgstr or list(e.msgstr_plural.values()) for e in polib.pofile(catalogue)]


TEMPLATE = header("", "nplurals=INTEGER; plural=EXPRESSION;", "CHARSET")
# Lines that start with - are only in the input, and those with + only in the output.
CHANGES = r"""
#  odd   comment
#: a.c:1   b.c:2
msgid   "hecho"
msgstr "fei"
  "to"


# mine
+# nmtsmt: failed checks: short, numbers
#. extracted
-#, c-format
+#, fuzzy, c-format
#| msgid "antes"
msgctxt "menú"
msgid ""
"\n  abrir "
"\"%s\"\n"
-msgstr ""
+msgstr ""
+"\n"
+"  ABRIR \"%s\"\n"

#, fuzzy
msgid "dudoso"
msgstr "duvidoso"

-# nmtsmt: failed checks: old
#, fuzzy
msgid "vacío"
-msgstr ""
-""
+msgstr "VACÍO"

msgid "translator-credits"
msgstr ""

#~ msgid "viejo"
#~ msgstr ""

#. Default: "salir \"ya\""
+#, fuzzy
#| msgid "x"
msgid "label_quit"
-msgstr ""
+msgstr "SALIR \"YA\""

+#, fuzzy
msgid "día"
msgid_plural "días"
msgstr[0] "dia"
-msgstr[1] ""
+msgstr[1] "DÍAS"
"""


def side(sign):
    other = "+" if sign == "-" else "-"
    lines = (line for line in CHANGES.split("\n") if not line.startswith(other))
    return header() + "\n".join(line.removeprefix(sign) for line in lines)


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    ],
)
def test_only_the_gaps_change(fill, saved):
    made = fill("a.po", saved(side("-")), flags={'abrir "%s"': ["short", "numbers"]})
    assert made == saved(side("+"))
    assert (fill.report.filled, fill.report.flagged) == (4, [(18, ["short", "numbers"])])
    assert fill.report.left == [(34, "that only a translator can answer")]


def test_a_template_gets_the_header_of_its_language(fill):
    made = fill("a.pot", TEMPLATE + plural("día", "días"))
    assert made.startswith(header()) and texts(made) == [["DÍA", "DÍAS"]]
    brazilian = header("pt_BR", "nplurals=2; plural=(n > 1);")
    for name, top in ("b.pot", header("en", "nplurals=1; plural=0;")), ("b.po", header("es")):
        assert fill(name, top + entry("sí"), out="pt_BR.po").startswith(brazilian)
    assert polib.pofile(fill("c.po", plural("día", "días"))).metadata["Language"] == "pt"


@pytest.mark.parametrize(
    ("language", "one", "flag", "expected"),
    [
        ("pt", "un día", "c", "SP"),
        ("ja", "%d día", "c", "P"),
        ("ru", "%d día", "c", "SPP"),
        ("ru", "un día", "c", "PPP"),  # The first form is also that of 21.
        ("ru", "un día", "", "PPP"),
        ("ar", "un día", "c", "PSPPPP"),
        ("pt", "un día de %s", "c", "PP"),
    ],
)
def test_which_forms_take_the_singular(fill, language, one, flag, expected):
    made = fill("a.pot", TEMPLATE + plural(one, "%d días", flag), languages=("es", language))
    assert "".join("P" if "DÍAS" in text else "S" for text in texts(made)[0]) == expected


def test_the_files_own_rule_counts(fill):
    top = header(rule="nplurals=3; plural=n==0 ? 0 : n==1 ? 2 : 1;")
    made = fill("a.po", top + plural("día", "días") + plural("mes", "meses", forms="ab"))
    assert made.startswith(top) and texts(made) == [["DÍAS", "DÍAS", "DÍA"], ["a", "b", "MES"]]


def test_every_known_rule_uses_each_of_its_forms():
    for rule in set(PLURAL_FORMS.values()):
        count, expression = re.fullmatch(r"nplurals=(\d); plural=(.*);", rule).groups()
        assert set(map(gettext.c2py(expression), range(200))) == set(range(int(count)))


@pytest.mark.parametrize(
    ("content", "languages", "message"),
    [
        (header("de") + entry("a"), ("es", "pt"), "line 3: .* into de, but the model is for es-pt"),
        (header("zh_TW") + entry("a"), ("es", "zh"), "into zh_TW"),
        (TEMPLATE + plural("a", "b"), ("es", "tlh"), "line 5: .* rule for tlh is not known"),
        (header(rule="nplurals=1; plural=n>1;") + plural("a", "b"), ("es", "pt"), "does not fit"),
        (header() + 'msgid "a"\nmsgid "b"\n', ("es", "pt"), "line 7: an entry is incomplete"),
    ],
)
def test_what_is_refused(fill, tmp_path, content, languages, message):
    with pytest.raises(InputError, match=message):
        fill("a.po", content, languages=languages)
    assert [path.name for path in tmp_path.iterdir()] == ["a.po"]


def test_a_charset_that_cannot_hold_a_translation(fill):
    top, known = header(charset="ISO-8859-1"), {"uno": "€", "dos": "três"}
    made = fill("a.po", (top + entry("uno") + entry("dos")).encode(), known)
    assert made.startswith(header().encode()) and texts(made.decode()) == ["€", "três"]
    made = fill("a.po", f"# é\n{top}{entry('uno')}{entry('dos')}".encode("latin-1"), known)
    assert texts(made.decode("latin-1")) == [[], "três"]
    assert "msgconv" in fill.report.left[0].reason


def test_a_damaged_directive_is_tried_again_and_never_written(fill):
    content = header() + entry("hay %d de %<PRIu64> aquí", "c")
    broken = {"hay %d de %<PRIu64> aquí": "há %d de %<priu64>"}
    assert texts(fill("a.po", content, broken)) == ["HAY %d DE %<PRIu64> AQUÍ"]
    assert not fill.report.flagged
    broken["hay {0} de {1} aquí"] = "há {1} de {0}"
    assert texts(fill("a.po", content, broken)) == ["HAY %d DE %<PRIu64> AQUÍ"]
    assert fill.report.flagged[0].flags == ["piecemeal"]
    assert fill("a.po", content, broken | {"hay": "100% de"}) == content
    assert fill.report.left == [(8, "whose translation breaks a format directive")]


@pytest.mark.parametrize(
    ("flag", "source", "answer", "expected"),
    [
        ("c", "%s de %d", "%2$d: %1$s", "%2$d: %1$s"),
        ("python", "%(a)s de %(b)d", "%(b)d: %(a)s", "%(b)d: %(a)s"),
        ("java", "el {0}", "l'{0}", "l''{0}"),
        ("no-c", "50% de", "metade", "metade"),
    ],
)
def test_valid_changes_to_directives_stay(fill, flag, source, answer, expected):
    assert texts(fill("a.po", header() + entry(source, flag), {source: answer})) == [expected]


DIRECTIVES = {
    "c": ["%s %d %% %5.2f %<PRIu64> %lu %*d %m", "%1$s %2$d"],
    "python": ["%s %d %% %r", "%(a)s %(n)d %(b)5.2f"],
    "python-brace": ["{a} {n:d} {0} {{ }} {b.c}"],
    "qt": ["%1 %2 %L3"],
    "qt-plural": ["%n"],
    "kde": ["%1 %2 %3"],
    "java": ["{0} {1,number} ''"],
    "java-printf": ["%s %d %n %tY"],
    "csharp": ["{0} {1:N2} {{"],
    "sh": ["$a ${b} $c"],
    "perl-brace": ["{a} {b}"],
    **{name: ["%s %d %%"] for name in ("php", "perl", "javascript", "lua", "tcl", "awk", "elisp")},
    "ruby": ["%{a} %<b>d", "%s %d"],
    "boost": ["%1% %2%", "%s %d"],
    "gcc-internal": ["%qs %d %qE"],
    "scheme": ["~a ~s ~%"],
}


@pytest.mark.parametrize("language", ["pt", "ru", "ja", "fr"])
def test_msgfmt_accepts_whatever_a_model_writes(fill, msgfmt, language):
    chance, content = random.Random(language), TEMPLATE

    def careless(text):
        words, chance = text.split(" "), random.Random(language + text)
        for _ in range(chance.choice([0, 0, 1, 2])):
            junk = chance.choice(["", "", "%", "%s", "%1", "{", "}", "{0}", "$x", "~", "'", "\n"])
            words.insert(
                chance.randrange(len(words) + 1), junk or words.pop() + chance.choice(" s")
            )
        return " ".join(words)

    for flag, sets in DIRECTIVES.items():
        for number in range(30):
            many = chance.choice(sets).split()[: chance.randint(1, 8)]
            one = [directive for directive in many if chance.random() < 0.6]
            one, many = (f"{flag} {number} " + " y ".join([*own, "más"]) for own in (one, many))
            content += plural(one, many, flag) if number % 2 else entry(f"{many}\n", flag)
    fill("a.pot", content, languages=("es", language), otherwise=careless)
    assert fill.report.filled > 4 * len(fill.report.left) > 0
    msgfmt(fill.out)


def test_a_real_template(fill, msgfmt):
    if not (django := find_spec("django")):
        pytest.skip("needs Django's catalogues")
    content = (Path(django.origin).parent / "conf/locale/en/LC_MESSAGES/django.po").read_text()
    made = polib.pofile(fill("a.po", content, languages=("en", "pl")))
    assert fill.report.filled == len(made) == len(made.fuzzy_entries()) > 300
    msgfmt(fill.out)


@given(st.text(' \n\t"\\aé\u2028', max_size=200), st.booleans())
def test_a_written_string_reads_back(text, wrap):
    content = "\n".join(['msgid "a"', *string_lines("msgstr", text, wrap)])
    assert parse_catalogue(content.encode(), Path("a.po")).messages[0].text("msgstr") == text


def test_escapes_by_number():
    (found,) = parse_catalogue(rb'msgid "\303\251\x41\q"' + b'\nmsgstr ""', Path("a.po")).messages
    assert found.text("msgid") == r"éA\q"
