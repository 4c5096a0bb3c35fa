import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtsmt.text.fidelity.layout import Splitter
from nmtsmt.text.fidelity.spans import SpanFinder

PARTS = [
    *("La carpeta no existe.", "hola", "¿Qué?", "Sr.", "これはペンです。", "2.", "-", "#", "•"),
    *("<b>", "</b>", "<p>", "**", "%s", "{{ a. B }}", "https://a.org/b.c", "👍", r"\n", '"', "("),
    *("{n, plural, one {", "} other {", "}}", " ", ", ", "\n", "\t", "   ", "dos tres " * 30),
    *("|", " > ", "*", "~~", "«", "»", ")", "/* ", " */", "<!-- ", " -->", "♪", "```", r"{\an8}"),
    *("\ud800", "Cómo ", "a.es"),
]


def split(line, source="es", target="pt"):
    return Splitter(SpanFinder(source, target), source, target).split(line)


@pytest.mark.parametrize(
    ("line", "sentences"),
    [
        ("Se ha borrado.  No existe.", ["Se ha borrado.", "No existe."]),
        ("¿Seguro? ¡Sí! Está hecho. Vale.", ["¿Seguro?", "¡Sí!", "Está hecho.", "Vale."]),
        ("Es del usuario. srcset lo permite.", ["Es del usuario.", "srcset lo permite."]),
        ("No existe %s. %d quedan.", ["No existe %s.", "%d quedan."]),
        ("  \t- 1. Un punto \n> a) Otro\t## Título ", ["Un punto", "Otro", "Título"]),
        ("<p><b>Uno dos. Tres</b> y más.</p>", ["Uno dos.", "Tres</b> y más."]),
        ("<i>Primera frase.</i> <b>Otra</b> más.", ["Primera frase.", "<b>Otra</b> más."]),
        ("Arriba<br>Abajo 👍", ["Arriba", "Abajo"]),
        ("Clave: " + "QUJD" * 100 + " fin", ["Clave:", "fin"]),
        ("| Nombre | Fecha de creación |`a|b`|", ["Nombre", "Fecha de creación"]),
        ("Inicio > Configuración > Usuarios", ["Inicio", "Configuración", "Usuarios"]),
        ("/* TODO: eliminar este archivo */", ["eliminar este archivo"]),
        ("// Una nota\ny su fin -->\n<!-- Otra nota", ["Una nota", "y su fin", "Otra nota"]),
        ("<!-- Una nota -->", ["Una nota"]),
        (r"{\an8}El archivo no existe.", ["El archivo no existe."]),
        ("♪ No existe ♪\t★★★☆☆ Muy bueno", ["No existe", "Muy bueno"]),
        ("«Guardar»\t(Sin nombre).\t'Abrir'", ["Guardar", "Sin nombre", "Abrir"]),
        ("«No existe la carpeta. Cree otra.»", ["No existe la carpeta.", "Cree otra."]),
        ("_Esta es una frase muy importante._", ["Esta es una frase muy importante."]),
        ("Es *muy grave. No siga* con ello.", ["Es", "muy grave.", "No siga", "con ello."]),
        ("Hola.Cómo estás.Es tarde.", ["Hola.", "Cómo estás.", "Es tarde."]),
        ("Uno \ud800 dos. Tres \udfff más.", ["Uno \ud800 dos.", "Tres \udfff más."]),
        *((line, [""]) for line in ("```python", "  ~~~ sh", "|---|:-:|", "<!-- wp:more -->")),
        *((line, [""]) for line in ("", " \t", "%s: %d", "- <br/> 👍", "1.000", "https://a.org")),
    ],
)
def test_sentences_and_what_is_around_them(line, sentences):
    layout = split(line)
    assert layout.sentences == sentences
    assert layout.join(sentences) == line


@pytest.mark.parametrize(
    "line",
    [
        "El Sr. García vive en EE.UU. desde 1999.",
        "Vea p. ej. la pág. 3 de J. K. Rowling.",
        "Use _blank con el Mr. Bean.",
        "Un nombre a-b_c",
        "Use http.Client o Math.Max con el Sr.García",
        "Si A > B o el total > cero, use | aquí",
        "«Abrir» o «Guardar»",
        "(Casi) todos los archivo(s)",
        "Hace 20 °",
        "Máx. %d archivos... o menos.Nada",
        'Use `a. B` o <a title="Uno. Dos">esto</a> ya.',
    ],
)
def test_one_sentence_is_not_split(line):
    assert split(line).sentences == [line]


@pytest.mark.parametrize(
    ("line", "sentence", "translation", "joined"),
    [
        ("NO SE PUEDE ELIMINAR", "No se puede eliminar", "Não é possível", "NÃO É POSSÍVEL"),
        ("¿BORRAR %s DE A_B?", "¿Borrar %s de A_B?", "Apagar %s de A_B?", "APAGAR %s DE A_B?"),
        ("PDF", "PDF", "Pdf", "PDF"),
        ("el archivo", "el archivo", "O arquivo", "o arquivo"),
        ("«el archivo» va", "«el archivo» va", "“O arquivo” vai", "“o arquivo” vai"),
        ("la URL", "la URL", "URL", "URL"),
        ("de Plone", "de Plone", "Plone", "Plone"),
        ("<b>el</b> mar", "<b>el</b> mar", "<b>O</b> mar", "<b>o</b> mar"),
        ("Archivo", "Archivo", "arquivo", "Arquivo"),
        ("Falta a.txt", "Falta a.txt", "a.txt falta", "a.txt falta"),
        ("_Archivo", "Archivo", "Arquivo", "_Arquivo"),
        ("&Guardar", "Guardar", "Salvar", "&Salvar"),
        ("Guardar _como…", "Guardar como…", "Salvar como…", "Salvar _como…"),
        ("Gua_rdar %r", "Guardar %r", "%r salvar", "%r salva_r"),
        ("La contra\xadseña", "La contraseña", "A senha", "A senha"),
        ("\u200fLa car\u200dpeta\u200e", "La carpeta", "A pasta", "A pasta"),
    ],
)
def test_a_model_sees_the_usual_form(line, sentence, translation, joined):
    layout = split(line)
    assert layout.sentences == [sentence]
    assert layout.join([translation]) == joined


@pytest.mark.parametrize(
    ("pair", "line", "translations", "joined"),
    [
        ("en-ja", "It is. So it is.", ["そうだ。", "そうです。"], "そうだ。そうです。"),
        ("ja-en", "そうだ。そうです。", ["It is.", "So it is."], "It is. So it is."),
        ("ja-en", "<b>はい。</b><i>いいえ。</i>", ["Yes.", "No."], "<b>Yes.</b> <i>No.</i>"),
        ("ja-zh", "はい。いいえ。", ["是。", "不。"], "是。不。"),
        ("en-th", "It is. So it is.", ["ใช่", "ไม่"], "ใช่ ไม่"),
        ("en-ja", "&Open...", ["開く..."], "開く(&O)..."),
        ("ja-en", "ファイル(_F)", ["File"], "_File"),
        ("ja-en", "PDFを開く", ["Open the PDF"], "Open the PDF"),
        ("en-de", "file", ["Datei"], "Datei"),
        ("en-tr", "CANCEL", ["iptal"], "İPTAL"),
        ("es-en", "creo", ["I think"], "I think"),
    ],
)
def test_other_languages(pair, line, translations, joined):
    assert split(line, *pair.split("-")).join(translations) == joined


def test_joiners_stay_where_a_script_needs_them():
    assert split("می\u200cخواهم", "fa", "en").sentences == ["می\u200cخواهم"]


def test_an_icu_message_keeps_its_syntax():
    message = "@ {g, select, f {{n, plural, offset:1 =1 {@} other {# @}}} other {@}}."
    message = message.replace("@", "%s")
    sentences = ("Tiene", "una carta", "cartas de {a}", "unas # cartas")
    layout = split(message % sentences)
    assert layout.sentences == list(sentences)
    joined = layout.join(["Tem", "Uma carta", "Cartas de {a}", "Umas # cartas"])
    assert joined == message % ("Tem", "uma carta", "cartas de {a}", "umas # cartas")


@pytest.mark.parametrize("unit", ["uno dos tres, ", "y ", "長い文", "a %s ", "a <b>b</b> ", "x{n}"])
def test_a_long_sentence_is_cut_without_loss(unit):
    line = (unit * 400).strip()
    layout = split(line, "es", "ja")
    assert layout.join(layout.sentences) == line
    assert all(0 < len(s.encode()) <= 500 and len(s.split()) <= 80 for s in layout.sentences)
    assert all(s.count("{") == s.count("{n}") and s[-1] not in "%<" for s in layout.sentences)


def test_a_long_sentence_is_cut_after_a_clause():
    assert all(s.endswith(",") for s in split("uno dos tres cuatro cinco, " * 60).sentences)


def test_a_line_of_100_000_words_takes_seconds():
    line = "Una frase con %s y <b>más</b> palabras. " * 2000 + "y sin fin " * 29_000
    start = time.process_time()
    layout = split(line)
    assert layout.join(layout.sentences) == line
    assert time.process_time() - start < 20


def test_each_sentence_needs_a_translation():
    with pytest.raises(ValueError, match="1 translations of 2"):
        split("Una frase. Otra frase.").join(["Uma"])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join))
def test_joining_undoes_splitting_and_a_sentence_is_final(line):
    layout = split(line)
    assert layout.join(layout.sentences) == line
    for sentence in layout.sentences:
        assert split(sentence).sentences == [sentence]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(st.characters(exclude_categories=["Cf"], exclude_characters="_&~")))
def test_any_text_comes_back_but_for_its_case(line):
    layout = split(line)
    assert layout.join(layout.sentences).upper().casefold() == line.upper().casefold()
