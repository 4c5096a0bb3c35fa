import pytest

from nmtsmt.checks.numbers import NumberCheck


@pytest.mark.parametrize(
    ("source", "text", "fails"),
    [
        ("Los puertos 1080 y 1081.", "As portas ou e 1081.", True),
        ("Usuarios 1101, 1102 y 1112.", "Usuários 1101, 1102 e outro.", True),
        ("Los puertos 1080 y 1081.", "As portas 1.080 e 1081.", False),
        ("1250000 people in 125 towns", "125の町に125万人", False),
    ],
)
def test_another_number_of_the_source_does_not_stand_for_a_dropped_one(source, text, fails):
    assert NumberCheck(source, []).fails(text, 0) == fails
