"""Fitting and applying, from Python and from the command line."""

import json
import random

import numpy as np
import pytest

from nmtsmt.analysis.evaluation import evaluate
from nmtsmt.cli.options import target_language
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.segments import Segment, side_by_side
from nmtsmt.core.system_names import name_systems
from nmtsmt.metrics.statistics import Bleu
from nmtsmt.selection.combine.direction import check_direction
from nmtsmt.selection.combine.memory import Memory
from nmtsmt.selection.combine.ngrams import NgramTable
from nmtsmt.selection.combine.regression import fit_logistic, fit_network
from nmtsmt.selection.combine.score_tables import with_table
from nmtsmt.selection.combine.validation import Judge
from nmtsmt.selection.inputs import CandidateFiles
from nmtsmt.system.combiner import MODEL_FILE, Combiner, fit_combiner

WORDS = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "bdfgklmnprst"]
ERROR_RATES = {"a": 0.12, "b": 0.14, "c": 0.16, "d": 0.2, "poor": 0.6}


def corpus(seed, rates=ERROR_RATES, size=100):
    """Systems that each get their own random words wrong, the sources and the references."""
    rng = random.Random(seed)
    sentences = [rng.choices(WORDS, k=rng.randint(10, 18)) for _ in range(size)]
    systems = {
        name: [
            " ".join(rng.choice(WORDS) if rng.random() < rate else word for word in words) + "."
            for words in sentences
        ]
        for name, rate in rates.items()
    }
    return systems, ["source"] * size, [" ".join(words) + "." for words in sentences]


def fit(systems, sources, references, **options):
    return fit_combiner(
        systems, sources, [references], "de", threads=1, objective="bleu", **options
    )


def bleu(texts, references):
    return Bleu().score(Bleu().statistics([[text] for text in texts], [references]).sum(axis=0))


@pytest.fixture(scope="module")
def selector():
    return fit(*corpus(0))


@pytest.fixture(scope="module")
def fuser():
    return fit(*corpus(0), fuse=True)


def test_selection_beats_the_best_system_and_fusion_beats_selection(selector, fuser):
    systems, sources, references = corpus(1)
    selected, fused = selector.apply(systems, sources), fuser.apply(systems, sources)
    best = max(bleu(texts, references) for texts in systems.values())
    assert best + 5 < bleu(selected, references) < bleu(fused, references) - 3
    assert all(text in row for text, *row in zip(selected, *systems.values(), strict=True))


def test_the_report(fuser):
    report = fuser.report
    systems, _, references = corpus(0)
    assert report.mode == "fusion"
    assert report.systems["b"].bleu.score == pytest.approx(bleu(systems["b"], references))
    assert report.systems["poor"].weight < report.systems["a"].weight
    selection = report.methods["selection"].bleu
    assert 0 < selection.low < selection.gain < selection.high
    assert report.methods["oracle"].bleu.score >= selection.score


def test_a_dominant_system_is_kept_and_others_fill_its_gaps():
    rates = {"strong": 0.0, "b": 0.5, "c": 0.5}
    combiner = fit(*corpus(0, rates), fuse=True)
    assert (combiner.report.mode, combiner.report.best_system) == ("best", "strong")
    systems, sources, _ = corpus(1, rates, size=5)
    systems["strong"][0] = None
    first, *others = combiner.apply(systems, sources)
    assert first in (systems["b"][0], systems["c"][0])
    assert others == systems["strong"][1:]


def test_copies_of_a_system_share_its_vote():
    systems, sources, references = corpus(0)
    systems |= {f"copy{n}": systems["d"] for n in range(4)}
    combiner = fit(systems, sources, references)
    trust = dict(zip(combiner.systems, combiner.model.trust, strict=True))
    assert 5 * trust["d"] < 1.5 * trust["a"]


def test_the_references_habits_are_learned():
    def styled(seed):
        _, sources, stems = corpus(seed, {})
        rng = random.Random(seed)
        pairs = [rng.sample(["Sie", "du"], 2) for _ in stems]
        systems = {
            name: [f"{pair[side]} {stem}" for pair, stem in zip(pairs, stems, strict=True)]
            for side, name in enumerate("ab")
        }
        return systems, sources, [f"Sie {stem}" for stem in stems]

    systems, sources, references = styled(1)
    assert fit(*styled(0), remember=True).apply(systems, sources) == references


def test_the_users_scores_decide_when_votes_cannot():
    def scored(seed):
        systems, sources, references = corpus(seed, {"a": 0.3, "b": 0.3})
        quality = {
            name: [bleu([text], [line]) for text, line in zip(texts, references, strict=True)]
            for name, texts in systems.items()
        }
        return systems, sources, references, {"qe": quality}

    *data, scores = scored(0)
    combiner = fit(*data, scores=scores)
    systems, sources, references, scores = scored(1)
    best = max(bleu(texts, references) for texts in systems.values())
    assert bleu(combiner.apply(systems, sources, scores=scores), references) > best + 5
    with pytest.raises(InputError, match="fitted with the score 'qe'"):
        combiner.apply(systems, sources)
    with pytest.raises(InputError, match=r"not fitted with the score 'other'.* are: qe"):
        combiner.apply(systems, sources, scores=scores | {"other": scores["qe"]})


@pytest.mark.parametrize("columns", [{"a": range(100)}, {"a": [None] * 100, "b": [None] * 100}])
def test_a_score_that_could_change_nothing_stops(columns):
    with pytest.raises(InputError, match="'qe' never differs"):
        fit(*corpus(0), scores={"qe": columns})


@pytest.mark.parametrize("remember", [False, True])
def test_a_saved_model_gives_the_same_for_any_order_and_threads(remember, tmp_path):
    for name in ("one", "two"):
        (fuser := fit(*corpus(0), fuse=True, remember=remember)).save(tmp_path / name)
    assert len({(tmp_path / name / MODEL_FILE).read_bytes() for name in ("one", "two")}) == 1
    systems, sources, _ = corpus(1)
    swapped = dict(reversed(systems.items()))
    loaded = Combiner.load(tmp_path / "one")
    assert loaded.apply(swapped, sources, threads=2) == fuser.apply(systems, sources, threads=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trust": [1.0]}, "damaged"),
        ({"depths": {"a": 5}}, "do not fit"),
        ({"token_cost": "x"}, "token_cost"),
        ({"version": 9}, "Upgr"),
        ({"memory": [{"held": "abc", "missed": ""}]}, "memory.0.held"),
        ({"frequent_words": ["a"]}, "memory is missing"),
        ({"network": [{"inputs": [1], "bias": 0, "output": 0}]}, "do not fit"),
    ],
)
def test_a_damaged_model_stops(selector, tmp_path, change, message):
    selector.save(tmp_path)
    path = tmp_path / MODEL_FILE
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(InputError, match=message):
        Combiner.load(tmp_path)


def test_blank_absent_and_very_long_segments(fuser):
    long = " ".join(WORDS * 3)
    systems = {name: ["x", None, "", long] for name in ERROR_RATES}
    systems["poor"][1] = "only\u2028one"
    results = fuser.explain(systems, ["", "s", "s", "s"])
    assert [result.text for result in results] == ["", "only\u2028one", "", long]
    assert [result.system for result in results[:3]] == [None, "poor", None]
    assert fuser.apply({name: [""] for name in ERROR_RATES}, [""]) == [""]
    assert fuser.apply({name: [] for name in ERROR_RATES}, []) == []


def test_a_tiny_set_with_blanks_and_two_references_fits(caplog):
    systems = {"a": ["x", "", "z"], "b": ["x y", "q", ""]}
    references = [["x", "", "z"], ["x y", "", ""]]
    combiner = fit_combiner(systems, ["1", "2", "3"], references, "en", fuse=True)
    assert "only 2 segments" in caplog.text
    assert combiner.apply(systems, ["1", "2", "3"])[1:] == ["q", "z"]


@pytest.mark.parametrize(
    ("systems", "sources", "references", "message"),
    [
        ({"a": ["x"]}, ["s"], [["x"]], "at least two systems"),
        ({"a": [], "b": []}, [], [[]], "too little to fit on"),
        ({"a": ["x"], "b": []}, ["s"], [["x"]], "the source has 1, b has 0"),
        ({"a": ["x"], "b": ["x"]}, ["s"], ["x"], "reference 1 is one string"),
    ],
)
def test_bad_lists_stop(systems, sources, references, message):
    with pytest.raises(InputError, match=message):
        fit_combiner(systems, sources, references, "en")


def test_logistic_regression_finds_known_weights():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((20_000, 3)).astype(np.float32)
    labels = rng.logistic(size=len(features)) < features @ [2, -1, 0] + 0.5
    weights = fit_logistic(features, labels, np.ones(3), offsets=0.5)
    assert weights == pytest.approx([2, -1, 0], abs=0.08)


@pytest.mark.parametrize("pair", ["en-pt", "EN-PT", "en-pt_BR", "en-pt-BR", "en-US-pt-BR"])
def test_language_pairs(pair):
    assert target_language(pair) == "pt"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a\n1.5\n\n", None),
        ('"a"\t\r\n"1.5"\t\r\n\t\r\n\r\n\r\n', None),
        ("a\tb\n1.5\t\n\n", None),
        ("a,b\n1,2\n3,4\n", "line 1: the header has 'a,b'.* with tabs between"),
        ("", "line 1: the header has ''"),
        ("a\tz\n1\t2\n", "names 'z'"),
        ("a\n1\n2\n\n3\n\n", "the source has 2, .* has 4"),
        ("a\n1\nnan\n", "line 3: the score 'qe' of a is 'nan'"),
        ("a\n1\t2\n", "line 2: the row has 2 cells"),
        ("a\n1\n", "the source has 2, .* has 1"),
    ],
)
def test_score_tables(tmp_path, table, message):
    (text := tmp_path / "text").write_text("x\ny\n")
    (path := tmp_path / "table").write_text(table)
    batches = with_table(CandidateFiles(systems=[f"a={text}"]).batches(1), "qe", path, ["b"])
    if message is None:
        values = [batch.nbest.feature("qe").item() for batch in batches]
        assert values == pytest.approx([1.5, np.nan], nan_ok=True)
    else:
        with pytest.raises(InputError, match=message):
            list(batches)


def test_the_network_learns_what_no_line_separates():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((30_000, 2)).astype(np.float32)
    labels = features[:, 0] * features[:, 1] > 0
    features = features * 10 + 50
    network = fit_network(features, labels, np.zeros(len(labels), np.float32), seed=0)
    assert ((network(features) > 0) == labels).mean() > 0.9


def test_the_memory_recalls_similar_segments_but_not_a_segment_itself():
    references = ["river shore", "river shore", "money bank", "money bank"]
    systems = {"a": ["river bank", "river bank", "money bank", "money bank"]}
    table = NgramTable(side_by_side(systems, ["s"] * 4, [references]), "13a")
    memory, rows = Memory.of(table, np.ones(4, bool), np.ones(len(table)))
    banks = table.at[1::2, 0]
    held, missed, held_nearby, missed_nearby = memory.recall(table, np.arange(len(table)), rows)
    assert (held[banks].tolist(), missed[banks].tolist()) == ([2, 2, 1, 1], [1, 1, 2, 2])
    assert (held_nearby > missed_nearby)[banks].tolist() == [False, False, True, True]
    assert memory.recall(table, banks)[0, banks].tolist() == [2, 2, 2, 2]


def test_a_swapped_source_and_reference_stop():
    systems, sources, references = corpus(0)
    with pytest.raises(InputError, match=r"more like the source .* Swap --source and --ref"):
        fit(systems, references, sources)


def test_references_of_other_lines_are_warned_of(caplog):
    systems, sources, references = corpus(0)
    for shift in (0, 1):
        rows = zip(sources, references[shift:], *systems.values(), strict=False)
        segments = [Segment(0, s, (r,), tuple(texts), ({},) * len(texts)) for s, r, *texts in rows]
        check_direction(segments, "en")
        assert ("hardly better" in caplog.text) == bool(shift)


EN, JA, ZH = "The cat sleeps by the window.", "猫が窓辺で眠る。", "猫在窗边睡觉。"


@pytest.mark.parametrize(
    ("source", "reference", "pair"), [(EN, JA, "ja-en"), (JA, EN, "en-ja"), (JA, ZH, "zh-ja")]
)
def test_a_reversed_pair_of_languages_stops(source, reference, pair, caplog):
    segments = [Segment(0, source, (reference,), (reference,) * 2, ({},) * 2)]
    first, second = pair.split("-")
    check_direction(segments, first, second)
    assert not caplog.text
    with pytest.raises(InputError, match=f"--lang {second}-{first}"):
        check_direction(segments, second, first)


@pytest.mark.parametrize(
    ("source", "reference", "output", "target", "warning"),
    [
        ("El gato come queso.", "O gato come queijo.", "El gato come queso!", "pt", "swapped?"),
        (EN, ZH, ZH, "yue", "look Chinese"),
    ],
)
def test_a_doubtful_direction_is_warned_of(source, reference, output, target, warning, caplog):
    check_direction([Segment(0, source, (reference,), (output,) * 2, ({},) * 2)], target, "en")
    assert warning in caplog.text


def test_the_reason_admits_a_loss():
    _, sources, references = corpus(0, {}, size=20)
    half = [" ".join(line.split()[:-3]) for line in references]
    systems = {"a": references[:10] + half[10:], "b": half[:10] + references[10:]}
    judge = Judge(side_by_side(systems, sources, [references]), 2, "13a", 0, 1)
    worst = np.repeat([1, 0], 10)
    chosen = np.full(20, judge.best)
    chosen[[0, -1]] = worst[[0, -1]]
    mode, reason = judge.choose_mode({"selection": judge.of_systems(chosen)}, worst)
    assert mode == "selection"
    assert "BLEU below the best system" in reason


def test_clearly_best_is_said_only_where_evaluate_agrees():
    _, sources, references = corpus(0, {}, size=40)
    said = []
    for spoiled in (4, 30):
        rival = [line.partition(" ")[2] for line in references[:spoiled]] + references[spoiled:]
        systems = {"a": references, "b": rival}
        report = fit(systems, sources, references).report
        p = evaluate(systems, [references], "de", metrics=["bleu"]).systems["b"]["bleu_p_holm"]
        assert report.mode == "best"
        said.append(("clearly the best" in report.reason, p < 0.05))
    assert said == [(False, False), (True, True)]


def test_chrf_prefers_the_fuller_output_and_bleu_the_more_precise():
    _, sources, references = corpus(0, {})
    rng = random.Random(0)
    systems = {
        "precise": [" ".join([*line.split()[:-2], "x."]) for line in references],
        "full": [" ".join([*rng.choices(WORDS, k=4), line]) for line in references],
    }
    for objective, best in [("bleu", "precise"), ("chrf", "full")]:
        options = {"objective": objective, "checks": False, "threads": 1}
        combiner = fit_combiner(systems, sources, [references], "de", **options)
        assert (combiner.report.objective, combiner.report.best_system) == (objective, best)
        texts = combiner.apply(systems, sources, checks=False)
        assert np.mean([text in systems[best] for text in texts]) > 0.7


def test_the_cost_of_leaving_out_a_system_is_near_that_of_fitting_without_it(selector):
    systems, sources, references = corpus(0)
    whole = selector.report.methods["selection"].bleu.score
    for name in ("a", "poor"):
        rest = {other: texts for other, texts in systems.items() if other != name}
        change = fit(rest, sources, references).report.methods["selection"].bleu.score - whole
        assert selector.report.systems[name].without["bleu"] == pytest.approx(change, 0.4, 0.5)
        assert (change < -1) == (name == "a")


def test_the_commands(cli, tmp_path, fuser):
    systems, sources, references = corpus(0)
    for name, lines in {**systems, "source": sources, "ref": references, "short": ["x"]}.items():
        (tmp_path / f"{name}.txt").write_text("\n".join(lines) + "\n")
    files = [f"{name}.txt" for name in systems]
    fitting = ["--source", "source.txt", "--ref", "ref.txt", "--lang", "en-de", "--out", "model"]
    fitted = cli("combine", "fit", "--systems", *files, *fitting, "--fuse", "--no-report")
    assert fitted.stdout == f"{fuser.report}\n"

    def apply(*arguments):
        options = ["--source", "source.txt", "--model", "model"]
        return cli("combine", "apply", *options, "--systems", *arguments)

    records = [json.dumps({"id": n, "text": text}) for n, text in enumerate(systems["a"])]
    (tmp_path / "llm.jsonl").write_text("\n".join(reversed(records)))
    output = apply(*files[1:], "a=llm.jsonl", "--explain").stdout
    explained = [json.loads(line) for line in output.splitlines()]
    assert [record["text"] for record in explained] == fuser.apply(systems, sources)
    for record in explained:
        assert "".join(piece["text"] for piece in record["pieces"]) == record["text"]
        assert all(
            p["text"].strip() in systems[p["system"]][record["id"]] for p in record["pieces"]
        )

    for given, message in [
        (["new=a.txt"], "fitted on a, b, c, d, poor"),
        ([*files[1:], "a=short.txt"], "short.txt has 1"),
    ]:
        failed = apply(*given)
        assert (failed.returncode, failed.stdout) == (2, "")
        assert message in failed.stderr
    (tmp_path / "qe").write_text("a\n" + "1\n" * len(sources))
    failed = apply(*files, "--scores", "qe")
    assert (failed.returncode, failed.stdout) == (2, "")
    assert "not fitted with the score 'qe'" in failed.stderr
    failed = cli("combine", "fit", "--systems", *files, *fitting, "--scores", "qe")
    assert failed.returncode == 2
    assert "'qe' never differs" in failed.stderr


def test_real_submissions_gain_from_a_few_hundred_lines(shared):
    folder = shared / "data/wmt/2023.ja-en"
    files = name_systems(sorted((folder / "systems").iterdir()))
    systems = {name: list(read_lines(path))[::8] for name, path in files.items()}
    sources, references = (
        list(read_lines(folder / f"{n}.txt.xz"))[::8] for n in ("source", "ref.A")
    )
    report = fit(systems, sources, references, fuse=True).report
    assert report.methods["fusion"].bleu.gain > 0.5
    assert report.methods["fusion"].chrf.gain > 0
