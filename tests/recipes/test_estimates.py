"""What --dry-run foresees."""

import gzip
import lzma
import random
from functools import partial

import pytest

from nmtsmt.pipeline.resources import Resources
from nmtsmt.pipeline.runner import plan_steps
from nmtsmt.recipes import sizes
from nmtsmt.recipes.forecast import forecast
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.plan import plan

LAPTOP, SERVER = Resources(4, 8), Resources(32, 256, tuple("01234567"))


def foresee(recipe, data, machine=LAPTOP, **settings):
    settings |= {"data.dir": data, "source": "es", "target": "pt"}
    targets = plan(load_recipe(recipe, settings), measure=True).targets
    return forecast(plan_steps(targets, data / "w"), machine)


@pytest.fixture
def large(data, tmp_path):
    (tmp_path / "large").mkdir()
    for file in data.iterdir():
        (tmp_path / "large" / file.name).write_bytes(file.read_bytes() * 1000)
    return tmp_path / "large"


@pytest.mark.parametrize("kind", ["wmt19", "usmt", "wmt23"])
def test_more_text_and_the_papers_settings_cost_more(kind, data, large):
    if kind == "wmt23":
        pytest.importorskip("faiss")
    tiny, small, paper = (
        foresee(f"{kind}-small", data),
        foresee(f"{kind}-small", large),
        foresee(kind, large),
    )
    assert tiny.seconds < small.seconds < paper.seconds / 3
    assert sum(s.disk for s in tiny.steps) < sum(s.disk for s in small.steps)


def test_hierarchy_and_operations_cost_more(large):
    richer = {"smt.training.reordering": "hier", "smt.training.osm_order": 5}
    plain, rich = (
        {s.step.name: s.seconds for s in foresee("wmt19-small", large, **keys).steps}
        for keys in ({}, richer)
    )
    assert rich.pop("smt.osm") > 0
    assert rich["smt.tune"] > 2 * plain["smt.tune"] and rich["smt.tables"] == plain["smt.tables"]


def test_gpus_and_time_limits_count(large):
    assert (
        foresee("wmt19", large).seconds > 5 * 86_400 > 20 * foresee("wmt19", large, SERVER).seconds
    )
    limited = foresee("wmt19", large, **{"nmt.training.max_minutes": 10})
    assert {round(s.seconds / 60) for s in limited.steps if s.step.name.startswith("nmt.")} == {10}


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("", bytes), (".gz", gzip.compress), (".xz", partial(lzma.compress, preset=0))],
)
def test_a_files_start_gives_its_size(tmp_path, suffix, pack):
    draw = random.Random(0)
    text = "".join(f"{draw.randbytes(29).hex()} \n" for _ in range(120_000))
    assert len(text) > 1.5 * sizes._SAMPLE_BYTES
    (tmp_path / f"a{suffix}").write_bytes(pack(text.encode()))
    size = sizes._measure(tmp_path / f"a{suffix}")
    assert (size.lines, size.words) == pytest.approx((120_000, 1_200_000), rel=0.1)


def test_the_command_warns_and_writes_nothing(cli, large, tmp_path):
    result = cli(
        "run", "wmt19", "--work", "a/b", "--dry-run", "--threads", 2, "--set", f"data.dir={large}"
    )
    assert "days on 2 cores" in result.stdout and "too much for this machine" in result.stdout
    assert not (tmp_path / "a").exists()
