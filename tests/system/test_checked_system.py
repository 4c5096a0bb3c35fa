"""Checks and sentences in a system, with generators and selectors whose answers are known."""

import json

import pytest

import nmtsmt
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines
from nmtsmt.system.components import Components
from nmtsmt.system.description import Description, GeneratorSpec, SelectorSpec

TRAIN, BUS = "El tren sale a las ocho de la estación.", "El autobús llega tarde a la ciudad."
GOOD = {TRAIN: "The train leaves the station at eight.", BUS: "The bus arrives late in the city."}
LOOP = "The the the the the the the the the the the the the the the the the."


class Table(nmtsmt.Generator):
    def __init__(self, rows: dict[str, list[str]]):
        self.rows = rows

    def generate(self, sources):
        return [self.rows.get(source, [""]) for source in sources]


class Quick(Table):
    def best(self, sources, first_id):
        return NBest.from_lists([rows[:1] for rows in self.generate(sources)], first_id=first_id)


class Shortest(nmtsmt.Selector):
    def select(self, nbest, sources):
        return [min(texts, key=len) for texts in nbest.lists()]


class Inventive(nmtsmt.Selector):
    def select(self, nbest, sources):
        return [
            LOOP if "tren" in source else "The bus gets to the city late." for source in sources
        ]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    kinds = {"table": Table, "quick": Quick, "shortest": Shortest, "inventive": Inventive}
    real = Components._kind
    monkeypatch.setattr(
        "nmtsmt.system.components.Components._kind",
        lambda self, spec: kinds.get(spec.kind) or real(self, spec),
    )


def model(folder, lists, kind="table", selector="shortest", outside=(), **keys):
    generators = [GeneratorSpec.of_system(kind, n, settings={"rows": r}) for n, r in lists.items()]
    generators += [GeneratorSpec.of_system("outside", name, view="supplied") for name in outside]
    chooser = SelectorSpec(kind=selector, name="combined", lists=(*lists, *outside))
    languages = {"source_language": "es", "target_language": "en"}
    Description(
        **languages, generators=generators, selectors=[chooser], best="combined", **keys
    ).save(folder)
    return folder


@pytest.mark.parametrize("kind", ["table", "quick"])
def test_a_generator_alone_gives_its_first_row_that_passes(tmp_path, kind):
    lists = {"a": {TRAIN: [LOOP, "Eight.", GOOD[TRAIN]], BUS: [GOOD[BUS], LOOP]}}
    folder = model(tmp_path, lists, kind)
    found = list(nmtsmt.Translator(folder).explain([TRAIN, "", BUS], "a"))
    assert found == [(GOOD[TRAIN], []), ("", []), (GOOD[BUS], [])]
    assert list(nmtsmt.Translator(folder, checks=False).translate([TRAIN], "a")) == [LOOP]


def test_a_row_that_fails_loses_unless_the_checks_are_off(tmp_path, call):
    lists = {"a": {TRAIN: ["Eight."]}, "b": {TRAIN: [GOOD[TRAIN]]}}
    folder = model(tmp_path / "checked", lists)
    assert call("translate", "--model", folder, stdin=TRAIN).stdout == f"{GOOD[TRAIN]}\n"
    assert call("translate", "--model", folder, "--no-checks", stdin=TRAIN).stdout == "Eight.\n"
    folder = model(tmp_path / "plain", lists, checks=False)
    assert call("translate", "--model", folder, stdin=TRAIN).stdout == "Eight.\n"


def test_a_line_is_flagged_if_all_rows_of_one_of_its_sentences_fail(tmp_path, call):
    folder = model(tmp_path / "model", {"a": {TRAIN: [LOOP], BUS: [GOOD[BUS]]}})
    result = call("translate", "--model", folder, "--explain", stdin=f"{BUS} {TRAIN}\n{BUS}\n")
    first, second = map(json.loads, result.stdout.splitlines())
    assert "loop" in first["flags"] and second == {"text": GOOD[BUS], "flags": []}
    assert "1 of 2 lines are flagged (1 " in result.stderr


def test_each_sentence_gets_its_own_choice(tmp_path):
    longer = {source: text.replace(".", " today.") for source, text in GOOD.items()}
    a, b = ({TRAIN: [x[TRAIN]], BUS: [y[BUS]]} for x, y in ((GOOD, longer), (longer, GOOD)))
    translator, line = nmtsmt.Translator(model(tmp_path, {"a": a, "b": b})), f" {TRAIN}  {BUS}"
    assert list(translator.translate([line])) == [f" {GOOD[TRAIN]}  {GOOD[BUS]}"]
    (nbest,) = translator.nbest(["", line], 5, first_id=7)
    assert nbest.first_id == 7
    assert nbest.lists() == [[""], [f" {t[TRAIN]}  {t[BUS]}" for t in (GOOD, longer)]]


def test_an_outside_system_s_line_is_taken_whole(tmp_path):
    folder = model(tmp_path, {"a": {s: [text] for s, text in GOOD.items()}}, outside=["llm"])
    joined = "The train leaves the station at eight; the bus is late in the city."
    found = nmtsmt.Translator(folder).translate(
        [f"{TRAIN} {BUS}"] * 2, outputs={"llm": [joined, "503"]}
    )
    assert list(found) == [joined, " ".join(GOOD.values())]


def test_a_selector_s_own_text_is_checked_too(tmp_path):
    folder = model(tmp_path, {"a": {s: [text] for s, text in GOOD.items()}}, selector="inventive")
    found = list(nmtsmt.Translator(folder).translate([TRAIN, BUS]))
    assert found == [GOOD[TRAIN], "The bus gets to the city late."]


def test_an_open_file_s_line_ends_are_not_part_of_the_text(tmp_path):
    translator = nmtsmt.Translator(model(tmp_path / "model", {"a": {BUS: [GOOD[BUS]]}}))
    write_lines(tmp_path / "in", [BUS])
    with (tmp_path / "in").open(encoding="utf-8") as file:
        assert list(translator.translate(file)) == [GOOD[BUS]]
    assert list(translator.translate([f"{BUS}\n"])) == [f"{GOOD[BUS]}\n"]


@pytest.mark.parametrize("checks", [True, False])
def test_a_run_checks_reports_and_stores_its_keys(tmp_path, run_inline, checks):
    sources = [f"{source[:-1]} {n}." for n in range(10, 20) for source in GOOD]
    references = [f"{text[:-1]} {n}." for n in range(10, 20) for text in GOOD.values()]
    settings = {"checks": checks, "selectors": "mbr", "data.tests": "dev"}
    settings |= {"source": "es", "target": "en", "data.dir": tmp_path, "protect": "Xq+"}
    junk = [LOOP, *references[1:]]
    outputs = {"a": [LOOP, LOOP, *junk[2:]], "b": [LOOP, LOOP, *junk[2:]], "c": junk}
    for name, lines in {"dev.es": sources, "dev.en": references, **outputs}.items():
        write_lines(tmp_path / name, lines)
    settings |= {f"outside.{name}.outputs.dev": tmp_path / name for name in outputs}
    run_inline("outside", tmp_path / "work", settings)
    chosen = list(nmtsmt.read_lines(tmp_path / "work/outputs/mbr.dev.txt"))
    assert chosen[1] == (references[1] if checks else LOOP)
    stored = json.loads((tmp_path / "work/model/system.json").read_bytes())
    assert (stored["checks"], stored["protect"]) == (checks, ["Xq+"])
    report = (tmp_path / "work/report.html").read_text()
    assert "Length ratio" in report and ("where no candidate of" in report) == checks
