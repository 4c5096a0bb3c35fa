"""Whether a model keeps the placeholders of real message catalogues, and where it puts them.

    python benchmarks/placeholders.py MODEL --locales es pt_BR [--catalogues DIR ...] [--limit 400]

Each folder is searched for LOCALE/LC_MESSAGES/*.po and *.mo; the default is Django's and Plone's.
A message counts if both locales translate it, with the same placeholders. For each system:

damaged     messages whose placeholders differ, or whose unnumbered ones are in another order
msgfmt      entries that `msgfmt --check-format --use-fuzzy` rejects, of those with a format flag
beside      the share of placeholders' left and right neighbours that are the real translation's

Placeholders are read with a pattern of this script's own, and --command takes another release.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from importlib.metadata import distribution
from pathlib import Path

import polib
import sacrebleu

PRINTF = r"%(?:\(\w+\)|\d\$)?[-#0]?\d*(?:\.\d+)?(?:ll?|z)?[sdiuxfcr]"
PLACEHOLDER = re.compile(rf"%%|{PRINTF}|\$?\{{\w*\}}")
TOKEN = re.compile(rf"{PLACEHOLDER.pattern}|\w+")
HEADER = {"Content-Type": "text/plain; charset=UTF-8"}


def messages(folders, locale):
    found = {}
    for folder in folders:
        for path in sorted(folder.glob(f"**/{locale}/LC_MESSAGES/*.[pm]o")):
            try:
                entries = (polib.pofile if path.suffix == ".po" else polib.mofile)(str(path))
            except (OSError, UnicodeError):
                continue
            for entry in entries.translated_entries():
                text = entry.msgstr or entry.msgstr_plural[0]
                found[path.parents[2], path.stem, entry.msgid] = " ".join(text.split())
    return found


def read_pairs(folders, locales, limit):
    sources, targets = (messages(folders, locale) for locale in locales)
    pairs = {sources[key]: targets[key] for key in sorted(sources.keys() & targets.keys())}
    usable = [
        (source, target)
        for source, target in pairs.items()
        if PLACEHOLDER.search(source) and source != target and not is_damaged(source, target)
    ]
    random.Random(0).shuffle(usable)
    return usable[:limit]


def is_damaged(source, translation):
    def arguments(text):
        found = PLACEHOLDER.findall(text)
        return sorted(found), [one for one in found if re.fullmatch(r"%[^($%]+|\{\}", one)]

    return arguments(source) != arguments(translation)


def neighbours(text):
    tokens = ["", *TOKEN.findall(text), ""]
    return Counter(
        (token, side, tokens[index + side].lower())
        for index, token in enumerate(tokens)
        if PLACEHOLDER.fullmatch(token)
        for side in (-1, 1)
    )


def share_beside(translations, references):
    wanted = list(map(neighbours, references))
    pairs = zip(translations, wanted, strict=True)
    same = sum((neighbours(text) & real).total() for text, real in pairs)
    return same / sum(real.total() for real in wanted)


def format_flag(source):
    if re.search(PRINTF, source):
        return "python-format" if "%(" in source else "c-format"
    return None if "${" in source else "python-brace-format"


def rejected_by_msgfmt(sources, translations):
    catalogue = polib.POFile(wrapwidth=0)
    catalogue.metadata = HEADER
    for source, translation in zip(sources, translations, strict=True):
        if flag := format_flag(source):
            catalogue.append(polib.POEntry(msgid=source, msgstr=translation, flags=["fuzzy", flag]))
    with tempfile.TemporaryDirectory() as scratch:
        catalogue.save(f"{scratch}/messages.po")
        command = ["msgfmt", "--check-format", "--use-fuzzy", "messages.po"]
        errors = subprocess.run(command, cwd=scratch, capture_output=True, text=True).stderr
    return len(set(re.findall(r"^messages\.po:(\d+): (?!warning)", errors, re.MULTILINE)))


def translate(options, system, sources):
    command = [options.command, "translate", "--model", options.model, "--system", system]
    text = "".join(f"{source}\n" for source in sources)
    done = subprocess.run(
        [*command, "--threads", "1"],
        input=text,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    )
    return done.stdout.split("\n")[:-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model")
    parser.add_argument("--locales", nargs=2, default=["es", "pt_BR"])
    parser.add_argument("--catalogues", nargs="+", type=Path)
    parser.add_argument("--systems", nargs="+", default=["smt", "nmt", "combined"])
    parser.add_argument("--limit", type=int, default=400)
    parser.add_argument("--command", default=Path(sys.executable).with_name("nmtsmt"))
    options = parser.parse_args()
    folders = options.catalogues or [
        Path(distribution(package).locate_file(folder))
        for package, folder in (("Django", "django"), ("plone.app.locales", "plone"))
    ]
    if not (pairs := read_pairs(folders, options.locales, options.limit)):
        raise SystemExit("No message has placeholders and a translation in both locales.")
    sources, references = zip(*pairs, strict=True)
    print(f"{len(pairs)} messages\nsystem     damaged  msgfmt  beside   BLEU")
    for system in options.systems:
        translations = translate(options, system, sources)
        damaged = sum(map(is_damaged, sources, translations))
        rejected = rejected_by_msgfmt(sources, translations)
        beside = share_beside(translations, references)
        bleu = sacrebleu.corpus_bleu(translations, [references]).score
        print(f"{system:10} {damaged:7} {rejected:7} {beside:7.1%} {bleu:6.2f}")


if __name__ == "__main__":
    main()
