import re
import shutil
import subprocess

import pytest

from nmtsmt import translate_file


class Scripted:
    """Gives the known translations, and otherwise capitalises what is not a code."""

    def __init__(self, known=None, languages=("es", "pt"), flags=None, otherwise=None):
        self.known, self.languages, self.flags = known or {}, languages, flags or {}
        self.otherwise, self.asked = otherwise or self.capitals, []

    @staticmethod
    def capitals(text):
        pieces = re.split(r"(<[^<>]*>|%\S+|\{\w*\})", text)
        return "".join(piece if n % 2 else piece.upper() for n, piece in enumerate(pieces))

    def explain(self, lines, system=None, *, commands=None):
        self.asked += lines
        texts = [self.known[line] if line in self.known else self.otherwise(line) for line in lines]
        return iter(zip(texts, [self.flags.get(line, []) for line in lines], strict=True))


@pytest.fixture
def scripted():
    return Scripted


@pytest.fixture
def fill(tmp_path):
    """A file's translation, which a second pass must leave alone. The first's is ``.report``."""

    def run(name, content, known=None, out=None, **script):
        source, out = tmp_path / name, tmp_path / (out or f"out-{name}".replace(".pot", ".po"))
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        translator = Scripted(known, **script)
        run.report, run.out = translate_file(translator, source, out, force=True), out
        run.asked, made = list(translator.asked), out.read_bytes()
        assert translate_file(translator, out, out).filled == 0 and out.read_bytes() == made
        return made.decode() if isinstance(content, str) else made

    return run


@pytest.fixture
def msgfmt():
    if not shutil.which("msgfmt"):
        pytest.skip("needs gettext's msgfmt")

    def check(path):
        command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", path]
        result = subprocess.run(command, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()

    return check
