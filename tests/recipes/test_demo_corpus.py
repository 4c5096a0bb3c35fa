import pytest

from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.core.lines import read_parallel
from nmtsmt.recipes.demo_corpus import catalogue_versions, write_demo_corpus


def test_the_demo_corpus_is_parallel_and_leaks_nothing(tmp_path):
    try:
        write_demo_corpus(tmp_path, catalogue_versions())
    except MissingDependencyError:
        pytest.skip("needs the demo extra")
    sets = {
        name: list(read_parallel(tmp_path / f"{name}.es", tmp_path / f"{name}.pt"))
        for name in ("train", "dev", "test")
    }
    assert len(sets["train"]) > 3000
    assert len(sets["dev"]) == len(sets["test"]) == 300
    for side, language in enumerate(("es", "pt")):
        sentences = [pair[side].casefold() for pairs in sets.values() for pair in pairs]
        mono = {line.casefold() for (line,) in read_parallel(tmp_path / f"mono.{language}")}
        assert len(set(sentences)) == len(sentences)
        assert mono
        assert not mono.intersection(sentences)
