"""Lists of tokens and subwords through the commands, which compare and print raw text."""

import json
import random
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

import nmtsmt
from nmtsmt.text.processor import TextProcessor

SOURCE = "El tipo 'Documento' y/o carpeta no es válido."
RAW = "O tipo 'Documento' e/ou pasta não é válido."
TOKENS = "o tipo &apos; Documento &apos; e ￭/￭ ou pasta não é válido ."
JAPANESE = ["猫が窓辺で眠っている。", "犬が窓辺で眠っている。", "犬が窓辺で遊んでいる。"]
NO_SPACES = "no spaces between words"


def rows(*texts, feature="F0"):
    """One segment's."""
    return [f"0 ||| {text} ||| {feature}= -{n} ||| -{n}" for n, text in enumerate(texts, 1)]


def texts(lines):
    return [line.split(" ||| ")[1] for line in lines]


def scored(desk, command):
    desk.write("scored", desk.output(command))
    return nmtsmt.read_nbest("scored")


@pytest.fixture
def one(desk):
    """One sentence, in a list of each form."""
    desk.write("src", [SOURCE])
    desk.write("ref", [RAW])
    desk.write("moses", rows(TOKENS, feature="LM0"))
    desk.write("raw", rows(RAW))
    desk.write("bpe", rows(TOKENS.replace("pasta", "pas@@ ta")))
    desk.write("pieces", rows("▁" + RAW.replace(" ", " ▁").replace("pasta", "pas ta") + " </s>"))
    desk.write("unsure", rows("O tipo , ou a pasta ."))
    return desk


@pytest.mark.parametrize(
    "options", ["", "--lang es-pt --source src", "--form moses raw bpe pieces"]
)
def test_every_row_of_a_mix_is_raw_and_scores_alike(one, options):
    one.write("merged", merged := one.output(f"merge --nbest moses raw bpe pieces {options}"))
    assert texts(merged) == [RAW] * 4
    values = scored(one, "score --nbest merged --source src --model model").feature("LM")
    for name in ("moses", "raw", "bpe", "pieces"):
        alone = scored(one, f"score --nbest {name} --source src --model model")
        assert alone.texts == [RAW] and (values == alone.feature("LM")).all()


def test_the_python_merge_converts_a_mix_or_for_languages(one):
    lists = {name: nmtsmt.read_nbest(name) for name in ("moses", "bpe", "raw")}
    assert nmtsmt.merge(lists).texts == [RAW] * 3
    assert (
        nmtsmt.merge({"a": lists["moses"], "b": nmtsmt.NBest.from_lists([[RAW]])}).texts[0] == RAW
    )
    del lists["raw"]
    assert nmtsmt.merge(lists).texts == [TOKENS] * 2
    assert nmtsmt.merge(lists, languages="es-pt").texts == [RAW] * 2


@pytest.mark.parametrize("name", ["rerank", "mbr-nbest", "drnmt-apply"])
def test_a_choice_is_printed_raw_and_a_form_can_be_declared(desk, name):
    def write(*texts):
        desk.write("x.nbest", [f"{n} ||| {t} ||| F0= 0 G= 0 0 ||| 0" for n, t in enumerate(texts)])

    write("o menino come &quot; pão &quot; .", "a menina bebe chá .", "o gato @-@ preto bebe")
    assert desk.output(name) == ['O menino come "pão".', "A menina bebe chá.", "O gato-preto bebe"]
    assert desk.output(name, "--form", "raw") == texts(desk.lines("x.nbest"))
    write("O menino come ?", "A menina bebe !", "O gato bebe ?")
    assert desk.output(name, "--form", "moses", "--lang", "es-pt")[0] == "O menino come?"
    assert desk.output(name, "--form", "moses", "--lang", "es-fr")[0] == "O menino come ?"


def test_every_reader_of_lists_checks_a_declared_form(desk, list_reader):
    result = desk.run(list_reader, "--form", "pieces")
    assert result.returncode == 2 and "x.nbest: it is declared as pieces" in result.stderr


@pytest.mark.parametrize(
    ("tokens", "raw"),
    [
        ("It &apos;s John &apos;s , isn &apos;t it ?", "It's John's, isn't it?"),
        ("Qu&apos; est @-@ ce qu&apos; il a , l&apos; ami ?", "Qu'est-ce qu'il a, l'ami ?"),
        ("Er sagt „ E @-@ Mail “ . </s>", "Er sagt „E-Mail“."),
        ("猫 が &quot; 好き &quot; です 。", '猫が"好き"です。'),
    ],
)
def test_without_a_language_the_tokens_show_their_rules(desk, tokens, raw):
    desk.write("x.nbest", rows(tokens))
    assert desk.output("mbr --nbest x.nbest") == [raw]


def test_a_doubtful_mix_stops_until_it_is_declared(one):
    for others in ("raw", "pieces", "--systems ref", "moses --lang es-pt"):
        one.stops(f"merge --nbest unsure {others}", "unsure: it may be tokenised", "--form")
    one.stops("tune --nbest unsure --ref ref --out out", "unsure: it may be tokenised", "ref")
    for forms in ("moses raw", "unsure=moses"):
        lists = f"--nbest unsure raw --form {forms}"
        assert texts(one.output(f"merge {lists}")) == ["O tipo, ou a pasta.", RAW]
        assert one.output(f"mbr {lists}") == [RAW]
    alone = one.run("mbr --nbest unsure")
    assert alone.stdout == "O tipo , ou a pasta .\n" and "--form moses" in alone.stderr
    one.write("kept", one.output("merge --nbest unsure --form raw"))
    assert texts(one.output("merge --nbest kept raw")) == ["O tipo , ou a pasta .", RAW]
    one.write("both", rows(*(f"O gato {n} come{stop}" for n in range(20) for stop in (" .", "."))))
    one.stops("mbr --nbest both", "both: it has both raw and tokenised rows")


@pytest.mark.parametrize(
    ("forms", "message"),
    [
        ("raw raw raw", "3 values for 2 files"),
        ("smt=raw", "no file is called smt"),
        ("raw=raw raw=bpe", "twice"),
        ("tokens", "raw, moses, bpe, pieces"),
    ],
)
def test_a_wrong_declaration_stops(one, forms, message):
    one.stops(f"merge --nbest moses raw --form {forms}", "--form", message)


def test_outputs_are_converted_if_declared_or_certain(one):
    one.write("best", [TOKENS])
    assert texts(one.output("merge --nbest moses raw --systems best")) == [RAW] * 3
    assert texts(one.output("merge --nbest raw --systems best")) == [RAW] * 2
    assert texts(one.output("merge --nbest raw --systems best --form best=raw")) == [RAW, TOKENS]
    assert texts(one.output("merge --nbest raw --systems best --form best=moses")) == [RAW] * 2
    assert one.output("mbr --candidates best --per-source 1 --form moses") == [RAW]


@pytest.mark.parametrize("form", ["moses", "bpe", "pieces"])
def test_plain_files_beside_raw_text_are_converted(one, form):
    for name in ("a", "b"):
        one.write(name, texts(one.lines(form)))
    result = one.run("mbr --systems a b ref --lang es-pt")
    assert result.stdout == f"{RAW}\n" and result.stderr.count("Converted to raw text: a (") == 1
    tuned = one.run("tune --nbest raw --ref a --out w")
    assert figure(tuned) == 100 and "among the rows that pass the checks" in tuned.stderr
    one.write("src", [RAW])
    score = "score --nbest raw --lang pt-pt --source"
    assert one.output(f"{score} a") == one.output(f"{score} src")
    assert one.output("mbr --systems a b") == [RAW if form == "pieces" else TOKENS]
    if form == "bpe":
        assert figure(one.run("tune --nbest moses --ref a --tokenize none --out w")) == 100


def test_an_output_of_pieces_and_whole_words_stops(one):
    one.write("a", ["▁O ▁gato .", "▁O ▁c ão .", "O rato come."])
    one.stops("mbr --systems a", "a: it has both whole words", "O rato come.")


def test_doubtful_pieces_of_tokens_can_be_declared(one):
    one.write("x", rows("▁O ▁tipo ▁, ▁ou ▁a ▁pas ta ▁."))
    one.stops("merge --nbest x raw", "x: it may be tokenised", "--form moses or --form pieces")
    for form, text in [("moses", "O tipo, ou a pasta."), ("pieces", "O tipo , ou a pasta .")]:
        assert texts(one.output(f"merge --nbest x raw --form x={form}")) == [text, RAW]


def test_a_pipe_is_recognised_too(one):
    result = one.call("mbr", "--nbest", "-", stdin=Path("bpe").read_bytes())
    assert result.stdout == f"{RAW}\n"


def test_the_checks_see_raw_text(desk):
    desk.write("src", ["Abra <b>el</b> archivo de www.a.org/b ahora."])
    good = "abra &lt;b&gt; ￭o￭ &lt;/b&gt; arquivo de www.a.org/b agora ."
    desk.write("x.nbest", rows("abra o arquivo de www.a.org/b agora mesmo .", good))
    desk.write("weights", ["F0= 1"])
    result = desk.run("rerank --nbest x.nbest --weights weights --source src --lang es-pt")
    assert result.stdout == "Abra <b>o</b> arquivo de www.a.org/b agora.\n"


def figure(result):
    return float(re.search(r"([\d.]+) with the tuned weights", result.stderr)[1])


def test_work_on_tokens_alone_stays_on_tokens(one):
    one.write("ref", [TOKENS.replace(" .", " !")])
    one.write("src", ["el gato bebe agua ."])
    one.write("merged", merged := one.output("merge --nbest moses bpe"))
    assert texts(merged) == [TOKENS] * 2
    for options in ("--lm lm.arpa", "--model model --tokenized"):
        nbest = scored(one, f"score --nbest merged --source src {options}")
        assert nbest.texts == [TOKENS] * 2 and nbest.feature("LM").all()
    tuned = one.run("tune --nbest scored --ref ref --tokenize none --out w")
    assert figure(tuned) == pytest.approx(
        100 * (12 / 13 * 11 / 12 * 10 / 11 * 9 / 10) ** 0.25, abs=0.01
    )
    assert one.output("rerank --nbest scored --weights w") == [RAW]
    one.write("ref", [TOKENS])
    assert figure(one.run("tune --nbest scored --ref ref --lang es-pt --out w")) == 100


def test_a_model_without_text_processing_reads_the_list_s_own_tokens(one):
    def lm(options):
        return scored(one, f"score --source src --lm lm.arpa {options}").feature("LM")

    own = lm("--nbest moses --form raw")
    assert lm("--nbest moses --lang es-pt") == own
    assert nmtsmt.read_nbest("scored").texts == [RAW]
    one.write("small", rows(RAW.replace("O tipo", "o tipo")))
    assert lm("--nbest small --lang es-pt") == own != lm("--nbest small")
    assert lm("--nbest pieces --tokenized") == lm("--nbest pieces --form raw")


def test_the_decoder_labels_its_tokens(desk):
    desk.write("src", ["el gato bebe ?"])
    desk.write("x.nbest", desk.output("smt-decode", "--nbest", "1"))
    assert desk.output("mbr --nbest x.nbest") == ["O gato bebe?"]


def test_the_list_of_a_released_run_gives_that_run_s_figure(call, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "release/stored/0.1.0.tar.xz") as archive:
        wanted = (m for m in archive if re.match("wmt19/(nbest/|sets/|results)", m.name))
        archive.extractall(tmp_path, wanted, filter="data")
    files = ["--nbest", "wmt19/nbest/dev.nbest.gz", "--ref", "wmt19/sets/reference.dev.txt"]
    run = json.loads(Path("wmt19/results.json").read_bytes())["systems"]["combined"]["dev"]
    # Without a tokeniser, tokens would not match the raw references' last words.
    for options in ([], ["--tokenize", "none"]):
        assert figure(call("tune", *files, *options, "--out", "w")) == round(run["bleu"], 2)


def test_a_real_moses_list_is_tuned_as_tokens_or_as_raw_text(shared, desk):
    folder = shared / "golden/moses"
    tune = f"tune --nbest {folder}/dev.nbest.gz --optimizer pro --no-checks --out out --ref"
    assert "28.16 with the list's own" in desk.run(f"{tune} {folder}/dev.pt --tokenize none").stderr
    desk.write("raw", desk.output(f"detokenize --lang pt < {folder}/dev.pt"))
    assert desk.result(f"{tune} raw") == desk.result(f"{tune} {folder}/dev.pt")


@pytest.fixture
def unrelated(desk):
    """The better row has the higher F0 in one list, and the lower in the other."""
    desk.write("ref", ["o gato bebe leite frio", "a menina come pão quente"])
    good, bad = desk.lines("ref"), "um rato dorme na cama"
    desk.write("a", [*rows(bad + "s", good[0]), f"1 ||| {bad} ||| F0= -1 ||| -1"])
    desk.write("b", [f"0 ||| {bad} ||| F0= -9 ||| 0", f"1 ||| {good[1]} ||| F0= -50 ||| 0"])
    return desk


def test_each_list_s_f0_has_its_own_weight(unrelated):
    weights = unrelated.output("tune --nbest a b --ref ref --no-checks --out out")
    assert {"a.F0=", "b.F0="} <= {line.split()[0] for line in weights}
    unrelated.write("weights", weights)
    chosen = unrelated.output("rerank --nbest a b --weights weights --no-checks")
    assert chosen[1] == unrelated.lines("ref")[1]


@pytest.mark.parametrize("lists", ["a b", "merged"])
def test_stored_weights_with_a_shared_f0_apply_to_each_row_s_own(unrelated, lists):
    unrelated.write("merged", unrelated.output("merge --nbest a b"))
    for weight, expected in [(1, ["s", "a"]), (-1, ["a", "e"])]:
        unrelated.write("weights", [f"F0= {weight}"])
        chosen = unrelated.output(f"rerank --nbest {lists} --weights weights --no-checks")
        assert [text[-1] for text in chosen] == expected
    tuned = unrelated.output(f"tune --nbest {lists} --ref ref --start weights --out out")
    assert tuned[0].startswith("F0= ")


def test_named_features_stay_shared_beside_f0(desk):
    features = scored(desk, "merge --nbest x.nbest y.nbest").features
    assert features == {"x.F0": 1, "G": 2, "x.total": 1, "y.F0": 1, "y.total": 1}


@pytest.mark.parametrize("lang", ["", "--lang en-ja"])
def test_japanese_has_words(desk, lang):
    pytest.importorskip("MeCab")
    desk.write("src", ["The dog sleeps by the window."])
    desk.write("ref", ["犬が窓辺で眠っていた。"])
    desk.write("x.nbest", rows(*JAPANESE))
    nbest = scored(desk, f"score --nbest x.nbest --source src --consensus {lang}")
    assert (nbest.feature("CONSENSUS_x") > 2).all() and (nbest.feature("LEN")[:, 0] < 0).all()
    for command in ("tune --ref ref --out out", "mbr --utility bleu --scores"):
        found = desk.run(f"{command} --nbest x.nbest {lang}")
        told = desk.run(f"{command} --nbest x.nbest {lang} --tokenize ja-mecab")
        assert found.made == told.made and "warning" not in found.stderr
        assert "warning" in desk.run(f"{command} --nbest x.nbest --tokenize 13a").stderr
    assert desk.output(f"mbr --nbest x.nbest --utility bleu {lang}") == [JAPANESE[1]]


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [("猫在窗边睡觉。", "zh"), ("แมวนอนอยู่ริมหน้าต่าง", "char"), ("猫 在 窗边 睡觉 。", None)],
)
def test_the_script_chooses_the_tokeniser(desk, text, tokenizer):
    desk.write("a.txt", [text])
    said = desk.run("mbr --systems a.txt --utility bleu").stderr
    assert re.findall(r"tokeniser is (\w+)", said) == ([tokenizer] if tokenizer else [])


@pytest.mark.parametrize("model", ["", "--model model"])
def test_a_further_feature_leaves_the_columns_as_they_are(desk, model):
    desk.edit("x.nbest", lambda text: text.replace("F0=", "LEN= 7 7 LM= -3 F0="))
    before = nmtsmt.read_nbest("x.nbest")
    after = scored(desk, f"score --nbest x.nbest --source src --feature REPEATS {model}")
    assert "REPEATS" in after.features
    assert np.array_equal(after.values[:, : before.values.shape[1]], before.values)
    assert (
        scored(desk, "score --nbest x.nbest --source src --feature LEN").feature("LEN") < 7
    ).all()
    desk.edit("x.nbest", lambda text: text.replace("LEN= 7 7 ", "", 1))
    filled = scored(desk, "score --nbest x.nbest --source src").feature("LEN")
    assert filled[:, 0].tolist() == [0, *[7] * 8]


def write_set(desk, name, seed):
    """Two lists and two outputs of made-up sentences, and the lists again as raw text."""
    generator, words = (
        random.Random(seed),
        ["gato", "cão", "menino", "casa", "verde", "come", "bebe", "vê", "pão", "chá"],
    )
    sentences = [generator.choices(words, k=7) for _ in range(24)]

    def written(own):
        return '{} {}, "{}" e/ou {}-{} ({} {}).'.format(*own).capitalize()

    def spoilt(own):
        wrong = generator.sample(range(7), generator.randrange(4))
        text = written(generator.choice(words) if n in wrong else w for n, w in enumerate(own))
        return text, round(generator.gauss(-len(wrong), 0.7), 2)

    def tokens(text):
        (text,) = TextProcessor("pt").encode([text])
        return text[0].lower() + text[1:].replace("-", " @-@ ") + " "

    def pieces(text):
        return " ".join(re.findall("▁?[^▁]{1,3}", "▁" + text.replace(" ", "▁"))) + " </s>"

    desk.write(f"{name}.es", map(written, sentences))
    desk.write(f"{name}.pt", map(written, sentences))
    for system in ("llm", "online"):
        desk.write(f"{name}.{system}", [spoilt(own)[0] for own in sentences])
    for system, feature, form in [("smt", "LM0", tokens), ("nmt", "F0", pieces)]:
        found = [(n, *spoilt(own)) for n, own in enumerate(sentences) for _ in range(4)]
        for suffix, convert in [("given", form), ("raw", str)]:
            lines = (f"{n} ||| {convert(t)} ||| {feature}= {s} ||| {s}" for n, t, s in found)
            desk.write(f"{name}.{system}.{suffix}", lines)


def test_a_wmt_style_combination_needs_no_scripts(desk):
    def combine(suffix):
        def files(name, prefix=""):
            lists = " ".join(f"{system}={name}.{system}.{suffix}" for system in ("smt", "nmt"))
            return f"--{prefix}nbest {lists} --{prefix}systems llm={name}.llm online={name}.online"

        common = "--lang pt-pt --source {}.es".format
        for name in ("dev", "test"):
            desk.write("merged", desk.output(f"merge {files(name)} {common(name)}"))
            desk.write(name, desk.output(f"score --nbest merged --consensus {common(name)}"))
        weights = desk.result(f"tune --nbest dev --ref dev.pt {common('dev')} --out out")
        Path("weights").write_text(weights)
        ablate = "ablate --dev-ref dev.pt --test-ref test.pt --lang pt-pt --seeds 1 --format csv"
        ablate += " --optimizer pro --threads 1"
        fit = f"combine fit {files('dev')} --ref dev.pt {common('dev')} --no-report --out {suffix}"
        return [
            desk.output(f"rerank --nbest test --weights weights {common('test')}"),
            desk.result(f"{ablate} --dev-nbest dev --test-nbest test"),
            desk.result(f"{ablate} {files('dev', 'dev-')} {files('test', 'test-')}"),
            weights,
            desk.result(fit),
            desk.output(f"combine apply {files('test')} --source test.es --model {suffix}"),
        ]

    write_set(desk, "dev", 0)
    write_set(desk, "test", 1)
    assert "&quot;" in desk.lines("dev.smt.given")[0] and "▁" in desk.lines("dev.nmt.given")[0]
    output, ablation, *_ = results = combine("given")
    assert results == combine("raw")
    assert all(re.fullmatch(r'[A-Z]\w+ \w+, "\w+" e/ou \w+-\w+ \(\w+ \w+\)\.', t) for t in output)
    assert all(name in ablation for name in ("smt", "nmt", "llm", "online", "CONSENSUS")), ablation
    references = [desk.lines("test.pt")]
    systems = {"llm": desk.lines("test.llm"), "reranked": output}
    scores = json.loads(nmtsmt.evaluate(systems, references, "pt", trials=9).format("json"))
    assert scores["systems"]["reranked"]["bleu"] > scores["systems"]["llm"]["bleu"] + 5


def test_the_lists_that_were_misread(shared, desk):
    folder = shared / "faults/lists"
    found = {
        name: texts(desk.output(f"merge --nbest {folder}/{name}.nbest --lang es-pt"))
        for name in ("tokenised", "raw", "pieces", "no-scores", "wordscores")
    }
    assert found["tokenised"] == found["raw"] == [RAW]
    assert found["pieces"][0] == found["no-scores"][0] == "El tren sale a las ocho."
    assert found["wordscores"] == ["Sale ya.", "Sale ahora mismo."]
