"""What each release stored still opens, and gives what it gave then. See store.py."""

import json
import re
import shlex
import tarfile
from pathlib import Path

import pytest

import nmtsmt
from nmtsmt.llm.cache import AnswerCache, digest
from nmtsmt.nmt.huggingface.languages import saved_languages
from nmtsmt.recipes.run import dry_run

for package in ("faiss", "gensim", "transformers"):
    pytest.importorskip(package, reason='needs pip install ".[usmt,wmt23]"')

ROOT = Path(__file__).parents[2]
ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))
# In 0.1.0, a line's samples depended on its number.
SAMPLED = "wmt23/model --system (mbr|two-stage|kbmira|combined)"


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def words(text):
    """Numbers may differ in their last digits on another processor."""
    return [float(w) if re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", w) else w for w in text.split()]


def test_commands_print_what_they_printed(stored, call, request):
    replies = json.loads((stored / "replies.json").read_bytes())
    assert replies and all(reply["stdout"].strip() for reply in replies)
    for reply in replies:
        result = call(*shlex.split(reply["command"]), stdin=reply["stdin"])
        assert result.returncode == 0, result
        if "0.1.0" in request.node.name and re.search(SAMPLED, reply["command"]):
            assert [*map(bool, result.stdout.split("\n"))] == [
                *map(bool, reply["stdout"].split("\n"))
            ]
            continue
        if reply["command"].startswith("translate") and reply["stdin"].islower():
            reply["stdout"] = reply["stdout"].lower()  # 0.1.0 lost a lower-case start.
        assert words(result.stdout) == pytest.approx(words(reply["stdout"]), abs=0.01), result.args


def test_a_work_folder_is_analysed_cleaned_and_continued(stored, call, run_inline):
    work = stored / "wmt19"
    before = json.loads((work / "results.json").read_bytes())["systems"]
    assert {"all", "-LM", "-smt"} <= set(nmtsmt.ablate_run(work, seeds=1).ablations)
    assert call("clean", "--work", work).returncode == 0
    assert any(cached for _, cached in dry_run(stored / "wmt19.yaml", work))
    after = run_inline(stored / "wmt19.yaml", work, ["report=false"])["systems"]
    assert after["smt"]["test"] == pytest.approx(before["smt"]["test"])


@pytest.mark.parametrize("kind", ["usmt", "wmt23"])
def test_a_recipe_is_planned(stored, kind):
    steps = dry_run(stored / f"{kind}.yaml", stored / kind)
    assert {"usmt": "induce", "wmt23": "fit.two-stage"}[kind] in {step.name for step, _ in steps}


def test_a_wmt23_run_is_ablated_and_its_model_scores_and_joins_a_recipe(stored, call, run_inline):
    assert {"-DRNMT", "-knn.top-p"} < set(nmtsmt.ablate_run(stored / "wmt23", seeds=1).ablations)
    result = call(
        "score", "--model", "wmt23/model", "--nbest", "list.nbest", "--source", "data/test.es"
    )
    assert "DRNMT= " in result.stdout and "MBR= " in result.stdout
    settings = {"outside.wmt19.model": stored / "wmt19/model"}
    settings |= {"outside.wmt23": {"model": stored / "wmt23/model", "system": "drnmt"}}
    settings |= {"data.dir": stored / "data", "selectors": "mbr", "report": False}
    run_inline("outside", stored / "both", settings)
    output = (stored / "both/outputs/wmt23.test.txt").read_text()
    assert output == (stored / "wmt23/outputs/drnmt.test.txt").read_text()


def test_an_imported_corpus_and_a_pretrained_model_s_note_are_read(stored, call):
    result = call("corpus", "import", "pairs.tsv", "--lang", "es-pt", "--out", "data", "--test", 0)
    assert result.returncode == 0 and not (stored / "data/test.es").exists()
    assert saved_languages(stored / "pretrained") == "es-pt"


@pytest.mark.parametrize("stored", ARCHIVES[1:], ids=lambda path: path.name, indirect=True)
def test_an_llm_s_answer_is_found(stored, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(stored / "home"))
    assert AnswerCache().find(digest("?")) == ("O cão vê.", None)


def test_every_format_is_documented_and_each_that_is_read_is_stored():
    page = (ROOT / "docs/runs.md").read_text()
    row = re.compile(r"^\| `(nmtsmt[^`]+)` \| (\d+) \|", re.MULTILINE)
    read, records = (set(row.findall(part)) for part in page.split("## Records"))
    sources = (path.read_text() for path in ROOT.glob("nmtsmt/**/*.py"))
    lines = (line for text in sources for line in text.splitlines())
    naming = (line for line in lines if "FORMAT" in line or "write_manifest(" in line)
    written = {name for line in naming for name in re.findall(r'"(nmtsmt[- ][^"]+)"', line)}
    assert written - {"nmtsmt-format"} == {name for name, _ in read | records}

    found = set()
    for path in ARCHIVES:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.name.endswith(".json") and member.isfile():
                    match json.load(archive.extractfile(member)):
                        case {"format": name, "version": version}:
                            found.add((name, str(version)))
    assert read <= found


@pytest.mark.parametrize("stored", ARCHIVES[:1], ids=lambda path: path.name, indirect=True)
def test_every_system_takes_a_glossary_and_a_memory(stored):
    (stored / "terms.tsv").write_text("es\tpt\nperro\tSnoopy\n")
    (stored / "memory.tsv").write_text("Buenos días.\tBom dia.\n")
    known = {"glossary": stored / "terms.tsv", "memory": stored / "memory.tsv"}
    for kind in ("wmt19", "usmt", "wmt23"):
        translator = nmtsmt.Translator(stored / kind / "model", threads=1, **known)
        for system in translator.systems:
            first, second = translator.translate(["El perro ve un gato.", "Buenos días."], system)
            assert "Snoopy" in first and second == "Bom dia.", (kind, system)
