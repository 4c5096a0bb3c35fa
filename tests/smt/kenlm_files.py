"""Writes KenLM's binary layouts, so that reading them is tested without KenLM.

KenLM's own index of the words is left empty, and pruned n-grams are not filled in.
"""

import struct
from bisect import bisect_left

PROBING, REST, TRIE, QUANTISED, COMPRESSED, QUANTISED_COMPRESSED = range(6)
_BIN_BITS = 9  # Enough for each value to have a bin of its own.


def kenlm_bytes(entries, order, kind):
    """``entries`` has each n-gram's log probability and back-off."""
    words = ["<unk>", *(ngram[0] for ngram in entries if len(ngram) == 1 and ngram != ("<unk>",))]
    contexts = {ngram[:-1] for ngram in entries}
    levels = [{} for _ in range(order)]  # By word numbers, last word first.
    for ngram, (probability, backoff) in entries.items():
        key = tuple(map(words.index, reversed(ngram)))
        levels[len(key) - 1][key] = probability, backoff or (0.0 if ngram in contexts else -0.0)
    levels = [dict(sorted(level.items())) for level in levels]
    magic = b"mmap lm http://kheafield.com/code format version 5\n"
    head = struct.pack("<56s3f3IQ", magic, 0, 1, -0.5, 1, 2**32 - 1, 0, 1)
    head += struct.pack(f"<IfIII{order}Q4x", order, 1.5, kind, 1, kind >= TRIE, *map(len, levels))
    body = _trie(levels, kind) if kind >= TRIE else _hash_tables(levels, kind)
    return head + body + "".join(f"{word}\0" for word in words).encode()


def _hash_tables(levels, kind):
    def buckets(level):
        return max(len(level) + 1, int(1.5 * len(level)))

    extended = {key[:-1] for level in levels for key in level}

    def values(key):
        probability, backoff = levels[len(key) - 1][key]
        if len(key) == len(levels):
            return struct.pack("<f", probability)
        signed = abs(probability) if key in extended else -abs(probability)
        return struct.pack("<2f", signed, backoff) + bytes(4 * (kind == REST))

    size = 12 if kind == REST else 8
    out = struct.pack("<2I", 0, len(levels[0])) + bytes(12 * buckets(levels[0]))
    out += b"".join(map(values, levels[0])) + bytes(size)
    for level in levels[1:]:
        table = [None] * buckets(level)
        for key in level:
            mixed = key[0]
            for word in key[1:]:
                mixed = (mixed * 8978948897894561157 ^ (word + 1) * 17894857484156487943) % 2**64
            at = mixed % len(table)
            while table[at]:
                at = (at + 1) % len(table)
            table[at] = struct.pack("<Q", mixed) + values(key)
        out += b"".join(row or bytes(12 if level is levels[-1] else 8 + size) for row in table)
    return out


def _trie(levels, kind):
    def pointers(n):
        longer = list(levels[n + 1])
        return [*(bisect_left(longer, key) for key in levels[n]), len(longer)]

    count, last = len(levels[0]), len(levels) - 1
    quantised = kind in (QUANTISED, QUANTISED_COMPRESSED)
    out = struct.pack("<Q", count - 1) + bytes(8 * count)
    if quantised:
        out += struct.pack("<3B5x", 2, _BIN_BITS, _BIN_BITS)
        for n, level in enumerate(levels[1:], 1):
            for column in range(1 if n == last else 2):
                bins = [values[column] for values in level.values()]
                out += struct.pack(f"<{len(bins)}f", *bins).ljust(4 << _BIN_BITS, b"\0")
    for values, pointer in zip([*levels[0].values(), (0, 0)], pointers(0), strict=True):
        out += struct.pack("<2fQ", *values, pointer)
    out += bytes(16)
    for n, level in enumerate(levels[1:], 1):
        starts = [0] * (len(level) + 1) if n == last else pointers(n)
        low = starts[-1].bit_length()
        if kind >= COMPRESSED and n < last:
            costs = {
                bits: (starts[-1] >> bits) * 64 + len(starts) * bits for bits in range(low + 1)
            }
            low = min(reversed(costs), key=costs.get)
            highs = [bisect_left(starts, high << low) for high in range((starts[-1] >> low) + 1)]
            array = bytes(-len(out) % 8) + struct.pack(f"<{len(highs)}Q", *highs)
            out += struct.pack("<2B6x", 0, 64) + array.ljust(8 * len(highs) + 7, b"\0")
        fields = []
        for index, (key, values) in enumerate([*level.items(), ((0,), (0, 0))]):
            as_bits = struct.unpack("<2I", struct.pack("<2f", *values))
            stored = [(index, _BIN_BITS)] * 2 if quantised else zip(as_bits, (31, 32), strict=True)
            fields += [(key[-1], count.bit_length()), *list(stored)[: 1 if n == last else 2]]
            fields.append((starts[index], low))
        number = width = 0
        for value, bits in fields:
            number, width = number | value % 2**bits << width, width + bits
        out += number.to_bytes((width + 7) // 8 + 8, "little")
    return out
