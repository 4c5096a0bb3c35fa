import pytest

REFERENCES = "the cat sat on the mat\n\na dog barks at the moon\n"
SMT = """\
0 ||| cat the sat ||| LM0= -9 ||| -1
0 ||| the cat sat on the mat ||| LM0= -4 ||| -2
2 ||| dog a barks ||| LM0= -8 ||| -1
2 ||| a dog barks at the moon ||| LM0= -3 ||| -2
"""
NMT = """\
0 ||| up ||| down ||| F0= -1 ||| -1
1 |||  ||| F0= -1 ||| -1
2 ||| a do@@ g ||| F0= -1 ||| -1
"""


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name in ("dev", "test"):
        (tmp_path / f"{name}.smt.nbest").write_text(SMT)
        (tmp_path / f"{name}.nmt.nbest").write_text(NMT)
    (tmp_path / "ref").write_text(REFERENCES)


def test_weights_apply_to_other_lists_in_any_order_or_merged(cli):
    tuned = cli(
        "tune", "--nbest", "dev.smt.nbest", "dev.nmt.nbest", "--ref", "ref", "ref", "--out", "w"
    )
    assert (tuned.returncode, tuned.stdout) == (0, "")
    assert "100.00" in tuned.stderr
    lists = ["--nbest=test.nmt.nbest", "--nbest", "test.smt.nbest"]
    assert cli("rerank", *lists, "--weights", "w").stdout == REFERENCES
    merged = cli("merge", *lists).stdout
    assert merged.startswith(
        "0 ||| up ||| down ||| nmt.F0= -1 nmt.total= -1 origin:nmt= 1 ||| -1\n"
    )
    assert cli("rerank", "--nbest", "-", "--weights", "w", stdin=merged).stdout == REFERENCES


@pytest.mark.parametrize(
    ("references", "options", "message"),
    [
        ("a\nb\n", [], "3 segments in dev.nmt.nbest and 2 lines in ref"),
        ("", [], "ref: it is empty"),
        (REFERENCES, ["--optimizer", "adam"], "kbmira, mert, pro"),
    ],
)
def test_tuning_stops_without_writing(cli, tmp_path, references, options, message):
    (tmp_path / "ref").write_text(references)
    result = cli("tune", "--nbest", "dev.nmt.nbest", "--ref", "ref", "--out", "w", *options)
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / "w").exists()


@pytest.mark.parametrize("command", [["merge"], ["rerank", "--weights", "w"]])
def test_a_late_fault_leaves_no_partial_output(cli, tmp_path, command):
    (tmp_path / "w").write_text("F0= 1\n")
    lines = "".join(f"{i} ||| a ||| F0= 1 ||| 1\n" for i in range(9000))
    result = cli(*command, "--nbest", "-", stdin=lines + "9000 ||| a ||| F0= nan ||| 1\n")
    assert (result.returncode, result.stdout) == (2, "")
    assert "line 9001: feature F0" in result.stderr


def test_an_empty_list_gives_empty_output(cli, tmp_path):
    (tmp_path / "w").write_text("F0= 1\n")
    result = cli("rerank", "--nbest", "-", "--weights", "w")
    assert (result.returncode, result.stdout) == (0, "")
