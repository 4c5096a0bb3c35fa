"""The checks that a candidate can fail."""

from enum import IntFlag


class Flag(IntFlag):
    """From the mildest fault to the gravest, so that the smaller of two masks is the less bad."""

    NUMBERS = 1
    ADDED = 2
    CUT = 4
    UNRELATED = 8
    SPANS = 16
    LONG = 32
    LOOP = 64
    SHORT = 128
    COPIED = 256
    SLIPPED = 512
    BLANK = 1024
