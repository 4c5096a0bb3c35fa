"""What the demo's real models keep of text that is unlike their training text."""

import json
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import polib
import pytest

import nmtsmt
from nmtsmt.metrics.report import corpus_scores

django = pytest.importorskip("django", reason='needs pip install ".[demo]"')

SYSTEMS = ("smt", "nmt", "r2l1", "combined")
LAW = (
    "La ley de 2017 del Gobierno de Gales otorgó a la Asamblea de Gales el poder de cambiar su "
    "nombre."
)
SPANS = [
    *("%s", "%(task_type)s", "%1$d", "{0}", "{cantidad:d}", "{{ nombre }}", "%{total}", "${sitio}"),
    *("&copy;", "example.org/ayuda", "https://example.org/página?id=4&l=es", "ayuda@example.org"),
    *("/etc/nuevo/archivo.conf", "`guardar cambios`", "Ctrl+S", "👍🏽", "🇧🇷", "東京", "Иван"),
]
TAGS = [('<a class="enlace" href="ayuda.html">', "</a>"), ('<b id="nuevo">', "</b>")]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "work"
    nmtsmt.run("demo", folder, {"report": False})
    return folder


@pytest.fixture(scope="module")
def translate(work):
    translator = nmtsmt.Translator(work / "model", threads=1)
    return lambda lines, system="combined": list(translator.translate(lines, system))


@pytest.fixture(scope="module")
def sentences(work):
    lines = nmtsmt.read_lines(work / "sets/source.dev.txt")
    return [line for line in lines if re.fullmatch(r"[A-Z][a-záéíóúñ ]{25,70}\.", line)]


def test_tuning_on_the_published_list_gives_the_run_s_figure(work, call):
    files = ["--nbest", work / "nbest/dev.nbest.gz", "--ref", work / "sets/reference.dev.txt"]
    files += ["--source", work / "sets/source.dev.txt", "--start", work / "model/weights.txt"]
    said = call("tune", *files, "--lang", "es-pt", "--out", "weights").stderr
    run = json.loads((work / "results.json").read_bytes())["systems"]["combined"]["dev"]["bleu"]
    start, tuned = (
        float(re.search(rf"([\d.]+) with the {w}", said)[1]) for w in ("start", "tuned")
    )
    # The run checks and chooses by sentence, whereas the list is by line.
    assert start == pytest.approx(run, abs=0.5) and tuned > run - 1


def test_translate_and_the_published_list_give_the_run_s_outputs(work, translate, call):
    sources = list(nmtsmt.read_lines(work / "sets/source.test.txt"))
    for system in SYSTEMS:
        assert translate(sources, system) == [
            *nmtsmt.read_lines(work / f"outputs/{system}.test.txt")
        ]
    files = ["--nbest", work / "nbest/test.nbest.gz", "--source", work / "sets/source.test.txt"]
    result = call("rerank", *files, "--weights", work / "model/weights.txt", "--lang", "es-pt")
    pairs = zip(
        result.stdout.splitlines(),
        nmtsmt.read_lines(work / "outputs/combined.test.txt"),
        strict=True,
    )
    assert sum(again == output for again, output in pairs) >= 0.97 * len(sources)


@pytest.mark.parametrize("checks", [True, False])
def test_the_reranker_keeps_an_unfamiliar_sentence_whole(work, checks):
    (text,) = nmtsmt.Translator(work / "model", checks=checks).translate([LAW], "combined")
    assert len(text.split()) >= 16 and "2017" in text and text.count("Gales") == 2


def test_on_news_the_default_is_as_good_as_its_best_part(translate, shared):
    sources, references = (
        list(nmtsmt.read_lines(shared / f"data/es-pt/news.{side}.xz"))[:300]
        for side in ("es", "pt")
    )
    combined, smt = translate(sources), translate(sources, "smt")
    bleu = [corpus_scores(texts, [references], "pt")["bleu"] for texts in (combined, smt)]
    assert bleu[0] >= bleu[1] - 0.3
    assert all(2 * len(t.split()) >= len(s.split()) for s, t in zip(sources, combined, strict=True))


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_paragraph_is_its_sentences(translate, sentences, system):
    paragraphs = [sentences[start : start + 4] for start in range(0, 16, 4)]
    apart = [" ".join(translate(paragraph, system)) for paragraph in paragraphs]
    assert translate(map(" ".join, paragraphs), system) == apart


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_span_comes_out_once_and_tags_stay_nested(translate, sentences, system):
    draw, lines, put = random.Random(0), [], []
    for sentence in draw.choices(sentences, k=60):
        words, spans = sentence[:-1].split(), draw.sample(SPANS, draw.randint(1, 3))
        for span in spans:
            words.insert(draw.randint(0, len(words)), span)
        depth = draw.randint(0, 2)
        ends = sorted(draw.randrange(len(words)) for _ in range(2 * depth))
        for level in reversed(range(depth)):
            words[ends[level]] = TAGS[level][0] + words[ends[level]]
            words[ends[~level]] += TAGS[level][1]
        lines.append(" ".join(words) + ".")
        put.append(spans)
    tag = re.compile("|".join(re.escape(part) for pair in TAGS for part in pair))
    for line, spans, text in zip(lines, put, translate(lines, system), strict=True):
        assert [text.count(span) for span in spans] == [line.count(span) for span in spans], text
        assert tag.findall(text) == tag.findall(line), text


@pytest.mark.parametrize("system", ["nmt", "combined"])
def test_a_catalogue_passes_msgfmt(translate, system, tmp_path):
    if not shutil.which("msgfmt"):
        pytest.skip("needs gettext's msgfmt")
    catalogue = polib.POFile()
    catalogue.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    files = sorted(Path(django.__file__).parent.glob("**/locale/es/LC_MESSAGES/django.po"))
    entries = (entry for file in files for entry in polib.pofile(file))
    texts = sorted({e.msgstr for e in entries if "python-format" in e.flags and e.msgstr})
    for text, translation in zip(texts, translate(texts, system), strict=True):
        catalogue.append(polib.POEntry(msgid=text, msgstr=translation, flags=["python-format"]))
    catalogue.save(tmp_path / "pt.po")
    command = ["msgfmt", "--check-format", "--use-fuzzy", "-o", "pt.mo", "pt.po"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert len(texts) > 100 and result.returncode == 0, result.stderr


@pytest.mark.parametrize("system", ["smt", "combined"])
@pytest.mark.parametrize(
    ("line", "form"),
    [
        ("LA CARPETA NO EXISTE.", str.upper),
        ("la carpeta no existe.", str.lower),
        ("    - La carpeta no existe.  ", "    - {}  ".format),
        ("\t2. La carpeta no existe.", "\t2. {}".format),
        ("La carpeta no existe.\nLa carpeta no existe.\n", "{0}\n{0}\n".format),
        ("La car\u00adpeta no existe.", str),
        ("La \u200fcarpeta no existe.", str),
    ],
)
def test_case_marks_and_white_space_come_back(translate, system, line, form):
    plain, text = translate(["La carpeta no existe.", line], system)
    assert plain == "A pasta não existe." and text.replace("\u200f", "") == form(plain)


def test_an_accelerator_and_an_icu_message_keep_their_syntax(translate):
    message = "{n, plural, one {Hay # archivo} other {Hay # archivos}}"
    accelerated, plural = translate(["_Archivo", message])
    assert accelerated == "_Arquivo"
    assert re.sub(r"\w+ #", "#", plural) == "{n, plural, one {# arquivo} other {# arquivos}}"


def test_a_user_s_pattern_is_kept(work, call):
    line, options = "Abra la carpeta [[la carpeta]].\n", ["--model", work / "model"]
    assert (
        "[[la carpeta]]"
        in call("translate", *options, "--protect", r"\[\[.*?\]\]", stdin=line).stdout
    )
    result = call("translate", *options, "--protect", "(", stdin=line)
    assert result.returncode == 2 and "'('" in result.stderr and not result.stdout


@pytest.mark.parametrize("end", [".", ""])
def test_a_long_line_is_translated_whole(translate, end):
    (text,) = translate([" ".join(f"El usuario {n} no existe{end}" for n in range(1000, 1300))])
    assert sorted(re.findall(r"\d+", text)) == list(map(str, range(1000, 1300)))
    assert Counter(text.split())["usuário"] >= 250


def test_nmt_generate_keeps_spans_and_sentences(work, call):
    line = "La carpeta no existe. Visite https://example.org/ayuda ahora.\n"
    result = call("nmt", "generate", "--model", work / "model/nmt/l2r1", "--nbest", 3, stdin=line)
    rows = [row.split(" ||| ")[1] for row in result.stdout.splitlines()]
    assert len(rows) == 3 and all(row.count("https://example.org/ayuda") == 1 for row in rows)
    assert rows[0].startswith("A pasta não existe. ")
