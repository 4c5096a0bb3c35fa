"""Every format matches its language labels in the same way."""

import json

import pytest


def files(kind, codes):
    """One unit, whose text in each language is that language's code."""
    if kind == "po":
        entry = 'msgid ""\nmsgstr "Language: {0}\\n"\n\nmsgid "en"\nmsgstr "{0}"\n'
        return {f"{n}.po": entry.format(code) for n, code in enumerate(codes)}
    codes = ["en", *codes]
    variants = "".join(f'<tuv xml:lang="{code}"><seg>{code}</seg></tuv>' for code in codes)
    contents = {
        "tmx": f"<tmx><tu>{variants}</tu></tmx>",
        "tsv": "\t".join(codes) + "\n" + "\t".join(f"{code}!" for code in codes),
        "jsonl": json.dumps({code: code for code in codes}),
    }
    return {f"a.{kind}": contents[kind]}


@pytest.mark.parametrize("kind", ["tmx", "po", "tsv", "jsonl"])
@pytest.mark.parametrize(
    ("wanted", "codes", "taken", "warned"),
    [
        ("zh", "zh-TW zh-CN", "zh-CN", True),
        ("zh-Hans", "zh-TW zh-CN", "zh-CN", False),
        ("zh-CN", "zh-Hant zh-Hans", "zh-Hans", False),
        ("zho_Hant", "zh-CN zh-HK zh-TW", "zh-TW", True),
        ("pt", "pt-PT pt-BR", "pt-BR", True),
        ("pt-br", "pt pt-PT pt_BR", "pt_BR", False),
        ("es", "deu spa", "spa", False),
        ("spa", "de es-ES", "es-ES", False),
    ],
)
def test_the_closest_label_is_taken(read, caplog, kind, wanted, codes, taken, warned):
    for order in (codes.split(), codes.split()[::-1]):
        ((_, target),) = read(files(kind, order), ("eng", wanted))
        assert target.rstrip("!") == taken
        assert (f"was taken as {wanted}" in caplog.text) == warned


@pytest.mark.parametrize("kind", ["tmx", "po", "tsv", "jsonl"])
def test_plain_zh_does_not_take_traditional_chinese(call, tmp_path, kind):
    ((name, content),) = files(kind, ["zh-TW"]).items()
    (tmp_path / name).write_text(content)
    result = call("corpus", "import", name, "--lang", "en-zh", "--out", "out")
    assert result.returncode == 2
    assert "zh-tw" in result.stderr.lower()


def test_a_header_of_three_letter_codes_decides_the_direction(call, tmp_path):
    (tmp_path / "a.tsv").write_text("spa\teng\nBuenas tardes.\tGood afternoon.\n")
    assert call("corpus", "import", "a.tsv", "--lang", "en-es", "--out", "out").returncode == 0
    assert (tmp_path / "out/train.en").read_text() == "Good afternoon.\n"
