import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtsmt.text.fidelity.spans import SpanFinder
from nmtsmt.text.fidelity.stand_ins import mask
from nmtsmt.text.processor import TextProcessor

FINDER = SpanFinder("es", "pt")
LINK = 'Haga clic <a href="ayuda.html">aquí</a>.'
SENTENCES = [
    *("Hola, {{ nombre }}.", "Tiene {cantidad:d} mensajes.", "Hay %{total} archivos.", LINK),
    *("Visite example.org/ayuda o escriba a a@example.org.", "Pulse Ctrl+S", "&copy; 2026 Acme"),
    *("Gracias 👍🏽 por todo", "La página 東京 de Ayşe Kılıçoğlu", "Editando %(task_type)s"),
    *('No existe "%s": %d%% de %s/%s', "Use `ls -l` en /etc/app", r"Uno\nDos", "Caf&eacute; v%s"),
    *("Son {0} y {{ a }}, el 50% de {1} y 1.000,5", "{hecho}/{total} en {n}px", "Un {a b} de %s"),
    *("Cuesta ${{ precio }} o #{{ n }}", "Falta %s} tras '{'"),
    *("Son %(n).1f, %(a)-10s y %(b)02d.", "De %5.2f a %2$-3d, %1 o %PRODUCTNAME", "Un {} y ${a}"),
    *("Vea [la ayuda](a.html) y **esto**", "A <b>b <i>%s</i></b>, <u>c</u> d", "Si a < b, %s > c"),
    *("Un -3,5% o −12 puntos", "De ≥ 18 y ≤ 65", "Son 20 € por 5 µm", "<b>Es grave</b> hoy"),
    *("Es *muy importante* hoy.", "~~Texto viejo~~ y __texto nuevo__", "Son US$20 en I+D"),
]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("sentence", SENTENCES)
def test_a_generator_that_copies_tokens_gives_the_sentence_back(sentence, strict):
    masked, text = mask(sentence, FINDER, strict=strict), TextProcessor("es")
    (copy,) = text.decode(text.encode([masked.text]))
    assert masked.is_kept(copy)
    assert masked.restore(copy) == sentence


@pytest.mark.parametrize(
    ("sentence", "strict", "text"),
    [
        (LINK, False, "Haga clic {0} aquí {1}."),
        ("Los 2 de %(n)s en a.txt", False, "Los 2 de %(n)s en {0}"),
        ("Los 2 de %(n)s en a.txt", True, "Los 2 de 3 en 4"),
        ("{0} de <b>%s</b> y 1", False, "{0} de {2} y 1"),
        ("Un -3,5 % de ≥ 18, 20 € y 5 µm", True, "Un 2 de 3, 4 y 5"),
        ("<b>Es grave</b> hoy", False, "Es grave {1} hoy"),
        ("Es __muy grave__ hoy", False, "Es {0} muy grave {1} hoy"),
        ("IPv6 a las 10:30, 1.000,5 km", True, "2 a las 3, 4 km"),
    ],
)
def test_what_a_generator_is_given(sentence, strict, text):
    assert mask(sentence, FINDER, strict=strict).text == text


@pytest.mark.parametrize(
    ("sentence", "output", "restored"),
    [
        ("Editando %(task_type)s", "Editando %(tassk_type)s", "Editando %(task_type)s"),
        ("De %(a)s a %(b)s", "Para %(b)s de % (a) s", "Para %(b)s de %(a)s"),
        ("Vea a.txt hoy", "Veja { 0 } hoje", "Veja a.txt hoje"),
        ("Vea a.txt hoy", "Veja 0 hoje", "Veja a.txt hoje"),
        ("Vea a.txt hoy", "Veja ${name hoje", "Veja a.txt hoje"),
        ("Vea a.txt hoy.", 'Veja {0} hoje "{0}" {0}.', "Veja a.txt hoje."),
        ("El usuario %s no existe.", "O usuário não existe.", "O usuário %s não existe."),
        ('Falta "%s" aquí', 'Falta "" aqui', 'Falta "%s" aqui'),
        ("Falta «%s».", "Falta.", "Falta «%s»."),
        ("%s es grave", "É grave", "%s é grave"),
        ("Hola, {{ n }}.", "", "{{ n }}"),
        ("%s tiene %d hijos", "%d filhos tem %s", "%s filhos tem %d"),
        ("%1$s tiene %2$d hijos", "%2$d filhos tem %1$s", "%2$d filhos tem %1$s"),
        ('Falta "%s"', 'Falta " %s "', 'Falta "%s"'),
        ("{a}/{b} listos", "{a} {b} prontos", "{a}/{b} prontos"),
        (LINK, "Clique {1} aqui {0} .", 'Clique <a href="ayuda.html">aqui</a>.'),
        (LINK, "Clique {0} {1} aqui.", 'Clique <a href="ayuda.html">aqui</a>.'),
        (LINK, "Clique aqui.", 'Clique <a href="ayuda.html">aqui</a>.'),
        ("<b>uno</b> y <i>dos</i>", "{2} dois {3} e {0} um {1}", "<i>dois</i> e <b>um</b>"),
        ("<b>uno</b> y <i>dos</i>", "{0} um {2} e {1} dois {3}", "<b>um</b> e <i>dois</i>"),
        ("Un archivo.", "Um ${name} <b>arquivo</b> %s.", "Um arquivo."),
        ("La mitad", "Uns 50% ou 50 %", "Uns 50% ou 50 %"),
        ("El 50% de a.txt", "50 % d'un {0}", "50 % d'un a.txt"),
        ("Menos del cinco por ciento", "< cinco %", "< cinco %"),
        ("La mitad de %s", "50% de %s", "50 de %s"),
        ("Open %s right <b>now</b>", "{0}今{1}%sを開く", "<b>今</b>%sを開く"),
        ("%sを<b>今</b>開く", "Open %s at {0} once {1}", "Open %s at <b>once</b>"),
    ],
)
def test_repairs(sentence, output, restored):
    assert mask(sentence, SpanFinder(None, None)).restore(output) == restored


@pytest.mark.parametrize(
    ("sentence", "output", "restored"),
    [
        ("La ley de 2017 y %s.", "A lei de 2 e 3 3.", "A lei de 2017 e %s."),
        ("Página 7 de 30 en total", "Página de 3 no total", "Página 7 de 30 no total"),
        ("En 30 segundos", "Em 25 segundos", "Em 30 segundos"),
        ("In May, %s left", "5月に2が去った", "5月に%sが去った"),
    ],
)
def test_repairs_of_digits(sentence, output, restored):
    assert mask(sentence, FINDER, strict=True).restore(output) == restored


@pytest.mark.parametrize(
    ("sentence", "output", "kept"),
    [
        ("Hay 1,000.5 y %s", "Há 1.000,5 e %s", True),
        ("5 millones en 2017", "２０１７年に500万", True),
        ("Unos 12.500", "Uns 12 500", True),
        ("Un −3,5 % en 5 µm", "Um -3,5％ em 5 μm", True),
        ("De 3-5 días", "De 3 a 5 dias", True),
        ("Un -3,5 %", "Um 3,5 %", False),
        ("Un 3,5 % de %s", "Um 3,5 de %s", False),
        ("De ≥ 18", "De 18", False),
        ("Son 20 €", "São 20", False),
        ("Son 5 µm", "São 5 m", False),
        ("En 2017", "Em 2007", False),
        ("En 30 segundos", "Em segundos", False),
        ("En 30 segundos", "Em 3 segundos", False),
        ("Hay %s", "Há", False),
        ("Hay %s", "Há %s %s", False),
        ("Hay %(n)s", "Há %(m)s", False),
    ],
)
def test_whether_a_second_try_is_needed(sentence, output, kept):
    assert mask(sentence, FINDER).is_kept(output) == kept


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(SENTENCES), st.booleans(), st.data())
def test_any_output_gets_each_span_once(sentence, strict, data):
    masked = mask(sentence, FINDER, strict=strict)
    junk = ["{7}", "%(x)s", "${na", "me}", "%d", "</b>", "uma", ",", '"']
    words = re.findall(r"\{\d\}|\b\d\b|%s|\b[a-z]{3,}\b", masked.text)
    restored = masked.restore(" ".join(data.draw(st.lists(st.sampled_from(words + junk)))))
    for start, end, _ in FINDER.find(sentence):
        assert restored.count(sentence[start:end]) == sentence.count(sentence[start:end])
    assert re.findall("%[sd]", restored) == re.findall("%[sd]", sentence)
    assert "{7}" not in restored
    if "</" in sentence:
        nesting = [
            {(parent.tag, child.tag) for parent in tree.iter() for child in parent}
            for tree in (ElementTree.fromstring(f"<r>{text}</r>") for text in (sentence, restored))
        ]
        assert nesting[0] == nesting[1]
