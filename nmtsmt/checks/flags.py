"""The checks that a candidate can fail."""

from enum import IntFlag


class Flag(IntFlag):
    """From the mildest fault to the gravest, so that the smaller of two masks is the less bad."""

    NUMBERS = 1
    CUT = 2
    ADDED = 4
    SPANS = 8
    LONG = 16
    LOOP = 32
    SHORT = 64
    UNRELATED = 128
    COPIED = 256
    BLANK = 512
