import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtsmt import InputError, NBest, merge
from nmtsmt.checks import checks as module
from nmtsmt.checks.checks import Checks, eligible, flag_names
from nmtsmt.checks.flags import Flag
from nmtsmt.checks.peers import SEATS

SOURCE = "El tren de la mañana sale de la estación central a las ocho."
GOOD = "The morning train leaves the central station at eight."
PEERS = [
    "The morning train departs from the central station at eight o'clock.",
    "The morning train leaves from the main station at eight.",
]
JAPANESE = ["朝の電車は八時に中央駅を出発します。", "朝の列車は中央駅を8時に出ます。"]


def failed(texts, source=None, languages=("es", "en"), patterns=()):
    """The checks that each of several systems' outputs fails."""
    nbest = merge({f"s{n}": NBest.from_lists([[text]]) for n, text in enumerate(texts)})
    flags = Checks(*languages, patterns).flags(nbest, None if source is None else [source])
    return [flag_names(mask) for mask in flags.tolist()]


@pytest.mark.parametrize("source", [SOURCE, None])
@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize(
    ("junk", "check"),
    [
        (f"Sure! Here is the translation into English: {GOOD}", "added"),
        (f"Translation: {GOOD}", "added"),
        (f"<think>Keep it short.</think> {GOOD}", "added"),
        (f"{GOOD} Let me know if you need more.", "added"),
        (f"{GOOD} (literal version)", "added"),
        (f"```{GOOD}```", "added"),
        ("I'm sorry, but I can't help with that request.", "unrelated"),
        ("Upstream connect error or disconnect before headers", "unrelated"),
        ("The morning train leaves the central", "cut"),
        ("The morning", "short"),
        ("The morning train leaves the central station at eight at eight at eight.", "loop"),
        (GOOD + "!" * 30, "loop"),
        (" ", "blank"),
    ],
)
def test_junk_fails_and_its_peers_pass(junk, check, source, copies):
    first, *others = failed([junk, *PEERS * copies], source)
    assert check in first and not any(others)


@pytest.mark.parametrize(
    "junk",
    [
        "以下が翻訳です：朝の電車は中央駅を8時に出発します。",
        "朝の電車は中央駅を8時に出発します。お役に立てば幸いです！",
        "申し訳ありませんが、お手伝いできません。",
        "朝の電車は中央駅を",
        "朝の電車は中央駅を中央駅を中央駅を中央駅を8時に出発します。",
        GOOD,
    ],
)
@pytest.mark.parametrize("source", [GOOD, None])
def test_junk_fails_without_spaces(junk, source):
    first, *others = failed([junk, *JAPANESE], source, ("en", "ja"))
    assert first and not any(others)


@pytest.mark.parametrize("junk", [f"Here you go: {GOOD}", "503 Service Unavailable", SOURCE, "The"])
def test_of_two_systems_the_source_tells_which_is_junk(junk):
    first, second = failed([junk, PEERS[1]], SOURCE, (None, None))
    assert first and not second


def test_echoes_fail_and_a_copied_name_passes():
    assert [*map(bool, failed([SOURCE, SOURCE, GOOD, *PEERS]))] == [1, 1, 0, 0, 0]
    assert ["copied" in f for f in failed([SOURCE] * 3 + PEERS, SOURCE)] == [1, 1, 1, 0, 0]
    thanks = failed(["Gracias", "Gracias", "Thanks", "Thank you", "Thanks"], "Gracias")
    assert ["copied" in names for names in thanks] == [1, 1, 0, 0, 0]
    for name in ("Gabriel García Márquez", "https://example.org/la/ayuda/de/todos", "12:30"):
        assert failed([name], name) == [[]]
        assert not any(failed([name, name, "Gabriel Garcia"], name)[:2])
    assert failed([GOOD], GOOD, ("en-US", "en-GB")) == [[]]


@pytest.mark.parametrize(
    ("source", "peer", "text", "wrong"),
    [
        ("25.000", "25,000", "25 000", False),
        ("25.000", "25,000", "２万５０００", False),
        ("25.000", "25,000", "25 thousand", False),
        ("1,5 millones", "1.5 million", "150万", False),
        ("2017", "2017", "٢٠١٧", False),
        ("2017", "2017", "二〇一七", False),
        ("25", "25", "twenty-five", False),
        ("veinticinco", "twenty-five", "25", False),
        ("15:00", "15:00", "3 pm", False),
        ("03/12/2020", "12/03/2020", "2020-12-3", False),
        ("25", "25", "52", True),
        ("25", "25", "250", True),
        ("25", "25", "", True),
        ("8", "8", "9", True),
        ("ocho", "8", "9", True),
        ("2017", "2017", "some year", True),
        ("muchos", "many", "1234", True),
    ],
)
def test_numbers(source, peer, text, wrong):
    line = "The total that the office gave us was {} in the end.".format
    source = f"El total que nos dio la oficina fue {source} al final."
    first, *others = failed([line(text), line(peer), line(peer)], source)
    assert ("numbers" in first) == wrong and not any(others)


@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize(
    ("span", "damaged"),
    [("%s", ""), ("%s", "%s %s"), ("%(n)d", "% (n) d"), ("{nombre}", "{name}"), ("<b>", "<i>")],
)
def test_spans_come_out_once(span, damaged, has_source):
    line = "The file {} could not be opened".format
    source = f"No se pudo abrir el archivo {span}" if has_source else None
    first, *others = failed([line(damaged), line(span), line(span)], source)
    assert "spans" in first and not any(others)


def test_without_a_source_an_emoji_that_peers_lack_is_no_fault():
    assert failed([f"{GOOD} 🎉", *PEERS]) == [[], [], []]


def test_a_users_pattern_is_kept_and_a_key_may_be_adapted():
    assert failed(["Press OK"], "Pulse Vale", patterns=["Vale"]) == [["spans"]]
    assert not any(failed(["Drücke Strg+S"] * 3, "Press Ctrl+S", ("en", "de")))


def test_tokenised_rows_pass():
    source = 'No se pudo abrir el archivo "%s" de <b>example.org/ayuda</b> en 2017.'
    rows = [
        'The file "%s" from <b>example.org/ayuda</b> could not be opened in 2017.',
        "the file &quot; % s &quot; from &lt; b &gt; example.org / ayuda &lt; / b &gt; could "
        "not be op@@ ened in 20@@ 17 .",
        '▁The ▁file ▁" % s " ▁from ▁< b > ex ample . org / ay uda </ b > ▁could ▁not ▁be ▁open ed '
        "▁in ▁20 17 .",
    ]
    assert not any(failed(rows, source))


def test_a_long_list_of_short_rows_is_one_witness():
    short = [f"The morning train leaves the {word}" for word in ["central", "main"] * 25]
    nbest = merge({"nmt": NBest.from_lists([short]), "smt": NBest.from_lists([[GOOD, *PEERS]])})
    assert eligible(nbest, Checks("es", "en").flags(nbest, [SOURCE])).tolist() == [50, 51, 52]


def test_where_all_fail_the_least_bad_are_eligible():
    nbest = NBest.from_lists([["a", "b", "c"], [], ["The", "The train", ""], ["x", "y"]])
    flags = [Flag.LOOP, Flag.NUMBERS, Flag.NUMBERS, Flag.SHORT, Flag.SHORT, Flag.BLANK, 1, 0]
    assert eligible(nbest, np.array(flags)).tolist() == [1, 2, 4, 7]
    assert flag_names(Flag.NUMBERS | Flag.SHORT) == ["short", "numbers"]


def test_a_blank_source_wants_a_blank():
    assert failed(["", "Please give me a text."], "") == [[], ["long"]]


def test_the_sources_must_fit():
    with pytest.raises(InputError, match="2 sources for 1 lists"):
        Checks(None, None).flags(NBest.from_lists([["a"]]), ["a", "b"])


PIECES = [*GOOD.split(), *"。:\n%<>&é٣\ud800\0😀\u0301", "朝の電車", "2017", "%s", "@@", "9" * 5000]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join) | st.text(max_size=8)
SEGMENTS = st.lists(st.tuples(TEXTS, st.lists(TEXTS, max_size=9)), max_size=4)
quick = settings(max_examples=60, derandomize=True, deadline=None)


@quick
@given(SEGMENTS, st.booleans(), st.integers(1, 9))
def test_flags_depend_on_the_segment_alone(segments, has_source, origins):
    nbest = NBest.from_lists([texts for _, texts in segments])
    numbers = (np.arange(len(nbest.texts)) % origins).astype(np.int32)
    nbest = NBest(**vars(nbest) | {"origins": numbers, "origin_names": (*"abcdefghi",)})
    sources = [source for source, _ in segments] if has_source else None
    flags = Checks("es", "en").flags(nbest, sources)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_CHUNK_SEGMENTS", 1)
        assert Checks("es", "en", threads=2).flags(nbest, sources).tolist() == flags.tolist()
    rows = eligible(nbest, flags)
    assert (nbest.take(rows).sizes > 0).tolist() == (nbest.sizes > 0).tolist()
    assert set(np.flatnonzero(flags == 0)) <= set(rows)


@quick
@given(TEXTS, st.lists(TEXTS, min_size=2, max_size=10), st.randoms())
def test_the_order_of_systems_changes_nothing(source, texts, random):
    shuffled = random.sample(texts, len(texts))
    pairs = (dict(zip(order, failed(order, source), strict=True)) for order in (texts, shuffled))
    assert next(pairs) == next(pairs)


@quick
@given(TEXTS, st.lists(TEXTS, min_size=1, max_size=9))
def test_shared_ngrams_are_counted_as_sets_count_them(source, rows):
    texts, _, peers, overlap = Checks(None, None).compare(NBest.from_lists([rows]), [source])
    grams = np.split(texts.grams >> 6, texts.starts[1:-1])
    for seat, other in enumerate([*peers.seated[0], len(texts) - 1]):
        expected = [np.isin(own, grams[other]).sum() * (other >= 0) for own in grams]
        assert overlap.shared[:, seat].tolist() == expected
    assert seat == SEATS
