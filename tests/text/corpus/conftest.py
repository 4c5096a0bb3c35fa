import pytest

from nmtsmt.text.corpus.formats import read_units
from nmtsmt.text.corpus.units import Layout, Tally


@pytest.fixture
def read(tmp_path):
    """The pairs of some files, given by name and content. ``read.skipped`` has the rest."""

    def pairs(files, languages=("es", "pt"), **layout):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        tally = Tally()
        units = read_units([tmp_path / name for name in files], Layout(languages, **layout))
        found = list(tally.pairs(units, languages))
        pairs.skipped = dict(tally.skipped)
        return found

    return pairs
