"""Each of our parsers as a function of bytes, with a valid sample. They work in the current folder.

A parser passes if it returns or raises ``NmtsmtError`` or ``OSError``, which the command line turns
into a message. Imports are late, so that a fuzzer instruments only what its target uses.
"""

import gzip
import json
import lzma
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from runpy import run_path
from typing import NamedTuple


class Parser(NamedTuple):
    parse: Callable[[bytes], object]
    sample: str | bytes | Callable[[], bytes]

    def sample_bytes(self):
        sample = self.sample() if callable(self.sample) else self.sample
        return sample.encode() if isinstance(sample, str) else sample


def saved(data, name="input"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def lines(name, data):
    from nmtsmt.core.lines import read_lines

    found = list(read_lines(saved(data, name), "utf-16" if "16" in name else "utf-8"))
    assert not any("\n" in line or "\0" in line for line in found)
    return found


def raw_text(language, data):
    from nmtsmt.text.spacing import detokenize
    from nmtsmt.text.tokenize import tokenize
    from nmtsmt.text.truecase import detruecase

    for tokens in tokenize(lines("input", data), language):
        assert not set(tokens) & set("|<>[]\n\r\t")
        assert "\n" not in detokenize(detruecase(tokens), language)


def truecaser(data):
    from nmtsmt.text.truecase import Truecaser

    assert len(Truecaser(saved(data)).apply("The cat").split(" ")) == 2


def bpe_codes(data):
    from nmtsmt.text.subwords import Bpe, join_subwords

    assert join_subwords(Bpe(saved(data)).encode("la casa@@ verde")) == "la casa@@ verde"


def corpus(suffix, data):
    from nmtsmt.text.corpus.formats import read_units
    from nmtsmt.text.corpus.units import Layout, Tally

    layout, tally = Layout(("es", "pt")), Tally()
    pairs = list(tally.pairs(read_units([saved(data, f"a.{suffix}")], layout), layout.languages))
    assert len(pairs) + tally.skipped.total() == tally.units
    assert all(len(text.splitlines()) == 1 and text.encode() for pair in pairs for text in pair)


def localised(suffix, data):
    """What is written can be read, and leaves nothing more to fill."""
    from types import SimpleNamespace

    from nmtsmt.core.errors import InputError
    from nmtsmt.text.localisation.files import translate_file

    def explain(lines, **_):
        return [(f"é{line}", ["long"]) for line in lines]

    translator = SimpleNamespace(languages=("es", "pt"), explain=explain)
    translate_file(translator, path := saved(data, f"a.{suffix}"), path)
    try:
        assert not translate_file(translator, path, path).filled
    except InputError as error:
        raise AssertionError(error) from None


LLM_RESPONSE = (
    'Thu, 01 Jan 1970 00:02:00 GMT\n{"error": {"code": 1}, "choices": [{"finish_reason": "stop", '
    '"message": {"content": "<think>a</think>Here:\\n**Score:** 85.5/100"}}]}'
)


def llm_response(data):
    """A line with Retry-After, and then the body."""
    from nmtsmt.llm.answers import read_completion, read_score, read_translation
    from nmtsmt.llm.connection import asked_wait, read_error

    header, _, body = data.partition(b"\n")
    assert (asked_wait({"retry-after": header.decode("latin-1")}, 0) or 0) >= 0
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return
    read_error(document)
    if answer := read_completion(document):
        assert 0 <= (read_score(answer.text) or 0) <= 100
        assert b"\n" not in (read_translation(answer.text, "a") or "").encode()


def llm_endpoint(data):
    """Only parses it."""
    from nmtsmt.llm.settings import parse_endpoint

    assert "@" not in parse_endpoint("a", data.decode("latin-1")).origin


def request_body(kind, data):
    from nmtsmt.server.fields import order_of, parse_fields, texts_of
    from nmtsmt.server.limits import Limits, Refusal

    with suppress(Refusal):
        fields = parse_fields(data, kind)
        assert b"\0" not in "".join(texts_of(fields, Limits())).encode()
        order_of(fields)


def request_html(data):
    from nmtsmt.server.html import Html

    page = Html(html := data.decode(errors="replace"))
    assert page.join(page.parts).count(">") == html.count(">")


def system_outputs(data):
    from nmtsmt.core.segments import format_output, read_segments

    systems = {"a": saved(data, "a.jsonl"), "b": saved('{"id": 1, "text": "b"}', "b.jsonl")}
    for source in (None, saved("one\ntwo\n")):
        for segment in read_segments(systems, source):
            assert b"\n" not in format_output(segment, segment.outputs[0], jsonl=True).encode()


def wmt_set(data):
    """Whatever is read comes back from a submission, but for characters that XML forbids."""
    from nmtsmt.core.wmt.files import TextFiles
    from nmtsmt.core.wmt.submission import Submission

    opened, file = TextFiles(("es", "pt")), saved(data)
    columns = opened.columns_of(file, [file], opened.each([file], "system"))
    assert not any("\n" in (text or "") for row in opened.rows(columns) for text in row)
    if submission := Submission.of(opened, columns[:1], "ours"):
        texts = list(opened.columns(columns[:1])[0])
        again = saved("\n".join(submission.lines(texts)), "again")
        found = list(TextFiles().columns([(again, "system")])[0])
        assert all(a == b or not a.isprintable() for a, b in zip(texts, found, strict=True))


def score_table(data):
    from nmtsmt.selection.combine.score_tables import with_table
    from nmtsmt.selection.inputs import CandidateFiles

    text = saved("one\ntwo\n", "lines")
    batches = CandidateFiles(systems=[f"a={text}", f"b={text}"]).batches()
    for batch in with_table(batches, "qe", saved(data)):
        assert not any(map(math.isinf, batch.nbest.values.flat))


def weights(data):
    from nmtsmt.core.weights import read_weights

    found = read_weights(saved(data), {"A": 1, "B": 2})
    assert all(map(math.isfinite, (weight for row in found.values() for weight in row)))


def word_table(data):
    from nmtsmt.features.lexical import WordTable

    matrix = WordTable(saved(data)).probabilities(["a", "casa"], ["la", "NULL"])
    assert ((matrix >= 0) & (matrix <= 1)).all()


def vectors(data):
    from nmtsmt.usmt.vector_files import read_vectors, write_vectors

    write_vectors("again", found := read_vectors(saved(data)))
    assert read_vectors("again").words == found.words


def word_counts(data):
    from nmtsmt.smt.counting.words import read_counts

    assert all(count >= 0 for count in read_counts(saved(data)).values())


def giza_alignment(data):
    from nmtsmt.core.errors import NmtsmtError
    from nmtsmt.moses_wrappers.mgiza import _entries
    from nmtsmt.smt.alignment.giza import read_a3

    with suppress(NmtsmtError):
        assert all(len(entry) == 3 for _, entry in _entries(saved(data)))
    assert all(pick >= 0 for picks in read_a3(saved(data)) for pick in picks)


def recipe(data):
    from nmtsmt.recipes.loading import load_recipe

    load_recipe(saved(data, "recipe.yaml"))


def arguments(data):
    from nmtsmt.core.languages import split_pair
    from nmtsmt.core.shard import Shard
    from nmtsmt.core.system_names import name_systems
    from nmtsmt.recipes.loading import load_recipe
    from nmtsmt.selection.mbr.decision import parse_term
    from nmtsmt.selection.merge import name_lists

    parsers = [split_pair, Shard.parse, parse_term]
    parsers += [lambda text, f=f: f(text.split(" ")) for f in (name_systems, name_lists)]
    parsers.append(lambda text: load_recipe(saved("source: es\ntarget: pt", "recipe.yaml"), [text]))
    for parse, text in zip(parsers, lines("input", data), strict=False):
        parse(text)


def system_description(data):
    from nmtsmt.system.folder import read_description

    folder = saved(data, "model/system.json").parent
    saved(TEXT_PAIR, "model/text/text.json")
    for place in ("smt", "nmt/l2r1", "nmt/m1", "lex", "drnmt", "a", "weights.txt"):
        (folder / place).mkdir(parents=True, exist_ok=True)
    description = read_description(folder)
    for name in description.systems:
        assert description.needs(name)[0]


def present_description():
    from nmtsmt.system.folder import parse_description

    system_description(SYSTEM)
    parse_description(Path("model")).save(Path("model"))
    return json.dumps(json.loads(Path("model/system.json").read_bytes())).encode()


def drnmt_description(data):
    from nmtsmt.selection.drnmt.model import read_description

    assert math.isfinite(read_description(saved(data, "drnmt/drnmt.json").parent)[1].weight)


def cache_record(name, data):
    from nmtsmt.pipeline.cache import Cache
    from nmtsmt.pipeline.step import Step

    Path("cache", KEY).mkdir(parents=True, exist_ok=True)
    saved("ab", f"cache/{KEY}/a")
    for file, sample in CACHE_RECORDS.items():
        saved(data if file == name else sample, f"cache/{file}")
    cache, step = Cache(Path()), Step("first", "module:function")
    if cache.find(step, KEY) and "a" in cache.finished[step].files:
        cache.key(Step("second", "module:function", {"text": step / "a", "own": Path("cache")}))
    cache.stale_paths()
    cache.record_use([(step, KEY)], "run", complete=True)


def text_description(data):
    from nmtsmt.text.processor import TextPair

    pair = TextPair.load(saved(data, "text/text.json").parent)
    assert len(list(pair.target.decode(["a"]))) == 1


def combiner(data):
    from nmtsmt.system.combiner import Combiner

    model = Combiner.load(saved(data, "combiner/combiner.json").parent)
    assert len(model.apply(dict.fromkeys(model.systems, ("a b",)), ["x"], threads=1)) == 1


def listing(data):
    from nmtsmt.core.listing import check_files, read_listing

    path = saved(data, "listed/model.files.json")
    for name in read_listing(path).names:
        assert (path.parent / name).absolute().is_relative_to(path.parent.absolute())
        assert ".." not in name.split("/")
    check_files(path.parent)


def fitted_combiner():
    from nmtsmt.system.combiner import fit_combiner

    fit_combiner({"a": ["a", "b"], "b": ["a", "c"]}, ["x", "y"], [["a", "b"]], "en").save("fitted")
    return json.dumps(json.loads(Path("fitted/combiner.json").read_bytes())).encode()


def vocabulary(data):
    from nmtsmt.nmt.vocabulary import Vocabulary

    found = Vocabulary.load(saved(data))
    found.save("again")
    assert Vocabulary.load("again").tokens == found.tokens


def network(data):
    from nmtsmt.nmt.npz import read_npz

    read_npz(saved(data))


def network_with(configuration):
    import numpy as np

    from nmtsmt.nmt.architecture import Architecture
    from nmtsmt.nmt.settings import ModelSettings

    sizes = {"width": 4, "feed_forward": 2, "heads": 1, "encoder_layers": 1, "decoder_layers": 1}
    shapes = Architecture(ModelSettings(**sizes, tying="all", norm="post"), 3, 3).shapes()
    arrays = {"special:model.yml": np.frombuffer(configuration, np.int8)}
    np.savez("made.npz", **arrays | {name: np.ones(shape, "f") for name, shape in shapes.items()})
    return Path("made.npz").read_bytes()


def marian_options(data):
    from nmtsmt.nmt.model import model_files

    for name in ("a.yml", "b.yml"):
        saved("", f"marian/{name}")
    folder = saved(data, "marian/model.npz.yml").parent
    for file in model_files(folder)[0].values():
        assert file.resolve().is_relative_to(folder.resolve())


def marian_output(data):
    from nmtsmt.nmt.marian.search import _read_lists

    with suppress(ValueError):  # Its caller reports this with Marian's last messages.
        assert all(_read_lists(saved(data), sources=2, models=1))


def marian_log(data):
    from nmtsmt.nmt.marian.train import _read_curves

    _read_curves(saved(data))


def nbest(data):
    from nmtsmt.core.nbest_io import format_nbest, read_nbest, read_nbest_blocks
    from nmtsmt.text.raw import raw_rows

    found = read_nbest(saved(data), allow_gaps=True, expected=9)
    again = saved(b"".join(format_nbest([found])), "again")
    blocks = read_nbest_blocks(again, 2, allow_gaps=True, expected=9)
    assert [text for block in blocks for text in block.texts] == list(found.texts)
    assert len(raw_rows(found, None).texts) == len(found.texts)


def phrase_model(name, data):
    """Decode with one of a model's files replaced. A ``.bin`` name is a compiled file."""
    import numpy as np

    from nmtsmt.smt.decoder import Decoder
    from nmtsmt.smt.search_settings import SearchSettings

    for part in ("phrases.bin", "reordering.bin", "lm.bin"):
        saved(compiled(part), part)
    if name == "moses.ini":
        saved(data, name)
    else:
        saved(MOSES_INI, "moses.ini")
        saved(data if name.endswith(".bin") else compile_text(name, data), f"{Path(name).stem}.bin")
    decoder, source = Decoder.load("moses.ini"), ["la casa verde ?"]
    for search in (None, SearchSettings(cube_pruning=9, fill_nbest=True)):
        assert decoder.decode(source, search, nbest=5).texts
    assert np.isfinite(decoder.force(source, [["o lar verde", ""]])).all()


def kenlm_sample(kind):
    write = run_path(str(Path(__file__).parents[1] / "smt/kenlm_files.py"))["kenlm_bytes"]
    ngrams = ["<unk>", "<s>", "</s>", "a", "casa", "<s> a", "a casa", "<s> a casa"]
    return write({tuple(ngram.split()): (-1, -0.5) for ngram in ngrams}, 3, kind)


def history_model(phrases, source):
    """Decode XML input with hierarchical reordering and an operation sequence model."""
    from nmtsmt.smt.compile import compile_model
    from nmtsmt.smt.decoder import Decoder
    from nmtsmt.smt.xml_input import read_xml_input

    for part in ("reordering.bin", "lm.bin"):
        saved(compiled(part), part)
    saved(phrases, "phrases.bin")
    added = "[feature]\nOpSequenceModel name=OSM path=lm.bin\n[weight]\nOSM= 1 -1 1 -1 1\n"
    ini = saved(MOSES_INI.replace("wbe", "hier") + added, "moses.ini")
    if source is None:
        return compile_model(ini, "aligned").with_name("phrases0.bin").read_bytes()
    decoder = Decoder.load(ini)
    for mode in ("exclusive", "inclusive", "constraint"):
        sentences = list(read_xml_input(source, mode))
        assert len(decoder.decode(sentences, nbest=3)) == len(source)
    return decoder.force(["la casa verde ?"], [["verde a casa"]])


def aligned_table():
    if "aligned" not in _compiled:
        _compiled["aligned"] = history_model(ALIGNED_PHRASES, None)
    return _compiled["aligned"]


def marked_text(data):
    history_model(aligned_table(), lines("input", data))


def compile_text(name, data):
    from nmtsmt.smt.compile import compile_table
    from nmtsmt.smt.ini import read_ini
    from nmtsmt.smt.lm.model import compile_lm

    if name == "lm":
        compile_lm(saved(data), "out")
    else:
        saved(data)
        features = read_ini(saved(MOSES_INI.replace(f"{name}.bin", "input"), "text.ini")).features
        compile_table(next(f for f in features if f.path == Path("input")), "out", buffer_mib=1)
    return Path("out").read_bytes()


_compiled = {}


def compiled(name):
    if name not in _compiled:
        _compiled[name] = compile_text(Path(name).stem, MODEL_TEXTS[Path(name).stem])
    return _compiled[name]


def text_part(name):
    return Parser(partial(phrase_model, name), MODEL_TEXTS[name])


def compiled_part(name):
    return Parser(partial(phrase_model, name), partial(compiled, name))


def aligned_text(data):
    from nmtsmt.smt.phrases.tables import write_tables
    from nmtsmt.smt.settings import TrainingSettings

    rows = data.split(b"\n")
    files = [saved(b"\n".join(rows[n::3]), f"side{n}") for n in range(3)]
    write_tables(*files, Path(), TrainingSettings(buffer_mib=1), 1)


def lm_text(data):
    from nmtsmt.core.errors import InputError
    from nmtsmt.smt.lm.estimate import train_lm
    from nmtsmt.smt.lm.model import compile_lm

    train_lm([saved(data)], "made.arpa", order=3, threads=1, buffer_mib=1)
    try:
        compile_lm("made.arpa", "out")
    except InputError as error:
        raise AssertionError("our own ARPA file is refused") from error


def checked_text(data):
    from nmtsmt.checks.checks import Checks
    from nmtsmt.core.nbest import NBest
    from nmtsmt.text.faithful import Keeper, Split

    def copy(sentences, first_id):
        return NBest.from_lists([[text, text[::-1]] for text in sentences], first_id=first_id)

    if sources := lines("input", data):
        keeper = Keeper("es", "ja")
        found = Split(sources, 0, keeper.splitter).apply(partial(keeper.search, copy))
        Checks("es", "ja").flags(found, sources)


def known_text(data):
    """One table as a glossary and as a memory, for its own lines."""
    from nmtsmt.core.nbest import NBest
    from nmtsmt.system.fidelity import Fidelity
    from nmtsmt.text.corpus.units import Unit
    from nmtsmt.text.known.glossary import Glossary
    from nmtsmt.text.known.memory import Memory, preferred

    def copy(sentences, first_id):
        return NBest.from_lists([[text, text[::-1]] for text in sentences], first_id=first_id)

    sources = lines("input", data)
    pairs = [
        row for line in sources if len(row := line.split("\t")) == 2 and all(map(str.strip, row))
    ]
    memory = Memory.of(preferred(Unit(Path(), 0, *pair) for pair in pairs))
    fidelity = Fidelity("es", "ja", glossary=Glossary.of(pairs), memories=[memory], near_match=0.3)
    if sources := [*sources, *(source for source, _ in pairs)]:
        split = fidelity.split(sources, 0)
        found = split.output((fidelity.generate(copy, None, *chunk) for chunk in split.chunks), 3)
        assert len(found) == len(sources) and found.sizes.all()


def scored_text(data):
    """The C++ tokeniser of BLEU, and both metrics' splitting, against sacreBLEU's."""
    import sacrebleu

    from nmtsmt.metrics import Bleu, Chrf
    from nmtsmt.selection.mbr.decision import Mbr

    texts = [*lines("input", data), "", ""]
    for ours, theirs in ((Bleu(), sacrebleu.corpus_bleu), (Chrf(), sacrebleu.corpus_chrf)):
        score = ours.score(ours.statistics([texts[:1]], [texts[1:2]])[0])
        assert math.isclose(score, theirs(texts[:1], [texts[1:2]]).score, abs_tol=1e-6)
    assert Mbr(["bleu", "chrf"], threads=1).select([texts])[0] in texts


TEXT = 'L\'été: "10:30" <b>%s</b> a@b.org, and/or… 東京 &amp; [x]|y.\n\nनमस्ते R$ 1,5-2\n'
TMX = """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="es"/><body><tu><tuv xml:lang="ES-es"><seg>a<ph type="lb">&lt;br>
</ph><hi>é</hi></seg></tuv><tuv lang="pt"><seg><![CDATA[b]]></seg></tuv></tu><tu/></body></tmx>"""
XLIFF_1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"><file source-language="es-ES">
<body><group translate="yes"><trans-unit id="a.b" approved="no"><source>a</source><seg-source>
<mrk mtype="seg" mid="1">a<x ctype="lb" equiv-text="{0}"/><g>é</g></mrk></seg-source>
<target xml:lang="pt" state="final"><mrk mtype="seg" mid="1">b<ph>&amp;amp;</ph></mrk></target>
</trans-unit><trans-unit><source>&#x1E;</source></trans-unit></group></body></file></xliff>"""
XLIFF_2 = """<xliff version="2.0" srcLang="pt" trgLang="spa_Latn"><file><unit name="n">
<originalData><data id="d">%s</data></originalData><segment state="final"><source>a<ph dataRef="d"/>
<pc dispStart="&lt;b>">b</pc></source><target>c<sc/><ph/>d</target></segment><ignorable/>
<segment><source><cp hex="1"/></source></segment></unit></file></xliff>"""
UNTRANSLATED_XLIFF = """<xliff version="2.0" srcLang="es"><file><unit><segment state='initial'>
<source>a<sc id="1"/><pc>b<mrk translate="no">c</mrk></pc><ec startRef="1"/></source><target/>
</segment><ignorable><source><ph/></source></ignorable></unit></file></xliff>"""
PO = """msgid ""\nmsgstr "Language: pt\\nContent-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=2; plural=n%10 != 1 ? 1 : 0;\\n"\n
#. Default: "Open"\nmsgid "menu.open"\nmsgstr "Abrir"\n
#, fuzzy\nmsgctxt "c"\nmsgid "a"\nmsgstr ""\n"b"\n
msgid "one"\nmsgid_plural "many"\nmsgstr[0] "um"\nmsgstr[1] "\\"mil\\""
#~ msgid "x"\n#~ msgstr "y"\n"""
RECIPE = """source: es\ntarget: pt\ndata: {dir: ~/text, tests: [test, news], files: {dev: {es: a}}}
seed: &n 3\nnmt.beams: [*n]\nwhen:\n  smt.engine=moses:\n    smt: {nbest: 5}\n"""
ARGUMENTS = "en-US-pt_BR\n2/8\ncomet:a=b=0.5\nx=a b/c.txt\na.nbest.gz n=b\nnmt.beams=[2]"
OUTPUTS = '{"id": 1, "text": "a\\n", "scores": {"qe": 1}}\n{"id": "0", "text": null}'
SYSTEM = """{"format": "nmtsmt-system", "version": 1, "best": "smt", "splices": 0, "generators": [
{"kind": "smt", "name": "smt", "models": ["smt"], "search": {"stack_size": 9}, "nbest": 2}],
"features": [{"kind": "lex", "name": "LEX", "models": ["lex"], "lexical": null}]}"""
STAGED = """{"format": "nmtsmt-staged-system", "version": 1, "models": 1, "seed": 1, "vote": null,
"candidates": {"beam": 2}, "utility": ["bleu", "embedding:./a=2"], "tokenize": "13a", "weights": {
"nmt.beam": {"weight": 1, "alpha": 0.5, "length_unit": "words"},
"nmt.top-p": {"weight": 2, "alpha": 0, "length_unit": "words"}}, "kbmira": false}"""
DRNMT = """{"format": "nmtsmt-drnmt", "version": 1, "settings": {"reading": "apart", "epochs": 2},
"weights": {"weight": 1, "alpha": 0.5, "length_unit": "characters"}}"""
KEY = "0" * 20
CACHE_RECORDS = {
    "index.json": """{"format": "nmtsmt-cache", "version": 1, "steps": {"s": ["k", "r"]},
"inputs": {"i": "d"}}""",
    f"{KEY}.json": """{"format": "nmtsmt-step", "version": 1, "files": {"a": ["d", 2]}, "cost": {
"seconds": 1, "cpu_seconds": 1, "peak_memory_gib": 0, "total_memory_gib": 0, "resumed": false}}""",
}
TEXT_PAIR = """{"format": "nmtsmt-text", "version": 1,
"source": {"language": "es", "truecase": true}, "target": {"language": "pt", "truecase": false}}"""
MARIAN = b"""dim-emb: 4\ntransformer-dim-ffn: 2\ntransformer-heads: 1\nenc-depth: 1\ndec-depth: 1
dim-vocabs: [3, 3]\ntied-embeddings-all: true\ntransformer-postprocess: dan\nnmtsmt-format: 1
nmtsmt-position-shift: 1\ntype: transformer\n"""
MOSES_LIST = """0 ||| a |0-0| casa |1-1| ||| d: 0 -1.5 lm: -2e1 ||| -3 ||| 0-0 1-1
0 |||  x ||| y  ||| d= 1 2 origin:smt= 1 text:verbatim= 1 ||| +4\n2 |||  ||| lm=0.25 ||| 0\n"""
MARIAN_LIST = "0 ||| ca@@ sa ||| 0-0 1-1 ||| WordScores= -1 -2 ||| F0= -3 ||| -1.5\n"
OTHER_LISTS = [
    "0 ||| ▁a ▁ca sa <0xC3> <0xA9> . </s> ||| -1\n\n1 ||| __pt__ ▁b ||| -2\n",
    "0 ||| a|D casa|N .|P\n1 |||\n",
    "0 ||| a &quot; b @-@ c . ||| F= 1 WordScores= 1 2 form_moses= 0 ||| 1\n",
]
MARIAN_OUTPUT = "0 ||| ca@@ sa ||| F0= -3 ||| -1.5\n1 |||  ||| F0= -1e-2 ||| -0.01\n"
MARIAN_LOG = """Ep. 1 : Up. 100 : Sen. 1,200 : Cost 5.25 : Time 2s : L.r. 1.2e-03
[valid] Ep. 1 : Up. 100 : ce-mean-words : 4.5 : new best\n"""
FAIRSEQ_LIST = "S-1\tla\nH-1\t-0.5\tca@@ sa\nD-1\t-0.5\tcasa\nH-0\t-1\ta\nP-0\t-1\n"
MOSES_INI = """[mapping]\n0 T 0\n[distortion-limit]\n6\n[stack]\n20\n[search-algorithm]\n0
[feature]\nUnknownWordPenalty\nWordPenalty\nDistortion\nKENLM name=LM path=lm.bin order=3
PhraseDictionaryMemory name=TM num-features=2 table-limit=20 path=phrases.bin
LexicalReordering name=LR num-features=6 type=wbe-msd-bidirectional-fe path=reordering.bin
[weight]\nWordPenalty0= -1\nDistortion0= 0.3\nLM= 0.5\nTM= 0.2 0.2\nLR= 1 1 1 1 1 1\n"""
MODEL_TEXTS = {
    "phrases": "la ||| a ||| 0.6 0.5 ||| 0-0 |||\nla ||| o ||| 0.3 1e-9\ncasa ||| lar ||| 1 0\n"
    "la casa ||| a casa ||| 0.7 0.4\nverde ||| verde ||| 0.9 0.9\n",
    "reordering": "la ||| a ||| 0.7 0.1 0.2 0.6 0.2 0.2\ncasa ||| lar ||| 0.5 0.3 0.2 1 0 0\n",
    "lm": "\\data\\\nngram 1=5\nngram 2=2\nngram 3=1\n\n\\1-grams:\n-2\t<unk>\n0\t<s>\t-0.3\n"
    "-1\t</s>\n-0.7\ta\t-0.3\n-0.9\tcasa\t0\n\n\\2-grams:\n-0.3\t<s> a\t-0.1\n-0.2\ta casa\n\n"
    "\\3-grams:\n-0.1\t<s> a casa\n\n\\end\\\n",
}
ALIGNED_PHRASES = """la ||| a ||| 0.6 0.5 ||| 0-0 |||\nverde ||| verde ||| 1 1
la casa ||| em casa a ||| 0.7 0.4 ||| 0-2 1-1 ||| 1\ncasa verde ||| lar ||| 1 1 ||| 0-0 1-0\n"""
MARKED = """<zone> la <wall/> <n translation="a b||c" prob="0.5||1">casa verde</n></zone> < ?
<n span="1-2" english='o'/>la casa <b>verde</b> <zone span="0-1"/>\n"""

WMT_XML = """<?xml version="1.0"?>
<dataset id="t"><collection id="c"><doc id="d" testsuite="s">
<src lang="es"><p><seg id="1">a &amp; b</seg><seg id="2">c</seg></p></src>
<ref lang="pt" translator="A"><p><seg id="1">d</seg></p></ref>
<hyp lang="pt" system="x"><p><seg id="2"/><seg id="1">e</seg></p></hyp>
</doc></collection></dataset>"""
WMT_SGML = """<srcset setid="t" srclang="any"><doc docid="d" genre=nw>
<p><seg id="1">a & <b> &#233;</seg></p><seg id='2'>c</seg></doc></srcset>
<REFSET trglang="pt"><DOC docid="d" sysid="r"><SEG id=1>d &lt;</SEG></DOC></REFSET>
<tstset sysid="x"><!-- c --><doc docid="d"><seg id="2"/><seg id="1">e</seg></doc></tstset>"""

TARGETS = {
    "lines": [
        Parser(partial(lines, "input"), TEXT),
        Parser(partial(lines, "input16"), TEXT.encode("utf-16")),
        Parser(partial(lines, "input.gz"), gzip.compress(TEXT.encode(), mtime=0)),
        Parser(partial(lines, "input.xz"), lzma.compress(TEXT.encode(), preset=0)),
    ],
    "raw-text": [Parser(partial(raw_text, code), TEXT) for code in ("en", "pt", "ja")],
    "truecaser": [Parser(truecaser, "the (9/10) The (1)\ncat (1/1)\n")],
    "bpe": [Parser(bpe_codes, "#version: 0.2\nc a\ns a</w>\nl a</w>\n@ @</w>\n")],
    "tmx": [Parser(partial(corpus, "tmx"), TMX)],
    "xliff": [Parser(partial(corpus, "xlf"), XLIFF_1), Parser(partial(corpus, "xlf"), XLIFF_2)],
    "po": [Parser(partial(corpus, "po"), PO)],
    "localised": [
        Parser(partial(localised, "po"), PO.replace('"um"', '""').replace('"Abrir"', '""')),
        Parser(
            partial(localised, "xlf"),
            XLIFF_1.replace("final", "new").replace(">b<ph>&amp;amp;</ph><", "><"),
        ),
        Parser(partial(localised, "xlf"), UNTRANSLATED_XLIFF),
    ],
    "table": [
        Parser(partial(corpus, "tsv"), 'a\tb\n"c\nd"\t"""e"""\nf\n'),
        Parser(partial(corpus, "csv"), 'Title\nid;Spanish;pt-BR\n1;"a;\n""b""";c\n;;\n'),
    ],
    "jsonl": [Parser(partial(corpus, "jsonl"), '{"translation": {"es": "\\u00e9", "pt": "b"}}')],
    "outputs": [Parser(system_outputs, OUTPUTS)],
    "wmt": [Parser(wmt_set, WMT_XML), Parser(wmt_set, WMT_SGML)],
    "score-table": [Parser(score_table, "b\ta\n1\t-2.5\n\t3e2\n")],
    "weights": [
        Parser(weights, "# tuned\n[weight]\nA= 1\nB: -2 3e-1\n"),
        Parser(weights, "1 2 3\n0 0 0\n4 4 4\n"),
    ],
    "lex": [Parser(word_table, "a la 0.5\ncasa NULL 1e-3\n")],
    "vec": [Parser(vectors, "3 2\na 0.1 -2 \n10\xa0km 1e-3 0\na 1 1\n")],
    "counts": [Parser(word_counts, "la\t20\nde la\t3\n")],
    "a3": [Parser(giza_alignment, "# Sentence pair (1)\na b\nNULL ({ 2 }) x ({ 1 })\n")],
    "recipe": [Parser(recipe, RECIPE)],
    "arguments": [Parser(arguments, ARGUMENTS)],
    "manifest": [
        Parser(system_description, SYSTEM),
        Parser(system_description, STAGED),
        Parser(system_description, present_description),
        Parser(drnmt_description, DRNMT),
        Parser(text_description, TEXT_PAIR),
        Parser(combiner, fitted_combiner),
        Parser(
            listing,
            '{"format": "nmtsmt-files", "version": 1, "languages": "es-pt", "files": {}}',
        ),
        *(Parser(partial(cache_record, name), text) for name, text in CACHE_RECORDS.items()),
    ],
    "vocabulary": [Parser(vocabulary, '</s>: 0\n<unk>: 1\n"\\u2028@@": 2\nno: 3\n')],
    "network": [
        Parser(lambda data: network(network_with(data)), MARIAN),
        Parser(network, partial(network_with, MARIAN)),
        Parser(marian_options, "vocabs: [a.yml, ../b.yml]\nright-left: true\n"),
    ],
    "marian-output": [Parser(marian_output, MARIAN_OUTPUT), Parser(marian_log, MARIAN_LOG)],
    "nbest": [
        Parser(nbest, MOSES_LIST),
        Parser(nbest, MARIAN_LIST),
        *(Parser(nbest, text) for text in OTHER_LISTS),
    ],
    "fairseq": [Parser(nbest, FAIRSEQ_LIST)],
    "moses.ini": [Parser(partial(phrase_model, "moses.ini"), MOSES_INI)],
    "phrase-table": [text_part("phrases"), text_part("reordering")],
    "arpa": [text_part("lm")],
    "compiled-table": [compiled_part("phrases.bin"), compiled_part("reordering.bin")],
    "compiled-lm": [compiled_part("lm.bin")],
    "kenlm": [
        Parser(partial(phrase_model, "lm.bin"), partial(kenlm_sample, kind)) for kind in (0, 2, 5)
    ],
    "aligned-table": [
        Parser(partial(history_model, source=["la casa verde ?"]), sample)
        for sample in (ALIGNED_PHRASES, aligned_table)
    ],
    "xml-input": [Parser(marked_text, MARKED)],
    "links": [Parser(aligned_text, "la casa\na casa\n0-0 1-1\nun a b\num c\n0-0 2-1 2-0")],
    "lm-text": [Parser(lm_text, "a b c\n\na\tb &lt; é\n")],
    "checked-text": [
        Parser(checked_text, '- <a x="y">_Ver</a> %s. 2,5 €\n{n, plural, other {# 日}} a.org/b\n')
    ],
    "known-text": [
        Parser(
            known_text,
            "la red\t網\nC++\tiOS 7\nVe 2 de hoy\tSee 2\nVe 3 de hoy\n<b>LA RED</b> %s c++\n",
        )
    ],
    "llm": [
        Parser(llm_response, LLM_RESPONSE),
        Parser(llm_endpoint, "https://[::1]:8080/v1,key_env=KEY,timeout=2.5"),
    ],
    "request": [
        Parser(partial(request_body, "application/json"), '{"q": ["a"], "source": "es"}'),
        Parser(partial(request_body, ""), "q=a%C3%B1&source=es&target=pt&alternatives=1"),
        Parser(
            partial(request_body, "multipart/form-data; boundary=x"),
            '--x\r\nContent-Disposition: form-data; name="q"\r\n\r\na\r\n--x--\r\n',
        ),
        Parser(request_html, "<p translate=no>a<p><A b='c'>&#241;</A><!-- d --><style>e</style>"),
    ],
    "scored-text": [Parser(scored_text, "A &amp; b, 1.5-2 (é)?\nA & b, 1.5 - 2 (é)!\n")],
}
"""Each parser's name, and the forms of input that it reads."""

_DECODING = ["smt.decoding._decoder", "smt.decoding._table_compiler", "smt.lm._query"]
NATIVE = {
    **dict.fromkeys(("nbest", "fairseq"), ("core._nbest_text",)),
    **dict.fromkeys(("moses.ini", "phrase-table", "arpa"), _DECODING),
    **dict.fromkeys(("compiled-table", "compiled-lm"), _DECODING),
    **dict.fromkeys(("kenlm", "aligned-table", "xml-input"), _DECODING),
    "links": ["smt.phrases._phrases"],
    "lm-text": ["smt.lm._estimate", "smt.lm._query"],
    "checked-text": ["checks._digits", "checks._letters"],
    "scored-text": ["metrics._reference_counts", "metrics._pairwise"],
}
"""The C++ modules that a target runs, which the fuzzer builds with sanitizers."""

FRAGMENTS = [
    *(character.encode() for character in "\0\t\n\r \"#'*,-.:;=[\\]{}~\ufeff\u2028\x85\xa0٣²"),
    *rb"||| @@ &e; <s> \ud800 nan .inf 1e38 1e999 -1 0 null".split(),
    *(b"9" * digits for digits in (9, 20, 400)),
    b"\xff",
]
"""What parsers are apt to trip over."""
