"""What a model keeps of text that is unlike its dev set, and what the checks cost.

    python benchmarks/unfamiliar_text.py MODEL quality SOURCE REFERENCE [LINES]
    python benchmarks/unfamiliar_text.py MODEL long-line SOURCE [SYSTEM]

quality compares the default system, with and without checks, with smt. long-line translates one
line of 10,000 words of SOURCE, and one of 100,000.
"""

import json
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryFile

import nmtsmt
from nmtsmt.metrics.report import corpus_scores


def quality(model, source, reference, lines=None):
    sources, references = (
        list(islice(nmtsmt.read_lines(path), lines and int(lines))) for path in (source, reference)
    )
    language = json.loads(Path(model, "system.json").read_bytes()).get("target_language", "")
    settings = {"smt": ("smt", True), "default": (None, True), "no checks": (None, False)}
    for label, (system, checks) in settings.items():
        translator = nmtsmt.Translator(model, threads=1, checks=checks)
        list(translator.translate(sources[:2], system))  # Loads the models.
        start = time.process_time()
        found = list(translator.explain(sources, system))
        seconds, texts = time.process_time() - start, [line.text for line in found]
        short = sum(
            2 * len(t.split()) < len(s.split()) for s, t in zip(sources, texts, strict=True)
        )
        print(
            f"{label:<10} BLEU {corpus_scores(texts, [references], language)['bleu']:.2f}, "
            f"{short} under half, {sum(bool(line.flags) for line in found)} flagged, "
            f"CPU {seconds:.1f} s",
            flush=True,
        )


def long_line(model, source, system=None):
    words = [word for line in nmtsmt.read_lines(source) for word in line.split()]
    command = [sys.executable, "-m", "nmtsmt", "translate", "--model", model, "--threads", "1"]
    seconds = []
    for count in (10_000, 100_000):
        with TemporaryFile() as given, TemporaryFile() as made:
            given.write(" ".join(islice(cycle(words), count)).encode() + b"\n")
            given.seek(0)
            arguments = [*command, *(["--system", system] if system else [])]
            process = subprocess.Popen(arguments, stdin=given, stdout=made)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("translate failed")
            made.seek(0)
            seconds.append(usage.ru_utime + usage.ru_stime)
            print(
                f"{count:,} words gave {len(made.read().split()):,}: "
                f"CPU {seconds[-1]:.0f} s, {usage.ru_maxrss / 2**20:.2f} GiB",
                flush=True,
            )
    print(f"{seconds[1] / seconds[0]:.1f} times the time")


if __name__ == "__main__":
    if sys.argv[2:3] not in (["quality"], ["long-line"]):
        sys.exit(__doc__)
    (quality if sys.argv[2] == "quality" else long_line)(sys.argv[1], *sys.argv[3:])
