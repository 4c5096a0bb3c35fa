"""An option that can have no effect stops the command, and is named."""

import pytest
from typer.main import get_command

import nmtsmt
from nmtsmt.cli.main import build_app
from nmtsmt.cli.options import StrictCommand

from .clean_files import REFERENCE, SOURCE, SYSTEMS
from .conftest import COMMANDS

ALONE = "evaluate --systems a.txt --ref ref --lang es-pt"
UNUSED = [
    ("smt-decode", "--distinct"),
    ("smt-decode", "--fill"),
    ("smt-train", "--seed 1"),
    ("nmt-generate", "--seed 1"),
    ("nmt-generate", "--threshold 0.5"),
    ("nmt-generate", "--average"),
    ("nmt-generate", "--lang es-pt"),
    ("nmt-generate", "--sample top-p"),
    ("score", "--lang es-pt"),
    ("score", "--lm lm.arpa"),
    ("score --nbest x.nbest --source src --lm lm.arpa", "--device cuda"),
    ("tune", "--tokenize 13a --metric chrf"),
    ("mbr-nbest", "--tokenize nonsense"),
    ("mbr-nbest", "--tokenize 13a"),
    ("mbr-nbest", "--tokenize zh --utility chrf embedding:absent"),
    ("mbr-nbest", "--per-source 3"),
    ("mbr-nbest", "--device cuda --utility bleu chrf"),
    ("evaluate", "--tokenize 13a --metrics chrf ter"),
    ("evaluate", "--device cuda"),
    (ALONE, "--baseline a"),
    (ALONE, "--test randomization"),
    (ALONE, "--trials 9"),
    ("ablate --work .", "--encoding latin-1"),
    ("knn-build", "--centroids 4096"),
    ("knn-build", "--subvectors 4"),
    ("knn-build", "--bits 4"),
    ("knn-build", "--probes 2"),
    ("drnmt-train", "--frozen-layers 1 --reading apart"),
    ("rerank", "--weights weights"),
]


def with_options(command, options):
    words, sign, stdin = COMMANDS.get(command, command).partition(" < ")
    return f"{words} {options}{sign}{stdin}"


@pytest.mark.parametrize(("name", "options"), UNUSED)
def test_an_option_without_effect_stops(desk, name, options):
    desk.stops(with_options(name, options), options.split()[0])


@pytest.mark.parametrize("name", ["nmt-generate", "knn-generate"])
def test_a_beam_is_not_widened_unless_it_is_the_default(desk, name):
    desk.stops(with_options(name, "--nbest 13"), "--beam")
    assert desk.output(with_options(name, "--nbest 13").replace("--beam 2", ""))


def test_a_wrong_tokeniser_for_bleu_stops(desk):
    desk.stops(with_options("mbr-nbest", "--utility bleu --tokenize nonsense"), "nonsense")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("smt-decode", "--nbest 2 --distinct"),
        ("mbr-nbest", "--tokenize none --utility chrf bleu"),
        ("mbr-nbest", "--device cpu"),
        ("tune", "--tokenize none --nbest y.nbest"),
        ("evaluate", "--baseline b --tokenize none"),
        (ALONE, "--seed 3"),
    ],
)
def test_the_same_options_pass_where_they_count(desk, name, options):
    assert desk.result(with_options(name, options))


def test_a_released_use_is_warned_of(desk):
    result = desk.run("mbr-nbest", "--centroids", "2")
    assert result.returncode == 0 and "no use for --centroids" in result.stderr


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("merge", "--shard 1/2 --shard=2/2"),
        ("lm-train", "--order 3"),
        ("corpus-import", "--quoted --no-quoted"),
    ],
)
def test_a_repeated_setting_is_warned_of(desk, name, options):
    result = desk.run(with_options(name, options))
    assert result.returncode == 0 and "only the last counts" in result.stderr


def test_every_command_refuses_a_repeated_option():
    def leaves(command):
        inner = getattr(command, "commands", None)
        return [leaf for one in inner.values() for leaf in leaves(one)] if inner else [command]

    commands = leaves(get_command(build_app()))
    assert [one.name for one in commands if not isinstance(one, StrictCommand)] == []


@pytest.mark.parametrize(
    ("named", "use"),
    [
        ("tokenize", lambda: nmtsmt.Mbr("chrf", tokenize="zh")),
        ("device", lambda: nmtsmt.Mbr("chrf", device="cuda")),
        ("gpu", lambda: nmtsmt.Mbr("chrf", device="gpu")),
        ("device", lambda: nmtsmt.Scorer.load(lm="lm.arpa", device="cuda")),
        ("trials", lambda: nmtsmt.evaluate({"a": SOURCE}, [REFERENCE], "pt", trials=5)),
        ("device", lambda: nmtsmt.evaluate(SYSTEMS, [REFERENCE], "pt", device="cuda")),
        (
            "tokenize",
            lambda: nmtsmt.tune(
                nmtsmt.read_nbest("x.nbest"), [REFERENCE], metric="chrf", tokenize="none"
            ),
        ),
    ],
)
def test_a_keyword_without_effect_stops(desk, named, use):
    with pytest.raises(nmtsmt.InputError, match=named):
        use()
