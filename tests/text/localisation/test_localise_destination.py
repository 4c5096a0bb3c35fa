import pytest

from nmtsmt import InputError, translate_file

CATALOGUE = "".join(f'msgid "texto {number}"\nmsgstr ""\n\n' for number in range(300))


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "in.po").write_text(CATALOGUE)
    return path


def test_only_its_own_unedited_result_is_replaced(source, scripted):
    out = source.with_name("out.po")
    translate_file(scripted(), source, out)
    translate_file(scripted({"texto 1": "novo"}), source, out)
    out.write_text(reviewed := out.read_text().replace('"novo"', '"revisto"'))
    with pytest.raises(InputError, match=r"out\.po: is in the way"):
        translate_file(translator := scripted(), source, out)
    assert out.read_text() == reviewed and "revisto" in reviewed and not translator.asked
    translate_file(scripted(), source, out, force=True)
    assert "revisto" not in out.read_text() and source.read_text() == CATALOGUE


def test_a_file_that_was_filled_in_place_stays_its_owners(source, scripted):
    source.chmod(0o640)
    assert translate_file(scripted(), source, source).filled == 300
    assert source.stat().st_mode & 0o777 == 0o640
    (template := source.with_name("in.pot")).write_text(CATALOGUE)
    with pytest.raises(InputError, match="is in the way"):
        translate_file(scripted(), template, source)


@pytest.mark.parametrize("name", ["in.po", "out.po"])
@pytest.mark.parametrize(("system", "asked"), [(None, 50), ("other", 300)])
def test_an_interrupted_run_is_continued(source, scripted, name, system, asked):
    def interrupted(text):
        if text == "texto 260":
            raise KeyboardInterrupt
        return text.upper()

    translate_file(scripted(), source, whole := source.with_name("whole.po"))
    with pytest.raises(KeyboardInterrupt):
        translate_file(scripted(otherwise=interrupted), source, out := source.with_name(name))
    assert source.read_text() == CATALOGUE and out.exists() == (out == source)
    translate_file(translator := scripted(), source, out, system)
    assert len(translator.asked) == asked and out.read_text() == whole.read_text()
    assert not list(source.parent.glob(".*"))


def test_a_file_that_is_saved_meanwhile_is_kept(source, scripted):
    def saving(text):
        source.write_text("# mine\n")
        return text

    with pytest.raises(InputError, match="changed during the translation"):
        translate_file(scripted(otherwise=saving), source, source)
    assert source.read_text() == "# mine\n"
