import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_parallel
from nmtsmt.pipeline.runner import run_steps
from nmtsmt.recipes.data import raw_files
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.text.corpus.split import deduplicated

PAIRS = [(f"Frase {n}.", f"Oração {n}.") for n in range(100)]


def save(path, pairs):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs))


def sets(folder):
    names = sorted(path.stem for path in folder.glob("*.es"))
    return {n: list(read_parallel(folder / f"{n}.es", folder / f"{n}.pt")) for n in names}


@pytest.fixture
def run(call):
    return lambda *more: call("corpus", "import", "--lang", "es-pt", "--out", "out", *more)


def test_every_unit_is_accounted_for(run, tmp_path):
    save(tmp_path / "in/a.tsv", [*PAIRS[:60], ("solo", "")])
    save(tmp_path / "in/b.tsv", [*PAIRS[50:], ("Frase  7. ", "Orac\u0327a\u0303o 7.")])
    assert run("in").stdout == (
        "Read 112 units: train 90, dev 5, test 5; skipped 12:\n"
        "  11 duplicated\n"
        "  1 no pt text (first: in/a.tsv, line 61)\n"
    )
    found = sets(tmp_path / "out")
    assert sorted(pair for pairs in found.values() for pair in pairs) == sorted(PAIRS)
    assert json.loads((tmp_path / "out/corpus.json").read_text())["skipped"]["duplicated"] == 11


def test_the_seed_alone_decides_the_split(run, tmp_path):
    def dev(pairs, seed):
        save(tmp_path / "a.tsv", pairs)
        assert run("a.tsv", "--seed", seed).returncode == 0
        return set(sets(tmp_path / "out")["dev"])

    assert dev(PAIRS, 1) == dev(PAIRS[::-1], 1) != dev(PAIRS, 2)


SENTENCE = st.builds(str.format, st.sampled_from(["a {}", "A {}.", "¡a{}!"]), st.integers(0, 9))


@given(st.lists(st.tuples(SENTENCE, SENTENCE), max_size=25), st.integers(0, 9))
def test_no_sentence_is_in_two_sets(pairs, seed):
    with deduplicated(pairs, seed) as pool:
        placed = list(pool.split({"dev": 2, "test": 2}, [("a 0", "a 1")]))
    assert [pair for _, pair in placed] == list(dict.fromkeys(pairs))
    for side in (0, 1):
        numbers = [(name, re.sub(r"\D", "", pair[side])) for name, pair in placed if name]
        held = [number for name, number in numbers if name != "train"] + [str(side)]
        assert len(set(held)) == len(held)
        assert not any(number in held for name, number in numbers if name == "train")


def test_pairs_that_cost_no_training_text_are_held_out_first():
    pairs = [("igual", f"tradução {n}") for n in range(20)] + [("OK", "ok")] + PAIRS[:2]
    with deduplicated(pairs, 1) as pool:
        assert [name for name, _ in pool.split({"dev": 2})] == ["train"] * 21 + ["dev"] * 2


def test_only_an_earlier_import_is_replaced(run, tmp_path):
    save(tmp_path / "a.tsv", PAIRS)
    run("a.tsv")
    (tmp_path / "out/mono.pt").write_text("meu\n")
    assert run("a.tsv", "--test", 0).returncode == 0
    names = "corpus.files.json corpus.json dev.es dev.pt mono.pt train.es train.pt"
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == names.split()
    (tmp_path / "out/test.es").write_text("mío\n")
    assert "test.es: is in the way" in run("a.tsv").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.tsv", "--dev", 100], "100 distinct pairs are too few"),
        (["a.tsv", "b.xlsx"], "b.xlsx: its name does not say"),
        (["a.tsv", "absent.tmx"], "absent.tmx: there is no such file"),
        (["a.tsv", "--columns", "1,3"], "numbered from 1 to 2"),
        (["a.tsv", "--lang", "es"], "not a pair of languages"),
        (["c.tmx"], "c.tmx has no es text; its languages are en"),
    ],
)
def test_a_refusal_leaves_nothing(run, tmp_path, arguments, message):
    save(tmp_path / "a.tsv", PAIRS)
    (tmp_path / "b.xlsx").touch()
    (tmp_path / "c.tmx").write_text('<tmx><tu><tuv lang="EN"><seg>a</seg></tuv></tu></tmx>')
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def recipe_sets(tmp_path, settings):
    raw, _ = raw_files(load_recipe("wmt19-small", settings), ["train", "dev", "test"], ["mono"])
    return sets(run_steps(raw.values(), tmp_path / "work").folders["data"])


def test_a_recipe_splits_as_the_command_does(run, tmp_path):
    save(tmp_path / "a.tsv", PAIRS)
    run("a.tsv", "--dev", 7, "--test", 7)
    for key in ("data.corpus", "data.dir"):
        assert recipe_sets(tmp_path, [f"{key}=a.tsv", "data.held_out=7"]) == sets(tmp_path / "out")


def test_a_recipes_own_sets_are_kept_and_taken_out_of_train(tmp_path):
    data = tmp_path / "data"
    save(data / "train.tsv", PAIRS)
    save(data / "test.tsv", [PAIRS[1], PAIRS[0], PAIRS[1]])
    (data / "dev.es").write_text("FRASE 2\n")
    (data / "dev.pt").write_text("outra\n")
    assert recipe_sets(tmp_path, {"data.dir": data}) == {
        "dev": [("FRASE 2", "outra")],
        "test": [PAIRS[1], PAIRS[0], PAIRS[1]],
        "train": PAIRS[3:],
    }
    with pytest.raises(InputError, match=r"both data\.corpus and a set called train"):
        recipe_sets(tmp_path, {"data.dir": data, "data.corpus": data / "test.tsv"})


def test_a_recipe_reads_xliff(run, tmp_path):
    save(tmp_path / "a.tsv", PAIRS)
    run("a.tsv")
    units = (
        f"<unit><segment><source>{s}</source><target>{t}</target></segment></unit>"
        for s, t in PAIRS
    )
    text = f'<xliff srcLang="es" trgLang="pt"><file>{"".join(units)}</file></xliff>'
    (tmp_path / "a.xlf").write_text(text)
    assert recipe_sets(tmp_path, ["data.corpus=a.xlf"]) == sets(tmp_path / "out")
