from importlib.metadata import PackageNotFoundError

from typer.testing import CliRunner

from nmtsmt.cli.doctor import app
from nmtsmt.system import doctor


def report():
    result = CliRunner().invoke(app, catch_exceptions=False)
    return result.exit_code, result.stdout


def test_without_moses_all_that_is_required_is_there(monkeypatch):
    monkeypatch.delenv("MOSES_HOME", raising=False)
    status, text = report()
    assert status == 0 and "ok       Compiled code" in text
    assert "missing  Moses (smt.engine=moses): MOSES_HOME is not set" in text
    assert "tools/install_moses.sh --prefix" in text


def test_a_moses_that_cannot_start(fake_moses, monkeypatch):
    home = fake_moses({"bin/moses": "echo libboost.so is missing >&2; exit 127"}).home
    monkeypatch.setenv("MOSES_HOME", str(home))
    status, text = report()
    assert status == 0 and "missing  Moses" in text and "libboost.so is missing" in text


def test_the_real_moses(moses):
    assert f"ok       Moses (smt.engine=moses): {moses.home}" in report()[1]


def test_missing_packages(monkeypatch):
    def version(package):
        if package in ("sil-thot", "Django"):
            raise PackageNotFoundError(package)
        return "1"

    monkeypatch.setattr(doctor, "version", version)
    status, text = report()
    assert status == 1 and "MISSING  Required packages: Needs sil-thot" in text
    assert 'Needs Django. From the nmtsmt checkout: pip install ".[demo]"' in text
