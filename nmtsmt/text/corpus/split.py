"""Removing duplicates and drawing held-out sets, on disk, so that memory does not grow."""

import errno
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from hashlib import blake2b

import regex

from nmtsmt.text.corpus.units import Pair

_NOT_SPELLING = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_STEPS_BETWEEN_POLLS = 100_000

_INDEX = """
CREATE TABLE distinct_pairs AS
    SELECT min(rowid) AS id, draw, source_key, target_key, source_key = ~target_key AS copied
    FROM pairs GROUP BY draw;
CREATE TABLE repeated (key INTEGER PRIMARY KEY);
INSERT INTO repeated SELECT key FROM (
    SELECT source_key AS key FROM distinct_pairs UNION ALL SELECT target_key FROM distinct_pairs
) GROUP BY key HAVING count(*) > 1;
"""
# Holding out a pair costs every other that shares one of its sentences, so those come last.
_CANDIDATES = """
SELECT id, source_key, target_key FROM distinct_pairs
ORDER BY source_key IN repeated OR target_key IN repeated, copied, draw
"""
_IN_ORDER = """
SELECT rowid, source_key, target_key, source, target FROM pairs
WHERE rowid IN (SELECT id FROM distinct_pairs ORDER BY id) ORDER BY rowid
"""


class DistinctPairs:
    """A corpus without its duplicates. ``deduplicated`` makes one."""

    def __init__(self, database: sqlite3.Connection, pairs: Iterable[Pair], seed: int) -> None:
        self._database = database
        database.execute("CREATE TABLE pairs (draw, source_key, target_key, source, target)")
        added = database.executemany(
            "INSERT INTO pairs VALUES (?, ?, ?, ?, ?)",
            ((_draw(pair, seed), *_keys(pair), *pair) for pair in pairs),
        ).rowcount
        database.executescript(_INDEX)
        (self.size,) = database.execute("SELECT count(*) FROM distinct_pairs").fetchone()
        self.duplicates: int = added - self.size

    def split(
        self, sizes: Mapping[str, int], held_out: Iterable[Pair] = ()
    ) -> Iterator[tuple[str | None, Pair]]:
        """Each pair in the order read, with its set: one of ``sizes``, or else train.

        The set is None if the pair shares a sentence with a drawn pair or with ``held_out``.
        """
        taken = {key for pair in held_out for key in _keys(pair)}
        places = (name for name, size in sizes.items() for _ in range(size))
        drawn = {}
        with closing(self._database.execute(_CANDIDATES)) as candidates:
            free = (row for row in candidates if taken.isdisjoint(row[1:]))
            for name, (number, *keys) in zip(places, free, strict=False):
                drawn[number] = name
                taken.update(keys)
        for number, *keys, source, target in self._database.execute(_IN_ORDER):
            yield drawn.get(number, "train" if taken.isdisjoint(keys) else None), (source, target)


@contextmanager
def deduplicated(pairs: Iterable[Pair], seed: int) -> Iterator[DistinctPairs]:
    """Keep the pairs in a nameless temporary database, which vanishes however the process ends."""
    with closing(sqlite3.connect("")) as database:
        # Calling back into Python lets it see Ctrl-C, which SQLite then reports as an interrupt.
        database.set_progress_handler(lambda: None, _STEPS_BETWEEN_POLLS)
        try:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000")
            yield DistinctPairs(database, pairs, seed)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise OSError(errno.ENOSPC, f"{error}, in the temporary folder (TMPDIR)") from None
            raise


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _draw(pair: Pair, seed: int) -> int:
    """Identifies a pair, and is its place in the seed's order whatever the order of the files."""
    return _hash(unicodedata.normalize("NFC", f"{seed}\n{pair[0]}\n{pair[1]}"))


def _keys(pair: Pair) -> tuple[int, int]:
    """The same for sentences that differ only in case, spacing or punctuation, on one side."""
    source, target = (unicodedata.normalize("NFKC", text).casefold() for text in pair)
    return (
        _hash(_NOT_SPELLING.sub("", source) or source),
        ~_hash(_NOT_SPELLING.sub("", target) or target),
    )
