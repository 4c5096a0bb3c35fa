"""The recipe keys for a glossary and a memory."""

import shutil

import nmtsmt
from nmtsmt.core.output import write_lines


def lines(path):
    return list(nmtsmt.read_lines(path))


def test_the_model_carries_both_and_repeats_the_run(tiny_recipe, tmp_path, run_inline, caplog):
    test, train = (lines(tiny_recipe / f"data/{name}.es") for name in ("test", "train"))
    (own := tmp_path / "own").mkdir()
    write_lines(own / "terms.csv", ["pt,es", "Bichano,gato", "C++,libro"])
    write_lines(own / "memory.tsv", [f"{test[0]}\tÉ isto mesmo, 1234 vezes e mais."])
    settings = {"glossary": own / "terms.csv", "memory": own / "memory.tsv", "remember": True}
    settings |= {"nmt.enabled": False, "rerank.features": "LM,LEN,MEMORY", "report": False}
    run_inline(tiny_recipe / "tiny.yaml", work := tmp_path / "work", settings)
    shutil.rmtree(own)
    assert "the memory has 1 lines of test" in caplog.text
    assert "MEMORY" in nmtsmt.read_weights(work / "model/weights.txt")
    translator = nmtsmt.Translator(work / "model", threads=1)
    for system in translator.systems:
        found = list(translator.explain(test, system))
        assert [line.text for line in found] == lines(work / f"outputs/{system}.test.txt")
        assert found[0].text.startswith("É isto") and "numbers" in found[0].flags
        for source, (text, _) in zip(test[1:], found[1:], strict=True):
            assert [*map(source.count, ("gato", "libro"))] == [*map(text.count, ("Bichano", "C++"))]
    assert list(translator.translate(train[:9])) == lines(tiny_recipe / "data/train.pt")[:9]

    write_lines(tmp_path / "more.tsv", ["gato\tfelino"])
    translator = nmtsmt.Translator(work / "model", threads=1, glossary=tmp_path / "more.tsv")
    assert list(translator.translate(["El gato ve un libro."])) == ["O felino vê um C++."]


def test_a_symbol_is_written_as_the_training_text_writes_it(
    tiny_recipe, data, tmp_path, run_inline
):
    for name in ("train", "dev", "test"):
        for language, old, new in (("es", " un ", " ▸ un "), ("pt", " um ", " - um ")):
            own = enumerate(lines(path := data / f"{name}.{language}"))
            write_lines(path, [line if n % 3 else line.replace(old, new) for n, line in own])
    settings = {"nmt.enabled": False, "rerank.features": "LM,LEN,SMT", "report": False}
    run_inline(tiny_recipe / "tiny.yaml", work := tmp_path / "work", settings | {"data.dir": data})
    source, reference = (lines(data / f"test.{language}") for language in ("es", "pt"))
    translator = nmtsmt.Translator(work / "model", threads=1)
    for system in translator.systems:
        assert lines(work / f"outputs/{system}.test.txt") == reference
        assert list(translator.explain(source[:1], system)) == [(reference[0], [])]
    keeping = nmtsmt.Translator(work / "model", threads=1, protect=["▸"])
    assert "▸" in next(iter(keeping.translate(source[:1])))
