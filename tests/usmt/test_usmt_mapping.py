"""Neighbours, the mapping, vector files and ``usmt map``."""

import gzip
import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from nmtsmt.cli.usmt import app
from nmtsmt.core.errors import InputError
from nmtsmt.usmt.mapping import final_map, map_vectors
from nmtsmt.usmt.neighbours import csls_matches, top_k, unit
from nmtsmt.usmt.settings import MappingSettings
from nmtsmt.usmt.vector_files import Vectors, read_vectors, write_vectors

quick = settings(max_examples=30, deadline=None, derandomize=True)


def random_rows(count, width, seed):
    return torch.randn(count, width, generator=torch.Generator().manual_seed(seed))


@quick
@given(st.integers(1, 9), st.integers(1, 700), st.integers(1, 12), st.booleans())
def test_top_k_is_exact(count, width, k, transposed):
    scores = random_rows(width, count, k).T if transposed else random_rows(count, width, k)
    values, columns = top_k(scores, k)
    assert torch.equal(values.sort(descending=True).values, scores.topk(min(k, width)).values)
    assert torch.equal(scores.gather(1, columns), values)


def test_csls_follows_its_formula():
    x, z = unit(random_rows(300, 8, 1)), unit(random_rows(400, 8, 2))
    cosines = x @ z.T
    of_x, of_z = cosines.topk(10).values.mean(1), cosines.T.topk(10).values.mean(1)
    csls = 2 * cosines - of_x[:, None] - of_z
    matches = csls_matches(x, z)
    assert torch.equal(matches.forward, csls.argmax(1))
    assert torch.equal(matches.backward, csls.argmax(0))


def test_the_best_match_survives_as_often_as_it_is_kept():
    x = unit(random_rows(1500, 16, 1))
    matches = csls_matches(x, x, 0.3, torch.Generator().manual_seed(0))
    assert (matches.forward == torch.arange(1500)).float().mean() == pytest.approx(0.3, abs=0.04)
    z = unit(random_rows(700, 16, 2))
    assert csls_matches(x, z, 0.5).similarity == pytest.approx(csls_matches(x, z).similarity)


def test_the_final_map_undoes_a_rotation_even_with_too_few_pairs():
    x = random_rows(50, 6, 1)
    z = x @ torch.linalg.qr(random_rows(6, 6, 2)).Q
    rows = torch.arange(50)
    assert torch.allclose(*final_map(x, z, (rows, rows)), atol=1e-4)
    assert all(side.isfinite().all() for side in final_map(x, z, (rows[:2], rows[:2])))


def clustered(seed, count=300, width=16):
    generator = np.random.default_rng(seed)
    centres = generator.normal(size=(12, width)) * np.linspace(1.5, 0.5, width)
    rows = centres[generator.zipf(1.5, count) % 12] + generator.normal(size=(count, width))
    return rows.astype(np.float32)


def twins():
    """The same vectors, turned, shuffled and a little noisy. A tenth of the names are shared."""
    generator = np.random.default_rng(1)
    x = clustered(0)
    turn, order = np.linalg.qr(generator.normal(size=(16, 16)))[0], generator.permutation(len(x))
    z = (x @ turn + 0.03 * generator.normal(size=x.shape))[order].astype(np.float32)
    names = [f"w{row}" if row % 10 == 0 else f"t{row}" for row in order]
    return Vectors([f"w{row}" for row in range(len(x))], x), Vectors(names, z), order


def precision(source, target, order):
    x, z = (unit(torch.from_numpy(side.matrix)) for side in (source, target))
    return np.mean(order[(x @ z.T).argmax(1)] == np.arange(len(order)))


@pytest.mark.parametrize("init", ["unsupervised", "identical"])
def test_both_seeds_find_the_translations(init):
    source, target, order = twins()
    mapping = map_vectors(source, target, MappingSettings(init=init, patience=10), threads=1)
    assert precision(mapping.source, mapping.target, order) > 0.98
    assert mapping.agreement > 0.9


def run_map(folder, source, target, *options):
    write_vectors(folder / "a.vec", source)
    write_vectors(folder / "b.vec.gz", target)
    files = ["--source", folder / "a.vec", "--target", folder / "b.vec.gz", "--out", folder / "out"]
    arguments = [*map(str, files), "--threads", "1", *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_command_writes_both_languages(tmp_path, caplog):
    source, target, order = twins()
    assert run_map(tmp_path, source, target, "--init", "identical").exit_code == 0
    mapped = [read_vectors(tmp_path / "out" / name) for name in ("source.vec", "target.vec")]
    assert [side.words for side in mapped] == [source.words, target.words]
    assert precision(*mapped, order) > 0.98
    assert "failed" not in caplog.text


def test_the_command_refuses_what_cannot_be_mapped(tmp_path):
    source, target, _ = twins()
    with pytest.raises(InputError, match="has 16 dimensions and"):
        run_map(tmp_path, source, Vectors(target.words, target.matrix[:, :5]))
    renamed = Vectors([f"{word}!" for word in target.words], target.matrix)
    with pytest.raises(InputError, match="no word is spelt alike"):
        run_map(tmp_path, source, renamed, "--init", "identical")
    assert not (tmp_path / "out").exists()


words = st.text(st.characters(codec="utf-8", exclude_characters=" \t\n\0"), min_size=1)


@quick
@given(st.lists(words, min_size=2, max_size=5, unique=True), st.integers(1, 4))
def test_vectors_survive_a_file(tmp_path_factory, names, width):
    path = tmp_path_factory.getbasetemp() / "round.vec"
    matrix = random_rows(len(names), width, 0).numpy()
    write_vectors(path, Vectors(names, matrix))
    read = read_vectors(path)
    assert read.words == names
    np.testing.assert_allclose(read.matrix, matrix, rtol=1e-4)


def test_files_as_others_write_them_are_read(tmp_path):
    text = "\ufeff4 2\r\na\u00a0b 1 2 \r\n\r\nc\t3\t4e-1\r\nc 5 6\r\nd 7 8"
    (path := tmp_path / "v.vec.gz").write_bytes(gzip.compress(text.encode()))
    assert read_vectors(path).words == ["a\u00a0b", "c", "d"]
    assert read_vectors(path, limit=2).matrix.tolist() == [[1, 2], [3, pytest.approx(0.4)]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a 1 2\nb 3 4\n", "line 1: the file has no header"),
        ("2 2\na 1 2\nb 3\n", "line 3: the header announces 2 dimensions, and this line has 1"),
        ("3 2\na 1 2\nb 3 4\n", "announces 3 words, and 2 follow"),
        ("2 2\na 1 nan\nb 3 4\n", "line 2: the vector of 'a'"),
        ("2 2\na 1 2\nb 0,5 4\n", "line 3: the vector of 'b'"),
        ("1 2\na 1 2\n", "fewer than two words"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    (tmp_path / "v.vec").write_text(text)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "v.vec")


def test_the_command_warns_of_unrelated_vectors(tmp_path, caplog):
    names = [f"w{row}" for row in range(600)]
    source, target = (Vectors(names, clustered(seed, 600, 10)) for seed in (1, 2))
    run_map(tmp_path, source, target, "--init", "identical")
    agreement = json.loads((tmp_path / "out/mapping.json").read_text())["agreement"]
    assert agreement < MappingSettings().min_agreement
    assert "probably failed" in caplog.text
    assert "--init unsupervised" in caplog.text
