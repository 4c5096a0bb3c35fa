import logging

import psutil
import pytest

from nmtsmt.core.errors import MissingDependencyError, ProgramError
from nmtsmt.core.process import check_count, run_program


def test_lines_go_through_and_are_counted(tmp_path):
    lines = ["red\u2028fox", "", "a\rb", *["long enough to fill a pipe"] * 10_000]
    run_program(["cat"], stdin=lines, stdout=tmp_path / "out", expect_lines=len(lines))
    run_program(["cat"], stdin=tmp_path / "out", stdout=tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes().decode() == "\n".join(lines) + "\n"


def test_arguments_reach_the_program_as_they_are(tmp_path, caplog):
    seen = []
    with caplog.at_level(logging.INFO):
        run_program(["echo", "$HOME; a *", 2], on_message=seen.append)
    assert seen == ["$HOME; a * 2"]
    assert caplog.messages == ["$ echo '$HOME; a *' 2", "echo: $HOME; a * 2"]


def test_folder_and_environment(tmp_path):
    script = 'echo "$WORD" > made'
    run_program(["sh", "-c", script], cwd=tmp_path, env={"WORD": "x"}, makes=[tmp_path / "made"])
    assert (tmp_path / "made").read_text() == "x\n"


def test_a_failure_shows_the_command_and_last_lines_and_leaves_no_output(tmp_path):
    with pytest.raises(ProgramError) as failure:
        run_program(["sh", "-c", "echo half; seq 500 600 >&2; exit 3"], stdout=tmp_path / "out")
    message = str(failure.value)
    assert message.startswith("sh failed with exit code 3.\nCommand: sh -c 'echo half;")
    assert message.endswith("  599\n  600") and "550" not in message
    assert not list(tmp_path.iterdir())


def test_a_signal_is_named():
    with pytest.raises(ProgramError, match=r"signal 9.*out of memory"):
        run_program(["sh", "-c", "kill -9 $$"])


def test_lost_lines_stop_with_both_counts(tmp_path):
    with pytest.raises(ProgramError, match="head gave 2 results for 3 inputs"):
        run_program(["head", "-2"], stdin=["a", "b", "c"], stdout=tmp_path / "o", expect_lines=3)
    assert not list(tmp_path.iterdir())
    with pytest.raises(ProgramError, match="aligner gave 2 results for 3 inputs"):
        check_count("aligner", 2, 3)


def test_success_without_the_promised_file_is_a_failure(tmp_path):
    with pytest.raises(ProgramError, match="true ended without writing table"):
        run_program(["true"], makes=[tmp_path / "table"])


def test_a_missing_program(tmp_path):
    with pytest.raises(MissingDependencyError, match="absent cannot be started"):
        run_program([tmp_path / "absent"])


def test_an_interrupt_ends_the_program_and_its_children():
    children = []

    def interrupt(message):
        children.append(psutil.Process(int(message)))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_program(["sh", "-c", "sleep 60 & echo $!; wait"], on_message=interrupt)
    _, alive = psutil.wait_procs(children, timeout=5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
