from fractions import Fraction

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.registry import Registry


@pytest.fixture
def registry():
    builtin = {"exact": "fractions:Fraction", "heavy": "never_imported:Heavy"}
    return Registry("number", "nmtsmt.test_numbers", builtin)


def test_only_what_is_asked_for_is_imported(registry):
    assert registry.names() == ["exact", "heavy"]
    assert registry.get("exact") is Fraction


def test_a_script_can_add_or_replace_a_name(registry):
    assert registry.register("whole")(int) is int
    registry.register("exact")(float)
    assert (registry.get("whole"), registry.get("exact")) == (int, float)


def test_another_package_can_add_a_name(registry, tmp_path, monkeypatch):
    package = tmp_path / "plugin-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[nmtsmt.test_numbers]\nmine = fractions:Fraction\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "mine" in registry.names() and registry.get("mine") is Fraction


def test_an_unknown_name_lists_the_known(registry):
    with pytest.raises(InputError, match=r"no number called 'x'.*exact, heavy"):
        registry.get("x")
