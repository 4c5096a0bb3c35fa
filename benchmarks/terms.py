"""Glossaries and translation memories on real text.

    python benchmarks/terms.py MODEL DATA glossary [--set test] [--system NAME] [--lines N]
    python benchmarks/terms.py MODEL DATA memory [--set dev] [--system NAME]
    python benchmarks/terms.py MODEL DATA sizes

DATA has train.SRC, train.TGT and the set, plain or packed, and a dictionary dict.*.tsv*.

glossary   200 terms of one target that the model misses, and then those that the references use
memory     the training text as a memory: its own sources, and BLEU of the set
sizes      the whole command's CPU time with 50,000 terms, and with a million units

Terms are counted with a pattern of this script's own. All runs on one thread.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import islice, product
from pathlib import Path

import sacrebleu

from nmtsmt import Translator, read_lines
from nmtsmt.core.output import write_lines


def count(term, text):
    return len(re.findall(rf"(?<!\w){re.escape(term)}(?!\w)", text, re.IGNORECASE))


def words(text):
    return set(re.findall(r"\w+", text.lower()))


class Bench:
    def __init__(self, options, scratch):
        self.options, self.scratch = options, scratch
        self.plain = self.translator()
        self.sources, self.references = (side[: options.lines] for side in self.read(options.set))

    def translator(self, **known):
        return Translator(self.options.model, threads=1, **known)

    def read(self, name):
        files = (min(self.options.data.glob(f"{name}.{code}*")) for code in self.plain.languages)
        return [list(read_lines(file)) for file in files]

    def table(self, name, pairs):
        rows = (self.plain.languages, *pairs)
        write_lines(path := self.scratch / f"{name}.tsv", map("\t".join, rows))
        return path

    def translate(self, translator, lines=None):
        return list(translator.translate(lines or self.sources, self.options.system))

    def bleu(self, output):
        return f"{sacrebleu.corpus_bleu(output, [self.references]).score:.2f}"

    def dictionary(self):
        targets = defaultdict(set)
        for line in read_lines(min(self.options.data.glob("dict.*.tsv*"))):
            source, target = line.split("\t")
            targets[source.lower()].add(target)
        return {source: min(own) for source, own in targets.items() if len(own) == 1}

    def glossary(self):
        before, dictionary, places = self.translate(self.plain), self.dictionary(), {}
        for number, source in enumerate(self.sources):
            for word in sorted(words(source) & dictionary.keys()):
                places.setdefault(word, []).append(number)

        def share(term, texts):
            return sum(count(dictionary[term], texts[n]) > 0 for n in places[term]) / len(
                places[term]
            )

        missed = [term for term in places if not share(term, before)]
        used = [term for term in missed if share(term, self.references) > 0.5]
        random.Random(1).shuffle(missed)
        print(f"without a glossary: BLEU {self.bleu(before)}")
        for label, terms in {"missed": missed[:200], "in the references": used[:200]}.items():
            table = self.table("terms", [(term, dictionary[term]) for term in terms])
            after, due, got = self.translate(self.translator(glossary=table)), 0, 0
            for term, number in [(own, n) for own in terms for n in places[own]]:
                due += (wanted := count(term, self.sources[number]))
                got += (found := min(count(dictionary[term], after[number]), wanted))
                if found < wanted:
                    print(f"  no {dictionary[term]}: {self.sources[number]} -> {after[number]}")
            others = set(range(len(before))).difference(*(places[term] for term in terms))
            changed = sum(before[n] != after[n] for n in others)
            print(
                f"{len(terms)} terms {label}: {got} of {due} occurrences, BLEU {self.bleu(after)}"
            )
            print(f"  {changed} of {len(others)} lines without a term changed")

    def memory(self):
        pairs = [(s, t) for s, t in zip(*self.read("train"), strict=True) if "\t" not in s + t]
        translator = self.translator(memory=self.table("memory", pairs))
        targets = defaultdict(list)
        for source, target in pairs:
            targets[source].append(target)
        sample = random.Random(1).sample(sorted(targets), min(len(targets), 20_000))
        due = [max(targets[s][::-1], key=Counter(targets[s]).__getitem__) for s in sample]
        same = sum(map(str.__eq__, self.translate(translator, sample), due))
        print(f"{same} of {len(sample)} stored sources get their stored translation")
        before, after = self.translate(self.plain), self.translate(translator)
        changed = sum(map(str.__ne__, before, after))
        print(f"BLEU {self.bleu(before)} without and {self.bleu(after)} with; {changed} changed")

    def sizes(self):
        def seconds(lines, *arguments):
            command = [sys.executable, "-m", "nmtsmt", "translate", "--threads", "1", *arguments]
            command += ["--model", self.options.model]
            command += ["--system", self.options.system] if self.options.system else []
            start, text = sum(os.times()[2:4]), "\n".join(lines).encode()
            subprocess.run(command, input=text, capture_output=True, check=True)
            return sum(os.times()[2:4]) - start

        lines, dictionary = self.sources[:200], self.dictionary()
        phrases = product(dictionary.items(), islice(dictionary.items(), 20))
        terms = ((f"{a} {b}", f"{x} {y}") for (a, x), (b, y) in phrases)
        table = self.table("terms", islice(terms, 50_000))
        times = [seconds(lines), seconds(lines, "--glossary", table)]
        print("200 lines take {:.2f} s, and {:.2f} s with 50,000 terms".format(*times))
        pairs = [(s, t) for s, t in zip(*self.read("train"), strict=True) if "\t" not in s + t]
        units = ((f"{s} {n}", f"{t} {n}") for n in range(10**6) for s, t in pairs)
        table, line = self.table("memory", islice(units, 10**6)), [f"{pairs[0][0]} 0"]
        times = [seconds(line, "--memory", table) for _ in range(2)]
        print("a million units: {:.1f} s at first, and then {:.2f} s".format(*times))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["glossary", "memory", "sizes"])
    parser.add_argument("--set")
    parser.add_argument("--system")
    parser.add_argument("--lines", type=int)
    options = parser.parse_args()
    options.set = options.set or ("test" if options.part == "glossary" else "dev")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        getattr(Bench(options, Path(scratch)), options.part)()


if __name__ == "__main__":
    main()
