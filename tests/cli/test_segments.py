"""Line N of the output belongs to line N of the input, whatever that line holds."""

import json
import re
import unicodedata
from pathlib import Path

import pytest

from nmtsmt.text.escape import escape, unescape

OUTPUTS = ["a.txt", "b.txt", "c.txt"]


def texts(lines):
    """One-best output as it is, or the texts of an n-best list."""
    return [line.split(" ||| ")[1] if "|||" in line else line for line in lines]


def blank_second_line(desk, names):
    for name in names:
        first, _, third = desk.lines(name)
        desk.write(name, [first, "", third])


def test_a_blank_source_gives_a_blank_line(desk, translator):
    first, _, third = texts(desk.clean_result(translator).split("\n")[:-1])
    blank_second_line(desk, ["src"])
    assert texts(desk.output(translator)) == [first, "", third]


@pytest.mark.parametrize("name", ["src", "ref"])
def test_a_blank_source_or_reference_stays_aligned(desk, command, name):
    if name in desk.texts_of(command):
        clean = desk.clean_result(command)
        blank_second_line(desk, [name, "links"])
        found = desk.result(command)
        assert not re.search(r"(?i)\b(nan|inf|infinity)\b", found)
        if command.startswith(("mbr", "score", "combine-apply")):
            assert found.count("\n") == clean.count("\n")
            assert found.split("\n")[-2].split("|||")[:2] == clean.split("\n")[-2].split("|||")[:2]


def test_unequal_files_are_named_with_their_counts(desk, pairing_command):
    short = desk.texts_of(pairing_command)[-1]
    desk.write(short, desk.lines(short)[:2])
    other = "src" if pairing_command == "drnmt-train" else desk.texts_of(pairing_command)[0]
    desk.stops(pairing_command, short, other, "2")


@pytest.mark.parametrize("name", ["tune", "evaluate", "combine-fit"])
def test_transposed_references(desk, name):
    """Three files of two references each, in place of two files of three segments."""
    for number, line in enumerate(desk.lines("ref")):
        desk.write(f"ref{number}" if number else "ref", [line, line])
    result = desk.run(name, "--ref", "ref1", "ref2")
    assert (result.returncode, result.made) == (2, "")
    assert re.search(
        r"ref has 2.*a\.txt has 3|3 segments in x\.nbest and 2 lines in ref", result.stderr
    )


def test_a_flat_file_with_a_stray_line(desk):
    desk.write("flat", desk.lines("flat")[:7])
    desk.stops("mbr-flat", "flat", "7 lines", "of 3")


def test_an_over_long_line_is_split_or_cropped_with_a_warning(desk, translator):
    first, _, third = texts(desk.clean_result(translator).split("\n")[:-1])
    desk.edit("src", lambda text: text.replace("la niña bebe té", "té " * 2000))
    result = desk.run(translator)
    found = texts(result.stdout.split("\n")[:-1])
    assert (len(found), found[0], found[2]) == (3, first, third)
    parts = 2000 // 80  # Raw text is split, and the toy model gives a word for each part.
    assert "Line 2 has 2000" in result.stderr or len(found[1].split()) >= parts


@pytest.mark.parametrize("name", ["score", "mbr-nbest", "rerank", "mbr-systems", "combine-apply"])
def test_an_over_long_candidate_loses_no_line(desk, name):
    clean = desk.clean_result(name)
    desk.edit(desk.texts_of(name), lambda text: re.sub("toma|niña", "chá " * 2000, text))
    assert desk.result(name).count("\n") == clean.count("\n")


AWKWARD = ["sim | não", "a|b", "R&D [x] &amp;", "see 東京 today", "नमस्ते", "좋은 아침"]
AWKWARD += ["<s> tag, <unk> </s>", "sobe ||| desce"]


def test_reserved_characters_and_other_scripts_pass_through_a_translator(desk):
    desk.write("src", AWKWARD)
    assert desk.output("translate", "--system", "smt") == AWKWARD
    assert len(desk.output("translate")) == len(AWKWARD)
    assert [unescape(escape(text)) for text in AWKWARD] == AWKWARD
    assert not set("|[]<>") & set(escape("".join(AWKWARD)))


@pytest.mark.parametrize(
    "name", ["rerank", "mbr-nbest", "mbr-systems", "mbr-flat", "combine-apply"]
)
def test_selection_prints_a_text_as_it_came(desk, name):
    chosen = [*AWKWARD, "cafe\u0301  quente"]
    for file in ("src", *OUTPUTS):
        desk.write(file, chosen)
    desk.write("flat", [text for text in chosen for _ in range(3)])
    desk.write("x.nbest", [f"{n} ||| {t} ||| F0= 0 G= 0 0 ||| 0" for n, t in enumerate(chosen)])
    assert desk.output(name) == chosen
    for rewriter in ("merge", "score") if name == "rerank" else ():
        Path("again").write_bytes(desk.result(rewriter).encode())
        assert desk.output("mbr --nbest again") == chosen


def test_the_decoders_lists_keep_a_separator(desk):
    desk.write("src", ["sobe ||| desce"])
    Path("again").write_bytes(desk.result("smt-decode", "--nbest", 1).encode())
    assert desk.output("mbr --nbest again") == ["sobe ||| desce"]
    desk.write("src", ["a b c d", "a ||| c d", "a b c d"])
    desk.stops("smt-train", "src, line 2", "|||")


def test_reserved_words_are_never_a_sentence_boundary(desk):
    desk.write(
        "x.nbest", [f"0 ||| o {word} gato ||| F0= 0 ||| 0" for word in ("</s>", "<s>", "zz")]
    )
    desk.write("src", ["el gato"])
    scored = desk.output("score --nbest x.nbest --source src --lm lm.arpa")
    assert len({re.search(r" LM= (\S+)", line)[1] for line in scored}) == 1
    desk.write("ref", ["o gato", "a <s> tag"])
    desk.stops("lm-train", "ref, line 2", "<s> is reserved")


def test_repetitive_text_gets_fallback_discounts(desk):
    desk.write("ref", ["vai e volta"] * 50)
    result = desk.run("lm-train")
    assert result.made.rstrip().endswith("\\end\\")
    assert re.search(r"warning: ref: .* 2-grams; using 0\.5", result.stderr)


@pytest.mark.parametrize("name", ["mbr-nbest", "mbr-systems", "mbr-flat", "combine-apply"])
def test_decomposed_accents_match_composed_ones(desk, name):
    def use(second):
        candidates = ["pão e chá", "pé à mão é", second]
        for file, text in zip(OUTPUTS, candidates, strict=True):
            desk.write(file, [text])
        desk.write("flat", candidates)
        desk.write("x.nbest", [f"0 ||| {text} ||| F0= 0 ||| 0" for text in candidates])
        desk.write("src", ["pie"])
        made = desk.result(name, "--explain" if name == "combine-apply" else "--scores")
        return json.loads(unicodedata.normalize("NFC", made))

    assert use(unicodedata.normalize("NFD", "pé à mão é")) == use("pé à mão é")


def test_unspaced_text(desk):
    sentences = ["猫が窓辺で眠っている。", "犬が庭を走っている。", "鳥が空を飛んでいる。"]
    for name in ("ref", *OUTPUTS):
        desk.write(name, sentences)
    desk.write("x.nbest", [f"{n} ||| {text} ||| F0= 0 ||| 0" for n, text in enumerate(sentences)])
    warning, bleu = "no spaces between words", ["--utility", "bleu"]
    for name, options in {"tune": [], "evaluate": [], "ablate": [], "mbr-systems": bleu}.items():
        assert warning in desk.run(name, *options).stderr, name
        assert warning not in desk.run(name, *options, "--tokenize", "char").stderr, name
    assert warning not in desk.run("mbr-systems").stderr
    assert desk.run("combine-fit", "--lang", "es-ja").returncode == 0


def test_systems_are_matched_by_name(desk):
    clean = desk.clean_result("combine-apply")
    apply = "combine apply --source src --model combiner --systems"
    Path("a.txt").rename("new.txt")
    assert desk.result(f"{apply} c.txt a=new.txt b.txt") == clean
    desk.stops(f"{apply} new.txt", "none of the systems: new", "fitted on a, b, c")


def test_json_lines_are_joined_by_id(desk, output_reader):
    """Out of order, with a record missing and a line feed in a text."""
    for name in OUTPUTS:
        records = [{"id": n, "text": text} for n, text in enumerate(desk.lines(name))]
        records[0]["text"] = "o menino\ncome pão"
        kept = records[::-2] if name == "a.txt" else records[::-1]
        desk.write(name.replace("txt", "jsonl"), map(json.dumps, kept))
    words = " ".join(desk.run(output_reader).args).replace(".txt", ".jsonl")
    made = desk.result(words)
    if output_reader == "evaluate":
        scores = json.loads(made)["systems"]
        assert scores["b"]["bleu"] == pytest.approx(100) and scores["a"]["bleu"] < 70
    elif output_reader != "combine-fit":
        records = list(map(json.loads, made.splitlines()))
        assert [record["id"] for record in records] == [0, 1, 2]
        assert records[0]["text"] == "o menino\ncome pão"
        assert records[1]["text"] in (desk.lines("b.txt")[1], desk.lines("c.txt")[1])


def test_a_translation_memory(desk):
    unit = '<tu><tuv xml:lang="ES-es"><seg>{}</seg></tuv>{}</tu>'
    other = '<tuv xml:lang="pt"><seg>o <ph x="1">&lt;img/></ph>pão</seg></tuv>'
    units = unit.format("el <hi>pan</hi>", other) + unit.format("solo", "")
    top = '<?xml version="1.0" encoding="UTF-16"?>'
    Path("a.tmx").write_bytes(f"{top}<tmx><body>{units}</body></tmx>".encode("utf-16"))
    made = desk.result("corpus import a.tmx --lang es-pt --out out")
    assert "1 no pt text" in made and made.endswith("el pan\no pão\n")
