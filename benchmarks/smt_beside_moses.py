"""Compare the built-in decoder's best translations with Moses', on a model that Moses trains.

    python benchmarks/smt_beside_moses.py --work DIR --corpus corpus.es corpus.pt \
        --alignment aligned.grow-diag-final-and --dev dev.es dev.pt

Moses is found through MOSES_HOME, and the text is tokenised and escaped. The model has phrase-based
and hierarchical reordering, an operation sequence model in a probing KenLM file, and a language
model in a quantised trie. The dev source is decoded as it is, and with random markup in each XML
mode. A later run reuses the work folder's model.
"""

import argparse
import random
import shutil
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np

from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.core.process import run_program
from nmtsmt.moses_wrappers.installation import BUILD_BINARY, DECODER, LMPLZ, TRAIN_MODEL, find_moses
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import read_ini, write_ini
from nmtsmt.smt.moses_decoder import search_sections
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.tune import tune_smt
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.smt.xml_input import read_xml_input

TRAIN_OSM = "scripts/OSM/OSM-Train.perl"
MODES = ["pass-through", "exclusive", "inclusive", "constraint", "ignore"]


def train(moses, options, work):
    for name, file in zip(("corpus.f", "corpus.e"), options.corpus, strict=True):
        shutil.copyfile(file, work / name)
    shutil.copyfile(options.alignment, links := work / "aligned.given")
    lmplz = [moses.program(LMPLZ), "--discount_fallback", "-S", "200M"]
    run_program([*lmplz, "-T", work, "-o", 5], stdin=work / "corpus.e", stdout=work / "lm.arpa")
    trie = ["-a", 22, "-q", 8, "-b", 8, "trie"]
    run_program([moses.program(BUILD_BINARY), *trie, "lm.arpa", "lm.bin"], cwd=work)

    def script(name, arguments):
        pairs = (part for key, value in arguments.items() for part in (f"--{key}", value))
        run_program(["perl", moses.program(name), *pairs], cwd=work)

    sides = {"corpus-f": work / "corpus.f", "corpus-e": work / "corpus.e", "alignment": links}
    programs = {"moses-src-dir": moses.home, "lmplz": " ".join(map(str, lmplz))}
    script(TRAIN_OSM, sides | programs | {"out-dir": work / "osm"})
    arguments = {
        "root-dir": work,
        "corpus": work / "corpus",
        "f": "f",
        "e": "e",
        "alignment-file": work / "aligned",
        "alignment": "given",
        "first-step": 4,
        "reordering": "phrase-msd-bidirectional-fe,hier-mslr-bidirectional-fe",
        "lm": f"0:5:{work}/lm.bin:8",
        "osm-model": work / "osm/operationLM.bin",
    }
    (work / "model").mkdir(exist_ok=True)
    script(TRAIN_MODEL, arguments)


def with_markup(sentence, reference, decoder, rng):
    """Each span of up to three words may get translations, a zone or a wall after it."""

    def marked(words):
        text, kind = " ".join(words), rng.random()
        if kind < 0.08:
            texts = decoder.decode([text], nbest=3).texts
            return f'<n translation="{rng.choice(texts)}">{text}</n>'
        if kind < 0.14:
            texts = [decoder.decode([text]).texts[0], rng.choice(reference.split())]
            return f'<n translation="{"||".join(texts)}" prob="0.3||0.7">{text}</n>'
        return f"{text} <wall/>" if kind < 0.2 else text

    words, parts = sentence.split(), []
    while words:
        size = rng.randint(1, 3)
        parts.append(marked(words[:size]))
        words = words[size:]
    if rng.random() < 0.4:
        start = rng.randrange(len(parts))
        parts[start : start + 3] = ["<zone>", *parts[start : start + 3], "</zone>"]
    return " ".join(parts)


def compare(moses, ini, lines, mode, work):
    write_ini(work / "run.ini", replace(ini, xml_input=mode))
    # With a list of one, Moses searches as it does without a list.
    command = [moses.program(DECODER), "-f", "run.ini", "-v", 0, "-n-best-list", "moses.nbest", 1]
    run_program(command, stdin=lines, stdout=work / "moses.best", cwd=work)
    theirs = read_nbest(work / "moses.nbest", expected=len(lines))
    decoder, start = Decoder(ini), process_time()
    ours = decoder.decode(list(read_xml_input(lines, mode)))
    seconds = process_time() - start

    # Moses adds in single precision and prints six digits.
    gain, margin = ours.totals - theirs.totals, 1e-3 + 1e-5 * np.abs(theirs.totals)
    same = np.array([a == b.strip() for a, b in zip(ours.texts, theirs.texts, strict=True)])
    values = np.isclose(ours.values, theirs.matrix(ours.features), atol=0.01).all(axis=1)
    shares = (gain > -margin, gain > margin, same, values)
    print(f"{mode:14}", *(f"{np.mean(share):9.1%}" for share in shares), f"{seconds:9.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, nargs=2, required=True, metavar="FILE")
    parser.add_argument("--alignment", type=Path, required=True)
    parser.add_argument("--dev", type=Path, nargs=2, required=True, metavar="FILE")
    parser.add_argument("--tune", action="store_true", help="tune the weights on dev, with nmtsmt")
    parser.add_argument("--pops", type=int, help="of cube pruning, in place of stack search")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    options = parser.parse_args()

    moses = find_moses([DECODER, LMPLZ, BUILD_BINARY, TRAIN_MODEL, TRAIN_OSM])
    (work := options.work.resolve()).mkdir(parents=True, exist_ok=True)
    if not (path := work / "model/moses.ini").exists():
        train(moses, options, work)
    search = search_sections(SearchSettings(cube_pruning=options.pops))
    ini = replace(read_ini(path), search=search)
    if options.tune:
        settings = TuningSettings(iterations=6, search=SearchSettings(cube_pruning=200))
        ini = ini.with_weights(tune_smt(path, *options.dev, work / "tuning", settings))

    sources, references = (list(read_lines(file)) for file in options.dev)
    decoder, rng = Decoder(ini), random.Random(1)
    marked = [with_markup(*pair, decoder, rng) for pair in zip(sources, references, strict=True)]
    print(f"{len(sources)} sentences, {sum('<' in line for line in marked)} with markup")
    titles = ("no worse", "better", "same text", "same row", "our CPU s")
    print(f"{'XML input':14}", *(f"{title:>9}" for title in titles))
    for mode in options.modes:
        compare(moses, ini, sources if mode == "pass-through" else marked, mode, work)


if __name__ == "__main__":
    main()
