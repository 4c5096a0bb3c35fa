"""Faults in a recipe's text stop the run before any training."""

import gzip

import pytest

from nmtsmt.recipes.data import copy_checked
from nmtsmt.recipes.run import dry_run


def stops(cli, tmp_path, *settings):
    options = [part for setting in ("data.dir=data", *settings) for part in ("--set", setting)]
    result = cli("run", "wmt19-small", "--work", "work", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("error: ") == 1
    assert not (tmp_path / "work").exists()
    return result.stderr


def test_missing_file(cli, tmp_path, data):
    (data / "dev.pt").unlink()
    assert "there is no dev.pt" in stops(cli, tmp_path)


def test_unequal_files(cli, tmp_path, data):
    (data / "test.pt").write_text("um\ndois\n")
    message = stops(cli, tmp_path)
    assert "test.es has 12" in message
    assert "test.pt has 2" in message


def test_another_encoding(cli, tmp_path, data):
    (data / "mono.pt").write_bytes(b"bom\ncaf\xe9\n")
    assert "mono.pt, line 2: the file is not UTF-8" in stops(cli, tmp_path)


def test_empty_file(cli, tmp_path, data):
    (data / "train.es").write_text("")
    assert "train.es: the file has no text" in stops(cli, tmp_path)


def test_two_candidates_for_one_file(cli, tmp_path, data):
    (data / "dev.es.gz").write_bytes(gzip.compress(b"hola\n"))
    assert "could each be dev.es" in stops(cli, tmp_path)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("nmt.left_to_rihgt=2", "Did you mean nmt.left_to_right?"),
        ("rerank.features=L2R,LEXX", "no feature called 'LEXX'. Choose one of: L2R"),
        ("rerank.optimizer=sgd", "no optimizer called 'sgd'"),
        ("data.files.tset.es=data/test.es", "no use for data.files.tset.es"),
        ("data.files.mono.pt=absent", "absent: there is no such file"),
        ("data.dir=absent", "absent: there is no such folder"),
    ],
)
def test_wrong_setting(cli, tmp_path, data, setting, message):
    assert message in stops(cli, tmp_path, setting)


def test_without_monolingual_text_nothing_is_back_translated(tmp_path, data, caplog):
    def steps():
        return {step.name for step, _ in dry_run("wmt19-small", tmp_path / "w", {"data.dir": data})}

    assert "backtranslate.1" in steps()
    (data / "mono.pt").unlink()
    assert "backtranslate.1" not in steps()
    assert "there is no mono.pt" in caplog.text


def test_files_as_people_save_them_are_copied_clean(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress("\ufeffuno\r\nred\u2028fox".encode("utf-16-le")))
    copy_checked(tmp_path, [tmp_path / "a.gz"], ["mono.es"], "utf-16-le")
    assert (tmp_path / "mono.es").read_bytes() == "uno\nred\u2028fox\n".encode()
