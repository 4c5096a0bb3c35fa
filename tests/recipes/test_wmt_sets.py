"""A recipe's sets, further references and outside outputs in WMT's XML or SGML."""

from pathlib import Path

import pytest

from nmtsmt import InputError, read_lines
from nmtsmt.recipes.run import dry_run

WORDS = {
    "src": "el gato come",
    "A": "o gato come",
    "B": "um gato come",
    "x": "o cão",
    "y": "o rato",
}
SETTINGS = {"data.dir": ".", "selectors": ["mbr"], "report": False, "checks": False}


def lines(who, part):
    return [f"{WORDS[who]} {part} {number}" for number in range(3)]


def xml(part):
    tags = {"src": 'src lang="es"'} | {n: f'ref lang="pt" translator="{n}"' for n in "AB"}
    tags["x"] = 'hyp lang="pt" system="x"'
    text = '<{}><p><seg id="1">{}</seg></p></{}>'
    documents = [
        f'<doc id="d{n}">'
        + "".join(text.format(tag, lines(who, part)[n], tag[:3]) for who, tag in tags.items())
        for n in range(3)
    ]
    suite = f'<doc id="s" testsuite="s">{text.format(tags["src"], "no", "src")}'
    return f'<dataset id="t">{"</doc>".join([suite, *documents])}</doc></dataset>'


def sgml(kind, who, part, order=(0, 1, 2)):
    document = '<doc sysid="{}" docid="d{}"><seg id="1">{}</seg></doc>\n'
    body = "".join(document.format(who, n, lines(who, part)[n]) for n in order)
    return f'<{kind} setid="t" srclang="es" trglang="pt">\n{body}</{kind}>\n'


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "dev.xml": xml("dev"),
        "y.dev": "\n".join(["suite", *lines("y", "dev")]),
        "test.es.sgm": sgml("srcset", "src", "test"),
        "both.xml": xml("test"),
        "y.test": sgml("tstset", "y", "test", (2, 0, 1)),
        "B.test": sgml("refset", "B", "test", (1, 2, 0)),
        "more.es": "\n".join(lines("src", "more")),
        "more.pt": "\n".join(lines("A", "more")),
        "y.more": sgml("tstset", "y", "more"),
        "more.xml": xml("more"),
    }
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    outputs = {"x.outputs.dev": "dev.xml", "x.outputs.test": "both.xml#x"}
    outputs |= {f"y.outputs.{part}": f"y.{part}" for part in ("dev", "test", "more")}
    outputs["x.outputs.more"] = "y.more"
    sets = {"data.tests": ["test", "more"], "data.files.test.pt": "both.xml#A"}
    sets |= {"data.references.test": "B.test", "data.references.more": "more.xml#B"}
    return SETTINGS | sets | {f"outside.{key}": file for key, file in outputs.items()}


def test_sets_references_and_outputs_are_joined(settings, run_inline):
    run_inline("outside", "work", settings)
    for part in ("dev", "test", "more"):
        found = [list(read_lines(path)) for path in Path("work/sets").glob(f"*.{part}.txt")]
        assert sorted(found) == sorted(lines(who, part) for who in ("src", "A", "B"))
        assert list(read_lines(f"work/outputs/y.{part}.txt")) == lines("y", part)
    assert list(read_lines("work/outputs/x.test.txt")) == lines("x", "test")


@pytest.mark.parametrize("file", ["dev.xml", "B.test", "y.test", "more.xml"])
def test_another_language_stops_a_dry_run(settings, file):
    assert dry_run("outside", "work", settings)
    Path(file).write_bytes(Path(file).read_bytes().replace(b'"pt"', b'"fr"'))
    with pytest.raises(InputError, match=f"{file}: its .* is in fr, not pt"):
        dry_run("outside", "work", settings)
