import pytest

from nmtsmt.smt.ini import default_ini, write_ini

PHRASES = """\
la ||| a ||| 0.6 0.5 0.7 0.5 ||| 0-0 ||| 1 1 1 ||| |||
casa ||| casa ||| 0.8 0.7 0.6 0.7
verde ||| verde ||| 0.9 0.9 0.9 0.9
la ||| o ||| 0.3 0.2 0.2 0.2
la casa ||| a casa ||| 0.7 0.4 0.8 0.4
casa ||| lar ||| 0.2 0.1 0.3 0.1
"""
REORDERING = """\
la ||| a ||| 0.7 0.1 0.1 0.1 0.6 0.2 0.1 0.1
casa ||| casa ||| 0.5 0.3 0.1 0.1 0.4 0.3 0.2 0.1
"""
ARPA = """\
\\data\\
ngram 1=8
ngram 2=4

\\1-grams:
-2\t<unk>\t0
0\t<s>\t-0.3
-0.8\t</s>\t0
-0.7\ta\t-0.3
-0.9\to\t-0.2
-0.9\tcasa\t-0.3
-1.2\tlar\t0
-1.1\tverde\t-0.2

\\2-grams:
-0.3\t<s> a
-0.2\ta casa
-0.4\tcasa verde
-0.2\tverde </s>

\\end\\
"""


@pytest.fixture
def toy_model(tmp_path):
    """The moses.ini of a text model that translates "la casa verde"."""
    folder = tmp_path / "toy"
    folder.mkdir()
    for name, text in {"phrases": PHRASES, "reordering": REORDERING, "lm.arpa": ARPA}.items():
        (folder / name).write_text(text, encoding="utf-8")
    ini = default_ini(folder / "phrases", folder / "reordering", [folder / "lm.arpa"], 2)
    write_ini(folder / "moses.ini", ini)
    return folder / "moses.ini"
