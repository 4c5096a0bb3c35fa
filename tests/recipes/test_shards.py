"""The shards of each streaming command join to its whole output."""

import pytest
from typer.testing import CliRunner

from nmtsmt.cli.main import build_app

COMMANDS = [
    "translate --model model --system smt",
    "smt decode --ini model/smt/moses.ini --nbest 2",
    "nmt generate --model model/nmt/l2r1 --nbest 2 --beam 2",
    "score --nbest nbest/test.nbest.gz --source - --lex model/lex --tokenized",
    "merge --nbest nbest/test.nbest.gz",
    "rerank --nbest nbest/test.nbest.gz --weights model/weights.txt",
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split(" --")[0])
@pytest.mark.parametrize("parts", [2, 13])
def test_shards_join_to_the_whole(finished, monkeypatch, command, parts):
    monkeypatch.chdir(finished / "work")
    app, source = build_app(), (finished / "data/test.es").read_bytes()

    def run(*options):
        result = CliRunner().invoke(
            app, [*command.split(), *options], source, catch_exceptions=False
        )
        assert result.exit_code == 0
        rows = [line.split(" ||| ") for line in result.stdout.splitlines()]
        # The last digits of a neural score depend on its batch.
        return [row[:2] for row in rows] if command.startswith("nmt") else rows

    shards = [run("--shard", f"{number + 1}/{parts}") for number in range(parts)]
    assert [row for shard in shards for row in shard] == run()
    assert sum(map(bool, shards)) == min(parts, 12)
