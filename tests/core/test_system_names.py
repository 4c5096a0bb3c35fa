import pytest

from nmtsmt.core.system_names import match_names, name_systems
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.selection.merge import name_lists


@pytest.mark.parametrize(
    "files",
    ["dev.A.txt dev.B.txt", "A_dev.txt.gz B_dev.txt", "x/A/out.txt x/B/out.txt", "t-A.es t-B.es"],
)
def test_short_names_are_those_of_lists(files):
    assert list(name_systems(files.split(), short=True)) == ["A", "B"]
    assert list(name_lists(files.split())) == ["A", "B"]


def test_short_names_keep_their_punctuation_and_stay_distinct():
    files = ["dev.GPT-4.txt", "dev.Claude-3.5.txt", "dev.x=y"]
    assert list(name_systems(files, short=True)) == ["GPT-4", "Claude-3.5", "dev.x"]
    assert list(name_systems(["dev.A", "dev.B", "A=c"], short=True)) == ["dev.A", "dev.B", "A"]


@pytest.mark.parametrize(
    ("given", "known", "matched"),
    [
        ("test.A test.B", "A B C", "A B"),
        ("test.A", "A B", "A"),
        ("test.A-x test.B-x", "A-x B-x C-y", "A-x B-x"),
        ("test.A test.new", "A B", "A test.new"),
        ("Online-A Online-B", "Online-A Online-B A B", "Online-A Online-B"),
        ("B A-big C-big", "A B C", "B A-big C-big"),
    ],
)
def test_names_match_once_what_they_all_share_is_gone(given, known, matched):
    assert match_names(given.split(), known.split()) == matched.split()


def test_a_named_file_does_not_keep_the_others_from_matching():
    names = name_systems(["test.A.txt", "llm=other.txt", "test.B.txt"], known=["A", "B", "llm"])
    assert list(names) == ["A", "llm", "B"]


def test_submissions_that_share_a_name_are_told_apart_by_their_files(tmp_path):
    document = '<doc docid="d" sysid="{}"><seg id="1">a</seg></doc>'
    for file, systems in {"one.sgm": "M", "two.sgm": "MN"}.items():
        (tmp_path / file).write_text(f"<tstset>{''.join(map(document.format, systems))}</tstset>")
    names = name_systems(sorted(tmp_path.iterdir()), TextFiles())
    assert list(names) == ["one.sgm", "two.sgm/M", "N"]
