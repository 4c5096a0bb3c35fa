import random
import shutil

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


@pytest.fixture
def lists(tmp_path):
    """Marian's and Moses' lists, SET.marian and SET.moses, and SET.ref, for dev and test.

    Moses' LM0 and Marian's F0 know how many words are wrong, and the other features nothing.
    Moses' list is in no useful order, and each system has the better rows in half the segments.
    """
    generator = random.Random(0)
    for name in ("dev", "test"):
        files = {"marian": [], "moses": [], "ref": []}
        for segment in range(40):
            words = [f"w{generator.randrange(500)}" for _ in range(10)]
            files["ref"].append(" ".join(words))
            for number, system in enumerate(("marian", "moses")):
                errors = [wrong + 3 * ((segment + number) % 2) for wrong in range(4)]
                if system == "moses":
                    generator.shuffle(errors)
                for wrong in [*errors, 6]:
                    text = " ".join([*words[wrong:], *[f"{system}x"] * wrong])
                    noise = [f"{generator.random():.3f}" for _ in range(2)]
                    features = f"LM0= {-wrong} Distortion0= {noise[0]} WordPenalty0= -10"
                    if system == "marian":
                        text, features = text.replace("w", "w@@ "), f"F0= {-wrong} F1= {noise[1]}"
                    files[system].append(f"{segment} ||| {text} ||| {features} ||| {-wrong}")
        for suffix, lines in files.items():
            (tmp_path / f"{name}.{suffix}").write_text("".join(f"{line}\n" for line in lines))
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on the PATH")
    playwright = pytest.importorskip("playwright.sync_api", reason='needs pip install ".[dev]"')
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)
