"""Seeded damage to each parser's sample. ``run.py`` explores the same parsers for longer."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import NmtsmtError

from .parsers import FRAGMENTS, TARGETS

PARSERS = {f"{name}-{n}": form for name, forms in TARGETS.items() for n, form in enumerate(forms)}


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_sample_is_read_or_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parser = PARSERS[name]
    sample = parser.sample_bytes()
    parser.parse(sample)
    edit = st.tuples(st.integers(0, len(sample)), st.integers(0, 4), st.sampled_from(FRAGMENTS))

    @given(st.lists(edit, min_size=1, max_size=3))
    def check(edits):
        data = bytearray(sample)
        for place, removed, fragment in edits:
            # A binary file of another length is refused at once.
            data[place : place + (len(fragment) if b"\0" in sample else removed)] = fragment
        with suppress(NmtsmtError, OSError):
            parser.parse(bytes(data))

    check()
