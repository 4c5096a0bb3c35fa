"""Word vectors in .vec files."""

import re

import pytest


@pytest.mark.parametrize("space", "\xa0\u2009\x85")
def test_a_word_may_hold_a_unicode_space(desk, space):
    clean = desk.clean_result("usmt-map")
    desk.edit("es.vec", lambda text: text.replace("té", f"10{space}km").replace("\n", " \n"))
    assert desk.result("usmt-map") == clean.replace("té", f"10{space}km")


@pytest.mark.parametrize(
    ("header", "phrases"),
    [("4 3", ["line 2", "3 dimensions", "has 2"]), ("5 2", ["5 words", "4 follow"])],
)
def test_sizes_must_be_as_announced(desk, header, phrases):
    desk.write("es.vec", [header, *desk.lines("es.vec")[1:]])
    desk.stops("usmt-map", "es.vec", *phrases)


def test_a_zero_vector_stays_finite(desk):
    desk.edit("es.vec", lambda text: text.replace("té 0.5 0.5", "té 0 0"))
    made = desk.result("usmt-map")
    assert "\nté " in made and not re.search(r"(?i)\b(nan|inf)\b", made)
