import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.manifest import read_manifest, write_manifest

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))


@given(st.dictionaries(TEXT, TEXT | st.integers() | st.lists(st.booleans())))
def test_a_later_version_reads_what_was_written(tmp_path, content):
    write_manifest(tmp_path / "m.json", "kind", 1, {"content": content})
    assert read_manifest(tmp_path / "m.json", "kind", 2)["content"] == content


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ('{\n"format": ', "line 2: not JSON"),
        ("[]", "its format is not 'kind'"),
        ('{"format": "other", "version": 1}', "its format is not 'kind'"),
        ('{"format": "kind"}', "version None"),
        ('{"format": "kind", "version": 2}', "version 2.*up to version 1"),
        pytest.param("[" * 500_000, "100 levels", id="nesting"),
        pytest.param("1" * 5000, "too many digits", id="number"),
    ],
)
def test_other_files_are_refused(tmp_path, text, cause):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(InputError, match=rf"m\.json.*{cause}"):
        read_manifest(tmp_path / "m.json", "kind", 1)
