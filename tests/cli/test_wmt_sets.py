"""Every command that reads a source, a reference or an output takes test sets in their place."""

import json
import re
import shutil
from pathlib import Path

import pytest
from lxml import etree

from .clean_files import REFERENCE, SOURCE, SYSTEMS
from .conftest import COMMANDS

CHOOSERS = ["translate", "mbr-nbest", "mbr-systems", "combine-apply"]
READERS = [*CHOOSERS, "nmt-generate", "score", "tune", "combine-fit", "evaluate", "ablate"]
READERS += ["knn-build", "knn-tune", "drnmt-train", "drnmt-apply"]


def sgml(kind, name, lines, order=(0, 1, 2)):
    document = '<doc sysid="{}" docid="d{}">\n<seg id="1">{}</seg>\n</doc>\n'
    body = "".join(document.format(name, n, lines[n]) for n in order)
    return f'<{kind} setid="t" srclang="es" trglang="pt">\n{body}</{kind}>\n'


def xml(suite=False):
    """With ``suite``, the second document is a test suite's."""
    texts = {"src": SOURCE, 'ref translator="A"': REFERENCE}
    texts |= {f'hyp system="{name}"': lines for name, lines in SYSTEMS.items()}
    documents = [
        f'<doc id="d{n}">'
        + "".join(
            f'<{tag} lang="{"es" if tag == "src" else "pt"}"><p><seg id="1">{lines[n]}</seg></p>'
            f"</{tag[:3]}>\n"
            for tag, lines in texts.items()
        )
        for n in range(3)
    ]
    extra = '<doc id="s" testsuite="s"><src lang="es"><p><seg id="1">el gato</seg></p></src>'
    documents[1:1] = [extra] * suite
    return f'<dataset id="t">\n{"</doc>".join(documents)}</doc></dataset>\n'


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def as_sgml():
    """Under the plain files' names. The systems have their documents in another order."""
    write("src", sgml("srcset", "ref", SOURCE))
    write("ref", sgml("refset", "ref", REFERENCE))
    for name, lines in SYSTEMS.items():
        write(f"{name}.txt", sgml("tstset", name, lines, (2, 0, 1)))


@pytest.mark.parametrize("name", READERS)
def test_sgml_gives_what_plain_files_give(desk, name):
    clean = desk.clean_result(name)
    as_sgml()
    assert desk.result(name, *["--plain"] * (name in CHOOSERS)) == clean


@pytest.mark.parametrize("name", ["evaluate", "combine-fit"])
def test_one_xml_file_stands_for_all_the_files(desk, name):
    write("t.xml", xml(suite=True))
    command = re.sub(r"a.txt b.txt c.txt|(?<= )(src|ref)\b", "t.xml", COMMANDS[name])
    assert desk.result(command) == desk.clean_result(name)


@pytest.mark.parametrize("name", ["tune", "drnmt-train"])
def test_a_list_may_translate_the_test_suites_too(desk, name):
    clean, rows = desk.clean_result(name), desk.lines("x.nbest")
    later = [f"{int(row[0]) + 1}{row[1:]}" for row in rows[3:]]
    desk.write("x.nbest", [*rows[:3], "1 ||| o gato ||| F0= -9 G= 1 2 ||| -9", *later])
    for file in ("src", "ref"):
        write(file, xml(suite=True))
    assert desk.result(name) == clean


@pytest.mark.parametrize(
    "command",
    [*CHOOSERS, "rerank --nbest x.nbest --weights weights --source src"],
)
def test_a_test_set_is_answered_with_a_submission(desk, command):
    clean = desk.output(command)
    write("src", xml())
    made = desk.result(command, "--name", "ours")
    assert etree.fromstring(made.encode()).xpath("//hyp[@system='ours']//seg/text()") == clean
    if command != "combine-apply":
        shards = (desk.result(command, "--name", "ours", "--shard", s) for s in ("1/2", "2/2"))
        assert "".join(shards) == made


def test_a_submission_can_be_piped_into_evaluate(desk):
    evaluate = "evaluate --systems - --ref ref --lang es-pt --json < made"
    write("made", desk.result("translate"))
    (clean,) = json.loads(desk.result(evaluate))["systems"].values()
    as_sgml()
    write("made", desk.result("translate"))
    assert json.loads(desk.result(evaluate))["systems"] == {"nmtsmt": clean}


def test_other_languages_and_unused_options_stop_a_command(desk):
    desk.stops("translate --model model --name ours < src", "--name has no effect unless")
    as_sgml()
    desk.stops("evaluate --systems a.txt --ref ref --lang es-fr", "ref: ", "is in pt, not fr")
    desk.stops("translate --model model --plain --explain < src", "--plain has no effect")
    desk.stops("mbr --candidates a.txt --per-source 1", "a.txt: it is a test set")
    desk.stops("smt-train", "src: it is a test set", "corpus import")
    desk.stops("tune --nbest x.nbest --ref ref#ref --out ref --force", "is an input")
    desk.edit("src", lambda text: text.replace('"es"', '"de"'))
    desk.stops("translate", "is in de, not es")
    desk.edit("a.txt", lambda text: text.replace('"pt"', '"fr"'))
    desk.stops("combine apply --systems a.txt --model combiner", "is in fr, not pt")


def test_tokenize_takes_either_side_of_a_test_set(desk):
    write("t.xml", xml())
    assert desk.output("tokenize --lang es < t.xml") == SOURCE
    assert desk.output("tokenize --lang es-pt --side target < t.xml") == REFERENCE


def test_tags_are_not_scored(call, shared):
    folder = shared / "faults/sgml"
    files = "--systems", folder / "hyp.es.sgm", "--ref", folder / "ref.es.sgm"
    result = json.loads(call("evaluate", *files, "--lang", "en-es", "--json").stdout)
    assert result["systems"]["mine"]["bleu"] == 0


def test_corpus_import_pairs_sources_with_references(desk):
    command = "corpus import {} --lang es-pt --out out"

    def sets(files):
        return re.findall("^.* (?:come|bebe) .*$", desk.result(command.format(files)), re.M)

    write("t.xml", xml(suite=True))
    write("src.sgm", sgml("srcset", "ref", SOURCE))
    write("ref.sgm", sgml("refset", "ref", REFERENCE, (2, 1, 0)))
    assert sets("t.xml") == sets("ref.sgm src.sgm") == (pairs := sets("pairs.tsv"))
    assert sorted(pairs) == sorted([*SOURCE, *REFERENCE])
    assert "1 in a test suite" in desk.result(command.format("t.xml"))
    desk.stops(command.format("src.sgm"), "there is no es-pt pair")


def test_a_combiner_that_was_fitted_on_dev_files_takes_test_files(desk):
    clean = desk.result("combine-apply", "--explain")
    for name in SYSTEMS:
        for part in ("dev", "test"):
            shutil.copy(f"{name}.txt", f"{part}.{name}.txt")
    fit = "combine fit --source src --ref ref --lang es-pt --no-report --out fitted --systems"
    desk.result(f"{fit} dev.a.txt dev.b.txt dev.c.txt")
    apply = "combine apply --source src --model fitted --explain --systems"
    assert desk.result(f"{apply} test.c.txt test.a.txt test.b.txt") == clean
    assert '"system": "b"' in desk.result(f"{apply} test.b.txt")

    # The names that version 0.1 gave these files still serve, in a model and in a table.
    desk.write("qe", ["dev.a\tdev.b", "1\t2", "2\t1", "3\t1"])
    desk.result(f"{fit} dev.a.txt dev.b.txt --scores qe")
    desk.result(f"{fit} dev.a=a.txt dev.b=b.txt dev.c=c.txt")
    old = desk.result(f"{apply} dev.a.txt dev.b.txt dev.c.txt")
    assert old.replace("dev.", "") == clean


def test_tokenize_checks_a_test_set_s_language(desk):
    write("t.xml", xml())
    assert desk.output("tokenize --lang pt --side target < t.xml") == REFERENCE
    desk.stops("tokenize --lang pt < t.xml", "its source is in es, not pt", "--side target")
    write("t.sgm", sgml("refset", "ref", REFERENCE))
    desk.stops("tokenize --lang pt < t.sgm", "holds no source", "corpus import")


def test_a_submission_is_detokenised_by_segment_or_not_at_all(desk):
    write("src", sgml("srcset", "ref", SOURCE))
    write("t.sgm", sgml("tstset", "a", ["O &amp;quot; gato &amp;quot; &amp;lt; 3 ."] * 3))
    desk.stops("detokenize --lang pt < t.sgm", "XML or SGML", "nmtsmt mbr")
    lines = desk.output("mbr --systems t.sgm --source src --form moses --lang es-pt")
    assert '<seg id="1">O "gato" &lt; 3.</seg>' in lines


@pytest.mark.parametrize("files", ["--nbest x.nbest", "--systems ref"])
def test_a_file_without_the_test_suites_is_told_of_them(desk, files):
    write("t.xml", xml(suite=True))
    desk.stops(f"merge {files} --source t.xml", "4 segments", "test suites count too")
