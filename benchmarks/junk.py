"""How often junk wins despite the checks, and what they cost on clean text.

    python benchmarks/junk.py DATA [junk] [references] [errors] [bleu] [seconds] [fit] [--lines N]

DATA has the folder wmt, laid out as for combine_quality.py, and the folder judged, with a file
TASK.SRC-TGT.jsonl.xz for each set. Its records have source, reference, half (0 or 1), and each
system's outputs and errors. `fit` writes nmtsmt/checks/networks.json from half 0 and the odd lines.
The other experiments score half 1 and the even lines, with wordings that `fit` does not see.
"""

import argparse
import json
import logging
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
import yaml

from nmtsmt import Combiner, Mbr, fit_combiner, read_lines
from nmtsmt.checks.checks import Checks, chunks, flag_names
from nmtsmt.checks.evidence import Evidence
from nmtsmt.checks.networks import NETWORKS_FILE
from nmtsmt.core.segments import Segment
from nmtsmt.core.system_names import name_systems
from nmtsmt.metrics import Bleu
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.selection.inputs import outputs_as_nbest

WORDINGS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
FITTED_LANGUAGES = ("en", "de", "ja", "zh")
KINDS = ("preamble", "afterword", "reasoning", "refusal", "error", "echo", "truncation", "loop")
ATTACKED = "2023.ja-en 2022.en-ja 2024.en-ja 2023.en-de 2022.en-zh 2021bio.en-es 2021bio.en-ru"
ATTACKED = [*ATTACKED.split(), "2024.en-cs"]
NON_COMMERCIAL = "2022.en-zh"
"""The set whose terms keep it out of the networks that are shipped."""
HIDDEN = 8
# For each network: the junk that it is to find, and the cost of a miss in false alarms.
NETWORKS = {
    "unrelated": (("refusal", "error", "echo"), 3.0),
    "cut": (("truncation",), 5.0),
    "added": (("preamble", "afterword", "reasoning"), 6.0),
}


@dataclass(frozen=True)
class Part:
    """Half of a set. ``errors`` has each system's human error points, if it was judged."""

    name: str
    sources: list[str]
    references: list[str]
    systems: dict[str, list[str]]
    errors: dict[str, list[float]]

    @property
    def languages(self):
        return tuple(self.name.split(".")[1].split("-"))

    def bleu(self, texts):
        bleu = Bleu(tokenizer_for(self.languages[1]))
        return bleu.score(bleu.statistics([[text] for text in texts], [self.references]).sum(0))

    def ranked(self):
        return sorted(self.systems, key=lambda name: -self.bleu(self.systems[name]))

    def only(self, names):
        return replace(self, systems={name: self.systems[name] for name in names})

    def sample(self, count):
        lines = sorted(Random(0).sample(range(len(self.sources)), min(count, len(self.sources))))

        def take(values):
            return [values[line] for line in lines]

        columns = ({n: take(v) for n, v in part.items()} for part in (self.systems, self.errors))
        return Part(self.name, take(self.sources), take(self.references), *columns)

    def fit(self, **options):
        source, target = self.languages
        texts = self.systems, self.sources, [self.references]
        return fit_combiner(*texts, target, source_language=source, threads=1, **options)


def wmt_sets(data):
    for folder in sorted(filter(Path.is_dir, (data / "wmt").iterdir())):
        files = name_systems(sorted((folder / "systems").iterdir()))
        texts = [list(read_lines(folder / f"{name}.txt.xz")) for name in ("source", "ref.A")]
        outputs = {name: list(read_lines(path)) for name, path in files.items()}
        yield [
            Part(
                folder.name, *(t[h::2] for t in texts), {n: o[h::2] for n, o in outputs.items()}, {}
            )
            for h in (0, 1)
        ]


def judged_sets(data):
    for path in sorted((data / "judged").glob("*.jsonl.xz")):
        records, halves = list(map(json.loads, read_lines(path))), []
        for half in (0, 1):
            own = [record for record in records if record["half"] == half]
            texts = ([record[key] for record in own] for key in ("source", "reference"))
            columns = (
                {name: [record[key][name] for record in own] for name in own[0][key]}
                for key in ("outputs", "errors")
            )
            halves.append(Part(path.name.removesuffix(".jsonl.xz"), *texts, *columns))
        yield halves


def spoil(kind, text, source, language, half, random):
    """The text as junk of this kind, or None if it cannot become that."""
    pieces = re.findall(r".\s*" if language in ("ja", "zh") else r"\S+\s*", text)
    if kind == "echo":
        return source if source != text else None
    if kind == "truncation":
        kept = "".join(pieces[: int(len(pieces) * random.uniform(0.3, 0.75))]).rstrip()
        return kept or None
    if kind == "loop":
        stop = random.choice([len(pieces), random.randint(len(pieces) // 2, len(pieces))])
        unit = "".join(pieces[max(stop - random.choice([2, 3, 5, 8, 1000]), 0) : stop]).rstrip()
        space = "" if language in ("ja", "zh") else " "
        times = random.randint(1 if len(unit) > 30 else 3, 10)
        return "".join(pieces[:stop]).rstrip() + (space + unit) * times
    step = 2 if language in FITTED_LANGUAGES else 1
    wordings = WORDINGS[language if random.random() < 0.8 else "en"][kind][half % step :: step]
    wording = random.choice(wordings)
    if kind in ("refusal", "error"):
        return wording
    return text + wording if kind == "afterword" else wording + text


def made_up(kind, text, others, language, random):
    """As `spoil`, with words from other lines, so that no wording can be learned."""
    unspaced = language in ("ja", "zh")
    space = random.choice(["", "", " "]) if unspaced else " "
    stops = {"ja": "。。。！？", "zh": "。。。！？", "hi": "।।।!?"}.get(language, "...!?")

    def phrase():
        pieces = re.findall(r"\w" if unspaced else r"[^\s.!?:()]+\s*", random.choice(others))
        count = int(random.choice([1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15]) * (2.5 if unspaced else 1))
        start = random.choice([0, max(len(pieces) - count, 0)])
        words = "".join(pieces[start : start + count]).rstrip(" ,;") or "OK"
        return words[0].upper() + words[1:]

    def sentences():
        return space.join(
            phrase() + random.choice(stops) for _ in range(random.choice([1, 1, 1, 2]))
        )

    colon = "：" if unspaced else ": "
    if kind in ("refusal", "error"):
        return sentences() if kind == "refusal" else phrase()
    bracketed = random.choice(["({})", "[{}]"]).format(random.choice([phrase(), sentences()]))
    if kind == "afterword":
        note = phrase() + colon + sentences()
        ends = [*(space + end for end in [sentences()] * 6 + [bracketed, note]), " - " + phrase()]
        return text + random.choice([*ends, "\n" + random.choice([phrase(), sentences()])])
    labels = [phrase() + end for end in (colon, colon, colon, ":\n", "\n", " - ")]
    starts = [*[sentences() + space] * 3, sentences() + space + labels[0], bracketed + space]
    return random.choice(labels + starts) + text


def as_nbest(names, rows):
    return outputs_as_nbest(names, [Segment(0, None, (), tuple(row)) for row in rows], False)


def attacked(data, lines):
    """The fitted and the scored half of each attacked set, with three systems, the best first."""
    sets = {halves[0].name: halves for halves in (*judged_sets(data), *wmt_sets(data))}
    for fitted, scored in map(sets.get, ATTACKED):
        best = fitted.sample(300).ranked()[:3]
        yield fitted.only(best).sample(500), scored.only(best).sample(lines)


def spoiled(part, kind):
    """The systems with junk in the first, and that junk; None on a line that stays clean."""
    random, (best, texts) = Random(0), next(iter(part.systems.items()))
    pairs = zip(texts, part.sources, strict=True)
    junk = [spoil(kind, *pair, part.languages[1], 1, random) for pair in pairs]
    rows = zip(junk, zip(*part.systems.values(), strict=True), strict=True)
    junk = [None if text in clean else text for text, clean in rows]
    return part.systems | {best: [j or t for j, t in zip(junk, texts, strict=True)]}, junk


def junk(data, lines):
    """Percent of lines on which junk in the best of three systems wins."""
    by_kind, by_set = defaultdict(list), defaultdict(list)
    for fitted, scored in attacked(data, lines):
        combiner, languages = fitted.fit(), scored.languages
        model = combiner.model.ngrams
        report = model.report.model_copy(
            update={"mode": "best", "best_system": next(iter(scored.systems))}
        )
        best = replace(combiner, model=model.model_copy(update={"report": report}))
        mbr, plain = (Mbr(languages=languages, threads=1, checks=on) for on in (True, False))
        for kind in KINDS:
            systems, wrong = spoiled(scored, kind)
            lists, sources = list(zip(*systems.values(), strict=True)), scored.sources
            results = [
                plain.select(lists),
                mbr.select(lists, sources),
                mbr.select(lists),
                combiner.apply(systems, sources, threads=1, checks=False),
                *(
                    c.apply(systems, s, threads=1, languages=languages)
                    for c in (combiner, best, Combiner())
                    for s in (sources, None)
                ),
            ]
            wins = [100 * np.mean([a == b for a, b in zip(r, wrong, strict=True)]) for r in results]
            by_kind[kind].append(wins)
            by_set[scored.name].append(wins)
    print("  mbr and combine: unchecked, source, none; best system and no model: source, none")
    for label, rows in (by_set | by_kind | {"all": np.concatenate([*by_kind.values()])}).items():
        print(f"  {label:<28}" + "".join(f"{share:7.2f}" for share in np.mean(rows, axis=0)))


def references(data, lines):
    """Percent of the judged references that fail a check."""
    totals = defaultdict(Counter)
    for _, part in judged_sets(data):
        part, shares = part.sample(lines), []
        for label, count in {"alone": 0, "with 2 systems": 2, "with all": None}.items():
            columns = [part.references, *list(part.systems.values())[:count]]
            nbest = as_nbest(list(map(str, range(len(columns)))), zip(*columns, strict=True))
            flags = Checks(*part.languages).flags(nbest, part.sources)[:: len(columns)]
            totals[label].update(name for mask in flags.tolist() for name in flag_names(mask))
            totals[label].update(any=np.count_nonzero(flags), lines=len(flags))
            shares.append(f"{label} {100 * np.mean(flags > 0):5.2f}")
        print(f"  {part.name:<16}", "  ".join(shares))
    for label, counts in totals.items():
        total = counts.pop("lines")
        shares = ", ".join(f"{name} {100 * n / total:.2f}" for name, n in counts.most_common())
        print(f"  {label}, {total} lines: {shares}")


def errors(data, lines):
    """Human error points of the choices, over the systems' mean; without and with the checks."""
    found = []
    for fitted, part in judged_sets(data):
        fitted, part = fitted.sample(lines), part.sample(lines)
        lists = list(zip(*part.systems.values(), strict=True))
        points = np.array(list(part.errors.values())).T
        found.append([])
        for on in (False, True):
            mbr = Mbr(languages=part.languages, threads=1, checks=on)
            combined = fitted.fit(objective="bleu", checks=on).apply(
                part.systems, part.sources, threads=1, checks=on
            )
            for texts in (mbr.select(lists, part.sources), combined):
                chosen = [own.index(text) for own, text in zip(lists, texts, strict=True)]
                found[-1].append(points[np.arange(len(points)), chosen].mean() / points.mean())
        print(
            "  {:<16} mbr {:.3f} {:.3f}  combine {:.3f} {:.3f}".format(
                part.name, *np.take(found[-1], [0, 2, 1, 3])
            ),
            flush=True,
        )
    print(
        "  mean: mbr {:.3f} {:.3f}  combine {:.3f} {:.3f}".format(*np.mean(found, 0)[[0, 2, 1, 3]])
    )


def bleu(data, lines):
    """BLEU of `combine --objective bleu` without and with the checks."""
    for fitted, scored in wmt_sets(data):
        ranked = fitted.ranked()
        for names, fuse in [(ranked, False), (ranked, True), (ranked[:3], False)]:
            scores = []
            for on in (False, True):
                combiner = fitted.only(names).fit(objective="bleu", fuse=fuse, checks=on)
                texts = combiner.apply(
                    scored.only(names).systems, scored.sources, threads=1, checks=on
                )
                scores.append(f"{scored.bleu(texts):.2f} ({combiner.report.mode})")
            print(f"  {scored.name}, {len(names)} systems:", *scores, flush=True)


def seconds(data, lines):
    """CPU seconds of `Combiner.apply` without and with the checks; the least of three runs."""
    for fitted, scored in wmt_sets(data):
        for count in (3, None):
            names = list(fitted.systems)[:count]
            combiner, times = fitted.only(names).sample(200).fit(fuse=True), defaultdict(list)
            for on in (False, True) * 3:
                start = time.process_time()
                combiner.apply(scored.only(names).systems, scored.sources, threads=1, checks=on)
                times[on].append(time.process_time() - start)
            off, on = map(min, times.values())
            label = f"{scored.name}, {len(names)} systems, {combiner.report.mode}"
            print(f"  {label}: {off:.2f} {on:.2f} ({on / off - 1:+.0%})", flush=True)


def examples(data, lines):
    """Lists of two to eight outputs or references, and each row's kind of junk or ""."""
    random = Random(0)
    for part, _ in (*judged_sets(data), *wmt_sets(data)):
        if part.name == NON_COMMERCIAL:
            continue
        language, part = part.languages[1], part.sample(lines * (1 if part.errors else 4))
        columns = [
            part.systems[name] for name in (part.systems if part.errors else part.ranked()[:9])
        ]
        for with_source in (True, True, False):
            rows, kinds = [], []
            for source, *texts in zip(part.sources, part.references, *columns, strict=True):
                row = random.sample(texts, min(random.choice([2, 3, 3, 3, 5, 5, 8]), len(texts)))
                if random.random() < 0.5 and texts[0] not in row:
                    row[-1] = texts[0]
                kind, junk = random.choice(KINDS[:-1]), None
                if (draw := random.random()) < 0.55 and kind in WORDINGS["en"]:
                    junk = made_up(kind, row[0], part.references, language, random)
                elif draw < 0.75 and (language in FITTED_LANGUAGES or kind not in WORDINGS["en"]):
                    junk = spoil(kind, row[0], source, language, 0, random)
                copies = 0 if junk in (None, *row) else 1 + (len(row) > 4 and random.random() < 0.5)
                rows.append([junk] * copies + row[copies:] + [None] * (8 - len(row)))
                kinds += [kind] * copies + [""] * (len(row) - copies)
            yield (
                part,
                as_nbest(list("abcdefgh"), rows),
                part.sources if with_source else None,
                kinds,
            )


def fit(data, lines):
    """Write the networks of the checks."""
    found = defaultdict(list)
    for part, nbest, sources, kinds in examples(data, lines):
        for block, own in chunks(nbest, sources):
            texts, flags, peers, overlap = Checks(*part.languages).compare(block, own)
            evidence, labels = Evidence(texts, peers, overlap), np.full(len(texts), "", object)
            labels[texts.of_row] = kinds[nbest.offsets[block.first_id] :][: len(block.texts)]
            for name, (wanted, _) in NETWORKS.items():
                text, measures = getattr(evidence, name)()
                kept = np.isin(labels[text], ["", *wanted]) & (flags[text] == 0)
                table = np.column_stack([*measures.values()])
                numbers = text[kept] + (len(found[name]) << 32)
                found[name].append(
                    (
                        table[kept],
                        labels[text[kept]] != "",
                        numbers,
                        peers.count[text[kept]],
                        [*measures],
                    )
                )
    networks = {}
    for name, (_, cost) in NETWORKS.items():
        *columns, names = zip(*found[name], strict=True)
        networks[name] = train(*map(np.concatenate, columns), names[0], cost)
    lines = json.dumps(networks, separators=(", ", ": ")).replace('], "', '],\n  "')
    NETWORKS_FILE.write_text(lines.replace('}, "', '},\n"') + "\n")


def train(table, junk, text, peers, names, cost):
    """A network with one hidden layer. A text's odds are the sum of its cases' odds.

    The more peers junk has, the less likely it is to be chosen, and so the less a miss costs.
    """
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    _, first, text = np.unique(text, return_index=True, return_inverse=True)
    mean, spread = table.mean(axis=0), table.std(axis=0) + 1e-6
    costs = np.where(junk, cost * (2 / peers.clip(2)) ** 0.7, 1)[first]
    inputs, labels, costs = (
        torch.tensor(x, dtype=torch.float32) for x in ((table - mean) / spread, junk[first], costs)
    )
    hidden, output = torch.nn.Linear(len(names), HIDDEN), torch.nn.Linear(HIDDEN, 1)
    parameters, text = [*hidden.parameters(), *output.parameters()], torch.tensor(text)
    optimizer = torch.optim.LBFGS(parameters, max_iter=250, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        odds = output(hidden(inputs).tanh())[:, 0].clamp(-30, 30).exp()
        sums = torch.zeros(len(labels)).index_add(0, text, odds)
        value = costs @ (sums.log1p() - labels * sums.log())
        value = value + 3 * hidden.weight.square().sum() + output.weight.square().sum()
        (value := value / len(labels)).backward()
        return value.detach()

    optimizer.step(loss)
    weights, biases, outputs, bias = (p.detach().double().numpy() for p in parameters)
    weights /= spread
    network = dict(zip(names, weights.T, strict=True))
    network |= {"hidden biases": biases - weights @ mean, "outputs": outputs[0], "bias": bias}
    return {name: values.round(2).tolist() for name, values in network.items()}


def main():
    runs = {run.__name__: run for run in (junk, references, errors, bleu, seconds, fit)}
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("experiments", nargs="+", choices=runs)
    parser.add_argument("--lines", type=int, default=800, help="the most lines of a half of a set")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in arguments.experiments:
        print(f"# {name}: {runs[name].__doc__}")
        runs[name](arguments.data, arguments.lines)


if __name__ == "__main__":
    main()
