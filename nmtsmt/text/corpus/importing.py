"""From files of pairs to the ``NAME.LANG`` files that a recipe reads."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import variety_distance
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.output import write_bytes
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.core.progress import track
from nmtsmt.text.corpus.formats import corpus_files, read_units
from nmtsmt.text.corpus.split import deduplicated
from nmtsmt.text.corpus.units import Layout, Pair, Tally

_MANIFEST, _FORMAT, _VERSION = "corpus.json", "nmtsmt-corpus", 1
_MOST_HELD_OUT, _PAIRS_FOR_EACH_HELD_OUT = 2000, 20


@dataclass(frozen=True)
class ImportSummary:
    """What became of the units."""

    tally: Tally
    sizes: Mapping[str, int]

    def __str__(self) -> str:
        sets = ", ".join(f"{name} {size:,}" for name, size in self.sizes.items())
        skipped = self.tally.skipped.total()
        heading = f"Read {self.tally.units:,} units: {sets}; skipped {skipped:,}"
        return "\n  ".join([heading + (":" if skipped else "."), *self.tally.reasons()])


def import_corpus(
    paths: Sequence[Path],
    out: Path,
    layout: Layout,
    sizes: Mapping[str, int | None],
    seed: int,
    force: bool = False,
) -> ImportSummary:
    """Split the files into ``out``, in place of an earlier import of the same languages."""
    if variety_distance(*layout.languages) == 0:
        raise InputError(f"both languages are {layout.languages[0]}", remedy="Name two.")
    files = corpus_files(paths)
    sets = ("train", *(name for name, size in sizes.items() if size != 0))
    places = [_MANIFEST, *(f"{name}.{language}" for name in sets for language in layout.languages)]
    claim = FolderClaim(
        out, "corpus", places, files, languages="-".join(layout.languages), force=force
    )
    with claim.draft() as draft:
        summary = split_corpus(files, draft, layout, sizes, seed)
        content = {
            "languages": layout.languages,
            "seed": seed,
            "units": summary.tally.units,
            "sets": summary.sizes,
            "skipped": +summary.tally.skipped,
        }
        write_manifest(draft / _MANIFEST, _FORMAT, _VERSION, content)
    return summary


def split_corpus(
    files: Sequence[Path],
    out: Path,
    layout: Layout,
    sizes: Mapping[str, int | None],
    seed: int,
    held_out: Iterable[Pair] = (),
) -> ImportSummary:
    """Write train and the sets in ``sizes``, where None is the default size.

    No sentence is in two sets, or in any set and also in ``held_out``.
    """
    tally = Tally()
    with deduplicated(_pairs(files, layout, tally), seed) as distinct:
        tally.skipped["duplicated"] = distinct.duplicates
        default = min(
            _MOST_HELD_OUT, max(distinct.size // _PAIRS_FOR_EACH_HELD_OUT, distinct.size > 2)
        )
        wanted = {name: int(default) if size is None else size for name, size in sizes.items()}
        found = _write_sets(distinct.split(wanted, held_out), out, layout.languages)
    tally.skipped["sharing a sentence with dev or test"] = found[None]
    if not found["train"] or any(found[name] < size for name, size in wanted.items()):
        sets = "".join(f" and {size:,} for {name}" for name, size in wanted.items())
        raise InputError(
            f"{distinct.size:,} distinct pairs are too few to give some for train{sets}, "
            "with no sentence in two sets",
            remedy="Add text, or make dev and test smaller.",
        )
    return ImportSummary(tally, {name: found[name] for name in ("train", *wanted) if found[name]})


def convert_set(file: Path, name: str, out: Path, layout: Layout) -> ImportSummary:
    """Write one file's pairs as the set ``name``, in their order and with any duplicates."""
    tally = Tally()
    pairs = ((name, pair) for pair in _pairs([file], layout, tally))
    return ImportSummary(tally, {name: _write_sets(pairs, out, layout.languages)[name]})


def _pairs(files: Sequence[Path], layout: Layout, tally: Tally) -> Iterable[Pair]:
    yield from tally.pairs(track(read_units(files, layout), "Reading units"), layout.languages)
    if tally.units == tally.skipped.total():
        skipped = f"; skipped {', '.join(tally.reasons())}" if tally.units else ""
        raise InputError(
            f"there is no {'-'.join(layout.languages)} pair{skipped}",
            path=files[0] if len(files) == 1 else None,
            remedy="Check the files and the language codes.",
        )


def _write_sets(
    pairs: Iterable[tuple[str | None, Pair]], out: Path, languages: Pair
) -> Counter[str | None]:
    counts: Counter[str | None] = Counter()
    with ExitStack() as stack:
        streams = {}
        for name, pair in pairs:
            counts[name] += 1
            if name is None:
                continue
            if name not in streams:
                files = (write_bytes(out / f"{name}.{language}") for language in languages)
                streams[name] = list(map(stack.enter_context, files))
            for stream, text in zip(streams[name], pair, strict=True):
                stream.write(f"{text}\n".encode())
    return counts
