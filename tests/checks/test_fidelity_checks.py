"""Magnitudes, symbols, prices, scripts and concise translations."""

import pytest

from nmtsmt import NBest, merge
from nmtsmt.checks.checks import Checks, flag_names


def failed(texts, source, languages=("es", "en")):
    nbest = merge({f"s{n}": NBest.from_lists([[text]]) for n, text in enumerate(texts)})
    return [flag_names(mask) for mask in Checks(*languages).flags(nbest, [source]).tolist()]


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(
    ("source", "right", "text", "wrong"),
    [
        ("5 mg", "5 mg", "5000 mg", True),
        ("50 mg", "50 mg", "500 mg", True),
        ("2,5 mg", "2.5 mg", "25 mg", True),
        ("0,5 mg", "0.5 mg", "5 mg", True),
        ("250 euros", "250 euros", "2500 euros", True),
        ("250 euros", "250 euros", "25 euros", True),
        ("250 euros", "250 euros", "250,000 euros", True),
        ("-250 euros", "-250 euros", "250 euros", True),
        ("−12 puntos", "−12 points", "trtrpoints", True),
        ("-250 euros", "-250 euros", "minus 250 euros", False),
        ("-250 euros", "-250 euros", "−250 euros", False),
        ("10 -12 euros", "10 -12 euros", "10 to 12 euros", False),
        ("2,50 euros", "2.50 euros", "2.5 euros", False),
        ("250.000 euros", "250,000 euros", "250k euros", False),
        ("250.000 euros", "250,000 euros", "25万 euros", False),
        ("2.500 millones", "2,500 million", "2.5 billion", False),
        ("25 mil", "25 thousand", "25,000", False),
    ],
)
def test_a_number_keeps_its_power_of_ten_and_its_sign(source, right, text, wrong, copies):
    line = "The total that the office gave us was {} in the end.".format
    source = f"El total que nos dio la oficina fue {source} al final."
    first, *others = failed([line(right), *[line(text)] * copies], source)
    assert not first and others == [["numbers"] * wrong] * copies


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize(
    ("source", "kept", "text", "wrong"),
    [
        ("Debe ser ≥ 18 y ≤ 65.", "Deve ser ≥ 18 e ≤ 65.", "Deve ser 18 e 65.", True),
        ("Cuesta 20 € al mes.", "Custa 20 € ao mês.", "Custa 20 por mês.", True),
        ("Cuesta 20 € al mes.", "Custa 20 € ao mês.", "Custa 20 euros por mês.", False),
        ("El archivo mide 5 µm.", "O arquivo mede 5 µm.", "O arquivo mede 5 m.", True),
        ("El archivo mide 5 µm.", "O arquivo mede 5 µm.", "O arquivo mede 5 μm.", False),
        ("Inicio > Usuarios", "Início > Usuários", "Início Usuários", True),
        ("Ajustes > Cuentas", "Opções > Contas", "Opções das contas", True),
        ("Ver | Editar | Salir", "Ver | Mudar Fechar", "Ver Mudar Fechar", True),
        ("Muchas gracias.", "Muito obrigado.", "Muito obrigado. :)", False),
        ("Gracias, chic*s.", "Valeu, menin*s.", "Valeu, meninos.", False),
        ("♪ No existe ♪", "♪ Não existe ♪", "Não existe ♪", True),
        ("Nombre & fecha", "Nome & data", "Nome e data", False),
        ("Subió un 5 % hoy.", "Subiu 5% hoje.", "Subiu 5 por cento hoje.", False),
        ('"El archivo" no existe.', '"O arquivo" não existe.', 'O arquivo "não existe.', True),
        ('"El archivo" no existe.', '"O arquivo" não existe.', "«O arquivo» não existe.", False),
        ('"El archivo no existe.', "O arquivo não existe.", '"O arquivo não existe.', False),
        ("[MÚSICA] JUAN", "[MÚSICA] JUAN", "MÚSICA] JUAN", True),
    ],
)
def test_a_symbol_stays_or_becomes_a_word(source, kept, text, wrong, copies):
    first, *others = failed([kept, *[text] * copies], source, ("es", "pt"))
    assert not first and others == [["symbols"] * wrong] * copies


def test_a_price_is_a_placeholder_only_if_most_keep_it():
    source = "It costs $5 a month."
    rows = ["Cuesta 5 dólares al mes.", "Cuesta 5 $ al mes.", "Ello costes $5 un mes."]
    assert not any(failed(rows, source, ("en", "es"))[:2])
    assert not any(failed(["月に5ドルかかります。"], source, ("en", "ja")))
    rows = ["Abre el archivo ahora.", "Abre el archivo $1 ahora.", "Abra el archivo $1 ahora."]
    assert "spans" in failed(rows, "Open the file $1 now.", ("en", "es"))[0]


def test_another_script_fails_unless_the_source_has_it():
    russian, spanish = "Отчёт будет готов в понедельник.", "El informe estará listo el lunes."
    found = failed([russian, russian, spanish], "The report is ready on Monday.", ("en", "es"))
    assert ["script" in names for names in found] == [True, True, False]
    assert failed(["Lee «Война и мир»"], "Read «Война и мир»", ("en", "es")) == [[]]
    assert failed([russian], "The report is ready on Monday.", (None, None)) == [[]]


def test_concise_systems_that_agree_are_not_cut():
    rows = ["Have a great weekend", "Have a nice weekend", "That you have a very good end of week"]
    assert not any(failed(rows, "Que tengas un muy buen fin de semana")[:2])


def test_systems_that_stop_at_the_same_place_are_cut():
    whole = "The morning train leaves the central station at eight."
    source = "El tren de la mañana sale de la estación central a las ocho."
    rows = ["The morning train leaves the central", "The morning train leaves the main", whole]
    assert [*map(bool, failed(rows, source))] == [True, True, False]


@pytest.mark.parametrize(
    ("number", "word", "wrong"),
    [
        ("1000", "mil", False),
        ("500", "quinhentos", False),
        ("100", "cem", False),
        ("2500", "dois mil e quinhentos", False),
        ("12", "doze", False),
        ("1000", "outros", True),
        ("500", "quinze", True),
    ],
)
def test_a_round_number_in_words_needs_a_word_for_its_scale(number, word, wrong):
    texts = [f"O arquivo tem {own} linhas." for own in (number, word)]
    found = failed(texts, f"El archivo tiene {number} líneas.", ("es", "pt"))
    assert found == [[], ["numbers"] * wrong]
