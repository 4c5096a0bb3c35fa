import unicodedata

from nmtsmt.checks.guards import guarded_items


def test_every_bracket_and_quote_of_the_basic_plane_is_guarded():
    kinds = ("Ps", "Pe", "Pi", "Pf")
    marks = [char for char in map(chr, range(0x10000)) if unicodedata.category(char) in kinds]
    assert [mark for mark in marks if not guarded_items(f"a {mark} b")] == []
