import pytest
from typer.testing import CliRunner

from nmtsmt.cli.main import build_app


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run a command in this process and in tmp_path, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run
