"""The commands and functions that choose leave out what fails the checks."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from nmtsmt import InputError, Mbr, NBest, Weights, fit_combiner, rerank, tune, write_nbest

LINES = 150
_random = random.Random(0)
WORDS = {
    "".join(_random.choices("bcdfgaeiou", k=5)): "".join(_random.choices("klmnprstaeiou", k=5))
    for _ in range(400)
}


def sentence(words, number):
    return f"{' '.join(words[:3]).capitalize()} %s {' '.join(words[3:])} {number}."


def corpus(seed):
    """Sources, references, and five systems of which a is the best."""
    rng = random.Random(seed)
    lines = [(rng.choices([*WORDS], k=rng.randint(6, 14)), 1000 + n) for n in range(LINES)]

    def translated(rate):
        pick = lambda word: WORDS[rng.choice([*WORDS]) if rng.random() < rate else word]  # noqa: E731
        return [sentence([*map(pick, words)], number) for words, number in lines]

    rates = {"a": 0.05, "b": 0.2, "c": 0.2, "d": 0.2, "e": 0.2}
    return (
        [sentence(*line) for line in lines],
        translated(0),
        {n: translated(r) for n, r in rates.items()},
    )


SOURCES, REFERENCES, SYSTEMS = corpus(0)
JUNK = {
    "preamble": lambda text: f"Sure! Here is the translation into English: {text}",
    "reasoning": lambda text: f"<think>The user wants English. Keep it short.</think> {text}",
    "refusal": lambda text: "I'm sorry, but I can't help with that request.",
    "error": lambda text: "503 Service Unavailable",
    "number": lambda text: text.replace(" 1", " 7"),
    "placeholder": lambda text: text.replace("%s ", ""),
}


@pytest.fixture(scope="module")
def combiners():
    sources, references, systems = corpus(1)
    fused = fit_combiner(systems, sources, [references], "en", fuse=True, threads=1)

    def using(mode):
        report = fused.report.model_copy(update={"mode": mode})
        return replace(fused, model=fused.model.model_copy(update={"report": report}))

    return {mode: using(mode) for mode in ("best", "selection", "fusion")}


@pytest.fixture
def run(call, combiners):
    """Write the files, with these systems changed, and run a command on them."""

    def run(command, mode="selection", status=0, **changed):
        for name, lines in ({"src": SOURCES, "ref": REFERENCES} | SYSTEMS | changed).items():
            Path(name).write_text("".join(f"{line}\n" for line in lines))
        combiners[mode].save("model")
        result = call(*command.split())
        assert result.returncode == status, result.stderr
        return result.stdout.splitlines(), result.stderr

    return run


ALL = "--systems a b c d e"
APPLY = "combine apply --model model --threads 1"
CHOOSERS = [f"{APPLY} {ALL}", f"mbr --threads 1 {ALL}"]
source_or_none = pytest.mark.parametrize("source", ["", "--source src --lang es-en"])


@source_or_none
@pytest.mark.parametrize("kind", JUNK)
def test_junk_in_one_of_three_never_wins_in_mbr(run, kind, source):
    junk = [*map(JUNK[kind], SYSTEMS["a"])]
    chosen, log = run(f"mbr --systems a b c {source}", a=junk)
    assert not {*chosen} & {*junk}
    assert "Checks failed by 15" in log and "Flagged: 0 of 150 lines" in log


@source_or_none
@pytest.mark.parametrize("mode", ["best", "selection", "fusion"])
@pytest.mark.parametrize("kind", JUNK)
def test_nothing_comes_from_junk_in_the_best_system(run, kind, mode, source):
    lines, _ = run(f"{APPLY} {ALL} --explain {source}", mode, a=map(JUNK[kind], SYSTEMS["a"]))
    for record in map(json.loads, lines):
        assert record["text"] and record["set_aside"]["a"] and record["flags"] == []
        assert "a" not in {piece["system"] for piece in record["pieces"]}


def test_no_checks_gives_the_plain_method(run):
    junk = [*map(JUNK["preamble"], SYSTEMS["a"])]
    assert run(f"{APPLY} {ALL} --no-checks", "best", a=junk) == (junk, "")
    lists = list(zip(junk, SYSTEMS["b"], SYSTEMS["c"], strict=True))
    plain = [texts[s.argmax()] for texts, s in zip(lists, Mbr().scores(lists), strict=True)]
    assert run("mbr --systems a b c --no-checks", a=junk)[0] == plain
    assert Mbr(checks=False).select(lists) == plain and {*plain} & {*junk}
    assert not {*Mbr(languages="es-en").select(lists, SOURCES)} & {*junk}
    assert "--lang has no effect" in run("mbr --systems a b --no-checks --lang es-en")[1]


def test_junk_does_not_vote(run):
    junk = map(JUNK["preamble"], SYSTEMS["a"])
    with_junk, _ = run("mbr --systems a b c d --scores --source src", a=junk)
    without, _ = run("mbr --systems b c d --scores --source src")
    assert [None, *json.loads(without[0])["scores"]] == json.loads(with_junk[0])["scores"]


@source_or_none
@pytest.mark.parametrize("command", CHOOSERS)
def test_two_echoes_of_five_do_not_win(run, command, source):
    assert not {*run(f"{command} {source}", a=SOURCES, b=SOURCES)[0]} & {*SOURCES}


def test_a_line_on_which_all_fail_is_flagged(run):
    changed = {name: [JUNK["placeholder"](texts[0]), *texts[1:]] for name, texts in SYSTEMS.items()}
    lines, log = run(f"{APPLY} {ALL} --source src --explain", **changed)
    assert [json.loads(line)["flags"] for line in lines[:2]] == [["spans"], []]
    assert "Flagged: 1 of 150 lines (spans 1)" in log


@source_or_none
@pytest.mark.parametrize("command", CHOOSERS)
@pytest.mark.parametrize("line", [1, 50, 64, 140])
def test_a_system_that_lost_a_line_is_not_chosen_from_there_on(run, command, line, source):
    slipped = [*SYSTEMS["a"][: line - 1], *SYSTEMS["a"][line:], ""]
    chosen, log = run(f"{command} {source}", "best", a=slipped)
    assert log.count("has slipped") == 1 and f"slipped at line {line}: it seems to have lost" in log
    assert all(text.endswith(f" {1000 + n}.") for n, text in enumerate(chosen))


def test_a_system_is_chosen_again_once_it_is_back_in_step(combiners, caplog):
    a = SYSTEMS["a"]
    systems = SYSTEMS | {"a": [*a[:30], "A note.", *a[30:59], *a[60:]]}
    results = combiners["best"].explain(systems, SOURCES)
    assert "a has slipped at line 31: it seems to have a line too many" in caplog.text
    assert [n for n, r in enumerate(results) if "slipped" in r.set_aside.get("a", ())] == [
        *range(30, 60)
    ]
    assert results[60].system == "a"


def test_shards_agree_on_a_slip(run):
    slipped, command = [*SYSTEMS["a"][1:], ""], "mbr --systems a b c --scores"
    parts = [run(f"{command} --shard {n}/4", a=slipped)[0] for n in range(1, 5)]
    assert [line for part in parts for line in part] == run(command, a=slipped)[0]


@pytest.mark.parametrize("mode", ["best", "fusion"])
def test_combine_goes_on_without_a_system(run, mode):
    command = f"{APPLY} --source src --systems b c d e"
    expected, log = run(command, mode)
    assert all(expected) and "fitted with a too; going on without" in log
    Path("a.jsonl").write_text("\n")
    for more, changed, warning in [
        ("a", {"a": []}, "a is empty"),
        ("new", {"new": ["of another length"]}, "not fitted with new"),
    ]:
        chosen, log = run(f"{command} {more}", mode, **changed)
        assert chosen == expected and warning in log
    chosen, log = run(f"{command} a.jsonl", mode)
    assert [json.loads(line)["text"] for line in chosen] == expected and "a.jsonl is empty" in log


def test_combine_stops_if_no_system_is_left(run, combiners):
    assert "no candidates in a" in run(f"{APPLY} --source src --systems a", status=2, a=[])[1]
    assert "none of the systems: ref" in run(f"{APPLY} --systems ref", status=2)[1]
    assert "fitted for en" in run(f"{APPLY} {ALL} --lang en-es", status=2)[1]
    assert combiners["best"].apply({"b": SYSTEMS["b"], "new": []}) == SYSTEMS["b"]
    with pytest.raises(InputError, match="none of the systems"):
        combiners["best"].apply({}, SOURCES)


def test_mbr_goes_on_without_an_empty_file(run):
    lines, log = run("mbr --systems b a c --scores", a=[])
    assert "a is empty" in log and json.loads(lines[0])["scores"][1] is None


def test_fit_reports_the_files_and_learns_from_what_passes(run):
    junk = [JUNK["refusal"](text) if n % 3 == 0 else text for n, text in enumerate(SYSTEMS["a"])]
    fit = "combine fit --systems a b c --source src --ref ref --lang es-en --out new --threads 1"
    checked, plain = (run(f"{fit} {option}", a=junk)[0] for option in ("", "--no-checks"))
    assert [line.split()[:3] for line in checked[:4]] == [line.split()[:3] for line in plain[:4]]


@pytest.fixture
def halves():
    """A list whose only feature prefers half a translation."""
    lists = [[" ".join(text.split()[:3]), text] for text in SYSTEMS["a"]]
    return NBest.from_lists(lists, features={"F": 1}, values=[1, 0] * LINES)


def test_tune_and_rerank_see_only_rows_that_pass(halves):
    options = {"sources": SOURCES, "languages": "es-en"}
    assert rerank(halves, Weights({"F": 1}), **options) == SYSTEMS["a"]
    assert rerank(halves, Weights({"F": 1}), checks=False) == halves.texts[::2]
    assert tune(halves, [REFERENCES], checks=False)["F"] < 0
    assert tune(halves, [REFERENCES], **options)["F"] == 0


def test_the_list_commands_take_a_source(run, halves):
    write_nbest("list", [halves])
    Path("weights").write_text("F= 1\n")
    given = "--nbest list --source src --lang es-en"
    assert run(f"rerank {given} --weights weights")[0] == SYSTEMS["a"]
    assert run(f"rerank {given} --weights weights --no-checks")[0] == halves.texts[::2]
    rows, log = run(f"merge {given}")
    assert len(rows) == 2 * LINES and "150 of 300 candidates" in log
    assert "150 of 300 candidates" in run(f"tune {given} --ref ref --out tuned")[1]
    sets = (f"--{s}-nbest list --{s}-ref ref --{s}-source src" for s in ("dev", "test"))
    assert "150 of 300 candidates" in run(f"ablate {' '.join(sets)} --lang es-en --seeds 1")[1]
    assert "149 lines" in run(f"rerank {given} --weights weights", status=2, src=SOURCES[1:])[1]
