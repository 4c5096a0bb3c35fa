import json
import random
import re

import pytest
import sacrebleu

from nmtsmt.analysis.figures import Bars, Curves, Table
from nmtsmt.analysis.plot_files import claim_plots, has_plots, write_plots
from nmtsmt.analysis.report import sentences as packing
from nmtsmt.analysis.report.files import ReportFiles
from nmtsmt.analysis.report.page import Page, write_report
from nmtsmt.analysis.report.sentences import Sentences, sentence_data

MARKUP = "</script><script>window.ran = 1</script><!-- <img src=x onerror=window.ran=1> &amp;"


def many_sentences(count, systems, words):
    generator = random.Random(0)
    vocabulary = [f"palavra{number}" for number in range(999)]

    def lines():
        return [" ".join(generator.choices(vocabulary, k=words)) for _ in range(count)]

    outputs = {f"system{number}": lines() for number in range(systems)}
    return Sentences("test", range(1, count + 1), lines(), [lines()], outputs)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """3,000 long sentences of 12 systems, which would take 14 MB, and markup wherever text goes."""
    big = many_sentences(3000, 12, 30)
    big.sources[2500] = f"Ação {MARKUP}"
    big.outputs["system0"][2500] = "o gato preto dorme 東京都"
    big.outputs["system1"][2500] = "o cão muito preto dorme 東京駅"
    reasons = [
        {"origins": [MARKUP], "rival": MARKUP, "rival_name": "runner-up", "margins": [1.5, -0.25]},
        {"pieces": [[MARKUP, MARKUP], ["b", "c"]]},
    ]
    outputs = {"result": ["a b", "c d"], MARKUP: ["a b", "c x"]}
    small = Sentences(
        MARKUP, [1, "x"], ["s", ""], [["a b", "c d"]], outputs, reasons, [MARKUP, "LM"]
    )
    figures = [
        Table(MARKUP, [MARKUP, "n"], [[MARKUP, 1.0], ["b", None]], f"{MARKUP}\n{MARKUP}"),
        Bars(MARKUP, "$x", {"_a": {MARKUP: 1, r"$\x$ 東京": -2}}, note=MARKUP),
    ]
    folder = tmp_path_factory.mktemp("report")
    write_report(
        ReportFiles(folder, (), False),
        Page(MARKUP, MARKUP, {"Scores": figures, "Absent": []}, [big, small]),
    )
    return folder / "report.html"


def test_it_stays_under_ten_megabytes(report):
    assert 5e6 < report.stat().st_size < 10e6
    html = report.read_text()
    assert html.count("<script") == 2
    assert "Absent" not in html


def test_it_works_offline_in_chromium_and_text_stays_text(report, browser):
    page = browser.new_page(viewport={"width": 380, "height": 800})
    faults, requests = [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    articles = page.locator("article")
    assert page.text_content("h1") == page.text_content("td") == MARKUP
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    assert re.match(r"3,000 of 3,000 sentences.* of 12 outputs", page.text_content("#count"))
    page.click("#more")
    assert articles.count() == 60

    page.fill("#search", "AC\u0327ÃO </script>")
    assert articles.count() == 1
    assert page.text_content("article dd") == f"Ação {MARKUP}"
    assert page.locator("ins").all_text_contents() == ["gato", "都"]
    assert page.locator("del").all_text_contents() == ["cão muito", "駅"]
    page.click("article summary")
    page.wait_for_selector("article details dt")
    page.fill("#search", "#7")
    assert page.text_content("article dt") == "#7"
    page.fill("#search", "")

    page.select_option("#set", "1")
    assert page.locator(".margins span").all_text_contents() == [MARKUP, "+1.50", "LM", "−0.25"]
    page.select_option("#order", "-1")
    assert page.text_content("article dt") == "#x"
    page.check("#changed")
    assert articles.count() == 1
    assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 380]
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]


def test_what_does_not_fit_is_cut_from_the_end(monkeypatch):
    monkeypatch.setattr(packing, "_MOST_BYTES", 9000)
    data = sentence_data([many_sentences(100, 3, 5), many_sentences(2, 3, 5)])
    long, short = json.loads(data)
    assert 8000 < len(data) < 9300
    assert (long["systems"], long["allSegments"]) == (["system0", "system1"], 100)
    assert [row[0] for row in long["rows"]] == list(range(1, len(long["rows"]) + 1))
    assert (len(short["systems"]), len(short["rows"])) == (3, 2)


def test_plots_replace_only_earlier_plots(tmp_path):
    first, second = (Curves(title, "x", "y", {"": [(1, 2)]}) for title in ("A / ../b", "C"))
    (tmp_path / "mine.pdf").touch()
    write_plots(claim_plots(tmp_path, (), (), False), [first, first], [b"1", b"2"], "one")
    assert {path.name for path in tmp_path.glob("a-b*")} == {"a-b.pdf", "a-b-2.pdf"}
    write_plots(claim_plots(tmp_path, (), (), False), [second], [b"3"], "two")
    assert {path.name for path in tmp_path.glob("*.pdf")} == {"c.pdf", "mine.pdf"}
    assert (has_plots(tmp_path, "one"), has_plots(tmp_path, "two")) == (False, True)
    (tmp_path / "c.pdf").unlink()
    assert not has_plots(tmp_path, "two")


def test_combine_fit_reports_its_held_out_output(command, tmp_path):
    generator = random.Random(0)
    reference = many_sentences(60, 0, 9).sources
    for name, rate in {"ref": 0, "a": 0.2, "b": 0.2, "c": 0.25, "d": 0.3}.items():
        lines = (
            " ".join(word if generator.random() >= rate else name for word in line.split())
            for line in reference
        )
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
    arguments = ["--systems", *"abcd", "--source", "ref", "--ref", "ref", "--lang", "es-pt"]
    command("combine", "fit", *arguments, "--out", "model", "--fuse", "--threads", 1)
    html = (tmp_path / "model.report.html").read_text()
    (data,) = json.loads(re.search('type="application/json">(.*)</script>', html)[1])
    fitted = json.loads((tmp_path / "model/combiner.json").read_text())["report"]
    assert data["systems"][:2] == [fitted["mode"], fitted["best_system"]]
    bleu = sacrebleu.corpus_bleu([row[4][0] for row in data["rows"]], [reference]).score
    assert bleu == pytest.approx(fitted["methods"][fitted["mode"]]["bleu"]["score"])
    assert f">{bleu:.2f}<" in html
    assert (tmp_path / "model.plots/oracle-bleu.pdf").read_bytes().startswith(b"%PDF")
