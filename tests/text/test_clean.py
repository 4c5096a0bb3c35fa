from nmtsmt.text.clean import clean_pairs


def test_the_limits_are_inclusive_and_apply_both_ways():
    def line(length):
        return " ".join("w" * length)

    kept = [(1, 1), (80, 80), (1, 9), (18, 2)]
    dropped = [(0, 0), (0, 1), (1, 0), (81, 80), (80, 81), (1, 10), (19, 2)]
    pairs = [(line(source), line(target)) for source, target in kept + dropped]
    assert list(clean_pairs(pairs)) == pairs[: len(kept)]
    assert list(clean_pairs(pairs, max_length=9, max_ratio=2)) == pairs[:1]
