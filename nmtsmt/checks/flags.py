"""The checks that a candidate can fail."""

from enum import IntFlag


class Flag(IntFlag):
    """From the mildest fault to the gravest, so that the smaller of two masks is the less bad."""

    SYMBOLS = 1
    NUMBERS = 2
    ADDED = 4
    CUT = 8
    UNRELATED = 16
    SPANS = 32
    SCRIPT = 64
    LONG = 128
    LOOP = 256
    SHORT = 512
    COPIED = 1024
    TERM = 2048
    CONSTANT = 4096
    SLIPPED = 8192
    BLANK = 16384
