from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.smt.ini import OPERATION_SEQUENCE, REORDERING, read_ini


def test_decode_gives_a_line_per_line(cli, toy_model):
    text = "\ufeffla casa\r\n\ncafé\x85x verde"
    result = cli("smt", "decode", "--ini", toy_model, "--cube-pruning", 9, stdin=text)
    assert result.stdout == "a casa\n\ncafé\x85x verde\n"
    assert cli("smt", "decode", "--ini", toy_model).stdout == ""


def test_nbest_lists(cli, toy_model, tmp_path):
    for flags, repeats in (([], True), (["--distinct"], False), (["--fill"], False)):
        result = cli("smt", "decode", "--ini", toy_model, "--nbest", 4, *flags, stdin="la casa\n\n")
        (tmp_path / "list").write_text(result.stdout)
        first, blank = read_nbest(tmp_path / "list").lists()
        assert (len(first), len(set(first)) < 4, blank) == (4, repeats, [""])


def test_mistakes_exit_2(cli, toy_model):
    result = cli("smt", "decode", "--ini", toy_model, stdin=b"la\ncaf\xe9\n")
    assert (result.returncode, result.stdout) == (2, "")
    assert "line 2" in result.stderr
    result = cli("smt", "decode", "--ini", "absent.ini")
    assert (result.returncode, "absent.ini" in result.stderr) == (2, True)


def test_train_then_decode(cli, toy_model, tmp_path):
    (tmp_path / "es").write_text("la casa\ncasa verde\n")
    (tmp_path / "pt").write_text("a casa\ncasa verde\n")
    (tmp_path / "links").write_text("0-0 1-1\n0-0 1-1\n")
    files = ["--source", "es", "--target", "pt", "--alignment", "links", "--lm", "toy/lm.arpa"]
    assert cli("smt", "train", *files, "--out", "model").returncode == 0
    result = cli("smt", "decode", "--ini", "model/moses.ini", stdin="la casa verde\n")
    assert result.stdout == "a casa verde\n"


def test_train_adds_hierarchical_reordering_and_operations_on_request(call, toy_model, tmp_path):
    for name, text in {"es": "la casa\n", "pt": "a casa\n", "links": "0-0 1-1\n"}.items():
        (tmp_path / name).write_text(text)
    command = ["smt", "train", "--source", "es", "--target", "pt", "--alignment", "links"]
    command += ["--lm", "toy/lm.arpa", "--out", "model"]
    assert call(*command, "--reordering", "hier", "--osm-order", 3).returncode == 0
    ini = read_ini(tmp_path / "model/moses.ini")
    assert ini.of_kind(REORDERING)[0].type == "hier-mslr-bidirectional-fe-allff"
    assert ini.weights["OpSequenceModel0"] == (0.08, -0.02, 0.02, -0.001, 0.03)
    (osm,) = (feature.file for feature in ini.of_kind(OPERATION_SEQUENCE))
    assert "\t_TRANS_a_TO_la _TRANS_SLF_\t" in osm.read_text() and "ngram 3=0" in osm.read_text()
    assert osm.name in (tmp_path / "model/smt.files.json").read_text()
    assert call(*command).returncode == 0 and not osm.exists()
    for option, value in (("--reordering", "msd"), ("--osm-order", 1)):
        result = call(*command, option, value)
        assert result.returncode == 2 and option in result.stderr
